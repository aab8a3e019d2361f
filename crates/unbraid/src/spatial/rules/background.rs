//! The background constraint (Scheibler and Ono 2019), for more microphones than sources.
//!
//! The rows of W after the sources' are kept white, and uncorrelated with the sources. Then the sources' columns of `W^-1`
//! are `C W^H (W C W^H)^-1`, and `|det W|²` is `det(W C W^H) / det C`, so every rule and cost works as for a square W.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::simd::{ComplexLanes, Matrix};
use crate::spatial::Covariances;

/// Writes the factor that makes the background's rows right for the sources' present ones.
#[simd]
pub(in crate::spatial) fn settle<S: Simd, const CAP: usize>(simd: S, v: &Covariances, out: &mut [ComplexLanes]) {
    let mut w = Matrix::<S, CAP>::identity(simd, v.channels());
    refit(simd, v, &mut w, true);
    w.store(out);
}

/// Returns the sources' columns of `W^-1`, as they are once the background's rows are right. Within a sweep that is all
/// that a rule needs, so only the `last` step makes those rows.
///
/// Gram-Schmidt in the metric of C turns the sources' rows into `Q = R W`, and the columns are `C Q^H R`.
#[simd]
pub(super) fn refit<S: Simd, const CAP: usize>(
    simd: S,
    v: &Covariances,
    w: &mut Matrix<S, CAP>,
    last: bool,
) -> Matrix<S, CAP> {
    let (c, m, sources) = (v.of::<S, CAP>(simd, v.sources()), w.size(), v.sources());
    let (mut basis, mut r, mut a) = (*w, Matrix::<S, CAP>::identity(simd, m), Matrix::zeros(simd, m));
    let rows = if last { m } else { sources.min(m) };
    for n in 0..rows {
        let (mut row, mut weighted) = (basis[n], c.combine(&basis[n]));
        let mut terms = c[0][0].re * row[0].power();
        for i in 1..m {
            terms += c[i][i].re * row[i].power();
        }
        let scale = c.inner(&row, &weighted).re.max(terms * f32::EPSILON).sqrt().recip();
        for i in 0..m {
            (row[i], weighted[i]) = (row[i] * scale, weighted[i] * scale);
        }
        // The entries of R in use, which the background's rows have none of.
        let used = if n < sources { n + 1 } else { 0 };
        for k in 0..used {
            r[n][k] = r[n][k] * scale;
            for i in 0..m {
                a[i][k] = a[i][k].plus(weighted[i].conj(), r[n][k]);
            }
        }
        for j in n + 1..rows {
            let along = -c.inner(&weighted, &basis[j]);
            for i in 0..m {
                basis[j][i] = basis[j][i].plus(along, row[i]);
            }
            for k in 0..used {
                r[j][k] = r[j][k].plus(along, r[n][k]);
            }
        }
        if n >= sources {
            w[n] = row;
        }
    }
    a
}
