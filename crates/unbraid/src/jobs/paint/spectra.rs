//! A recording's spectrogram, made and kept a slot at a time, and the way back to sound.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use fearless_simd::prelude::*;
use ndarray::{Array2, ArrayView2, Axis, s};
use rayon::prelude::*;

use super::Grid;
use crate::jobs::quarter_hop;
use crate::signal::{Bands, Excerpt, Levels, Tiles, stacked};
use crate::simd::{LANES, Lanes, vectorised};
use crate::{Context, Input, Result, Shape, Stft};

/// The frames of a slot: a second, at the default window.
pub(super) const SLOT: usize = 32;
/// The frames beyond a stretch of sound that overlap it.
const MARGIN: usize = 4;

/// A recording without its offsets and at unit level, so that neither changes a result.
#[derive(Clone)]
pub(super) struct Recording<'a> {
    pub input: Arc<dyn Input + Send + 'a>,
    means: Vec<f64>,
    /// It is 0 for silence.
    pub level: f64,
}

impl<'a> Recording<'a> {
    pub fn new(input: Arc<dyn Input + Send + 'a>, context: &Context) -> Result<Self> {
        let levels = Levels::of(&*input, context)?;
        let level = (0..input.shape().channels).map(|channel| levels.level(channel).powi(2)).sum::<f64>().sqrt();
        Ok(Self { input, means: levels.means, level })
    }

    /// A part of this recording, at the same scale. One part has its offsets.
    pub fn part(&self, input: Arc<dyn Input + Send + 'a>, has_offsets: bool) -> Self {
        Self { input, means: self.means.iter().map(|mean| mean * f64::from(has_offsets)).collect(), level: self.level }
    }

    /// It is silent beyond its ends.
    fn read(&self, start: i64, length: usize) -> Result<Vec<Vec<f32>>> {
        let mut block = Array2::zeros((self.means.len(), length));
        self.input.fill_padded(start, block.view_mut())?;
        let [from, to] =
            [0, self.input.shape().samples as i64].map(|edge| (edge - start).clamp(0, length as i64) as usize);
        let gain = if self.level > 0.0 { self.level.recip() } else { 0.0 };
        let centred = |(row, mean): (ndarray::ArrayView1<f32>, &f64)| {
            let mut row = row.to_vec();
            row[from..to].iter_mut().for_each(|x| *x = ((f64::from(*x) - mean) * gain) as f32);
            row
        };
        Ok(block.rows().into_iter().zip(&self.means).map(centred).collect())
    }
}

/// Frames and bands.
pub(super) struct Layout {
    pub shape: Shape,
    pub stft: Stft,
    pub bands: Bands,
    /// The bands' centres.
    pub hertz: Vec<f64>,
    /// The frames' centres.
    pub seconds: Vec<f64>,
}

impl Layout {
    /// With bands that follow pitch, or else one for each bin.
    pub fn new(shape: Shape, window: f64, is_pooled: bool) -> Result<Self> {
        let stft = quarter_hop(window, shape.rate)?;
        let bands = if is_pooled { Bands::new(stft.bins()) } else { Bands::single(stft.bins()) };
        let hertz = bands.centres.iter().map(|centre| centre * stft.spacing(shape.rate)).collect();
        let seconds =
            (0..stft.frames(shape.samples)).map(|t| (t * stft.hop()) as f64 / f64::from(shape.rate)).collect();
        Ok(Self { shape, stft, bands, hertz, seconds })
    }

    pub fn slots(&self) -> usize {
        self.seconds.len().div_ceil(SLOT)
    }

    pub fn frames_in(&self, slots: Range<usize>) -> Range<usize> {
        slots.start * SLOT..self.seconds.len().min(slots.end * SLOT)
    }

    /// The seconds of some slots, and of a frame on either side.
    pub fn time_of(&self, slots: Range<usize>) -> Range<f64> {
        let (frames, step) = (self.frames_in(slots), self.seconds[1]);
        self.seconds[frames.start] - step..self.seconds[frames.end - 1] + step
    }

    /// The frames' centres in these slots.
    pub fn times_in(&self, slots: &[usize]) -> Vec<f64> {
        slots.iter().flat_map(|&slot| &self.seconds[self.frames_in(slot..slot + 1)]).copied().collect()
    }

    pub fn grid<'a>(&'a self, times: &'a [f64]) -> Grid<'a> {
        Grid { times, step: self.seconds[1], frequencies: &self.hertz }
    }

    /// The frames that some samples are made of.
    pub fn frames_around(&self, samples: &Range<usize>) -> Range<usize> {
        let hop = self.stft.hop();
        (samples.start / hop).saturating_sub(MARGIN / 2)
            ..self.seconds.len().min(samples.end.div_ceil(hop) + MARGIN / 2 + 1)
    }

    /// The spectrogram of some frames.
    pub fn analyse(&self, recording: &Recording, frames: Range<usize>) -> Result<Tiles> {
        let (channels, inner) = self.samples_for(recording, frames)?;
        Ok(self.stft.analyse_part(&channels, 0..self.stft.bins(), &inner))
    }

    /// The samples that some frames need, and the frames' places in them.
    fn samples_for(&self, recording: &Recording, frames: Range<usize>) -> Result<(Vec<Vec<f32>>, Vec<usize>)> {
        let (hop, before) = (self.stft.hop(), MARGIN / 2);
        let channels =
            recording.read((frames.start as i64 - before as i64) * hop as i64, (frames.len() + MARGIN) * hop)?;
        Ok((channels, (before..before + frames.len()).collect()))
    }

    /// Some samples at a recording's level, from the spectrogram of the [`Self::frames_around`] them.
    pub fn synthesise(&self, tiles: &Tiles, samples: &Range<usize>, level: f64) -> Array2<f32> {
        let start = self.frames_around(samples).start * self.stft.hop();
        let whole = stacked(self.stft.synthesise(tiles, samples.end - start));
        whole.slice(s![.., samples.start - start..]).mapv(|sample| (f64::from(sample) * level) as f32)
    }

    /// Multiplies a spectrogram by gains, which have a row of bands for each frame.
    pub fn masked(&self, mut tiles: Tiles, gains: ArrayView2<f32>) -> Tiles {
        tiles.0.par_iter_mut().enumerate().for_each(|(run, tile)| {
            let places: [_; LANES] = std::array::from_fn(|lane| self.bands.place_of(run * LANES + lane.min(tile.bins - 1)));
            vectorised!(simd => {
                for (t, row) in gains.rows().into_iter().enumerate() {
                    let row = row.to_slice().expect("rows are contiguous");
                    let [below, above] = [0, 1].map(|side| Lanes::from_fn(|lane| row[places[lane].0 + side]).load(simd));
                    let gain = (above - below).mul_add(Lanes::from_fn(|lane| places[lane].1).load(simd), below);
                    for channel in 0..tile.channels {
                        let value = &mut tile.row_mut(channel)[t];
                        value.store(value.load(simd) * gain);
                    }
                }
            });
        });
        tiles
    }
}

/// Magnitudes in bands, with a row for each frame.
pub(super) struct Magnitudes {
    /// The sum over the channels.
    pub sum: Array2<f32>,
    /// With several channels, the left ones less the right ones.
    pub side: Option<Array2<f32>>,
}

/// A recording's magnitudes.
pub(super) struct Spectra<'a> {
    pub recording: Recording<'a>,
    pub layout: Arc<Layout>,
    slots: Vec<OnceLock<Magnitudes>>,
}

impl<'a> Spectra<'a> {
    pub fn new(recording: Recording<'a>, layout: Arc<Layout>) -> Self {
        Self { slots: (0..layout.slots()).map(|_| OnceLock::new()).collect(), recording, layout }
    }

    /// Those of the listed slots, end to end.
    pub fn gather(&self, slots: &[usize], context: &Context) -> Result<Magnitudes> {
        let slots: Vec<_> = slots.par_iter().map(|&slot| self.slot(slot, context)).collect::<Result<_>>()?;
        let joined =
            |parts: Vec<ArrayView2<f32>>| ndarray::concatenate(Axis(0), &parts).expect("they have the same bands");
        let sides: Option<Vec<_>> = slots.iter().map(|slot| slot.side.as_ref().map(|part| part.view())).collect();
        Ok(Magnitudes { sum: joined(slots.iter().map(|slot| slot.sum.view()).collect()), side: sides.map(joined) })
    }

    /// It is made outside the lock, because a thread that waits for work may take up another task for the same slot.
    pub fn slot(&self, slot: usize, context: &Context) -> Result<&Magnitudes> {
        if let Some(known) = self.slots[slot].get() {
            return Ok(known);
        }
        context.check()?;
        let Layout { stft, bands, .. } = &*self.layout;
        let (channels, frames) = self.layout.samples_for(&self.recording, self.layout.frames_in(slot..slot + 1))?;
        let mut sides = [Vec::new(), Vec::new()];
        channels.into_iter().enumerate().for_each(|(channel, samples)| sides[channel % 2].push(samples));
        let [left, right] = sides.map(|channels| {
            let excerpt = Some(Excerpt { channels, level: 1.0 }).filter(|excerpt| !excerpt.channels.is_empty());
            excerpt.map(|excerpt| bands.pool(excerpt.magnitudes_at(stft, stft.bins(), &frames).view()))
        });
        let left = left.expect("there is a channel");
        let side = right.as_ref().map(|right| &left - right);
        let sum = right.into_iter().fold(left, |left, right| left + right);
        Ok(self.slots[slot].get_or_init(|| Magnitudes { sum, side }))
    }
}
