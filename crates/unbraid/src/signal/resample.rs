//! Reads a signal on another clock, from any place. A streaming resampler cannot start at a given fraction of a sample.

use std::f64::consts::PI;
use std::ops::Range;

use fearless_simd::prelude::*;

use crate::simd::{LANES, Lanes, Vector, vectorised};

/// The kernel's length, in samples of the slower clock. It is flat to 88% of that clock's highest frequency.
const TAPS: f64 = 48.0;
/// The fractions of a sample that have a kernel of their own. Those between are interpolated.
const PHASES: usize = 128;

/// Sample n of one timeline lies at `offset + step n` on another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clock {
    pub offset: f64,
    pub step: f64,
}

impl Clock {
    pub fn at(self, n: f64) -> f64 {
        self.offset + self.step * n
    }

    /// This clock, and then another.
    pub fn then(self, next: Self) -> Self {
        Self { offset: next.at(self.offset), step: next.step * self.step }
    }

    pub fn inverse(self) -> Self {
        Self { offset: -self.offset / self.step, step: self.step.recip() }
    }
}

/// Interpolation by a sinc under a Blackman window.
pub(crate) struct Resampler {
    pub clock: Clock,
    /// For each phase and for one more, the kernel. There is none if samples are only shifted.
    kernels: Vec<Lanes>,
    taps: usize,
}

impl Resampler {
    pub fn new(clock: Clock) -> Self {
        if clock.step == 1.0 && clock.offset.fract() == 0.0 {
            return Self { clock, kernels: Vec::new(), taps: 0 };
        }
        let stretch = clock.step.max(1.0);
        let taps = (TAPS * stretch / LANES as f64).round() as usize * LANES;
        let weight = |phase: usize, tap: usize| {
            let distance = (tap + 1) as f64 - (taps / 2) as f64 - phase as f64 / PHASES as f64;
            let (angle, cos) = (PI * distance / stretch, (2.0 * PI * distance / taps as f64).cos());
            (if angle == 0.0 { 1.0 } else { angle.sin() / angle } * (0.34 + 0.5 * cos + 0.16 * cos * cos) / stretch)
                as f32
        };
        let runs = ndarray::indices((PHASES + 1, taps / LANES)).into_iter();
        let kernels = runs.map(|(phase, run)| Lanes::from_fn(|lane| weight(phase, run * LANES + lane))).collect();
        Self { clock, kernels, taps }
    }

    /// Whether samples are only shifted.
    pub fn is_shift(&self) -> bool {
        self.taps == 0
    }

    /// The samples of the source that these outputs are made of.
    pub fn reach(&self, outputs: Range<usize>) -> Range<i64> {
        let [first, last] = [outputs.start, outputs.end - 1].map(|n| self.clock.at(n as f64).floor() as i64);
        first - self.taps as i64 / 2..last + self.taps as i64 / 2 + 1
    }

    /// Writes the outputs from `start` on. `source` holds their [`Self::reach`].
    pub fn run(&self, source: &[f32], start: usize, out: &mut [f32]) {
        if self.is_shift() {
            return out.copy_from_slice(source);
        }
        let (first, runs) = (self.clock.at(start as f64).floor(), self.taps / LANES);
        vectorised!(simd => {
            for (n, out) in (start..).zip(out) {
                let place = (self.clock.at(n as f64) - first) * PHASES as f64;
                let (whole, phase, between) = (place as usize / PHASES, place as usize % PHASES, place.fract() as f32);
                let (samples, kernels) = (&source[whole + 1..][..self.taps], &self.kernels[phase * runs..][..2 * runs]);
                let mut sum = Vector::splat(simd, 0.0);
                for (run, samples) in samples.as_chunks::<LANES>().0.iter().enumerate() {
                    let (before, after) = (kernels[run].load(simd), kernels[runs + run].load(simd));
                    sum = (after - before).mul_add(between, before).mul_add(Vector::from_slice(simd, samples), sum);
                }
                *out = sum.reduce_sum();
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tone_keeps_its_time_and_level_and_an_alias_goes() {
        for (offset, step) in [(5.0, 1.0), (0.37, 1.0002), (-20.6, 44.1 / 48.0), (3.2, 6.0), (0.5, 0.25)] {
            let (resampler, mut out) = (Resampler::new(Clock { offset, step }), vec![0.0; 500]);
            let highest = PI / f64::max(step, 1.0);
            let kept = |n: f64| (0.85 * highest * n).sin();
            let alias = |n: f64| if step > 2.0 { (1.2 * highest * n).sin() } else { 0.0 };
            let source: Vec<f32> =
                resampler.reach(70..570).map(|n| (kept(n as f64) + alias(n as f64)) as f32).collect();
            resampler.run(&source, 70, &mut out);
            let error = |(n, &found): (usize, &f32)| (f64::from(found) - kept(offset + step * n as f64)).abs();
            assert!((70..).zip(&out).map(error).all(|error| error < 1e-3), "{offset} {step}");
        }
    }
}
