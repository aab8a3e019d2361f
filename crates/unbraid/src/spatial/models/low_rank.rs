//! The source model of ILRMA (Kitamura, Ono, Sawada, Kameoka and Saruwatari 2016), and its heavy-tailed forms.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{GaussianTerm, SourceModel, Term, Visit, gaussian_upper, sum_of_rows, sum_of_terms};
use crate::factor::{Divergence, Generalised, ItakuraSaito, Student, sums};
use crate::random::Random;
use crate::simd::{Lanes, Vector, ln, power, vectorised};
use crate::spatial::variances::{Own, Ready, Terms};
use crate::spatial::{Band, Bases, Rows, Variances};

/// The distribution of `y_nft`, as a divergence between `v = P^(p/2)` and r. For all, `phi = U r / P`, and the cost is
/// `sum d(v | r) + ln P` but for a constant.
#[derive(Clone, Copy)]
pub(crate) enum Likelihood {
    /// With p = 2, so that `phi = 1 / r`.
    Gaussian(ItakuraSaito),
    Student(Student),
    Generalised(Generalised),
}

macro_rules! with_divergence {
    ($likelihood:expr, $divergence:ident => $body:expr) => {
        match $likelihood {
            Likelihood::Gaussian($divergence) => $body,
            Likelihood::Student($divergence) => $body,
            Likelihood::Generalised($divergence) => $body,
        }
    };
}

impl Likelihood {
    /// p
    pub fn domain(self) -> f64 {
        match self {
            Self::Gaussian(_) => 2.0,
            Self::Student(Student { p, .. }) | Self::Generalised(Generalised { p, .. }) => p,
        }
    }

    /// What the published cost of a point exceeds `d(v | r) + ln P` by.
    fn constant(self) -> f64 {
        match self {
            Self::Gaussian(_) => 1.0,
            Self::Student(Student { nu, .. }) => (1.0 + nu / 2.0) * (2.0 / nu).ln_1p(),
            Self::Generalised(_) => 0.0,
        }
    }
}

/// Each `y_nft` has the scale `r_nft^(1/p)`, with low-rank r. The factors are updated in the order z, b, h.
///
/// The paper rescales W and the factors after each iteration. That changes neither the cost nor the separation, and the
/// scales do not drift, so it is left out.
#[derive(Clone)]
pub(crate) struct LowRank {
    pub likelihood: Likelihood,
    pub variances: Variances,
    /// Whether the activations stay as they are.
    pub held: bool,
}

impl LowRank {
    /// Gaussian sources with random factors and long steps, and each band's bases.
    pub fn quick(bands: &[Band], rank: usize, random: &mut Random) -> (Self, Vec<Bases>) {
        let (variances, bases) = Variances::random(bands, vec![rank; bands[0].sources], false, random);
        (Self { likelihood: Likelihood::Gaussian(ItakuraSaito { long_steps: true }), variances, held: false }, bases)
    }

    fn is_for_shares(&self, pass: usize) -> bool {
        pass + 1 < self.passes()
    }

    fn exponent(&self) -> f64 {
        with_divergence!(self.likelihood, divergence => divergence.exponent())
    }

    /// Writes v of the sources from `first` on.
    fn data(&self, band: &Band, first: usize, data: &mut [Lanes]) {
        (first..).zip(data.chunks_exact_mut(band.frames())).for_each(|(n, row)| band.power(n, row));
        let exponent = self.likelihood.domain() / 2.0;
        if exponent != 1.0 {
            vectorised!(simd => {
                for value in data {
                    value.store(power(value.load(simd), exponent));
                }
            });
        }
    }
}

impl SourceModel for LowRank {
    type Local = Bases;

    fn passes(&self) -> usize {
        1 + usize::from(self.variances.shares.is_some())
    }

    fn sums_length(&self, pass: usize) -> usize {
        if self.is_for_shares(pass) { self.variances.share_sums() } else { self.variances.activation_sums() }
    }

    fn weights(&self, band: &Band, bases: &Bases, weights: &mut [Lanes], rows: &mut Rows) {
        if let Likelihood::Gaussian(_) = self.likelihood {
            for (n, weights) in weights.chunks_exact_mut(band.frames()).enumerate() {
                let (b, h) = self.variances.factors(n, bases);
                vectorised!(simd => precisions(simd, &b, h, weights));
            }
            return;
        }
        let ([powers], p) = (rows.take([weights.len()]), self.likelihood.domain());
        band.powers(powers);
        self.variances.model(bases, weights);
        with_divergence!(self.likelihood, divergence => vectorised!(simd => weigh(simd, divergence, p, powers, weights)));
    }

    fn observe(
        &self,
        pass: usize,
        Visit { band, weights }: Visit,
        bases: &mut Bases,
        sums: &mut [Lanes],
        rows: &mut Rows,
    ) {
        let precisions = weights.filter(|_| matches!(self.likelihood, Likelihood::Gaussian(_)));
        for group in self.variances.groups() {
            let (first, length) = (group.start, group.len() * band.frames());
            let [data, upper, room] = rows.take([length, length, self.variances.room()]);
            self.data(band, first, data);
            // Until the first factor changes, `1 / r` is known.
            let known = precisions.map(|all| {
                let lower = &all[first * band.frames()..][..length];
                gaussian_upper(data, lower, upper);
                Ready { terms: [upper, lower], first, band }
            });
            with_divergence!(self.likelihood, divergence => {
                let terms = &Own { divergence, data, first, band };
                let before = known.as_ref().map_or(terms as &dyn Terms, |known| known);
                if self.is_for_shares(pass) {
                    return self.variances.add_for_shares(bases, band.bins(), before, sums);
                }
                self.variances.update_bases(group.clone(), bases, before, divergence.exponent(), room);
                if !self.held {
                    self.variances.add_for_activations(group, bases, terms, sums);
                }
            });
        }
    }

    fn finish(&mut self, pass: usize, sums: &[Lanes]) {
        if self.is_for_shares(pass) {
            self.variances.update_shares(sums, self.exponent());
        } else if !self.held {
            self.variances.update_activations(sums, self.exponent());
        }
    }

    fn cost(&self, visit: Visit, bases: &Bases, rows: &mut [Rows; 2]) -> f64 {
        if let Likelihood::Gaussian(_) = self.likelihood {
            return sum_of_terms(self, visit, bases, rows, GaussianTerm);
        }
        let band = visit.band;
        let [data, scales] = rows[0].take([band.sources * band.frames(); 2]);
        self.data(band, 0, data);
        self.variances.model(bases, scales);
        let (p, bins) = (self.likelihood.domain(), band.bins());
        let varying = with_divergence!(self.likelihood, divergence => {
            vectorised!(simd => sum_of_rows(simd, &Misfit(divergence, p), data, scales, bins))
        });
        varying + self.likelihood.constant() * (bins * data.len()) as f64
    }
}

/// `d(v | r) + ln P` in the domain p.
struct Misfit<D>(D, f64);

impl<D: Divergence> Term for Misfit<D> {
    #[inline(always)]
    fn of<S: Simd>(&self, v: Vector<S>, r: Vector<S>) -> Vector<S> {
        ln(v).mul_add((2.0 / self.1) as f32, self.0.cost(v, r))
    }
}

#[simd]
fn precisions<S: Simd>(simd: S, bases: &[Lanes], activations: &[Lanes], weights: &mut [Lanes]) {
    sums::model(
        simd,
        bases,
        activations,
        weights,
        #[inline(always)]
        |r: Vector<S>| r.recip(),
    );
}

/// Replaces r by phi.
#[simd]
fn weigh<S: Simd>(simd: S, divergence: impl Divergence, p: f64, powers: &[Lanes], scales: &mut [Lanes]) {
    for (scale, own) in scales.iter_mut().zip(powers) {
        let (r, own) = (scale.load(simd), own.load(simd));
        scale.store(divergence.terms(power(own, p / 2.0), r)[0] * r / own);
    }
}
