//! The rough offset of two tracks: where the rises and falls of their spectra agree best. Unlike waveforms, those stay
//! alike under drift and in a room.

use num_complex::Complex32;
use rayon::prelude::*;

use super::{RATE, listen};
use crate::signal::Fourier;
use crate::simd::LANES;
use crate::{Context, Input, Result, Stft, WindowShape};

/// In seconds: a stretch of the first track, and the largest offset that is looked for.
const PROBE: f64 = 60.0;
const REACH: f64 = 64.0;
/// The largest drift that is looked for.
pub(super) const MOST_DRIFT: f64 = 240e-6;
/// Where the probes lie, as shares of the time that both tracks have.
pub(super) const PLACES: [f64; 5] = [0.5, 0.25, 0.75, 0.0, 1.0];
/// A peak of so many standard deviations is no accident, and one of so many ends the search.
const SURE: [f32; 2] = [7.0, 20.0];
const HOP: usize = 128;

/// A time on the first track, and the seconds by which the same moment comes later on the second.
pub(super) fn find(first: &dyn Input, second: &dyn Input, context: &Context) -> Result<Option<(f64, f64)>> {
    let [own, other] = [first, second].map(|track| track.shape().seconds());
    let (probe, mut best) = (PROBE.min(own), (SURE[0], None));
    let room = (own.min(other + REACH) - probe).max(0.0);
    for place in &PLACES[..if room > 0.0 { PLACES.len() } else { 1 }] {
        context.check()?;
        let (from, reach) = (place * room, REACH + MOST_DRIFT * own);
        let around = (from - reach).max(0.0)..(from + probe + reach).min(other);
        let (a, b) = (listen(first, from, probe)?, listen(second, around.start, around.end - around.start)?);
        let seconds = |lag: isize| around.start - from + (lag * HOP as isize) as f64 / f64::from(RATE);
        // Of the equal peaks of a loop, the nearest wins.
        let merits = agreement(&flux(a)?, &flux(b)?)
            .into_iter()
            .map(|(lag, merit)| (merit * (1.0 - 0.1 * seconds(lag).abs() / reach) as f32, seconds(lag)));
        for (merit, offset) in merits.filter(|(_, offset)| offset.abs() <= reach) {
            if merit > best.0 {
                // The middle of what both have.
                best = (merit, Some(((from.max(-offset) + (from + probe).min(other - offset)) / 2.0, offset)));
            }
        }
        if best.0 > SURE[1] {
            break;
        }
    }
    Ok(best.1)
}

/// For each pair of bins, the change of the logarithmic power over two frames.
fn flux(samples: Vec<f32>) -> Result<Vec<Vec<f32>>> {
    let stft = Stft::new(2 * HOP, HOP, WindowShape::Hann)?;
    let tiles = stft.analyse_part(&[&samples], 0..HOP, &Vec::from_iter(0..stft.frames(samples.len())));
    let of_tile = |tile: &crate::signal::Tile| {
        let powers = tile.powers();
        (0..LANES).step_by(2).map(move |lane| {
            let power = powers.iter().map(|power| power[lane] + power[lane + 1]);
            let floor = 1e-3 * power.clone().sum::<f32>() / powers.len() as f32 + 1e-6;
            let levels: Vec<f32> = power.map(|power| (power + floor).ln()).collect();
            // The first and last frames show only that the recording begins and ends.
            let change = |t: usize| if t < 3 || t + 3 > levels.len() { 0.0 } else { levels[t + 1] - levels[t - 1] };
            (0..levels.len()).map(change).collect()
        })
    };
    Ok(tiles.0.par_iter().flat_map_iter(of_tile).collect())
}

/// For each lag of b, the correlation summed over the rows, in standard deviations of that of unrelated sounds.
fn agreement(a: &[Vec<f32>], b: &[Vec<f32>]) -> Vec<(isize, f32)> {
    let lengths = [a[0].len() as isize, b[0].len() as isize];
    let size = (a[0].len() + b[0].len()).next_power_of_two();
    let (fourier, mut cross) = (Fourier::new(size), vec![Complex32::ZERO; size / 2 + 1]);
    for (a, b) in a.iter().zip(b) {
        let products = fourier.spectrum(a).into_iter().zip(fourier.spectrum(b)).map(|(a, b)| a.conj() * b);
        cross.iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
    }
    let sums = fourier.frame(cross);

    let shared = |lag: isize| lengths[0].min(lengths[1] - lag) - (-lag).max(0);
    let lags = (-lengths[0]..lengths[1]).filter(|&lag| 4 * shared(lag) >= lengths[0].min(lengths[1]));
    let scaled: Vec<_> =
        lags.map(|lag| (lag, sums[lag.rem_euclid(size as isize) as usize] / (shared(lag) as f32).sqrt())).collect();
    let mut sizes: Vec<f32> = scaled.iter().map(|(_, sum)| sum.abs()).collect();
    let deviation = 1.48 * *sizes.select_nth_unstable_by(scaled.len() / 2, f32::total_cmp).1;
    scaled.into_iter().map(|(lag, sum)| (lag, sum / deviation.max(1e-20))).collect()
}
