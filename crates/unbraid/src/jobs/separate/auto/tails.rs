//! Reverberation that outlasts the window cannot be demixed. So the search works on a dereverberated mixture, and each
//! source gets its own reverberation back afterwards.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::mask::{TINY, smooth};
use super::{Scale, blend, pauses};
use crate::jobs::separate::dereverb;
use crate::signal::{Tile, Tiles};
use crate::simd::{LANES, Lanes, Vector, vectorised};
use crate::spatial::dereverb::{Wpe, add_tails};
use crate::{Result, Stft};

/// The frames that predict the late reverberation, in the blend's window: from 64 to 192 ms back.
const WPE: Wpe = Wpe { delays: 2..7, rounds: 2, faint: 1e-4 };
/// The frames of a source that make its tail.
const TAPS: usize = 10;
/// How much a source's present power counts beside its smoothed one.
const PRESENT: f32 = 5.0;
/// The share of the sources' mean power below which they count as quiet.
const QUIET: f32 = 0.003;

/// The mixture without its late reverberation.
pub(super) fn remove(mixture: &[Vec<f32>], scale: Scale) -> Result<Vec<Vec<f32>>> {
    let stft = scale.stft(blend::WINDOW);
    dereverb::apply(WPE, &stft, mixture, pauses::sounding(mixture, &stft).len(), None)
}

/// What the sources and their tails lack of a microphone.
pub(super) struct Unexplained {
    /// Its share of the microphone's power.
    pub share: f64,
    /// For each bin, the sum of its magnitudes, and of the microphone's.
    magnitudes: Vec<[Lanes; 2]>,
}

impl Unexplained {
    /// What to add to each bin's overlap, which is misleadingly low where a source was taken out with the reverberation.
    pub fn handicaps(&self) -> Vec<Lanes> {
        blend::ratios_around(&self.magnitudes, |ratio| 0.05 * ratio + ratio.min(2.0).powi(4))
    }
}

/// Gives dry sources their tails, and shares out what they then still lack of the microphone. With `keep_noise_out`, the steady
/// part of that is left over.
pub(super) fn restore(sources: &mut Tiles, mic: &[f32], stft: &Stft, keep_noise_out: bool) -> Unexplained {
    let taps = TAPS.min(2 * dereverb::most_taps(sources.channels(), sources.frames()));
    let of_tile = |(sources, mut mic): (&mut Tile, Tile)| {
        add_tails(sources, &mic, 1..1 + taps);
        vectorised!(simd => {
            let whole = sizes(simd, &mic);
            share_out(simd, sources, &mut mic, keep_noise_out);
            let left = sizes(simd, &mic);
            ([left[0], whole[0]], [left[1], whole[1]])
        })
    };
    let (magnitudes, powers): (_, Vec<[Lanes; 2]>) =
        sources.0.par_iter_mut().zip(stft.analyse(&[mic]).0).map(of_tile).unzip();
    let [left, whole] = [0, 1].map(|side| powers.iter().map(|powers| powers[side].total(LANES)).sum::<f64>());
    Unexplained { share: left / whole, magnitudes }
}

/// The sums of the magnitudes and of the powers.
#[simd]
fn sizes<S: Simd>(simd: S, tile: &Tile) -> [Lanes; 2] {
    let mut sums = [Lanes::splat(TINY); 2];
    for value in &tile.values {
        sums[0].add_product(value.load(simd).power().sqrt(), 1.0);
        sums[1].add_product(value.load(simd).power(), 1.0);
    }
    sums
}

/// Replaces `mic` by the remainder e. Each source gets of that in proportion to its power `P_n`, smoothed in time.
///
/// To keep noise out, the remainder's power is taken to be `β sum_n P_n + σ²`, and a Wiener filter holds back the second
/// part. σ² is its mean where the sources are quiet, and β explains what its mean over all frames adds to that.
#[simd]
fn share_out<S: Simd>(simd: S, sources: &mut Tile, mic: &mut Tile, keep_noise_out: bool) {
    let (frames, zero) = (sources.frames, Vector::splat(simd, 0.0));
    let (raw, mut totals) = (sources.powers(), vec![Lanes::<f32>::default(); frames]);
    let mut powers = raw.clone();
    for (n, (raw, powers)) in raw.chunks_exact(frames).zip(powers.chunks_exact_mut(frames)).enumerate() {
        smooth(simd, raw, powers);
        for t in 0..frames {
            powers[t].add_product(raw[t].load(simd) * PRESENT + TINY, 1.0);
            totals[t].add_product(powers[t].load(simd), 1.0);
            let left = mic.values[t].load(simd) - sources.row(n)[t].load(simd);
            mic.values[t].store(left);
        }
    }
    // The sources' power at which the filter passes half.
    let mut level = zero;
    if keep_noise_out {
        let [mut total, mut left, mut weights, mut quiet] = [zero; 4];
        for (power, e) in totals.iter().zip(&mic.values) {
            (total, left) = (total + power.load(simd), left + e.load(simd).power());
        }
        for (power, e) in totals.iter().zip(&mic.values) {
            let weight = total.mul_add(QUIET / frames as f32, power.load(simd)).recip();
            (weights, quiet) = (weights + weight, e.load(simd).power().mul_add(weight, quiet));
        }
        let noise = quiet / weights;
        level = noise * total / (left - noise * frames as f32).max(left.mul_add(0.01, TINY));
    }
    for (n, powers) in powers.chunks_exact(frames).enumerate() {
        for (t, y) in sources.row_mut(n).iter_mut().enumerate() {
            let share = powers[t].load(simd) / (totals[t].load(simd) + level);
            y.store(y.load(simd).plus_scaled(mic.values[t].load(simd), share));
        }
    }
}
