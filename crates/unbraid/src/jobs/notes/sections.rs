//! The notes of a long recording, a section at a time. The tuning and the templates come from a sample of all of it.

use super::harmonic::Model;
use super::segment::{self, COMPRESSION, Found};
use super::{Envelopes, Heard, Known, Note, Spectra, Transcription};
use crate::signal::{Blocks, Excerpt, Levels, digest};
use crate::{Context, Error, Input, Result};

/// The seconds of the longest section.
pub(super) const LONGEST: f64 = 60.0;
/// The frames that two sections share: about 3 s.
const OVERLAP: usize = 192;
/// Onsets of one pitch that are at most so many frames apart are one.
const JITTER: usize = 4;

pub(super) fn notes(input: &dyn Input, known: Option<Known>, context: &Context) -> Result<Transcription> {
    let (shape, quiet) = (input.shape(), &context.unreported());
    let levels = Levels::of(input, &context.within(0.0..0.05))?;
    if levels.is_silent() {
        return Err(Error::Silent);
    }
    let heard = Heard::new(&digest(input, LONGEST / 2.0)?)?;
    let known = known.map(|known| spectra(known, input, &heard, quiet)).transpose()?;
    let model = Model::new(&heard, known.as_ref())?;
    let envelopes = |excerpt: &Excerpt, context: &Context| -> Result<Envelopes> {
        let (mut found, gain) =
            (model.envelopes(excerpt, context)?, ((excerpt.level / heard.excerpt.level) as f32).powf(COMPRESSION));
        found.levels.iter_mut().chain(&mut found.noise).for_each(|level| *level *= gain);
        Ok(found)
    };
    let strongest = envelopes(&heard.excerpt, quiet)?.levels.fold(0.0, |peak: f32, &level| peak.max(level));

    let hop = heard.stft.hop();
    let sections = Blocks::new(shape.samples.div_ceil(hop), shape.samples_in(LONGEST) / hop, OVERLAP);
    let mut found = Vec::new();
    for index in 0..sections.count() {
        let (frames, share) =
            (sections.range(index), |index: usize| 0.05 + 0.95 * index as f64 / sections.count() as f64);
        let excerpt = Excerpt::new(&input.read(frames.start * hop..shape.samples.min(frames.end * hop))?);
        let mut later =
            segment::find(&envelopes(&excerpt, &context.within(share(index)..share(index + 1)))?, strongest);
        later
            .iter_mut()
            .for_each(|note| note.frames = note.frames.start + frames.start..note.frames.end + frames.start);
        join(&mut found, later, if index == 0 { 0 } else { frames.start + OVERLAP / 2 });
    }
    found.sort_by_key(|note| (note.frames.start, note.pitch));
    Ok(heard.transcription(found, shape.seconds()))
}

/// A score is compared with the section that begins with its first note.
fn spectra(known: Known, input: &dyn Input, heard: &Heard, context: &Context) -> Result<Spectra> {
    let (Known::Score(score), shape) = (known, input.shape()) else { return Spectra::learn(known, heard, context) };
    let begins = score.iter().map(|note| note.onset).fold(shape.seconds() - LONGEST, f64::min).max(0.0);
    let section = input.read(shape.samples_in(begins)..shape.samples.min(shape.samples_in(begins + LONGEST)))?;
    let shifted = score.iter().map(|note| Note { onset: note.onset - begins, offset: note.offset - begins, ..*note });
    let section = Heard { excerpt: Excerpt::new(&section), stft: heard.stft.clone(), ..*heard };
    Spectra::learn(Known::Score(&shifted.collect::<Vec<_>>()), &section, context)
}

/// Takes the notes before frame `seam` from the `earlier` ones, and the others from the `later`. One that sounds across
/// it gets its onset from the former and its end from the latter.
fn join(earlier: &mut Vec<Found>, later: Vec<Found>, seam: usize) {
    earlier.retain(|note| note.frames.start < seam);
    let count = earlier.len();
    for note in later.into_iter().filter(|note| note.frames.end > seam) {
        let is_begun = |kept: &&mut Found| {
            kept.frames.end > note.frames.start && note.frames.start <= seam.max(kept.frames.start + JITTER)
        };
        match earlier[..count].iter_mut().rfind(|kept| kept.pitch == note.pitch).filter(is_begun) {
            Some(kept) => (kept.frames.end, kept.level) = (note.frames.end, kept.level.max(note.level)),
            None => earlier.push(note),
        }
    }
}
