//! Hierarchical alternating least squares for the Euclidean cost (Cichocki and Phan 2009), with the repeated sweeps of
//! Gillis and Glineur (2012) and the extrapolation of Ang and Gillis (2019).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::Array2;
use rayon::prelude::*;

use super::columns::TASK;
use super::divergence::Euclidean;
use super::{Data, Factor, Factors, rule::FLOOR};
use crate::simd::{Lanes, Real, vectorised};

/// The state of a fit.
pub(crate) struct Hals<'a, T: Real> {
    pub factors: Factors<T>,
    data: Data<'a, T>,
    fixed: usize,
    momentum: Option<Momentum<T>>,
}

struct Momentum<T: Real> {
    /// The factors that the last step found, before they were extrapolated.
    previous: Factors<T>,
    /// The extrapolated bases, which the next step starts from.
    ahead: Factor<T>,
    /// It grows while the cost falls, up to a ceiling that a rise lowers.
    reach: f64,
    ceiling: f64,
    cost: f64,
}

impl<'a, T: Real> Hals<'a, T> {
    /// The first `fixed` bases stay as they are. Without extrapolation, no step raises the cost.
    pub fn new(data: Data<'a, T>, factors: Factors<T>, fixed: usize, extrapolate: bool) -> Self {
        let momentum = extrapolate.then(|| Momentum {
            previous: factors.clone(),
            ahead: factors.bases.clone(),
            reach: 0.5,
            ceiling: 1.0,
            cost: f64::INFINITY,
        });
        Self { factors, data: data.without_offset(), fixed, momentum }
    }

    /// Updates all activations, then the free bases.
    pub fn step(&mut self) {
        let Factors { bases, activations } = &mut self.factors;
        let Some(Momentum { previous, ahead, reach, ceiling, cost }) = &mut self.momentum else {
            update(self.data.t(), activations, bases, 0, 1);
            update(self.data, bases, activations, self.fixed, 1);
            self.factors.normalise();
            return;
        };
        // A sweep costs K / T of the product that it uses.
        let sweeps = |data: Data<T>| (1 + data.columns / (12 * ahead.rank)).min(3);
        let (for_activations, for_bases) = (sweeps(self.data.t()), sweeps(self.data));
        std::mem::swap(bases, ahead);
        let mut found = update(self.data.t(), activations, bases, 0, for_activations);
        extrapolate(*reach, activations, &mut previous.activations);
        if self.fixed < bases.rank {
            found = update(self.data, bases, activations, self.fixed, for_bases);
        }
        ahead.zip(bases, |_, b| b);
        if found <= *cost {
            extrapolate(*reach, ahead, &mut previous.bases);
            (*reach, *ceiling) = (ceiling.min(*reach * 1.05), (*ceiling * 1.01).min(1.0));
        } else {
            previous.clone_from(&self.factors);
            (*reach, *ceiling) = (*reach / 1.5, *reach);
        }
        *cost = found;
        // A component that had died comes back at an extreme scale.
        let scales = self.factors.normalise();
        previous.shift_scale(&scales);
        ahead.scale(scales.iter().map(|scale| scale.recip()));
    }
}

fn extrapolate<T: Real>(reach: f64, factor: &mut Factor<T>, previous: &mut Factor<T>) {
    previous.zip(factor, |previous, now| (now + T::of(reach) * (now - previous)).max(T::of(FLOOR.into())));
    std::mem::swap(factor, previous);
}

/// Sweeps over the columns of `own` from `first` on, and returns twice the cost less `|V|²`.
fn update<T: Real>(data: Data<T>, own: &mut Factor<T>, other: &Factor<T>, first: usize, sweeps: usize) -> f64 {
    let (len, rank) = (own.len, own.rank);
    if first == rank {
        return 0.0;
    }
    // With fixed columns the cost needs their products too.
    let (products, gram) = (data.sums(Euclidean, own, other, 0), other.cross(other).mapv(T::of));
    let runs = own.lanes.par_chunks_mut(rank).zip(products.par_chunks(rank)).enumerate();
    let costs = runs.with_min_len(TASK.div_ceil(rank * rank * sweeps)).map(|(index, (run, products))| {
        let mut cost = Lanes::default();
        for _ in 0..sweeps {
            cost = vectorised!(simd => sweep(simd, run, products, &gram, first));
        }
        cost.total((len - index * T::LANES).min(T::LANES))
    });
    costs.collect::<Vec<_>>().iter().sum()
}

/// `x_k = max((c_k - sum_{l≠k} G_kl x_l) / G_kk, 0)` for each k in turn. Returns `x' G x - 2 c' x` for the new x.
#[simd]
fn sweep<S: Simd, T: Real>(
    simd: S,
    x: &mut [Lanes<T>],
    products: &[[Lanes<T>; 2]],
    gram: &Array2<T>,
    first: usize,
) -> Lanes<T> {
    let mut cost = Lanes::<T>::default();
    let rows = gram.as_slice().expect("standard layout").chunks_exact(x.len());
    for (k, (g, [c, _])) in rows.zip(products).enumerate() {
        let pull = c.load(simd) - dot(simd, &x[..k], g);
        if k >= first {
            let best = (pull - dot(simd, &x[k + 1..], &g[k + 1..])) * g[k].max(T::min_positive_value()).recip();
            x[k].store(best.max(T::of(FLOOR.into())));
        }
        cost.add_product::<S>(x[k].load(simd), x[k].load(simd).mul_sub(g[k], pull + pull));
    }
    cost
}

/// Four running sums keep the multipliers busy.
#[inline(always)]
fn dot<S: Simd, T: Real>(simd: S, x: &[Lanes<T>], g: &[T]) -> T::Vector<S> {
    let mut sums = [T::Vector::<S>::splat(simd, T::zero()); 4];
    let ((x_fours, x_rest), (g_fours, g_rest)) = (x.as_chunks::<4>(), g[..x.len()].as_chunks::<4>());
    for (x, g) in x_fours.iter().zip(g_fours) {
        for i in 0..4 {
            sums[i] = x[i].load(simd).mul_add(g[i], sums[i]);
        }
    }
    for (x, &g) in x_rest.iter().zip(g_rest) {
        sums[3] = x.load(simd).mul_add(g, sums[3]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}
