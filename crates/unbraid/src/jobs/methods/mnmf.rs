//! Multichannel NMF with full-rank spatial covariances.

use ndarray::ArrayView3;
use num_complex::Complex32;
use rayon::prelude::*;

use super::{Algorithm, Fit, Given, Ilrma, Solution, Start, Value, Work, check_bases, clustering};
use crate::jobs::check_iterations;
use crate::random::Random;
use crate::spatial::Band;
use crate::spatial::full_rank::{Field, FullRank};
use crate::{Context, Error, Result, Spare};

/// The share of a start's covariance that comes from all sides. Without it the update could never raise the rank.
const SPREAD: f64 = 0.01;

/// Full-rank multichannel NMF (Sawada, Kameoka, Araki and Ueda 2013), with multichannel Wiener filtering.
///
/// It has the richest model of a room and takes the most time. From a random start it needs hundreds of iterations, and
/// its results vary from seed to seed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mnmf {
    /// Spectra for each source. Default: 10.
    pub bases: usize,
    /// Pool the bases of all sources, and let a partitioning function share them out. Default: true, as published.
    pub partitioned: bool,
    /// [`Start::Random`], [`Start::Ilrma`] or [`Start::Clustering`]. By default ILRMA, or clustering if there are more
    /// sources than channels. A given mixing or given covariances take its place.
    pub start: Option<Start>,
    /// Default: 200.
    pub iterations: usize,
    /// Chooses the random start.
    pub seed: u64,
}

impl Default for Mnmf {
    fn default() -> Self {
        Self { bases: 10, partitioned: true, start: None, iterations: 200, seed: 0 }
    }
}

impl Mnmf {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }
}

impl Algorithm for Mnmf {
    fn name(&self) -> &'static str {
        "MNMF"
    }

    fn takes(&self) -> &'static [Value] {
        &[Value::Mixing, Value::Covariances, Value::Factors, Value::Observer]
    }

    fn check(&self) -> Result<()> {
        check_iterations(self.iterations).and(check_bases(self.bases))?;
        self.start.map_or(Ok(()), |start| start.check(self.name(), &[Start::Random, Start::Ilrma, Start::Clustering]))
    }

    fn solve(&self, bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        let (m, sources, random) = (bands[0].channels(), work.sources, &mut Random::new(self.seed));
        let ilrma = Ilrma { bases: self.bases, partitioned: self.partitioned, seed: self.seed, ..Ilrma::default() };
        let (mut directions, fields) = (work.given.directions(&bands, sources)?, work.given.fields(&bands, sources)?);
        let usual = if sources > m { Start::Clustering } else { Start::Ilrma };
        let start = if directions.is_some() || fields.is_some() { Start::Random } else { self.start.unwrap_or(usual) };
        let stage = &work.stage(self.iterations + if start == Start::Random { 0 } else { ilrma.steps() });

        let mut factors = work.given.draw_factors(&bands, (sources, self.bases), (self.partitioned, 2.0), random)?;
        if start == Start::Clustering {
            directions = Some(clustering::start(&bands, &mut factors, self.seed, work, stage)?);
        } else if start == Start::Ilrma {
            if sources > m {
                return Err(Error::Settings("ILRMA cannot find more sources than channels; start from clustering"));
            }
            let copies = bands.par_iter().map(|band| stage.check().map(|()| band.clone()));
            let (mut demixed, given) = (copies.collect::<Result<Vec<_>>>()?, &Given::default());
            let mut inner = Work::new(given, sources, work.context);
            factors = inner.demix(&mut demixed, Spare::Background, |bands, work| ilrma.separate(bands, work, stage))?;
            directions = Some(demixed.iter().map(|band| band.columns(|_, _| bands[0].gain())).collect());
        } else if self.partitioned {
            // A z that is random throughout stalls.
            factors.0.draw_shares(1.0 / sources as f32, 0.01, random);
        }
        let (mut variances, mut bases) = factors;
        work.given.load_factors(&bands, &mut variances, &mut bases)?;

        let field = |(index, band): (usize, &Band)| match &directions {
            Some(directions) => Field::along(band, &directions[index], SPREAD),
            None => Field::from_fn(band, sources, |_, i, j, _| (f64::from(i == j) / m as f64).into()),
        };
        let locals =
            bases.into_iter().zip(fields.unwrap_or_else(|| bands.iter().enumerate().map(field).collect())).collect();
        let mut model = FullRank { bands, locals, variances };
        for _ in 0..self.iterations {
            model.iterate(stage)?;
            if work.is_recorded() {
                work.record(model.cost(stage)?, |_| Solution::FullRank(model.clone()))?;
            }
            stage.advance()?;
        }
        Ok(Solution::FullRank(model))
    }
}
