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
    refit(simd, v, &mut w);
    w.store(out);
}

/// Makes the background's rows right by Gram-Schmidt in the metric of C, and returns `W^-1`.
#[simd]
pub(super) fn refit<S: Simd, const CAP: usize>(simd: S, v: &Covariances, w: &mut Matrix<S, CAP>) -> Matrix<S, CAP> {
    let (c, m) = (v.of::<S, CAP>(simd, v.sources()), w.size());
    let mut basis = *w;
    for n in 0..m {
        let (mut row, mut weighted) = (basis[n], c.combine(&basis[n]));
        let mut terms = c[0][0].re * row[0].power();
        for i in 1..m {
            terms += c[i][i].re * row[i].power();
        }
        let scale = c.inner(&row, &weighted).re.max(terms * f32::EPSILON).sqrt().recip();
        for i in 0..m {
            (row[i], weighted[i]) = (row[i] * scale, weighted[i] * scale);
        }
        for j in n + 1..m {
            let along = -c.inner(&weighted, &basis[j]);
            for i in 0..m {
                basis[j][i] = basis[j][i].plus(along, row[i]);
            }
        }
        if n >= v.sources() {
            w[n] = row;
        }
    }
    w.inverse().0
}
