//! Pulls out of a recording what sounds like a sample.

mod auto;
mod dictionary;
mod learn;
mod supervised;

pub use self::dictionary::Dictionary;
pub use self::learn::{LearnOptions, learn};
pub use self::supervised::Supervised;
use super::{masks, matrix::MAX_COMPONENTS, quarter_hop};
use crate::factor::Factors;
use crate::signal::{Excerpt, Levels, Memory};
use crate::{Audio, Context, Error, Input, Result, Shape, Sink, Stft};

/// The most sounds of one extraction.
pub const MAX_SOUNDS: usize = 16;

/// A signal for each channel.
type Channels = Vec<Vec<f32>>;

/// How to extract. The default needs no tuning.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ExtractOptions {
    /// The algorithm.
    pub method: ExtractMethod,
    /// The number of bases that learn everything else from the recording. With 0 the dictionaries must cover all of it,
    /// and nothing is left over.
    ///
    /// By default, `Auto` uses them with one dictionary, and with several wherever it hears a further sound.
    /// `Supervised` uses 50, or none with several dictionaries and no penalty.
    pub free: Option<usize>,
    /// Chooses their random start.
    pub seed: u64,
}

/// An extraction algorithm.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum ExtractMethod {
    /// Adds the notes that the sample lacks, prefers one lasting note at a time, and adapts to the recording.
    #[default]
    Auto,
    /// The published supervised NMF, fitted to the whole recording at once.
    Supervised(Supervised),
}

impl ExtractOptions {
    /// The way to [`learn`] the dictionaries that suits the method.
    pub fn learning(&self) -> LearnOptions {
        match &self.method {
            ExtractMethod::Auto => LearnOptions::default(),
            ExtractMethod::Supervised(supervised) => LearnOptions::published(supervised.beta),
        }
    }

    /// Fails if the settings cannot work with so many sounds. [`extract`] checks this too; call it to fail before
    /// reading any audio.
    pub fn check(&self, sounds: usize) -> Result<()> {
        Error::check_range("the number of sounds", sounds as f64, 1.0, MAX_SOUNDS as f64)?;
        Error::check_range("the number of free bases", self.free.unwrap_or(0) as f64, 0.0, MAX_COMPONENTS as f64)?;
        if sounds == 1 && self.free == Some(0) {
            return Err(Error::Settings(
                "one sound and no free bases would keep the whole recording; give a second sound",
            ));
        }
        match &self.method {
            ExtractMethod::Auto => Ok(()),
            ExtractMethod::Supervised(supervised) => supervised.check(self.free),
        }
    }
}

/// The result of [`extract`]. The parts have the recording's rate, length, timing and channels, and add up to it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Extraction {
    /// What sounds like each dictionary.
    pub sounds: Vec<Audio>,
    /// Everything else, unless the dictionaries covered it all.
    pub rest: Option<Audio>,
}

/// Separates the sounds that the dictionaries describe from a recording. It needs only one microphone.
///
/// ```
/// use unbraid::{Audio, Context, ExtractOptions, LearnOptions};
///
/// let tone = |hertz: f32, n: usize| 0.2 * (std::f32::consts::TAU * hertz * n as f32 / 8000.0).sin();
/// let whistle = |n: usize| if n % 8000 < 5000 { tone(1500.0, n) } else { 0.0 };
/// let sample = Audio::from_channels(vec![(0..8000).map(whistle).collect()], 8000)?;
/// let mix = Audio::from_channels(vec![(0..24_000).map(|n| whistle(n) + tone(200.0, n)).collect()], 8000)?;
///
/// let context = Context::default();
/// let dictionary = unbraid::learn(&[sample], &LearnOptions::default(), &context)?;
/// let found = unbraid::extract(&mix, &[dictionary], &ExtractOptions::default(), &context)?;
/// assert!((found.sounds[0].channel(0)[10_001] - whistle(10_001)).abs() < 0.01);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn extract(
    input: &dyn Input,
    dictionaries: &[Dictionary],
    options: &ExtractOptions,
    context: &Context,
) -> Result<Extraction> {
    let mut memory = Memory::default();
    extract_into(input, dictionaries, options, &mut memory, context)?;
    let mut sounds = memory.finish()?;
    let rest = sounds.split_off(dictionaries.len()).pop();
    Ok(Extraction { sounds, rest })
}

/// [`extract`] into a sink: the sounds, and then any rest. With the default method, the memory does not grow with the
/// recording's length.
pub fn extract_into(
    input: &dyn Input,
    dictionaries: &[Dictionary],
    options: &ExtractOptions,
    sink: &mut dyn Sink,
    context: &Context,
) -> Result<()> {
    options.check(dictionaries.len())?;
    let window = dictionaries[0].window();
    if let Some(other) = dictionaries.iter().find(|other| (other.window() / window).ln().abs() > 0.1) {
        return Err(Error::UnlikeWindows(window, other.window()));
    }
    let shape = input.shape();
    shape.check()?;
    context.install(|| {
        let job = Job { input, shape, dictionaries, options, stft: quarter_hop(window, shape.rate)?, context };
        match &options.method {
            ExtractMethod::Auto if Levels::of(input, &context.within(0.0..0.02))?.is_silent() => Err(Error::Silent),
            ExtractMethod::Auto => auto::run(&job, sink),
            ExtractMethod::Supervised(supervised) => supervised.run(&job, sink),
        }
    })
}

/// What a method works on. It writes the sounds, and then the rest if there is one.
struct Job<'a> {
    input: &'a dyn Input,
    shape: Shape,
    dictionaries: &'a [Dictionary],
    options: &'a ExtractOptions,
    stft: Stft,
    context: &'a Context,
}

impl Job<'_> {
    /// The sound of each modelled part of a block. The last is what the others leave.
    fn parts(&self, block: &Audio, excerpt: &Excerpt, models: &[Factors], exponent: f64) -> Vec<Channels> {
        let part = |index: usize| {
            let mut order: Vec<&Factors> = models.iter().collect();
            order.swap(0, index);
            masks::first_part(excerpt, &self.stft, &order, exponent)
        };
        let mut parts: Vec<Channels> = (0..models.len() - 1).map(part).collect();
        parts.push(masks::remainder(block, &parts));
        parts
    }
}

/// The components of each part, where `owners` has the part of each component.
fn split(factors: &Factors, owners: &[usize], parts: usize) -> Vec<Factors> {
    (0..parts)
        .map(|part| factors.select(&(0..owners.len()).filter(|&k| owners[k] == part).collect::<Vec<_>>()))
        .collect()
}
