//! Tells the outputs that hold a source from those that hold only another source's reverberation, or some of its bins.
//!
//! At an onset the direct sound rules, so in each bin all onsets of one source go to one output. Two sources both have
//! onsets in many bins. Steady sounds have few, but nor do they rise and fall with anything else.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{Array1, Array2, Axis, s};
use rayon::prelude::*;

use crate::signal::Tile;
use crate::simd::{LANES, Lanes, Vector, vectorised};

/// An onset has this many times the power of the frames half a window and a whole window before it.
const RISE: f32 = 4.0;
/// In frames.
const STRETCH: usize = 32;
/// An output owns an onset if it has this share of its power.
const OWNED: f32 = 0.7;
/// Two outputs are one source if the share of their onsets that go to the lesser in each bin, plus [`UNLIKE`] times one
/// less the concordance of their envelopes, is below this.
const ONE_SOURCE: f64 = 0.055;
const UNLIKE: f64 = 0.1;
/// So are two with a smaller such share and a larger concordance than these, if one has less than this share of the
/// other's energy.
const SHADOW: (f64, f64, f64) = (0.04, 0.3, 0.12);

/// Who owns the onsets of a demixed recording.
pub(crate) struct Onsets {
    /// For each tile and output, the number in each bin.
    owned: Vec<Vec<Lanes>>,
    /// For each output and frame, the sum of the magnitudes.
    envelopes: Array2<f64>,
    /// For each output and frame, the sum of its shares of the onsets' power.
    shares: Array2<f64>,
}

impl Onsets {
    /// Of outputs at the level at which the microphones hear them, with a hop of a quarter.
    pub fn of(outputs: &[Tile]) -> Self {
        let powers: Vec<Vec<Lanes>> = outputs.par_iter().map(Tile::powers).collect();
        let totals: Vec<f64> =
            powers.par_iter().map(|tile| tile.iter().map(|power| power.total(LANES)).sum()).collect();
        let least = 1e-3 * totals.iter().sum::<f64>() / (outputs.len() * LANES * outputs[0].frames) as f64;
        let of_tile = |powers: &Vec<Lanes>| vectorised!(simd => count(simd, powers, outputs[0].channels, least as f32));
        let (owned, sums): (Vec<_>, Vec<_>) = powers.par_iter().map(of_tile).unzip();
        let [envelopes, shares] = sums.into_iter().reduce(|[a, b], [c, d]| [a + c, b + d]).expect("there is a tile");
        Self { owned, envelopes, shares }
    }

    /// The largest mean share of the onsets that the outputs from `first` on have in any [`STRETCH`].
    pub fn share_from(&self, first: usize) -> f64 {
        let [later, all] = [first, 0].map(|first| self.shares.slice(s![first.., ..]).sum_axis(Axis(0)));
        let size = STRETCH.min(all.len());
        // A stretch with few onsets says little.
        let few = 0.3 * all.sum() * size as f64 / all.len() as f64 + 1.0;
        let shares =
            later.windows(size).into_iter().zip(all.windows(size)).map(|(later, all)| later.sum() / (all.sum() + few));
        shares.fold(0.0, f64::max)
    }

    /// How many sources the first outputs hold, whose best estimates have these energies.
    pub fn sources(&self, energies: &[f64]) -> usize {
        let outputs = energies.len();
        let shapes: Vec<Array1<f64>> = self
            .envelopes
            .axis_iter(Axis(0))
            .take(outputs)
            .map(|row| {
                let logarithms = (&row + 0.1 * row.mean().unwrap_or(0.0) + 1e-30).ln();
                &logarithms - logarithms.mean().unwrap_or(0.0)
            })
            .collect();
        let are_one = |a: usize, b: usize| {
            let likeness = 2.0 * shapes[a].dot(&shapes[b]) / (shapes[a].dot(&shapes[a]) + shapes[b].dot(&shapes[b]));
            let pairs = self.owned.iter().flat_map(|tile| tile[a].iter().zip(tile[b].iter()));
            let (lesser, all) = pairs.fold((0.0, 0.0), |(lesser, all), (a, b)| (lesser + a.min(*b), all + a + b));
            let (minority, [own, other]) = (f64::from(lesser / all), [a, b].map(|output| energies[output]));
            let is_shadow = minority < SHADOW.0 && likeness > SHADOW.1 && own.min(other) < SHADOW.2 * own.max(other);
            is_shadow || minority + UNLIKE * (1.0 - likeness) < ONE_SOURCE
        };
        // A shadow can be like two sources, which must not make those one.
        let (mut order, mut sources) = (Vec::from_iter(0..outputs), Vec::new());
        order.sort_by(|&a, &b| energies[b].total_cmp(&energies[a]));
        for output in order {
            sources.extend(sources.iter().all(|&source| !are_one(output, source)).then_some(output));
        }
        sources.len()
    }
}

#[simd]
fn count<S: Simd>(simd: S, powers: &[Lanes], outputs: usize, least: f32) -> (Vec<Lanes>, [Array2<f64>; 2]) {
    let (zero, frames) = (Vector::splat(simd, 0.0), powers.len() / outputs);
    let (mut totals, mut mean) = (vec![Lanes::<f32>::default(); frames], zero);
    let [mut envelopes, mut shares] = [(); 2].map(|()| Array2::zeros((outputs, frames)));
    for (n, t) in ndarray::indices((outputs, frames)) {
        let power = powers[n * frames + t].load(simd);
        totals[t].add_product(power, 1.0);
        mean = power.mul_add(1.0 / frames as f32, mean);
        envelopes[(n, t)] = power.sqrt().reduce_sum().into();
    }
    let mut owned = vec![Lanes::<f32>::default(); outputs];
    for t in 4..frames {
        let (total, before) = (totals[t].load(simd), totals[t - 2].load(simd).max(totals[t - 4].load(simd)));
        let is_onset = total.simd_gt((before * RISE).max(mean * 0.1).max(least));
        for (n, owned) in owned.iter_mut().enumerate() {
            let share = is_onset.select(powers[n * frames + t].load(simd) / total, zero);
            shares[(n, t)] = share.reduce_sum().into();
            owned.add_product(share.simd_gt(OWNED).select(zero + 1.0, zero), 1.0);
        }
    }
    (owned, [envelopes, shares])
}
