//! Live separation, block by block.

use super::quarter_hop;
use crate::signal::LiveStft;
use crate::spatial::Online;
use crate::{Audio, Error, MAX_CHANNELS, Result};

/// The strength of the power mask.
const MASK: f32 = 0.8;

/// How to separate a stream.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct StreamOptions {
    /// Milliseconds, which are also the delay. Default: 128. A longer window undoes more of the room.
    pub window: f64,
    /// The seconds of sound that are remembered. Default: 4. With less it follows a move sooner. With more it keeps the
    /// place of a source that is silent for longer while another sounds.
    pub memory: f64,
    /// Without the mask there is more crosstalk, and there are fewer artefacts. Default: with it.
    pub mask: bool,
}

impl Default for StreamOptions {
    fn default() -> Self {
        Self { window: 128.0, memory: 4.0, mask: true }
    }
}

/// Separates as many sources as there are microphones while they sound, by online AuxIVA.
///
/// The separation builds up over a few seconds and holds through pauses. The sources are heard at the first microphone,
/// and add up to it. After [`Stream::new`], nothing allocates, locks or uses another thread.
///
/// ```
/// let mut stream = unbraid::Stream::new(48_000, 2, &Default::default())?;
/// assert_eq!(stream.delay(), 6144);
/// let mut block = [0.0; 2 * 256]; // interleaved, of any length
/// stream.process(&mut block)?; // now it holds the sources
/// # Ok::<(), unbraid::Error>(())
/// ```
pub struct Stream {
    stft: LiveStft,
    online: Online,
    channels: usize,
    rate: u32,
    samples: u64,
}

impl Stream {
    /// A separator that has heard nothing yet.
    pub fn new(rate: u32, channels: usize, options: &StreamOptions) -> Result<Self> {
        Audio::check_rate(rate)?;
        Error::check_range("the number of channels", channels as f64, 2.0, MAX_CHANNELS as f64)?;
        Error::check_range("the window in milliseconds", options.window, 4.0, 2048.0)?;
        Error::check_range("the memory in seconds", options.memory, 0.5, 600.0)?;
        let stft = quarter_hop(options.window, rate)?;
        let frames = ((options.memory * f64::from(rate)) as usize / stft.hop()).max(4 * channels);
        let online = Online::new(channels, stft.bins(), frames, if options.mask { MASK } else { 0.0 });
        // Choosing the instruction set can allocate, which the first block must not.
        std::sync::LazyLock::force(&crate::simd::LEVEL);
        Ok(Self { stft: LiveStft::new(stft, channels), online, channels, rate, samples: 0 })
    }

    /// The samples by which the output lags the input.
    pub fn delay(&self) -> usize {
        self.stft.delay()
    }

    /// Replaces interleaved samples of the microphones by those of the sources, [`Self::delay`] samples late. The
    /// result does not depend on how the stream is cut into blocks.
    ///
    /// It fails, and changes nothing, if the block ends part way through the channels or has a NaN or a sample beyond
    /// ±10¹⁰.
    pub fn process(&mut self, block: &mut [f32]) -> Result<()> {
        self.check(block)?;
        self.samples += (block.len() / self.channels) as u64;
        self.stft.process(block, |frame| self.online.step(frame));
        Ok(())
    }

    /// Fails if [`Self::process`] would refuse this block.
    pub fn check(&self, block: &[f32]) -> Result<()> {
        Error::check_equal("samples in the block", block.len().next_multiple_of(self.channels), block.len())?;
        if let Some(index) = block.iter().position(|sample| !sample.is_finite()) {
            let seconds = (self.samples + (index / self.channels) as u64) as f64 / f64::from(self.rate);
            return Err(Error::NotFinite { channel: index % self.channels, seconds });
        }
        let peak = block.iter().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
        Error::check_range("the size of a sample", peak.into(), 0.0, 1e10)
    }
}
