//! Weighted least-squares prediction of one frame from earlier ones, in each bin.
//!
//! Overlapping frames and close microphones make its equations nearly singular, so without much loading they need
//! `f64`, half a band at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::simd::{Complex, ComplexLanes, Lanes, Real, in_groups, vectorised};

type Row<T> = [ComplexLanes<T>];

/// Frames are summed in runs of this many, which stay in the cache.
const RUN: usize = 32;

/// The predictors: each of some rows at each of some delays, with zeros before the first frame.
#[derive(Default)]
pub(super) struct Past<T: Real> {
    padded: Vec<ComplexLanes<T>>,
    /// Where each predictor begins in `padded`, row after row.
    starts: Vec<usize>,
    frames: usize,
    taps: usize,
}

/// The normal equations of a fit: a row of weighted products with the predictors for each predictor, and then for each
/// target.
pub(super) struct Moments<T: Real> {
    values: Vec<ComplexLanes<T>>,
    size: usize,
}

impl<T: Real> Past<T> {
    pub fn new(rows: &Row<T>, frames: usize, delays: Range<usize>) -> Self {
        let mut past = Self::default();
        past.fill(1, rows.chunks_exact(frames), delays);
        past
    }

    /// Takes the predictors of every so many frames, from the first on.
    pub fn fill<'a>(&mut self, stride: usize, rows: impl Iterator<Item = &'a Row<T>>, delays: Range<usize>) {
        let Self { padded, starts, frames, taps } = self;
        padded.clear();
        starts.clear();
        for row in rows {
            (*frames, *taps) = (row.len().div_ceil(stride), delays.len());
            let phase = |phase: usize| {
                padded.resize(padded.len() + delays.end, ComplexLanes::default());
                let start = padded.len();
                padded.extend(row[phase..].chunks(stride).map(|frames| frames[0]));
                start
            };
            let phases: Vec<usize> = (0..stride).map(phase).collect();
            starts.extend(
                delays.clone().map(|delay| phases[(stride - delay % stride) % stride] - delay.div_ceil(stride)),
            );
        }
    }

    pub fn moments(&self, targets: &Row<T>, weights: &[Lanes<T>]) -> Moments<T> {
        let size = self.starts.len();
        let predictors = self.starts.iter().map(|&start| &self.padded[start..][..self.frames]);
        let rows: Vec<&Row<T>> = predictors.chain(targets.chunks_exact(self.frames)).collect();
        let mut values = vec![ComplexLanes::default(); rows.len() * size];
        vectorised!(simd => add_moments(simd, &rows, weights, size, &mut values));
        Moments { values, size }
    }

    /// [`Moments::solve`] with a penalty of `absolute`, and `relative` times each predictor's weighted energy.
    pub fn fit(
        &self,
        targets: &Row<T>,
        weights: &[Lanes<T>],
        absolute: &Lanes<T>,
        relative: f64,
    ) -> Vec<ComplexLanes<T>> {
        let moments = self.moments(targets, weights);
        moments.solve(|i| Lanes::from_fn(|lane| moments.energy(i)[lane] * T::of(relative + 1e-13) + absolute[lane]))
    }

    /// Adds `sign` times what some of the rows contribute to a filter's prediction.
    pub fn add(&self, filter: &Row<T>, rows: Range<usize>, sign: f64, out: &mut Row<T>) {
        let taps = rows.start * self.taps..rows.end * self.taps;
        vectorised!(simd => add_taps(simd, (&filter[taps.clone()], sign), &self.padded, &self.starts[taps], out));
    }
}

impl<T: Real> Moments<T> {
    /// A predictor's weighted energy.
    pub fn energy(&self, i: usize) -> &Lanes<T> {
        &self.values[i * self.size + i].re
    }

    /// The first target's products with the predictors.
    pub fn products(&self) -> &Row<T> {
        &self.values[self.size * self.size..][..self.size]
    }

    /// For each target x, the filter g that minimises `sum_t weight_t |x_t - g · p_t|² + sum_i penalty(i) |g_i|²`.
    pub fn solve(&self, penalty: impl Fn(usize) -> Lanes<T>) -> Vec<ComplexLanes<T>> {
        let (mut rows, penalties) = (self.values.clone(), Vec::from_iter((0..self.size).map(penalty)));
        vectorised!(simd => solve(simd, &penalties, &mut rows));
        rows.split_off(self.size * self.size)
    }
}

#[simd]
fn add_taps<S: Simd, T: Real>(
    simd: S,
    (filter, sign): (&Row<T>, f64),
    padded: &Row<T>,
    starts: &[usize],
    out: &mut Row<T>,
) {
    in_groups!(S, filter.len(), few, |first, GROUP| {
        let (mut taps, mut pasts) = ([Complex::splat(simd, 0.0); GROUP], [padded; GROUP]);
        for g in 0..GROUP {
            taps[g] = filter[first + g].load(simd) * Complex::splat(simd, sign);
            pasts[g] = &padded[starts[first + g]..][..out.len()];
        }
        for (t, out) in out.iter_mut().enumerate() {
            let mut sum = out.load(simd);
            for g in 0..GROUP {
                sum = sum.plus(taps[g], pasts[g][t].load(simd));
            }
            out.store(sum);
        }
    });
}

/// Entry (i, j) gets `sum_t weight_t rows_i conj(rows_j)`, for j up to i and below `size`.
#[simd]
fn add_moments<S: Simd, T: Real>(simd: S, rows: &[&Row<T>], weights: &[Lanes<T>], size: usize, moments: &mut Row<T>) {
    let mut weighted = [ComplexLanes::<T>::default(); RUN];
    for (start, weights) in (0..).step_by(RUN).zip(weights.chunks(RUN)) {
        let weighted = &mut weighted[..weights.len()];
        for (i, moments) in moments.chunks_exact_mut(size).enumerate() {
            for ((to, value), weight) in weighted.iter_mut().zip(&rows[i][start..]).zip(weights) {
                to.store(value.load(simd).scaled(weight.load(simd)));
            }
            in_groups!(S, size.min(i + 1), few, |first, GROUP| {
                let (mut sums, mut others) = ([Complex::splat(simd, 0.0); GROUP], [&weighted[..]; GROUP]);
                for g in 0..GROUP {
                    (sums[g], others[g]) = (moments[first + g].load(simd), &rows[first + g][start..][..weighted.len()]);
                }
                for t in 0..weighted.len() {
                    for g in 0..GROUP {
                        sums[g] = sums[g].plus(weighted[t].load(simd), others[g][t].load(simd).conj());
                    }
                }
                for g in 0..GROUP {
                    moments[first + g].store(sums[g]);
                }
            });
        }
    }
}

/// Factorises the predictors' rows, with their penalties, as `L L^H`, and replaces each later row c by the g for which
/// `g L L^H = c`.
#[simd]
fn solve<S: Simd, T: Real>(simd: S, penalties: &[Lanes<T>], rows: &mut Row<T>) {
    let size = penalties.len();
    for i in 0..rows.len() / size {
        let (above, row) = rows.split_at_mut(i * size);
        for j in 0..size.min(i + 1) {
            let mut rest = row[j].load(simd);
            for k in 0..j {
                let other = if j == i { &row[k] } else { &above[j * size + k] };
                rest = rest.plus(-row[k].load(simd), other.load(simd).conj());
            }
            // The diagonal holds its reciprocals.
            row[j].store(if j == i {
                Complex::real((rest.re.max(T::zero()) + penalties[j].load(simd)).sqrt().recip())
            } else {
                rest.scaled(above[j * size + j].re.load(simd))
            });
        }
        for j in (0..if i < size { 0 } else { size }).rev() {
            let mut rest = row[j].load(simd);
            for k in j + 1..size {
                rest = rest.plus(-row[k].load(simd), above[k * size + j].load(simd));
            }
            row[j].store(rest.scaled(above[j * size + j].re.load(simd)));
        }
    }
}
