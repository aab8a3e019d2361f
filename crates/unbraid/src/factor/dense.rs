//! Decompositions of small matrices, in double precision.

use faer::{Mat, Side};
use ndarray::{Array1, Array2};

/// The eigenvalues of a symmetric matrix, largest first, and its eigenvectors as columns.
pub(crate) fn eigen(matrix: &Array2<f64>) -> (Array1<f64>, Array2<f64>) {
    let n = matrix.nrows();
    let Ok(found) = Mat::from_fn(n, n, |i, j| matrix[(i, j)]).self_adjoint_eigen(Side::Lower) else {
        // Only entries that are not finite get here. They span nothing.
        return (Array1::zeros(n), Array2::eye(n));
    };
    let (values, vectors) = (found.S(), found.U());
    (Array1::from_shape_fn(n, |k| values[n - 1 - k]), Array2::from_shape_fn((n, n), |(i, k)| vectors[(i, n - 1 - k)]))
}

/// `matrix^exponent` for a positive semidefinite matrix, leaving out eigenvalues below `cut` times the largest.
pub(crate) fn raised(matrix: &Array2<f64>, exponent: f64, cut: f64) -> Array2<f64> {
    let (values, vectors) = eigen(matrix);
    let least = cut * values[0].max(0.0);
    (&vectors * &values.mapv(|value| if value > least { value.powf(exponent) } else { 0.0 })).dot(&vectors.t())
}

/// The orthogonal matrix nearest to A, `(A A')^(-1/2) A`. Where A is singular, it is the one nearest to `near`.
pub(crate) fn polar(a: &Array2<f64>, near: &Array2<f64>) -> Array2<f64> {
    let a = a + &(near * (1e-6 * (a.pow2().sum() / a.nrows() as f64).sqrt().max(1e-30)));
    raised(&a.dot(&a.t()), -0.5, 0.0).dot(&a)
}
