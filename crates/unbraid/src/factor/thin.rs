//! Products of the matrix with a factor of few columns. They wait for memory, so they read the matrix in its own order.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::columns::TASK;
use super::{Data, Factor};
use crate::simd::{Lanes, Real, in_groups, vectorised};

/// The most columns of a thin factor.
pub(super) const THIN: usize = 8;
/// The contiguous lines that are read side by side.
const LINES: usize = 4;
/// The runs whose sums stay in the nearest cache while the columns pass.
const STRIP: usize = 64;

impl<T: Real> Data<'_, T> {
    /// `V other`, if this is the fastest way to it.
    pub(super) fn times_thin(&self, other: &Factor<T>) -> Option<Factor<T>> {
        match other.rank {
            1..=THIN if self.column_major => Some(self.by_columns(other)),
            // Each entry of the product takes a sum across lanes, which only a long row repays.
            1..=THIN if self.columns >= 2 * T::LANES * other.rank => Some(self.by_rows(other)),
            _ => None,
        }
    }

    fn by_rows(&self, other: &Factor<T>) -> Factor<T> {
        let (rank, mut entries) = (other.rank, vec![T::zero(); self.rows.next_multiple_of(LINES) * other.rank]);
        let groups = entries.par_chunks_mut(LINES * rank).enumerate();
        groups.with_min_len(self.lines_in_a_task(self.columns, rank).div_ceil(LINES)).for_each(|(index, entries)| {
            vectorised!(simd => self.dots(simd, other, index * LINES, entries));
        });
        Factor::from_fn(self.rows, rank, |row, k| entries[row * rank + k])
    }

    /// The products of [`LINES`] rows from `first` on with every column of `other`.
    #[simd]
    fn dots<S: Simd>(&self, simd: S, other: &Factor<T>, first: usize, entries: &mut [T]) {
        let starts: [usize; LINES] = std::array::from_fn(|i| (first + i).min(self.rows - 1) * self.columns);
        in_groups!(S, other.rank, few, |start, GROUP| {
            let mut sums = [[T::Vector::<S>::splat(simd, T::zero()); LINES]; GROUP];
            for (j, run) in other.runs().enumerate() {
                let mut v = sums[0];
                for i in 0..LINES {
                    v[i] = self.vector_at(simd, starts[i] + j * T::LANES);
                }
                for k in 0..GROUP {
                    let weights = run[start + k].first(simd, other.rows_in(j));
                    for i in 0..LINES {
                        sums[k][i] = v[i].mul_add(weights, sums[k][i]);
                    }
                }
            }
            for k in 0..GROUP {
                for i in 0..LINES {
                    entries[i * other.rank + start + k] = sums[k][i].reduce_sum();
                }
            }
        });
    }

    fn by_columns(&self, other: &Factor<T>) -> Factor<T> {
        let (rank, mut product) = (other.rank, Factor::zeros(self.rows, other.rank));
        let width = self.lines_in_a_task(self.rows.min(STRIP * T::LANES), rank).next_multiple_of(LINES);
        product.lanes.par_chunks_mut(STRIP * rank).enumerate().for_each(|(strip, totals)| {
            let part = |first: usize| {
                let (mut sums, columns) =
                    (vec![Lanes::default(); totals.len()], first..self.columns.min(first + width));
                vectorised!(simd => self.add_columns(simd, other, strip * STRIP, columns, &mut sums));
                sums
            };
            let parts: Vec<_> = (0..self.columns).into_par_iter().step_by(width).map(part).collect();
            vectorised!(simd => {
                for (total, sum) in parts.iter().flat_map(|part| part.iter().enumerate()) {
                    let sum = totals[total].load(simd) + sum.load(simd);
                    totals[total].store(sum);
                }
            });
        });
        product
    }

    /// Adds the share of some columns to the product's runs from `first_run` on.
    #[simd]
    fn add_columns<S: Simd>(
        &self,
        simd: S,
        other: &Factor<T>,
        first_run: usize,
        columns: Range<usize>,
        sums: &mut [Lanes<T>],
    ) {
        let (mut weights, mut starts) = ([[T::zero(); LINES]; THIN], [0; LINES]);
        for first in columns.clone().step_by(LINES) {
            for (i, column) in (first..first + LINES).enumerate() {
                starts[i] = column.min(columns.end - 1) * self.rows + first_run * T::LANES;
                for (k, weights) in weights[..other.rank].iter_mut().enumerate() {
                    weights[i] = if column < columns.end { other.get(column, k) } else { T::zero() };
                }
            }
            for (run, sums) in sums.chunks_exact_mut(other.rank).enumerate() {
                let mut v = [sums[0].load(simd); LINES];
                for i in 0..LINES {
                    v[i] = self.vector_at(simd, starts[i] + run * T::LANES);
                }
                for (sum, weights) in sums.iter_mut().zip(&weights) {
                    let mut total = sum.load(simd);
                    for i in 0..LINES {
                        total = v[i].mul_add(weights[i], total);
                    }
                    sum.store(total);
                }
            }
        }
    }

    /// The fewest lines of this length that are worth handing to another thread.
    fn lines_in_a_task(&self, length: usize, rank: usize) -> usize {
        TASK.div_ceil(length.div_ceil(T::LANES) * (rank + 2))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::random::Random;

    #[test]
    fn products_equal_ndarrays_in_either_order() {
        let mut random = Random::new(5);
        for (rows, columns, rank) in [(1, 1, 1), (3, 33, 1), (37, 301, 8), (1100, 263, 3), (17, 9000, 2), (40, 50, 9)] {
            let mut array = |shape| Array2::from_shape_simple_fn(shape, || random.uniform());
            let (v, right, left) = (array((rows, columns)), array((columns, rank)), array((rows, rank)));
            for (v, other) in [(v.view(), right), (v.t(), left)] {
                let found = Data::new(v).scaled(4.0, 0.5).times(&Factor::from_array(other.view())).to_array::<f32>();
                assert!((found / (&v / 4.0 + 0.5).dot(&other)).iter().all(|ratio| (ratio - 1.0).abs() < 1e-5));
            }
        }
    }
}
