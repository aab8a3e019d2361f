//! The short-time Fourier transform and its exact inverse.

use std::f64::consts::TAU;
use std::ops::Range;

use num_complex::Complex32;
use rayon::prelude::*;

use super::Tiles;
use super::fourier::Fourier;
use crate::simd::{ComplexLanes, LANES, vectorised};
use crate::{Error, Result};

/// The taper of each frame. All are periodic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WindowShape {
    /// The usual choice.
    #[default]
    Hann,
    /// Used in the published ILRMA experiments.
    Hamming,
    /// Leaks least into distant bins, and most into near ones.
    Blackman,
}

impl WindowShape {
    /// What users call each.
    pub const NAMES: [(&str, Self); 3] =
        [("hann", Self::Hann), ("hamming", Self::Hamming), ("blackman", Self::Blackman)];

    fn at(self, phase: f64) -> f64 {
        let cos = phase.cos();
        match self {
            Self::Hann => 0.5 - 0.5 * cos,
            Self::Hamming => 0.54 - 0.46 * cos,
            Self::Blackman => 0.34 - 0.5 * cos + 0.16 * cos * cos,
        }
    }
}

/// A short-time Fourier transform that reconstructs every sample.
///
/// Frame t is centred on sample `t * hop`, with zeros beyond both ends, and is not scaled. The inverse is the windowed
/// overlap-add divided by the summed squared window.
///
/// ```
/// use unbraid::{Context, Stft, WindowShape, ndarray::Array2};
///
/// let audio = Array2::from_shape_fn((2, 5000), |(channel, n)| (0.01 * (n * (channel + 1)) as f32).sin());
/// let stft = Stft::new(1024, 256, WindowShape::Hann)?;
/// let spectrogram = stft.forward(audio.view(), &Context::default())?;
/// assert_eq!(spectrogram.dim(), (2, 513, 21));
/// let back = stft.inverse(spectrogram.view(), 5000, &Context::default())?;
/// assert!((back - audio).iter().all(|error| error.abs() < 1e-5));
/// # Ok::<(), unbraid::Error>(())
/// ```
#[derive(Clone)]
pub struct Stft {
    pub(super) window: Vec<f32>,
    hop: usize,
    pub(super) fourier: Fourier,
}

/// Frames that move to or from the tiles together, since each visit to a tile misses the cache.
const RUN: usize = 4;

/// A frame, and the transform's scratch.
type Buffers = (Vec<f32>, Vec<Complex32>);

/// Writes the spectra of a range of frames, each in whole vectors.
type Load<'a> = &'a dyn Fn(Range<usize>, &mut [[Complex32; LANES]]);

impl Stft {
    /// The longest window, in samples.
    pub const MAX_SIZE: usize = 1 << 23;

    /// A transform with windows of `size` samples, `hop` samples apart. The hop is at most half the window.
    pub fn new(size: usize, hop: usize, shape: WindowShape) -> Result<Self> {
        Error::check_range("window size", size as f64, 2.0, Self::MAX_SIZE as f64)?;
        Error::check_range("hop", hop as f64, 1.0, (size / 2) as f64)?;
        Ok(Self {
            window: (0..size).map(|n| shape.at(TAU * n as f64 / size as f64) as f32).collect(),
            hop,
            fourier: Fourier::new(size),
        })
    }

    /// The fast window size nearest to a duration: a multiple of four with no prime factor above five.
    pub fn fast_size(milliseconds: f64, rate: u32) -> usize {
        let wanted = (milliseconds * f64::from(rate) / 1000.0).clamp(4.0, Self::MAX_SIZE as f64);
        let powers = |base: usize| std::iter::successors(Some(1), move |n| Some(n * base)).take_while(|&n| n < 1 << 24);
        let odd = powers(3).flat_map(|three| powers(5).map(move |five| three * five));
        odd.map(|odd| odd << (wanted / odd as f64).log2().round().max(2.0) as u32)
            .min_by(|&a, &b| (a as f64 - wanted).abs().total_cmp(&(b as f64 - wanted).abs()))
            .expect("there are powers of two")
    }

    /// Samples in a window.
    pub fn size(&self) -> usize {
        self.window.len()
    }

    /// Samples from one frame to the next.
    pub fn hop(&self) -> usize {
        self.hop
    }

    /// Frequency bins, from 0 Hz to half the rate.
    pub fn bins(&self) -> usize {
        self.size() / 2 + 1
    }

    /// Hertz from one bin to the next, at a sample rate.
    pub(crate) fn spacing(&self, rate: u32) -> f64 {
        f64::from(rate) / self.size() as f64
    }

    /// How many bins lie at or below a frequency, at a sample rate.
    pub(crate) fn bins_up_to(&self, hertz: f64, rate: u32) -> usize {
        self.bins().min(1 + (hertz * self.size() as f64 / f64::from(rate)) as usize)
    }

    /// The frames that a signal of `length` samples gives.
    pub fn frames(&self, length: usize) -> usize {
        length.div_ceil(self.hop) + 1
    }

    /// The transform of equally long channels.
    pub(crate) fn analyse(&self, channels: &[impl AsRef<[f32]> + Sync]) -> Tiles {
        let frames: Vec<usize> = (0..self.frames(channels[0].as_ref().len())).collect();
        self.analyse_part(channels, 0..self.bins(), &frames)
    }

    /// A range of bins of the listed frames.
    pub(crate) fn analyse_part(
        &self,
        channels: &[impl AsRef<[f32]> + Sync],
        bins: Range<usize>,
        frames: &[usize],
    ) -> Tiles {
        let mut tiles = Tiles::zeros(channels.len(), bins.len(), frames.len());
        let runs = channels.iter().flat_map(|samples| frames.chunks(RUN).map(move |run| (samples.as_ref(), run)));
        let mut jobs: Vec<_> = runs.map(|run| (run, Vec::with_capacity(tiles.0.len()))).collect();
        for tile in &mut tiles.0 {
            let pieces = tile.values.chunks_mut(frames.len()).flat_map(|row| row.chunks_mut(RUN));
            jobs.iter_mut().zip(pieces).for_each(|((_, job), piece)| job.push(piece));
        }
        let buffers = || (self.buffers(), vec![Complex32::ZERO; RUN * self.bins()]);
        jobs.into_par_iter().for_each_init(buffers, |(buffers, spectra), ((samples, run), pieces)| {
            vectorised!(simd => {
                for (&t, spectrum) in run.iter().zip(spectra.chunks_exact_mut(self.bins())) {
                    self.transform(samples, t, buffers, spectrum);
                }
                for (first, piece) in bins.clone().step_by(LANES).zip(pieces) {
                    for (to, spectrum) in piece.iter_mut().zip(spectra.chunks_exact(self.bins())) {
                        *to = ComplexLanes::pack(simd, &spectrum[first..bins.end]);
                    }
                }
            });
        });
        tiles
    }

    /// Working memory for [`Self::transform`].
    pub(super) fn buffers(&self) -> Buffers {
        (vec![0.0; self.size()], self.fourier.scratch())
    }

    /// The spectrum of frame `t`.
    #[inline(always)]
    pub(super) fn transform(&self, samples: &[f32], t: usize, (frame, scratch): &mut Buffers, out: &mut [Complex32]) {
        let (inside, part) = self.overlap(t, 0, samples.len());
        frame[..inside.start].fill(0.0);
        frame[inside.end..].fill(0.0);
        let weighted = samples[part].iter().zip(&self.window[inside.clone()]);
        for (to, (sample, weight)) in frame[inside].iter_mut().zip(weighted) {
            *to = sample * weight;
        }
        self.fourier.forward(frame, out, scratch);
    }

    /// The signal of each channel.
    pub(crate) fn synthesise(&self, tiles: &Tiles, length: usize) -> Vec<Vec<f32>> {
        let segment = self.segment(tiles.channels(), length);
        let channel = |channel| {
            let load = |run: Range<usize>, spectra: &mut [[Complex32; LANES]]| {
                vectorised!(simd => {
                    for (index, tile) in tiles.0.iter().enumerate() {
                        for (place, lanes) in tile.row(channel)[run.clone()].iter().enumerate() {
                            lanes.unpack(simd, &mut spectra[place * self.bins().div_ceil(LANES) + index]);
                        }
                    }
                });
            };
            let mut samples = vec![0.0; length];
            samples.par_chunks_mut(segment).enumerate().for_each(|(index, out)| {
                vectorised!(_simd => self.overlap_add(tiles.frames(), &load, index * segment, out));
            });
            samples
        };
        (0..tiles.channels()).into_par_iter().map(channel).collect()
    }

    /// The samples that one thread makes at a time. Each sample adds its frames in order, so this cannot change it.
    pub(super) fn segment(&self, channels: usize, length: usize) -> usize {
        let jobs = (2 * rayon::current_num_threads()).div_ceil(channels);
        length.div_ceil(jobs).clamp(4 * self.size(), 32 * self.size())
    }

    /// Fills `out`, which holds zeros, with the samples from `start` on.
    #[inline(always)]
    pub(super) fn overlap_add(&self, frames: usize, load: Load, start: usize, out: &mut [f32]) {
        let (size, bins, (mut frame, mut scratch)) = (self.size(), self.bins(), self.buffers());
        let width = bins.div_ceil(LANES);
        let mut spectra = vec![[Complex32::ZERO; LANES]; RUN * width];
        let mut coverage = vec![0.0; out.len()];
        let end = (start + out.len() + size / 2).div_ceil(self.hop).min(frames);
        for first in ((start + size / 2 + 1).saturating_sub(size).div_ceil(self.hop)..end).step_by(RUN) {
            let run = first..end.min(first + RUN);
            load(run.clone(), &mut spectra[..run.len() * width]);
            for (t, spectrum) in run.zip(spectra.chunks_exact_mut(width)) {
                self.fourier.inverse(&mut spectrum.as_flattened_mut()[..bins], &mut frame, &mut scratch);
                let (inside, part) = self.overlap(t, start, out.len());
                let targets = out[part.clone()].iter_mut().zip(&mut coverage[part]);
                for ((sum, covered), (sample, weight)) in
                    targets.zip(frame[inside.clone()].iter().zip(&self.window[inside]))
                {
                    *sum += sample * weight;
                    *covered += weight * weight;
                }
            }
        }
        for (sum, covered) in out.iter_mut().zip(coverage) {
            *sum /= covered * size as f32;
        }
    }

    /// Where frame `t` meets the `length` samples from `start` on: as a range of the frame, and of those samples.
    fn overlap(&self, t: usize, start: usize, length: usize) -> (Range<usize>, Range<usize>) {
        let (frame, part) = (t * self.hop, start + self.size() / 2);
        let (from, to) = (frame.max(part), (frame + self.size()).min(part + length));
        if from < to { (from - frame..to - frame, from - part..to - part) } else { (0..0, 0..0) }
    }
}
