//! Improves an extraction by what several microphones say about where each part comes from.

use super::{Channels, FEW_CHANNELS, Found, Job, Mic, Sources, auto, outputs};
use crate::signal::{energy, sum_over};
use crate::{Audio, Context, Dictionary, Input, Result};

/// A part with all its channels.
type Part = Vec<Vec<f32>>;

/// How much a result's distance from the extraction counts against it, beside its overlap relative to the extraction's.
/// Without it, a split that has nothing to do with the known sounds could win.
const DISTANCE: f64 = 1.4;
/// Demixing is tried only if clustering leaves at most this relative overlap. More means that the parts share their
/// directions.
const PROMISING: f64 = 1.2;

/// The known sounds and then any rest: the cleanest of the extracted `parts`, of their refinement by clustering, and of
/// a demixing that starts from them.
pub(in crate::jobs) fn improve(
    audio: &Audio,
    like: &[Dictionary],
    parts: Vec<Part>,
    seed: u64,
    context: &Context,
) -> Result<Vec<Part>> {
    let Ok(channels) = &Channels::survey(audio, context) else { return context.check().map(|()| parts) };
    let (mixture, chosen, sources) = (&channels.normalised(audio), &channels.chosen(Mic::All)?, parts.len());
    let (shape, mics) = (audio.shape(), &channels.combinations(chosen));
    let mut job =
        Job { mixture, shape, channels, chosen, mics, sources, like, dereverb: false, has_rest: false, context };
    let (first, level) = (channels.live[0], channels.level(channels.live[0]));
    let normalised = |part: &Part| part[first].iter().map(|&sample| (f64::from(sample) / level) as f32).collect();
    let hint: Sources = parts.iter().map(normalised).collect();
    let overlap = |job: &Job, parts: &[Part]| -> f64 {
        let of_channel =
            |&channel: &usize| auto::overlap(job, &parts.iter().map(|part| &part[channel][..]).collect::<Vec<_>>());
        channels.live.iter().take(2).map(of_channel).sum()
    };
    let (usual, mut best) = (overlap(&job, &parts), (1.0, None));
    // Keeps a result if it is the best so far, and returns its relative overlap.
    let mut consider = |job: &Job, found: Found| -> Result<f64> {
        let found = gathered(outputs::restored(job, audio, found), parts.len() - 1, audio);
        let relative = overlap(job, &found) / usual;
        let flaw = relative + DISTANCE * parts.iter().zip(&found).map(|(a, b)| distance(a, b)).fold(0.0, f64::max);
        if flaw < best.0 {
            best = (flaw, Some(found));
        }
        Ok(relative)
    };

    if consider(&job, auto::refine(&job, &hint)?)? < PROMISING {
        if parts.len() > like.len() {
            job.sources = job.sources.max(channels.live.len().min(FEW_CHANNELS));
        }
        // A block can be too short for it.
        if auto::check(&job, true).is_ok() {
            consider(&job, auto::run(&job, &hint, true, seed)?)?;
        }
    }
    Ok(best.1.unwrap_or(parts))
}

/// The first so many parts, and then what they leave of the whole.
fn gathered(mut parts: Vec<Part>, count: usize, whole: &Audio) -> Vec<Part> {
    parts.truncate(count);
    parts.push(crate::jobs::masks::remainder(whole, &parts));
    parts
}

/// The energy of the difference, over the mean of the two energies.
fn distance(a: &Part, b: &Part) -> f64 {
    let apart: f64 = a.iter().zip(b).map(|(a, b)| sum_over(a, b, |x, y| (x - y) * (x - y))).sum();
    2.0 * apart / a.iter().chain(b).map(|samples| energy(samples)).sum::<f64>().max(f64::MIN_POSITIVE)
}
