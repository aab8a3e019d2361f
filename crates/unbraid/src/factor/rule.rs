//! What to do with the sums of the NMF kernel.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Divergence;
use crate::simd::{Lanes, Real};

/// The least entry of a factor. The product of two such entries is still a normal `f32`.
pub(crate) const FLOOR: f32 = 1e-15;

/// `factor *= (numerator / denominator)^e`
#[simd]
pub(crate) fn multiply<S: Simd, T: Real>(
    simd: S,
    divergence: impl Divergence,
    factor: &mut [Lanes<T>],
    sums: &[[Lanes<T>; 2]],
) {
    for (entry, [numerator, denominator]) in factor.iter_mut().zip(sums) {
        let step = divergence.step(numerator.load(simd) / denominator.load(simd));
        entry.store((entry.load(simd) * step).max(T::from(FLOOR)));
    }
}
