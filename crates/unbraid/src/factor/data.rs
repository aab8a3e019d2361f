//! The matrix V, read in place one square at a time.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::columns::{PASS, TASK};
use super::{Divergence, Factor, Sums, sums};
use crate::simd::{LANES, Lanes, Real, in_groups, transpose, vectorised};

/// The runs of rows that are worked on together.
pub(super) const BLOCK: usize = 2;
/// Loading a vector of the matrix takes about as long as this many multiply-adds.
const LOADING: usize = 12;

/// The entries `gain x + offset` of a borrowed matrix. The offset is added to the model too.
///
/// Everything here is for the factor that has a row for each row of the data, called `own`. For the other factor, use
/// the transpose.
#[derive(Clone, Copy)]
pub(crate) struct Data<'a, T: Real = f32> {
    values: &'a [T],
    pub rows: usize,
    pub columns: usize,
    /// Whether it is the columns that are contiguous.
    pub(super) column_major: bool,
    pub gain: T,
    pub offset: T,
}

impl<'a, T: Real> Data<'a, T> {
    /// The matrix as it is. Its rows or its columns must be contiguous.
    pub fn new(matrix: ArrayView2<'a, T>) -> Self {
        let (rows, columns) = matrix.dim();
        let values = matrix.to_slice().or(matrix.reversed_axes().to_slice()).expect("the matrix is contiguous");
        Self { values, rows, columns, column_major: !matrix.is_standard_layout(), gain: T::one(), offset: T::zero() }
    }

    /// The matrix divided by `scale`, so that the floors can be constants, and raised by `offset`.
    pub fn scaled(self, scale: f64, offset: f64) -> Self {
        Self { gain: T::of(scale.recip()), offset: T::of(offset), ..self }
    }

    /// The matrix divided by its mean, and raised by `offset`.
    pub fn normalised(self, offset: f64) -> Self {
        self.scaled(self.mean_of(|v| v).max(1e-30), offset)
    }

    pub fn without_offset(self) -> Self {
        Self { offset: T::zero(), ..self }
    }

    /// The transpose.
    pub fn t(self) -> Self {
        Self { rows: self.columns, columns: self.rows, column_major: !self.column_major, ..self }
    }

    pub fn get(&self, row: usize, column: usize) -> T {
        let place = if self.column_major { column * self.rows + row } else { row * self.columns + column };
        self.values[place] * self.gain + self.offset
    }

    /// The mean of `term` over the entries.
    pub fn mean_of(&self, term: impl Fn(f64) -> f64 + Sync) -> f64 {
        let (gain, offset): (f64, f64) = (self.gain.into(), self.offset.into());
        let of = |x: T| term(x.into() * gain + offset);
        let total = |chunk: &[T]| {
            let ((runs, rest), mut sums) = (chunk.as_chunks::<8>(), [0.0; 8]);
            vectorised!(_simd => runs.iter().for_each(|run| (0..8).for_each(|i| sums[i] += of(run[i]))));
            sums.into_iter().chain(rest.iter().map(|&x| of(x))).sum::<f64>()
        };
        self.values.par_chunks(1 << 16).map(total).collect::<Vec<_>>().iter().sum::<f64>() / self.values.len() as f64
    }

    /// `V other`
    pub fn times(&self, other: &Factor<T>) -> Factor<T> {
        if let Some(product) = self.times_thin(other) {
            return product;
        }
        let mut product = Factor::zeros(self.rows, other.rank);
        let blocks = product.lanes.par_chunks_mut((BLOCK * other.rank).max(1)).enumerate();
        blocks.with_min_len(self.blocks_in_a_task(other.rank)).for_each(|(index, out)| {
            vectorised!(simd => self.add_product(simd, other, index * BLOCK, out));
        });
        product
    }

    /// Adds `V other` to the runs of one block. They share each entry of `other`, and their sums stay in registers
    /// for several squares.
    #[simd]
    pub(super) fn add_product<S: Simd>(&self, simd: S, other: &Factor<T>, first_run: usize, out: &mut [Lanes<T>]) {
        const DEPTH: usize = 4;
        let (mut squares, mut lines) = ([[[Lanes::default(); LANES]; BLOCK]; DEPTH], [Lanes::default(); LANES]);
        let (rank, runs) = (other.rank, other.len.div_ceil(T::LANES));
        for first in (0..runs).step_by(DEPTH) {
            let strip = first..runs.min(first + DEPTH);
            for run in 0..out.len() / rank {
                for (j, squares) in strip.clone().zip(&mut squares) {
                    self.load(simd, [first_run + run, j, DEPTH], &mut squares[run], &mut lines);
                }
            }
            in_groups!(S, out.len() / rank, [2] else [], |run, RUNS| {
                in_groups!(S, rank, [12, 8, 4] else [6, 4, 3, 2], |start, GROUP| {
                    let mut totals = [[T::Vector::<S>::splat(simd, T::zero()); GROUP]; RUNS];
                    for (j, squares) in strip.clone().zip(&squares) {
                        let rows = std::array::from_fn(|i| &squares[run + i][..other.rows_in(j)]);
                        let entries = &other.run(j)[start..start + GROUP];
                        sums::add_products::<S, T, RUNS, GROUP>(simd, rows, entries, &mut totals);
                    }
                    for i in 0..RUNS {
                        let sums = &mut out[(run + i) * rank + start..][..GROUP];
                        for k in 0..GROUP {
                            sums[k].store(sums[k].load(simd) + totals[i][k]);
                        }
                    }
                })
            });
        }
    }

    /// The sums for the columns of `own` from `first` on. With a unit L, the denominators are left at zero.
    pub(super) fn sums(
        &self,
        divergence: impl Divergence,
        own: &Factor<T>,
        other: &Factor<T>,
        first: usize,
    ) -> Sums<T> {
        let (runs, width) = (self.rows.div_ceil(T::LANES), other.rank - first);
        let mut sums: Sums<T> = rayon::iter::repeat_n(Default::default(), runs * width).with_min_len(PASS).collect();
        let blocks = sums.par_chunks_mut((BLOCK * width).max(1)).enumerate();
        blocks.with_min_len(self.blocks_in_a_task(other.rank)).for_each(|(index, sums)| {
            vectorised!(simd => self.add_sums(simd, divergence, own, other, index * BLOCK, width, sums));
        });
        sums
    }

    /// `sum d(V | own other')`
    pub(super) fn cost(&self, divergence: impl Divergence, own: &Factor<T>, other: &Factor<T>) -> f64 {
        if self.column_major {
            return self.t().cost(divergence, other, own);
        }
        // Each run of `other` has the columns in its lanes, so the rows need no transposing.
        let runs = (0..self.rows.div_ceil(T::LANES)).into_par_iter();
        let runs = runs.with_min_len(TASK.div_ceil(self.columns * (other.rank + LOADING)));
        let costs = runs.map(|run| vectorised!(simd => self.t().cost_of_run(simd, divergence, other, own, run)));
        costs.collect::<Vec<_>>().iter().sum()
    }

    /// The fewest blocks that are worth handing to another thread.
    pub(super) fn blocks_in_a_task(&self, rank: usize) -> usize {
        TASK.div_ceil(BLOCK * self.columns * (rank + LOADING))
    }

    /// Adds to the sums of one block, which has `width` of them for each run.
    #[simd]
    #[expect(clippy::too_many_arguments, reason = "a kernel")]
    fn add_sums<S: Simd, D: Divergence>(
        &self,
        simd: S,
        divergence: D,
        own: &Factor<T>,
        other: &Factor<T>,
        first_run: usize,
        width: usize,
        sums: &mut [[Lanes<T>; 2]],
    ) {
        let ([mut square, mut lines], mut terms) = ([[Lanes::default(); LANES]; 2], sums::Terms::default());
        let divergence = Raised(divergence, self.offset.into());
        for (j, others) in other.runs().enumerate() {
            for (i, sums) in (first_run..).zip(sums.chunks_exact_mut(width)) {
                self.load(simd, [i, j, 1], &mut square, &mut lines);
                sums::square(simd, divergence, &square[..other.rows_in(j)], own.run(i), others, &mut terms, sums);
            }
        }
    }

    /// The cost of one run of columns.
    #[simd]
    fn cost_of_run<S: Simd, D: Divergence>(
        &self,
        simd: S,
        divergence: D,
        own: &Factor<T>,
        other: &Factor<T>,
        j: usize,
    ) -> f64 {
        let ([mut square, mut lines, mut model], mut totals) = ([[Lanes::default(); LANES]; 3], [0.0; LANES]);
        let model = &mut model[..other.rows_in(j)];
        for (i, run) in own.runs().enumerate() {
            self.load(simd, [i, j, 1], &mut square, &mut lines);
            sums::model(
                simd,
                run,
                other.run(j),
                model,
                #[inline(always)]
                |r| r + self.offset,
            );
            let mut sum = Lanes::<T>::default();
            for (v, r) in square.iter().zip(&*model) {
                sum.store(sum.load(simd) + divergence.cost(v.load(simd), r.load(simd)));
            }
            sum.add_to(own.rows_in(i), &mut totals);
        }
        totals.iter().sum()
    }

    /// Fills `square` with run i of the rows, in its lanes, for each column of run j. The next turn is for run
    /// `j + step`. `lines` is working memory.
    #[inline(always)]
    fn load<S: Simd>(
        &self,
        simd: S,
        [i, j, step]: [usize; 3],
        square: &mut [Lanes<T>; LANES],
        lines: &mut [Lanes<T>; LANES],
    ) {
        let ((total, line), (length, place)) =
            if self.column_major { ((self.columns, j), (self.rows, i)) } else { ((self.rows, i), (self.columns, j)) };
        let (count, start) = (T::LANES.min(total - line * T::LANES), (line * length + place) * T::LANES);
        // Sixteen lines at once are more than the processor foresees, and waiting for them took a third of the time.
        let ahead = if self.column_major { step * T::LANES * length } else { 4 * T::LANES };
        for n in 0..count {
            branches::prefetch_read_data::<T, 0>(self.values.as_ptr().wrapping_add(start + n * length + ahead));
            if self.column_major { &mut square[n] } else { &mut lines[n] }
                .store(self.vector_at(simd, start + n * length));
        }
        if !self.column_major {
            transpose(simd, &lines[..count], square);
        }
    }

    /// The entries from a place in memory on. Lanes past the end of its line hold other entries of the matrix.
    #[inline(always)]
    pub(super) fn vector_at<S: Simd>(&self, simd: S, place: usize) -> T::Vector<S> {
        let vector = match self.values.get(place..place + T::LANES) {
            Some(values) => T::Vector::<S>::from_slice(simd, values),
            None => self.last_from(place).load(simd),
        };
        vector.mul_add(self.gain, self.offset)
    }

    #[cold]
    fn last_from(&self, place: usize) -> Lanes<T> {
        Lanes::from_fn(|lane| self.values[(place + lane).min(self.values.len() - 1)])
    }
}

/// A divergence whose model is `B H + offset`.
#[derive(Clone, Copy)]
struct Raised<D>(D, f64);

impl<D: Divergence> Divergence for Raised<D> {
    const UNIT_LOWER: bool = D::UNIT_LOWER;

    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        self.0.terms(v, r + T::of(self.1))
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        self.0.cost(v, r + T::of(self.1))
    }
}
