//! Improves an extraction by what several microphones say about where each part comes from.

use ndarray::ArrayView2;

use super::{Channels, FEW_CHANNELS, Found, Job, Mic, Sources, auto};
use crate::signal::{energy, sum_over};
use crate::{Audio, Context, Dictionary, Result};

/// A part with all its channels.
type Part = Vec<Vec<f32>>;

/// How much a result's distance from the extraction counts against it, beside its overlap relative to the extraction's. Without
/// it, a split that has nothing to do with the known sounds could win.
const DISTANCE: f64 = 1.4;
/// Demixing is tried only if clustering leaves at most this relative overlap. More means that the parts share their directions.
const PROMISING: f64 = 1.2;

/// The known sounds and then any rest: the cleanest of the extracted `parts`, of their refinement by clustering, and of a demixing
/// that starts from them.
pub(in crate::jobs) fn improve(
    audio: &Audio,
    like: &[Dictionary],
    parts: Vec<Part>,
    seed: u64,
    context: &Context,
) -> Result<Vec<Part>> {
    let Ok(channels) = Channels::survey(audio) else { return Ok(parts) };
    let mut job = Job::new(audio, &channels, Mic::All, like, context)?;
    let hint: Sources = parts.iter().map(|part| job.normalised(&part[channels.live[0]])).collect();
    let overlap = |job: &Job, parts: &[Part]| -> f64 {
        let of_channel =
            |&channel: &usize| auto::overlap(job, &parts.iter().map(|part| &part[channel][..]).collect::<Vec<_>>());
        channels.live.iter().take(2).map(of_channel).sum()
    };
    let (usual, mut best) = (overlap(&job, &parts), (1.0, None));
    // Keeps a result if it is the best so far, and returns its relative overlap.
    let mut consider = |job: &Job, found: Found| -> Result<f64> {
        let found = gathered(&job.finish(found)?.sources[..parts.len() - 1], audio.samples());
        let relative = overlap(job, &found) / usual;
        let flaw = relative + DISTANCE * parts.iter().zip(&found).map(|(a, b)| distance(a, b)).fold(0.0, f64::max);
        if flaw < best.0 {
            best = (flaw, Some(found));
        }
        Ok(relative)
    };

    job.sources = parts.len();
    if consider(&job, auto::refine(&job, &hint)?)? < PROMISING {
        if parts.len() > like.len() {
            job.sources = job.sources.max(channels.live.len().min(FEW_CHANNELS));
        }
        // A block can be too short for it.
        if auto::check(&job, true).is_ok() {
            consider(&job, auto::run(&job, Some(hint), true, seed)?)?;
        }
    }
    Ok(best.1.unwrap_or(parts))
}

/// These sounds, and then what they leave of the whole.
fn gathered(sounds: &[Audio], whole: ArrayView2<f32>) -> Vec<Part> {
    let left = sounds.iter().fold(whole.to_owned(), |left, sound| left - sound.samples());
    let rows = |samples: ArrayView2<f32>| samples.outer_iter().map(|row| row.to_vec()).collect();
    sounds.iter().map(Audio::samples).chain([left.view()]).map(rows).collect()
}

/// The energy of the difference, over the mean of the two energies.
fn distance(a: &Part, b: &Part) -> f64 {
    let apart: f64 = a.iter().zip(b).map(|(a, b)| sum_over(a, b, |x, y| (x - y) * (x - y))).sum();
    2.0 * apart / a.iter().chain(b).map(|samples| energy(samples)).sum::<f64>().max(f64::MIN_POSITIVE)
}
