//! The source model of ILRMA (Kitamura, Ono, Sawada, Kameoka and Saruwatari 2016).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{GaussianTerm, SourceModel, sum_of_terms};
use crate::factor::{Divergence, ItakuraSaito, rule, sums, tiled};
use crate::random::Random;
use crate::simd::{LANES, Lanes, Vector, vectorised};
use crate::spatial::Band;

/// Each `y_nft` is Gaussian with variance `r_nft = sum_k b_nfk h_nkt`. Then `phi = 1 / r`, the cost is
/// `sum P / r + ln r`, and the factors follow Itakura-Saito NMF on P.
///
/// A band's local parameters are its bases, K vectors for each source. The paper rescales W and the factors after each
/// iteration. That changes neither the cost nor the separation, and the scales do not drift, so it is left out.
#[derive(Clone)]
pub(crate) struct LowRank {
    pub divergence: ItakuraSaito,
    /// Whether the activations stay as they are.
    pub held: bool,
    /// K
    pub rank: usize,
    /// For each source, K vectors for each run of frames.
    pub activations: Vec<Vec<Lanes>>,
}

impl LowRank {
    /// Random activations, and random bases for each band.
    pub fn random(
        bands: &[Band],
        rank: usize,
        divergence: ItakuraSaito,
        random: &mut Random,
    ) -> (Self, Vec<Vec<Lanes>>) {
        let (sources, runs) = (bands[0].channels(), bands[0].frames().div_ceil(LANES));
        let activations = (0..sources).map(|_| random.factor(runs * rank)).collect();
        (
            Self { divergence, held: false, rank, activations },
            bands.iter().map(|_| random.factor(sources * rank)).collect(),
        )
    }

    fn of(&self, source: usize) -> std::ops::Range<usize> {
        source * self.rank..(source + 1) * self.rank
    }
}

impl SourceModel for LowRank {
    type Local = Vec<Lanes>;

    fn sums_per_source(&self) -> usize {
        tiled::sums_length(self.rank, if self.held { &[] } else { &self.activations[0] })
    }

    fn weights(&self, source: usize, _: &Band, bases: &Vec<Lanes>, weights: &mut [Lanes]) {
        vectorised!(simd => precisions(simd, &bases[self.of(source)], &self.activations[source], weights));
    }

    fn observe(&self, source: usize, power: &[Lanes], bins: usize, bases: &mut Vec<Lanes>, sums: &mut [Lanes]) {
        let (b, h) = (&mut bases[self.of(source)], &self.activations[source]);
        if self.held {
            tiled::update_bases(self.divergence, power, b, h, sums.as_chunks_mut().0);
        } else {
            tiled::step_tile(self.divergence, power, bins, b, h, sums);
        }
    }

    fn finish(&mut self, sums: &[Lanes], _: usize) {
        if self.held {
            return;
        }
        let sums = sums.chunks_exact(self.sums_per_source());
        for (h, sums) in self.activations.iter_mut().zip(sums) {
            vectorised!(simd => rule::multiply(simd, self.divergence.exponent(), h, sums.as_chunks().0));
        }
    }

    fn cost(&self, bands: &[Band], bases: &[Vec<Lanes>]) -> f64 {
        sum_of_terms(self, bands, bases, GaussianTerm)
    }
}

#[simd]
fn precisions<S: Simd>(simd: S, bases: &[Lanes], activations: &[Lanes], weights: &mut [Lanes]) {
    sums::model(
        simd,
        bases,
        activations,
        weights,
        #[inline(always)]
        |r: Vector<S>| r.recip(),
    );
}
