//! Iterative projection (Ono 2011).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::background;
use crate::simd::{Cholesky, ComplexLanes, Matrix};
use crate::spatial::Covariances;

/// For each n in turn, `w_n = u / sqrt(u^H V_n u)` with `u = V_n^-1 a_n`.
#[simd]
pub(super) fn sweep<S: Simd, const CAP: usize>(simd: S, v: &Covariances, out: &mut [ComplexLanes]) {
    let mut w = Matrix::<S, CAP>::identity(simd, v.channels());
    let mut a = w;
    let m = w.size();
    for n in 0..v.sources().min(m) {
        let factor = Cholesky::new(v.of::<S, CAP>(simd, n));
        w[n] = factor.unit_row(factor.forward(a.column(n)));
        if v.sources() < m {
            a = background::refit(simd, v, &mut w, n + 1 == v.sources());
            continue;
        }

        // With c = w_n^H A, the new inverse has columns a_j - a_n c_j / c_n. Only those after n are needed again.
        let c = a.combine(&w[n]);
        let pivot = c[n].recip();
        for j in n + 1..m {
            let share = -(c[j] * pivot);
            for i in 0..m {
                a[i][j] = a[i][j].plus(a[i][n], share);
            }
        }
    }
    w.store(out);
}
