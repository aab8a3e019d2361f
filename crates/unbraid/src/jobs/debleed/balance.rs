//! How the microphones' gains compare, and which of them hear different mixes.
//!
//! Between two close microphones, the ratio of the powers swings far to one side when one source sounds, and to the
//! other side for the other. Even gains put its middle at 0 dB.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use crate::Result;
use crate::jobs::quarter_hop;
use crate::simd::LANES;

/// A swing leaves out this share of the loud points at either end.
const TAIL: f64 = 0.03;
/// Two microphones whose ratio swings by fewer decibels than this hear one mix.
const SWING: f64 = 15.0;
/// One of those is taken to hear only the other's bleed if it is so many decibels weaker.
const WEAKER: f64 = 6.0;
/// Gains are corrected only so far that 0 dB lies at least this share of the swing from either end.
const MARGIN: f64 = 0.35;

pub(super) struct Balance {
    /// For each normalised channel.
    pub gains: Vec<f32>,
    /// For each, those that may bleed into it.
    pub others: Vec<Vec<usize>>,
    /// The pairs that hear one mix at much the same level.
    pub alike: Vec<[usize; 2]>,
}

impl Balance {
    /// From a sample of normalised channels, and their `levels` in the recording. Channels with one `owner` are never
    /// parted.
    pub fn of(sample: &[Vec<f32>], levels: &[f64], owners: &[usize], rate: u32) -> Result<Self> {
        let (stft, count) = (quarter_hop(64.0, rate)?, sample.len());
        let frames = Vec::from_iter((0..stft.frames(sample[0].len())).step_by(3));
        let tiles = stft.analyse_part(sample, 0..stft.bins_up_to(4000.0, rate), &frames);
        // For each channel, the power of each tile in each frame.
        let of_tile = |tile: &crate::signal::Tile| Vec::from_iter(tile.powers().iter().map(|power| power.total(LANES)));
        let by_tile: Vec<Vec<f64>> = tiles.0.par_iter().map(of_tile).collect();
        let power = |(channel, point): (usize, usize)| {
            by_tile[point / frames.len()][channel * frames.len() + point % frames.len()]
        };
        let powers = Array2::from_shape_fn((count, by_tile.len() * frames.len()), power);

        let (mut offsets, mut others, mut alike) = (Array2::zeros((count, count)), vec![Vec::new(); count], Vec::new());
        for (a, b) in (0..count).flat_map(|b| (0..b).map(move |a| (a, b))).filter(|&(a, b)| owners[a] != owners[b]) {
            let both = (&powers.row(a) * &powers.row(b)).sqrt();
            let least = 0.1 * both.mean().unwrap_or(0.0);
            let decibels = |point: usize| {
                10.0 * (powers[(a, point)] / powers[(b, point)] * (levels[a] / levels[b]).powi(2)).log10()
            };
            let mut ratios: Vec<f64> = (0..both.len()).filter(|&point| both[point] > least).map(decibels).collect();
            ratios.sort_unstable_by(f64::total_cmp);
            let [low, high] = [TAIL, 1.0 - TAIL]
                .map(|share| ratios.get((share * ratios.len() as f64) as usize).copied().unwrap_or(0.0));
            let (swing, middle) = (high - low, (low + high) / 2.0);
            if swing >= SWING {
                offsets[(a, b)] = 0f64.clamp(low + MARGIN * swing, high - MARGIN * swing);
                offsets[(b, a)] = -offsets[(a, b)];
            }
            others[a].extend((swing >= SWING || middle < -WEAKER).then_some(b));
            others[b].extend((swing >= SWING || middle > WEAKER).then_some(a));
            alike.extend((swing < SWING && middle.abs() <= WEAKER).then_some([a, b]));
        }
        let means = offsets.mean_axis(Axis(1)).expect("there are channels");
        let gains: Vec<f64> =
            levels.iter().zip(means).map(|(level, offset)| level * 10f64.powf(-offset / 20.0)).collect();
        let largest = gains.iter().copied().fold(0.0, f64::max);
        Ok(Self { gains: gains.iter().map(|gain| (gain / largest) as f32).collect(), others, alike })
    }
}
