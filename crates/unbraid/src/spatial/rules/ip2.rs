//! Pairwise iterative projection (Ono 2012, 2018).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::background;
use crate::simd::{Cholesky, Complex, ComplexLanes, Matrix, Vector};
use crate::spatial::Covariances;

/// Minimises J over the rows of each pair (n, j) of (1, 2), (2, 3), ..., (N, 1); for two sources, of (1, 2) alone.
///
/// With `B = [a_n a_j]` and `Z_n = B^H V_n^-1 B`, the solutions of `Z_n h = λ Z_j h` give `w_n ∝ V_n^-1 B h` for the
/// larger λ, and `w_j ∝ V_j^-1 B h` for the smaller.
#[simd]
pub(super) fn sweep<S: Simd, const CAP: usize>(simd: S, v: &Covariances, out: &mut [ComplexLanes]) {
    let mut w = Matrix::<S, CAP>::identity(simd, v.channels());
    let mut a = w;
    let m = w.size();
    let sources = v.sources().min(m);
    let pairs = if sources == 2 { 1 } else { sources };
    let mut of_j = Cholesky::new(v.of::<S, CAP>(simd, 0));
    for n in 0..pairs {
        let j = (n + 1) % sources;
        let of_n = std::mem::replace(&mut of_j, Cholesky::new(v.of::<S, CAP>(simd, j)));

        // Change the basis B so that Z_j = I, by Gram-Schmidt, which is kinder to rounding than forming Z_j.
        let (mut p, mut q) = (of_n.forward(a.column(n)), of_n.forward(a.column(j)));
        let (mut e, mut f) = (of_j.forward(a.column(n)), of_j.forward(a.column(j)));
        let norm = w.inner(&e, &e).re;
        let (along, least) = (-(w.inner(&e, &f) * norm.recip()), w.inner(&f, &f).re * 1e-12);
        for i in 0..m {
            (f[i], q[i]) = (f[i].plus(along, e[i]), q[i].plus(along, p[i]));
        }
        let (first, second) = (norm.sqrt().recip(), w.inner(&f, &f).re.max(least).sqrt().recip());
        for i in 0..m {
            (e[i], p[i], f[i], q[i]) = (e[i] * first, p[i] * first, f[i] * second, q[i] * second);
        }

        let [h1, h2] = leading_eigenvector(w.inner(&p, &p).re, w.inner(&p, &q), w.inner(&q, &q).re);
        for i in 0..m {
            p[i] = (p[i] * h1).plus(q[i], h2);
            e[i] = (f[i] * h1.conj()).plus(e[i], -h2.conj());
        }
        (w[n], w[j]) = (of_n.unit_row(p), of_j.unit_row(e));
        if sources < m {
            a = background::refit(simd, v, &mut w, n + 1 == pairs);
        } else if n + 1 < pairs {
            follow(&mut a, &w, n, j);
        }
    }
    w.store(out);
}

/// An eigenvector of `[[s11, s12], [conj s12, s22]]` for its larger eigenvalue, with a norm near one.
#[inline(always)]
fn leading_eigenvector<S: Simd>(s11: Vector<S>, s12: Complex<S>, s22: Vector<S>) -> [Complex<S>; 2] {
    let scale = (s11 + s22).recip();
    let (half_gap, s12) = ((s11 - s22) * scale * 0.5, s12 * scale);
    // Equal eigenvalues would make this 0, and any vector will do for them.
    let large = (half_gap.abs() + half_gap.mul_add(half_gap, s12.power()).sqrt()).max(1e-18);
    let (one, small) = (Complex::splat(s11.simd, 1.0), s12 * large.recip());
    let first_leads = half_gap.simd_ge(0.0);
    [one.or(small, first_leads), small.conj().or(one, first_leads)]
}

/// Keeps `A = W^-1` after rows n and j changed. With C those rows of `W A`, `B' = B C[.., (n, j)]^-1`, and every other
/// column k loses `B' C[.., k]`.
#[inline(always)]
fn follow<S: Simd, const CAP: usize>(a: &mut Matrix<S, CAP>, w: &Matrix<S, CAP>, n: usize, j: usize) {
    let (c, d) = (a.combine(&w[n]), a.combine(&w[j]));
    let scale = (c[n] * d[j] - c[j] * d[n]).recip();
    for i in 0..a.size() {
        let (to_n, to_j) = ((a[i][n] * d[j] - a[i][j] * d[n]) * scale, (a[i][j] * c[n] - a[i][n] * c[j]) * scale);
        for k in 0..a.size() {
            a[i][k] = a[i][k].plus(-to_n, c[k]).plus(-to_j, d[k]);
        }
        (a[i][n], a[i][j]) = (to_n, to_j);
    }
}
