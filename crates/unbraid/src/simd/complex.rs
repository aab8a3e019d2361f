//! Complex vectors, with real and imaginary parts kept apart.

use std::ops::{Add, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use num_complex::Complex32;

use super::{LANES, Lanes, Real, Vector};

/// A complex vector in memory.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ComplexLanes<T: Real = f32> {
    pub re: Lanes<T>,
    pub im: Lanes<T>,
}

impl<T: Real> ComplexLanes<T> {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Complex<S, T> {
        Complex { re: self.re.load(simd), im: self.im.load(simd) }
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Complex<S, T>) {
        self.re.store(value.re);
        self.im.store(value.im);
    }
}

impl ComplexLanes {
    #[inline(always)]
    pub fn from_fn(value: impl Fn(usize) -> Complex32) -> Self {
        let mut lanes = Self::default();
        (0..LANES).for_each(|lane| lanes.set(lane, value(lane)));
        lanes
    }

    #[inline(always)]
    pub fn splat(value: Complex32) -> Self {
        Self::from_fn(|_| value)
    }

    /// From up to [`LANES`] ordinary complex numbers. The other lanes are zero.
    #[inline(always)]
    pub fn pack<S: Simd>(simd: S, values: &[Complex32]) -> Self {
        // With a second way to the result, the compiler moves the lanes one by one on AVX2.
        let mut padded;
        let values: &[Complex32; LANES] = match values.first_chunk() {
            Some(whole) => whole,
            None => {
                padded = [Complex32::ZERO; LANES];
                padded[..values.len()].copy_from_slice(values);
                &padded
            }
        };
        let (low, high) = bytemuck::cast_slice(values).split_at(LANES);
        let (re, im) = Vector::from_slice(simd, low).deinterleave(Vector::from_slice(simd, high));
        Self { re: Lanes::of(re), im: Lanes::of(im) }
    }

    /// To ordinary complex numbers.
    #[inline(always)]
    pub fn unpack<S: Simd>(&self, simd: S, values: &mut [Complex32; LANES]) {
        let (low, high) = bytemuck::cast_slice_mut(values).split_at_mut(LANES);
        let (first, second) = self.re.load(simd).interleave(self.im.load(simd));
        first.store_slice(low);
        second.store_slice(high);
    }

    /// One half of the lanes, in double precision.
    #[inline(always)]
    pub fn half<S: Simd>(&self, simd: S, half: usize) -> Complex<S, f64> {
        Complex { re: self.re.half(simd, half), im: self.im.half(simd, half) }
    }

    #[inline(always)]
    pub fn set_half<S: Simd>(&mut self, half: usize, value: Complex<S, f64>) {
        self.re.set_half(half, value.re);
        self.im.set_half(half, value.im);
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> Complex32 {
        Complex32::new(self.re[lane], self.im[lane])
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize, value: Complex32) {
        (self.re[lane], self.im[lane]) = (value.re, value.im);
    }
}

/// A complex vector in registers.
#[derive(Clone, Copy)]
pub(crate) struct Complex<S: Simd, T: Real = f32> {
    pub re: T::Vector<S>,
    pub im: T::Vector<S>,
}

impl<S: Simd, T: Real> Complex<S, T> {
    #[inline(always)]
    pub fn real(re: T::Vector<S>) -> Self {
        Self { re, im: T::Vector::<S>::splat(re.token(), T::zero()) }
    }

    #[inline(always)]
    pub fn splat(simd: S, re: f64) -> Self {
        Self::real(T::Vector::<S>::splat(simd, T::of(re)))
    }

    #[inline(always)]
    pub fn conj(self) -> Self {
        Self { re: self.re, im: -self.im }
    }

    /// `|self|²`
    #[inline(always)]
    pub fn power(self) -> T::Vector<S> {
        self.re.mul_add(self.re, self.im * self.im)
    }

    #[inline(always)]
    pub fn recip(self) -> Self {
        self.conj().scaled(self.power().recip())
    }

    #[inline(always)]
    pub fn scaled(self, factor: T::Vector<S>) -> Self {
        Self { re: self.re * factor, im: self.im * factor }
    }

    /// `self + a b` for a real b.
    #[inline(always)]
    pub fn plus_scaled(self, a: Self, b: T::Vector<S>) -> Self {
        Self { re: a.re.mul_add(b, self.re), im: a.im.mul_add(b, self.im) }
    }

    /// `self + a b`
    #[inline(always)]
    pub fn plus(self, a: Self, b: Self) -> Self {
        Self {
            re: (-a.im).mul_add(b.im, a.re.mul_add(b.re, self.re)),
            im: a.im.mul_add(b.re, a.re.mul_add(b.im, self.im)),
        }
    }

    /// `self` in the lanes of `mask`, and `other` in the rest.
    #[inline(always)]
    pub fn or(self, other: Self, mask: <T::Vector<S> as SimdBase<S>>::Mask) -> Self {
        Self { re: mask.select(self.re, other.re), im: mask.select(self.im, other.im) }
    }
}

impl<S: Simd, T: Real> Add for Complex<S, T> {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self { re: self.re + other.re, im: self.im + other.im }
    }
}

impl<S: Simd, T: Real> Sub for Complex<S, T> {
    type Output = Self;

    #[inline(always)]
    fn sub(self, other: Self) -> Self {
        Self { re: self.re - other.re, im: self.im - other.im }
    }
}

impl<S: Simd, T: Real> Neg for Complex<S, T> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        Self { re: -self.re, im: -self.im }
    }
}

impl<S: Simd, T: Real> Mul for Complex<S, T> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        Self { re: self.re.mul_sub(other.re, self.im * other.im), im: self.re.mul_add(other.im, self.im * other.re) }
    }
}

impl<S: Simd> Mul<Vector<S>> for Complex<S> {
    type Output = Self;

    #[inline(always)]
    fn mul(self, factor: Vector<S>) -> Self {
        self.scaled(factor)
    }
}
