//! Chooses the frames to learn from.

use rayon::prelude::*;

use super::Scale;
use crate::Stft;
use crate::signal::energy;

/// A frame this far below the loud ones, in power, is a pause: 40 dB.
const PAUSE: f64 = 1e-4;

/// The frames that are not pauses. The source models weigh quiet frames up, so long pauses would make them separate the
/// room's noise instead of the sources.
pub(super) fn sounding(mixture: &[Vec<f32>], stft: &Stft) -> Vec<usize> {
    let (hop, length) = (stft.hop(), mixture[0].len());
    // A window has most of its weight within one hop of its centre.
    let of_frame = |t: usize| -> f64 {
        let range = (t.saturating_sub(1) * hop).min(length)..((t + 1) * hop).min(length);
        mixture.iter().map(|channel| energy(&channel[range.clone()])).sum()
    };
    let energies: Vec<f64> = (0..stft.frames(length)).into_par_iter().map(of_frame).collect();
    // The very loudest frames are passed over, so that a click does not set the level.
    let rank = (energies.len() / 20).min(16);
    let loud = *energies.clone().select_nth_unstable_by(rank, |a, b| b.total_cmp(a)).1;
    (0..energies.len()).filter(|&t| energies[t] >= PAUSE * loud).collect()
}

/// How many samples are not in pauses.
pub(super) fn samples(mixture: &[Vec<f32>], scale: Scale) -> usize {
    let stft = scale.stft(64.0);
    sounding(mixture, &stft).len() * stft.hop()
}

/// At most so many of the sounding frames, evenly spread.
pub(super) fn frames_to_fit(mixture: &[Vec<f32>], stft: &Stft, most: usize) -> Vec<usize> {
    let frames = sounding(mixture, stft);
    let count = frames.len().min(most);
    (0..count).map(|index| frames[index * frames.len() / count]).collect()
}
