//! Real vectors: their form in memory, transposition, the logarithm and the exponential.

use std::fmt::Debug;
use std::ops::{Deref, DerefMut};

use fearless_simd::{f32x16, f64x8, i32x16, prelude::*, u32x16};

/// Lanes in a vector of `f32`.
pub(crate) const LANES: usize = 16;

/// A vector of `f32` in registers.
pub(crate) type Vector<S> = f32x16<S>;

/// `f32` or `f64`, with its 64-byte vector.
pub(crate) trait Real: SimdFloatElement + From<f32> + Into<f64> + Send + Sync + 'static {
    const LANES: usize;
    type Array: Copy + Debug + Default + AsRef<[Self]> + AsMut<[Self]> + Send + Sync;
    type Vector<S: Simd>: SimdFloat<S, Element = Self, Array = Self::Array>;
}

impl Real for f32 {
    const LANES: usize = LANES;
    type Array = [f32; LANES];
    type Vector<S: Simd> = f32x16<S>;
}

impl Real for f64 {
    const LANES: usize = 8;
    type Array = [f64; 8];
    type Vector<S: Simd> = f64x8<S>;
}

/// A vector in memory: one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Lanes<T: Real = f32>(T::Array);

impl<T: Real> Lanes<T> {
    #[inline(always)]
    pub fn from_fn(mut value: impl FnMut(usize) -> T) -> Self {
        let mut lanes = Self::default();
        for lane in 0..T::LANES {
            lanes[lane] = value(lane);
        }
        lanes
    }

    #[inline(always)]
    pub fn splat(value: T) -> Self {
        Self::from_fn(|_| value)
    }

    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> T::Vector<S> {
        T::Vector::<S>::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, vector: impl SimdBase<S, Array = T::Array>) {
        vector.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn of<S: Simd>(vector: impl SimdBase<S, Array = T::Array>) -> Self {
        Self(vector.to_array())
    }

    /// The first `count` lanes, with zeros after them.
    #[inline(always)]
    pub fn first<S: Simd>(&self, simd: S, count: usize) -> T::Vector<S> {
        if count >= T::LANES {
            return self.load(simd);
        }
        Self::from_fn(|lane| if lane < count { self[lane] } else { T::default() }).load(simd)
    }

    /// Adds `a b`.
    #[inline(always)]
    pub fn add_product<S: Simd>(&mut self, a: T::Vector<S>, b: impl SimdInto<T::Vector<S>, S>) {
        self.store(a.mul_add(b, self.load(a.token())));
    }

    /// The sum of the first `count` lanes.
    pub fn total(&self, count: usize) -> f64 {
        self[..count].iter().map(|&value| value.into()).sum()
    }
}

impl<T: Real> Deref for Lanes<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        self.0.as_ref()
    }
}

impl<T: Real> DerefMut for Lanes<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        self.0.as_mut()
    }
}

/// Exchanges rows and lanes of a square of `T::LANES` vectors. Missing rows count as ones.
#[inline(always)]
pub(crate) fn transpose<S: Simd, T: Real>(simd: S, rows: &[Lanes<T>], columns: &mut [Lanes<T>; LANES]) {
    let mut square = [T::Vector::<S>::splat(simd, T::from(1.0f32)); LANES];
    for i in 0..T::LANES {
        if let Some(row) = rows.get(i) {
            square[i] = row.load(simd);
        }
    }
    // Each perfect shuffle rotates the bits of (row, lane) by one place.
    square = shuffle::<S, T>(shuffle::<S, T>(shuffle::<S, T>(square)));
    if T::LANES == 16 {
        square = shuffle::<S, T>(square);
    }
    for i in 0..T::LANES {
        columns[i].store(square[i]);
    }
}

#[inline(always)]
fn shuffle<S: Simd, T: Real>(rows: [T::Vector<S>; LANES]) -> [T::Vector<S>; LANES] {
    let mut shuffled = rows;
    for i in 0..T::LANES / 2 {
        (shuffled[2 * i], shuffled[2 * i + 1]) = rows[i].interleave(rows[i + T::LANES / 2]);
    }
    shuffled
}

/// The natural logarithm of positive normal numbers.
///
/// With `x = 2^e m` and m within a factor √2 of one, `ln x = e ln 2 + 2 artanh s`, where `s = (m - 1) / (m + 1)`.
#[inline(always)]
pub(crate) fn ln<S: Simd>(x: Vector<S>) -> Vector<S> {
    let (one, low) = (1f32.to_bits(), std::f32::consts::FRAC_1_SQRT_2.to_bits());
    let bits: u32x16<S> = x.to_bits() + (one - low);
    let exponent = (bits >> 23).cast_signed().to_float::<Vector<S>>() - 127.0;
    let m = Vector::from_bits((bits & 0x007f_ffff) + low);
    let s = (m - 1.0) / (m + 1.0);
    let square = s * s;
    let series = square.mul_add(2.0 / 7.0, 2.0 / 5.0).mul_add(square, 2.0 / 3.0).mul_add(square, 2.0);
    exponent.mul_add(std::f32::consts::LN_2, s * series)
}

/// `e^x` for x within ±80: `2^n e^r`, with n the integer nearest to `x / ln 2` and a Taylor series in the small rest r.
#[inline(always)]
pub(crate) fn exp<S: Simd>(x: Vector<S>) -> Vector<S> {
    let n = (x * std::f32::consts::LOG2_E).round_ties_even();
    let r = n.mul_add(-std::f32::consts::LN_2, x);
    let mut series = Vector::splat(x.simd, 1.0 / 720.0);
    for coefficient in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = series.mul_add(r, coefficient);
    }
    series * Vector::from_bits((n + 127.0).to_int::<i32x16<S>>().cast_unsigned() << 23)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::vectorised;

    #[test]
    fn exp_equals_the_scalar_exponential() {
        for step in -80..80 {
            let x = Lanes::from_fn(|lane| step as f32 + lane as f32 / 16.0);
            let found: Lanes = vectorised!(simd => Lanes::of(exp(x.load(simd))));
            for lane in 0..LANES {
                assert!((f64::from(found[lane]) / f64::from(x[lane]).exp() - 1.0).abs() < 1e-5, "exp {}", x[lane]);
            }
        }
    }

    #[test]
    fn ln_equals_the_scalar_logarithm() {
        for step in -300..300 {
            let x = Lanes::from_fn(|lane| 1.3f32.powf(step as f32 + lane as f32 / 16.0));
            let found: Lanes = vectorised!(simd => Lanes::of(ln(x.load(simd))));
            for lane in 0..LANES {
                let wanted = f64::from(x[lane]).ln();
                assert!((f64::from(found[lane]) - wanted).abs() < 2e-7 * (1.0 + wanted.abs()), "ln {}", x[lane]);
            }
        }
    }
}
