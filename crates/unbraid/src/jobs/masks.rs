//! From a model of the magnitudes back to sound.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::factor::{Factors, sums};
use crate::signal::Excerpt;
use crate::simd::{Lanes, Vector, power, vectorised};
use crate::{Audio, Stft};

/// Keeps the share `Y_0^exponent / sum_s Y_s^exponent` of each channel, where `Y_s` is the model of part s, and returns
/// it at the recording's level. Where no part has anything, all share alike.
pub(super) fn first_part(excerpt: &Excerpt, stft: &Stft, parts: &[&Factors], exponent: f64) -> Vec<Vec<f32>> {
    let of_channel = |samples: &Vec<f32>| {
        let mut tiles = stft.analyse(&[samples]);
        let buffers = || [(); 3].map(|()| vec![Lanes::default(); stft.frames(samples.len())]);
        tiles.0.par_iter_mut().enumerate().for_each_init(buffers, |[own, other, total], (run, tile)| {
            vectorised!(simd => {
                model(simd, parts[0], run, exponent, own);
                total.copy_from_slice(own);
                for part in &parts[1..] {
                    model(simd, part, run, exponent, other);
                    total.iter_mut().zip(&*other).for_each(|(total, y)| total.store(total.load(simd) + y.load(simd)));
                }
                for ((x, own), total) in tile.values.iter_mut().zip(&*own).zip(&*total) {
                    x.store(x.load(simd) * (own.load(simd) / total.load(simd)));
                }
            });
        });
        let mut kept = stft.synthesise(&tiles, samples.len()).swap_remove(0);
        kept.iter_mut().for_each(|sample| *sample = (f64::from(*sample) * excerpt.level) as f32);
        kept
    };
    excerpt.channels.iter().map(of_channel).collect()
}

/// `Y^exponent` in one run of bins.
#[simd]
fn model<S: Simd>(simd: S, part: &Factors, run: usize, exponent: f64, out: &mut [Lanes]) {
    sums::model(
        simd,
        part.bases.run(run),
        &part.activations.lanes,
        out,
        #[inline(always)]
        |y: Vector<S>| power(y + 1e-9, exponent),
    );
}

/// What some parts, each with all channels, leave of the whole.
pub(super) fn remainder(whole: &Audio, parts: &[Vec<Vec<f32>>]) -> Vec<Vec<f32>> {
    let of_channel = |(channel, samples): (usize, &[f32])| {
        let mut left = samples.to_vec();
        for part in parts {
            left.iter_mut().zip(&part[channel]).for_each(|(left, taken)| *left -= taken);
        }
        left
    };
    whole.iter().enumerate().map(of_channel).collect()
}
