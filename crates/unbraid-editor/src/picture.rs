//! Draws a lane: the spectrogram in the colours of its sources, and the paint on top.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use unbraid::ndarray::Array2;
use unbraid::{Grid, Layers, Overview};

use crate::locked;
use crate::session::Session;

const MOST_PIXELS: [usize; 2] = [4096, 2160];
/// The top of the colour scale, relative to the recording's root mean square.
const HEADROOM: f32 = 2.0;
const BACKGROUND: [f32; 3] = [8.0, 10.0, 15.0];
/// Paint is worked out for cells of so many pixels squared.
const CELL: usize = 2;

/// What a picture shows.
#[derive(Deserialize)]
pub struct View {
    /// The source, or else the mixture.
    source: Option<usize>,
    width: usize,
    height: usize,
    /// Seconds.
    from: f64,
    to: f64,
    /// Hertz.
    low: f64,
    high: f64,
    log: bool,
    /// Milliseconds.
    window: f64,
    /// The decibels from black to white.
    range: f32,
    paint: bool,
}

/// The last few overviews, by their seconds, columns and window. All lanes share one, and a stroke leaves it as it is.
#[derive(Default)]
pub struct Overviews(Mutex<VecDeque<([f64; 4], Arc<Overview>)>>);

impl View {
    /// Red, green, blue and alpha, row by row from the top.
    pub fn draw(&self, session: &Session) -> Result<Vec<u8>> {
        let (marks, width, height) = (session.marks(), self.width, self.height);
        ensure!(
            (1..=MOST_PIXELS[0]).contains(&width) && (1..=MOST_PIXELS[1]).contains(&height),
            "that picture is too large or empty"
        );
        ensure!(
            self.from < self.to && f64::from(self.log) <= self.low && self.low < self.high && self.high <= 1e6,
            "that view is empty"
        );
        session.worker.look_at(self.from..self.to);
        let edges: Vec<f64> = (0..=height).map(|y| self.hertz(y as f64)).collect();
        let magnitudes = self.overview(session)?.pixels(&edges);

        let colours: Vec<[f32; 3]> =
            marks.sources.iter().map(|source| source.colour.unwrap_or_default().map(f32::from)).collect();
        let (draft, (times, frequencies, step)) =
            (session.worker.draft().filter(|draft| draft.sources() == colours.len()), self.centres(1));
        let shares = |source: usize| match &draft {
            Some(draft) => draft.shares(source, Grid { times: &times, step, frequencies: &frequencies }),
            None => Array2::from_elem((width, height), f32::from(source == 0)),
        };
        // The first source has what the others leave of the mixture.
        let shown = self.source.map_or(1..colours.len(), |source| source..source + 1);
        let shown: Vec<_> =
            shown.into_par_iter().filter(|&s| s < colours.len()).map(|s| (shares(s), colours[s])).collect();
        let paint = self.paint.then(|| {
            let (times, frequencies, step) = self.centres(CELL);
            overlay(
                &Layers::new(
                    &marks.painting.marks,
                    colours.len(),
                    Grid { times: &times, step, frequencies: &frequencies },
                ),
                &colours,
                self.source,
            )
        });

        let (scale, slope) = ((HEADROOM * session.canvas.level() as f32).recip(), 6.02 / self.range);
        let mut pixels = vec![[0, 0, 0, 255]; width * height];
        pixels.par_chunks_mut(width * 16).enumerate().for_each(|(strip, pixels)| {
            for x in 0..width {
                for (row, pixel) in (16 * strip..).zip(pixels[x..].iter_mut().step_by(width)) {
                    let y = height - 1 - row;
                    let (mut magnitude, mut colour) = (magnitudes[(x, y)] * scale, colours[0]);
                    for (shares, own) in &shown {
                        match self.source {
                            Some(_) => (magnitude, colour) = (magnitude * shares[(x, y)].max(0.0), *own),
                            None => (0..3).for_each(|i| colour[i] += shares[(x, y)] * (own[i] - colours[0][i])),
                        }
                    }
                    let shade = shade(1.0 + slope * log2(magnitude), colour);
                    let [red, green, blue, alpha] =
                        paint.as_ref().map_or([0.0; 4], |paint| paint[(x / CELL, y / CELL)]);
                    (0..3).for_each(|i| pixel[i] = (shade[i] * (1.0 - alpha) + [red, green, blue][i]) as u8);
                }
            }
        });
        Ok(pixels.into_flattened())
    }

    /// At so many pixels above the bottom.
    fn hertz(&self, y: f64) -> f64 {
        let share = y / self.height as f64;
        if self.log { self.low * (self.high / self.low).powf(share) } else { self.low + share * (self.high - self.low) }
    }

    /// The times and frequencies of cells of so many pixels squared, and their seconds.
    fn centres(&self, size: usize) -> (Vec<f64>, Vec<f64>, f64) {
        let step = (self.to - self.from) * size as f64 / self.width as f64;
        let times = (0..self.width.div_ceil(size)).map(|x| self.from + (x as f64 + 0.5) * step).collect();
        (times, (0..self.height.div_ceil(size)).map(|y| self.hertz((y as f64 + 0.5) * size as f64)).collect(), step)
    }

    fn overview(&self, session: &Session) -> Result<Arc<Overview>> {
        let (key, mut known) = ([self.from, self.to, self.width as f64, self.window], locked(&session.overviews.0));
        if let Some((_, overview)) = known.iter().find(|(own, _)| *own == key) {
            return Ok(overview.clone());
        }
        let overview = Arc::new(Overview::new(&*session.audio, None, self.from..self.to, self.width, self.window)?);
        known.truncate(1);
        known.push_front((key, overview.clone()));
        Ok(overview)
    }
}

/// Within 0.05 of the logarithm, which no eye can tell from it here.
fn log2(value: f32) -> f32 {
    (value.to_bits() as i32) as f32 / (1 << 23) as f32 - 126.957
}

/// From the background at 0, through the colour, to near white at 1.
fn shade(level: f32, colour: [f32; 3]) -> [f32; 3] {
    let level = level.clamp(0.0, 1.0);
    let (rise, glow) = ((level / 0.72).min(1.0).powi(2), 0.9 * ((level - 0.66) / 0.34).max(0.0));
    std::array::from_fn(|i| {
        let own = BACKGROUND[i] + rise * (colour[i] - BACKGROUND[i]);
        own + glow * (255.0 - own)
    })
}

/// A wash of each source's colour with a firm outline, and hatching where the lane's source is barred. The colours are
/// multiplied by alpha.
fn overlay(layers: &Layers, colours: &[[f32; 3]], lane: Option<usize>) -> Array2<[f32; 4]> {
    let (_, width, height) = layers.paint.dim();
    let mut cells = Array2::from_elem((width, height), [0.0; 4]);
    let mut wash = |place: (usize, usize), colour: [f32; 3], alpha: f32| {
        let cell: &mut [f32; 4] = &mut cells[place];
        (0..4).for_each(|i| cell[i] += alpha * (colour.get(i).unwrap_or(&1.0) - cell[i]));
    };
    let (fill, outline) = if lane.is_some() { (0.05, 0.3) } else { (0.2, 0.85) };
    for (source, paint) in layers.paint.outer_iter().enumerate() {
        for ((x, y), &own) in paint.indexed_iter().filter(|(_, own)| **own > 0.04) {
            let around = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
            let is_edge = around.into_iter().any(|place| paint.get(place).is_some_and(|other| *other <= 0.04));
            wash((x, y), colours[source], if is_edge { outline } else { fill * own });
        }
    }
    for (source, barred) in
        layers.barred.outer_iter().enumerate().filter(|(source, _)| lane.is_none_or(|lane| lane == *source))
    {
        for ((x, y), &own) in barred.indexed_iter().filter(|&((x, y), own)| *own > 0.0 && (x + y + source) % 8 == 0) {
            // In the mixture, a solo shows by its paint.
            let is_solo = lane.is_none() && (0..colours.len()).any(|other| layers.paint[(other, x, y)] > 0.9);
            wash((x, y), colours[source], if is_solo { 0.0 } else { 0.45 * own });
        }
    }
    cells
}
