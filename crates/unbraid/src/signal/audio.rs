//! A recording in memory.

use ndarray::{Array2, ArrayView2, s};

use super::{all_finite, energy};
use crate::{Error, Result};

/// Finite samples of shape `(channels, samples)`, and their rate.
///
/// ```
/// let audio = unbraid::Audio::from_channels(vec![vec![0.0; 8000], vec![0.1; 8000]], 16_000)?;
/// assert_eq!((audio.channels(), audio.len(), audio.seconds()), (2, 8000, 0.5));
/// # Ok::<(), unbraid::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Audio {
    samples: Array2<f32>,
    rate: u32,
}

impl Audio {
    /// The lowest sample rate, in hertz.
    pub const MIN_RATE: u32 = 1000;
    /// The highest sample rate, in hertz.
    pub const MAX_RATE: u32 = 768_000;

    /// Takes samples of shape `(channels, samples)`. Fails if there are none, if one is NaN or infinite, or if the rate
    /// is out of range.
    pub fn new(samples: Array2<f32>, rate: u32) -> Result<Self> {
        if samples.is_empty() {
            return Err(Error::Empty);
        }
        Self::check_rate(rate)?;
        let samples = if samples.is_standard_layout() { samples } else { samples.as_standard_layout().into_owned() };
        if !all_finite(samples.as_slice().expect("standard layout")) {
            let ((channel, sample), _) = samples.indexed_iter().find(|(_, x)| !x.is_finite()).expect("one is not");
            return Err(Error::NotFinite { channel, seconds: sample as f64 / f64::from(rate) });
        }
        Ok(Self { samples, rate })
    }

    pub(crate) fn check_rate(rate: u32) -> Result<()> {
        (Self::MIN_RATE..=Self::MAX_RATE).contains(&rate).ok_or(Error::Rate(rate))
    }

    /// Takes one vector for each channel. They must be equally long.
    pub fn from_channels(channels: Vec<Vec<f32>>, rate: u32) -> Result<Self> {
        for channel in &channels {
            Error::check_equal("samples in each channel", channels[0].len(), channel.len())?;
        }
        Self::new(stacked(channels), rate)
    }

    /// The samples, of shape `(channels, samples)`.
    pub fn samples(&self) -> ArrayView2<'_, f32> {
        self.samples.view()
    }

    /// Gives up the samples, of shape `(channels, samples)`.
    pub fn into_samples(self) -> Array2<f32> {
        self.samples
    }

    /// The samples of one channel, counted from 0.
    ///
    /// # Panics
    /// If there is no such channel.
    pub fn channel(&self, index: usize) -> &[f32] {
        self.samples.row(index).to_slice().expect("rows are contiguous")
    }

    /// A copy of one channel, counted from 0.
    ///
    /// # Panics
    /// If there is no such channel.
    pub fn mono(&self, index: usize) -> Self {
        Self { samples: self.samples.slice(s![index..=index, ..]).to_owned(), rate: self.rate }
    }

    /// The root mean square of all samples in decibels, where a constant 1 is 0 dB. Silence gives -300.
    pub fn level(&self) -> f64 {
        10.0 * (self.iter().map(energy).sum::<f64>() / self.samples.len() as f64).max(1e-30).log10()
    }

    /// Whether every channel is constant.
    pub fn is_silent(&self) -> bool {
        self.iter().all(|channel| channel.iter().all(|&sample| sample == channel[0]))
    }

    /// Each channel in turn.
    pub fn iter(&self) -> impl Iterator<Item = &[f32]> {
        (0..self.channels()).map(|index| self.channel(index))
    }

    /// The number of channels.
    pub fn channels(&self) -> usize {
        self.samples.nrows()
    }

    /// The number of samples in each channel.
    #[expect(clippy::len_without_is_empty, reason = "audio is never empty")]
    pub fn len(&self) -> usize {
        self.samples.ncols()
    }

    /// Samples per second.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// The duration.
    pub fn seconds(&self) -> f64 {
        self.len() as f64 / f64::from(self.rate)
    }
}

/// Equally long channels as one array.
pub(crate) fn stacked(channels: Vec<Vec<f32>>) -> Array2<f32> {
    let shape = (channels.len(), channels.first().map_or(0, Vec::len));
    let mut channels = channels.into_iter();
    let mut samples = channels.next().unwrap_or_default();
    samples.reserve_exact(shape.0.saturating_sub(1) * shape.1);
    channels.for_each(|channel| samples.extend(channel));
    Array2::from_shape_vec(shape, samples).expect("the channels are equally long")
}
