//! A painting's result while it is worked out, a block at a time.

use std::ops::Range;
use std::sync::{Arc, RwLock};

use ndarray::{Array2, Array3, Axis, s};
use rayon::prelude::*;

use super::cells::Cells;
use super::corrections::{self, Corrections};
use super::images::Images;
use super::plan::Task;
use super::spectra::{Layout, SLOT, Spectra};
use super::{Grid, Layers, PaintMethod, Painting, auto, plan, published};
use crate::signal::cross_fade;
use crate::{Context, Result};

/// A smaller share is none, so that what no mark concerns stays in the first source to the last bit.
const NEGLIGIBLE: f32 = 1e-3;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Quality {
    /// Of an earlier painting.
    Stale,
    Preview,
    Final,
}

/// A block's result.
#[derive(Clone)]
struct Shares {
    /// Of all sources but the first, of shape `(sources - 1, frames, bands)`. There are none if the first has everything.
    others: Option<Arc<Array3<f32>>>,
    quality: Quality,
}

/// The result of one painting, from [`Canvas::draft`](super::Canvas::draft). It can be seen and heard from any thread while
/// another improves it. Until a part is worked out, it has the result of the draft before.
pub struct Draft<'a> {
    pub(super) mixture: Arc<Spectra<'a>>,
    pub(super) images: Option<Arc<Images<'a>>>,
    pub(super) painting: Painting,
    blocks: Vec<(Task, RwLock<Shares>)>,
}

impl<'a> Draft<'a> {
    pub(super) fn new(
        mixture: Arc<Spectra<'a>>,
        images: Option<Arc<Images<'a>>>,
        painting: Painting,
        before: Option<&Self>,
    ) -> Self {
        let before = before.filter(|before| {
            let has_same_images = before.images.as_ref().map(Arc::as_ptr) == images.as_ref().map(Arc::as_ptr);
            Arc::ptr_eq(&before.mixture, &mixture)
                && has_same_images
                && before.painting.sources.len() == painting.sources.len()
        });
        let block = |(index, task): (usize, Task)| {
            let is_blank = painting.method == PaintMethod::Auto && task.painting.marks.is_empty();
            let shares = match before.map(|before| &before.blocks[index]) {
                _ if is_blank => Shares { others: None, quality: Quality::Final },
                Some((old, shares)) if *old == task => read(shares),
                Some((_, shares)) => Shares { quality: Quality::Stale, ..read(shares) },
                None => Shares { others: None, quality: Quality::Stale },
            };
            (task, RwLock::new(shares))
        };
        let blocks = plan::tasks(&painting, &mixture.layout).into_iter().enumerate().map(block).collect();
        Self { mixture, images, painting, blocks }
    }

    pub(super) fn layout(&self) -> &Layout {
        &self.mixture.layout
    }

    /// The number of sources.
    pub fn sources(&self) -> usize {
        self.painting.sources.len()
    }

    /// The share of the recording that has its final result.
    pub fn finished(&self) -> f64 {
        let finished = self.blocks.iter().filter(|(_, shares)| read(shares).quality == Quality::Final);
        finished.count() as f64 / self.blocks.len() as f64
    }

    /// Whether these seconds have at least a preview of this painting.
    pub fn shows(&self, time: &Range<f64>) -> bool {
        self.lacking(Quality::Preview, time).iter().all(|(distance, _)| *distance > 0.0)
    }

    /// Does the next piece of work for someone who looks at these seconds: their preview, and then the final results,
    /// nearest first.
    pub fn improve(&self, time: &Range<f64>, context: &Context) -> Result<()> {
        let mut stale = self.lacking(Quality::Preview, time);
        stale.retain(|(distance, _)| *distance == 0.0);
        if stale.is_empty() { self.finish_some(time, context) } else { self.fit(&stale, Quality::Preview, context) }
    }

    pub(super) fn finish_some(&self, time: &Range<f64>, context: &Context) -> Result<()> {
        let mut blocks = self.lacking(Quality::Final, time);
        blocks.truncate(context.install(rayon::current_num_threads).min(8));
        self.fit(&blocks, Quality::Final, context)
    }

    /// The blocks below a quality with their distance from a time, nearest first.
    fn lacking(&self, quality: Quality, time: &Range<f64>) -> Vec<(f64, usize)> {
        let distance = |index: usize| {
            let own = self.layout().time_of(self.blocks[index].0.own.clone());
            (own.start - time.end).max(time.start - own.end).max(0.0)
        };
        let lacking = (0..self.blocks.len()).filter(|&index| read(&self.blocks[index].1).quality < quality);
        let mut lacking: Vec<_> = lacking.map(|index| (distance(index), index)).collect();
        lacking.sort_by(|a, b| a.0.total_cmp(&b.0));
        lacking
    }

    fn fit(&self, blocks: &[(f64, usize)], quality: Quality, context: &Context) -> Result<()> {
        let fit = |&(_, index): &(f64, usize)| {
            let (task, shares) = &self.blocks[index];
            let (others, quality) = match &self.images {
                Some(images) => (self.corrected(task, images, context)?, Quality::Final),
                None => (self.fitted(task, quality, context)?, quality),
            };
            let mut shares = shares.write().expect("no writer panics");
            if quality > shares.quality {
                *shares = Shares { others: Some(Arc::new(others)), quality };
            }
            Ok(())
        };
        // In batches, because a thread that waits within one block would begin another, and hold the memory of both.
        let batch = 2 * context.install(rayon::current_num_threads).min(8);
        blocks.chunks(batch).try_for_each(|blocks| context.install(|| blocks.par_iter().try_for_each(fit)))
    }

    fn fitted(&self, Task { own, slots, painting }: &Task, quality: Quality, context: &Context) -> Result<Array3<f32>> {
        let (layout, is_final) = (self.layout(), quality == Quality::Final);
        let times = layout.times_in(slots);
        let layers = Layers::new(&painting.marks, painting.sources.len(), layout.grid(&times));
        let cells = Cells::new(&self.mixture.gather(slots, context)?, &layers);
        let shares = if painting.method == PaintMethod::Plca {
            let iterations = if is_final { published::ITERATIONS } else { published::ITERATIONS / 5 };
            published::fit(&cells, painting.strength as f32, iterations, context)?
        } else {
            auto::fit(
                cells,
                painting,
                layout.grid(&times),
                if is_final { auto::FINAL } else { auto::PREVIEW },
                context,
            )?
        };
        let mut others = Array3::zeros((shares.len() - 1, layout.frames_in(own.clone()).len(), layout.hertz.len()));
        let first = SLOT * slots.partition_point(|slot| *slot < own.start);
        shares[1..].iter().zip(others.outer_iter_mut()).for_each(|(share, out)| share.put_frames(first, out));
        others.mapv_inplace(|share| if share < NEGLIGIBLE { 0.0 } else { share });
        Ok(others)
    }

    /// These shares serve only pictures. The sound comes from the images themselves.
    fn corrected(&self, task: &Task, images: &Images, context: &Context) -> Result<Array3<f32>> {
        let (times, sources) = (self.layout().times_in(&task.slots), images.sources.len());
        let corrections = Corrections::new(&task.painting, self.layout().grid(&times));
        let magnitudes = corrections::magnitudes(images, &task.slots, context)?;
        let (total, mut others) = (
            magnitudes.sum_axis(Axis(0)) + 1e-20,
            Array3::zeros((sources - 1, times.len(), self.layout().hertz.len())),
        );
        for (source, mut share) in (1..).zip(others.outer_iter_mut()) {
            let gains = corrections.gains(&Vec::from_iter((0..sources).map(|s| f32::from(s == source))));
            share.assign(&((gains * &magnitudes).sum_axis(Axis(0)) / &total));
        }
        Ok(others)
    }

    /// `sum_s weights[s] share_s` over all sources but the first, with a row of bands for each of some rising frames.
    pub(super) fn weighted(&self, frames: &[usize], weights: &[f32]) -> Array2<f32> {
        let mut sum = Array2::zeros((frames.len(), self.layout().hertz.len()));
        for (index, (task, shares)) in self.blocks.iter().enumerate() {
            let own = self.layout().frames_in(task.own.clone());
            let rows = frames.partition_point(|&t| t < own.start)..frames.partition_point(|&t| t < own.end);
            let Some(others) = (!rows.is_empty()).then(|| read(shares).others).flatten() else { continue };
            let fade = |t: usize| cross_fade([index, self.blocks.len()], [t - own.start, own.len()], SLOT);
            for (&t, mut row) in frames[rows.clone()].iter().zip(sum.slice_mut(s![rows, ..]).rows_mut()) {
                for (share, weight) in others.outer_iter().zip(&weights[1..]).filter(|(_, weight)| **weight != 0.0) {
                    row.scaled_add(weight * fade(t), &share.row(t - own.start));
                }
            }
        }
        sum
    }

    /// The share of a source in the magnitude of each cell, of shape `(times, frequencies)`.
    ///
    /// # Panics
    /// If there is no such source.
    pub fn shares(&self, source: usize, grid: Grid) -> Array2<f32> {
        let (layout, mut weights) =
            (self.layout(), vec![if source == 0 { -1.0 } else { 0.0 }; self.painting.sources.len()]);
        weights[source] = 1.0;
        // A cell that is longer than a frame shows the mean of a few, and a shorter one lies between two.
        let (step, last) = (layout.seconds[1], layout.seconds.len() - 1);
        let taps = ((grid.step / step) as usize).clamp(2, 8);
        let mut mean = Array2::from_elem((grid.times.len(), layout.hertz.len()), f32::from(source == 0));
        for tap in 0..taps {
            let place = |time: &f64| match taps {
                2 => time / step + tap as f64,
                _ => (time + grid.step * ((tap as f64 + 0.5) / taps as f64 - 0.5)) / step + 0.5,
            };
            let frames: Vec<usize> = grid.times.iter().map(|time| last.min(place(time) as usize)).collect();
            for ((mut sum, row), time) in
                mean.rows_mut().into_iter().zip(self.weighted(&frames, &weights).rows()).zip(grid.times)
            {
                let weight =
                    if taps == 2 { (tap as f64 - 1.0 + (time / step).fract()).abs() } else { 1.0 / taps as f64 };
                sum.scaled_add(weight as f32, &row);
            }
        }
        let spacing = layout.stft.spacing(layout.shape.rate);
        layout.bands.sample(mean.view(), grid.frequencies.iter().map(|hertz| hertz / spacing))
    }
}

fn read(shares: &RwLock<Shares>) -> Shares {
    shares.read().expect("no writer panics").clone()
}
