//! What each divergence puts into the multiplicative update.

use fearless_simd::prelude::*;

/// The terms of `b *= (sum_t h U / sum_t h L)^e` and `h *= (sum_f b U / sum_f b L)^e`.
pub(crate) trait Divergence: Copy + Sync {
    /// Whether L is always 1, so that its sums need no product.
    const UNIT_LOWER: bool = false;

    /// U and L for data `v` and model `r`.
    fn terms<S: Simd, V: SimdFloat<S>>(self, v: V, r: V) -> [V; 2];

    /// `ratio^e`, with the exponent that makes the update descend.
    fn step<S: Simd, V: SimdFloat<S>>(self, ratio: V) -> V;
}

/// `d(v | r) = v / r - ln(v / r) - 1`, for which `U = v / r²`, `L = 1 / r` and `e = 1/2`.
#[derive(Clone, Copy)]
pub(crate) struct ItakuraSaito {
    /// Use `e = 1`, which never raises the cost either (Févotte and Idier 2011) and needs about half the iterations.
    pub long_steps: bool,
}

impl Divergence for ItakuraSaito {
    #[inline(always)]
    fn terms<S: Simd, V: SimdFloat<S>>(self, v: V, r: V) -> [V; 2] {
        let inverse = r.recip();
        [v * inverse * inverse, inverse]
    }

    #[inline(always)]
    fn step<S: Simd, V: SimdFloat<S>>(self, ratio: V) -> V {
        if self.long_steps { ratio } else { ratio.sqrt() }
    }
}

/// `d(v | r) = v ln(v / r) - v + r`, for which `U = v / r`, `L = 1` and `e = 1`.
#[derive(Clone, Copy)]
pub(crate) struct KullbackLeibler;

impl Divergence for KullbackLeibler {
    const UNIT_LOWER: bool = true;

    #[inline(always)]
    fn terms<S: Simd, V: SimdFloat<S>>(self, v: V, r: V) -> [V; 2] {
        [v / r, V::splat(v.token(), true.into())]
    }

    #[inline(always)]
    fn step<S: Simd, V: SimdFloat<S>>(self, ratio: V) -> V {
        ratio
    }
}
