//! Real vectors: their form in memory, and transposition.

use std::fmt::Debug;
use std::ops::{Deref, DerefMut};

use fearless_simd::{f32x16, f64x8, prelude::*};

/// Lanes in a vector of `f32`.
pub(crate) const LANES: usize = 16;

/// A vector of `f32` in registers.
pub(crate) type Vector<S> = f32x16<S>;

/// A vector of `f64` in registers: half the bins of a [`Vector`].
pub(crate) type Wide<S> = f64x8<S>;

/// `f32` or `f64`.
pub trait Real: SimdFloatElement + ndarray::NdFloat + Into<f64> {
    #[doc(hidden)]
    const LANES: usize;
    /// The stored bits of the mantissa.
    #[doc(hidden)]
    const MANTISSA: u32;
    /// What the stored exponent of 1 is.
    #[doc(hidden)]
    const BIAS: u32;
    #[doc(hidden)]
    type Array: Copy + Debug + Default + AsRef<[Self]> + AsMut<[Self]> + Send + Sync;
    #[doc(hidden)]
    type Vector<S: Simd>: SimdFloat<S, Element = Self, Array = Self::Array>;

    /// The nearest number of this type.
    #[doc(hidden)]
    fn of(value: f64) -> Self;
}

impl Real for f32 {
    const LANES: usize = LANES;
    const MANTISSA: u32 = 23;
    const BIAS: u32 = 127;
    type Array = [f32; LANES];
    type Vector<S: Simd> = f32x16<S>;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    const LANES: usize = 8;
    const MANTISSA: u32 = 52;
    const BIAS: u32 = 1023;
    type Array = [f64; 8];
    type Vector<S: Simd> = f64x8<S>;

    #[inline(always)]
    fn of(value: f64) -> Self {
        value
    }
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

    /// Adds the first `count` lanes to sums in double precision.
    #[inline(always)]
    pub fn add_to(&self, count: usize, totals: &mut [f64; LANES]) {
        for lane in 0..T::LANES {
            totals[lane] += if lane < count { self[lane].into() } else { 0.0 };
        }
    }

    /// The sum of the first `count` lanes.
    pub fn total(&self, count: usize) -> f64 {
        self[..count].iter().map(|&value| value.into()).sum()
    }
}

impl Lanes {
    /// Each lane plus its two neighbours. At either end, a lane stands in for the one that is missing.
    #[inline(always)]
    pub fn with_neighbours<S: Simd>(&self, simd: S) -> Vector<S> {
        let own = self.load(simd);
        Vector::splat(simd, self[0]).slide::<15>(own) + own + own.slide::<1>(Vector::splat(simd, self[LANES - 1]))
    }

    /// The first or second half of the lanes, in double precision.
    #[inline(always)]
    pub fn half<S: Simd>(&self, simd: S, half: usize) -> Wide<S> {
        Lanes::<f64>::from_fn(|lane| self[half % 2 * LANES / 2 + lane].into()).load(simd)
    }

    #[inline(always)]
    pub fn set_half<S: Simd>(&mut self, half: usize, values: Wide<S>) {
        let values = values.to_array();
        for lane in 0..LANES / 2 {
            self[half % 2 * LANES / 2 + lane] = values[lane] as f32;
        }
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
    let mut square = [T::Vector::<S>::splat(simd, T::one()); LANES];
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
