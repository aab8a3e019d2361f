//! Source models: what makes the bins of one source belong together.

mod guided;
mod low_rank;
mod per_bin;
mod spherical;

pub(crate) use guided::Guided;
pub(crate) use low_rank::LowRank;
pub(crate) use per_bin::PerBin;
pub use spherical::Distribution;
pub(crate) use spherical::Spherical;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::Band;
use crate::simd::{Lanes, Vector, ln, vectorised};

/// The part of a method that turns output powers P into the weights phi of the covariances.
///
/// Rows of powers and weights have one vector for each frame, with a band's bins in the lanes.
pub(crate) trait SourceModel: Sync {
    /// The parameters that belong to one band.
    type Local: Send + Sync;

    /// How many vectors of running sums [`Self::observe`] needs for each source; 0 if the model learns nothing.
    fn sums_per_source(&self) -> usize {
        0
    }

    /// Writes `phi_nft` of one source in one band.
    fn weights(&self, source: usize, band: &Band, local: &Self::Local, weights: &mut [Lanes]);

    /// Fits `local` to one source's powers, and adds what its first `bins` bins say about the shared parameters to `sums`.
    fn observe(&self, _source: usize, _power: &[Lanes], _bins: usize, _local: &mut Self::Local, _sums: &mut [Lanes]) {}

    /// Updates the shared parameters from the sums over all `bins` bins, source after source.
    fn finish(&mut self, _sums: &[Lanes], _bins: usize) {}

    /// The cost without its determinant term.
    fn cost(&self, bands: &[Band], locals: &[Self::Local]) -> f64;
}

/// `sum_nft term(P, phi)`, for the models whose cost is such a sum.
fn sum_of_terms<M: SourceModel>(model: &M, bands: &[Band], locals: &[M::Local], term: impl Term) -> f64 {
    let rows = || [(); 2].map(|()| vec![Lanes::default(); bands[0].frames()]);
    let of_band = |[power, weights]: &mut [Vec<Lanes>; 2], (band, local): (&Band, _)| -> f64 {
        let of_source = |source| {
            band.power(source, power);
            model.weights(source, band, local, weights);
            vectorised!(simd => sum_of_row(simd, &term, power, weights, band.bins()))
        };
        (0..band.channels()).map(of_source).sum()
    };
    bands.par_iter().zip(locals).map_init(rows, of_band).collect::<Vec<_>>().iter().sum()
}

/// One point's share of a cost.
trait Term: Sync {
    fn of<S: Simd>(&self, power: Vector<S>, phi: Vector<S>) -> Vector<S>;
}

/// `P / r + ln r` with `phi = 1 / r`.
struct GaussianTerm;

impl Term for GaussianTerm {
    #[inline(always)]
    fn of<S: Simd>(&self, power: Vector<S>, phi: Vector<S>) -> Vector<S> {
        power.mul_sub(phi, ln(phi))
    }
}

#[simd]
fn sum_of_row<S: Simd>(simd: S, term: &impl Term, power: &[Lanes], weights: &[Lanes], bins: usize) -> f64 {
    let mut total = 0.0;
    // Short runs keep the rounding of the f32 sums small.
    for (power, weights) in power.chunks(64).zip(weights.chunks(64)) {
        let mut sum = Vector::splat(simd, 0.0);
        for (power, phi) in power.iter().zip(weights) {
            sum += term.of(power.load(simd), phi.load(simd));
        }
        total += Lanes::<f32>::of(sum).total(bins);
    }
    total
}
