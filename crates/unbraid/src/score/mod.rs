//! How close estimates come to the true sources: BSS Eval (Vincent, Gribonval and Févotte 2006) and SI-SDR (Le Roux,
//! Wisdom, Erdogan and Hershey 2019).

mod correlation;
mod projection;

use self::correlation::Correlations;
use self::projection::Projections;
use crate::{Context, Error, Input, Result, pairing};

/// The length of the filter by which an estimate may differ from its source without penalty.
const TAPS: usize = 512;

/// The most channels that all true sources may have together.
pub const MAX_TRUTH_CHANNELS: usize = 32;

/// How to score. The default suits a blind separation.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct ScoreOptions<'a> {
    /// The mixture, for [`Score::improvement`].
    pub mix: Option<&'a dyn Input>,
    /// Pair each true source with the estimate in the same place, and not with the best.
    pub in_order: bool,
    /// Forgive no filter in the SDR of mono signals either.
    pub as_images: bool,
}

/// The figures for one true source, in decibels. Higher is better; above about 100 they are rounding noise, or infinite.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Score {
    /// The estimate that was paired with this source, counted from 0.
    pub estimate: usize,
    /// Source to distortion: everything that is wrong. For mono signals a filter of 512 taps is forgiven, as in
    /// `bss_eval_sources`; for multichannel ones it is not, as in `bss_eval_images`.
    pub sdr: f64,
    /// Source to interference: what is left of the other sources.
    pub sir: f64,
    /// Source to artefacts: what no source explains.
    pub sar: f64,
    /// Image to spatial distortion: how much the source itself was filtered, or moved between channels.
    pub isr: f64,
    /// Scale-invariant SDR, which forgives only a change of gain.
    pub si_sdr: f64,
    /// The gain over taking the mixture as the estimate, if one was given.
    pub improvement: Option<Improvement>,
}

/// An estimate's figures less those of the mixture, in decibels.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Improvement {
    /// See [`Score::sdr`].
    pub sdr: f64,
    /// See [`Score::sir`].
    pub sir: f64,
    /// See [`Score::si_sdr`].
    pub si_sdr: f64,
}

/// Scores each true source against the estimate that it gets in the pairing with the best mean SIR.
///
/// All signals need the same rate, length and channels, and none may be silent. There may be spare estimates. The
/// memory does not grow with their length.
///
/// ```
/// use unbraid::{Audio, Context};
///
/// let tone = |pitch: f32| -> Vec<f32> { (0..16_000).map(|n| (pitch * n as f32).sin()).collect() };
/// let (low, high) = (tone(0.1), tone(0.7));
/// let leaky: Vec<f32> = low.iter().zip(&high).map(|(low, high)| low + 0.1 * high).collect();
/// let mono = |samples: &Vec<f32>| Audio::from_channels(vec![samples.clone()], 16_000);
///
/// let scores = unbraid::score(&[mono(&low)?, mono(&high)?], &[mono(&high)?, mono(&leaky)?], &Default::default(), &Context::default())?;
/// assert_eq!(scores[0].estimate, 1);
/// assert!((scores[0].sir - 20.0).abs() < 0.2);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn score(
    truth: &[impl Input],
    estimates: &[impl Input],
    options: &ScoreOptions,
    context: &Context,
) -> Result<Vec<Score>> {
    let truth = truth.iter().enumerate().map(|(index, input)| (Signal::Truth(index), input as &dyn Input));
    let estimates = estimates.iter().enumerate().map(|(index, input)| (Signal::Estimate(index), input as &dyn Input));
    let counts = (truth.len(), estimates.len());
    let (signals, inputs): (Vec<_>, Vec<_>) =
        truth.chain(estimates).chain(options.mix.map(|mix| (Signal::Mix, mix))).unzip();
    scores(&signals, &inputs, counts, options, context)
}

fn scores(
    signals: &[Signal],
    inputs: &[&dyn Input],
    (sources, estimates): (usize, usize),
    options: &ScoreOptions,
    context: &Context,
) -> Result<Vec<Score>> {
    check(signals, inputs, (sources, estimates))?;
    context.install(|| {
        let (channels, correlations) = (inputs[0].shape().channels, Correlations::measure(inputs, sources, context)?);
        let (references, energies) = correlations.energies();
        for (&signal, energies) in signals.iter().zip(references.chunks(channels).chain(energies.chunks(channels))) {
            match energies.iter().sum::<f64>() {
                0.0 => return Err(Error::SilentSignal(signal)),
                energy if !energy.is_finite() => return Err(Error::NotFiniteSignal(signal)),
                _ => {}
            }
        }
        let projections = Projections::solve(&correlations, channels)?;

        let figures = |source: usize, estimate: usize| {
            let own = || (source * channels..).zip(0..channels);
            let sum = |values: &[f64]| values[estimate * channels..][..channels].iter().sum::<f64>();
            let (energy, all, target) = (sum(energies), sum(&projections.all), sum(&projections.own[source]));
            let truth: f64 = own().map(|(i, _)| correlations.among(i, i, 0)).sum();
            let shared: f64 = own().map(|(i, c)| correlations.with_signal(i, estimate * channels + c)[0]).sum();
            let scaled = shared * shared / truth;
            Score {
                estimate,
                sdr: if channels == 1 && !options.as_images {
                    ratio(target, energy - target)
                } else {
                    ratio(truth, truth - 2.0 * shared + energy)
                },
                sir: ratio(target, all - target),
                sar: ratio(all, energy - all),
                isr: ratio(truth, truth - 2.0 * shared + target),
                si_sdr: ratio(scaled, energy - scaled),
                improvement: None,
            }
        };
        // With one source there is no interference to choose by.
        let merit = |score: Score| if sources == 1 { score.sdr } else { score.sir };
        let pairs = ndarray::indices((sources, estimates)).into_iter();
        let merits: Vec<f64> = pairs.map(|(source, estimate)| merit(figures(source, estimate))).collect();
        let scored = |(source, estimate)| {
            let after: Score = figures(source, estimate);
            let gain = |after: f64, before: f64| if after == before { 0.0 } else { after - before };
            let improvement = options.mix.map(|_| figures(source, estimates)).map(|before| Improvement {
                sdr: gain(after.sdr, before.sdr),
                sir: gain(after.sir, before.sir),
                si_sdr: gain(after.si_sdr, before.si_sdr),
            });
            Score { improvement, ..after }
        };
        let paired = if options.in_order { (0..sources).collect() } else { pairing::best(sources, &merits) };
        Ok(paired.into_iter().enumerate().map(scored).collect())
    })
}

fn ratio(wanted: f64, unwanted: f64) -> f64 {
    if unwanted > 0.0 { 10.0 * (wanted / unwanted).log10() } else { f64::INFINITY }
}

fn check(signals: &[Signal], inputs: &[&dyn Input], (sources, estimates): (usize, usize)) -> Result<()> {
    let first = inputs[..sources].first().ok_or(Error::Empty)?.shape();
    first.check()?;
    if estimates < sources {
        return Err(Error::TooFewEstimates { sources, estimates });
    }
    let channels = (sources * first.channels) as f64;
    Error::check_range("the number of channels in all true sources", channels, 1.0, MAX_TRUTH_CHANNELS as f64)?;
    for (&signal, shape) in signals.iter().zip(inputs.iter().map(|input| input.shape())) {
        let facts = [
            ("samples per second", first.rate as usize, shape.rate as usize),
            ("channels", first.channels, shape.channels),
            ("samples", first.samples, shape.samples),
        ];
        if let Some((what, expected, actual)) = facts.into_iter().find(|(_, expected, actual)| expected != actual) {
            return Err(Error::Unlike { signal, what, expected, actual });
        }
    }
    Ok(())
}

/// One of the arguments of [`score`], counted from 0 here and from 1 in the text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// A true source.
    Truth(usize),
    /// An estimate.
    Estimate(usize),
    /// The mixture.
    Mix,
}

impl std::fmt::Display for Signal {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Truth(index) => write!(f, "true source {}", index + 1),
            Self::Estimate(index) => write!(f, "estimate {}", index + 1),
            Self::Mix => write!(f, "the mixture"),
        }
    }
}
