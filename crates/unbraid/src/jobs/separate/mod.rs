//! Blind separation of a multi-microphone recording.

mod auto;
mod channels;
mod dereverb;
pub(super) mod directions;
mod job;
mod known;
mod named;
mod options;

use self::channels::Channels;
pub use self::channels::SetAside;
use self::job::{Found, Job};
pub use self::options::{Analysis, Method, Mic, SeparateOptions};
use crate::{Audio, Context, Result};

/// With up to so many usable channels, the default is one source for each.
const FEW_CHANNELS: usize = 4;

/// A signal for each source.
type Sources = Vec<Vec<f32>>;

/// The result of [`separate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Separation {
    /// First the known sounds, then the others, loudest first. They have the input's rate, length and timing, and with the
    /// rest they add up to it.
    pub sources: Vec<Audio>,
    /// What belongs to no source: the noise that spare microphones let a method set apart, and removed reverberation.
    pub rest: Option<Audio>,
    /// The input channels, counted from 0, that the channels of each source belong to.
    pub mics: Vec<usize>,
    /// The channels that could not be used, and why.
    pub set_aside: Vec<SetAside>,
    /// The window lengths that were fitted, in milliseconds.
    pub windows: Vec<f64>,
}

/// Separates a recording from several microphones into its sources.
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
        let mut job = Job::new(audio, &channels, options.mic, &options.like, context)?;
        // What is impossible is refused before any long work.
        job.sources = options.sources.unwrap_or(job.sources).max(job.like.len());
        check(&job, &options.method)?;
        if options.dereverb {
            (job.dry, job.begun) = (Some(dereverb::run(&job, 0.2)?), 0.2);
        }
        if options.sources.is_none() && channels.live.len() > FEW_CHANNELS {
            // The methods that share out the whole recording need two sources.
            let least = if options.method.can_find_one() { 1 } else { 2 };
            (job.sources, job.begun) = (auto::count(&job, 0.5)?.max(job.like.len()).max(least), job.span(0.0..0.5).end);
        }
        let found = match (&options.method, options.method.published()) {
            (_, Some((algorithm, analysis))) => named::run(&job, algorithm, analysis)?,
            (Method::Ica(ica), _) => named::run_ica(&job, ica)?,
            (&Method::Auto { mask, seed }, _) if job.like.is_empty() => auto::run(&job, None, mask, seed)?,
            (&Method::Auto { mask, seed }, _) => known::run(&job, mask, seed)?,
            _ => unreachable!("every other method is a published one"),
        };
        job.finish(found)
    })
}

fn check(job: &Job, method: &Method) -> Result<()> {
    match (method, method.published()) {
        (_, Some((algorithm, analysis))) => named::check(job, algorithm, analysis),
        (&Method::Auto { mask, .. }, _) => auto::check(job, mask),
        _ => named::check_ica(job),
    }
}
