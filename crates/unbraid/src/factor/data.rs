//! The matrix V, read in place one square at a time.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::ArrayView2;
use rayon::prelude::*;

use super::columns::{PASS, TASK};
use super::divergence::Euclidean;
use super::{Divergence, Factor, Sums, sums};
use crate::simd::{LANES, Lanes, Real, transpose, vectorised};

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
    column_major: bool,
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
        let sums = self.sums(Euclidean, &Factor::zeros(self.rows, 0), other, 0);
        Factor { lanes: sums.iter().map(|[numerator, _]| *numerator).collect(), len: self.rows, rank: other.rank }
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
        let block = self.block();
        let blocks = sums.par_chunks_mut((block * width).max(1)).enumerate();
        blocks.with_min_len(TASK.div_ceil(block * self.columns * other.rank + 1)).for_each(|(index, sums)| {
            vectorised!(simd => self.add_sums(simd, divergence, own, other, index * block, width, sums));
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
        let runs = runs.with_min_len(TASK.div_ceil(self.columns * other.rank + 1));
        let costs = runs.map(|run| vectorised!(simd => self.t().cost_of_run(simd, divergence, other, own, run)));
        costs.collect::<Vec<_>>().iter().sum()
    }

    /// The runs of rows that one task takes: several where they are neighbours in memory. It cannot change a result.
    fn block(&self) -> usize {
        let (runs, threads) = (self.rows.div_ceil(T::LANES), rayon::current_num_threads());
        if self.column_major { runs.div_ceil(threads * runs.div_ceil(8 * threads)) } else { 1 }
    }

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
        let (mut squares, divergence) = ([[Lanes::default(); LANES]; 2], Raised(divergence, self.offset.into()));
        for (j, others) in other.runs().enumerate() {
            for (i, sums) in (first_run..).zip(sums.chunks_exact_mut(width)) {
                self.load(simd, i, j, &mut squares);
                sums::square(simd, divergence, &squares[0][..other.rows_in(j)], own.run(i), others, sums);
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
        let (mut squares, mut model, mut total) = ([[Lanes::default(); LANES]; 2], [Lanes::default(); LANES], 0.0);
        let model = &mut model[..other.rows_in(j)];
        for (i, run) in own.runs().enumerate() {
            self.load(simd, i, j, &mut squares);
            sums::model(
                simd,
                run,
                other.run(j),
                model,
                #[inline(always)]
                |r| r + self.offset,
            );
            let mut sum = Lanes::<T>::default();
            for (v, r) in squares[0].iter().zip(&*model) {
                sum.store(sum.load(simd) + divergence.cost(v.load(simd), r.load(simd)));
            }
            total += sum.total(own.rows_in(i));
        }
        total
    }

    /// Fills `square` with run i of the rows, in its lanes, for each column of run j. `lines` is working memory.
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, i: usize, j: usize, [square, lines]: &mut [[Lanes<T>; LANES]; 2]) {
        let ((total, line), (length, place)) =
            if self.column_major { ((self.columns, j), (self.rows, i)) } else { ((self.rows, i), (self.columns, j)) };
        let (count, width) = (T::LANES.min(total - line * T::LANES), T::LANES.min(length - place * T::LANES));
        let values = &self.values[(line * length + place) * T::LANES..];
        // Sixteen lines at once are more than the processor foresees, and waiting for them took a third of the time.
        let ahead = if self.column_major { T::LANES * length } else { 3 * T::LANES };
        for n in 0..count {
            let values = &values[n * length..];
            branches::prefetch_read_data::<T, 0>(values.as_ptr().wrapping_add(ahead));
            let vector = if width == T::LANES {
                T::Vector::<S>::from_slice(simd, &values[..T::LANES])
            } else {
                Lanes::from_fn(|lane| values[lane.min(width - 1)]).load(simd)
            };
            if self.column_major { &mut square[n] } else { &mut lines[n] }
                .store(vector.mul_add(self.gain, self.offset));
        }
        if !self.column_major {
            transpose(simd, &lines[..count], square);
        }
    }
}

/// A divergence whose model is `B H + offset`.
#[derive(Clone, Copy)]
struct Raised<D>(D, f64);

impl<D: Divergence> Divergence for Raised<D> {
    const UNIT_LOWER: bool = D::UNIT_LOWER;
    const MODEL: bool = D::MODEL;

    #[inline(always)]
    fn terms<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> [V; 2] {
        self.0.terms(v, r + T::of(self.1))
    }

    #[inline(always)]
    fn cost<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(self, v: V, r: V) -> V {
        self.0.cost(v, r + T::of(self.1))
    }
}
