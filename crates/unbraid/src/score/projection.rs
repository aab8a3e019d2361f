//! The energy of each signal's projection on the delayed references: `c' G^-1 c`, where G is their Gram matrix.
//!
//! G is block Toeplitz, so the Schur algorithm yields the columns of its Cholesky factor C one block at a time, in
//! O(n²) operations and O(n) memory. Then `c' G^-1 c = |C^-1 c|²`. The solve is direct because iterative ones err by
//! decibels on tonal references.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::{Correlations, TAPS};
use crate::simd::vectorised;
use crate::{Error, Result};

/// The projections' energies, for each signal.
pub(super) struct Projections {
    /// On the channels of all sources.
    pub all: Vec<f64>,
    /// On the channels of each source.
    pub own: Vec<Vec<f64>>,
}

impl Projections {
    /// Each source has so many `channels`. A silent one spans nothing.
    pub fn solve(correlations: &Correlations, channels: usize) -> Result<Self> {
        let energies = correlations.energies().0;
        let references: Vec<usize> = (0..energies.len()).filter(|&i| energies[i] > 0.0).collect();
        let mut sets: Vec<&[usize]> = references.chunk_by(|&a, &b| a / channels == b / channels).collect();
        sets.push(&references);
        // References that are copies of each other, as in a panned source, make G singular. The least loading of its
        // diagonal that rounding does not overcome is used.
        let solve = |set: &&[usize]| {
            let attempt = |loading| vectorised!(simd => project(simd, correlations, set, loading));
            [1e-12, 1e-10, 1e-8].into_iter().find_map(attempt).ok_or(Error::Unscorable)
        };
        let mut own: Vec<_> = sets.par_iter().map(solve).collect::<Result<_>>()?;
        Ok(Self { all: own.pop().expect("the last set is all references"), own })
    }
}

/// With rows in the order (lag, reference), `G - Z G Z' = U U' - V V'` for the shift Z by one lag. Each step rotates the
/// columns until the leading block of V is zero, while that of U stays triangular. U is then a block column of C.
#[simd]
fn project<S: Simd>(_simd: S, correlations: &Correlations, set: &[usize], loading: f64) -> Option<Vec<f64>> {
    let (r, rows) = (set.len(), set.len() * TAPS);
    let scales: Vec<f64> = set.iter().map(|&i| correlations.among(i, i, 0).sqrt().recip()).collect();
    let entry = |row: usize, j: usize| {
        let value = correlations.among(set[row % r], set[j], (row / r) as isize) * scales[row % r] * scales[j];
        if row == j { value + loading } else { value }
    };
    let target = |signal: usize, row: usize| correlations.with_signal(set[row % r], signal)[row / r] * scales[row % r];
    let mut u: Vec<Vec<f64>> = (0..r).map(|j| (0..rows).map(|row| entry(row, j)).collect()).collect();
    let mut energies = vec![0.0; correlations.energies().1.len()];
    let mut targets: Vec<Vec<f64>> =
        (0..energies.len()).map(|s| (0..rows).map(|row| target(s, row)).collect()).collect();

    // The first block column of C, by Cholesky's method.
    for j in 0..r {
        let (done, rest) = u.split_at_mut(j);
        for earlier in &*done {
            subtract(&mut rest[0], earlier[j], earlier);
        }
        let pivot = Some(rest[0][j]).filter(|&pivot| pivot > 0.0)?.sqrt();
        rest[0].iter_mut().for_each(|value| *value /= pivot);
        rest[0][..j].fill(0.0);
    }
    let mut v = u.clone();

    // U moves down by one block in each step. Its storage stays, and the windows on V and the targets move instead.
    for start in (0..rows).step_by(r) {
        let live = rows - start;
        for j in 0..r {
            if start > 0 {
                let (first, later) = v.split_first_mut().expect("there is a reference");
                for other in later {
                    rotate(&mut first[start + j..], &mut other[start + j..]);
                }
                rotate_hyperbolically(&mut u[j][j..live], &mut first[start + j..])?;
            }
            for (target, energy) in targets.iter_mut().zip(&mut energies) {
                let share = target[start + j] / u[j][j];
                *energy += share * share;
                subtract(&mut target[start + j..], share, &u[j][j..live]);
            }
        }
    }
    Some(energies)
}

/// `from -= share column`
#[inline(always)]
fn subtract(from: &mut [f64], share: f64, column: &[f64]) {
    for (from, value) in from.iter_mut().zip(column) {
        *from -= share * value;
    }
}

/// The Givens rotation that makes `b[0]` zero.
#[inline(always)]
fn rotate(a: &mut [f64], b: &mut [f64]) {
    if b[0] != 0.0 {
        let norm = a[0].hypot(b[0]);
        let (cos, sin) = (a[0] / norm, b[0] / norm);
        for (a, b) in a.iter_mut().zip(b) {
            (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
        }
    }
}

/// The hyperbolic rotation that makes `b[0]` zero, in its stable mixed form. There is none if G is not positive definite.
#[inline(always)]
fn rotate_hyperbolically(a: &mut [f64], b: &mut [f64]) -> Option<()> {
    let slope = Some(b[0] / a[0]).filter(|slope| slope.abs() < 1.0)?;
    let shrink = ((1.0 - slope) * (1.0 + slope)).sqrt();
    let stretch = shrink.recip();
    for (a, b) in a.iter_mut().zip(b) {
        *a = (*a - slope * *b) * stretch;
        *b = shrink * *b - slope * *a;
    }
    Some(())
}
