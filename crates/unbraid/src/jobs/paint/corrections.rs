//! What marks do to a separation from several microphones.
//!
//! A swap exchanges two outputs. A silence does that too, in each band in which another output is the one that pauses.
//! Paint, and what is left in a silence, then move sound between the outputs in their own cells alone.

use std::ops::Range;

use ndarray::{Array1, Array2, Array3, Axis, s};

use super::images::{Images, steers};
use super::spectra::SLOT;
use super::{Grid, Layers, Mark, Painting, Region};
use crate::{Context, Result};

/// Levels in a pause are taken relative to those in it and in so many slots on either side.
const USUAL: usize = 15;
/// A band tells something if an output has this level. Otherwise it follows the nearest band that does.
const SOUNDING: f32 = 0.25;
/// An output is the one that pauses if it has less than this share of the marked one's level.
const QUIETER: f32 = 0.5;
/// The bands on either side that count for that.
const AROUND: usize = 6;

/// The painting with its silences' swaps spelt out, and without the swaps that the method has already made.
pub(super) fn resolved(painting: &Painting, images: &Images, context: &Context) -> Result<Painting> {
    let mut marks = Vec::new();
    for mark in &painting.marks {
        match mark {
            Mark::Swap { .. } if steers(painting.method, mark) => continue,
            Mark::Silent { source, time } if !steers(painting.method, mark) => {
                marks.extend(swaps_for(*source, time, &marks, images, context)?);
            }
            _ => {}
        }
        marks.push(mark.clone());
    }
    Ok(Painting { marks, sources: painting.sources.clone(), ..*painting })
}

/// The swaps that make a source the one that pauses at a time, after the earlier marks.
fn swaps_for(
    source: usize,
    time: &Range<f64>,
    earlier: &[Mark],
    images: &Images,
    context: &Context,
) -> Result<Vec<Mark>> {
    let layout = &images.sources[0].layout;
    let frames = layout.grid(&layout.seconds).frames(time);
    if frames.is_empty() {
        return Ok(Vec::new());
    }
    let slots = (frames.start / SLOT).saturating_sub(USUAL)..layout.slots().min(frames.end.div_ceil(SLOT) + USUAL);
    let (around, magnitudes) = (layout.frames_in(slots.clone()), magnitudes(images, &Vec::from_iter(slots), context)?);
    let places = places(earlier, images.sources.len(), layout.grid(&layout.seconds[around.clone()]));
    let [mut within, mut usual] = [(); 2].map(|()| Array2::<f32>::zeros((layout.hertz.len(), images.sources.len())));
    for ((s, t, f), &image) in places.indexed_iter() {
        let magnitude = magnitudes[(image.into(), t, f)];
        usual[(f, s)] += magnitude / around.len() as f32;
        within[(f, s)] += f32::from(frames.contains(&(around.start + t))) * magnitude / frames.len() as f32;
    }
    let verdict = |f: usize| {
        let near = s![f.saturating_sub(AROUND)..layout.hertz.len().min(f + AROUND + 1), ..];
        let levels: Array1<f32> = within.slice(near).sum_axis(Axis(0)) / (usual.slice(near).sum_axis(Axis(0)) + 1e-20);
        let quietest = (0..levels.len()).min_by(|&a, &b| levels[a].total_cmp(&levels[b])).expect("there are sources");
        let is_other = levels[source] >= SOUNDING && levels[quietest] < QUIETER * levels[source];
        levels.iter().any(|level| *level >= SOUNDING).then_some((f, if is_other { quietest } else { source }))
    };
    let verdicts: Vec<(usize, usize)> = (0..layout.hertz.len()).filter_map(verdict).collect();
    let pausing =
        |f: usize| (f, verdicts.iter().min_by_key(|(band, _)| band.abs_diff(f)).map_or(source, |nearest| nearest.1));
    let edge = |f: usize| {
        if f == 0 {
            0.0
        } else {
            layout.hertz.get(f).map_or(f64::INFINITY, |hertz| (hertz + layout.hertz[f - 1]) / 2.0)
        }
    };
    let pausing: Vec<(usize, usize)> = (0..layout.hertz.len()).map(pausing).collect();
    let swap = |run: &[(usize, usize)]| Mark::Swap {
        sources: [source, run[0].1],
        time: Region::ALL,
        frequency: edge(run[0].0)..edge(run[0].0 + run.len()),
    };
    Ok(pausing.chunk_by(|a, b| a.1 == b.1).filter(|run| run[0].1 != source).map(swap).collect())
}

/// The images' magnitudes in some slots, of shape `(images, frames, bands)`.
pub(super) fn magnitudes(images: &Images, slots: &[usize], context: &Context) -> Result<Array3<f32>> {
    let sums = images.sources.iter().map(|image| Ok(image.gather(slots, context)?.sum)).collect::<Result<Vec<_>>>()?;
    Ok(ndarray::stack(Axis(0), &Vec::from_iter(sums.iter().map(|part| part.view()))).expect("they have one shape"))
}

/// For each output and cell, the image that the swaps put there.
fn places(marks: &[Mark], sources: usize, grid: Grid) -> Array3<u8> {
    let mut places = Array3::from_shape_fn((sources, grid.times.len(), grid.frequencies.len()), |(s, ..)| s as u8);
    for mark in marks {
        if let Mark::Swap { sources: [a, b], time, frequency } = mark {
            let (frames, bands) = (grid.frames(time), grid.bands(frequency));
            let (a, b) = places.multi_slice_mut((s![*a, frames.clone(), bands.clone()], s![*b, frames, bands]));
            ndarray::Zip::from(a).and(b).for_each(std::mem::swap);
        }
    }
    places
}

/// A resolved painting on a grid.
pub(super) struct Corrections {
    places: Array3<u8>,
    layers: Layers,
}

impl Corrections {
    pub fn new(painting: &Painting, grid: Grid) -> Self {
        let (marks, sources) = (&painting.marks, painting.sources.len());
        Self { places: places(marks, sources, grid), layers: Layers::new(marks, sources, grid) }
    }

    /// The gain of each image in each cell, in a remix that gives the outputs these gains.
    pub fn gains(&self, outputs: &[f32]) -> Array3<f32> {
        let (Layers { paint, barred }, mut gains) = (&self.layers, Array3::zeros(self.places.dim()));
        let (sources, frames, bands) = gains.dim();
        for (t, f) in ndarray::indices((frames, bands)) {
            let [mut painted, mut taken, mut open, mut spilt] = [0.0; 4];
            for (s, gain) in outputs.iter().enumerate() {
                let (paint, allowed) = (paint[(s, t, f)], 1.000_001 - barred[(s, t, f)]);
                [painted, taken, open, spilt] =
                    [painted + paint, taken + paint * gain, open + allowed, spilt + allowed * gain];
            }
            for s in 0..sources {
                let unpainted = outputs[s] + barred[(s, t, f)] * (spilt / open - outputs[s]);
                gains[(self.places[(s, t, f)].into(), t, f)] = taken + (1.0 - painted) * unpainted;
            }
        }
        gains
    }
}
