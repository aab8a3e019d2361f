//! The default separator. `docs/separation-method.md` explains each step.
//!
//! 1. [`tails`] takes the late reverberation out of the band below about 8 kHz.
//! 2. [`search`] fits demixing matrices at several window lengths.
//! 3. [`blend`] takes the cleanest of those candidates at each frequency.
//! 4. [`mask`] removes crosstalk where the candidates disagree, helped by [`reassign`].
//! 5. [`tails`] gives each source its reverberation back.
//! 6. [`treble`] separates the rest of the spectrum to match.
//!
//! With more sources than microphones, [`soft`] takes the place of steps 2 to 4.

mod blend;
mod count;
mod mask;
mod pauses;
mod reassign;
mod search;
mod soft;
mod tails;
mod treble;

use self::blend::Blend;
pub(super) use self::count::count;
use super::{Found, Job, Sources};
use crate::random::Random;
use crate::signal::Tiles;
use crate::{Error, Result, Stft, WindowShape};

/// The search runs at the input's rate divided by the largest whole number that leaves at least this.
const LEAST_RATE: u32 = 14_000;

/// The rate that the search works at, and its transforms.
#[derive(Clone, Copy)]
struct Scale {
    /// Input samples for each of the search's.
    step: usize,
    rate: f64,
}

impl Scale {
    fn of(job: &Job) -> Self {
        let step = (job.audio.rate() / LEAST_RATE).max(1) as usize;
        Self { step, rate: f64::from(job.audio.rate()) / step as f64 }
    }

    /// At the recording's own rate.
    fn whole(job: &Job) -> Self {
        Self { step: 1, rate: job.audio.rate().into() }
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

/// Fails if the job is impossible.
pub(super) fn check(job: &Job, masked: bool) -> Result<()> {
    let (scale, channels, mics) = (Scale::of(job), job.channels.live.len(), job.mics.len() as f64);
    if job.sources > channels && !masked {
        return Err(Error::Settings("no linear filter gives more sources than there are microphones; allow the mask"));
    }
    // Memory peaks either in the blend, at the search's rate, or in the treble, at the input's.
    let bytes = ((68.0 + 12.0 * mics) / scale.step as f64).max(22.0 + 4.0 * mics);
    job.check_length(scale.step * search::shortest(scale, channels.max(job.sources)), bytes)
}

/// Separates the job's sources. A `hint` has rough estimates at the first usable channel: of the known sounds, then of the rest.
pub(super) fn run(job: &Job, hint: Option<Sources>, masked: bool, seed: u64) -> Result<Found> {
    let (scale, channels) = (Scale::of(job), job.channels.live.len());
    let (random, stft) = (&mut Random::new(seed), scale.stft(blend::WINDOW));
    let (wet, hint) = (treble::remove(job.mixture(), scale), hint.map(|hint| treble::remove(hint, scale)));
    let (dry, length, wanted) = (tails::remove(&wet, scale)?, wet[0].len(), (&job.mics[..], job.sources));

    // For each microphone, the separations to blend.
    let mut candidates: Vec<Vec<Sources>> = vec![Vec::new(); job.mics.len()];
    let stage = |name, steps| job.context.stage(name, steps, job.span(0.0..0.7));
    let mut windows = Vec::new();
    if job.sources > channels {
        let heard;
        (heard, windows) = soft::run(&dry, wanted, scale, random, &stage("clustering", soft::STEPS))?;
        candidates.iter_mut().zip(heard).for_each(|(all, sources)| all.push(sources));
    } else {
        let whole = hint.as_ref().filter(|hint| hint.len() == job.sources);
        for candidate in search::run(&dry, wanted, whole, scale, random, &stage("searching", search::STEPS))? {
            windows.push(candidate.window());
            candidates.iter_mut().zip(candidate.heard).for_each(|(all, sources)| all.push(sources));
        }
    }
    drop(dry);
    windows.sort_by(f64::total_cmp);
    windows.dedup();

    let stage = job.context.stage("blending", job.mics.len(), job.span(0.7..if scale.step > 1 { 0.85 } else { 1.0 }));
    let (mut heard, leaves_rest) = (Vec::new(), job.sources < channels);
    for (candidates, mic) in candidates.into_iter().zip(&job.mics) {
        let mut sources = combine(candidates, scale, (masked && job.sources > 1).then_some(seed));
        let sample = |n: usize| wet.iter().zip(mic).map(|(channel, share)| channel[n] * share).sum();
        tails::restore(&mut sources, &(0..length).map(sample).collect::<Vec<f32>>(), &stft, leaves_rest);
        heard.push(stft.synthesise(&sources, length));
        stage.advance()?;
    }
    if let Some(hint) = hint {
        let mut order = search::matching(&hint[..hint.len().min(job.sources)], &heard[0]);
        order.extend((0..job.sources).filter(|source| !order.contains(source)).collect::<Vec<_>>());
        search::reorder(&mut heard, &order);
    }
    if scale.step > 1 {
        let stage = job.context.stage("finishing", treble::STEPS, job.span(0.85..1.0));
        heard = treble::restore(job, heard, (scale, &scale.stft(windows[0])), masked, random, &stage)?;
    }
    let windows = windows.iter().map(|&window| 1000.0 * scale.size(window) as f64 / scale.rate).collect();
    Ok(Found { heard, windows, leaves_rest })
}

/// The blend of the candidates, in its own transform. With a seed it is masked.
fn combine(candidates: Vec<Sources>, scale: Scale, mask_seed: Option<u64>) -> Tiles {
    let (stft, length) = (scale.stft(blend::WINDOW), candidates[0][0].len());
    if let [only] = &candidates[..] {
        return stft.analyse(only);
    }
    let mut blend = Blend::of(&stft, candidates.into_iter());
    if let Some(seed) = mask_seed {
        let second_opinion = reassign::run(stft.synthesise(&blend.sources, length), scale, seed);
        mask::by_doubt(&mut blend.sources, &blend.doubt, &stft.analyse(&second_opinion));
    }
    blend.sources
}

/// Improves estimates of all sources, at the first usable channel, by what their directions say.
pub(super) fn refine(job: &Job, estimates: &Sources) -> Result<Found> {
    let (scale, stage) = (Scale::whole(job), job.context.stage("refining", 1, job.span(0.0..1.0)));
    let (heard, windows) = soft::refine(&job.mixture(), &job.mics, estimates, scale, &stage)?;
    Ok(Found { heard, windows, leaves_rest: false })
}

/// [`blend::overlap`] of signals at the recording's rate.
pub(super) fn overlap(job: &Job, sources: &[&[f32]]) -> f64 {
    blend::overlap(&Scale::whole(job).stft(blend::WINDOW), sources)
}
