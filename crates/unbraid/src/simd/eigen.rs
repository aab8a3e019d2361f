//! Eigenvectors of small Hermitian matrices, one per lane, by Jacobi's rotations.

use fearless_simd::prelude::*;

use super::{Complex, Matrix, Real, constant};

/// Convergence is quadratic, so this only ends the work on entries that are not finite.
const MOST_SWEEPS: usize = 12;

impl<S: Simd, const CAP: usize, T: Real> Matrix<S, CAP, T> {
    /// The eigenvalues, in no order, and a matrix whose row i is the eigenvector of value i.
    #[inline(always)]
    pub fn eigen(mut self) -> ([T::Vector<S>; CAP], Self) {
        let (m, mut vectors) = (self.size(), Self::identity(self.simd(), self.size()));
        let mut values = [self[0][0].re; CAP];
        let mut trace = constant(values[0], 0.0) + T::min_positive_value();
        for i in 0..m {
            trace += self[i][i].re.abs();
        }
        // At unit trace, no square overflows.
        let scale = trace.recip();
        for i in 0..m {
            for j in 0..m {
                self[i][j] = self[i][j].scaled(scale);
            }
        }
        for _ in 0..MOST_SWEEPS {
            let mut turned = false;
            for p in 0..m {
                for q in p + 1..m {
                    let least = ((self[p][p].re * self[q][q].re).abs() + T::epsilon()) * (T::epsilon() * T::epsilon());
                    let matters = self[p][q].power().simd_gt(least);
                    if matters.any_true() {
                        self.rotate(&mut vectors, p, q, matters);
                        turned = true;
                    }
                }
            }
            if !turned {
                break;
            }
        }
        for i in 0..m {
            values[i] = self[i][i].re * trace;
        }
        (values, vectors)
    }

    /// Makes entry (p, q) zero in the `chosen` lanes, by the smaller of the two rotations that do.
    #[inline(always)]
    fn rotate(&mut self, vectors: &mut Self, p: usize, q: usize, chosen: <T::Vector<S> as SimdBase<S>>::Mask) {
        let zero = Complex::splat(self.simd(), 0.0);
        let (off, gap) = (self[p][q].or(zero, chosen), (self[q][q].re - self[p][p].re) * T::of(0.5));
        let root = gap.mul_add(gap, off.power()).sqrt() + T::min_positive_value().sqrt();
        // The tangent over `|off|`.
        let slope = (gap + root.copysign(gap)).recip();
        let shift = off.power() * slope;
        let cos = shift.mul_add(slope, constant(slope, 1.0)).sqrt().recip();
        let sin = off.scaled(slope * cos);
        let diagonal = [self[p][p].re - shift, self[q][q].re + shift];
        for k in 0..self.size() {
            let (a, b) = (self[k][p], self[k][q]);
            (self[k][p], self[k][q]) = (a.scaled(cos).plus(b, -sin.conj()), b.scaled(cos).plus(a, sin));
            let (a, b) = (vectors[p][k], vectors[q][k]);
            (vectors[p][k], vectors[q][k]) = (a.scaled(cos).plus(b, -sin.conj()), b.scaled(cos).plus(a, sin));
        }
        for k in 0..self.size() {
            (self[p][k], self[q][k]) = (self[k][p].conj(), self[k][q].conj());
        }
        (self[p][p], self[q][q]) = (Complex::real(diagonal[0]), Complex::real(diagonal[1]));
        (self[p][q], self[q][p]) = (zero, zero);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;
    use crate::simd::{ComplexLanes, Lanes, vectorised};

    fn check<S: Simd, T: Real>(simd: S, m: usize, rank: usize, tolerance: f64) {
        let mut random = Random::new(m as u64);
        let mut lanes = |used: bool| Lanes::from_fn(|_| T::of(if used { random.gaussian() } else { 0.0 }));
        let entry = |i| ComplexLanes { re: lanes(i % m < rank), im: lanes(i % m < rank) };
        let half = Matrix::<S, 8, T>::load(simd, m, &(0..m * m).map(entry).collect::<Vec<_>>());
        let matrix = half.times(&half.adjoint());
        let (values, vectors) = matrix.eigen();
        let small = |error: Complex<S, T>| Lanes::<T>::of(error.power()).total(T::LANES).sqrt() < tolerance;
        for (i, j) in ndarray::indices((m, m)) {
            assert!(small(matrix.apply(&vectors[i])[j] - vectors[i][j].scaled(values[i])), "{m} rows");
            assert!(small(matrix.inner(&vectors[i], &vectors[j]) - Complex::splat(simd, f64::from(i == j))));
        }
    }

    #[test]
    fn eigenvectors_are_orthonormal_and_solve_their_equation() {
        for (m, rank) in [(1, 1), (2, 2), (3, 1), (4, 0), (7, 7), (8, 5)] {
            vectorised!(simd => check::<_, f32>(simd, m, rank, 2e-4));
            vectorised!(simd => check::<_, f64>(simd, m, rank, 1e-12));
        }
    }
}
