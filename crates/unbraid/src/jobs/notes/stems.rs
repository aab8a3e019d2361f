//! The sound of each pitch, by NMF whose activations may sound only during that pitch's notes.

use ndarray::{Array2, Axis, concatenate};

use super::combs::NOISES;
use super::{Heard, Note, combs, known::roll};
use crate::factor::{Data, Factor, Factors, Loss, Multiplicative, rule::FLOOR};
use crate::jobs::{masks, quarter_hop};
use crate::signal::{Blocks, Excerpt, Joiner, Memory, digest, stacked};
use crate::{Audio, Context, Input, Result, Sink, Stft};

/// How long before a note and after it its pitch may sound, in seconds.
const MARGINS: [f64; 2] = [0.1, 0.4];
const ITERATIONS: usize = 30;
/// The longest block and the overlap of two, in seconds.
const BLOCK: [f64; 2] = [30.0, 0.5];

/// One pitch's audio, with the recording's rate, length, timing and channels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stem {
    /// The MIDI number, or none for what belongs to no note.
    pub pitch: Option<u8>,
    /// The sound.
    pub audio: Audio,
}

/// Splits a recording by the pitches of its notes, such as those that [`notes`](crate::notes) found. The stems go from
/// the lowest pitch up, with the rest last, and add up to the recording.
pub fn stems(input: &dyn Input, notes: &[Note], context: &Context) -> Result<Vec<Stem>> {
    let mut memory = Memory::default();
    let pitches = stems_into(input, notes, &mut memory, context)?.into_iter().map(Some).chain([None]);
    Ok(pitches.zip(memory.finish()?).map(|(pitch, audio)| Stem { pitch, audio }).collect())
}

/// [`stems`] into a sink, in bounded memory. Returns the pitch of each output but the last.
pub fn stems_into(input: &dyn Input, notes: &[Note], sink: &mut dyn Sink, context: &Context) -> Result<Vec<u8>> {
    let (shape, pitches) = (input.shape(), pitches_of(notes));
    shape.check()?;
    context.install(|| {
        let ([longest, overlap], stft) =
            (BLOCK.map(|seconds| shape.samples_in(seconds)), quarter_hop(super::WINDOW_MS, shape.rate)?);
        let (blocks, mut joiner) =
            (Blocks::new(shape.samples, longest, overlap), Joiner::new(sink, shape, pitches.len() + 1, overlap)?);
        let tuning = Heard::new(&digest(input, BLOCK[0])?)?.tuning;
        let stage = context.stage("splitting", blocks.count(), 0.0..1.0);
        for range in (0..blocks.count()).map(|index| blocks.range(index)) {
            let (audio, begins) = (input.read(range.clone())?, range.start as f64 / f64::from(shape.rate));
            let shifted =
                notes.iter().map(|note| Note { onset: note.onset - begins, offset: note.offset - begins, ..*note });
            let own: Vec<Note> =
                shifted.filter(|note| note.offset > -MARGINS[1] && note.onset < audio.seconds() + MARGINS[0]).collect();
            let (excerpt, mut left) = (Excerpt::new(&audio), audio.into_samples());
            let factors = fit(&excerpt, (&stft, shape.rate), &own, tuning);
            for (k, pitch) in (NOISES..).zip(pitches_of(&own)) {
                context.check()?;
                let others: Vec<usize> = (0..factors.bases.rank).filter(|&other| other != k).collect();
                let stem = stacked(masks::first_part(
                    &excerpt,
                    &stft,
                    &[&factors.select(&[k]), &factors.select(&others)],
                    1.0,
                ));
                left -= &stem;
                joiner.add(pitches.binary_search(&pitch).expect("it is one of them"), range.start, stem)?;
            }
            joiner.add(pitches.len(), range.start, left)?;
            stage.advance()?;
        }
        joiner.finish()
    })?;
    Ok(pitches)
}

fn pitches_of(notes: &[Note]) -> Vec<u8> {
    notes.iter().map(|note| note.pitch).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

/// The noises, then the pitches.
fn fit(excerpt: &Excerpt, (stft, rate): (&Stft, u32), notes: &[Note], tuning: f64) -> Factors {
    let (pitches, magnitudes) = (pitches_of(notes), excerpt.magnitudes(stft, stft.bins()));
    let (data, (frames, bins)) = (Data::new(magnitudes.t()).normalised(1e-6), magnitudes.dim());
    let combs = combs::combs(&pitches, tuning, (bins, stft.spacing(rate)), usize::MAX, 1.0) + 1e-4;
    let bases = Factor::from_array(concatenate![Axis(0), combs::noises(bins), combs].t()).with_unit_sums();
    let roll = roll(notes, &pitches, frames, stft.hop() as f64 / f64::from(rate), MARGINS);
    let gates = Factor::from_array(concatenate![Axis(0), Array2::ones((NOISES, frames)), roll].t());
    let mut activations = data.t().times(&bases);
    activations.zip(&gates, |h, gate| (h * gate).max(FLOOR));
    let mut fit = Multiplicative::new(data, Loss::KULLBACK_LEIBLER, Factors { bases, activations }, NOISES, false);
    for _ in 0..ITERATIONS {
        fit.step(&mut ());
        fit.factors.activations.zip(&gates, |h, gate| (h * gate).max(FLOOR));
    }
    fit.factors
}
