//! Separation by direction: each frequency bin has a matrix that undoes the room's mixing.

mod align;
mod band;
mod covariance;
mod demix;
mod models;
mod rules;

pub(crate) use align::{Directions, align};
pub(crate) use band::{Band, images};
pub(crate) use covariance::Covariances;
pub(crate) use demix::Demixer;
pub use models::Distribution;
pub(crate) use models::{Guided, LowRank, PerBin, SourceModel, Spherical};
pub use rules::Update;
