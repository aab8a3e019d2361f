//! Small complex matrices, one per lane.

use std::ops::{Index, IndexMut};

use fearless_simd::prelude::*;

use super::{Complex, ComplexLanes, Vector, ln, size};

/// A square matrix of at most `CAP` rows. Indexing gives a row.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<S: Simd, const CAP: usize> {
    rows: [[Complex<S>; CAP]; CAP],
    size: usize,
}

impl<S: Simd, const CAP: usize> Matrix<S, CAP> {
    #[inline(always)]
    pub fn zeros(simd: S, size: usize) -> Self {
        Self { rows: [[Complex::splat(simd, 0.0); CAP]; CAP], size }
    }

    #[inline(always)]
    pub fn identity(simd: S, size: usize) -> Self {
        let mut matrix = Self::zeros(simd, size);
        for i in 0..matrix.size() {
            matrix[i][i] = Complex::splat(simd, 1.0);
        }
        matrix
    }

    /// Reads entries that are stored row by row.
    #[inline(always)]
    pub fn load(simd: S, size: usize, entries: &[ComplexLanes]) -> Self {
        let mut matrix = Self::zeros(simd, size);
        let m = matrix.size();
        for i in 0..m {
            for j in 0..m {
                matrix[i][j] = entries[i * m + j].load(simd);
            }
        }
        matrix
    }

    #[inline(always)]
    pub fn store(&self, entries: &mut [ComplexLanes]) {
        let m = self.size();
        for i in 0..m {
            for j in 0..m {
                entries[i * m + j].store(self[i][j]);
            }
        }
    }

    #[inline(always)]
    pub fn size(&self) -> usize {
        size::<CAP>(self.size)
    }

    #[inline(always)]
    pub fn simd(&self) -> S {
        self[0][0].re.simd
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> [Complex<S>; CAP] {
        let mut column = self[0];
        for i in 0..self.size() {
            column[i] = self[i][j];
        }
        column
    }

    /// `sum_i a_i b_i` over this matrix's size.
    #[inline(always)]
    pub fn dot(&self, a: &[Complex<S>; CAP], b: &[Complex<S>; CAP]) -> Complex<S> {
        let mut sum = a[0] * b[0];
        for i in 1..self.size() {
            sum = sum.plus(a[i], b[i]);
        }
        sum
    }

    /// `sum_i conj(a_i) b_i` over this matrix's size.
    #[inline(always)]
    pub fn inner(&self, a: &[Complex<S>; CAP], b: &[Complex<S>; CAP]) -> Complex<S> {
        let mut sum = a[0].conj() * b[0];
        for i in 1..self.size() {
            sum = sum.plus(a[i].conj(), b[i]);
        }
        sum
    }

    /// The row vector `row` times this matrix.
    #[inline(always)]
    pub fn combine(&self, row: &[Complex<S>; CAP]) -> [Complex<S>; CAP] {
        let mut product = *row;
        for j in 0..self.size() {
            product[j] = row[0] * self[0][j];
            for i in 1..self.size() {
                product[j] = product[j].plus(row[i], self[i][j]);
            }
        }
        product
    }

    #[inline(always)]
    pub fn times(&self, right: &Self) -> Self {
        let mut product = *self;
        for i in 0..self.size() {
            product[i] = right.combine(&self[i]);
        }
        product
    }

    /// The inverse and `ln |det|²`, by Gauss-Jordan elimination in which each lane chooses its own pivots.
    #[inline(always)]
    pub fn inverse(mut self) -> (Self, Vector<S>) {
        let m = self.size();
        let mut inverse = Self::identity(self.simd(), m);
        let mut log_det = Vector::splat(self.simd(), 0.0);
        for k in 0..m {
            for i in k + 1..m {
                let larger = self[i][k].power().simd_gt(self[k][k].power());
                for matrix in [&mut self, &mut inverse] {
                    for j in 0..m {
                        let (upper, lower) = (matrix[k][j], matrix[i][j]);
                        (matrix[k][j], matrix[i][j]) = (lower.or(upper, larger), upper.or(lower, larger));
                    }
                }
            }
            log_det += ln(self[k][k].power());
            let (pivot, column) = (self[k][k].recip(), self.column(k));
            for matrix in [&mut self, &mut inverse] {
                for j in 0..m {
                    let scaled = matrix[k][j] * pivot;
                    for i in 0..m {
                        matrix[i][j] = if i == k { scaled } else { matrix[i][j].plus(-column[i], scaled) };
                    }
                }
            }
        }
        (inverse, log_det)
    }
}

impl<S: Simd, const CAP: usize> Index<usize> for Matrix<S, CAP> {
    type Output = [Complex<S>; CAP];

    #[inline(always)]
    fn index(&self, row: usize) -> &Self::Output {
        &self.rows[row]
    }
}

impl<S: Simd, const CAP: usize> IndexMut<usize> for Matrix<S, CAP> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut Self::Output {
        &mut self.rows[row]
    }
}

/// The factor L of a positive definite `V = L L^H`, with the reciprocals of its diagonal in that diagonal's place.
pub(crate) struct Cholesky<S: Simd, const CAP: usize>(Matrix<S, CAP>);

impl<S: Simd, const CAP: usize> Cholesky<S, CAP> {
    /// Reads the lower triangle. A pivot that rounding has wiped out is replaced by its diagonal entry, since a small
    /// one would blow up the columns after it.
    #[inline(always)]
    pub fn new(mut v: Matrix<S, CAP>) -> Self {
        for j in 0..v.size() {
            let diagonal = v[j][j].re;
            for i in j..v.size() {
                let mut rest = v[i][j];
                for k in 0..j {
                    rest = rest.plus(-v[i][k], v[j][k].conj());
                }
                v[i][j] = if i == j {
                    Complex::real(rest.re.simd_gt(diagonal * f32::EPSILON).select(rest.re, diagonal).sqrt().recip())
                } else {
                    rest * v[j][j].re
                };
            }
        }
        Self(v)
    }

    /// `L^-1 b`
    #[inline(always)]
    pub fn forward(&self, mut b: [Complex<S>; CAP]) -> [Complex<S>; CAP] {
        let l = &self.0;
        for i in 0..l.size() {
            for k in 0..i {
                b[i] = b[i].plus(-l[i][k], b[k]);
            }
            b[i] = b[i] * l[i][i].re;
        }
        b
    }

    /// `L^-H b`
    #[inline(always)]
    pub fn backward(&self, mut b: [Complex<S>; CAP]) -> [Complex<S>; CAP] {
        let l = &self.0;
        for i in (0..l.size()).rev() {
            for k in i + 1..l.size() {
                b[i] = b[i].plus(-l[k][i].conj(), b[k]);
            }
            b[i] = b[i] * l[i][i].re;
        }
        b
    }

    /// The conjugate of `u = L^-H z`, scaled so that `u^H V u = 1`: a row of a demixing matrix.
    #[inline(always)]
    pub fn unit_row(&self, z: [Complex<S>; CAP]) -> [Complex<S>; CAP] {
        let scale = self.0.inner(&z, &z).re.sqrt().recip();
        let mut row = self.backward(z);
        for i in 0..self.0.size() {
            row[i] = row[i].conj() * scale;
        }
        row
    }
}
