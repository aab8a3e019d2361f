//! The short-time Fourier transform of a caller's arrays, and its inverse.

use std::ops::Range;

use ndarray::{Array2, Array3, ArrayView2, ArrayView3, ArrayViewMut2, s};
use num_complex::Complex32;
use rayon::prelude::*;

use super::{Shape, Stft, all_finite, zeroed};
use crate::simd::{LANES, vectorised};
use crate::{Context, Error, Result};

/// The samples that are worth handing to another thread.
const TASK: usize = 1 << 16;

impl Stft {
    /// From `(channels, samples)` to `(channels, bins, frames)`. The bins of each frame are contiguous.
    pub fn forward(&self, samples: ArrayView2<f32>, context: &Context) -> Result<Array3<Complex32>> {
        Shape::check_axes(samples.dim())?;
        let (samples, frames, bins) = (samples.as_standard_layout(), self.frames(samples.ncols()), self.bins());
        let rows: Vec<_> = samples.as_slice().expect("standard layout").chunks(samples.ncols()).collect();
        let (mut spectra, run) = (zeroed((rows.len(), frames, bins)), TASK.div_ceil(self.size()));
        let tasks = spectra.as_slice_mut().expect("standard layout").par_chunks_mut(run * bins).enumerate();
        let transform = |buffers: &mut _, (index, spectra): (usize, &mut [Complex32])| {
            vectorised!(_simd => {
                for (n, spectrum) in (index * run..).zip(spectra.chunks_exact_mut(bins)) {
                    self.transform(rows[n / frames], n % frames, buffers, spectrum);
                }
            });
            if all_finite(bytemuck::cast_slice(spectra)) { context.check() } else { Err(Error::Samples) }
        };
        context.install(|| tasks.try_for_each_init(|| self.buffers(), transform))?;
        Ok(spectra.permuted_axes([0, 2, 1]))
    }

    /// From `(channels, bins, frames)` to `(channels, length)`. The length is at most a hop for each frame.
    pub fn inverse(&self, spectrogram: ArrayView3<Complex32>, length: usize, context: &Context) -> Result<Array2<f32>> {
        if spectrogram.is_empty() {
            return Err(Error::Empty);
        }
        let (channels, bins, frames) = spectrogram.dim();
        Error::check_equal("bins", self.bins(), bins)?;
        Error::check_range("the length", length as f64, 1.0, (frames * self.hop()) as f64)?;
        let mut samples = zeroed((channels, length));
        let rows = samples.as_slice_mut().expect("standard layout").par_chunks_mut(length).enumerate();
        let fill = |channel: usize, start: usize, out: &mut [f32]| {
            let load = |run: Range<usize>, spectra: &mut [[Complex32; LANES]]| {
                let shape = (run.len(), bins.next_multiple_of(LANES));
                let mut spectra = ArrayViewMut2::from_shape(shape, spectra.as_flattened_mut()).expect("it has room");
                spectra.slice_mut(s![.., ..bins]).assign(&spectrogram.slice(s![channel, .., run]).t());
            };
            vectorised!(_simd => self.overlap_add(frames, &load, start, out));
            if all_finite(out) { context.check() } else { Err(Error::Spectrogram) }
        };
        context.install(|| {
            let segment = self.segment(channels, length);
            rows.try_for_each(|(channel, row)| {
                row.par_chunks_mut(segment).enumerate().try_for_each(|(index, out)| fill(channel, index * segment, out))
            })
        })?;
        Ok(samples)
    }
}
