//! Blind separation of a multi-microphone recording.

mod auto;
mod channels;
mod options;

use ndarray::{Array2, ArrayView1, aview1, s};
use rayon::prelude::*;

use self::channels::Channels;
pub use self::channels::SetAside;
pub use self::options::{Analysis, Method, Mic, SeparateOptions};
use super::matrix::Ica;
use crate::signal::energy;
use crate::spatial::{Band, images};
use crate::{Audio, Context, Error, Result};

/// A signal for each source.
type Sources = Vec<Vec<f32>>;

/// The result of [`separate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Separation {
    /// One source for each usable channel, loudest first. They have the input's rate, length and timing, and add up to it.
    pub sources: Vec<Audio>,
    /// The input channels, counted from 0, that the channels of each source belong to.
    pub mics: Vec<usize>,
    /// The channels that could not be used, and why.
    pub set_aside: Vec<SetAside>,
    /// The window lengths that were fitted, in milliseconds.
    pub windows: Vec<f64>,
}

/// Separates a recording into as many sources as it has usable channels.
///
/// The same input gives the same samples on one machine, whatever the number of threads.
///
/// ```
/// use unbraid::{Audio, Context, SeparateOptions, ndarray::array};
///
/// // Two noises that take turns, each louder in one of two microphones.
/// let noise = |n: usize, seed: usize| ((n * n + seed).wrapping_mul(2_654_435_761) % 2001) as f32 / 1000.0 - 1.0;
/// let talk = |who: usize, n: usize| noise(n, who) * if (n / 3000 + who) % 3 == 0 { 0.01 } else { 0.3 };
/// let sources = unbraid::ndarray::Array2::from_shape_fn((2, 48_000), |(who, n)| talk(who, n));
/// let mix = Audio::new(array![[1.0, 0.5], [0.4, 1.0]].dot(&sources), 8000)?;
///
/// let separation = unbraid::separate(&mix, &SeparateOptions::default(), &Context::default())?;
/// let error = &separation.sources[0].samples().row(0) - &sources.row(0);
/// assert!(error.dot(&error) < 0.01 * sources.row(0).dot(&sources.row(0)));
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn separate(audio: &Audio, options: &SeparateOptions, context: &Context) -> Result<Separation> {
    options.check()?;
    context.install(|| {
        let channels = Channels::survey(audio)?;
        let mics = channels.chosen(options.mic)?;
        let heard: Vec<usize> = mics.iter().copied().filter(|&mic| !channels.is_silent(mic)).collect();
        let job =
            Job { audio, channels: &channels, mics: heard.iter().map(|&mic| channels.combination(mic)).collect() };
        let (found, windows) = match &options.method {
            &Method::Auto { mask, seed } => auto::run(&job, mask, seed, context)?,
            Method::Ilrma(ilrma, analysis) => job.run_named(analysis, |bands| ilrma.run(bands, context))?,
            Method::Iva(iva, analysis) => job.run_named(analysis, |bands| iva.run(bands, None, context))?,
            Method::Ica(ica) => (job.run_ica(ica, context)?, Vec::new()),
        };

        let mut found = found.into_iter();
        let mut outputs = vec![Vec::new(); channels.live.len()];
        for &mic in &mics {
            let silence = || vec![vec![0.0; audio.len()]; outputs.len()];
            let mut sources = if channels.is_silent(mic) { silence() } else { found.next().expect("it was heard") };
            restore(&mut sources, audio.channel(mic), channels.level(mic));
            for (output, source) in outputs.iter_mut().zip(sources) {
                if output.is_empty() { *output = source } else { output.extend(source) }
            }
        }
        let mut outputs: Vec<_> = outputs.into_par_iter().map(|samples| (energy(&samples), samples)).collect();
        outputs.sort_by(|a, b| b.0.total_cmp(&a.0));
        let shaped = |(_, samples)| Array2::from_shape_vec((mics.len(), audio.len()), samples).expect("a row for each");
        let sources = outputs.into_iter().map(shaped).map(|samples| Audio::new(samples, audio.rate()));
        Ok(Separation { sources: sources.collect::<Result<_>>()?, mics, set_aside: channels.set_aside, windows })
    })
}

/// What a method works on. It returns the sources at each microphone, and its windows in milliseconds.
struct Job<'a> {
    audio: &'a Audio,
    channels: &'a Channels,
    /// The microphones to hear the sources at, as combinations of the normalised channels.
    mics: Vec<Vec<f32>>,
}

impl Job<'_> {
    /// Fails unless the recording has at least `shortest` samples, and fits in memory at `bytes` for each.
    fn check_length(&self, shortest: usize, bytes: f64) -> Result<()> {
        if self.audio.len() < shortest {
            let needed = shortest as f64 / f64::from(self.audio.rate());
            return Err(Error::TooShort { seconds: self.audio.seconds(), needed });
        }
        super::check_memory(self.audio, bytes * self.channels.live.len() as f64)
    }

    /// ICA of the waveforms. Each source reaches each microphone by a gain alone.
    fn run_ica(&self, ica: &Ica, context: &Context) -> Result<Vec<Sources>> {
        let count = self.channels.live.len();
        self.check_length(100 * count, 40.0 + 4.0 * self.mics.len() as f64)?;
        let channels = Audio::from_channels(self.channels.normalised(self.audio), self.audio.rate())?;
        let found = ica.fit(channels.samples(), count, context)?;
        let image = |(source, gain): (ArrayView1<f32>, f32)| source.iter().map(|sample| sample * gain).collect();
        let at = |mic: &Vec<f32>| {
            found
                .activations
                .rows()
                .into_iter()
                .zip(aview1(mic).dot(&found.bases.slice(s![..mic.len(), ..])))
                .map(image)
                .collect()
        };
        Ok(self.mics.iter().map(at).collect())
    }

    fn run_named(
        &self,
        analysis: &Analysis,
        fit: impl Fn(&mut [Band]) -> Result<()>,
    ) -> Result<(Vec<Sources>, Vec<f64>)> {
        let stft = analysis.stft(self.audio.rate())?;
        let spectrograms = self.mics.len().min(2) as f64;
        let bytes = 4.0 * (spectrograms / analysis.hop + 1.0 + self.mics.len() as f64);
        // With no more frames than channels, any recording can be "separated" perfectly and meaninglessly.
        self.check_length(stft.size().max(2 * self.channels.live.len() * stft.hop()), bytes)?;
        let mixture = stft.analyse(&self.channels.normalised(self.audio));
        let mut bands = Band::start(mixture);
        fit(&mut bands)?;
        let found = images(bands, &self.mics).map(|images| stft.synthesise(&images, self.audio.len()));
        Ok((found.collect(), vec![1000.0 * stft.size() as f64 / f64::from(self.audio.rate())]))
    }
}

/// Brings the sources back to the microphone's level, and shares out what they lack of it: its offset, and rounding.
fn restore(sources: &mut Sources, mic: &[f32], level: f64) {
    let share = 1.0 / sources.len() as f32;
    let mut missing = [0.0; 1024];
    for (start, mic) in (0..).step_by(missing.len()).zip(mic.chunks(missing.len())) {
        missing[..mic.len()].copy_from_slice(mic);
        for source in &mut *sources {
            for (sample, missing) in source[start..].iter_mut().zip(&mut missing) {
                *sample *= level as f32;
                *missing -= *sample;
            }
        }
        for source in &mut *sources {
            source[start..].iter_mut().zip(&missing).for_each(|(sample, missing)| *sample += share * missing);
        }
    }
}
