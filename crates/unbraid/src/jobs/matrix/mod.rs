//! Factorisations of any matrix, `V ≈ B H`, in `f32` or `f64`.
//!
//! For a spectrogram, V has shape `(bins, frames)`. The bases B have shape `(bins, components)` and the activations H
//! `(components, frames)`. V is read in place if its rows or its columns are contiguous, and its scale does not matter.
//!
//! | To find | Use |
//! |---|---|
//! | Nonnegative factors | [`Nmf`] |
//! | Orthogonal factors, with the least squared error | [`Pca`] |
//! | Independent activations | [`Ica`], or [`Nica::fit`] for ones that are also nearly nonnegative |
//! | One factor by least squares, when the other is known | [`activations_for`], [`bases_for`] |

mod input;
mod linear;
mod nmf;

use ndarray::Array2;

pub use self::linear::{Ica, Pca, activations_for, bases_for};
pub use self::nmf::{Given, Nmf};
pub use crate::factor::Loss;
pub use crate::factor::ica::IcaRule;
pub use crate::factor::starts::{Init, Nica, NicaRule, Rectify};
pub use crate::simd::Real;

/// The most components of a factorisation.
pub const MAX_COMPONENTS: usize = 2000;

/// `V ≈ bases activations`
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Factorisation<T> {
    /// B, of shape `(rows, components)`.
    pub bases: Array2<T>,
    /// H, of shape `(components, columns)`.
    pub activations: Array2<T>,
    /// Pairs of an iteration and the cost after it, from the start (0) to the last. It is empty for [`Pca`] and [`Ica`].
    pub cost: Vec<(usize, f64)>,
    /// The iterations that it took.
    pub iterations: usize,
}

impl<T: Real> Factorisation<T> {
    /// From factors of the matrix divided by `scale`, which the activations take back.
    fn new(factors: &crate::factor::Factors<T>, scale: f64, cost: Vec<(usize, f64)>) -> Self {
        let crate::factor::Factors { bases, activations } = factors;
        let activation = |(k, t)| T::of(activations.get(t, k).into() * scale);
        Self {
            bases: bases.to_array(),
            activations: Array2::from_shape_fn((bases.rank, activations.len), activation),
            iterations: cost.last().map_or(0, |&(iteration, _)| iteration),
            cost,
        }
    }
}

pub(crate) fn check_components(components: usize) -> crate::Result<()> {
    crate::Error::check_range("the number of components", components as f64, 1.0, MAX_COMPONENTS as f64)
}
