//! Masks that remove the crosstalk which no linear filter can. Each keeps the sum of the sources.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::signal::{Tile, Tiles};
use crate::simd::{Complex, Lanes, MAX_CHANNELS, Vector, exp, ln, vectorised};

/// A power far below any sound, since the channels have unit level. It keeps ratios defined in digital silence.
pub(super) const TINY: f32 = 1e-12;

/// Moves each source by the share `strength` towards `|Y_n|² / sum_j |Y_j|²` times the mixture.
pub(super) fn by_power(sources: &mut Tiles, strength: f32) {
    sources.0.par_iter_mut().for_each(|tile| vectorised!(simd => power_mask(simd, tile, strength)));
}

#[simd]
fn power_mask<S: Simd>(simd: S, y: &mut Tile, strength: f32) {
    for t in 0..y.frames {
        let (mut mixture, mut total) = (Complex::splat(simd, 0.0), Vector::splat(simd, TINY));
        for n in 0..y.channels {
            mixture = mixture + y.row(n)[t].load(simd);
            total += y.row(n)[t].load(simd).power();
        }
        let mixture = mixture * (total.recip() * strength);
        for n in 0..y.channels {
            let value = &mut y.row_mut(n)[t];
            value.store(value.load(simd) * Vector::splat(simd, 1.0 - strength) + mixture * value.load(simd).power());
        }
    }
}

/// A Wiener filter that is as strong as the candidates' disagreement: clean passages are left alone.
///
/// Let `Y_n = S_n + E_n`, where S has variance `v_n`, the error E has variance `e_n`, and the errors sum to zero. Then
/// ```text
/// S_n = g_n Y_n + (g_n e_n / sum_j g_j e_j) sum_j (1 - g_j) Y_j        g_n = v_n / (v_n + e_n)
/// v_n ∝ (|Y_n| |Z_n|)^(3/2), scaled to sum to P = sum_n |Y_n|²         Z: the second opinion
/// e_n = 16 P' (D_n² / (P P'))^(2/3)                                    P': P smoothed in time;  D: the doubt
/// ```
/// The exponents and the factor were fitted on mixtures with known sources.
pub(super) fn by_doubt(sources: &mut Tiles, doubt: &[Vec<Lanes>], second_opinion: &Tiles) {
    let tiles = sources.0.par_iter_mut().zip(doubt).zip(&second_opinion.0);
    tiles.for_each(|((tile, doubt), other)| vectorised!(simd => doubt_mask(simd, tile, doubt, other)));
}

#[simd]
fn doubt_mask<S: Simd>(simd: S, y: &mut Tile, doubt: &[Lanes], z: &Tile) {
    let mut totals = vec![Lanes::splat(TINY); y.frames];
    for n in 0..y.channels {
        for (total, value) in totals.iter_mut().zip(y.row(n)) {
            total.add_product(value.load(simd).power(), 1.0);
        }
    }
    let mut smoothed = totals.clone();
    smooth(simd, &totals, &mut smoothed);

    let zero = Vector::splat(simd, 0.0);
    let (mut gains, mut shares) = ([zero; MAX_CHANNELS], [zero; MAX_CHANNELS]);
    for t in 0..y.frames {
        let (total, around) = (totals[t].load(simd), ln(smoothed[t].load(simd)));
        let mut sum = zero;
        for n in 0..y.channels {
            let (own, other) = (y.row(n)[t].load(simd).power() / total, z.row(n)[t].load(simd).power() / total);
            gains[n] = exp(ln((own + 1e-8) * (other + 1e-8)) * 0.75);
            sum += gains[n];
        }
        // Variances are in units of P.
        let (scale, loudness) = (sum.recip(), ln(total) - around);
        let (mut removed, mut all_shares) = (Complex::splat(simd, 0.0), zero);
        for n in 0..y.channels {
            let exponent = (doubt[n * y.frames + t].load(simd) - around) * (4.0 / 3.0) - loudness * (5.0 / 3.0);
            let (variance, error) = (gains[n] * scale, exp(exponent.clamp(-30.0, 30.0)) * 16.0);
            gains[n] = variance / (variance + error);
            shares[n] = gains[n] * error;
            all_shares += shares[n];
            removed = removed + y.row(n)[t].load(simd) * (-gains[n] + 1.0);
        }
        let removed = removed * all_shares.recip();
        for n in 0..y.channels {
            let value = &mut y.row_mut(n)[t];
            value.store(value.load(simd) * gains[n] + removed * shares[n]);
        }
    }
}

/// The mean over each frame and the three on either side.
#[inline(always)]
pub(super) fn smooth<S: Simd>(simd: S, row: &[Lanes], smoothed: &mut [Lanes]) {
    for (t, smoothed) in smoothed.iter_mut().enumerate() {
        let around = &row[t.saturating_sub(3)..row.len().min(t + 4)];
        let mut sum = Vector::splat(simd, 0.0);
        for value in around {
            sum += value.load(simd);
        }
        smoothed.store(sum * (1.0 / around.len() as f32));
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, Axis, s};
    use num_complex::Complex32;

    use super::*;
    use crate::random::Random;

    fn spectrogram(random: &mut Random) -> Array3<Complex32> {
        Array3::from_shape_simple_fn((3, 5, 11), || Complex32::new(random.uniform() - 0.5, random.uniform() - 0.5))
    }

    #[test]
    fn masks_equal_their_formulas() {
        let mut random = Random::new(1);
        let (y, z, doubt) = (spectrogram(&mut random), spectrogram(&mut random), random.factor::<f32>(3 * 11));
        let logarithms = doubt.iter().map(|d| Lanes::from_fn(|f| (0.01 * d[f]).ln())).collect();
        let [mut halved, mut doubted] = [(); 2].map(|()| Tiles::from_array(y.view()));
        by_power(&mut halved, 0.5);
        by_doubt(&mut doubted, &[logarithms], &Tiles::from_array(z.view()));
        let (halved, doubted) = (halved.to_array(), doubted.to_array());

        let power = y.mapv(|y| y.norm_sqr()).sum_axis(Axis(0));
        for ((n, f, t), value) in y.indexed_iter() {
            let (p, mixture) = (power[(f, t)], y.slice(s![.., f, t]).sum());
            assert!((halved[(n, f, t)] - (value + mixture * value.norm_sqr() / p) / 2.0).norm() < 1e-6);

            let around = power.slice(s![f, t.saturating_sub(3)..11.min(t + 4)]).mean().unwrap();
            let claim = |j: usize| (y[(j, f, t)].norm() * z[(j, f, t)].norm()).powf(1.5);
            let v = |j| p * claim(j) / (0..3).map(claim).sum::<f32>();
            let e = |j: usize| 16.0 * around * ((0.01 * doubt[j * 11 + t][f]).powi(2) / (p * around)).powf(2.0 / 3.0);
            let g = |j| v(j) / (v(j) + e(j));
            let removed: Complex32 = (0..3).map(|j| y[(j, f, t)] * (1.0 - g(j))).sum();
            let wanted = value * g(n) + removed * g(n) * e(n) / (0..3).map(|j| g(j) * e(j)).sum::<f32>();
            assert!((doubted[(n, f, t)] - wanted).norm() < 1e-5);
        }
    }
}
