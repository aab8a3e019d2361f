//! Cancels in each close microphone what the other microphones' sources predict of it.
//!
//! A close microphone gives its source nearly dry, so a long filter can predict that source's bleed with its
//! reverberation. In each round and for each microphone k in turn, with `ȳ` the other outputs' present and earlier
//! frames stacked:
//! ```text
//! y_k = x_k - g · ȳ          g minimises  sum_t |x_kt - g · ȳ_t|² / v_kt  +  sum_i penalty_i |g_i|²
//! ```
//! `v_k` is the power of `y_k` so far, so the fit listens where that source is quiet. The microphone's own sound is never filtered.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::prediction::{Moments, Past};
use crate::signal::Tile;
use crate::simd::{ComplexLanes, Lanes, Vector, vectorised};

/// Frames overlap so much that every second one is enough for the fit.
const STRIDE: usize = 2;
/// What v is raised by, as a share of its mean.
const FLOOR: f32 = 0.01;
/// The least penalty, as a share of a predictor's weighted energy.
const LOADING: f32 = 0.003;
/// And what is added to it, which says that bleed is weaker than its source.
const SMALL: f32 = 1.0;
/// The share of the removed power that is taken to be left, for a Wiener filter, and what is kept of that from frame to
/// frame.
const LEFT: f32 = 0.02;
const LINGERING: f32 = 0.6;
const TINY: f32 = 1e-12;

/// Replaces each microphone by its bleed. `others[k]` lists those that may bleed into microphone k, and `taps` the
/// filters' length in each round. The gains must make each microphone the loudest for its own source.
pub(crate) fn isolate(mics: &mut Tile, others: &[Vec<usize>], taps: &[usize]) {
    let (mut outputs, mut powers, frames) = (mics.clone(), mics.powers(), mics.frames);
    let (mut fitted, mut all, mut target) = (Past::default(), Past::default(), Vec::new());
    vectorised!(simd => own_shares(simd, frames, &mut powers));
    // A microphone with little of its own goes first, or the others would be robbed of what it hears of them.
    let own: Vec<f64> = powers
        .chunks_exact(frames)
        .map(|row| row.iter().step_by(4).map(|power| power.total(mics.bins)).sum())
        .collect();
    let mut order: Vec<usize> = (0..others.len()).filter(|&k| !others[k].is_empty()).collect();
    order.sort_by(|&a, &b| own[a].total_cmp(&own[b]));
    for &taps in taps {
        for (k, others) in order.iter().map(|&k| (k, &others[k])) {
            let (rows, own) = (others.iter().map(|&j| outputs.row(j)), &mut powers[k * frames..][..frames]);
            fitted.fill(STRIDE, rows.clone(), 0..taps);
            all.fill(1, rows, 0..taps);
            target.clear();
            target.extend(mics.row(k).iter().step_by(STRIDE));
            let (weights, sums) = vectorised!(simd => weights(simd, own, &target));
            let filter = shrunk(&fitted.moments(&target, &weights), &sums, mics.bins);
            let output = outputs.row_mut(k);
            output.copy_from_slice(mics.row(k));
            all.add(&filter, 0..others.len(), -1.0, output);
            vectorised!(simd => {
                for (power, value) in own.iter_mut().zip(&*output) {
                    power.store(value.load(simd).power());
                }
            });
        }
    }
    for (mic, output) in mics.values.chunks_exact_mut(frames).zip(outputs.values.chunks_exact(frames)) {
        vectorised!(simd => keep_bleed(simd, mic, output));
    }
}

/// Takes from a microphone its output, less what a gentle Wiener filter holds to be bleed too.
#[simd]
fn keep_bleed<S: Simd>(simd: S, mic: &mut [ComplexLanes], output: &[ComplexLanes]) {
    let mut left = Vector::splat(simd, 0.0);
    for (x, y) in mic.iter_mut().zip(output) {
        left = (x.load(simd) - y.load(simd))
            .power()
            .mul_add((1.0 - LINGERING) * LEFT, left.mul_add(LINGERING, TINY * TINY));
        let own = Lanes::<f32>::of(y.load(simd).power()).with_neighbours(simd).mul_add(1.0 / 3.0, TINY);
        x.store(x.load(simd) - y.load(simd) * (own / (own + left)));
    }
}

/// The first estimate of each source's power: its microphone's, masked by that one's share of the squared powers.
#[simd]
fn own_shares<S: Simd>(simd: S, frames: usize, powers: &mut [Lanes]) {
    for t in 0..frames {
        let mut total = Vector::splat(simd, TINY * TINY);
        for i in (t..powers.len()).step_by(frames) {
            let around = powers[i].with_neighbours(simd);
            total = around.mul_add(around, total);
        }
        for i in (t..powers.len()).step_by(frames) {
            let around = powers[i].with_neighbours(simd);
            let share = around * around / total;
            powers[i].store((powers[i].load(simd) * share.max(1e-6) * share.max(1e-6)).max(TINY));
        }
    }
}

/// `1 / v` for the frames of the fit. Then the target's energy under those weights, and the number of its frames that hold sound.
#[simd]
fn weights<S: Simd>(simd: S, powers: &[Lanes], target: &[ComplexLanes]) -> (Vec<Lanes>, [Lanes; 2]) {
    let (mut weights, mut sums) = (vec![Lanes::<f32>::default(); target.len()], [Lanes::<f32>::default(); 2]);
    let ([mut floor, mut faint], share) = ([Vector::splat(simd, TINY); 2], 1.0 / target.len() as f32);
    for ((weight, power), x) in weights.iter_mut().zip(powers.iter().step_by(STRIDE)).zip(target) {
        weight.store(power.with_neighbours(simd));
        floor = weight.load(simd).mul_add(FLOOR * share, floor);
        faint = x.load(simd).power().mul_add(1e-3 * share, faint);
    }
    for (weight, x) in weights.iter_mut().zip(target) {
        let power = x.load(simd).power();
        weight.store((weight.load(simd) + floor).recip());
        sums[0].add_product(power, weight.load(simd));
        sums[1].add_product(power, (power + faint).recip());
    }
    (weights, sums)
}

/// The filter, with each tap penalised by how little it stands out from chance across the tile's bins (automatic
/// relevance determination). So a dry room gets a short filter, and a microphone with no bleed keeps its sound.
fn shrunk(moments: &Moments<f32>, [energy, frames]: &[Lanes; 2], bins: usize) -> Vec<ComplexLanes> {
    let solve = |shares: &[f32]| {
        moments.solve(|i| Lanes::from_fn(|lane| moments.energy(i)[lane] * (LOADING + shares[i]) + SMALL))
    };
    let mut filter = solve(&vec![0.0; moments.products().len()]);
    let precision = vectorised!(simd => {
        let mut left = energy.load(simd);
        for (tap, product) in filter.iter().zip(moments.products()) {
            left -= (tap.load(simd).conj() * product.load(simd)).re;
        }
        Lanes::<f32>::of(left.max(energy.load(simd).mul_add(1e-4, TINY)).recip() * frames.load(simd))
    });
    for _ in 0..2 {
        let share = |(i, tap): (usize, &ComplexLanes)| {
            let evidence = (0..bins).map(|lane| tap.get(lane).norm_sqr() * moments.energy(i)[lane] * precision[lane]);
            1.0 / (evidence.sum::<f32>() / bins as f32 + 1e-3)
        };
        filter = solve(&filter.iter().enumerate().map(share).collect::<Vec<_>>());
    }
    filter
}
