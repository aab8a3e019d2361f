//! Estimates the number of sources.
//!
//! Given more outputs than there are sources, ILRMA keeps each source in one, and leaves noise and a little
//! reverberation to the others. So the count is that of the loud outputs. Sometimes a range of one source's bins takes
//! an output of its own, so a fit that leaves outputs faint is repeated without them, at another window.

use super::{Scale, search, tails, treble};
use crate::Result;
use crate::jobs::separate::Job;
use crate::random::Random;
use crate::signal::energy;

/// An output this far below the loudest, in power, is no source: 12 dB.
const FAINT: f64 = 0.063;
/// More outputs than this are tried only if all of these are sources.
const FIRST_TRY: usize = 8;

/// The windows to try, as places after the search's first.
const SHIFTS: [isize; 3] = [0, 1, -1];

pub(in crate::jobs::separate) fn count(job: &Job) -> Result<usize> {
    let (scale, channels) = (Scale::of(job), job.channels.live.len());
    super::check_length(job.shape, channels)?;
    let stage = job.context.stage("counting", SHIFTS.len() * search::FIRST_STEPS, 0.0..1.0);
    let mixture = tails::remove(&treble::remove(job.mixture, scale), scale)?;
    let loud = |outputs: usize, shift: isize| -> Result<usize> {
        let found = search::blind(&mixture, outputs, shift, scale, &mut Random::new(0), &stage)?;
        let energies: Vec<f64> = found.iter().map(|samples| energy(samples)).collect();
        Ok(energies.iter().filter(|&&own| energies.iter().all(|other| own >= FAINT * other)).count())
    };
    let mut count = loud(channels.min(FIRST_TRY), SHIFTS[0])?;
    if count == FIRST_TRY && channels > FIRST_TRY {
        count = loud(channels, SHIFTS[0])?;
    }
    for &shift in &SHIFTS[1..] {
        if (2..channels).contains(&count) {
            count = loud(count, shift)?;
        }
    }
    Ok(count)
}
