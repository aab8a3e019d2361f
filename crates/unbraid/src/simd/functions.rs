//! The logarithm, the exponential and powers of vectors, in both precisions.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use fearless_simd::prelude::*;

use super::Real;

/// A vector of the same type as `like`, with `value` in every lane.
#[inline(always)]
pub(crate) fn constant<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(like: V, value: f64) -> V {
    V::splat(like.token(), T::of(value))
}

/// The library's `to_bits` and `from_bits` are not always inlined.
#[inline(always)]
fn bits_of<S: Simd, V: SimdFloat<S>>(x: V) -> V::Bits {
    x.bitcast()
}

/// Adding this to a small whole number leaves that number in the lowest bits.
#[inline(always)]
fn shifter<T: Real>() -> f64 {
    (1u64 << T::MANTISSA) as f64
}

/// The natural logarithm of positive normal numbers.
///
/// With `x = 2^e m` and m within a factor √2 of one, `ln x = e ln 2 + 2 artanh s`, where `s = (m - 1) / (m + 1)`.
#[inline(always)]
pub(crate) fn ln<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(x: V) -> V {
    let one = constant(x, 1.0);
    let low = bits_of(constant(x, FRAC_1_SQRT_2));
    let bits = bits_of(x) + (bits_of(one) - low);
    let stored = bits >> T::MANTISSA;
    let exponent: V = (stored | bits_of(constant(x, shifter::<T>()))).bitcast();
    let exponent = exponent - constant(x, shifter::<T>() + f64::from(T::BIAS));
    let m: V = (bits - (stored << T::MANTISSA) + low).bitcast();
    let s = (m - one) / (m + one);
    let (square, last) = (s * s, T::MANTISSA / 5 - 1);
    let mut series = constant(x, 2.0 / f64::from(2 * last + 1));
    for term in (0..last).rev() {
        series = series.mul_add(square, constant(x, 2.0 / f64::from(2 * term + 1)));
    }
    exponent.mul_add(constant(x, LN_2), s * series)
}

/// `e^x` for x within ±80: `2^n e^r`, with n the integer nearest to `x / ln 2` and a Taylor series in the small rest r.
#[inline(always)]
pub(crate) fn exp<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(x: V) -> V {
    const TAYLOR: [f64; 14] = {
        let (mut terms, mut n) = ([1.0; 14], 1);
        while n < terms.len() {
            terms[n] = terms[n - 1] / n as f64;
            n += 1;
        }
        terms
    };
    let n = (x * T::of(LOG2_E)).round_ties_even();
    let (r, last) = (n.mul_add(constant(x, -LN_2), x), T::MANTISSA.div_ceil(4) as usize);
    let mut series = constant(x, TAYLOR[last]);
    for term in (0..last).rev() {
        series = series.mul_add(r, constant(x, TAYLOR[term]));
    }
    series * (bits_of(n + constant(x, shifter::<T>() + f64::from(T::BIAS))) << T::MANTISSA).bitcast::<V>()
}

/// `x^exponent` for x of at least 0. Uncommon exponents keep the result within `e^±70`.
#[inline(always)]
pub(crate) fn power<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(x: V, exponent: f64) -> V {
    match exponent {
        1.0 => x,
        2.0 => x * x,
        0.5 => x.sqrt(),
        _ => exp((ln(x) * T::of(exponent)).max(constant(x, -70.0)).min(constant(x, 70.0))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simd::{Lanes, vectorised};

    fn equal_the_scalar_functions<T: Real>(tolerance: f64) {
        for step in -80..80 {
            let x = Lanes::from_fn(|lane| T::of(f64::from(step) + lane as f64 / 16.0));
            let y = Lanes::from_fn(|lane| x[lane].exp());
            let [exps, lns, powers]: [Lanes<T>; 3] = vectorised!(simd => {
                [Lanes::of(exp(x.load(simd))), Lanes::of(ln(y.load(simd))), Lanes::of(power(y.load(simd), -0.7))]
            });
            for lane in 0..T::LANES {
                let [x, y, exp, ln, power]: [f64; 5] = [x, y, exps, lns, powers].map(|lanes| lanes[lane].into());
                let allowed = tolerance * (1.0 + x.abs());
                assert!((exp / x.exp() - 1.0).abs() < allowed, "exp {x}");
                assert!((ln - y.ln()).abs() < allowed, "ln {y}");
                assert!((power / y.powf(-0.7) - 1.0).abs() < 2.0 * allowed, "power {y}");
            }
        }
    }

    #[test]
    fn vector_functions_equal_the_scalar_ones_in_both_precisions() {
        equal_the_scalar_functions::<f32>(2.5e-7);
        equal_the_scalar_functions::<f64>(5e-16);
    }
}
