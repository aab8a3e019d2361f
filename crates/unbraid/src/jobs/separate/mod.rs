//! Blind separation of a multi-microphone recording.

mod auto;
mod blocks;
mod dereverb;
pub(super) mod directions;
mod job;
mod known;
mod named;
mod options;
mod outputs;

use self::job::{Found, Job};
pub use self::options::{Analysis, Method, Mic, SeparateOptions};
use self::outputs::Outputs;
use super::channels::{Channels, SetAside};
use crate::signal::{Memory, digest};
use crate::{Audio, Context, Doubt, Input, Result, Shape, Sink};

/// With up to so many usable channels, the default is one source for each.
const FEW_CHANNELS: usize = 4;

/// The sources of a longer recording are counted on so many seconds from all over it.
const COUNTED: f64 = 60.0;
/// With fewer seconds than this for each source, the result is in doubt.
const LITTLE: f64 = 2.0;

/// A signal for each source.
type Sources = Vec<Vec<f32>>;

/// The result of [`separate`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Separation {
    /// First the known sounds, then the others, loudest first. They have the input's rate, length and timing, and with
    /// the rest they add up to it.
    pub sources: Vec<Audio>,
    /// What belongs to no source: the noise that spare microphones let a method set apart, removed reverberation, and
    /// what clipping did.
    pub rest: Option<Audio>,
    /// What was found out on the way.
    pub report: Report,
}

/// What a separation found out.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// For [`separate_into`]: the sink's output for each of [`Separation::sources`]. Which is loudest is known only at
    /// the end.
    pub order: Vec<usize>,
    /// Whether there is a rest, which is the sink's last output.
    pub has_rest: bool,
    /// The input channels, counted from 0, that the channels of each source belong to.
    pub mics: Vec<usize>,
    /// The channels that could not be used, and why.
    pub set_aside: Vec<SetAside>,
    /// The window lengths that were fitted, in milliseconds.
    pub windows: Vec<f64>,
    /// The seconds at which a source was seen to move.
    pub moves: Vec<f64>,
    /// Why the result is probably poor, if it is.
    pub doubts: Vec<Doubt>,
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
pub fn separate(input: &dyn Input, options: &SeparateOptions, context: &Context) -> Result<Separation> {
    let mut memory = Memory::default();
    let report = separate_into(input, options, &mut memory, context)?;
    let mut outputs: Vec<Option<Audio>> = memory.finish()?.into_iter().map(Some).collect();
    let sources = report.order.iter().filter_map(|&output| outputs[output].take()).collect();
    Ok(Separation { sources, rest: outputs.pop().flatten(), report })
}

/// [`separate`] into a sink. With the default method, the memory does not grow with the recording's length.
pub fn separate_into(
    input: &dyn Input,
    options: &SeparateOptions,
    sink: &mut dyn Sink,
    context: &Context,
) -> Result<Report> {
    let (shape, method) = (input.shape(), &options.method);
    options.check()?;
    shape.check()?;
    // What is impossible is refused before any long work.
    named::check_memory(shape, options, 2, 1)?;
    context.install(|| {
        let channels = &Channels::survey(input, &context.within(0.0..0.03))?;
        let (chosen, live) = (&channels.chosen(options.mic)?, channels.live.len());
        let is_chosen = |doubt| matches!(doubt, Doubt::Clipped { channel, .. } if chosen.contains(&channel));
        let is_repaired = matches!(method, Method::Auto { .. }) && channels.clipped().any(is_chosen);
        let is_counted = options.sources.is_none() && live > FEW_CHANNELS;
        let begun = if is_counted { 0.03 + 0.47 * (COUNTED / shape.seconds()).min(1.0) } else { 0.03 };
        let mut job = Job {
            mixture: &[],
            shape,
            channels,
            chosen,
            mics: &channels.combinations(chosen),
            sources: options.sources.unwrap_or(live).max(options.like.len()),
            like: &options.like,
            dereverb: options.dereverb,
            has_rest: options.dereverb || is_repaired,
            context: &context.within(begun..1.0),
        };
        check(&job, options)?;
        if is_counted {
            let sample = channels.normalised(&digest(input, COUNTED)?);
            let count = auto::count(&Job { context: &context.within(0.03..begun), ..job.on(&sample) })?;
            // The methods that share out the whole recording need two sources.
            job.sources = count.max(job.like.len()).max(if method.can_find_one() { 1 } else { 2 });
        }

        let mut report = Report { mics: chosen.clone(), set_aside: channels.set_aside.clone(), ..Report::default() };
        let (seconds, sources) = (shape.seconds(), job.sources);
        report.doubts.extend(channels.clipped());
        report
            .doubts
            .extend((sources > 1 && seconds < LITTLE * sources as f64).then_some(Doubt::Short { seconds, sources }));
        report.doubts.extend((live < sources).then_some(Doubt::FewerMics { mics: live, sources }));
        let mut outputs = Outputs::new(&job, sink, blocks::overlap(shape))?;
        if let &Method::Auto { mask, seed } = method {
            blocks::run(&job, input, auto::Follower::new(mask, seed), &mut outputs, &mut report)?;
        } else {
            let mixture = channels.normalised(&input.read_all()?);
            let (mixture, context) = dereverb::if_asked(&job, mixture, job.context.clone())?;
            let found = named::run(&Job { context: &context, ..job.on(&mixture) }, method)?;
            drop(mixture);
            report.windows.clone_from(&found.windows);
            outputs.add(&job, 0, &input.read_all()?, found)?;
        }
        (report.order, report.has_rest) = outputs.finish(job.like.len())?;
        Ok(report)
    })
}

/// Fails if the default options cannot separate these channels.
pub(super) fn check_default(shape: Shape, channels: &Channels) -> Result<()> {
    auto::check_length(shape, channels.live.len())
}

fn check(job: &Job, options: &SeparateOptions) -> Result<()> {
    match options.method {
        Method::Auto { mask, .. } => auto::check(job, mask),
        _ => named::check(job, options),
    }
}
