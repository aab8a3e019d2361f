//! What each divergence puts into the multiplicative update, and what it costs.

use fearless_simd::prelude::*;

use crate::simd::{Real, constant, ln, power};

/// The terms of `b *= (sum_t h U / sum_t h L)^e` and `h *= (sum_f b U / sum_f b L)^e`.
pub(crate) trait Divergence: Copy + Sync {
    /// Whether L is always 1, so that its sums need no product.
    const UNIT_LOWER: bool = false;

    /// U and L for data `v` and model `r`.
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2];

    /// `d(v | r)`, which is least, and zero, at `r = v`.
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V;

    /// The exponent e that makes the update descend.
    fn exponent(self) -> f64 {
        1.0
    }
}

/// `d(v | r) = v / r - ln(v / r) - 1`, for which `U = v / r²`, `L = 1 / r` and `e = 1/2`.
#[derive(Clone, Copy)]
pub(crate) struct ItakuraSaito {
    /// Use `e = 1`, which never raises the cost either (Févotte and Idier 2011) and needs about half the iterations.
    pub long_steps: bool,
}

impl Divergence for ItakuraSaito {
    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        let inverse = r.recip();
        [v * inverse * inverse, inverse]
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        v / r - T::one() - ln(v / r)
    }

    fn exponent(self) -> f64 {
        if self.long_steps { 1.0 } else { 0.5 }
    }
}

/// `d(v | r) = v ln(v / r) - v + r`, for which `U = v / r`, `L = 1` and `e = 1`.
#[derive(Clone, Copy)]
pub(crate) struct KullbackLeibler;

impl Divergence for KullbackLeibler {
    const UNIT_LOWER: bool = true;

    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        [v / r, constant(v, 1.0)]
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        v.mul_add(ln(v / r), r - v)
    }
}

/// `d(v | r) = (v - r)² / 2`, for which `U = v`, `L = r` and `e = 1`.
#[derive(Clone, Copy)]
pub(crate) struct Euclidean;

impl Divergence for Euclidean {
    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        [v, r]
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        (v - r) * (v - r) * T::of(0.5)
    }
}

/// `d(v | r) = (v^β + (β - 1) r^β - β v r^(β-1)) / (β (β - 1))`, for which `U = v r^(β-2)` and `L = r^(β-1)`.
#[derive(Clone, Copy)]
pub(crate) struct Beta(pub f64);

impl Divergence for Beta {
    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        let lower = power(r, self.0 - 1.0);
        [v / r * lower, lower]
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        let (beta, lower) = (self.0, power(r, self.0 - 1.0));
        (v * (power(v, beta - 1.0) - lower) * T::of(1.0 / (beta - 1.0)) + (r - v) * lower) * T::of(1.0 / beta)
    }

    /// `e = 1` descends for all β from 0 to 2 (Févotte and Idier 2011).
    fn exponent(self) -> f64 {
        match self.0 {
            ..0.0 => 1.0 / (2.0 - self.0),
            beta => 1.0 / (beta - 1.0).max(1.0),
        }
    }
}

/// Student's t with ν degrees of freedom on `|x|^p` (Yoshii, Itoyama and Goto 2016). With `q = (v / r)^(2/p)`,
/// `d(v | r) = (1 + ν/2) ln((ν + 2q) / (ν + 2)) - ln q`, `U = (2 + ν) q / ((ν + 2q) r)`, `L = 1 / r` and `e = p / (p + 2)`.
#[derive(Clone, Copy)]
pub(crate) struct Student {
    pub nu: f64,
    pub p: f64,
}

impl Divergence for Student {
    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        let (inverse, shortfall) = (r.recip(), power(r / v, 2.0 / self.p));
        [inverse * T::of(2.0 + self.nu) / shortfall.mul_add(constant(v, self.nu), constant(v, 2.0)), inverse]
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        let q = power(v / r, 2.0 / self.p);
        // `ln(1 + x) = ln u + (x - (u - 1)) / u` makes up for the rounding of `u = 1 + x`, which a large ν multiplies.
        let x = (q - T::one()) * T::of(2.0 / (self.nu + 2.0));
        let u = x + T::one();
        (ln(u) + (x - (u - T::one())) / u) * T::of(1.0 + self.nu / 2.0) - ln(q)
    }

    fn exponent(self) -> f64 {
        self.p / (self.p + 2.0)
    }
}

/// The generalised Gaussian of shape β on `|x|^p` (Kitamura et al. 2018); β = 2 is the Gaussian. With `q = (v / r)^(2/p)`,
/// `d(v | r) = q^(β/2) - ln q`, `U = (β/2) q^(β/2) / r`, `L = 1 / r` and `e = p / (p + β)`. Only for β = 2 is d least at `r = v`.
#[derive(Clone, Copy)]
pub(crate) struct Generalised {
    pub beta: f64,
    pub p: f64,
}

impl Divergence for Generalised {
    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        let inverse = r.recip();
        [power(v * inverse, self.beta / self.p) * inverse * T::of(self.beta / 2.0), inverse]
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        power(v / r, self.beta / self.p) - ln(v / r) * T::of(2.0 / self.p)
    }

    fn exponent(self) -> f64 {
        self.p / (self.p + self.beta)
    }
}
