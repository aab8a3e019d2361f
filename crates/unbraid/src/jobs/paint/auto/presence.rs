//! Where a source was painted, and how that keeps it out of the frames in which it is not clearly there.

use super::super::Reach;
use super::super::cells::Cells;
use crate::factor::continuity::smoothed;
use crate::factor::plca::LEAST;
use crate::factor::{Factor, Factors};

/// At so many seconds from its paint, a source is half far.
const FAR: f64 = 3.0;
/// With [`Reach::Marks`], it fades out over so many seconds beyond them.
const FADE: f64 = 0.15;
/// Far from its paint, a source stays if it has this share of a frame, or this share of the level under its paint.
const ENOUGH: [f32; 2] = [0.4, 0.7];
/// Otherwise each iteration multiplies it by its shortfall to this power.
const CLOSING: f32 = 0.5;
/// A solo is steady if no frame has more than this times its mean level.
const STEADY: f32 = 1.25;
/// The share of each activation that an iteration takes from its neighbours in time.
const SMOOTHING: f32 = 0.5;

/// What a source's solos say about it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Training {
    None,
    /// It has other paint too.
    Partial,
    /// They are all its paint.
    Whole,
    /// They are all its paint, and it does not change in them, like hum or hiss.
    Steady,
}

pub(super) struct Presence {
    reach: Reach,
    /// For each frame, the seconds to its nearest paint.
    distances: Vec<f64>,
    /// For each frame, from 0 at its paint to 1.
    pub far: Vec<f32>,
    /// The frames in which it alone sounds.
    pub solo: Vec<usize>,
    pub training: Training,
}

impl Presence {
    /// `times` are the frames' centres.
    pub fn new(cells: &Cells, source: usize, reach: Reach, times: &[f64]) -> Self {
        let (is_painted, solo) = (cells.layers.is_painted(source), cells.layers.solo(source));
        let (mut distances, mut last) = (vec![f64::INFINITY; times.len()], f64::INFINITY);
        for t in (0..times.len()).chain((0..times.len()).rev()) {
            last = if is_painted[t] { times[t] } else { last };
            distances[t] = distances[t].min((times[t] - last).abs());
        }
        let far = |distance: &f64| {
            if reach == Reach::Everywhere { 0.0 } else { 1.0 / (1.0 + (FAR / distance).powi(2)) as f32 }
        };
        let levels = Vec::from_iter(cells.sound.select(&solo).totals().into_iter().map(|level| level as f32));
        let mean = levels.iter().sum::<f32>() / levels.len() as f32;
        let training = match solo.len() {
            0 => Training::None,
            // A few corrections leave the solos in charge.
            frames if is_painted.iter().filter(|painted| **painted).count() > frames + frames / 2 => Training::Partial,
            _ if levels.iter().all(|&level| level < STEADY * mean) => Training::Steady,
            _ => Training::Whole,
        };
        Self { reach, far: distances.iter().map(far).collect(), distances, solo, training }
    }

    pub fn has_paint(&self) -> bool {
        self.distances[0].is_finite()
    }

    /// For each frame, how much of the source may be heard.
    pub fn allowed(&self) -> Vec<f32> {
        let fade = if self.reach == Reach::Marks { FADE } else { f64::MAX };
        self.distances.iter().map(|distance| (1.0 - distance / fade).max(0.0) as f32).collect()
    }

    /// A gain for each frame, given the source's `level` and the `total` of all.
    fn gains(&self, level: &Factor, total: &[f32]) -> Vec<f32> {
        let painted = (0..level.len).filter(|&t| self.distances[t] == 0.0).map(|t| level.get(t, 0));
        let usual = painted.clone().sum::<f32>() / painted.clone().count().max(1) as f32;
        // A steady source is never louder than in its solo. The rest is the other sources' sound.
        let most = if self.training == Training::Steady { painted.fold(LEAST, f32::max) } else { f32::MAX };
        let gain = |t: usize| {
            let (level, enough) = (level.get(t, 0), (ENOUGH[0] * total[t]).min(ENOUGH[1] * usual).max(LEAST));
            if level < enough { (level / enough).powf(CLOSING * self.far[t]) } else { (most / level).min(1.0) }
        };
        (0..level.len).map(gain).collect()
    }
}

/// After each iteration: smooths all activations, and fades out the sources that seem absent. One without a presence is
/// always there.
pub(super) fn settle(sources: &mut [Factors], presences: &[Option<&Presence>]) {
    let smooth: Vec<Factor> = sources.iter().map(|source| smoothed(&source.activations)).collect();
    let levels: Vec<Factor> = smooth.iter().map(|h| h.times(&Factor::from_fn(1, h.rank, |_, _| 1.0))).collect();
    let total: Vec<f32> = (0..levels[0].len).map(|t| levels.iter().map(|level| level.get(t, 0)).sum()).collect();
    for (((source, smooth), level), presence) in sources.iter_mut().zip(&smooth).zip(&levels).zip(presences) {
        source.activations.zip(smooth, |h, smooth| h + SMOOTHING * (smooth - h));
        if let Some(gains) = presence.map(|presence| presence.gains(level, &total)) {
            source.activations.zip(&Factor::column(&gains, smooth.rank), |h, gain| (h * gain).max(LEAST));
        }
    }
}
