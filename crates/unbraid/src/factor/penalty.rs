//! Penalised supervised NMF (Kitamura, Saruwatari, Yagi, Shikano, Takahashi and Kondo 2014).
//!
//! The penalties are means, scaled by the size of the data term, so that one weight serves any input. Each splits its
//! gradient into a positive part, for the denominator, and a negative part, for the numerator.

use fearless_simd::prelude::*;

use super::{Data, Factor, Factors, Loss, Prior, Sums};
use crate::simd::{Lanes, power, vectorised};
use crate::{Error, Result};

/// Keeps the divergence between bases finite where one is near zero. Bases have a mean of 1 there.
const OFFSET: f32 = 0.01;

/// What keeps the free bases of supervised NMF from learning the sample's sound as well.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Penalty {
    /// `weight sum(V^β)` times the mean squared cosine between a fixed and a free basis.
    Orthogonality {
        /// μ. Ten times the default is too strong.
        weight: f64,
    },
    /// `weight sum(V^β) exp(-D / sensitivity)`, where D is the mean divergence between a fixed and a free basis, relative
    /// to that between two fixed ones.
    MaximumDivergence {
        /// μ
        weight: f64,
        /// The β of that divergence.
        beta: f64,
        /// λ
        sensitivity: f64,
    },
}

impl Penalty {
    /// The orthogonality penalty at its usual weight.
    pub const ORTHOGONALITY: Self = Self::Orthogonality { weight: 0.3 };

    /// The maximum-divergence penalty at the usual weight for its `beta`.
    pub fn maximum_divergence(beta: f64) -> Self {
        Self::MaximumDivergence { weight: if beta > 1.5 { 0.3 } else { 0.005 }, beta, sensitivity: 1.0 }
    }

    fn weight(self) -> f64 {
        let (Self::Orthogonality { weight } | Self::MaximumDivergence { weight, .. }) = self;
        weight
    }

    pub(crate) fn check(self) -> Result<()> {
        if let Self::MaximumDivergence { beta, sensitivity, .. } = self {
            Error::check_range("the penalty's beta", beta, -1.0, 3.0)?;
            Error::check_range("the penalty's sensitivity", sensitivity, 0.01, 100.0)?;
        }
        Error::check_range("the penalty's weight", self.weight(), 0.0, 100.0)
    }

    /// The penalty between `known` bases, which sum to 1, and the last `free` ones of a fit.
    pub(crate) fn on(self, data: Data, beta: f64, known: &Factor, free: usize) -> Penalised {
        let size = if beta == 1.0 { data.mean_of(|v| v) } else { data.mean_of(|v| v.powf(beta)) };
        let weight = self.weight() * size * (data.rows * data.columns) as f64 / free.max(1) as f64;
        let kind = match self {
            Self::Orthogonality { .. } => Kind::Orthogonality(known.clone().with_unit_norms()),
            Self::MaximumDivergence { beta, sensitivity, .. } => {
                Kind::Divergence(Spread::new(known, beta, sensitivity))
            }
        };
        Penalised { kind, weight, beta, free }
    }
}

/// A penalty that is ready for one fit.
pub(crate) struct Penalised {
    kind: Kind,
    /// `w = μ sum(V^β) / Ko`
    weight: f64,
    beta: f64,
    free: usize,
}

enum Kind {
    /// The fixed bases at unit norm.
    Orthogonality(Factor),
    Divergence(Spread),
}

impl Prior<f32> for Penalised {
    /// The exponent of majorisation-minimisation, which the penalised rules are derived for.
    fn exponent(&self, loss: Loss) -> f64 {
        match self.kind {
            _ if self.weight == 0.0 => loss.exponent(),
            Kind::Orthogonality(_) if self.beta < 2.0 && self.beta != 0.0 && self.beta != 1.0 => {
                1.0 / (3.0 - self.beta)
            }
            _ => loss.exponent().min(1.0 / (2.0 - self.beta).max(1.0)),
        }
    }

    fn on_bases(&mut self, bases: &Factor, sums: &mut Sums) {
        let free = bases.select(&(bases.rank - self.free..bases.rank).collect::<Vec<_>>());
        match &self.kind {
            Kind::Orthogonality(units) => self.orthogonality(units, &free, sums),
            Kind::Divergence(spread) => spread.apply(self.weight, &free, sums),
        }
    }

    fn needs_unit_bases(&self) -> bool {
        true
    }
}

impl Penalised {
    /// The gradient at fixed norm is `R_l = (2w / Ks) U U' b_l / |b_l|²`. For β = 1 the bound is least at the root of
    /// `R x² + D x = N`; otherwise R joins the denominator.
    fn orthogonality(&self, units: &Factor, free: &Factor, sums: &mut Sums) {
        let mut gradient = units.turned(free.cross(units).view());
        gradient.scale(free.sums(|b| b * b).iter().map(|square| 2.0 * self.weight / units.rank as f64 / square));
        vectorised!(simd => {
            for ([numerator, denominator], r) in sums.iter_mut().zip(&gradient.lanes) {
                let (n, d, r) = (numerator.load(simd), denominator.load(simd), r.load(simd));
                denominator.store(if self.beta == 1.0 { (d + (d * d + r * n * 4.0).sqrt()) * 0.5 } else { d + r });
            }
        });
    }
}

/// What the maximum-divergence penalty needs of the fixed bases `A = F Bs + 0.01`. The mean divergence from all of them
/// to a basis is that from their mean a, plus a constant.
struct Spread {
    mean: Factor,
    /// `mean d(A | a)`
    constant: f64,
    /// λ times the mean divergence between two fixed bases.
    unit: f64,
    beta: f64,
}

impl Spread {
    fn new(known: &Factor, beta: f64, sensitivity: f64) -> Self {
        let mut a = known.clone();
        a.map(|b, _| b * known.len as f32 + OFFSET);
        let mean = a.times(&Factor::from_fn(1, a.rank, |_, _| 1.0 / a.rank as f32));
        let means = mean.select(&vec![0; a.rank]);
        let constant = divergence(beta, &a, &means);
        let mut between = constant + divergence(beta, &means, &a);
        if between < 1e-6 {
            between = divergence(beta, &mean, &Factor::from_fn(a.len, 1, |_, _| 1.0)).max(1e-6);
        }
        Self { mean, constant, unit: sensitivity * between, beta }
    }

    /// With `Z = F Bo + 0.01` and `c = w exp(-D / unit) / unit`, the gradient of the divergence is `Gp - Gm`, where
    /// `Gp = c Z^(β-1)` and `Gm = c a Z^(β-2)`. The sums `Gm' b` and `Gp' b` account for each basis summing to 1;
    /// without them the rule is unstable at β = 2.
    fn apply(&self, weight: f64, free: &Factor, sums: &mut Sums) {
        let mut z = free.clone();
        z.map(|b, _| b * free.len as f32 + OFFSET);
        let distance = self.constant + divergence(self.beta, &self.mean.select(&vec![0; z.rank]), &z);
        let c = (weight / self.unit * (-distance / self.unit).exp()) as f32;

        let (mut plus, mut minus) = (z.clone(), z.clone());
        vectorised!(simd => {
            for (index, z) in z.lanes.iter().enumerate() {
                let (z, a) = (z.load(simd), self.mean.lanes[index / free.rank].load(simd));
                let gradient = power(z, self.beta - 1.0) * c;
                plus.lanes[index].store(gradient);
                minus.lanes[index].store(gradient * a / z);
            }
        });
        let (along_plus, along_minus) = (plus.cross(free), minus.cross(free));
        for (index, [numerator, denominator]) in sums.iter_mut().enumerate() {
            let l = index % free.rank;
            *numerator = Lanes::from_fn(|i| numerator[i] + plus.lanes[index][i] + along_minus[(l, l)] as f32);
            *denominator = Lanes::from_fn(|i| denominator[i] + minus.lanes[index][i] + along_plus[(l, l)] as f32);
        }
    }
}

/// The mean divergence from the entries of `v` to those of `y`.
fn divergence(beta: f64, v: &Factor, y: &Factor) -> f64 {
    let model = Factors { bases: y.clone(), activations: Factor::from_fn(y.rank, y.rank, |k, l| f32::from(k == l)) };
    Loss::Beta(beta).cost(Data::new(v.to_array().view()), &model) / (y.len * y.rank) as f64
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Axis, s};

    use super::*;
    use crate::factor::{Multiplicative, starts};
    use crate::random::Random;

    const KNOWN: usize = 4;
    type Matrix = Array2<f64>;

    fn d(beta: f64, v: f64, y: f64) -> f64 {
        match beta {
            0.0 => v / y - (v / y).ln() - 1.0,
            1.0 => v * (v / y).ln() - v + y,
            _ => (v.powf(beta) + (beta - 1.0) * y.powf(beta) - beta * v * y.powf(beta - 1.0)) / (beta * (beta - 1.0)),
        }
    }

    /// The mean divergence over every bin and every pair of columns.
    fn between(beta: f64, a: &Matrix, b: &Matrix) -> f64 {
        let lift = |entry: f64| entry * a.nrows() as f64 + 0.01;
        let all = ndarray::indices((a.nrows(), a.ncols(), b.ncols())).into_iter();
        all.map(|(f, k, l)| d(beta, lift(a[(f, k)]), lift(b[(f, l)]))).sum::<f64>() / (a.len() * b.ncols()) as f64
    }

    /// The penalty divided by `μ sum(V^β)`, from its definition.
    fn value(penalty: Penalty, known: &Matrix, free: &Matrix) -> f64 {
        let unit = |bases: &Matrix| bases / &bases.pow2().sum_axis(Axis(0)).sqrt();
        match penalty {
            Penalty::Orthogonality { .. } => unit(known).t().dot(&unit(free)).pow2().mean().unwrap(),
            Penalty::MaximumDivergence { beta, sensitivity, .. } => {
                (-between(beta, known, free) / (sensitivity * between(beta, known, known))).exp()
            }
        }
    }

    fn parts(factors: &Factors) -> (Matrix, Matrix) {
        let bases = factors.bases.to_array::<f64>();
        (bases.slice(s![.., ..KNOWN]).to_owned(), bases.slice(s![.., KNOWN..]).to_owned())
    }

    fn problem() -> (Array2<f32>, Factor) {
        let mut random = Random::new(4);
        let mut peaky = |shape| Array2::from_shape_simple_fn(shape, || random.uniform().powi(4) + 0.01);
        let bases = peaky((37, 7));
        (
            bases.dot(&peaky((7, 50))) + peaky((37, 50)) / 10.0,
            Factor::from_array(bases.slice(s![.., ..KNOWN])).with_unit_sums(),
        )
    }

    fn penalties() -> [Penalty; 5] {
        let [a, b, c, d] = [0.0, 0.5, 1.0, 2.0].map(Penalty::maximum_divergence);
        [Penalty::ORTHOGONALITY, a, b, c, d]
    }

    #[test]
    fn the_change_to_the_sums_is_the_gradient_of_the_penalty() {
        let (v, known) = problem();
        let data = Data::new(v.view());
        let factors = starts::supervised(data, Loss::EUCLIDEAN, &known, 3, &mut Random::new(0));
        let (fixed, free) = parts(&factors);
        for penalty in penalties() {
            let mut sums = vec![Default::default(); 3 * 3];
            penalty.on(data, 2.0, &known, 3).on_bases(&factors.bases, &mut sums);
            for (f, l) in ndarray::indices(free.dim()) {
                let moved = |step: f64| {
                    let mut moved = free.clone();
                    moved[(f, l)] += step;
                    match penalty {
                        // The rule holds the norm.
                        Penalty::Orthogonality { .. } => {
                            let growth = moved.column(l).pow2().sum() / free.column(l).pow2().sum();
                            growth * value(penalty, &fixed, &moved.select(Axis(1), &[l])) / 3.0
                        }
                        _ => value(penalty, &fixed, &(&moved / &moved.sum_axis(Axis(0)))),
                    }
                };
                let wanted = penalty.weight() * f64::from(v.pow2().sum()) * (moved(1e-6) - moved(-1e-6)) / 2e-6;
                let [minus, plus] = sums[f / 16 * 3 + l].map(|side| f64::from(side[f % 16]));
                assert!(
                    (plus - minus - wanted).abs() < 1e-4 * (plus + minus),
                    "{penalty:?}: {} for {wanted}",
                    plus - minus
                );
            }
        }
    }

    #[test]
    fn the_penalised_cost_falls_for_beta_from_0_to_2() {
        let (v, known) = problem();
        let data = Data::new(v.view());
        for (penalty, beta) in
            penalties().into_iter().flat_map(|penalty| [0.0, 0.5, 1.0, 1.5, 2.0].map(|beta| (penalty, beta)))
        {
            let start = starts::supervised(data, Loss::Beta(beta), &known, 3, &mut Random::new(0));
            let mut fit = Multiplicative::new(data, Loss::Beta(beta), start, KNOWN, false);
            let (mut prior, mut last) = (penalty.on(data, beta, &known, 3), f64::INFINITY);
            let weight = penalty.weight() * f64::from(v.powf(beta as f32).sum());
            for iteration in 0..30 {
                fit.step(&mut prior);
                let (fixed, free) = parts(&fit.factors);
                let cost = Loss::Beta(beta).cost(data, &fit.factors) + weight * value(penalty, &fixed, &free);
                assert!(cost < last * (1.0 + 1e-6), "{penalty:?} at beta {beta}, iteration {iteration}");
                last = cost;
            }
        }
    }
}
