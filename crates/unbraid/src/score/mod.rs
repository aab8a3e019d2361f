//! How close estimates come to the true sources: BSS Eval (Vincent, Gribonval and Févotte 2006) and SI-SDR (Le Roux,
//! Wisdom, Erdogan and Hershey 2019).

mod correlation;
mod projection;

use self::correlation::Correlations;
use self::projection::Projections;
use crate::{Audio, Context, Error, Result, pairing};

/// The length of the filter by which an estimate may differ from its source without penalty.
const TAPS: usize = 512;

/// The most channels that all true sources may have together.
pub const MAX_TRUTH_CHANNELS: usize = 32;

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
/// All signals need the same rate, length and channels, and none may be silent. There may be spare estimates.
///
/// ```
/// use unbraid::{Audio, Context};
///
/// let tone = |pitch: f32| -> Vec<f32> { (0..16_000).map(|n| (pitch * n as f32).sin()).collect() };
/// let (low, high) = (tone(0.1), tone(0.7));
/// let leaky: Vec<f32> = low.iter().zip(&high).map(|(low, high)| low + 0.1 * high).collect();
/// let mono = |samples: &Vec<f32>| Audio::from_channels(vec![samples.clone()], 16_000);
///
/// let scores = unbraid::score(&[mono(&low)?, mono(&high)?], &[mono(&high)?, mono(&leaky)?], None, &Context::default())?;
/// assert_eq!(scores[0].estimate, 1);
/// assert!((scores[0].sir - 20.0).abs() < 0.2);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn score(truth: &[Audio], estimates: &[Audio], mix: Option<&Audio>, context: &Context) -> Result<Vec<Score>> {
    check(truth, estimates, mix)?;
    context.install(|| {
        // A silent channel of a source spans nothing.
        let all = truth.iter().enumerate().flat_map(|(source, audio)| (0..audio.channels()).map(move |c| (source, c)));
        let basis: Vec<_> = all.filter(|&(source, channel)| sounds(truth[source].channel(channel))).collect();
        let references: Vec<&[f32]> = basis.iter().map(|&(source, channel)| truth[source].channel(channel)).collect();
        let signals: Vec<&[f32]> = estimates.iter().chain(mix).flat_map(Audio::iter).collect();

        let stage = context.stage("scoring", 2, 0.0..1.0);
        let correlations = Correlations::measure(&references, &signals);
        stage.advance()?;
        let owners: Vec<usize> = basis.iter().map(|&(source, _)| source).collect();
        let projections = Projections::solve(&correlations, &owners)?;
        stage.advance()?;

        let channels = truth[0].channels();
        let figures = |source: usize, estimate: usize| {
            let own = || basis.iter().enumerate().filter(|(_, (owner, _))| *owner == source);
            let sum = |values: &[f64]| values[estimate * channels..][..channels].iter().sum::<f64>();
            let (energy, all, target) =
                (sum(&correlations.energies), sum(&projections.all), sum(&projections.own[source]));
            let truth: f64 = own().map(|(i, _)| correlations.among(i, i, 0)).sum();
            let shared: f64 = own().map(|(i, &(_, c))| correlations.with_signal(i, estimate * channels + c)[0]).sum();
            let scaled = shared * shared / truth;
            Score {
                estimate,
                sdr: if channels == 1 {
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
        let merit = |score: Score| if truth.len() == 1 { score.sdr } else { score.sir };
        let pairs = ndarray::indices((truth.len(), estimates.len())).into_iter();
        let merits: Vec<f64> = pairs.map(|(source, estimate)| merit(figures(source, estimate))).collect();
        let scored = |(source, estimate)| {
            let after: Score = figures(source, estimate);
            let gain = |after: f64, before: f64| if after == before { 0.0 } else { after - before };
            let improvement = mix.map(|_| figures(source, estimates.len())).map(|before| Improvement {
                sdr: gain(after.sdr, before.sdr),
                sir: gain(after.sir, before.sir),
                si_sdr: gain(after.si_sdr, before.si_sdr),
            });
            Score { improvement, ..after }
        };
        Ok(pairing::best(truth.len(), &merits).into_iter().enumerate().map(scored).collect())
    })
}

fn ratio(wanted: f64, unwanted: f64) -> f64 {
    if unwanted > 0.0 { 10.0 * (wanted / unwanted).log10() } else { f64::INFINITY }
}

fn sounds(samples: &[f32]) -> bool {
    samples.iter().any(|&sample| sample != 0.0)
}

fn check(truth: &[Audio], estimates: &[Audio], mix: Option<&Audio>) -> Result<()> {
    let first = truth.first().ok_or(Error::Empty)?;
    if estimates.len() < truth.len() {
        return Err(Error::TooFewEstimates { sources: truth.len(), estimates: estimates.len() });
    }
    let channels = (truth.len() * first.channels()) as f64;
    Error::check_range("the number of channels in all true sources", channels, 1.0, MAX_TRUTH_CHANNELS as f64)?;
    let truth = truth.iter().enumerate().map(|(index, audio)| (Signal::Truth(index), audio));
    let estimates = estimates.iter().enumerate().map(|(index, audio)| (Signal::Estimate(index), audio));
    for (signal, audio) in truth.chain(estimates).chain(mix.map(|audio| (Signal::Mix, audio))) {
        let facts = |audio: &Audio| [audio.rate() as usize, audio.channels(), audio.len()];
        for (what, (expected, actual)) in
            ["samples per second", "channels", "samples"].into_iter().zip(facts(first).into_iter().zip(facts(audio)))
        {
            if expected != actual {
                return Err(Error::Unlike { signal, what, expected, actual });
            }
        }
        if !audio.iter().any(sounds) {
            return Err(Error::SilentSignal(signal));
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
