//! Gives a guest what sounds only while it does, such as the faint skirts of a painted tone.
//!
//! Outside the paint the host has the advantage, so it spends components of its own on them.

use crate::factor::continuity::smoothed;
use crate::factor::{Factor, Factors};

/// A guest sounds where it has this share of its highest level.
const SOUNDING: f32 = 0.1;
/// A component begins to change hands, and has done so, this far on the way from the host's usual share in those frames
/// to all of it.
const TIED: [f64; 2] = [0.75, 0.9];
/// That way counts as at least so long, since a guest that hardly pauses shows nothing.
const PAUSES: f64 = 0.3;
/// A component with this share under the host's own paint stays.
const CLAIMED: f64 = 0.15;

/// `paint` is the host's layer.
pub(super) fn hand_over(sources: &mut [Factors], host: usize, paint: &Factor) {
    let (Factors { bases, activations }, mut painted) =
        (&sources[host], paint.times(&sources[host].activations.transposed()));
    painted.zip(bases, |painted, basis| painted * basis);
    let free =
        painted.totals().into_iter().zip(activations.totals()).map(|(own, all)| (1.0 - own / all / CLAIMED).max(0.0));
    let free: Vec<f64> = free.collect();
    for guest in (0..sources.len()).filter(|&source| source != host) {
        let levels = smoothed(&sources[guest].activations).row_totals();
        let least = SOUNDING * levels.iter().copied().fold(0.0, f32::max);
        let sounds = Factor::column(&Vec::from_iter(levels.iter().map(|&level| f32::from(level > least))), 1);
        let (during, totals) = (sources[host].activations.cross(&sounds), sources[host].activations.totals());
        let usual = during.sum() / totals.iter().sum::<f64>();
        let given = |k: usize| {
            let way = (during[(k, 0)] / (totals[k] + 1e-30) - usual) / (1.0 - usual).max(PAUSES);
            free[k] * ((way - TIED[0]) / (TIED[1] - TIED[0])).clamp(0.0, 1.0)
        };
        let mut gift = sources[host].clone();
        gift.activations.scale((0..totals.len()).map(given));
        sources[host].activations.scale((0..totals.len()).map(|k| 1.0 - given(k)));
        sources[guest] =
            sources[guest].beside(&gift.select(&Vec::from_iter((0..totals.len()).filter(|&k| given(k) > 0.0))));
    }
}
