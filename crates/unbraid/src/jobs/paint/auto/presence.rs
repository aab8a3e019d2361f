//! Keeps a source out of the frames that are far from its marks, unless it is clearly there.

use super::super::{Layers, Reach};
use super::knob;
use crate::factor::continuity::smoothed;
use crate::factor::plca::LEAST;
use crate::factor::{Factor, Factors};

/// At so many seconds from its paint, a source is half far.
const FAR: f64 = 3.0;
/// With [`Reach::Marks`], it fades out over so many seconds beyond them.
const FADE: f64 = 0.15;

/// Where a source was painted.
pub(super) struct Presence {
    reach: Reach,
    /// For each frame, the seconds to its nearest paint.
    distances: Vec<f64>,
    /// For each frame, from 0 at its paint to 1.
    pub far: Vec<f32>,
}

impl Presence {
    pub fn new(layers: &Layers, source: usize, reach: Reach, times: &[f64]) -> Self {
        let (is_painted, mut distances) = (layers.is_painted(source), vec![f64::INFINITY; times.len()]);
        let mut last = f64::INFINITY;
        for t in (0..times.len()).chain((0..times.len()).rev()) {
            last = if is_painted[t] { times[t] } else { last };
            distances[t] = distances[t].min((times[t] - last).abs());
        }
        let far = |distance: &f64| if reach == Reach::Everywhere { 0.0 } else { 1.0 / (1.0 + (FAR / distance).powi(2)) as f32 };
        Self { reach, far: distances.iter().map(far).collect(), distances }
    }

    pub fn has_paint(&self) -> bool {
        self.distances[0].is_finite()
    }

    /// For each frame, how much of the source may be heard.
    pub fn allowed(&self) -> Vec<f32> {
        let fade = if self.reach == Reach::Marks { FADE } else { f64::MAX };
        self.distances.iter().map(|distance| (1.0 - distance / fade).max(1e-6) as f32).collect()
    }

    /// A gain for each frame. It falls where the source's `level` is neither a large share of the `total`, nor near what it
    /// has under its paint.
    fn gains(&self, level: &Factor, total: &[f32]) -> Vec<f32> {
        let painted = (0..level.len).filter(|&t| self.distances[t] == 0.0).map(|t| level.get(t, 0));
        let usual = painted.clone().sum::<f32>() / painted.count().max(1) as f32;
        let (share, own, closing) = (knob("GT", 0.4), knob("GU", 0.6), knob("GS", 0.5));
        let gain = |t: usize| {
            let enough = (share * total[t]).min(own * usual).max(LEAST);
            (level.get(t, 0) / enough).min(1.0).powf(closing * self.far[t])
        };
        (0..level.len).map(gain).collect()
    }
}

/// After each iteration: smooths all activations, and fades out the sources that seem absent. One without a presence is
/// always there.
pub(super) fn steady(sources: &mut [Factors], presences: &[Option<&Presence>]) {
    let smooth: Vec<Factor> = sources.iter().map(|source| smoothed(&source.activations)).collect();
    let levels: Vec<Factor> = smooth.iter().map(|h| h.times(&Factor::from_fn(1, h.rank, |_, _| 1.0))).collect();
    let total: Vec<f32> = (0..levels[0].len).map(|t| levels.iter().map(|level| level.get(t, 0)).sum()).collect();
    let sm = knob("SM", 0.5);
    for (((source, smooth), level), presence) in sources.iter_mut().zip(&smooth).zip(&levels).zip(presences) {
        source.activations.zip(smooth, |h, smooth| (1.0 - sm) * h + sm * smooth);
        if let Some(gains) = presence.map(|presence| presence.gains(level, &total)) {
            source.activations.zip(&Factor::column(&gains, smooth.rank), |h, gain| (h * gain).max(LEAST));
        }
    }
}
