//! The settings of [`separate`](super::separate).

use ndarray::ArrayView3;
use num_complex::Complex32;

use crate::jobs::methods::{Algorithm, check_sources, fit};
use crate::matrix::Ica;
use crate::{
    Clustering, Context, Dictionary, EmMnmf, Error, FastMnmf, Fdica, Fit, Given, Ilrma, Iva, Mnmf, Result, Stft,
    WindowShape,
};

/// How to separate. The default needs no tuning.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct SeparateOptions {
    /// The algorithm.
    pub method: Method,
    /// Where the sources are heard from.
    pub mic: Mic,
    /// How many sources to find. By default, one for each usable channel; with more than four, as many as are heard.
    pub sources: Option<usize>,
    /// Sounds that are known to be among the sources. They come first in the result, in this order. `Auto` and `Ilrma` only.
    pub like: Vec<Dictionary>,
    /// First remove late reverberation, by weighted prediction error. It goes to [`Separation::rest`](super::Separation).
    pub dereverb: bool,
}

impl SeparateOptions {
    /// The default options with this method.
    pub fn with_method(method: Method) -> Self {
        Self { method, ..Self::default() }
    }

    /// Fails if a setting is out of range. [`separate`](super::separate) checks this too; call it to fail before
    /// reading any audio.
    pub fn check(&self) -> Result<()> {
        self.check_for(self.like.len())
    }

    /// [`Self::check`], for when so many known sounds are still to be learnt.
    pub fn check_for(&self, known: usize) -> Result<()> {
        check_sources(self.sources.unwrap_or(known.max(1)))?;
        if self.sources.is_some_and(|sources| sources < known) {
            return Err(Error::Settings("there are more known sounds than sources; ask for more sources"));
        }
        if known > 0 && !matches!(self.method, Method::Auto { .. } | Method::Ilrma(..)) {
            return Err(Error::Settings("only the methods auto, ilrma and t-ilrma can use a known sound"));
        }
        match &self.method {
            Method::Ica(ica) => ica.check(),
            other => other.published().map_or(Ok(()), |(algorithm, analysis)| algorithm.check().and(analysis.check())),
        }
    }
}

/// A separation algorithm. A named method is the published one, with no search or mask added.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Method {
    /// Fits several window lengths, takes the best of them at each frequency, and masks what is left of the other sources.
    Auto {
        /// Without the mask there is more crosstalk, and there are fewer artefacts.
        mask: bool,
        /// Chooses the random starts. They matter little for speech, and more for music.
        seed: u64,
    },
    /// One run of ILRMA or t-ILRMA.
    Ilrma(Ilrma, Analysis),
    /// One run of AuxIVA.
    Iva(Iva, Analysis),
    /// Frequency-domain ICA and a permutation solver.
    Fdica(Fdica, Analysis),
    /// One run of FastMNMF2.
    FastMnmf(FastMnmf, Analysis),
    /// One run of full-rank multichannel NMF.
    Mnmf(Mnmf, Analysis),
    /// One run of multichannel NMF by EM.
    EmMnmf(EmMnmf, Analysis),
    /// Directional clustering.
    Clustering(Clustering, Analysis),
    /// ICA of the waveforms, for a mix that was made without a room, such as panned stereo.
    Ica(Ica),
}

impl Method {
    /// Runs a named method on a spectrogram of shape `(channels, bins, frames)`. Its [`Analysis`] has no part in that.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        let (algorithm, _) = self.published().ok_or(Error::Settings("the methods auto and ica need waveforms"))?;
        fit(algorithm, spectrogram, given, context)
    }

    /// Whether it can pick out one source and leave a rest.
    pub(super) fn can_find_one(&self) -> bool {
        !matches!(self, Self::FastMnmf(..) | Self::Mnmf(..) | Self::EmMnmf(..) | Self::Clustering(..))
    }

    /// The algorithm and transform of a named method that works on the spectrogram.
    pub(super) fn published(&self) -> Option<(&dyn Algorithm, &Analysis)> {
        Some(match self {
            Self::Ilrma(method, analysis) => (method, analysis),
            Self::Iva(method, analysis) => (method, analysis),
            Self::Fdica(method, analysis) => (method, analysis),
            Self::FastMnmf(method, analysis) => (method, analysis),
            Self::Mnmf(method, analysis) => (method, analysis),
            Self::EmMnmf(method, analysis) => (method, analysis),
            Self::Clustering(method, analysis) => (method, analysis),
            Self::Auto { .. } | Self::Ica(_) => return None,
        })
    }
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
