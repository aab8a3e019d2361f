//! The source models of independent vector analysis: one scale for each source and frame, shared by all bins.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::SourceModel;
use crate::simd::{LANES, Lanes, Vector, transpose, vectorised};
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
    /// r for each frame, from `sum_f P` with the frames in the lanes.
    fn scales(self, sums: &[Lanes], bins: usize) -> impl Iterator<Item = f64> {
        sums.iter().flat_map(|sums| sums.iter()).map(move |&total| match self {
            Self::Laplace => f64::from(total).sqrt(),
            Self::Gaussian => f64::from(total) / bins as f64,
        })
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
        self.frames.div_ceil(LANES)
    }

    fn weights(&self, source: usize, _: &Band, _: &(), weights: &mut [Lanes]) {
        let row = &self.weights[source * self.frames..];
        vectorised!(simd => {
            for (weight, &phi) in weights.iter_mut().zip(row) {
                weight.store(Vector::splat(simd, phi));
            }
        });
    }

    fn observe(&self, _: usize, power: &[Lanes], bins: usize, _: &mut (), sums: &mut [Lanes]) {
        vectorised!(simd => add_bins(simd, power, bins, sums));
    }

    fn finish(&mut self, sums: &[Lanes], bins: usize) {
        let (distribution, runs) = (self.distribution, self.sums_per_source());
        for (weights, sums) in self.weights.chunks_exact_mut(self.frames).zip(sums.chunks_exact(runs)) {
            weights.iter_mut().zip(distribution.scales(sums, bins)).for_each(|(phi, r)| *phi = r.recip() as f32);
        }
    }

    fn cost(&self, bands: &[Band], _: &[()]) -> f64 {
        let bins = bands.iter().map(Band::bins).sum();
        let of_source = |source| -> f64 {
            let mut power = vec![Lanes::default(); self.frames];
            let mut sums = vec![Lanes::default(); self.sums_per_source()];
            for band in bands {
                band.power(source, &mut power);
                self.observe(source, &power, band.bins(), &mut (), &mut sums);
            }
            let scales = self.distribution.scales(&sums, bins).take(self.frames);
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
    let mut by_bin = [Lanes::default(); LANES];
    for (sum, power) in sums.iter_mut().zip(power.chunks(LANES)) {
        transpose(simd, power, &mut by_bin);
        let mut parts = [sum.load(simd), Vector::splat(simd, 0.0)];
        for (bin, row) in by_bin.iter().enumerate() {
            if bin < bins {
                parts[bin % 2] += row.load(simd);
            }
        }
        sum.store(parts[0] + parts[1]);
    }
}
