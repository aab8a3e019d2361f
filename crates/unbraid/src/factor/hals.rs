//! Hierarchical alternating least squares for the Euclidean cost (Cichocki and Phan 2009), with the repeated sweeps of
//! Gillis and Glineur (2012) and the extrapolation of Ang and Gillis (2019).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::data::BLOCK;
use super::{Data, Factor, Factors, rule::FLOOR};
use crate::simd::{LANES, Lanes, Real, in_groups, vectorised};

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
    let (rank, gram) = (found.rank, other.gram());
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
    in_groups!(S, rank, few, |start, GROUP| {
        // A group shares its passes over the other components. The order of each sum does not depend on the group.
        let [mut before, mut after] = [[[T::Vector::<S>::splat(simd, T::zero()); RUNS]; GROUP]; 2];
        add_terms::<S, T, RUNS>(simd, x, &gram[start..], 0..start, &mut before);
        add_terms::<S, T, RUNS>(simd, x, &gram[start..], (start + GROUP..rank).rev(), &mut after);
        for i in 0..GROUP {
            let k = start + i;
            add_terms::<S, T, RUNS>(simd, x, &gram[k..], start..k, &mut before[i..i + 1]);
            add_terms::<S, T, RUNS>(simd, x, &gram[k..], (k..start + GROUP).rev(), &mut after[i..i + 1]);
            let curvature = gram[k * rank + k];
            let rate = if k < first { T::zero() } else { curvature.max(least).recip() };
            for run in 0..RUNS {
                let (entry, pull) = (&mut x[run * rank + k], c[run * rank + k].load(simd) - before[i][run]);
                let new = (pull - after[i][run]).mul_add(rate, entry.load(simd)).max(T::of(FLOOR.into()));
                entry.store(new);
                costs[run].add_product::<S>(new, new.mul_sub(curvature, pull + pull));
            }
        }
    });
    costs
}

/// Adds `G_li x_l` to `sums[i]` for some components l, and for each run of `x`.
#[inline(always)]
fn add_terms<S: Simd, T: Real, const RUNS: usize>(
    simd: S,
    x: &[Lanes<T>],
    gram: &[T],
    components: impl Iterator<Item = usize>,
    sums: &mut [[T::Vector<S>; RUNS]],
) {
    let rank = x.len() / RUNS;
    for l in components {
        let row = &gram[l * rank..][..sums.len()];
        for run in 0..RUNS {
            let entry = x[run * rank + l].load(simd);
            for i in 0..row.len() {
                sums[i][run] = entry.mul_add(row[i], sums[i][run]);
            }
        }
    }
}
