//! Cuts a painting into blocks that can be fitted on their own.
//!
//! A block is fitted together with its anchors: the nearest painted slots of each source, wherever they lie. So paint
//! carries through a recording of any length, and a new mark leaves most blocks of a long one as they are.

use std::ops::Range;

use rayon::prelude::*;

use super::spectra::Layout;
use super::{Layers, Mark, PaintMethod, Painting};
use crate::signal::Blocks;

/// The most slots of a block. Neighbours share one.
const BLOCK: usize = 32;
/// A block's fit sees up to so many slots of each source's paint, and as many of its solos.
const ANCHORS: usize = 6;

/// All that a block's result depends on, beside the recording.
#[derive(Clone, PartialEq)]
pub(super) struct Task {
    /// The slots that it gives a result for.
    pub own: Range<usize>,
    /// Those and the anchors, in order.
    pub slots: Vec<usize>,
    /// With only the marks that touch those.
    pub painting: Painting,
}

pub(super) fn tasks(painting: &Painting, layout: &Layout) -> Vec<Task> {
    let longest = if painting.method == PaintMethod::Plca { layout.slots().max(BLOCK) } else { BLOCK };
    let (blocks, times) =
        (Blocks::new(layout.slots(), longest, 1), Vec::from_iter(painting.marks.iter().map(Mark::time)));
    let touching = |slots: &[usize]| -> Vec<Mark> {
        let spans: Vec<_> =
            slots.chunk_by(|a, b| a + 1 == *b).map(|run| layout.time_of(run[0]..run[0] + run.len())).collect();
        let touches = |time: &Range<f64>| spans.iter().any(|span| time.start <= span.end && span.start <= time.end);
        painting.marks.iter().zip(&times).filter(|(_, time)| touches(time)).map(|(mark, _)| mark.clone()).collect()
    };
    // For each slot, whether each source has paint in it, and whether a solo.
    let kinds_in = |slot: usize| -> Vec<bool> {
        let (marks, sources) = (touching(&[slot]), painting.sources.len());
        if marks.is_empty() {
            return vec![false; 2 * sources];
        }
        let layers = Layers::new(&marks, sources, layout.grid(&layout.times_in(&[slot])));
        (0..sources).flat_map(|s| [layers.is_painted(s).contains(&true), !layers.solo(s).is_empty()]).collect()
    };
    let needs_anchors = painting.method == PaintMethod::Auto && blocks.count() > 1;
    let kinds: Vec<_> = (0..if needs_anchors { layout.slots() } else { 0 }).into_par_iter().map(kinds_in).collect();
    let task = |index: usize| {
        let (own, mut slots) = (blocks.range(index), Vec::from_iter(blocks.range(index)));
        for kind in 0..2 * painting.sources.len() {
            let mut painted: Vec<usize> = (0..kinds.len()).filter(|&slot| kinds[slot][kind]).collect();
            painted.sort_by_key(|&slot| slot.abs_diff(slot.clamp(own.start, own.end - 1)));
            slots.extend(painted.iter().take(ANCHORS));
        }
        slots.sort_unstable();
        slots.dedup();
        let painting = Painting { marks: touching(&slots), sources: painting.sources.clone(), ..*painting };
        Task { own, slots, painting }
    };
    (0..blocks.count()).into_par_iter().map(task).collect()
}
