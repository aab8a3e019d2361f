//! A spectrogram at the resolution of a picture.

use std::ops::Range;

use unbraid::ndarray::{Array2, Axis, s};
use unbraid::{Stft, WindowShape};

use super::Channel;

/// Columns that are analysed at once.
const BLOCK: usize = 64;

/// The level in decibels at each pixel (x, y), from one frame of `window` milliseconds for each column. The rows span
/// `hertz` on a logarithmic scale.
pub(super) fn levels(
    (audio, channel): Channel,
    window: f64,
    hertz: Range<f64>,
    (width, height): (u32, u32),
) -> unbraid::Result<Array2<f32>> {
    let shape = audio.shape();
    let (width, height, size) = (width as usize, height as usize, Stft::fast_size(window, shape.rate));
    let (stft, mut excerpts) =
        (Stft::new(size, size / 2, WindowShape::Hann)?, Array2::zeros((shape.channels, BLOCK * size)));
    let [lowest, highest] = [hertz.start, hertz.end].map(|hertz| hertz * size as f64 / f64::from(shape.rate));
    let edges: Vec<f64> = (0..=height).map(|y| highest * (lowest / highest).powf(y as f64 / height as f64)).collect();
    let mut levels = Array2::zeros((width, height));
    for (first, mut block) in (0..).step_by(BLOCK).zip(levels.axis_chunks_iter_mut(Axis(0), BLOCK)) {
        // With the columns' excerpts laid end to end, every second frame is one of them, however long the audio is.
        for (x, excerpt) in (first..).zip(excerpts.axis_chunks_iter_mut(Axis(1), size)) {
            audio.fill_padded(((2 * x + 1) * shape.samples / (2 * width)) as i64 - size as i64 / 2, excerpt)?;
        }
        let spectrogram = stft.forward(excerpts.slice(s![channel..=channel, ..]))?;
        for ((x, y), level) in block.indexed_iter_mut() {
            let magnitude =
                |bin: usize| f64::from(spectrogram.get((0, bin, 2 * x + 1)).map_or(0.0, |value| value.norm()));
            // A row shows the strongest bin within it, or the slope between two bins where it is narrower than one.
            let (low, high) = (edges[y + 1], edges[y]);
            let between = magnitude(low as usize) * (1.0 - low.fract()) + magnitude(low.ceil() as usize) * low.fract();
            let strongest = (low.ceil() as usize..=high as usize).map(magnitude).fold(between, f64::max);
            *level = 20.0 * (strongest / size as f64 + 1e-30).log10() as f32;
        }
    }
    Ok(levels)
}
