//! Matrix factorisation, `V ≈ B H`: nonnegative, principal components and independent components.
//!
//! Both factors are stored alike, as a [`Factor`]: K vectors for each run of bins (B) or of frames (H). One kernel,
//! [`sums`], therefore serves both updates and every product, and [`rule`] says what to do with its result.

mod columns;
pub(crate) mod continuity;
mod data;
pub(crate) mod dense;
mod divergence;
mod hals;
pub(crate) mod ica;
mod loss;
mod multiplicative;
mod penalty;
mod plane;
pub(crate) mod plca;
pub(crate) mod rule;
pub(crate) mod starts;
pub(crate) mod sums;
mod svd;
mod thin;
pub(crate) mod tiled;

pub(crate) use columns::{Factor, Factors};
pub(crate) use data::Data;
pub(crate) use divergence::{Divergence, Generalised, ItakuraSaito, KullbackLeibler, Student};
pub(crate) use hals::Hals;
pub use loss::Loss;
pub(crate) use multiplicative::{Multiplicative, Prior, Sums, refit};
pub(crate) use penalty::Penalised;
pub use penalty::Penalty;
pub(crate) use plane::cells;
pub(crate) use svd::Svd;
