//! Iterative projection with adjustment (Scheibler 2021).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{background, iss::steering};
use crate::simd::{Cholesky, Complex, ComplexLanes, Matrix, Vector, ln};
use crate::spatial::Covariances;

/// Halvings that take a range of 15 decades to the precision of `f32`.
const HALVINGS: usize = 27;

/// For each n in turn, every other row j loses `g_j` times row n, and `w_n ∝ V_n^-1 A g`. With `S = A^H V_n^-1 A`, and
/// `d_j` and `g0_j` as in source steering, g minimises `sum_j d_j |g_j - g0_j|² - ln g^H S g` with `g_n = 1`.
#[simd]
pub(super) fn sweep<S: Simd, const CAP: usize>(simd: S, v: &Covariances, out: &mut [ComplexLanes]) {
    let mut w = Matrix::<S, CAP>::identity(simd, v.channels());
    let mut a = w;
    let (m, sources) = (w.size(), v.sources().min(w.size()));
    let zero = Complex::splat(simd, 0.0);
    for n in 0..sources {
        // Row j of z is `L^-1 a_j`, so that `S_ij = z_i^H z_j`.
        let (factor, mut z) = (Cholesky::new(v.of::<S, CAP>(simd, n)), Matrix::<S, CAP>::zeros(simd, m));
        let (mut g, mut roots) = ([zero; CAP], [zero.re; CAP]);
        for j in 0..sources {
            z[j] = factor.forward(a.column(j));
            g[j] = Complex::splat(simd, 1.0);
            if j != n {
                let (d, share) = steering(&v.of::<S, CAP>(simd, j), &w[n], &w[j]);
                (roots[j], g[j]) = (d.sqrt().recip(), share);
            }
        }

        // With `g_j = g0_j + q_j / sqrt(d_j)` the cost is `|q|² - ln |z g|²`. Plain projection has `g_j = 0`.
        let (q, start) = (adjustment(&z, &roots, &z.combine(&g)), g);
        let mut gain = zero.re;
        for j in 0..sources {
            if j != n {
                g[j] = g[j].plus_scaled(q[j], roots[j]);
                gain += (start[j] * roots[j].recip()).power() - q[j].power();
            }
        }
        let joint = z.combine(&g);
        let better = (gain + ln(z.inner(&joint, &joint).re / z.inner(&z[n], &z[n]).re)).simd_gt(0.0);

        let (row, mut chosen) = (w[n], z[n]);
        for i in 0..m {
            chosen[i] = joint[i].or(chosen[i], better);
        }
        for j in 0..sources {
            for i in 0..m {
                w[j][i] = w[j][i].plus(-g[j].or(zero, better), row[i]);
            }
        }
        w[n] = factor.unit_row(chosen);
        if sources < m {
            a = background::refit(simd, v, &mut w, n + 1 == v.sources());
        } else if n + 1 < m {
            a = w.inverse().0;
        }
    }
    w.store(out);
}

/// The q that minimises `|q|² - ln |start + sum_j roots_j q_j z_j|²`.
///
/// With `e_j = roots_j z_j`, `e^H e = Q diag(μ) Q^H` and `c = Q^H e^H start`, it is `Q [c_i / (λ - μ_i)]`, where λ is the
/// root above all μ of `|start|² + sum_i |c_i|² (2λ - μ_i) / (λ - μ_i)² = λ`.
#[inline(always)]
fn adjustment<S: Simd, const CAP: usize>(
    z: &Matrix<S, CAP>,
    roots: &[Vector<S>; CAP],
    start: &[Complex<S>; CAP],
) -> [Complex<S>; CAP] {
    // In units of `|start|²`, which moves no minimum.
    let (m, scale) = (z.size(), z.inner(start, start).re.recip());
    let (mut gram, mut along) = (*z, *start);
    for i in 0..m {
        along[i] = z.inner(&z[i], start) * (roots[i] * scale);
        for j in 0..i + 1 {
            gram[i][j] = z.inner(&z[i], &z[j]) * (roots[i] * roots[j] * scale);
            gram[j][i] = gram[i][j].conj();
        }
    }
    let (mu, vectors) = gram.eigen();
    let (mut c, mut most, mut norm) = (along, mu[0], z.inner(&along, &along).re.sqrt());
    for i in 0..m {
        (c[i], most) = (z.inner(&vectors[i], &along), most.max(mu[i]));
    }
    norm = norm.mul_add(3.0, most + 1.0);
    let (mut delta, mut reach) = (norm * 1e-15f32.sqrt(), 1e15f32.powf(0.25));
    for _ in 0..HALVINGS {
        let (lambda, mut side) = (most + delta, Vector::splat(z.simd(), 1.0));
        for i in 0..m {
            side += (c[i] * (delta + (most - mu[i])).recip()).power() * (lambda + lambda - mu[i]);
        }
        delta = side.simd_gt(lambda).select(delta * reach, delta * reach.recip());
        reach = reach.sqrt();
    }
    for i in 0..m {
        c[i] = c[i] * (delta + (most - mu[i])).recip();
    }
    vectors.combine(&c)
}
