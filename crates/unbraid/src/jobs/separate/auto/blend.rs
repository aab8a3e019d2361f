//! The blind choice among candidates, made softly and for each frequency.

use std::borrow::Borrow;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::Sources;
use super::mask::{TINY, smooth};
use crate::Stft;
use crate::signal::{Tile, Tiles};
use crate::simd::{Complex, LANES, Lanes, Vector, exp, ln, vectorised};

/// The window in which candidates are compared and masked, in milliseconds.
pub(super) const WINDOW: f64 = 128.0;

/// A bin's overlap takes in this many bins on either side.
const REACH: usize = 2;
/// A candidate's weight in the blend is its overlap to the power of minus this: 2% more overlap nearly halves it.
const SHARPNESS: f32 = 30.0;
/// The same for its say in the doubt, which must hear the runners-up too.
const TRUST: f32 = 5.0;

/// The best mixture of the candidates, and how far it can be trusted.
pub(super) struct Blend {
    pub sources: Tiles,
    /// For each tile and laid out like it: the mean logarithm of the power by which two candidates differ.
    pub doubt: Vec<Vec<Lanes>>,
}

impl Blend {
    /// In each bin, weighs two or more candidates by a high power of their [`overlap`] there. The first may have a handicap,
    /// which is added to its overlap.
    pub fn of(
        stft: &Stft,
        candidates: impl Iterator<Item = impl Borrow<Sources>>,
        handicaps: Option<&[Lanes]>,
    ) -> Self {
        let spectrograms: Vec<Tiles> = candidates.map(|sources| stft.analyse(sources.borrow())).collect();
        let mut overlaps: Vec<Vec<Lanes>> = spectrograms.iter().map(overlap_by_bin).collect();
        for (overlap, handicap) in overlaps[0].iter_mut().zip(handicaps.unwrap_or_default()) {
            *overlap = Lanes::from_fn(|lane| overlap[lane] + handicap[lane]);
        }
        let mut by_tile = vec![Vec::new(); overlaps[0].len()];
        for spectrogram in spectrograms {
            by_tile.iter_mut().zip(spectrogram.0).for_each(|(tiles, tile)| tiles.push(tile));
        }
        let of_tile = |(index, tiles): (usize, Vec<Tile>)| {
            let overlaps: Vec<Lanes> = overlaps.iter().map(|overlap| overlap[index]).collect();
            vectorised!(simd => blend(simd, tiles, &overlaps))
        };
        let (sources, doubt) = by_tile.into_par_iter().enumerate().map(of_tile).unzip();
        Self { sources: Tiles(sources), doubt }
    }
}

/// `sum_nft |Y_nft| / sum_ft sqrt(sum_n |Y_nft|²) - 1`
///
/// Sources seldom share a point of the spectrogram, so the cleanest separation has the least overlap. Unlike a model's
/// cost, it compares different windows. It is 0 if one output takes everything, so it can only judge real demixings.
pub(super) fn overlap(stft: &Stft, sources: &[impl AsRef<[f32]> + Sync]) -> f64 {
    // Every second frame is enough for one number.
    let frames = Vec::from_iter((0..stft.frames(sources[0].as_ref().len())).step_by(2));
    let sums = all_norms(&stft.analyse_part(sources, 0..stft.bins(), &frames));
    let [apart, together] = [0, 1].map(|side| sums.iter().map(|sums| sums[side].total(LANES)).sum::<f64>());
    apart / together - 1.0
}

fn all_norms(sources: &Tiles) -> Vec<[Lanes; 2]> {
    sources.0.par_iter().map(|tile| vectorised!(simd => norms(simd, tile))).collect()
}

/// The overlap around each bin.
fn overlap_by_bin(sources: &Tiles) -> Vec<Lanes> {
    ratios_around(&all_norms(sources), |ratio| (ratio - 1.0).max(1e-4))
}

/// A function of the ratio of two sums for each bin, once both are added up over the bins around it.
pub(super) fn ratios_around(sums: &[[Lanes; 2]], map: impl Fn(f32) -> f32) -> Vec<Lanes> {
    let around = |bin: usize| {
        let bins = bin.saturating_sub(REACH)..(bin + REACH + 1).min(sums.len() * LANES);
        let [top, bottom] = [0, 1].map(|side| bins.clone().map(|f| sums[f / LANES][side][f % LANES]).sum::<f32>());
        map(top / bottom)
    };
    (0..sums.len()).map(|tile| Lanes::from_fn(|lane| around(tile * LANES + lane))).collect()
}

/// `sum_nt |Y_nt|` and `sum_t sqrt(sum_n |Y_nt|²)`.
#[simd]
fn norms<S: Simd>(simd: S, tile: &Tile) -> [Lanes; 2] {
    let zero = Vector::splat(simd, 0.0);
    let (mut apart, mut together) = (zero, zero + TINY);
    for t in 0..tile.frames {
        let mut total = zero;
        for n in 0..tile.channels {
            let power = tile.row(n)[t].load(simd).power();
            apart += power.sqrt();
            total += power;
        }
        together += total.sqrt();
    }
    [Lanes::of(apart), Lanes::of(together)]
}

#[simd]
fn blend<S: Simd>(simd: S, candidates: Vec<Tile>, overlaps: &[Lanes]) -> (Tile, Vec<Lanes>) {
    let mut least = overlaps[0].load(simd);
    for overlap in overlaps {
        least = least.min(overlap.load(simd));
    }
    let (mut weights, mut trust) = (Vec::new(), Vec::new());
    let (mut total, mut all_pairs) = (Vector::splat(simd, 0.0), Vector::splat(simd, 0.0));
    for (i, overlap) in overlaps.iter().enumerate() {
        let merit = ln(least / overlap.load(simd)).max(-1.0);
        weights.push(exp(merit * SHARPNESS));
        trust.push(exp(merit * TRUST));
        total += weights[i];
        for j in 0..i {
            all_pairs += trust[i] * trust[j];
        }
    }
    let mut blend = candidates[0].clone();
    for (index, value) in blend.values.iter_mut().enumerate() {
        let mut sum = Complex::splat(simd, 0.0);
        for (candidate, &weight) in candidates.iter().zip(&weights) {
            sum = sum + candidate.values[index].load(simd) * (weight / total);
        }
        value.store(sum);
    }

    let mut doubt = vec![Lanes::<f32>::default(); blend.values.len()];
    let (mut difference, mut smoothed) = (vec![Lanes::default(); blend.frames], vec![Lanes::default(); blend.frames]);
    for (i, j) in (0..candidates.len()).flat_map(|i| (0..i).map(move |j| (i, j))) {
        let (a, b, share) = (&candidates[i], &candidates[j], trust[i] * trust[j] / all_pairs);
        for (n, doubt) in doubt.chunks_exact_mut(blend.frames).enumerate() {
            for ((difference, a), b) in difference.iter_mut().zip(a.row(n)).zip(b.row(n)) {
                difference.store((a.load(simd) - b.load(simd)).power());
            }
            smooth(simd, &difference, &mut smoothed);
            for (doubt, smoothed) in doubt.iter_mut().zip(&smoothed) {
                doubt.add_product(ln(smoothed.load(simd) + TINY), share);
            }
        }
    }
    (blend, doubt)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::WindowShape;

    #[test]
    fn each_frequency_comes_from_the_candidate_that_is_clean_there() {
        // Two sources take turns on a low and a high tone. Each candidate leaks in one of the two.
        let candidate = |leaks: [f32; 2]| -> Sources {
            let sample = |source: usize, n: usize| {
                let gain = |tone: usize| if n / 2000 % 2 == source { 1.0 - leaks[tone] } else { leaks[tone] };
                gain(0) * (0.4 * n as f32).sin() + gain(1) * (2.0 * n as f32).sin()
            };
            (0..2).map(|source| (0..8000).map(|n| sample(source, n)).collect()).collect()
        };
        let stft = Stft::new(128, 32, WindowShape::Hann).unwrap();
        let (clean, leaky) = (candidate([0.0, 0.0]), [candidate([0.2, 0.0]), candidate([0.0, 0.3])]);
        assert!(
            overlap(&stft, &clean) < overlap(&stft, &leaky[0]) && overlap(&stft, &leaky[0]) < overlap(&stft, &leaky[1])
        );

        let blend = Blend::of(&stft, leaky.iter(), None);
        for (found, wanted) in stft.synthesise(&blend.sources, 8000).iter().zip(&clean) {
            assert!((500..1500).all(|n| (found[n] - wanted[n]).abs() < 1e-3));
        }
        let [a, b] = leaky.map(|sources| stft.analyse(&sources).to_array());
        let difference = (27..34).map(|t| (a[(0, 8, t)] - b[(0, 8, t)]).norm_sqr()).sum::<f32>() / 7.0;
        assert!((blend.doubt[0][30][8] - difference.ln()).abs() < 1e-4);
    }
}
