//! The misfit that NMF lowers, and the tuned kernel for each.

use rayon::prelude::*;

use super::columns::PASS;
use super::divergence::{Beta, Euclidean, Student};
use super::{Data, Divergence, Factor, Factors, ItakuraSaito, KullbackLeibler, Sums};
use crate::simd::{Lanes, Real, vectorised};
use crate::{Error, Result};

/// The misfit between a matrix and its model.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Loss {
    /// The beta-divergence, for β from -10 to 10. The lower β is, the more the small entries count.
    Beta(f64),
    /// Student's t, which outliers disturb less. `nu: 1, power: 1` is Cauchy NMF, and a large `nu` with `power: 2`
    /// approaches Itakura-Saito.
    Student {
        /// The degrees of freedom.
        nu: f64,
        /// What the matrix holds: 1 for magnitudes, 2 for powers.
        power: f64,
    },
}

/// Evaluates an expression with the loss's divergence.
macro_rules! with_divergence {
    ($loss:expr, $divergence:ident => $body:expr) => {
        match $loss {
            Loss::Beta(2.0) => with_divergence!(@ $divergence = Euclidean, $body),
            Loss::Beta(1.0) => with_divergence!(@ $divergence = KullbackLeibler, $body),
            Loss::Beta(0.0) => with_divergence!(@ $divergence = ItakuraSaito { long_steps: true }, $body),
            Loss::Beta(beta) => with_divergence!(@ $divergence = Beta(beta), $body),
            Loss::Student { nu, power } => with_divergence!(@ $divergence = Student { nu, p: power }, $body),
        }
    };
    (@ $divergence:ident = $value:expr, $body:expr) => {{
        let $divergence = $value;
        $body
    }};
}

impl Loss {
    /// Half the squared error.
    pub const EUCLIDEAN: Self = Self::Beta(2.0);
    /// The generalised Kullback-Leibler divergence, which suits magnitude spectrograms.
    pub const KULLBACK_LEIBLER: Self = Self::Beta(1.0);
    /// The Itakura-Saito divergence, which suits power spectrograms.
    pub const ITAKURA_SAITO: Self = Self::Beta(0.0);

    pub(crate) fn check(self) -> Result<()> {
        match self {
            Self::Beta(beta) => Error::check_range("beta", beta, -10.0, 10.0),
            Self::Student { nu, power } => {
                Error::check_range("nu", nu, 0.01, 1e6).and(Error::check_range("the power", power, 0.5, 4.0))
            }
        }
    }

    /// The cost of `c V` and `c B H` is `c^degree` times that of V and `B H`.
    pub(crate) fn degree(self) -> f64 {
        match self {
            Self::Beta(beta) => beta,
            Self::Student { .. } => 0.0,
        }
    }

    /// The exponent of the multiplicative update.
    pub(crate) fn exponent(self) -> f64 {
        with_divergence!(self, divergence => divergence.exponent())
    }

    pub(crate) fn cost<T: Real>(self, data: Data<T>, factors: &Factors<T>) -> f64 {
        with_divergence!(self, divergence => data.cost(divergence, &factors.bases, &factors.activations))
    }

    /// The numerators and denominators for the columns of `own` from `first` on.
    pub(crate) fn sums<T: Real>(self, data: Data<T>, own: &Factor<T>, other: &Factor<T>, first: usize) -> Sums<T> {
        if self == Self::EUCLIDEAN {
            // A Gram matrix gives the denominators for far less than the model would.
            let chosen = (first > 0).then(|| other.select(&(first..other.rank).collect::<Vec<_>>()));
            let free = chosen.as_ref().unwrap_or(other);
            let gram = chosen.as_ref().map_or_else(|| other.gram(), |free| free.cross(other));
            let (upper, lower) = (data.without_offset().times(free), own.turned(gram.view()));
            return upper.lanes.into_par_iter().zip(lower.lanes).with_min_len(PASS).map(Into::into).collect();
        }
        let mut sums = with_divergence!(self, divergence => data.sums(divergence, own, other, first));
        if self == Self::KULLBACK_LEIBLER {
            let totals: Vec<_> = other.totals()[first..].iter().map(|&total| T::of(total)).collect();
            sums.par_chunks_mut(totals.len()).with_min_len(PASS.div_ceil(totals.len())).for_each(|sums| {
                vectorised!(_simd => sums.iter_mut().zip(&totals).for_each(|([_, sum], &total)| *sum = Lanes::splat(total)));
            });
        }
        sums
    }

    /// Scales the activations so that the model fits best: by `sum V Y^(β-1) / sum Y^β`. Student's t takes β = 1.
    pub(crate) fn fit_scale<T: Real>(self, data: Data<T>, factors: &mut Factors<T>) {
        let size = (data.rows * data.columns) as f64;
        let totals = factors.bases.totals().into_iter().zip(factors.activations.totals());
        let gain = data.mean_of(|v| v) * size / totals.map(|(b, h)| b * h).sum::<f64>();
        let scale = |factors: &mut Factors<T>, gain: f64| {
            if gain.is_normal() {
                factors.activations.scale(vec![gain; factors.bases.rank]);
            }
        };
        // That is the fit for β = 1. It also brings the model into the range that the other sums need.
        scale(factors, gain);
        if matches!(self, Self::Beta(beta) if beta != 1.0) {
            let sums = self.sums(data, &factors.bases, &factors.activations, 0);
            let [upper, lower] = [0, 1].map(|side| {
                let term = |(f, k): (usize, usize)| -> f64 {
                    factors.bases.get(f, k).into()
                        * sums[f / T::LANES * factors.bases.rank + k][side][f % T::LANES].into()
                };
                ndarray::indices((data.rows, factors.bases.rank)).into_iter().map(term).sum::<f64>()
            });
            scale(factors, upper / lower);
        }
    }
}
