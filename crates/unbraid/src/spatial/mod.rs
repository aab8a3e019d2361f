//! Separation by direction: each frequency bin has a matrix that undoes the room's mixing, or a model of that mixing.

mod align;
mod angular;
mod band;
pub(crate) mod bleed;
pub(crate) mod change;
pub(crate) mod clusters;
mod covariance;
mod demix;
pub(crate) mod dereverb;
pub(crate) mod full_rank;
mod models;
mod online;
mod onsets;
mod prediction;
mod rows;
mod rules;
pub(crate) mod spare;
mod variances;

pub use align::Solver;
pub(crate) use align::{Care, Directions, Outputs, align, order};
pub(crate) use angular::Angular;
pub(crate) use band::{Band, Places, images};
pub(crate) use covariance::Covariances;
pub(crate) use demix::Demixer;
pub use models::Distribution;
pub(crate) use models::{Diagonal, Guided, LEAST_WEIGHT, Likelihood, LowRank, PerBin, SourceModel, Spherical};
pub(crate) use online::Online;
pub(crate) use onsets::Onsets;
pub(crate) use rows::Rows;
pub use rules::Update;
pub use spare::Spare;
pub(crate) use variances::{Bases, Ready, Variances};
