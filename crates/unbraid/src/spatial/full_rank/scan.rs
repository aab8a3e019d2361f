//! The one pass over the points of a covariance model: it inverts R at each, and gives what an update needs.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Field;
use crate::signal::Tile;
use crate::simd::{Complex, ComplexLanes, Lanes, MAX_CHANNELS, Matrix, Wide, ln, size, vectorised};

type Entries = [ComplexLanes<f64>];

/// With `u = R^-1 x` and `S = R^-1 X R^-1 = u u^H + eps R^-2`. Rows of frames and matrices go source after source.
pub(super) enum Want<'a> {
    /// Writes `tr(S G_n)` and `tr(R^-1 G_n)`.
    Terms { upper: &'a mut [Lanes], lower: &'a mut [Lanes] },
    /// Adds `r_n R^-1` and `r_n S` to lower triangles.
    Moments { inverses: &'a mut Entries, spreads: &'a mut Entries },
    /// For `G_n = a_n a_n^H`, with `q = A^H u`, `Ψ = A^H R^-1 A` and `s_n = r_n q_n`: writes `|q_n|²` and `Ψ_nn`, adds
    /// `s_n x^H` to `cross`, and adds `s s^H + diag(r) - diag(r) Ψ diag(r)` to the lower triangle of `second`.
    Expectation { mixing: &'a Entries, terms: [&'a mut [Lanes]; 2], cross: &'a mut Entries, second: &'a mut Entries },
    /// Writes `r_n rows_n u`.
    Images { rows: &'a Entries, images: &'a mut Tile },
    /// Adds `tr(R^-1 X) + ln det R`.
    Cost(&'a mut Lanes<f64>),
}

impl Field {
    /// Visits every frame in one half of a band. `scales` holds r.
    pub(super) fn scan(&self, x: &Tile, scales: &[Lanes], half: usize, mut want: Want) {
        vectorised!(simd, CAP = self.channels => scan::<_, CAP>(simd, self, x, scales, half, &mut want));
    }
}

#[simd]
fn scan<S: Simd, const CAP: usize>(
    simd: S,
    field: &Field,
    tile: &Tile,
    scales: &[Lanes],
    half: usize,
    want: &mut Want,
) {
    let (m, frames, g) = (size::<CAP>(field.channels), tile.frames, &field.covariances[half]);
    let (noise, floor, zero) = (field.noise.half(simd, half), field.floor.half(simd, half), Complex::splat(simd, 0.0));
    let (mut inverse, mut spread) = (Matrix::<S, CAP, f64>::zeros(simd, m), Matrix::<S, CAP, f64>::zeros(simd, m));
    let (mut x, mut r, mut s) = ([zero; CAP], [zero.re; MAX_CHANNELS], [zero; MAX_CHANNELS]);
    let sources = field.sources().min(MAX_CHANNELS);
    for t in 0..frames {
        for i in 0..m {
            x[i] = tile.values[i * frames + t].half(simd, half);
            for j in 0..i {
                inverse[i][j] = zero;
            }
            inverse[i][i] = Complex::real(noise);
        }
        for (n, g) in g.chunks_exact(m * m).enumerate() {
            r[n] = scales[n * frames + t].half(simd, half);
            add_scaled(&mut inverse, g, r[n]);
        }
        let pivots = invert(&mut inverse);
        let u = inverse.apply(&x);
        if matches!(want, Want::Terms { .. } | Want::Moments { .. }) {
            for i in 0..m {
                for j in 0..i + 1 {
                    spread[i][j] = inverse.inner(&inverse[j], &inverse[i]).scaled(floor).plus(u[i], u[j].conj());
                }
            }
        }
        match want {
            Want::Terms { upper, lower } => {
                for (n, g) in g.chunks_exact(m * m).enumerate() {
                    upper[n * frames + t].set_half(half, trace(&spread, g));
                    lower[n * frames + t].set_half(half, trace(&inverse, g));
                }
            }
            Want::Moments { inverses, spreads } => {
                for n in 0..sources {
                    add_to(&mut inverses[n * m * m..][..m * m], &inverse, r[n]);
                    add_to(&mut spreads[n * m * m..][..m * m], &spread, r[n]);
                }
            }
            Want::Expectation { mixing, terms, cross, second } => {
                for n in 0..sources {
                    let a = vector::<S, CAP>(simd, &mixing[n * m..][..m]);
                    let (q, whitened) = (inverse.inner(&a, &u), inverse.apply(&a));
                    s[n] = q.scaled(r[n]);
                    for i in 0..m {
                        let sum = cross[n * m + i].load(simd).plus(s[n], x[i].conj());
                        cross[n * m + i].store(sum);
                    }
                    for j in 0..n + 1 {
                        let psi = inverse.inner(&whitened, &vector(simd, &mixing[j * m..][..m]));
                        let mut term = psi.scaled(-r[n] * r[j]).plus(s[n], s[j].conj());
                        if j == n {
                            term.re += r[n];
                            terms[0][n * frames + t].set_half(half, q.power());
                            terms[1][n * frames + t].set_half(half, psi.re);
                        }
                        let sum = second[n * sources + j].load(simd) + term;
                        second[n * sources + j].store(sum);
                    }
                }
            }
            Want::Images { rows, images } => {
                for (n, row) in rows.chunks_exact(m).enumerate() {
                    images.values[n * frames + t].set_half(half, inverse.dot(&vector(simd, row), &u).scaled(r[n]));
                }
            }
            Want::Cost(sum) => {
                let mut cost = inverse.inner(&x, &u).re;
                for i in 0..m {
                    cost += inverse[i][i].re.mul_add(floor, ln(pivots[i]));
                }
                sum.add_product(cost, 1.0);
            }
        }
    }
}

#[inline(always)]
fn vector<S: Simd, const CAP: usize>(simd: S, entries: &Entries) -> [Complex<S, f64>; CAP] {
    let mut vector = [Complex::splat(simd, 0.0); CAP];
    for i in 0..size::<CAP>(entries.len()) {
        vector[i] = entries[i].load(simd);
    }
    vector
}

/// `sum += weight entries` in the lower triangle.
#[inline(always)]
fn add_scaled<S: Simd, const CAP: usize>(sum: &mut Matrix<S, CAP, f64>, entries: &Entries, weight: Wide<S>) {
    let m = sum.size();
    for i in 0..m {
        for j in 0..i {
            sum[i][j] = sum[i][j].plus_scaled(entries[i * m + j].load(weight.simd), weight);
        }
        sum[i][i].re = entries[i * m + i].re.load(weight.simd).mul_add(weight, sum[i][i].re);
    }
}

/// `sums += weight matrix` in the lower triangle.
#[inline(always)]
fn add_to<S: Simd, const CAP: usize>(sums: &mut Entries, matrix: &Matrix<S, CAP, f64>, weight: Wide<S>) {
    let m = matrix.size();
    for i in 0..m {
        for j in 0..i {
            sums[i * m + j].re.add_product(matrix[i][j].re, weight);
            sums[i * m + j].im.add_product(matrix[i][j].im, weight);
        }
        sums[i * m + i].re.add_product(matrix[i][i].re, weight);
    }
}

/// The trace of the product of two Hermitian matrices, from their lower triangles. Rounding cannot make it negative.
#[inline(always)]
fn trace<S: Simd, const CAP: usize>(a: &Matrix<S, CAP, f64>, b: &Entries) -> Wide<S> {
    let (m, simd) = (a.size(), a.simd());
    let [mut diagonal, mut real, mut imaginary] = [Wide::splat(simd, 0.0); 3];
    for i in 0..m {
        for j in 0..i {
            let other = b[i * m + j].load(simd);
            (real, imaginary) = (a[i][j].re.mul_add(other.re, real), a[i][j].im.mul_add(other.im, imaginary));
        }
        diagonal = a[i][i].re.mul_add(b[i * m + i].re.load(simd), diagonal);
    }
    (real + imaginary).mul_add(2.0, diagonal).max(diagonal * 1e-16)
}

/// Replaces the lower triangle of a positive definite matrix by its whole inverse, by sweeping each pivot in turn.
/// Returns the pivots, whose product is the determinant.
#[inline(always)]
fn invert<S: Simd, const CAP: usize>(a: &mut Matrix<S, CAP, f64>) -> [Wide<S>; CAP] {
    let (m, mut pivots, mut column) = (a.size(), [a[0][0].re; CAP], a[0]);
    for k in 0..m {
        pivots[k] = a[k][k].re;
    }
    for k in 0..m {
        pivots[k] = a[k][k].re.max(pivots[k] * 1e-14);
        let scale = pivots[k].recip();
        for i in 0..m {
            column[i] = if i < k { a[k][i].conj() } else { a[i][k] };
        }
        for i in 0..m {
            let scaled = column[i].scaled(scale);
            if i != k {
                for j in 0..i + 1 {
                    a[i][j] = if j == k { scaled } else { a[i][j].plus(-scaled, column[j].conj()) };
                }
            }
            if i < k {
                a[k][i] = scaled.conj();
            }
        }
        a[k][k] = Complex::real(-scale);
    }
    for i in 0..m {
        for j in 0..i {
            a[i][j] = -a[i][j];
            a[j][i] = a[i][j].conj();
        }
        a[i][i] = Complex::real(-a[i][i].re);
    }
    pivots
}
