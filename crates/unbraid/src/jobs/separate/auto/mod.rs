//! The default separator. `docs/separation-method.md` explains each step.
//!
//! 1. [`search`] fits demixing matrices at several window lengths, on the band below about 8 kHz.
//! 2. [`blend`] takes the cleanest of those candidates at each frequency.
//! 3. [`mask`] removes crosstalk where the candidates disagree, helped by [`reassign`].
//! 4. [`treble`] separates the rest of the spectrum to match.

mod blend;
mod mask;
mod pauses;
mod reassign;
mod search;
mod treble;

use self::blend::Blend;
use super::{Job, Sources};
use crate::random::Random;
use crate::{Context, Result, Stft, WindowShape};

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

/// The sources at each microphone, and the windows of the candidates that they were blended from.
pub(super) fn run(job: &Job, masked: bool, seed: u64, context: &Context) -> Result<(Vec<Sources>, Vec<f64>)> {
    let step = (job.audio.rate() / LEAST_RATE).max(1) as usize;
    let scale = Scale { step, rate: f64::from(job.audio.rate()) / step as f64 };
    // Memory peaks either in the blend, at the search's rate, or in the treble, at the input's.
    let mics = job.mics.len() as f64;
    let bytes = ((60.0 + 12.0 * mics) / step as f64).max(22.0 + 4.0 * mics);
    job.check_length(step * search::shortest(scale, job.channels.live.len()), bytes)?;
    let (random, length) = (&mut Random::new(seed), job.audio.len().div_ceil(step));
    let mut candidates = {
        let mixture = treble::remove(job.channels.normalised(job.audio), scale);
        search::run(&mixture, &job.mics, scale, random, &context.stage("searching", search::STEPS, 0.0..0.7))?
    };
    let mut windows: Vec<f64> = candidates.iter().map(|candidate| candidate.window()).collect();
    windows.sort_by(f64::total_cmp);
    windows.dedup();

    let stft = scale.stft(blend::WINDOW);
    let stage = context.stage("blending", 2 * job.mics.len(), 0.7..if step > 1 { 0.85 } else { 1.0 });
    let mut found = Vec::new();
    for mic in 0..job.mics.len() {
        let heard = candidates.iter_mut().map(|candidate| std::mem::take(&mut candidate.heard[mic]));
        let mut blend = Blend::of(&stft, heard);
        stage.advance()?;
        if masked {
            let second_opinion = reassign::run(stft.synthesise(&blend.sources, length), scale, seed);
            mask::by_doubt(&mut blend.sources, &blend.doubt, &stft.analyse(&second_opinion));
        }
        found.push(stft.synthesise(&blend.sources, length));
        stage.advance()?;
    }
    if step > 1 {
        let stage = context.stage("finishing", treble::STEPS, 0.85..1.0);
        found = treble::restore(job, found, (scale, &scale.stft(windows[0])), masked, random, &stage)?;
    }
    Ok((found, windows.iter().map(|&window| 1000.0 * scale.size(window) as f64 / scale.rate).collect()))
}
