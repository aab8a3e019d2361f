//! Multichannel NMF by expectation-maximisation.

use ndarray::ArrayView3;
use num_complex::Complex32;

use super::{Algorithm, Fit, Given, Solution, Start, Value, Work, check_bases, clustering};
use crate::jobs::check_iterations;
use crate::random::Random;
use crate::simd::{ComplexLanes, Lanes};
use crate::spatial::Band;
use crate::spatial::full_rank::Em;
use crate::{Context, Result};

/// Multichannel NMF with one direction for each source, fitted by EM (Ozerov and Févotte 2010), with Wiener filtering.
///
/// It finds any number of sources, but only improves on a good start.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct EmMnmf {
    /// Spectra for each source. Default: 10.
    pub bases: usize,
    /// [`Start::Clustering`], the default, or [`Start::Random`], which seldom separates. A given mixing takes its place.
    pub start: Start,
    /// Lower the model's noise from 20 dB to 70 dB below each bin's power, as published. Default: true. The cost can then
    /// rise. Without it the noise stays at 20 dB.
    pub annealing: bool,
    /// Add fresh noise of that level to the data in each iteration. Default: false. The cost can then rise.
    pub injection: bool,
    /// Default: 200.
    pub iterations: usize,
    /// Chooses the random start and the noise.
    pub seed: u64,
}

impl Default for EmMnmf {
    fn default() -> Self {
        Self { bases: 10, start: Start::Clustering, annealing: true, injection: false, iterations: 200, seed: 0 }
    }
}

impl EmMnmf {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }
}

impl Algorithm for EmMnmf {
    fn name(&self) -> &'static str {
        "EM MNMF"
    }

    fn takes(&self) -> &'static [Value] {
        &[Value::Mixing, Value::Factors, Value::Observer]
    }

    fn check(&self) -> Result<()> {
        check_iterations(self.iterations).and(check_bases(self.bases))?;
        self.start.check(self.name(), &[Start::Clustering, Start::Random])
    }

    fn solve(&self, bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        let (sources, random) = (work.sources, &mut Random::new(self.seed));
        let stage = &work.stage(self.iterations + clustering::LEARNING);
        let mut factors = work.given.draw_factors(&bands, (sources, self.bases), (false, 2.0), random)?;
        let mixing = match work.given.directions(&bands, sources)? {
            Some(given) => given,
            None if self.start == Start::Clustering => clustering::start(&bands, &mut factors, self.seed, work, stage)?,
            None => {
                for (band, bases) in bands.iter().zip(&mut factors.1) {
                    let share = band.gain().powi(2) * band.channels() as f32 / sources as f32;
                    let level = Lanes::from_fn(|lane| (band.level[lane] + band.floor[lane]) * share);
                    (0..sources).for_each(|n| factors.0.rescale(n, bases, &level));
                }
                bands
                    .iter()
                    .map(|band| (0..sources).flat_map(|_| direction(band.channels(), random)).collect())
                    .collect()
            }
        };
        work.given.load_factors(&bands, &mut factors.0, &mut factors.1)?;
        let mut em = Em::new(bands, mixing, factors, self.injection.then_some(random));
        for iteration in 1..=self.iterations {
            em.iterate(if self.annealing { iteration as f32 / self.iterations as f32 } else { 0.0 }, random, stage)?;
            if work.is_recorded() {
                work.record(em.model.cost(stage)?, |_| Solution::Em(em.clone()))?;
            }
            stage.advance()?;
        }
        Ok(Solution::Em(em))
    }
}

/// A random unit vector for each bin.
fn direction(channels: usize, random: &mut Random) -> Vec<ComplexLanes> {
    let vector = random.complex(channels);
    let norm = |lane: usize| vector.iter().map(|entry| entry.get(lane).norm_sqr()).sum::<f32>().sqrt();
    vector.iter().map(|entry| ComplexLanes::from_fn(|lane| entry.get(lane) / norm(lane))).collect()
}
