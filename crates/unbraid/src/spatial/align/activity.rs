//! When each output of a bin is active.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use rayon::prelude::*;

use super::{Outputs, Table};
use crate::simd::{LANES, Lanes, Vector, to_shares, vectorised, weigh};

/// Each output's share of a bin's power, `E_nt / sum_j E_jt` (Sawada, Araki and Makino 2007).
///
/// Every sequence is centred and has unit norm, so the dot product of two is their correlation.
pub(super) struct Activity {
    shares: Vec<Lanes>,
    pub frames: usize,
}

impl Activity {
    pub fn of(outputs: &Outputs) -> Self {
        let mut activity = Self { shares: outputs.powers.clone(), frames: outputs.frames() };
        vectorised!(simd => activity.share(simd));
        activity
    }

    /// With the envelopes `sqrt(E_nt)` in place of the shares (Murata, Ikeda and Ziehe 2001).
    pub fn envelopes(outputs: &Outputs) -> Self {
        let (mut shares, frames) = (outputs.powers.clone(), outputs.frames());
        vectorised!(simd => {
            for row in shares.chunks_exact_mut(frames) {
                for value in &mut *row {
                    value.store(value.load(simd).sqrt());
                }
                standardise(simd, row);
            }
        });
        Self { shares, frames }
    }

    #[simd]
    fn share<S: Simd>(&mut self, simd: S) {
        to_shares(simd, &mut self.shares, self.frames, 0.0);
        for row in self.shares.chunks_exact_mut(self.frames) {
            standardise(simd, row);
        }
    }

    pub fn sources(&self) -> usize {
        self.shares.len() / self.frames
    }

    #[inline(always)]
    pub fn row(&self, output: usize) -> &[Lanes] {
        &self.shares[output * self.frames..][..self.frames]
    }
}

/// The mean activity of each source over some bands, as a row of frames for each.
#[simd]
pub(super) fn mean<S: Simd>(simd: S, activity: &[Activity], beliefs: &[Table]) -> Vec<f32> {
    let (n, frames) = (beliefs[0].size(), activity[0].frames);
    let mut sums = vec![Lanes::<f32>::default(); n * frames];
    for (activity, beliefs) in activity.iter().zip(beliefs) {
        for (source, sums) in sums.chunks_exact_mut(frames).enumerate() {
            for output in 0..n {
                let belief = beliefs[(output, source)].load(simd);
                for (sum, share) in sums.iter_mut().zip(activity.row(output)) {
                    sum.add_product(belief, share.load(simd));
                }
            }
        }
    }
    let mut means = vec![0.0; n * frames];
    for (mean, sum) in means.iter_mut().zip(&sums) {
        *mean = sum.load(simd).reduce_sum() / (LANES * activity.len()) as f32;
    }
    means
}

/// Adds to the score of each pairing the output's correlation with the source's `expected` row of frames.
#[simd]
pub(super) fn vote_for<S: Simd>(simd: S, activity: &Activity, expected: &[f32], scores: &mut Table) {
    for (source, expected) in expected.chunks_exact(activity.frames).enumerate() {
        for output in 0..scores.size() {
            scores[(output, source)].add_product(weigh(simd, activity.row(output), expected), 1.0);
        }
    }
}

/// Improves beliefs by the method of Sawada et al.: each bin follows the sources' mean activity over the whole spectrum.
pub(super) fn cluster(activity: &[Activity], mut beliefs: Vec<Table>) -> Vec<Table> {
    for _ in 0..6 {
        let mut expected = vectorised!(simd => mean(simd, activity, &beliefs));
        for row in expected.chunks_exact_mut(activity[0].frames) {
            let norm = row.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|value| *value /= norm);
        }
        beliefs.par_iter_mut().zip(activity).for_each(|(belief, activity)| {
            let mut scores = Table::zeros(belief.size());
            vectorised!(simd => vote_for(simd, activity, &expected, &mut scores));
            *belief = scores.soften(10.0);
        });
    }
    beliefs
}

/// Centres a sequence and scales it to unit norm. One that is constant but for rounding becomes nearly zero.
#[inline(always)]
pub(super) fn standardise<S: Simd>(simd: S, row: &mut [Lanes]) {
    let mut sum = Vector::splat(simd, 0.0);
    for value in &*row {
        sum += value.load(simd);
    }
    let mean = sum / row.len() as f32;
    let mut squares = (mean * sum).mul_add(1e-8, f32::MIN_POSITIVE);
    for value in &*row {
        squares += (value.load(simd) - mean) * (value.load(simd) - mean);
    }
    let scale = squares.sqrt().recip();
    for value in row {
        value.store((value.load(simd) - mean) * scale);
    }
}
