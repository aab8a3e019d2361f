//! Estimates the number of sources.
//!
//! Given more outputs than there are sources, ILRMA keeps each source in one, and leaves noise and a little reverberation to
//! the others. So the count is that of the loud outputs.

use super::{Scale, search, tails, treble};
use crate::Result;
use crate::jobs::separate::Job;
use crate::random::Random;
use crate::signal::energy;

/// An output this far below the loudest, in power, is no source: 12 dB.
const FAINT: f64 = 0.063;
/// More outputs than this are tried only if all of these are sources.
const FIRST_TRY: usize = 8;

/// The number of sources, found in this share of the job's progress.
pub(in crate::jobs::separate) fn count(job: &Job, share: f64) -> Result<usize> {
    let (scale, channels) = (Scale::of(job), job.channels.live.len());
    job.check_length(scale.step * search::shortest(scale, channels), 60.0 / scale.step as f64)?;
    let stage = job.context.stage("counting", search::FIRST_STEPS, job.span(0.0..share));
    let mixture = tails::remove(&treble::remove(job.mixture(), scale), scale)?;
    let loud = |outputs: usize| -> Result<usize> {
        let found = search::first_only(&mixture, outputs, scale, &mut Random::new(0), &stage)?;
        let energies: Vec<f64> = found.iter().map(|samples| energy(samples)).collect();
        Ok(energies.iter().filter(|&&own| energies.iter().all(|other| own >= FAINT * other)).count())
    };
    match loud(channels.min(FIRST_TRY))? {
        FIRST_TRY if channels > FIRST_TRY => loud(channels),
        count => Ok(count),
    }
}
