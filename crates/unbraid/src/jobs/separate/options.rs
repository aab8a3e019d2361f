//! The settings of [`separate`](super::separate).

use crate::matrix::Ica;
use crate::{Error, Ilrma, Iva, Result, Stft, WindowShape};

/// How to separate. The default needs no tuning.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SeparateOptions {
    /// The algorithm.
    pub method: Method,
    /// Where the sources are heard from.
    pub mic: Mic,
}

impl SeparateOptions {
    /// The default options with this method.
    pub fn with_method(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// Fails if a setting is out of range. [`separate`](super::separate) checks this too; call it to fail before
    /// reading any audio.
    pub fn check(&self) -> Result<()> {
        match &self.method {
            Method::Auto { .. } => Ok(()),
            Method::Ilrma(ilrma, analysis) => ilrma.check().and(analysis.check()),
            Method::Iva(iva, analysis) => iva.check().and(analysis.check()),
            Method::Ica(ica) => ica.check(),
        }
    }
}

/// A separation algorithm. A named method is the published one, with no search or mask added.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Fits several window lengths, takes the best of them at each frequency, and masks what is left of the other sources.
    Auto {
        /// Without the mask the outputs are a linear filtering of the input: more crosstalk, and fewer artefacts.
        mask: bool,
        /// Chooses the random starts. They matter little for speech, and more for music.
        seed: u64,
    },
    /// One run of ILRMA.
    Ilrma(Ilrma, Analysis),
    /// One run of AuxIVA.
    Iva(Iva, Analysis),
    /// ICA of the waveforms, for a mix that was made without a room, such as panned stereo.
    Ica(Ica),
}

impl Default for Method {
    fn default() -> Self {
        Self::Auto { mask: true, seed: 0 }
    }
}

/// The microphone at which the separated sources are heard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mic {
    /// The first one that is not silent.
    #[default]
    FirstLive,
    /// This channel, counted from 0.
    Channel(usize),
    /// Every one: each source keeps all the input's channels, and so its place in the stereo image.
    All,
}

/// The short-time Fourier transform of a named method, in units that mean the same at any sample rate.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Analysis {
    /// Milliseconds, rounded to a fast FFT size. Default: 256. The window should be about as long as the room's
    /// reverberation, but a longer one needs a longer recording.
    pub window: f64,
    /// The step between frames as a share of the window, from 1/32 to 1/2. Default: 1/4.
    pub hop: f64,
    /// The window's taper.
    pub shape: WindowShape,
}

impl Default for Analysis {
    fn default() -> Self {
        Self { window: 256.0, hop: 0.25, shape: WindowShape::default() }
    }
}

impl Analysis {
    fn check(&self) -> Result<()> {
        Error::check_range("the window in milliseconds", self.window, 1.0, 10_000.0)?;
        Error::check_range("the hop as a share of the window", self.hop, 1.0 / 32.0, 0.5)
    }

    /// The transform at a sample rate.
    pub fn stft(&self, rate: u32) -> Result<Stft> {
        self.check()?;
        let size = Stft::fast_size(self.window, rate);
        Stft::new(size, ((size as f64 * self.hop).round() as usize).max(1), self.shape)
    }
}
