//! What to do with the sums of the NMF kernel.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::simd::{Lanes, Real, power};

/// The least entry of a factor. The product of two such entries is still a normal `f32`.
pub(crate) const FLOOR: f32 = 1e-15;

/// `factor *= (numerator / denominator)^exponent`
#[simd]
pub(crate) fn multiply<S: Simd, T: Real>(simd: S, exponent: f64, factor: &mut [Lanes<T>], sums: &[[Lanes<T>; 2]]) {
    for (entry, [numerator, denominator]) in factor.iter_mut().zip(sums) {
        let ratio = numerator.load(simd) / denominator.load(simd).max(T::min_positive_value());
        entry.store((entry.load(simd) * power(ratio, exponent)).max(T::of(FLOOR.into())));
    }
}

/// `factor += reach max(factor - previous, 0)`, and `previous` becomes what `factor` was (Hien, Leplat and Gillis 2024).
#[simd]
pub(crate) fn extrapolate<S: Simd, T: Real>(simd: S, reach: T, factor: &mut [Lanes<T>], previous: &mut [Lanes<T>]) {
    for (entry, previous) in factor.iter_mut().zip(previous) {
        let now = entry.load(simd);
        entry.store((now - previous.load(simd)).max(T::zero()).mul_add(reach, now));
        previous.store(now);
    }
}
