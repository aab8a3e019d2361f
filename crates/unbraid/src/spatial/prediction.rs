//! Weighted least-squares prediction of one frame from earlier ones, in each bin.
//!
//! Overlapping frames and close microphones make its equations nearly singular, so they are in `f64`, half a band at a time.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::signal::Tile;
use crate::simd::{Complex, ComplexLanes, Lanes, Wide, in_groups, vectorised};

type Row = [ComplexLanes<f64>];

/// Frames are summed in runs of this many, which stay in the cache.
const RUN: usize = 32;

/// One half of a tile's bins, as rows of frames.
pub(super) fn rows_of(tile: &Tile, half: usize) -> Vec<ComplexLanes<f64>> {
    let mut rows = vec![ComplexLanes::default(); tile.values.len()];
    vectorised!(simd => {
        for (to, from) in rows.iter_mut().zip(&tile.values) {
            to.store(from.half(simd, half));
        }
    });
    rows
}

/// The predictors: each of some rows at each of some delays, with zeros before the first frame.
pub(super) struct Past {
    padded: Vec<ComplexLanes<f64>>,
    /// Where each predictor begins in `padded`, row after row.
    starts: Vec<usize>,
    frames: usize,
    taps: usize,
}

impl Past {
    pub fn new(rows: &Row, frames: usize, delays: Range<usize>) -> Self {
        let (mut padded, mut starts) = (Vec::new(), Vec::new());
        for row in rows.chunks_exact(frames) {
            padded.resize(padded.len() + delays.end, ComplexLanes::default());
            starts.extend(delays.clone().map(|delay| padded.len() - delay));
            padded.extend(row);
        }
        Self { padded, starts, frames, taps: delays.len() }
    }

    /// For each row x of `targets`, the filter g that minimises `sum_t weight_t |x_t - g · p_t|²` plus a penalty on each
    /// `|g_i|²`: `absolute`, and `relative` times that predictor's weighted energy.
    pub fn fit(
        &self,
        targets: &Row,
        weights: &[Lanes<f64>],
        absolute: &Lanes<f64>,
        relative: f64,
    ) -> Vec<ComplexLanes<f64>> {
        let size = self.starts.len();
        let rows: Vec<&Row> = self
            .starts
            .iter()
            .map(|&start| &self.padded[start..][..self.frames])
            .chain(targets.chunks_exact(self.frames))
            .collect();
        let mut moments = vec![ComplexLanes::default(); rows.len() * size];
        vectorised!(simd => add_moments(simd, &rows, weights, size, &mut moments));
        vectorised!(simd => solve(simd, size, absolute, relative, &mut moments));
        moments.split_off(size * size)
    }

    /// Adds `sign` times what some of the rows contribute to a filter's prediction.
    pub fn add(&self, filter: &Row, rows: Range<usize>, sign: f64, out: &mut Row) {
        vectorised!(simd => {
            for i in rows.start * self.taps..rows.end * self.taps {
                let tap = filter[i].load(simd).scaled(Wide::splat(simd, sign));
                for (out, past) in out.iter_mut().zip(&self.padded[self.starts[i]..]) {
                    out.store(out.load(simd).plus(tap, past.load(simd)));
                }
            }
        });
    }
}

/// Entry (i, j) gets `sum_t weight_t rows_i conj(rows_j)`, for j up to i and below `size`.
#[simd]
fn add_moments<S: Simd>(simd: S, rows: &[&Row], weights: &[Lanes<f64>], size: usize, moments: &mut Row) {
    let mut weighted = [ComplexLanes::<f64>::default(); RUN];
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

/// Factorises the first `size` rows as `L L^H`, and replaces each later row c by the g for which `g L L^H = c`.
#[simd]
fn solve<S: Simd>(simd: S, size: usize, absolute: &Lanes<f64>, relative: f64, rows: &mut Row) {
    for i in 0..rows.len() / size {
        let (above, row) = rows.split_at_mut(i * size);
        for j in 0..size.min(i + 1) {
            let (own, mut rest) = (row[j].load(simd), row[j].load(simd));
            for k in 0..j {
                let other = if j == i { &row[k] } else { &above[j * size + k] };
                rest = rest.plus(-row[k].load(simd), other.load(simd).conj());
            }
            // The diagonal holds its reciprocals.
            row[j].store(if j == i {
                let loading = own.re.mul_add(relative + 1e-13, absolute.load(simd));
                Complex::real((rest.re.max(0.0) + loading).sqrt().recip())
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
