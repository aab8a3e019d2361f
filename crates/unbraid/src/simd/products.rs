//! Dot products and shares of rows of vectors.

use fearless_simd::prelude::*;

use super::{Lanes, Vector};

/// `sum_t a_t b(t)`
#[inline(always)]
pub(crate) fn correlate<S: Simd, B>(simd: S, a: &[Lanes], b: &[B], load: impl Fn(&B) -> Vector<S>) -> Vector<S> {
    // Four running sums hide the latency of the additions.
    let mut sums = [Vector::splat(simd, 0.0); 4];
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<4>(), b[..a.len()].as_chunks::<4>());
    for (a, b) in a.iter().zip(b) {
        for i in 0..4 {
            sums[i] = a[i].load(simd).mul_add(load(&b[i]), sums[i]);
        }
    }
    for (a, b) in a_rest.iter().zip(b_rest) {
        sums[0] = a.load(simd).mul_add(load(b), sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}

/// `sum_t a_t b_t`, with the same b in every lane.
#[inline(always)]
pub(crate) fn weigh<S: Simd>(simd: S, a: &[Lanes], b: &[f32]) -> Vector<S> {
    correlate(
        simd,
        a,
        b,
        #[inline(always)]
        |&value| Vector::splat(simd, value),
    )
}

/// `sum_t a_t b_t`
#[inline(always)]
pub(crate) fn dot<S: Simd>(simd: S, a: &[Lanes], b: &[Lanes]) -> Vector<S> {
    correlate(
        simd,
        a,
        b,
        #[inline(always)]
        |value: &Lanes| value.load(simd),
    )
}

/// Replaces rows of so many powers by each one's share of all rows, plus `least`.
#[inline(always)]
pub(crate) fn to_shares<S: Simd>(simd: S, rows: &mut [Lanes], length: usize, least: f32) {
    let count = rows.len() / length;
    for t in 0..length {
        let mut total = Vector::splat(simd, f32::MIN_POSITIVE);
        for n in 0..count {
            total += rows[n * length + t].load(simd);
        }
        let scale = total.recip();
        for n in 0..count {
            let power = &mut rows[n * length + t];
            power.store(power.load(simd).mul_add(scale, least));
        }
    }
}
