//! Frequency-domain independent component analysis.

use ndarray::ArrayView3;
use num_complex::Complex32;

use super::{Algorithm, Fit, Given, Solution, Value, Work, check_demixing};
use crate::jobs::check_iterations;
use crate::spatial::{Band, Demixer, PerBin};
use crate::{Context, Result, Solver, Spare, Update};

/// Frequency-domain ICA (Smaragdis 1998), with the auxiliary function of Ono and Miyabe (2010).
///
/// It separates every bin on its own, and then a solver puts the sources of all bins in one order.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fdica {
    /// The permutation solver.
    pub solver: Solver,
    /// The demixing rule.
    pub update: Update,
    /// Default: 30.
    pub iterations: usize,
    /// Matters only with more channels than sources.
    pub spare: Spare,
}

impl Default for Fdica {
    fn default() -> Self {
        Self { solver: Solver::default(), update: Update::default(), iterations: 30, spare: Spare::default() }
    }
}

impl Fdica {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }

    fn aligned(&self, mut bands: Vec<Band>) -> Solution {
        self.solver.align(&mut bands);
        Solution::Linear(bands, None)
    }
}

impl Algorithm for Fdica {
    fn name(&self) -> &'static str {
        "FDICA"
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

    fn solve(&self, mut bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        work.demix(&mut bands, self.spare, |bands, work| {
            let (locals, stage) = (&mut vec![(); bands.len()], &work.stage(self.iterations));
            let demixer = &mut Demixer { bands, locals, model: &mut PerBin, stage };
            work.iterate(demixer, (self.update, self.iterations), |bands, _, _| self.aligned(bands))
        })?;
        Ok(self.aligned(bands))
    }
}
