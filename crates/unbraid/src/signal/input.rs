//! A recording that is read a piece at a time.

use std::ops::Range;

use ndarray::{Array2, ArrayViewMut2, s};
use rayon::prelude::*;

use super::Audio;
use crate::{Error, Result};

/// The size of a recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// The number of channels.
    pub channels: usize,
    /// The number of samples in each channel.
    pub samples: usize,
    /// Samples per second.
    pub rate: u32,
}

impl Shape {
    /// The most channels of a recording, used or not.
    pub const MAX_CHANNELS: usize = 64;

    /// The duration.
    pub fn seconds(&self) -> f64 {
        self.samples as f64 / f64::from(self.rate)
    }

    /// The nearest number of samples to a duration.
    pub fn samples_in(&self, seconds: f64) -> usize {
        (seconds * f64::from(self.rate)).round() as usize
    }

    /// Fails unless there are at least so many samples.
    pub(crate) fn check_length(&self, shortest: usize) -> Result<()> {
        let needed = shortest as f64 / f64::from(self.rate);
        if self.samples < shortest { Err(Error::TooShort { seconds: self.seconds(), needed }) } else { Ok(()) }
    }

    /// Fails if there are no samples, too many channels, or a rate out of range.
    pub fn check(&self) -> Result<()> {
        Self::check_axes((self.channels, self.samples))?;
        Self::check_channels(self.channels).and(Audio::check_rate(self.rate))
    }

    /// Fails if an array of samples is empty, or seems to have its channels last.
    pub fn check_axes((channels, samples): (usize, usize)) -> Result<()> {
        match (channels, samples) {
            (0, _) | (_, 0) => Err(Error::Empty),
            _ if channels > Self::MAX_CHANNELS && samples < channels => {
                Err(Error::Swapped { wanted: "(channels, samples)", actual: vec![channels, samples] })
            }
            _ => Ok(()),
        }
    }

    /// Fails unless a recording may have so many channels.
    pub fn check_channels(channels: usize) -> Result<()> {
        Error::check_range("the number of channels", channels as f64, 1.0, Self::MAX_CHANNELS as f64)
    }
}

/// A recording that a job can read piece by piece, in any order and more than once, so that it need not be in memory.
///
/// [`Audio`] is one, and so is an open file of `unbraid-io`.
pub trait Input: Sync {
    /// Its size, which must not change.
    fn shape(&self) -> Shape;

    /// Fills `block`, of shape `(channels, samples)` and with contiguous rows, from sample `start` on. The block lies
    /// within the recording. A failure is an [`Error::Access`].
    fn fill(&self, start: usize, block: ArrayViewMut2<f32>) -> Result<()>;

    /// A copy of some samples, which must lie within the recording. Fails if one is NaN or infinite.
    fn read(&self, range: Range<usize>) -> Result<Audio> {
        let Shape { channels, rate, .. } = self.shape();
        let mut samples = Array2::zeros((channels, range.len()));
        self.fill(range.start, samples.view_mut())?;
        Audio::new(samples, rate).map_err(|error| match error {
            Error::NotFinite { channel, seconds } => {
                Error::NotFinite { channel, seconds: seconds + range.start as f64 / f64::from(rate) }
            }
            other => other,
        })
    }

    /// A copy of all samples.
    fn read_all(&self) -> Result<Audio> {
        self.read(0..self.shape().samples)
    }

    /// [`Self::fill`] for a block that may reach past either end, where it gets zeros.
    fn fill_padded(&self, start: i64, mut block: ArrayViewMut2<f32>) -> Result<()> {
        let length = block.ncols() as i64;
        let [from, to] = [-start, self.shape().samples as i64 - start].map(|edge| edge.clamp(0, length) as usize);
        block.slice_mut(s![.., ..from]).fill(0.0);
        block.slice_mut(s![.., to..]).fill(0.0);
        if from < to { self.fill((start + from as i64) as usize, block.slice_mut(s![.., from..to])) } else { Ok(()) }
    }
}

impl<T: Input + ?Sized> Input for &T {
    fn shape(&self) -> Shape {
        (**self).shape()
    }

    fn fill(&self, start: usize, block: ArrayViewMut2<f32>) -> Result<()> {
        (**self).fill(start, block)
    }
}

impl Input for Audio {
    fn shape(&self) -> Shape {
        Shape { channels: self.channels(), samples: self.len(), rate: self.rate() }
    }

    fn fill(&self, start: usize, mut block: ArrayViewMut2<f32>) -> Result<()> {
        let end = start + block.ncols();
        block.assign(&self.samples().slice(s![.., start..end]));
        Ok(())
    }
}

/// Hands each piece of `size` samples and its start to `work`, a few at a time, and their results to `take`, in order.
pub(crate) fn scan<T: Send>(
    input: &dyn Input,
    size: usize,
    work: impl Fn(usize, Audio) -> Result<T> + Sync,
    take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let length = input.shape().samples;
    let piece = |index: usize| work(index * size, input.read(index * size..length.min((index + 1) * size))?);
    in_order(length.div_ceil(size), piece, take)
}

/// Does `count` pieces of work in parallel and takes their results in order. Only a few are under way at once, which
/// bounds the memory.
pub(crate) fn in_order<T: Send>(
    count: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let batch = rayon::current_num_threads().min(8);
    for first in (0..count).step_by(batch) {
        let results: Vec<_> = (first..count.min(first + batch)).into_par_iter().map(&work).collect();
        results.into_iter().try_for_each(|result| take(result?))?;
    }
    Ok(())
}
