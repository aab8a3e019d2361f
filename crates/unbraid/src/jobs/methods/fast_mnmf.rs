//! Multichannel NMF with covariances that one matrix makes diagonal.

use ndarray::ArrayView3;
use num_complex::Complex32;

use super::{Algorithm, Fit, Given, Solution, Start, Value, Work, check_bases, clustering};
use crate::jobs::check_iterations;
use crate::random::Random;
use crate::spatial::{Band, Demixer, Diagonal};
use crate::{Context, Result, Update};

/// FastMNMF2 (Sekiguchi, Bando, Nugraha, Yoshii and Kawahara 2020), with multichannel Wiener filtering.
///
/// It lets each source reach the microphones from several directions, so it copes with reverberation and with any number
/// of sources, at a few times the cost of ILRMA.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct FastMnmf {
    /// Spectra for each source. Default: 8.
    pub bases: usize,
    /// [`Start::Random`] or [`Start::Clustering`]. By default, clustering if there are more sources than channels.
    pub start: Option<Start>,
    /// The rule for Q.
    pub update: Update,
    /// Default: 100.
    pub iterations: usize,
    /// Chooses the random start.
    pub seed: u64,
}

impl Default for FastMnmf {
    fn default() -> Self {
        Self { bases: 8, start: None, update: Update::default(), iterations: 100, seed: 0 }
    }
}

impl FastMnmf {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }
}

impl Algorithm for FastMnmf {
    fn name(&self) -> &'static str {
        "FastMNMF"
    }

    fn takes(&self) -> &'static [Value] {
        &[Value::Demixing, Value::Weights, Value::Factors, Value::Observer]
    }

    fn check(&self) -> Result<()> {
        check_iterations(self.iterations).and(check_bases(self.bases))?;
        self.start.map_or(Ok(()), |start| start.check(self.name(), &[Start::Random, Start::Clustering]))
    }

    fn solve(&self, mut bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        let (m, random) = (bands[0].channels(), &mut Random::new(self.seed));
        let clustered = self.start.map_or(work.sources > m, |start| start == Start::Clustering);
        let stage = &work.stage(self.iterations + if clustered { clustering::LEARNING } else { 0 });
        let mut factors = work.given.draw_factors(&bands, (work.sources, self.bases), (false, 2.0), random)?;
        if clustered {
            clustering::start(&bands, &mut factors, self.seed, work, stage)?;
        }
        let (mut variances, mut bases) = factors;
        work.given.load_factors(&bands, &mut variances, &mut bases)?;
        work.given.load_demixing(&mut bands, m)?;
        let mut model = Diagonal::circular(variances, m);
        work.given.load_weights(&mut model.weights)?;
        let mut demixer = Demixer { bands: &mut bands, locals: &mut bases, model: &mut model, stage };
        let solution = |bands, model: &Diagonal, bases: &[_]| Solution::Diagonal(bands, model.clone(), bases.to_vec());
        work.iterate(&mut demixer, (self.update, self.iterations), solution)?;
        Ok(Solution::Diagonal(bands, model, bases))
    }
}
