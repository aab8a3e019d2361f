//! Marks as one layer for each source.

use ndarray::{Array2, Array3, ArrayViewMut3, Axis, s};
use rayon::prelude::*;

use super::grid::Grid;
use super::marks::Mark;

/// Frames that are painted together.
const STRIP: usize = 64;

/// What some marks say about each cell of a grid. Both arrays have shape `(sources, frames, bands)`, and values from 0 to 1.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Layers {
    /// How firmly a cell belongs to a source. The sum over the sources is at most 1.
    pub paint: Array3<f32>,
    /// How firmly a source is kept out of a cell, by its silence or another's solo.
    pub barred: Array3<f32>,
}

impl Layers {
    /// Composites marks in their order.
    ///
    /// # Panics
    /// If a silence names a source beyond these.
    pub fn new(marks: &[Mark], sources: usize, grid: Grid) -> Self {
        let [mut paint, mut barred] =
            [(); 2].map(|()| Array3::zeros((sources, grid.times.len(), grid.frequencies.len())));
        let times: Vec<_> = marks.iter().map(Mark::time).collect();
        let strips = paint.axis_chunks_iter_mut(Axis(1), STRIP).zip(barred.axis_chunks_iter_mut(Axis(1), STRIP));
        strips.zip(grid.times.chunks(STRIP)).collect::<Vec<_>>().into_par_iter().for_each(|((paint, barred), own)| {
            let (grid, cover) = (Grid { times: own, ..grid }, Array2::zeros((own.len(), grid.frequencies.len())));
            let mut strip = Strip { paint, barred, grid, cover, covered: Vec::new() };
            for (mark, time) in marks.iter().zip(&times) {
                if !grid.frames(&(time.start - grid.step..time.end + grid.step)).is_empty() {
                    strip.add(mark);
                }
            }
        });
        Self { paint, barred }
    }

    /// Whether a source has paint in each frame.
    pub(super) fn is_painted(&self, source: usize) -> Vec<bool> {
        self.paint.index_axis(Axis(0), source).rows().into_iter().map(|frame| frame.sum() > 0.1).collect()
    }

    /// The frames that lie in a solo of the source.
    pub(super) fn solo(&self, source: usize) -> Vec<usize> {
        let (sources, frames, bands) = self.paint.dim();
        let fills = |layer: &Array3<f32>, s: usize, t: usize| layer.slice(s![s, t, ..]).sum() > 0.9 * bands as f32;
        (0..frames)
            .filter(|&t| (0..sources).all(|s| fills(if s == source { &self.paint } else { &self.barred }, s, t)))
            .collect()
    }
}

struct Strip<'a> {
    paint: ArrayViewMut3<'a, f32>,
    barred: ArrayViewMut3<'a, f32>,
    grid: Grid<'a>,
    /// The share of each cell that the present mark covers, and the cells where that is not 0.
    cover: Array2<f32>,
    covered: Vec<(usize, usize)>,
}

impl Strip<'_> {
    fn add(&mut self, mark: &Mark) {
        let Self { paint, barred, grid, cover, covered } = self;
        match mark {
            Mark::Paint { source, region, opacity } => {
                grid.cover(region, &mut |t, f, share| {
                    let old = &mut cover[(t, f)];
                    covered.extend((*old == 0.0 && share > 0.0).then_some((t, f)));
                    *old = old.max(share);
                });
                for (t, f) in covered.drain(..) {
                    let opacity = *opacity as f32 * std::mem::take(&mut cover[(t, f)]);
                    for s in 0..paint.len_of(Axis(0)) {
                        let is_own = *source == Some(s);
                        paint[(s, t, f)] = (1.0 - opacity) * paint[(s, t, f)] + if is_own { opacity } else { 0.0 };
                        if is_own || source.is_none() {
                            barred[(s, t, f)] *= 1.0 - opacity;
                        }
                    }
                }
            }
            Mark::Solo { source, time } => {
                for s in 0..paint.len_of(Axis(0)) {
                    paint.slice_mut(s![s, grid.frames(time), ..]).fill(f32::from(s == *source));
                    barred.slice_mut(s![s, grid.frames(time), ..]).fill(f32::from(s != *source));
                }
            }
            Mark::Silent { source, time } => {
                paint.slice_mut(s![*source, grid.frames(time), ..]).fill(0.0);
                barred.slice_mut(s![*source, grid.frames(time), ..]).fill(1.0);
            }
            Mark::Swap { .. } => {}
        }
    }
}
