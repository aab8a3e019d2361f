//! A spectrogram in decibels, on a logarithmic axis.

use std::ops::Range;

use unbraid::Overview;
use unbraid::ndarray::Array2;

use super::Channel;

/// The level at each pixel (x, y), from windows of so many milliseconds. The rows span `hertz`, from the top.
pub(super) fn levels(
    (audio, channel): Channel,
    window: f64,
    hertz: Range<f64>,
    (width, height): (u32, u32),
) -> unbraid::Result<Array2<f32>> {
    let overview = Overview::new(audio, Some(channel), 0.0..audio.shape().seconds(), width as usize, window)?;
    let edge = |y: u32| hertz.end * (hertz.start / hertz.end).powf(f64::from(y) / f64::from(height));
    Ok(overview.pixels(&Vec::from_iter((0..=height).map(edge))).mapv(|magnitude| 20.0 * (magnitude + 1e-30).log10()))
}
