//! Independent vector analysis.

use ndarray::ArrayView3;
use num_complex::Complex32;

use super::{Algorithm, Fit, Given, Solution, Value, Work, check_demixing};
use crate::jobs::check_iterations;
use crate::spatial::{Band, Demixer, Spherical};
use crate::{Context, Distribution, Result, Spare, Update};

/// Independent vector analysis with auxiliary functions (AuxIVA; Ono 2011).
///
/// It assumes that each source gets louder and quieter in all bins together. That suits speech, and needs no random start.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Iva {
    /// The source model.
    pub distribution: Distribution,
    /// The demixing rule.
    pub update: Update,
    /// Default: 50. [`Update::Ip2`] has usually converged after 20.
    pub iterations: usize,
    /// Matters only with more channels than sources.
    pub spare: Spare,
}

impl Default for Iva {
    fn default() -> Self {
        Self {
            distribution: Distribution::default(),
            update: Update::default(),
            iterations: 50,
            spare: Spare::default(),
        }
    }
}

impl Iva {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }
}

impl Algorithm for Iva {
    fn name(&self) -> &'static str {
        "IVA"
    }

    fn takes(&self) -> &'static [Value] {
        &[Value::Demixing, Value::Observer]
    }

    fn check(&self) -> Result<()> {
        check_iterations(self.iterations)
    }

    fn check_shape(&self, channels: usize, sources: usize) -> Result<()> {
        check_demixing(self.name(), channels, sources, self.update, self.spare)
    }

    fn spectrograms(&self) -> f64 {
        if self.spare == Spare::Principal { 2.0 } else { 1.0 }
    }

    fn solve(&self, mut bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        work.demix(&mut bands, self.spare, |bands, work| {
            let (model, stage) = (&mut Spherical::new(self.distribution, bands), &work.stage(self.iterations));
            let locals = &mut vec![(); bands.len()];
            let demixer = &mut Demixer { bands, locals, model, stage };
            work.iterate(demixer, (self.update, self.iterations), |bands, _, _| Solution::Linear(bands, None))
        })?;
        Ok(Solution::Linear(bands, None))
    }
}
