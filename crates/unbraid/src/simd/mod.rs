//! Vector primitives, written once and dispatched at run time.
//!
//! A vector is always 64 bytes: one AVX-512 register, two AVX2 ones or four NEON ones. Its lanes hold neighbouring
//! frequency bins, so a kernel reads like the scalar formula for one bin and needs no sum across lanes.

mod complex;
mod eigen;
mod functions;
mod lanes;
mod matrix;
mod ordered;
mod products;

use std::sync::LazyLock;

use fearless_simd::Level;

pub(crate) use complex::{Complex, ComplexLanes};
pub(crate) use functions::{constant, exp, ln, power};
pub use lanes::Real;
pub(crate) use lanes::{LANES, Lanes, Vector, Wide, transpose};
pub(crate) use matrix::{Cholesky, Matrix};
pub(crate) use ordered::sum_in_order;
pub(crate) use products::{correlate, dot, to_shares, weigh};

/// The widest instruction set of this processor, unless `UNBRAID_SIMD` is `avx2` or `baseline`. That variable lets
/// tests and benchmarks reach the code that other processors run.
pub(crate) static LEVEL: LazyLock<Level> = LazyLock::new(|| match std::env::var("UNBRAID_SIMD").as_deref() {
    Ok("baseline") => Level::baseline(),
    #[cfg(target_arch = "x86_64")]
    Ok("avx2") => Level::new().as_avx2().map_or(Level::baseline(), Level::Avx2),
    _ => Level::new(),
});

/// Evaluates an expression with the token of the chosen instruction set.
///
/// With `CAP = channels` it also binds a constant that is at least `channels`, for arrays on the stack. See [`size`].
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(*$crate::simd::LEVEL, $simd => $body)
    };
    ($simd:ident, $cap:ident = $channels:expr => $body:expr) => {
        match $channels {
            2 => $crate::simd::vectorised!(@fixed $simd, $cap = 2, $body),
            3 => $crate::simd::vectorised!(@fixed $simd, $cap = 3, $body),
            4 => $crate::simd::vectorised!(@fixed $simd, $cap = 4, $body),
            ..=8 => $crate::simd::vectorised!(@fixed $simd, $cap = 8, $body),
            _ => $crate::simd::vectorised!(@fixed $simd, $cap = $crate::simd::MAX_CHANNELS, $body),
        }
    };
    (@fixed $simd:ident, $cap:ident = $value:expr, $body:expr) => {{
        const $cap: usize = $value;
        $crate::simd::vectorised!($simd => $body)
    }};
}
pub(crate) use vectorised;

/// The most channels that one separation can use.
pub const MAX_CHANNELS: usize = 16;

/// The channel count, as a compile-time constant for two to four channels so that their loops unroll.
#[inline(always)]
pub(crate) fn size<const CAP: usize>(channels: usize) -> usize {
    if CAP <= 4 { CAP } else { channels.min(CAP) }
}

/// Whether the registers hold enough vectors to work on eight frames at once.
pub(crate) const fn roomy<S: fearless_simd::Simd>() -> bool {
    <S::f32s as fearless_simd::SimdBase<S>>::LEN == LANES
}

/// Runs `$body` for `$start` in steps of the constant `$group` over `0..$count`, and singly over what is left.
///
/// `[8] else [2]`, the default, lists the sizes to take in turn with [`roomy`] registers and without. A body that keeps
/// only one vector for each member of a group can ask for `wide` groups, and one that also reads a row for each member
/// can ask for `few`.
macro_rules! in_groups {
    ($simd:ty, $count:expr, |$start:ident, $group:ident| $body:expr) => {
        $crate::simd::in_groups!($simd, $count, [8] else [2], |$start, $group| $body)
    };
    ($simd:ty, $count:expr, wide, |$start:ident, $group:ident| $body:expr) => {
        $crate::simd::in_groups!($simd, $count, [16, 12, 8, 4] else [6, 4], |$start, $group| $body)
    };
    ($simd:ty, $count:expr, few, |$start:ident, $group:ident| $body:expr) => {
        $crate::simd::in_groups!($simd, $count, [6, 4, 2] else [2], |$start, $group| $body)
    };
    (
        $simd:ty, $count:expr, [$($roomy:literal),*] else [$($tight:literal),*], |$start:ident, $group:ident| $body:expr
    ) => {{
        let (count, mut $start) = ($count, 0);
        // As a constant, the test spares the compiler the other branch.
        if const { $crate::simd::roomy::<$simd>() } {
            $($crate::simd::in_groups!(@run count, $start, $group = $roomy, $body);)*
        } else {
            $($crate::simd::in_groups!(@run count, $start, $group = $tight, $body);)*
        }
        $crate::simd::in_groups!(@run count, $start, $group = 1, $body);
    }};
    (@run $count:ident, $start:ident, $group:ident = $value:expr, $body:expr) => {{
        const $group: usize = $value;
        while $count - $start >= $group {
            $body;
            $start += $group;
        }
    }};
}
pub(crate) use in_groups;
