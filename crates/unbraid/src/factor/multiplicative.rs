//! Multiplicative updates (Lee and Seung 2001; Févotte and Idier 2011), with extrapolation.

use rayon::prelude::*;

use super::{Data, Factor, Factors, Loss, rule};
use crate::simd::{Lanes, Real, vectorised};

/// A numerator and a denominator for each vector of the columns that an update changes.
pub(crate) type Sums<T = f32> = Vec<[Lanes<T>; 2]>;

/// What is known beside the data. It acts by changing the sums of an update.
pub(crate) trait Prior<T: Real> {
    /// The exponent of the updates.
    fn exponent(&self, loss: Loss) -> f64 {
        loss.exponent()
    }

    /// `activations` are those of the last iteration, before extrapolation.
    fn on_activations(&mut self, _activations: &Factor<T>, _sums: &mut Sums<T>) {}

    /// `bases` are those that the sums were taken at. The sums belong to the free ones.
    fn on_bases(&mut self, _bases: &Factor<T>, _sums: &mut Sums<T>) {}

    /// Whether it needs each basis to sum to 1.
    fn needs_unit_bases(&self) -> bool {
        false
    }
}

impl<T: Real> Prior<T> for () {}

/// The state of a fit.
pub(crate) struct Multiplicative<'a, T: Real = f32> {
    pub factors: Factors<T>,
    /// This many bases, the first ones, stay as they are.
    pub fixed: usize,
    data: Data<'a, T>,
    loss: Loss,
    previous: Factors<T>,
    /// Nesterov's sequence, which is 1 at the start. Without it there is no extrapolation.
    momentum: Option<f64>,
}

impl<'a, T: Real> Multiplicative<'a, T> {
    /// Without extrapolation or a prior, no step raises the cost.
    pub fn new(data: Data<'a, T>, loss: Loss, factors: Factors<T>, fixed: usize, extrapolate: bool) -> Self {
        Self { previous: factors.clone(), factors, fixed, data, loss, momentum: extrapolate.then_some(1.0) }
    }

    /// Forgets the speed that extrapolation has gathered.
    pub fn restart(&mut self) {
        self.momentum = self.momentum.map(|_| 1.0);
    }

    /// Goes on with the listed components, which must be in order.
    pub fn keep(&mut self, components: &[usize]) {
        (self.factors, self.previous) = (self.factors.select(components), self.previous.select(components));
        self.fixed = components.partition_point(|&k| k < self.fixed);
    }

    /// Updates all activations, then the free bases.
    pub fn step(&mut self, prior: &mut impl Prior<T>) {
        let reach = self.momentum.as_mut().map_or(0.0, |n| {
            let last = std::mem::replace(n, (1.0 + (1.0 + 4.0 * *n * *n).sqrt()) / 2.0);
            (last - 1.0) / *n
        });
        let (Factors { bases, activations }, exponent) = (&mut self.factors, prior.exponent(self.loss));

        extrapolate(reach, activations, &mut self.previous.activations, 0);
        let mut sums = self.loss.sums(self.data.t(), activations, bases, 0);
        prior.on_activations(&self.previous.activations, &mut sums);
        multiply(exponent, activations, &sums, 0);

        if self.fixed < bases.rank {
            extrapolate(reach, bases, &mut self.previous.bases, self.fixed);
            let mut sums = self.loss.sums(self.data, bases, activations, self.fixed);
            prior.on_bases(bases, &mut sums);
            multiply(exponent, bases, &sums, self.fixed);
            if prior.needs_unit_bases() {
                self.previous.shift_scale(&self.factors.normalise());
            }
        }
    }
}

/// Plain Kullback-Leibler updates of one factor, with the other held.
pub(crate) fn refit(data: Data, own: &mut Factor, other: &Factor, steps: usize) {
    for _ in 0..steps {
        multiply(1.0, own, &Loss::KULLBACK_LEIBLER.sums(data, own, other, 0), 0);
    }
}

fn extrapolate<T: Real>(reach: f64, factor: &mut Factor<T>, previous: &mut Factor<T>, first: usize) {
    factor.par_runs().zip(previous.par_runs()).for_each(|(run, previous)| {
        vectorised!(simd => rule::extrapolate(simd, T::of(reach), &mut run[first..], &mut previous[first..]));
    });
}

fn multiply<T: Real>(exponent: f64, factor: &mut Factor<T>, sums: &Sums<T>, first: usize) {
    let sums = sums.par_chunks_exact(factor.rank - first);
    factor.par_runs().zip(sums).for_each(|(run, sums)| {
        vectorised!(simd => rule::multiply(simd, exponent, &mut run[first..], sums));
    });
}
