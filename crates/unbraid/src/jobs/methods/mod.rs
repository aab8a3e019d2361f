//! The published multichannel methods, on spectrograms.

mod clustering;
mod em_mnmf;
mod fast_mnmf;
mod fdica;
mod fit;
mod given;
mod hints;
mod ilrma;
mod iva;
mod mnmf;

use std::ops::Range;

use ndarray::ArrayView3;
use num_complex::Complex32;

pub use self::clustering::Clustering;
pub use self::em_mnmf::EmMnmf;
pub use self::fast_mnmf::FastMnmf;
pub use self::fdica::Fdica;
pub use self::fit::Fit;
pub(super) use self::fit::Solution;
pub use self::given::Given;
use self::given::Value;
pub use self::hints::Hint;
pub use self::ilrma::{Ilrma, Law};
pub use self::iva::Iva;
pub use self::mnmf::Mnmf;
use crate::context::Stage;
use crate::signal::Tiles;
use crate::spatial::{Band, Demixer, SourceModel, spare};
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
        if offered.contains(&self) { Ok(()) } else { Err(Error::NoSuchStart { method, choices: names.join(" or ") }) }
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
        self.solve(Band::start(mixture), work)
    }
}

/// One run of a method.
pub(super) struct Work<'a, 'b> {
    pub given: &'a Given<'b>,
    pub sources: usize,
    /// Recording the cost takes extra passes over the data, but gives the same result.
    pub cost: Option<Vec<f64>>,
    pub context: &'a Context,
    /// Its share of the call's progress.
    pub span: Range<f64>,
}

impl<'a> Work<'a, '_> {
    fn stage(&self, steps: usize) -> Stage<'a> {
        self.context.stage("separating", steps, self.span.clone())
    }

    fn record(&mut self, cost: impl FnOnce() -> f64) {
        if let Some(costs) = &mut self.cost {
            costs.push(cost());
        }
    }

    /// Runs the demixing loop.
    fn iterate<M: SourceModel>(&mut self, demixer: &mut Demixer<M>, update: Update, iterations: usize) -> Result<()> {
        if self.cost.is_none() {
            return demixer.iterate(update, iterations);
        }
        for _ in 0..iterations {
            demixer.iterate(update, 1)?;
            self.record(|| demixer.cost());
        }
        Ok(())
    }

    /// Brings fresh bands to their first demixing, with or without spare microphones, and lets `fit` go on from there.
    fn demix<T>(
        &mut self,
        bands: &mut [Band],
        spare: Spare,
        fit: impl FnOnce(&mut [Band], &mut Self) -> Result<T>,
    ) -> Result<T> {
        let is_reduced = self.sources < bands[0].channels() && spare == Spare::Principal;
        match (self.given.demixing, is_reduced) {
            (None, true) => return spare::within_principal(bands, self.sources, |bands| fit(bands, self)),
            (None, false) => spare::begin(bands, self.sources),
            (Some(_), true) => {
                return Err(Error::Start("a demixing can go on with the background constraint, but not with PCA"));
            }
            (Some(_), false) => {
                self.given.load_demixing(bands, self.sources)?;
                spare::constrain(bands, self.sources);
            }
        }
        fit(bands, self)
    }
}

/// Runs a method on a spectrogram of shape `(channels, bins, frames)`.
fn fit(method: &dyn Algorithm, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
    method.check()?;
    if spectrogram.is_empty() {
        return Err(Error::Empty);
    }
    let channels = spectrogram.dim().0;
    Error::check_range("the number of channels (the first axis)", channels as f64, 2.0, MAX_CHANNELS as f64)?;
    let sources = given.sources.unwrap_or(channels);
    check_sources(sources)?;
    let peak = spectrogram.fold(0.0, |peak: f32, x| peak.max(x.l1_norm()));
    if !spectrogram.iter().all(|x| x.is_finite()) || (peak != 0.0 && !(1e-10..=1e12).contains(&peak)) {
        return Err(Error::Spectrogram);
    }
    context.install(|| {
        let mut work = Work { given, sources, cost: Some(Vec::new()), context, span: 0.0..1.0 };
        let solution = method.run(Tiles::from_array(spectrogram), &mut work)?;
        Ok(Fit::new(solution, work.cost.unwrap_or_default()))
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
