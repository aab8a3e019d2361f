//! A tall matrix of K columns, laid out for the NMF kernel, and the pair of them that makes a model.

use std::ops::Range;

use fearless_simd::prelude::*;
use ndarray::{Array2, ArrayView2};
use rayon::prelude::*;

use super::{rule::FLOOR, sums, thin::THIN};
use crate::simd::{LANES, Lanes, Real, transpose, vectorised};

/// Multiply-adds of vectors that are worth handing to another thread.
pub(super) const TASK: usize = 50_000;
/// The same, in vectors, for a pass that only reads and writes them.
pub(super) const PASS: usize = 2000;

/// `len` rows and `rank` columns: B, or the transpose of H.
///
/// A run is `T::LANES` neighbouring rows, stored as one vector for each column. Lanes past the last row are finite, and
/// have no effect on the others.
#[derive(Clone)]
pub(crate) struct Factor<T: Real = f32> {
    pub lanes: Vec<Lanes<T>>,
    pub len: usize,
    pub rank: usize,
}

impl<T: Real> Factor<T> {
    pub fn zeros(len: usize, rank: usize) -> Self {
        // The threads that will work on the runs get them into their own caches.
        let lanes = rayon::iter::repeat_n(Lanes::default(), len.div_ceil(T::LANES) * rank).with_min_len(PASS).collect();
        Self { lanes, len, rank }
    }

    /// Calls `entry(row, column)` once for each entry.
    pub fn from_fn(len: usize, rank: usize, mut entry: impl FnMut(usize, usize) -> T) -> Self {
        let mut factor = Self::zeros(len, rank);
        let runs = factor.lanes.chunks_exact_mut(rank.max(1));
        runs.enumerate().for_each(|(index, run)| fill(run, index * T::LANES..len, &mut entry));
        factor
    }

    pub fn from_array<U: Real>(array: ArrayView2<U>) -> Self {
        Self::from_fn(array.nrows(), array.ncols(), |row, k| T::of(array[(row, k)].into()))
    }

    pub fn to_array<U: Real>(&self) -> Array2<U> {
        Array2::from_shape_fn((self.len, self.rank), |(row, k)| U::of(self.get(row, k).into()))
    }

    pub fn cast<U: Real>(&self) -> Factor<U> {
        let mut cast = Factor::<U>::zeros(self.len, self.rank);
        let entry = |row, k| U::of(self.get(row, k).into());
        cast.par_runs().enumerate().for_each(|(index, run)| fill(run, index * U::LANES..self.len, entry));
        cast
    }

    /// The listed columns.
    pub fn select(&self, columns: &[usize]) -> Self {
        let lanes = self.runs().flat_map(|run| columns.iter().map(|&k| run[k])).collect();
        Self { lanes, len: self.len, rank: columns.len() }
    }

    /// These columns, then those of `other`.
    pub fn beside(&self, other: &Self) -> Self {
        let runs = 0..self.len.div_ceil(T::LANES);
        let lanes = runs.flat_map(|run| self.run(run).iter().chain(other.run(run))).copied().collect();
        Self { lanes, len: self.len, rank: self.rank + other.rank }
    }

    #[inline(always)]
    pub fn get(&self, row: usize, k: usize) -> T {
        self.lanes[row / T::LANES * self.rank + k][row % T::LANES]
    }

    #[inline(always)]
    pub fn run(&self, index: usize) -> &[Lanes<T>] {
        &self.lanes[index * self.rank..][..self.rank]
    }

    #[inline(always)]
    pub fn runs(&self) -> std::slice::ChunksExact<'_, Lanes<T>> {
        self.lanes.chunks_exact(self.rank.max(1))
    }

    /// The runs, for threads to share in a pass.
    pub fn par_runs(&mut self) -> impl IndexedParallelIterator<Item = &mut [Lanes<T>]> {
        self.lanes.par_chunks_mut(self.rank.max(1)).with_min_len(PASS.div_ceil(self.rank.max(1)))
    }

    /// The rows in a run.
    #[inline(always)]
    pub fn rows_in(&self, run: usize) -> usize {
        (self.len - run * T::LANES).min(T::LANES)
    }

    /// Replaces every entry, and is given its column.
    #[inline(always)]
    pub fn map(&mut self, map: impl Fn(T, usize) -> T + Sync) {
        self.par_runs().for_each(|run| {
            vectorised!(_simd => {
                for (k, lanes) in run.iter_mut().enumerate() {
                    *lanes = Lanes::from_fn(|lane| map(lanes[lane], k));
                }
            })
        });
    }

    /// Replaces every entry, and is given that of `other`, which has the same shape.
    #[inline(always)]
    pub fn zip(&mut self, other: &Self, map: impl Fn(T, T) -> T + Sync) {
        self.par_runs().enumerate().for_each(|(index, run)| {
            vectorised!(_simd => {
                for (lanes, other) in run.iter_mut().zip(other.run(index)) {
                    *lanes = Lanes::from_fn(|lane| map(lanes[lane], other[lane]));
                }
            })
        });
    }

    /// For each column, the sum of `term` over its entries.
    #[inline(always)]
    pub fn sums(&self, term: impl Fn(T) -> T) -> Vec<f64> {
        let (mut totals, mut sums) = (vec![0.0; self.rank], vec![Lanes::<T>::default(); self.rank]);
        vectorised!(simd => {
            for (index, run) in self.runs().enumerate() {
                for (sum, lanes) in sums.iter_mut().zip(run) {
                    let terms = Lanes::from_fn(|lane| term(lanes[lane])).first(simd, self.rows_in(index));
                    sum.store(sum.load(simd) + terms);
                }
                // Long sums continue in double precision.
                if index % 256 == 255 || (index + 1) * T::LANES >= self.len {
                    for (total, sum) in totals.iter_mut().zip(&mut sums) {
                        *total += std::mem::take(sum).total(T::LANES);
                    }
                }
            }
        });
        totals
    }

    pub fn totals(&self) -> Vec<f64> {
        self.sums(|x| x)
    }

    /// Multiplies each column by its gain.
    pub fn scale(&mut self, gains: impl IntoIterator<Item = f64>) {
        let gains: Vec<T> = gains.into_iter().map(T::of).collect();
        self.map(|x, k| x * gains[k]);
    }

    /// With every column scaled to sum to 1.
    pub fn with_unit_sums(mut self) -> Self {
        self.scale(self.totals().iter().map(|total| total.max(1e-30).recip()));
        self
    }

    /// With every column scaled to a norm of 1.
    pub fn with_unit_norms(mut self) -> Self {
        self.scale(self.sums(|x| x * x).iter().map(|square| square.max(1e-30).sqrt().recip()));
        self
    }

    /// `self A'`, for A of K columns.
    pub fn times(&self, a: &Self) -> Self {
        let mut product = Self::zeros(self.len, a.len);
        let runs = product.lanes.par_chunks_mut(a.len.max(1)).zip(self.lanes.par_chunks(self.rank.max(1)));
        runs.with_min_len(TASK.div_ceil(a.len * self.rank + 1)).for_each(|(out, run)| {
            vectorised!(simd => sums::model(simd, run, &a.lanes, out, #[inline(always)] |r| r));
        });
        product
    }

    /// [`Self::times`] an array.
    pub fn turned(&self, a: ArrayView2<f64>) -> Self {
        self.times(&Self::from_array(a))
    }

    /// `self' other`, for equally many rows.
    pub fn cross(&self, other: &Self) -> Array2<f64> {
        self.cross_part(other, false)
    }

    /// `self' self`, for half the work.
    pub fn gram(&self) -> Array2<f64> {
        let mut gram = self.cross_part(self, true);
        (0..self.rank).for_each(|k| (0..k).for_each(|l| gram[(k, l)] = gram[(l, k)]));
        gram
    }

    /// `self' other`, or at least its `upper` triangle.
    fn cross_part(&self, other: &Self, upper: bool) -> Array2<f64> {
        let runs = self.len.div_ceil(T::LANES);
        let chunk = (runs / 4).clamp(16, 256);
        let parts =
            (0..runs).into_par_iter().step_by(chunk).with_min_len(TASK.div_ceil(chunk * self.rank * other.rank + 1));
        let parts: Vec<_> = parts.map(|first| self.cross_runs(other, upper, first..runs.min(first + chunk))).collect();
        let mut turned = vec![0.0; other.rank * self.rank];
        vectorised!(_simd => {
            for part in &parts {
                for (l, row) in turned.chunks_exact_mut(self.rank.max(1)).enumerate() {
                    for (totals, [sums, _]) in row.chunks_mut(T::LANES).zip(part[l..].iter().step_by(other.rank)) {
                        totals.iter_mut().zip(&sums[..]).for_each(|(total, &sum)| *total += sum.into());
                    }
                }
            }
        });
        Array2::from_shape_vec((other.rank, self.rank), turned).expect("sized to fit").reversed_axes()
    }

    fn cross_runs(&self, other: &Self, upper: bool, runs: Range<usize>) -> Vec<[Lanes<T>; 2]> {
        let mut part = vec![[Lanes::<T>::default(); 2]; self.rank.div_ceil(T::LANES) * other.rank];
        let mut rows = [Lanes::<T>::default(); LANES];
        vectorised!(simd => {
            if self.rank <= THIN {
                // So few columns do not repay the transposing.
                for (l, [part, _]) in part.iter_mut().enumerate() {
                    let sums = &mut rows[..self.rank];
                    sums.fill(Lanes::default());
                    for run in runs.clone() {
                        let right = other.run(run)[l].first(simd, self.rows_in(run));
                        for (sum, left) in sums.iter_mut().zip(self.run(run)) {
                            sum.store(left.load(simd).mul_add(right, sum.load(simd)));
                        }
                    }
                    sums.iter().enumerate().for_each(|(k, sum)| part[k] = sum.load(simd).reduce_sum());
                }
                return;
            }
            for run in runs {
                for (first, part) in (0..).step_by(T::LANES).zip(part.chunks_exact_mut(other.rank)) {
                    let from = if upper { first } else { 0 };
                    transpose(simd, &self.run(run)[first..], &mut rows);
                    sums::product(simd, &rows[..self.rows_in(run)], &other.run(run)[from..], &mut part[from..]);
                }
            }
        });
        part
    }
}

/// Fills a run with the first of some rows, and with ones where they end.
#[inline(always)]
fn fill<T: Real>(run: &mut [Lanes<T>], rows: Range<usize>, mut entry: impl FnMut(usize, usize) -> T) {
    for (k, lanes) in run.iter_mut().enumerate() {
        *lanes = Lanes::from_fn(|lane| if lane < rows.len() { entry(rows.start + lane, k) } else { T::one() });
    }
}

/// The model `B H`.
#[derive(Clone)]
pub(crate) struct Factors<T: Real = f32> {
    pub bases: Factor<T>,
    pub activations: Factor<T>,
}

impl<T: Real> Factors<T> {
    /// Makes each basis sum to 1 without changing the model, and returns the sums that they had.
    pub fn normalise(&mut self) -> Vec<f64> {
        let sums: Vec<f64> = self.bases.totals().into_iter().map(|sum| sum.max(FLOOR.into())).collect();
        self.shift_scale(&sums);
        sums
    }

    /// Divides each basis by its scale, and multiplies its activations by it.
    pub fn shift_scale(&mut self, scales: &[f64]) {
        self.bases.scale(scales.iter().map(|scale| scale.recip()));
        self.activations.scale(scales.iter().copied());
    }

    /// These components, then those of `other`.
    pub fn beside(&self, other: &Self) -> Self {
        Self { bases: self.bases.beside(&other.bases), activations: self.activations.beside(&other.activations) }
    }

    /// The listed components.
    pub fn select(&self, components: &[usize]) -> Self {
        Self { bases: self.bases.select(components), activations: self.activations.select(components) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    fn products_equal_ndarrays<T: Real>(tolerance: f64) {
        let mut random = Random::new(3);
        for (len, k, l) in [(1, 1, 1), (37, 5, 19), (5000, 17, 2)] {
            let mut array = |shape| Array2::from_shape_simple_fn(shape, || f64::from(random.uniform()));
            let (a, b, c) = (array((len, k)), array((len, l)), array((l, k)));
            let close = |found: Array2<f64>, wanted: Array2<f64>| {
                assert!((found / wanted).iter().all(|ratio| (ratio - 1.0).abs() < tolerance));
            };
            let factor = Factor::<T>::from_array(a.view());
            close(factor.cross(&Factor::from_array(b.view())), a.t().dot(&b));
            close(factor.gram(), a.t().dot(&a));
            close(factor.turned(c.view()).to_array(), a.dot(&c.t()));
            close(Array2::from_shape_vec((1, k), factor.totals()).unwrap(), Array2::ones((1, len)).dot(&a));
        }
    }

    #[test]
    fn products_equal_ndarrays_in_both_precisions() {
        products_equal_ndarrays::<f32>(1e-5);
        products_equal_ndarrays::<f64>(1e-13);
    }
}
