//! The default separator. `docs/separation-method.md` explains each step.
//!
//! 1. [`tails`] takes the late reverberation out of the band below about 8 kHz.
//! 2. [`search`] fits demixing matrices at several window lengths.
//! 3. [`blend`] takes the cleanest of those candidates at each frequency.
//! 4. [`mask`] removes crosstalk where the candidates disagree, helped by [`reassign`].
//! 5. [`tails`] gives each source its reverberation back.
//! 6. [`treble`] separates the rest of the spectrum to match.
//!
//! With more sources than microphones, [`soft`] takes the place of steps 2 to 4. An [`attempt`] is steps 2 to 5.
//! [`follow`] takes a recording through all this block by block.

mod attempt;
mod blend;
mod count;
mod follow;
mod mask;
mod pauses;
mod reassign;
mod search;
mod soft;
mod tails;
mod treble;

use ndarray::{Array1, aview1};

use self::attempt::{Attempt, Effort, Plan};
pub(super) use self::count::count;
pub(super) use self::follow::{Follower, LOOK_AHEAD, OVERLAP};
use super::{Found, Job, Sources};
use crate::random::Random;
use crate::{Error, Result, Shape, Stft, WindowShape};

/// The search runs at the input's rate divided by the largest whole number that leaves at least this.
const LEAST_RATE: u32 = 14_000;

/// Dereverberation also removes steady tones and loops, which no tail brings back. If this share of the power is left
/// unexplained, 17 dB down, the mixture is also separated as it is.
const DOUBTFUL: f64 = 0.02;
/// Spare microphones set a background apart, which is unexplained too, so with them it takes more: 10 dB down.
const DOUBTFUL_WITH_SPARE: f64 = 0.1;
/// From this share on, only the mixture as it is counts: 6 dB down.
const HOPELESS: f64 = 0.25;

/// The rate that the search works at, and its transforms.
#[derive(Clone, Copy)]
struct Scale {
    /// Input samples for each of the search's.
    step: usize,
    rate: f64,
}

impl Scale {
    fn of(job: &Job) -> Self {
        Self::at(job.shape.rate)
    }

    fn at(rate: u32) -> Self {
        let step = (rate / LEAST_RATE).max(1) as usize;
        Self { step, rate: f64::from(rate) / step as f64 }
    }

    /// At the recording's own rate.
    fn whole(job: &Job) -> Self {
        Self { step: 1, rate: job.shape.rate.into() }
    }

    /// The window size for a duration. Powers of two are fastest, and are used where one is near.
    fn size(self, milliseconds: f64) -> usize {
        let wanted = milliseconds * self.rate / 1000.0;
        let power = wanted.log2().round().exp2();
        if (wanted / power - 1.0).abs() < 0.11 {
            power as usize
        } else {
            Stft::fast_size(milliseconds, self.rate as u32)
        }
    }

    fn stft(self, milliseconds: f64) -> Stft {
        quarter_hop(self.size(milliseconds))
    }

    /// The transform at the input's rate that has the same bins and frames as `stft`.
    fn widen(self, stft: &Stft) -> Stft {
        quarter_hop(self.step * stft.size())
    }
}

fn quarter_hop(size: usize) -> Stft {
    Stft::new(size, size / 4, WindowShape::Hann).expect("the rate is within its limits")
}

/// The signal of a microphone, which is a combination of the channels.
fn heard_at(mic: &[f32], channels: &[Vec<f32>]) -> Vec<f32> {
    let mut sum = Array1::zeros(channels[0].len());
    mic.iter().zip(channels).for_each(|(&share, channel)| sum.scaled_add(share, &aview1(channel)));
    sum.into_raw_vec_and_offset().0
}

/// Fails if the job is impossible.
pub(super) fn check(job: &Job, masked: bool) -> Result<()> {
    let channels = job.channels.live.len();
    if job.sources > channels && !masked {
        return Err(Error::Settings("no linear filter gives more sources than there are microphones; allow the mask"));
    }
    check_length(job.shape, channels.max(job.sources))
}

/// Fails if a recording is too short for so many channels or sources.
pub(super) fn check_length(shape: Shape, signals: usize) -> Result<()> {
    let scale = Scale::at(shape.rate);
    shape.check_length(scale.step * search::shortest(scale, signals))
}

/// Separates the job's sources. The `hint` has rough estimates at the first usable channel: of the known sounds, then
/// of the rest.
pub(super) fn run(job: &Job, hint: &Sources, masked: bool, seed: u64) -> Result<Found> {
    let (scale, random) = (Scale::of(job), &mut Random::new(seed));
    let (wet, hint) = (treble::remove(job.mixture, scale), treble::remove(hint, scale));
    let effort = Effort::Search(Some(&*hint).filter(|hint| hint.len() == job.sources));
    let mut attempt = fit(job, &wet, effort, masked.then_some(seed), random)?;
    search::order_by(&hint[..hint.len().min(job.sources)], &mut attempt.heard);
    drop((wet, hint));
    complete(job, attempt, masked, random)
}

/// Separates the search's range of the mixture. A mask has a seed.
fn fit(job: &Job, wet: &[Vec<f32>], effort: Effort, mask: Option<u64>, random: &mut Random) -> Result<Attempt> {
    let scale = Scale::of(job);
    let plan = Plan { job, scale, wet, effort, mask: mask.filter(|_| job.sources > 1) };
    let best = plan.attempt(&tails::remove(wet, scale)?, random, 0.0..0.7)?;
    let doubtful = if job.sources < wet.len() { DOUBTFUL_WITH_SPARE } else { DOUBTFUL };
    if best.unexplained.share <= doubtful || job.sources == 1 {
        return Ok(best);
    }
    let other = plan.attempt(wet, random, 0.7..0.85)?;
    Ok(if best.unexplained.share > HOPELESS { other } else { best.or(other, scale) })
}

/// Adds the treble to an attempt.
fn complete(
    job: &Job,
    Attempt { mut heard, windows, .. }: Attempt,
    masked: bool,
    random: &mut Random,
) -> Result<Found> {
    let scale = Scale::of(job);
    if scale.step > 1 {
        let stage = job.context.stage("finishing", treble::STEPS, 0.85..1.0);
        heard = treble::restore(job, heard, (scale, &scale.stft(windows[0])), masked, random, &stage)?;
    }
    let windows = windows.iter().map(|&window| 1000.0 * scale.size(window) as f64 / scale.rate).collect();
    Ok(Found { heard, windows, leaves_rest: job.sources < job.mixture.len() })
}

/// Improves estimates of all sources, at the first usable channel, by what their directions say.
pub(super) fn refine(job: &Job, estimates: &Sources) -> Result<Found> {
    let (scale, stage) = (Scale::whole(job), job.context.stage("refining", 1, 0.0..1.0));
    let (heard, windows) = soft::refine(job.mixture, job.mics, estimates, scale, &stage)?;
    Ok(Found { heard, windows, leaves_rest: false })
}

/// [`blend::overlap`] of signals at the recording's rate.
pub(super) fn overlap(job: &Job, sources: &[&[f32]]) -> f64 {
    blend::overlap(&Scale::whole(job).stft(blend::WINDOW), sources)
}
