//! Draws a lane: the spectrogram in the colours of its sources, and the paint on top.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use serde::Deserialize;
use unbraid::ndarray::{Array2, s};
use unbraid::{Grid, Layers, Mark, Overview};

use crate::locked;
use crate::palette::Palette;
use crate::session::Session;

const MOST_PIXELS: [usize; 2] = [4096, 2160];
/// The top of the colour scale, relative to the recording's root mean square.
const HEADROOM: f32 = 2.0;
/// The columns that are drawn together.
const STRIP: usize = 64;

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
        let (mut magnitudes, step) = (self.overview(session)?.pixels(&edges), (self.to - self.from) / width as f64);
        magnitudes *= (HEADROOM * session.canvas.level() as f32).recip();
        // With a column more on either side, to tell where paint ends.
        let times: Vec<f64> = (0..width + 2).map(|x| self.from + (x as f64 - 0.5) * step).collect();
        let frequencies: Vec<f64> = (0..height).map(|y| self.hertz(y as f64 + 0.5)).collect();
        let draft = session.worker.draft().filter(|draft| draft.sources() == marks.sources.len());
        let palette = Palette::new(&marks.sources, self.source, self.range);
        let spans: Vec<_> = marks.painting.marks.iter().filter(|_| self.paint).map(Mark::time).collect();

        let strip = |first: usize| {
            let end = width.min(first + STRIP);
            let (own, wider) =
                (Grid { times: &times[first + 1..end + 1], step, frequencies: &frequencies }, &times[first..end + 2]);
            let shares = |source: usize| match &draft {
                Some(draft) => draft.shares(source, own),
                None => Array2::from_elem((end - first, height), f32::from(source == 0)),
            };
            let mut pixels = palette.shaded(magnitudes.slice(s![first..end, ..]), shares);
            if spans.iter().any(|span| span.start < times[end + 1] + step && times[first] - step < span.end) {
                palette.add_paint(
                    &mut pixels,
                    &Layers::new(&marks.painting.marks, marks.sources.len(), Grid { times: wider, ..own }),
                );
            }
            pixels
        };
        let strips: Vec<_> = (0..width).into_par_iter().step_by(STRIP).map(strip).collect();
        let mut pixels = vec![[0; 4]; width * height];
        pixels.par_chunks_mut(width * 16).enumerate().for_each(|(index, rows)| {
            for (x, column) in strips.iter().flat_map(|strip| strip.rows()).enumerate() {
                let own = column.to_slice().expect("columns are contiguous").iter().rev().skip(16 * index);
                rows[x..].iter_mut().step_by(width).zip(own).for_each(|(pixel, own)| *pixel = own.to_le_bytes());
            }
        });
        session.worker.prepare();
        Ok(pixels.into_flattened())
    }

    /// At so many pixels above the bottom.
    fn hertz(&self, y: f64) -> f64 {
        let share = y / self.height as f64;
        if self.log { self.low * (self.high / self.low).powf(share) } else { self.low + share * (self.high - self.low) }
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
