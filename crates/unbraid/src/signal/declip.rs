//! Estimates what clipping cut off, by autoregressive interpolation (Janssen, Veldhuis and Vries 1986).
//!
//! Clipping distorts each microphone in its own way, so no demixing can undo it.

use faer::linalg::solvers::Solve;
use faer::{Mat, Side};
use rayon::prelude::*;

use super::sum_over;

/// The stretch that one model describes, in seconds, of which the middle half is repaired.
const FRAME: f64 = 0.128;
const ORDER: usize = 160;
const ROUNDS: usize = 3;
/// With more clipped samples than this, a stretch is left as it is.
const MOST: usize = 400;

/// Replaces the samples that lie at the lower or the upper limit.
pub(crate) fn declip(samples: &mut [f32], limits: [Option<f32>; 2], rate: u32) {
    let hop = ((FRAME / 2.0 * f64::from(rate)) as usize).max(3 * ORDER);
    let original = samples.to_vec();
    samples.par_chunks_mut(hop).enumerate().for_each(|(index, out)| {
        let is_clipped = |sample: &f32| limits.contains(&Some(*sample));
        if !out.iter().any(is_clipped) {
            return;
        }
        let start = (index * hop).saturating_sub(hop / 2);
        let mut frame = original[start..original.len().min(index * hop + hop + hop / 2)].to_vec();
        let inner = ORDER..frame.len().saturating_sub(ORDER);
        let unknown: Vec<usize> = inner.filter(|&n| is_clipped(&frame[n])).collect();
        if unknown.len() <= MOST.min(frame.len() / 3) {
            let is_high = |n: usize| limits[1] == Some(original[start + n]);
            for _ in 0..ROUNDS {
                for (&n, value) in unknown.iter().zip(interpolate(&frame, &unknown).unwrap_or_default()) {
                    frame[n] = if is_high(n) { value.max(original[start + n]) } else { value.min(original[start + n]) };
                }
            }
            out.copy_from_slice(&frame[index * hop - start..][..out.len()]);
        }
    });
}

/// The values at the unknown places that leave the least prediction error.
fn interpolate(frame: &[f32], unknown: &[usize]) -> Option<Vec<f32>> {
    let taper = |n: usize| (n as f32 + 0.5) / frame.len() as f32 * (1.0 - (n as f32 + 0.5) / frame.len() as f32);
    let tapered: Vec<f32> = frame.iter().enumerate().map(|(n, sample)| sample * taper(n)).collect();
    let lagged = |lag: usize| {
        sum_over(&tapered[lag.min(frame.len())..], &tapered[..frame.len().saturating_sub(lag)], |x, y| x * y)
    };
    let r: Vec<f64> = (0..=ORDER).map(|lag| lagged(lag) * if lag == 0 { 1.0 + 1e-7 } else { 1.0 }).collect();
    let a = solve(ORDER + 1, |i, j| r[i.abs_diff(j)] / r[0], |i| f64::from(i == 0))?;
    // The error's energy is the quadratic form whose matrix has the filter's autocorrelation on its diagonals.
    let b: Vec<f64> = (0..=ORDER).map(|lag| a.iter().zip(&a[lag..]).map(|(x, y)| x * y).sum()).collect();
    let slope = |i: usize| {
        (unknown[i] - ORDER..=unknown[i] + ORDER).map(|n| b[n.abs_diff(unknown[i])] * f64::from(frame[n])).sum()
    };
    let steps = solve(unknown.len(), |i, j| b.get(unknown[i].abs_diff(unknown[j])).copied().unwrap_or(0.0), slope)?;
    Some(unknown.iter().zip(steps).map(|(&n, step)| frame[n] - step as f32).collect())
}

fn solve(size: usize, matrix: impl Fn(usize, usize) -> f64, right: impl Fn(usize) -> f64) -> Option<Vec<f64>> {
    let solution =
        Mat::from_fn(size, size, matrix).llt(Side::Lower).ok()?.solve(Mat::from_fn(size, 1, |i, _| right(i)));
    Some(solution.col_as_slice(0).to_vec()).filter(|values| values.iter().all(|value| value.is_finite()))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_peaks_of_a_chord_come_back() {
        let chord = |n: usize| [0.11, 0.173, 0.29, 0.61].iter().map(|step| (step * n as f32).sin()).sum::<f32>();
        let clean: Vec<f32> = (0..4000).map(chord).collect();
        let mut samples: Vec<f32> = clean.iter().map(|sample| sample.clamp(-2.8, 2.5)).collect();
        let error = |samples: &[f32]| super::sum_over(&samples[200..3800], &clean[200..3800], |x, y| (x - y) * (x - y));
        let before = error(&samples);
        super::declip(&mut samples, [Some(-2.8), Some(2.5)], 16_000);
        assert!(error(&samples) < 0.01 * before, "{} of {before}", error(&samples));
    }
}
