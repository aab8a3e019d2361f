//! Iterative source steering (Scheibler and Ono 2020).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::simd::{Complex, ComplexLanes, Matrix, Vector};
use crate::spatial::Covariances;

/// For each n in turn, with `d_j = w_n^H V_j w_n`: every other row j loses `w_j^H V_j w_n / d_j` times row n, and row n
/// is divided by `sqrt(d_n)`.
#[simd]
pub(super) fn sweep<S: Simd, const CAP: usize>(simd: S, v: &Covariances, out: &mut [ComplexLanes]) {
    let mut w = Matrix::<S, CAP>::identity(simd, v.channels());
    let (m, mut pivots) = (w.size(), w);
    // Until its own step a row depends only on those above it. So each takes those steps first, and then the others,
    // which loads each covariance twice.
    for late in [false, true] {
        for j in 0..m {
            let v = v.of::<S, CAP>(simd, j);
            for n in if late { j..m } else { 0..j } {
                let (d, share) = steering(&v, &pivots[n], &w[j]);
                if j == n {
                    let scale = d.sqrt().recip();
                    for i in 0..m {
                        w[j][i] = w[j][i] * scale;
                    }
                } else {
                    for i in 0..m {
                        w[j][i] = w[j][i].plus(-share, pivots[n][i]);
                    }
                }
            }
            if !late {
                pivots[j] = w[j];
            }
        }
    }
    w.store(out);
}

/// `d_j` and `w_j^H V_j w_n / d_j`, from `V_j` and rows n and j.
#[inline(always)]
pub(super) fn steering<S: Simd, const CAP: usize>(
    v: &Matrix<S, CAP>,
    row: &[Complex<S>; CAP],
    other: &[Complex<S>; CAP],
) -> (Vector<S>, Complex<S>) {
    let weighted = v.combine(row);
    // d is held above the rounding error of its own terms.
    let mut terms = v[0][0].re * row[0].power();
    for i in 1..v.size() {
        terms += v[i][i].re * row[i].power();
    }
    let d = v.inner(row, &weighted).re.max(terms * f32::EPSILON);
    (d, v.inner(&weighted, other) * d.recip())
}
