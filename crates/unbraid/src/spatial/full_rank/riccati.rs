//! The update of full-rank spatial covariances (Sawada, Kameoka, Araki and Ueda 2013).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Field, Want};
use crate::signal::Tile;
use crate::simd::{Cholesky, ComplexLanes, Lanes, Matrix, vectorised};

impl Field {
    /// Replaces each G by the solution of `G' A G' = G B G`, where `A = sum_t r R^-1` and `B = sum_t r R^-1 X R^-1`.
    pub fn update(&mut self, x: &Tile, scales: &[Lanes]) {
        let m = self.channels;
        for half in 0..2 {
            let [mut inverses, mut spreads] = [(); 2].map(|()| vec![ComplexLanes::default(); self.sources() * m * m]);
            self.scan(x, scales, half, Want::Moments { inverses: &mut inverses, spreads: &mut spreads });
            let sums = inverses.chunks_exact(m * m).zip(spreads.chunks_exact(m * m));
            for (g, (a, b)) in self.covariances[half].chunks_exact_mut(m * m).zip(sums) {
                vectorised!(simd, CAP = m => solve::<_, CAP>(simd, m, a, b, g));
            }
        }
    }
}

/// With `A = L L^H` and `L^H G B G L = Q diag(μ) Q^H`, the solution is `Z Z^H` for `Z = L^-H Q diag(μ^(1/4))`.
#[simd]
fn solve<S: Simd, const CAP: usize>(
    simd: S,
    m: usize,
    a: &[ComplexLanes<f64>],
    b: &[ComplexLanes<f64>],
    g: &mut [ComplexLanes<f64>],
) {
    let (factor, mut b) = (Cholesky::new(Matrix::<S, CAP, f64>::load(simd, m, a)), Matrix::load(simd, m, b));
    let m = b.size();
    for i in 0..m {
        for j in 0..i {
            b[j][i] = b[i][j].conj();
        }
    }
    let right = Matrix::load(simd, m, g).times(&factor.lower());
    let (mu, mut columns) = right.adjoint().times(&b.times(&right)).eigen();
    let mut most = mu[0].max(1e-200);
    for k in 1..m {
        most = most.max(mu[k]);
    }
    for k in 0..m {
        let (column, scale) = (factor.backward(columns[k]), mu[k].max(most * 1e-14).sqrt().sqrt());
        for i in 0..m {
            columns[k][i] = column[i].conj().scaled(scale);
        }
    }
    columns.adjoint().times(&columns).store(g);
}
