//! Source models: what makes the bins of one source belong together.

mod diagonal;
mod guided;
mod low_rank;
mod per_bin;
mod spherical;

pub(crate) use diagonal::{Diagonal, LEAST_WEIGHT};
pub(crate) use guided::Guided;
pub(crate) use low_rank::{Likelihood, LowRank};
pub(crate) use per_bin::PerBin;
pub use spherical::Distribution;
pub(crate) use spherical::Spherical;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Band, Rows};
use crate::simd::{Lanes, Vector, ln, vectorised};

/// The part of a method that turns output powers P into the weights phi of the covariances.
///
/// Rows of powers and weights have one vector for each frame, with a band's bins in the lanes.
pub(crate) trait SourceModel: Sync {
    /// The parameters that belong to one band.
    type Local: Send + Sync;

    /// The passes over all bands that one update of the model takes.
    fn passes(&self) -> usize {
        1
    }

    /// How many vectors of running sums [`Self::observe`] needs.
    fn sums_length(&self, _pass: usize) -> usize {
        0
    }

    /// Writes `phi_nft` in one band, a row for each source.
    fn weights(&self, band: &Band, local: &Self::Local, weights: &mut [Lanes], rows: &mut Rows);

    /// Fits `local` to a band, and adds what its bins say about the shared parameters to `sums`.
    fn observe(&self, _pass: usize, _visit: Visit, _local: &mut Self::Local, _sums: &mut [Lanes], _rows: &mut Rows) {}

    /// Updates the shared parameters from the sums over all bins.
    fn finish(&mut self, _pass: usize, _sums: &[Lanes]) {}

    /// The share of the cost, without its determinant term, that a band has on its own.
    fn cost(&self, visit: Visit, local: &Self::Local, rows: &mut [Rows; 2]) -> f64;

    /// Whether the cost also has a share that follows from the sums of the first pass. That pass must then change nothing
    /// but the weights.
    const SHARES_COST: bool = false;

    /// That share, after [`Self::finish`].
    fn shared_cost(&self) -> f64 {
        0.0
    }
}

/// A band, as a pass over all of them finds it.
#[derive(Clone, Copy)]
pub(crate) struct Visit<'a> {
    pub band: &'a Band,
    /// The weights of the sweep that it has just had, if any. They still hold unless they depend on the outputs.
    pub weights: Option<&'a [Lanes]>,
}

/// Writes `P phi²`. That is U of a Gaussian model, whose L is phi.
fn gaussian_upper(powers: &[Lanes], weights: &[Lanes], upper: &mut [Lanes]) {
    vectorised!(simd => {
        for ((upper, power), phi) in upper.iter_mut().zip(powers).zip(weights) {
            upper.store(power.load(simd) * phi.load(simd) * phi.load(simd));
        }
    });
}

/// `sum_nft term(P, phi)`, for the models whose cost is such a sum. A term may use phi only if that does not depend on P.
fn sum_of_terms<M: SourceModel>(
    model: &M,
    Visit { band, weights }: Visit,
    local: &M::Local,
    rows: &mut [Rows; 2],
    term: impl Term,
) -> f64 {
    let [own, other] = rows;
    let [powers, fresh] = own.take([band.sources * band.frames(); 2]);
    band.powers(powers);
    let weights = weights.unwrap_or_else(|| {
        model.weights(band, local, fresh, other);
        fresh
    });
    vectorised!(simd => sum_of_rows(simd, &term, powers, weights, band.bins()))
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
fn sum_of_rows<S: Simd>(simd: S, term: &impl Term, power: &[Lanes], weights: &[Lanes], bins: usize) -> f64 {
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
