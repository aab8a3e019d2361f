//! Hierarchical alternating least squares for the Euclidean cost (Cichocki and Phan 2009), with the repeated sweeps of
//! Gillis and Glineur (2012) and the extrapolation of Ang and Gillis (2019).

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::data::BLOCK;
use super::{Data, Factor, Factors, rule::FLOOR};
use crate::simd::{LANES, Lanes, Real, vectorised};

/// The state of a fit.
pub(crate) struct Hals<'a, T: Real> {
    /// What the last sweeps found.
    factors: Factors<T>,
    /// The same, extrapolated. The next sweeps start here.
    ahead: Factors<T>,
    data: Data<'a, T>,
    fixed: usize,
    /// How far to extrapolate. It grows while the cost falls, up to a ceiling that a rise lowers.
    reach: f64,
    ceiling: f64,
    cost: f64,
}

impl<'a, T: Real> Hals<'a, T> {
    /// The first `fixed` bases stay as they are. Without extrapolation, no step raises the cost.
    pub fn new(data: Data<'a, T>, factors: Factors<T>, fixed: usize, extrapolate: bool) -> Self {
        let (data, reach) = (data.without_offset(), if extrapolate { 0.5 } else { 0.0 });
        Self { ahead: factors.clone(), factors, data, fixed, reach, ceiling: 1.0, cost: f64::INFINITY }
    }

    /// Updates all activations, then the free bases.
    pub fn step(&mut self) {
        let Self { factors: found, ahead, data, fixed, reach, .. } = self;
        let mut cost = update(data.t(), [&mut found.activations, &mut ahead.activations], &ahead.bases, 0, *reach);
        if *fixed < found.bases.rank {
            cost = update(*data, [&mut found.bases, &mut ahead.bases], &ahead.activations, *fixed, *reach);
        }
        if cost <= std::mem::replace(&mut self.cost, cost) {
            (self.reach, self.ceiling) = (self.ceiling.min(self.reach * 1.05), (self.ceiling * 1.01).min(1.0));
        } else {
            self.ahead.clone_from(&self.factors);
            (self.reach, self.ceiling) = (self.reach / 1.5, self.reach);
        }
    }

    /// Goes on from earlier factors, with shorter steps ahead.
    pub fn go_back(&mut self, factors: &Factors<T>) {
        (self.factors, self.ahead, self.cost) = (factors.clone(), factors.clone(), f64::INFINITY);
        (self.reach, self.ceiling) = (self.reach / 1.5, self.reach);
    }

    /// The best pair so far: the bases were fitted to the extrapolated activations.
    pub fn result(&self) -> Factors<T> {
        let activations =
            if self.fixed < self.factors.bases.rank { &self.ahead } else { &self.factors }.activations.clone();
        Factors { bases: self.factors.bases.clone(), activations }
    }
}

/// Sweeps over the columns from `first` on, starting at `ahead`. Leaves the result in `found` and its extrapolation in
/// `ahead`, and returns twice its cost less `|V|²`.
fn update<T: Real>(
    data: Data<T>,
    [found, ahead]: [&mut Factor<T>; 2],
    other: &Factor<T>,
    first: usize,
    reach: f64,
) -> f64 {
    let (rank, gram) = (found.rank, other.cross(other));
    // A component that has died has next to no curvature, and would come back at a scale that overflows.
    let least = T::of(1e-20 * gram.diag().fold(1e-10, |most: f64, &entry| most.max(entry)));
    let gram: Vec<T> = gram.as_slice_memory_order().expect("it is contiguous").iter().map(|&g| T::of(g)).collect();
    // A sweep costs K / T of the product that it uses.
    let sweeps = if reach > 0.0 && rank > 1 { (1 + data.columns / (10 * rank)).min(3) } else { 1 };
    let (thin, runs) = (data.times_thin(other), BLOCK * data.blocks_in_a_task(rank));
    let tasks = found.lanes.par_chunks_mut(runs * rank).zip(ahead.lanes.par_chunks_mut(runs * rank)).enumerate();
    let costs = tasks.map(|(index, (found, ahead))| {
        let (mut buffer, mut totals) = (vec![Lanes::default(); BLOCK * rank], [0.0; LANES]);
        let blocks = found.chunks_mut(BLOCK * rank).zip(ahead.chunks_mut(BLOCK * rank));
        vectorised!(simd => {
            for (run, (found, ahead)) in (index * runs..).step_by(BLOCK).zip(blocks) {
                let products = if let Some(product) = &thin {
                    &product.lanes[run * rank..]
                } else {
                    buffer.fill(Lanes::default());
                    data.add_product(simd, other, run, &mut buffer[..found.len()]);
                    &buffer
                };
                let mut costs = [Lanes::default(); BLOCK];
                for _ in 0..sweeps {
                    if found.len() == BLOCK * rank {
                        costs = sweep::<_, T, BLOCK>(simd, ahead, products, &gram, least, first);
                    } else {
                        [costs[0]] = sweep::<_, T, 1>(simd, ahead, products, &gram, least, first);
                    }
                }
                for (found, ahead) in found.iter_mut().zip(ahead) {
                    let now = ahead.load(simd);
                    ahead.store((now - found.load(simd)).mul_add(T::of(reach), now).max(T::of(FLOOR.into())));
                    found.store(now);
                }
                for (run, cost) in (run..).zip(costs) {
                    cost.add_to(data.rows.saturating_sub(run * T::LANES), &mut totals);
                }
            }
        });
        totals.iter().sum::<f64>()
    });
    costs.collect::<Vec<_>>().iter().sum()
}

/// `x_k = max(x_k + (c_k - sum_l G_kl x_l) / G_kk, 0)` for each k in turn, dividing by no less than `least`. Returns
/// `x' G x - 2 c' x` for the new x. Each step waits for the last, so several runs advance together.
#[simd]
fn sweep<S: Simd, T: Real, const RUNS: usize>(
    simd: S,
    x: &mut [Lanes<T>],
    c: &[Lanes<T>],
    gram: &[T],
    least: T,
    first: usize,
) -> [Lanes<T>; RUNS] {
    let (rank, mut costs) = (x.len() / RUNS, [Lanes::<T>::default(); RUNS]);
    for (k, g) in gram.chunks_exact(rank).enumerate() {
        let (before, after) = (dots::<S, T, RUNS>(simd, x, g, 0..k), dots::<S, T, RUNS>(simd, x, g, k..rank));
        let rate = if k < first { T::zero() } else { g[k].max(least).recip() };
        for run in 0..RUNS {
            let (entry, pull) = (&mut x[run * rank + k], c[run * rank + k].load(simd) - before[run]);
            let new = (pull - after[run]).mul_add(rate, entry.load(simd)).max(T::of(FLOOR.into()));
            entry.store(new);
            costs[run].add_product::<S>(new, new.mul_sub(g[k], pull + pull));
        }
    }
    costs
}

/// `sum_l g_l x_l` over a range, for each run of `x`. Four running sums keep the multipliers busy.
#[inline(always)]
fn dots<S: Simd, T: Real, const RUNS: usize>(
    simd: S,
    x: &[Lanes<T>],
    g: &[T],
    range: Range<usize>,
) -> [T::Vector<S>; RUNS] {
    let mut sums = [[T::Vector::<S>::splat(simd, T::zero()); RUNS]; 4];
    let mut runs = [x[..0].as_chunks::<4>(); RUNS];
    for run in 0..RUNS {
        runs[run] = x[run * g.len()..][range.clone()].as_chunks();
    }
    let (fours, rest) = g[range].as_chunks::<4>();
    for (place, g) in fours.iter().enumerate() {
        for i in 0..4 {
            for run in 0..RUNS {
                sums[i][run] = runs[run].0[place][i].load(simd).mul_add(g[i], sums[i][run]);
            }
        }
    }
    for run in 0..RUNS {
        sums[0][run] += sums[1][run] + (sums[2][run] + sums[3][run]);
    }
    for (place, &g) in rest.iter().enumerate() {
        for run in 0..RUNS {
            sums[0][run] = runs[run].1[place].load(simd).mul_add(g, sums[0][run]);
        }
    }
    sums[0]
}
