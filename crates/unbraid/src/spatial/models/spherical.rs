//! The source models of independent vector analysis: one scale for each source and frame, shared by all bins.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::SourceModel;
use crate::simd::{LANES, Lanes, vectorised};
use crate::spatial::Band;

/// The distribution that AuxIVA assumes for a frame of one source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Distribution {
    /// Spherical Laplace (Ono 2011): `r_nt = sqrt(sum_f P_nft)`, at a cost of `2 sum r`.
    #[default]
    Laplace,
    /// Gaussian with a variance that changes in time (Ono, Ono and Sagayama 2012): `r_nt = mean_f P_nft`, at a cost of
    /// `F sum ln r`.
    Gaussian,
}

impl Distribution {
    /// r, from `sum_f P`.
    fn scale(self, total: f64, bins: usize) -> f64 {
        match self {
            Self::Laplace => total.sqrt(),
            Self::Gaussian => total / bins as f64,
        }
    }
}

/// `phi_nft = 1 / r_nt`
pub(crate) struct Spherical {
    distribution: Distribution,
    /// phi, as a row of frames for each source.
    weights: Vec<f32>,
    frames: usize,
}

impl Spherical {
    pub fn new(distribution: Distribution, sources: usize, frames: usize) -> Self {
        Self { distribution, weights: vec![1.0; sources * frames], frames }
    }
}

impl SourceModel for Spherical {
    type Local = ();

    fn sums_per_source(&self) -> usize {
        self.frames
    }

    fn weights(&self, source: usize, _: &Band, _: &(), weights: &mut [Lanes]) {
        let row = &self.weights[source * self.frames..];
        vectorised!(_simd => weights.iter_mut().zip(row).for_each(|(to, &phi)| *to = Lanes::splat(phi)));
    }

    fn observe(&self, _: usize, power: &[Lanes], bins: usize, _: &mut (), sums: &mut [Lanes]) {
        vectorised!(simd => add_bins(simd, power, bins, sums));
    }

    fn finish(&mut self, sums: &[Lanes], bins: usize) {
        for (phi, sum) in self.weights.iter_mut().zip(sums) {
            *phi = self.distribution.scale(sum.total(LANES), bins).recip() as f32;
        }
    }

    fn cost(&self, bands: &[Band], _: &[()]) -> f64 {
        let bins = bands.iter().map(Band::bins).sum();
        let of_source = |source| -> f64 {
            let mut power = vec![Lanes::default(); self.frames];
            let mut sums = power.clone();
            for band in bands {
                band.power(source, &mut power);
                self.observe(source, &power, band.bins(), &mut (), &mut sums);
            }
            let scales = sums.iter().map(|sum| self.distribution.scale(sum.total(LANES), bins));
            match self.distribution {
                Distribution::Laplace => 2.0 * scales.sum::<f64>(),
                Distribution::Gaussian => bins as f64 * scales.map(f64::ln).sum::<f64>(),
            }
        };
        (0..bands[0].channels()).into_par_iter().map(of_source).collect::<Vec<_>>().iter().sum()
    }
}

#[simd]
fn add_bins<S: Simd>(simd: S, power: &[Lanes], bins: usize, sums: &mut [Lanes]) {
    let counted = Lanes::splat(1f32).first(simd, bins);
    for (sum, power) in sums.iter_mut().zip(power) {
        sum.store(power.load(simd).mul_add(counted, sum.load(simd)));
    }
}
