//! Nonnegative ICA (Plumbley 2003) as a start for NMF (Kitamura and Ono 2016).

use ndarray::{Array1, Array2, Axis};

use super::{absolute, with_activations};
use crate::context::Stage;
use crate::factor::{Data, Factor, Factors, Svd, dense};
use crate::simd::Real;
use crate::{Error, Result};

/// Rotates the whitened principal components Z until the activations `W Z` are nearly nonnegative. Its cost is
/// `J = sum min(W Z, 0)² / 2T`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Nica {
    /// How the rotation is found.
    pub rule: NicaRule,
    /// Default: 100, or down to 10 with so many components for the matrix's size that they would outlast the NMF. The
    /// gradient rule needs about 2000.
    pub iterations: Option<usize>,
    /// What becomes of the negative entries that remain.
    pub rectify: Rectify,
}

impl Default for Nica {
    fn default() -> Self {
        Self::with(Rectify::default())
    }
}

/// How nonnegative ICA finds its rotation.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum NicaRule {
    /// Clips the activations and takes the rotation that comes nearest to them, with momentum. The cost never rises.
    #[default]
    Fast,
    /// The published steepest descent.
    Gradient {
        /// The paper's is 0.1. At 0.5 the cost oscillates.
        step: f64,
    },
}

/// How the rotated components B and H become nonnegative.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rectify {
    /// NICA1: `|B|` and `|H|`.
    Both,
    /// NICA2: `|B|`, and `H = B' V`.
    Bases,
    /// NICA3: `|H|`, and `B = V H'`.
    #[default]
    Activations,
}

impl Nica {
    pub(super) const fn with(rectify: Rectify) -> Self {
        Self { rule: NicaRule::Fast, iterations: None, rectify }
    }

    pub(crate) fn check(self) -> Result<()> {
        if let NicaRule::Gradient { step } = self.rule {
            Error::check_range("the step of nonnegative ICA", step, 0.0, 10.0)?;
        }
        Error::check_range("the iterations of nonnegative ICA", self.iterations.unwrap_or(0) as f64, 0.0, 1e6)
    }

    pub(super) fn start<T: Real>(self, data: Data<T>, rank: usize, stage: &Stage) -> Result<Factors<T>> {
        let (Factors { bases, activations }, _) = self.rotated(Svd::rough(data, rank, stage)?, stage)?;
        Ok(match self.rectify {
            Rectify::Both => Factors { bases: absolute(bases), activations: absolute(activations) },
            Rectify::Bases => with_activations(data, absolute(bases)),
            Rectify::Activations => {
                let activations = absolute(activations);
                Factors { bases: data.times(&activations), activations }
            }
        })
    }

    /// The rotated components, whose product is that of `svd`, and the cost at the start and after each iteration.
    pub(crate) fn rotated<T: Real>(self, svd: Svd, stage: &Stage) -> Result<(Factors<T>, Vec<f64>)> {
        let Svd { left, values, right: mut scores } = svd;
        let (rank, frames) = (scores.rank, scores.len as f64);
        if rank == 0 {
            return Ok((Factors { bases: left.cast(), activations: scores.cast() }, vec![0.0]));
        }
        // The covariance is taken about the mean, but Z keeps its mean.
        let power = values[0] * values[0] / frames;
        scores.scale(values);
        let means = (Array1::from(scores.totals()) / frames).insert_axis(Axis(1));
        let (variances, axes) = dense::eigen(&(scores.gram() / frames - means.dot(&means.t())));
        let spreads = variances.mapv(|variance| variance.max(1e-12 * power).sqrt());
        let mut z = scores.turned((&axes / &spreads).t());
        let signs = Array1::from(z.sums(|z| z * z.abs())).mapv(|lean| if lean < 0.0 { -1.0 } else { 1.0 });
        z.scale(signs.iter().copied());

        let z = z.cast::<T>();
        // An iteration solves an eigenproblem of K rows, which takes as long as NMF does on some 20 K² entries.
        let iterations = self.iterations.unwrap_or((left.len * z.len / (3 * rank * rank)).clamp(10, 100));
        let (w, cost) = match self.rule {
            NicaRule::Fast => alternate(&z, iterations, stage)?,
            NicaRule::Gradient { step } => descend(&z, iterations, step, stage)?,
        };
        let bases = left.turned(w.dot(&(axes * spreads * signs).t()).view()).cast();
        Ok((Factors { bases, activations: z.turned(w.view()) }, cost))
    }
}

fn cost<T: Real>(rotated: &Factor<T>) -> f64 {
    rotated.sums(|s| s.min(T::zero()) * s.min(T::zero())).iter().sum::<f64>() / (2 * rotated.len) as f64
}

/// `W = polar(max(Wx Z, 0) Z')` at `Wx = W + m / (m + 3) (W - Wp)`. A step that raises the cost is dropped, and m restarts.
fn alternate<T: Real>(z: &Factor<T>, iterations: usize, stage: &Stage) -> Result<(Array2<f64>, Vec<f64>)> {
    let (mut w, mut now, mut before) = (Array2::eye(z.rank), z.clone(), z.clone());
    let (mut costs, mut least, mut m) = (vec![cost(z)], cost(z), 0.0);
    for _ in 0..iterations {
        stage.check()?;
        let reach = T::of(m / (m + 3.0));
        before.zip(&now, |before, now| (now + reach * (now - before)).max(T::zero()));
        let next = dense::polar(&before.cross(z), &w);
        before = z.turned(next.view());
        let found = cost(&before);
        if found < least {
            std::mem::swap(&mut now, &mut before);
            (w, least, m) = (next, found, m + 1.0);
        } else if m == 0.0 {
            break;
        } else {
            m = 0.0;
        }
        costs.push(least);
    }
    Ok((w, costs))
}

/// `W = polar(W - step (G - G') W)`, with `G = min(S, 0) S' / T` and `S = W Z`.
fn descend<T: Real>(z: &Factor<T>, iterations: usize, step: f64, stage: &Stage) -> Result<(Array2<f64>, Vec<f64>)> {
    let (mut w, mut s, mut costs) = (Array2::eye(z.rank), z.clone(), vec![cost(z)]);
    for _ in 0..iterations {
        stage.check()?;
        let mut negative = s.clone();
        negative.map(|s, _| s.min(T::zero()));
        let g = negative.cross(&s) * (step / z.len as f64);
        w = dense::polar(&(&w - (&g - &g.t()).dot(&w)), &w);
        s = z.turned(w.view());
        costs.push(cost(&s));
    }
    Ok((w, costs))
}
