//! Small complex matrices, one per lane.

use std::ops::{Index, IndexMut};

use fearless_simd::prelude::*;

use super::{Complex, ComplexLanes, Real, ln, size};

/// A square matrix of at most `CAP` rows. Indexing gives a row.
#[derive(Clone, Copy)]
pub(crate) struct Matrix<S: Simd, const CAP: usize, T: Real = f32> {
    rows: [[Complex<S, T>; CAP]; CAP],
    size: usize,
}

impl<S: Simd, const CAP: usize, T: Real> Matrix<S, CAP, T> {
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
    pub fn load(simd: S, size: usize, entries: &[ComplexLanes<T>]) -> Self {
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
    pub fn store(&self, entries: &mut [ComplexLanes<T>]) {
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
        self[0][0].re.token()
    }

    #[inline(always)]
    pub fn column(&self, j: usize) -> [Complex<S, T>; CAP] {
        let mut column = self[0];
        for i in 0..self.size() {
            column[i] = self[i][j];
        }
        column
    }

    /// `sum_i a_i b_i` over this matrix's size.
    #[inline(always)]
    pub fn dot(&self, a: &[Complex<S, T>; CAP], b: &[Complex<S, T>; CAP]) -> Complex<S, T> {
        let mut sum = a[0] * b[0];
        for i in 1..self.size() {
            sum = sum.plus(a[i], b[i]);
        }
        sum
    }

    /// `sum_i conj(a_i) b_i` over this matrix's size.
    #[inline(always)]
    pub fn inner(&self, a: &[Complex<S, T>; CAP], b: &[Complex<S, T>; CAP]) -> Complex<S, T> {
        let mut sum = a[0].conj() * b[0];
        for i in 1..self.size() {
            sum = sum.plus(a[i].conj(), b[i]);
        }
        sum
    }

    /// The row vector `row` times this matrix.
    #[inline(always)]
    pub fn combine(&self, row: &[Complex<S, T>; CAP]) -> [Complex<S, T>; CAP] {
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

    /// This matrix times a column vector.
    #[inline(always)]
    pub fn apply(&self, column: &[Complex<S, T>; CAP]) -> [Complex<S, T>; CAP] {
        let mut product = *column;
        for i in 0..self.size() {
            product[i] = self.dot(&self[i], column);
        }
        product
    }

    #[inline(always)]
    pub fn adjoint(&self) -> Self {
        let mut adjoint = *self;
        for i in 0..self.size() {
            for j in 0..self.size() {
                adjoint[i][j] = self[j][i].conj();
            }
        }
        adjoint
    }

    /// The inverse and `ln |det|²`.
    #[inline(always)]
    pub fn inverse(self) -> (Self, T::Vector<S>) {
        self.eliminate::<true>()
    }

    /// `ln |det|²`, for a quarter of that work.
    #[inline(always)]
    pub fn log_det(self) -> T::Vector<S> {
        self.eliminate::<false>().1
    }

    /// Gauss-Jordan elimination in which each lane chooses its own pivots. Unless it is to `INVERT`, it only finds them.
    #[inline(always)]
    fn eliminate<const INVERT: bool>(mut self) -> (Self, T::Vector<S>) {
        let (m, sides) = (self.size(), 1 + usize::from(INVERT));
        let mut inverse = Self::identity(self.simd(), m);
        let mut log_det = T::Vector::<S>::splat(self.simd(), T::zero());
        for k in 0..m {
            for i in k + 1..m {
                let larger = self[i][k].power().simd_gt(self[k][k].power());
                for (matrix, first) in &mut [(&mut self, k), (&mut inverse, 0)][..sides] {
                    for j in *first..m {
                        let (upper, lower) = (matrix[k][j], matrix[i][j]);
                        (matrix[k][j], matrix[i][j]) = (lower.or(upper, larger), upper.or(lower, larger));
                    }
                }
            }
            log_det += ln(self[k][k].power());
            let (pivot, column) = (self[k][k].recip(), self.column(k));
            for (matrix, first) in &mut [(&mut self, k + 1), (&mut inverse, 0)][..sides] {
                for j in *first..m {
                    let scaled = matrix[k][j] * pivot;
                    for i in if INVERT { 0 } else { k + 1 }..m {
                        matrix[i][j] = if i == k { scaled } else { matrix[i][j].plus(-column[i], scaled) };
                    }
                }
            }
        }
        (inverse, log_det)
    }
}

impl<S: Simd, const CAP: usize, T: Real> Index<usize> for Matrix<S, CAP, T> {
    type Output = [Complex<S, T>; CAP];

    #[inline(always)]
    fn index(&self, row: usize) -> &Self::Output {
        &self.rows[row]
    }
}

impl<S: Simd, const CAP: usize, T: Real> IndexMut<usize> for Matrix<S, CAP, T> {
    #[inline(always)]
    fn index_mut(&mut self, row: usize) -> &mut Self::Output {
        &mut self.rows[row]
    }
}

/// The factor L of a positive definite `V = L L^H`, with the reciprocals of its diagonal in that diagonal's place.
pub(crate) struct Cholesky<S: Simd, const CAP: usize, T: Real = f32>(Matrix<S, CAP, T>);

impl<S: Simd, const CAP: usize, T: Real> Cholesky<S, CAP, T> {
    /// Reads the lower triangle. A pivot that rounding has wiped out is replaced by its diagonal entry, since a small
    /// one would blow up the columns after it.
    #[inline(always)]
    pub fn new(mut v: Matrix<S, CAP, T>) -> Self {
        for j in 0..v.size() {
            let diagonal = v[j][j].re;
            for i in j..v.size() {
                let mut rest = v[i][j];
                for k in 0..j {
                    rest = rest.plus(-v[i][k], v[j][k].conj());
                }
                v[i][j] = if i == j {
                    Complex::real(rest.re.simd_gt(diagonal * T::epsilon()).select(rest.re, diagonal).sqrt().recip())
                } else {
                    rest.scaled(v[j][j].re)
                };
            }
        }
        Self(v)
    }

    /// L
    #[inline(always)]
    pub fn lower(&self) -> Matrix<S, CAP, T> {
        let mut lower = Matrix::zeros(self.0.simd(), self.0.size());
        for i in 0..lower.size() {
            lower[i][..i].copy_from_slice(&self.0[i][..i]);
            lower[i][i] = Complex::real(self.0[i][i].re.recip());
        }
        lower
    }

    /// `L^-1 b`
    #[inline(always)]
    pub fn forward(&self, mut b: [Complex<S, T>; CAP]) -> [Complex<S, T>; CAP] {
        let l = &self.0;
        for i in 0..l.size() {
            for k in 0..i {
                b[i] = b[i].plus(-l[i][k], b[k]);
            }
            b[i] = b[i].scaled(l[i][i].re);
        }
        b
    }

    /// `L^-H b`
    #[inline(always)]
    pub fn backward(&self, mut b: [Complex<S, T>; CAP]) -> [Complex<S, T>; CAP] {
        let l = &self.0;
        for i in (0..l.size()).rev() {
            for k in i + 1..l.size() {
                b[i] = b[i].plus(-l[k][i].conj(), b[k]);
            }
            b[i] = b[i].scaled(l[i][i].re);
        }
        b
    }

    /// The conjugate of `u = L^-H z`, scaled so that `u^H V u = 1`: a row of a demixing matrix.
    #[inline(always)]
    pub fn unit_row(&self, z: [Complex<S, T>; CAP]) -> [Complex<S, T>; CAP] {
        let scale = self.0.inner(&z, &z).re.sqrt().recip();
        let mut row = self.backward(z);
        for i in 0..self.0.size() {
            row[i] = row[i].conj().scaled(scale);
        }
        row
    }
}
