//! The vote of nearby bins, and of the whole spectrum: a source tends to be active in all of them at once.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::activity::{mean, vote_for};
use super::{Activity, Table};
use crate::simd::{LANES, Lanes, Vector, correlate, vectorised};

/// Bins this close are linked one by one, more weakly with distance.
const REACH: usize = 8;
/// The spectrum is cut into this many ranges. A bin hears the mean of its own range and the two beside it.
const RANGES: usize = 48;
/// How much a linked bin, the nearby ranges and the whole spectrum count.
const LINK_WEIGHT: f32 = 3.0;
const RANGE_WEIGHT: f32 = 10.0;
const OVERALL_WEIGHT: f32 = 8.0;

/// For each band, the weighted correlation of output n with output k at each offset, in the order (offset, k, n).
pub(super) struct Neighbours(Vec<Vec<Lanes>>);

/// The bins of a band with those of the bands below and above.
type Strip = [f32; 3 * LANES];

#[inline(always)]
fn strip([below, own, above]: [&Lanes; 3]) -> Strip {
    let mut strip = [0.0; 3 * LANES];
    strip[..LANES].copy_from_slice(below);
    strip[LANES..2 * LANES].copy_from_slice(own);
    strip[2 * LANES..].copy_from_slice(above);
    strip
}

/// Where each offset starts in a [`Strip`].
#[inline(always)]
fn starts() -> impl Iterator<Item = usize> {
    (LANES - REACH..LANES).chain(LANES + 1..LANES + REACH + 1)
}

impl Neighbours {
    pub fn link(activity: &[Activity]) -> Self {
        let links = |index| vectorised!(simd => link(simd, activity, index));
        Self((0..activity.len()).into_par_iter().map(links).collect())
    }

    /// Adds to each pairing's score how well that output correlates with what the other bins believe that source to be.
    pub fn vote(&self, activity: &[Activity], beliefs: &[Table], scores: &mut [Table]) {
        let width = activity.len().div_ceil(RANGES);
        let ranges = activity.par_chunks(width).zip(beliefs.par_chunks(width));
        let means: Vec<_> =
            ranges.map(|(activity, beliefs)| vectorised!(simd => mean(simd, activity, beliefs))).collect();
        let average = |means: &[Vec<f32>], weight: f32, sum: &mut [f32]| {
            for mean in means {
                sum.iter_mut().zip(mean).for_each(|(sum, value)| *sum += value * (weight / means.len() as f32));
            }
        };
        let mut overall = vec![0.0; means[0].len()];
        average(&means, OVERALL_WEIGHT, &mut overall);
        scores.par_chunks_mut(width).enumerate().for_each(|(range, scores)| {
            let mut expected = overall.clone();
            average(&means[range.saturating_sub(1)..means.len().min(range + 2)], RANGE_WEIGHT, &mut expected);
            for (index, scores) in (range * width..).zip(scores) {
                vectorised!(simd => vote(simd, &activity[index], &expected, &self.0[index], beliefs, index, scores));
            }
        });
    }
}

#[simd]
fn link<S: Simd>(simd: S, activity: &[Activity], index: usize) -> Vec<Lanes> {
    let own = &activity[index];
    let n = own.sources();
    let mut links = vec![Lanes::default(); 2 * REACH * n * n];
    let mut strips = vec![[0.0; 3 * LANES]; own.frames];
    for k in 0..n {
        // The beliefs beyond both ends are zero, so any band will do there.
        let [below, above] = [index.saturating_sub(1), (index + 1).min(activity.len() - 1)].map(|i| activity[i].row(k));
        for t in 0..own.frames {
            strips[t] = strip([&below[t], &own.row(k)[t], &above[t]]);
        }
        for (offset, start) in starts().enumerate() {
            for output in 0..n {
                let correlation = correlate(
                    simd,
                    own.row(output),
                    &strips,
                    #[inline(always)]
                    |strip| Vector::from_slice(simd, &strip[start..start + LANES]),
                );
                links[(offset * n + k) * n + output]
                    .store(correlation.max(0.0) * LINK_WEIGHT / start.abs_diff(LANES) as f32);
            }
        }
    }
    links
}

#[simd]
fn vote<S: Simd>(
    simd: S,
    activity: &Activity,
    expected: &[f32],
    links: &[Lanes],
    beliefs: &[Table],
    index: usize,
    scores: &mut Table,
) {
    let (n, none) = (scores.size(), Lanes::default());
    vote_for(simd, activity, expected, scores);
    for source in 0..n {
        for k in 0..n {
            let of = |band: usize| beliefs.get(band).map_or(&none, |beliefs| &beliefs[(k, source)]);
            let strip = strip([of(index.wrapping_sub(1)), of(index), of(index + 1)]);
            for output in 0..n {
                let mut sum = scores[(output, source)].load(simd);
                for (offset, start) in starts().enumerate() {
                    let belief = Vector::from_slice(simd, &strip[start..start + LANES]);
                    sum = belief.mul_add(links[(offset * n + k) * n + output].load(simd), sum);
                }
                scores[(output, source)].store(sum);
            }
        }
    }
}
