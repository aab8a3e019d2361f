//! Checks a caller's matrix, and finds its scale.

use ndarray::{ArrayView2, CowArray, Ix2};

use crate::factor::Data;
use crate::simd::Real;
use crate::{Error, Result};

/// Which entries a matrix may have.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Entries {
    Finite,
    Nonnegative,
}

/// A contiguous matrix with good entries.
pub(super) struct Input<'a, T> {
    matrix: CowArray<'a, T, Ix2>,
    /// The mean magnitude of the entries, or 1 if all are zero.
    pub scale: f64,
    /// Whether all entries are zero.
    pub silent: bool,
}

impl<'a, T: Real> Input<'a, T> {
    pub fn new(matrix: ArrayView2<'a, T>, what: &'static str, entries: Entries) -> Result<Self> {
        if matrix.is_empty() {
            return Err(Error::EmptyMatrix);
        }
        let in_place = matrix.is_standard_layout() || matrix.t().is_standard_layout();
        let copy = || matrix.as_standard_layout().into_owned().into();
        let contiguous: CowArray<T, Ix2> = if in_place { matrix.into() } else { copy() };
        let least = if entries == Entries::Nonnegative { 0.0 } else { f64::MIN };
        let mean = Data::new(contiguous.view()).mean_of(|x| if x >= least { x.abs() } else { f64::NAN });
        if let Some(((row, column), &value)) = (!mean.is_finite())
            .then(|| matrix.indexed_iter().find(|&(_, &x)| !x.is_finite() || x.into() < least))
            .flatten()
        {
            let wanted = if entries == Entries::Nonnegative { "finite and nonnegative" } else { "finite" };
            return Err(Error::Entry { what, wanted, row, column, value: value.into() });
        }
        if mean != 0.0 {
            let (least, most): (f64, f64) = (T::min_positive_value().into(), T::max_value().into());
            Error::check_range("the mean magnitude of the entries", mean, least * 1e4, most / 1e4)?;
        }
        Ok(Self { matrix: contiguous, scale: if mean > 0.0 { mean } else { 1.0 }, silent: mean == 0.0 })
    }

    /// The matrix divided by its scale, and raised by `offset`.
    pub fn data(&self, offset: f64) -> Data<'_, T> {
        Data::new(self.matrix.view()).scaled(self.scale, offset)
    }
}
