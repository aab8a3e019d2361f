//! Nonnegative matrix factorisation, `V ≈ B H`.
//!
//! Both factors are stored alike: K vectors for each run of bins (B) or of frames (H). One kernel, [`sums`], therefore
//! serves both updates, and [`rule`] says what to do with its result.

mod divergence;
pub(crate) mod nmf;
pub(crate) mod rule;
pub(crate) mod sums;

pub(crate) use divergence::{Divergence, ItakuraSaito, KullbackLeibler};
