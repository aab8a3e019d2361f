//! The published multichannel methods, on spectrograms.

mod clustering;
mod custom;
mod em_mnmf;
mod fast_mnmf;
mod fdica;
mod fit;
mod given;
mod hints;
mod ilrma;
mod iva;
mod mnmf;
mod work;

use ndarray::{ArrayView3, Axis};
use num_complex::Complex32;

pub use self::clustering::Clustering;
pub use self::custom::{Custom, Weighing};
pub use self::em_mnmf::EmMnmf;
pub use self::fast_mnmf::FastMnmf;
pub use self::fdica::Fdica;
pub(super) use self::fit::Solution;
pub use self::fit::{Fit, demix};
pub use self::given::Given;
use self::given::Value;
pub use self::hints::Hint;
pub use self::ilrma::{Ilrma, Law};
pub use self::iva::Iva;
pub use self::mnmf::Mnmf;
pub(super) use self::work::Work;
use crate::signal::Tiles;
use crate::spatial::Band;
use crate::{Context, Error, MAX_CHANNELS, Result, Spare, Update};

const MAX_BASES: usize = 1000;

/// How a method finds its first values. Each method says which it offers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// Random factors, and no knowledge of the directions.
    Random,
    /// The demixing of a few iterations of AuxIVA. It avoids ILRMA's occasional failed run.
    Iva,
    /// The demixing of Gaussian ILRMA, and new factors that are fitted to its outputs (Mogami et al. 2017). Each of the two
    /// takes as many iterations as the method itself. Without it, a heavy-tailed model can fit the mixture and separate nothing.
    Tempered,
    /// The factors and directions of ILRMA.
    Ilrma,
    /// The directions of [`Clustering`], and factors that are fitted to its outputs.
    Clustering,
}

impl Start {
    fn check(self, method: &'static str, offered: &[Self]) -> Result<()> {
        let names: Vec<String> = offered.iter().map(|start| format!("{start:?}").to_lowercase()).collect();
        offered.contains(&self).ok_or_else(|| Error::NoSuchStart { method, choices: names.join(" or ") })
    }
}

/// What all published methods have in common.
pub(super) trait Algorithm: Sync {
    fn name(&self) -> &'static str;

    /// The start values that it uses.
    fn takes(&self) -> &'static [Value];

    /// Fails if a setting is out of range.
    fn check(&self) -> Result<()>;

    /// Fails if it cannot find so many sources.
    fn check_shape(&self, _channels: usize, sources: usize) -> Result<()> {
        if sources > 1 {
            return Ok(());
        }
        Err(Error::Settings(
            "this method shares the whole recording among its sources, so it needs two or more; the methods auto, ilrma \
             and iva can pick out one",
        ))
    }

    /// About how many spectrograms it holds at its peak.
    fn spectrograms(&self) -> f64 {
        2.5
    }

    /// Separates fresh bands.
    fn solve(&self, bands: Vec<Band>, work: &mut Work) -> Result<Solution>;

    fn run(&self, mixture: Tiles, work: &mut Work) -> Result<Solution> {
        self.check_shape(mixture.channels(), work.sources)?;
        work.given.check_used(self.name(), self.takes())?;
        work.context.check()?;
        let bands = Band::start(mixture);
        work.context.check()?;
        self.solve(bands, work)
    }
}

/// Runs a method on a spectrogram of shape `(channels, bins, frames)`.
pub(super) fn fit(
    method: &dyn Algorithm,
    spectrogram: ArrayView3<Complex32>,
    given: &Given,
    context: &Context,
) -> Result<Fit> {
    method.check()?;
    if spectrogram.is_empty() {
        return Err(Error::Empty);
    }
    let (channels, bins, frames) = spectrogram.dim();
    if channels > MAX_CHANNELS && bins.min(frames) <= MAX_CHANNELS {
        return Err(Error::Swapped { wanted: "(channels, bins, frames)", actual: spectrogram.shape().into() });
    }
    Error::check_range("the number of channels (the first axis)", channels as f64, 2.0, MAX_CHANNELS as f64)?;
    let sources = given.sources.unwrap_or(channels);
    check_sources(sources)?;
    let is_live = |mic: &usize| spectrogram.index_axis(Axis(0), *mic).iter().any(|&x| x != Complex32::ZERO);
    let mic = match given.mic {
        Some(mic) if mic >= channels => return Err(Error::NoSuchMic { mic, channels }),
        Some(mic) if !is_live(&mic) => return Err(Error::SilentMic(mic)),
        mic => mic.or_else(|| (0..channels).find(is_live)).unwrap_or(0),
    };
    context.install(|| {
        let mixture = Tiles::gather(spectrogram, context)?;
        if !matches!(mixture.peak(), 0.0 | 1e-10..=1e12) {
            return Err(Error::Spectrogram);
        }
        let mut work = Work::new(given, sources, context).recorded(mic);
        let solution = method.run(mixture, &mut work)?;
        Ok(work.fit(solution))
    })
}

pub(super) fn check_sources(sources: usize) -> Result<()> {
    Error::check_range("the number of sources", sources as f64, 1.0, MAX_CHANNELS as f64)
}

fn check_bases(bases: usize) -> Result<()> {
    Error::check_range("the number of bases", bases as f64, 1.0, MAX_BASES as f64)
}

/// [`Algorithm::check_shape`] for the methods that demix.
fn check_demixing(method: &'static str, channels: usize, sources: usize, update: Update, spare: Spare) -> Result<()> {
    if sources > channels {
        return Err(Error::TooManySources { method, sources, channels });
    }
    if sources < channels && spare == Spare::Background && update == Update::Iss {
        return Err(Error::Settings(
            "the update ISS cannot make use of spare microphones; choose ip, ip2 or ipa, reduce them by PCA, or ask for \
             as many sources as channels",
        ));
    }
    Ok(())
}
