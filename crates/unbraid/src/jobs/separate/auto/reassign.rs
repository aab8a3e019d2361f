//! A second opinion on who owns each point, from timing alone.
//!
//! Crosstalk in one output rises and falls with another source. So each source's activations are learnt from its own
//! output, each output is explained by the activations of all sources, and what another source explains is handed to it.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::mask::TINY;
use super::{Scale, Sources};
use crate::factor::{KullbackLeibler, sums, tiled};
use crate::random::Random;
use crate::signal::Tile;
use crate::simd::{ComplexLanes, LANES, Lanes, Vector, vectorised};

/// In milliseconds: short, since timing is the cue.
const WINDOW: f64 = 64.0;
/// Activations for each source.
const BASES: usize = 12;
/// Iterations of the two factorisations.
const LEARNING: usize = 25;
const EXPLAINING: usize = 12;

pub(super) fn run(sources: Sources, scale: Scale, seed: u64) -> Sources {
    let (stft, length) = (scale.stft(WINDOW), sources[0].len());
    let mut tiles = stft.analyse(&sources);
    drop(sources);
    let frames = tiles.frames();
    let magnitudes: Vec<_> = tiles.0.par_iter().map(|tile| vectorised!(simd => magnitudes(simd, tile))).collect();

    let learn = |source: usize| {
        let mut random = Random::new(seed);
        let mut activations = random.factor(frames.div_ceil(LANES) * BASES);
        let mut bases: Vec<_> = magnitudes.iter().map(|_| random.factor(BASES)).collect();
        let rows = magnitudes.iter().zip(&tiles.0).map(|(rows, tile)| (&rows[source * frames..][..frames], tile.bins));
        let mut data: Vec<_> = rows.collect();
        for _ in 0..LEARNING {
            tiled::step(KullbackLeibler, &mut data, &mut bases, &mut activations);
        }
        activations
    };
    let activations: Vec<Vec<Lanes>> = (0..tiles.channels()).into_par_iter().map(learn).collect();
    let runs = 0..frames.div_ceil(LANES);
    let all: Vec<Lanes> =
        runs.flat_map(|run| activations.iter().flat_map(move |own| &own[run * BASES..][..BASES])).copied().collect();

    tiles.0.par_iter_mut().zip(magnitudes).for_each(|(tile, magnitudes)| {
        let mut handed = vec![ComplexLanes::default(); tile.values.len()];
        let mut sums = vec![Default::default(); tile.channels * BASES];
        let mut parts = vec![Lanes::default(); tile.values.len()];
        for (output, data) in magnitudes.chunks_exact(frames).enumerate() {
            let mut bases = vec![Lanes::splat(1.0); tile.channels * BASES];
            for _ in 0..EXPLAINING {
                tiled::update_bases(KullbackLeibler, data, &mut bases, &all, &mut sums);
            }
            vectorised!(simd => hand_over(simd, tile.row(output), &bases, &activations, &mut parts, &mut handed));
        }
        tile.values = handed;
    });
    stft.synthesise(&tiles, length)
}

/// Magnitudes relative to each bin's mean power, so that all bins count alike, above a floor of -40 dB.
#[simd]
fn magnitudes<S: Simd>(simd: S, tile: &Tile) -> Vec<Lanes> {
    let mut values = tile.powers();
    let mut sum = Vector::splat(simd, TINY);
    for power in &values {
        sum += power.load(simd);
    }
    let scale = sum.recip() * values.len() as f32;
    for value in &mut values {
        value.store(value.load(simd).mul_add(scale, 1e-4).sqrt());
    }
    values
}

/// Adds to each source its share of one output's power, as `bases` explain it. `parts` is working memory.
#[simd]
fn hand_over<S: Simd>(
    simd: S,
    output: &[ComplexLanes],
    bases: &[Lanes],
    activations: &[Vec<Lanes>],
    parts: &mut [Lanes],
    sources: &mut [ComplexLanes],
) {
    let (n, frames) = (activations.len(), output.len());
    for ((part, bases), own) in parts.chunks_exact_mut(frames).zip(bases.chunks_exact(bases.len() / n)).zip(activations)
    {
        sums::model(
            simd,
            bases,
            own,
            part,
            #[inline(always)]
            |magnitude: Vector<S>| magnitude.mul_add(magnitude, TINY),
        );
    }
    for (t, value) in output.iter().enumerate() {
        let mut total = Vector::splat(simd, 0.0);
        for source in 0..n {
            total += parts[source * frames + t].load(simd);
        }
        let value = value.load(simd) * total.recip();
        for index in (t..n * frames).step_by(frames) {
            let sum = sources[index].load(simd) + value * parts[index].load(simd);
            sources[index].store(sum);
        }
    }
}
