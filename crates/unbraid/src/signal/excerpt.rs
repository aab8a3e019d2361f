//! A stretch of audio as the single-channel methods see it: at unit level, with its channels' magnitudes summed.

use fearless_simd::prelude::*;
use ndarray::{Array2, ArrayViewMut2, Axis};
use rayon::prelude::*;

use super::{Audio, Stft, Tile, sum_over};
use crate::simd::{LANES, Lanes, vectorised};

/// Frames that are transformed together.
const CHUNK: usize = 32;

/// Channels without their offsets and at a common unit level, so that neither gain nor offset changes a result.
pub(crate) struct Excerpt {
    pub channels: Vec<Vec<f32>>,
    /// The gain that brings them back, which is 0 for silence.
    pub level: f64,
}

impl Excerpt {
    pub fn new(audio: &Audio) -> Self {
        let rows: Vec<&[f32]> = audio.iter().collect();
        let length = audio.len() as f64;
        let means: Vec<f64> = rows.iter().map(|row| sum_over(row, row, |x, _| x) / length).collect();
        let variance = |(row, &mean): (&&[f32], &f64)| {
            let variance = sum_over(row, row, |x, _| (x - mean) * (x - mean)) / length;
            // What varies by less than the rounding of its own offset is a constant.
            if variance > (1e-7 * mean).powi(2) { variance } else { 0.0 }
        };
        let level = rows.iter().zip(&means).map(variance).sum::<f64>().sqrt();
        let gain = if level > 0.0 { level.recip() } else { 0.0 };
        let centred = |(row, mean): (&[f32], f64)| row.iter().map(|&x| ((f64::from(x) - mean) * gain) as f32).collect();
        Self { channels: rows.into_par_iter().zip(means).map(centred).collect(), level }
    }

    /// The whole recording, unless it is silent.
    pub fn whole(audio: &Audio) -> Option<Self> {
        Some(Self::new(audio)).filter(|excerpt| excerpt.level > 0.0)
    }

    pub fn len(&self) -> usize {
        self.channels[0].len()
    }

    /// The magnitudes of the first `bins` bins, with a row for each frame.
    pub fn magnitudes(&self, stft: &Stft, bins: usize) -> Array2<f32> {
        self.magnitudes_at(stft, bins, &(0..stft.frames(self.len())).collect::<Vec<_>>())
    }

    /// The same, for the listed frames.
    pub fn magnitudes_at(&self, stft: &Stft, bins: usize, frames: &[usize]) -> Array2<f32> {
        let mut magnitudes = Array2::zeros((frames.len(), bins));
        let chunks: Vec<_> = magnitudes.axis_chunks_iter_mut(Axis(0), CHUNK).zip(frames.chunks(CHUNK)).collect();
        chunks.into_par_iter().for_each(|(mut rows, frames)| {
            for (index, tile) in stft.analyse_part(&self.channels, 0..bins, frames).0.iter().enumerate() {
                put_magnitudes(tile, index * LANES, &mut rows);
            }
        });
        magnitudes
    }
}

fn put_magnitudes(tile: &Tile, first: usize, rows: &mut ArrayViewMut2<f32>) {
    let bins = rows.ncols();
    vectorised!(simd => {
        for (t, row) in rows.as_slice_mut().expect("whole rows").chunks_exact_mut(bins).enumerate() {
            let mut sum = Lanes::<f32>::default();
            for channel in 0..tile.channels {
                sum.store(sum.load(simd) + tile.row(channel)[t].load(simd).power().sqrt());
            }
            row[first..first + tile.bins].copy_from_slice(&sum[..tile.bins]);
        }
    });
}
