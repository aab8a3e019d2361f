//! A spectrogram at the resolution of a picture.

use std::ops::Range;

use ndarray::{Array2, Axis};
use num_complex::Complex32;
use rayon::prelude::*;

use crate::simd::vectorised;
use crate::{Error, Input, Result, Stft, WindowShape};

/// A column shows the mean power of at most so many frames, so a long recording takes no longer than some minutes do.
const MOST_FRAMES: usize = 16;
/// The most columns times bins.
const MOST_CELLS: f64 = 1e8;

/// The spectrum of each column of a picture.
#[derive(Clone, Debug)]
pub struct Overview {
    /// A row for each column. A sine wave at full scale has 1.
    magnitudes: Array2<f32>,
    /// Hertz from one bin to the next.
    spacing: f64,
}

impl Overview {
    /// Cuts some seconds into columns, and analyses each with a window of so many milliseconds. It shows one channel, or
    /// else all.
    pub fn new(
        input: &dyn Input,
        channel: Option<usize>,
        time: Range<f64>,
        columns: usize,
        window: f64,
    ) -> Result<Self> {
        let shape = input.shape();
        Error::check_range("the window in milliseconds", window, 0.1, 1000.0)?;
        Error::check_range("the start of a picture", time.start, -1e9, time.end)?;
        Error::check_range("the end of a picture", time.end, time.start, 1e9)?;
        Error::check_range("the channel", channel.unwrap_or(0) as f64, 0.0, shape.channels as f64 - 1.0)?;
        let size = Stft::fast_size(window, shape.rate);
        let (stft, rate) = (Stft::new(size, size / 2, WindowShape::Hann)?, f64::from(shape.rate));
        Error::check_range("the number of columns", columns as f64, 1.0, MOST_CELLS / stft.bins() as f64)?;
        let step = (time.end - time.start) * rate / columns as f64;
        let frames = ((step / stft.hop() as f64).round() as usize).clamp(1, MOST_FRAMES);
        let (channels, length) = (channel.map_or(0..shape.channels, |own| own..own + 1), (frames + 1) * stft.hop());
        let gain = 4.0 / size as f32 / ((frames * channels.len()) as f32).sqrt();

        let mut magnitudes = Array2::zeros((columns, stft.bins()));
        let buffers = || (Array2::zeros((shape.channels, length)), stft.buffers(), vec![Complex32::ZERO; stft.bins()]);
        let rows = magnitudes.as_slice_mut().expect("it is new").par_chunks_mut(stft.bins()).enumerate();
        rows.with_min_len(16).try_for_each_init(buffers, |(samples, (frame, scratch), spectrum), (column, row)| {
            let centre = time.start * rate + (column as f64 + 0.5) * step;
            input.fill_padded((centre - length as f64 / 2.0).round() as i64, samples.view_mut())?;
            vectorised!(_simd => {
                for channel in channels.clone() {
                    let samples = samples.row(channel).to_slice().expect("rows are contiguous");
                    for piece in samples.windows(size).step_by(stft.hop()) {
                        frame.iter_mut().zip(piece).zip(&stft.window).for_each(|((to, x), weight)| *to = x * weight * gain);
                        stft.fourier.forward(frame, spectrum, scratch);
                        row.iter_mut().zip(&*spectrum).for_each(|(sum, value): (&mut f32, _)| *sum += value.norm_sqr());
                    }
                }
                row.iter_mut().for_each(|power| *power = power.sqrt());
            });
            Ok::<_, Error>(())
        })?;
        Ok(Self { magnitudes, spacing: stft.spacing(shape.rate) })
    }

    /// The magnitude of each pixel, of shape `(columns, rows)`, where row y lies between `edges[y]` and `edges[y + 1]` hertz.
    ///
    /// A row shows the strongest bin within it, or the slope between two bins where it is narrower than one.
    pub fn pixels(&self, edges: &[f64]) -> Array2<f32> {
        let last = self.magnitudes.ncols() - 1;
        let place = |edges: &[f64; 2]| {
            let [a, b] = edges.map(|hertz| (hertz / self.spacing).max(0.0).min(last as f64));
            let (middle, first) = ((a + b) / 2.0, a.min(b).ceil() as usize);
            let below = (middle as usize).min(last - 1);
            (below, (middle - below as f64) as f32, first..(a.max(b) as usize + 1).max(first))
        };
        let places: Vec<_> = edges.array_windows().map(place).collect();
        let mut pixels = Array2::zeros((self.magnitudes.nrows(), places.len()));
        let columns: Vec<_> = pixels.axis_iter_mut(Axis(0)).zip(self.magnitudes.rows()).collect();
        columns.into_par_iter().with_min_len(64).for_each(|(pixels, spectrum)| {
            let spectrum = spectrum.to_slice().expect("rows are contiguous");
            for (pixel, (below, share, within)) in pixels.into_iter().zip(&places) {
                let between = spectrum[*below] + share * (spectrum[below + 1] - spectrum[*below]);
                *pixel =
                    spectrum[within.clone()].iter().fold(between, |most, &bin| if bin > most { bin } else { most });
            }
        });
        pixels
    }
}
