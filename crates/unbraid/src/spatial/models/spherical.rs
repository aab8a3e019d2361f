//! The source models of independent vector analysis: one scale for each source and frame, shared by all bins.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{SourceModel, Visit};
use crate::simd::{LANES, Lanes, Vector, transpose, vectorised};
use crate::spatial::{Band, Rows};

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
    bins: usize,
}

impl Spherical {
    pub fn new(distribution: Distribution, bands: &[Band]) -> Self {
        let (sources, frames) = (bands[0].sources, bands[0].frames());
        Self { distribution, weights: vec![1.0; sources * frames], frames, bins: Band::all_bins(bands) }
    }

    fn runs(&self) -> usize {
        self.frames.div_ceil(LANES)
    }
}

impl SourceModel for Spherical {
    type Local = ();

    fn sums_length(&self, _: usize) -> usize {
        self.weights.len() / self.frames * self.runs()
    }

    fn weights(&self, _: &Band, _: &(), weights: &mut [Lanes], _: &mut Rows) {
        vectorised!(simd => {
            for (weight, &phi) in weights.iter_mut().zip(&self.weights) {
                weight.store(Vector::splat(simd, phi));
            }
        });
    }

    fn observe(&self, _: usize, Visit { band, .. }: Visit, _: &mut (), sums: &mut [Lanes], rows: &mut Rows) {
        let [power] = rows.take([self.frames]);
        for (source, sums) in sums.chunks_exact_mut(self.runs()).enumerate() {
            band.power(source, power);
            vectorised!(simd => add_bins(simd, power, band.bins(), sums));
        }
    }

    fn finish(&mut self, _: usize, sums: &[Lanes]) {
        let (distribution, runs, bins) = (self.distribution, self.runs(), self.bins);
        for (weights, sums) in self.weights.chunks_exact_mut(self.frames).zip(sums.chunks_exact(runs)) {
            weights.iter_mut().zip(distribution.scales(sums, bins)).for_each(|(phi, r)| *phi = r.recip() as f32);
        }
    }

    fn cost(&self, _: Visit, _: &(), _: &mut [Rows; 2]) -> f64 {
        0.0
    }

    const SHARES_COST: bool = true;

    fn shared_cost(&self) -> f64 {
        let scales = self.weights.iter().map(|&phi| f64::from(phi).recip());
        match self.distribution {
            Distribution::Laplace => 2.0 * scales.sum::<f64>(),
            Distribution::Gaussian => self.bins as f64 * scales.map(f64::ln).sum::<f64>(),
        }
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
