//! How a method's result becomes outputs that add up to the recording.

use rayon::prelude::*;

use super::{Found, Job, Sources};
use crate::signal::{Joiner, energy, stacked};
use crate::{Audio, Result, Shape, Sink};

/// The sources and then any rest, on their way to a sink.
pub(super) struct Outputs<'a> {
    joiner: Joiner<'a>,
    energies: Vec<f64>,
}

impl<'a> Outputs<'a> {
    pub fn new(job: &Job, sink: &'a mut dyn Sink, overlap: usize) -> Result<Self> {
        let shape = Shape { channels: job.chosen.len(), ..job.shape };
        Ok(Self { joiner: Joiner::new(sink, shape, job.sources, overlap)?, energies: vec![0.0; job.sources] })
    }

    /// Adds what was found in `audio`, which begins at sample `start`.
    pub fn add(&mut self, job: &Job, start: usize, audio: &Audio, found: Found) -> Result<()> {
        let outputs = restored(job, audio, found);
        let energies = outputs.par_iter().map(|channels| channels.iter().map(|samples| energy(samples)).sum::<f64>());
        self.energies.iter_mut().zip(energies.collect::<Vec<_>>()).for_each(|(sum, energy)| *sum += energy);
        outputs
            .into_iter()
            .enumerate()
            .try_for_each(|(output, channels)| self.joiner.add(output, start, stacked(channels)))
    }

    /// The outputs of the known sounds and then of the others, loudest first, and whether there is a rest.
    pub fn finish(self, known: usize) -> Result<(Vec<usize>, bool)> {
        let mut order: Vec<usize> = (0..self.energies.len()).collect();
        order[known..].sort_by(|&a, &b| self.energies[b].total_cmp(&self.energies[a]));
        Ok((order, self.joiner.finish()? > self.energies.len()))
    }
}

/// The chosen channels of each source and then of any rest, at the recording's level.
///
/// If fewer sources were found than the job has, and it has no rest, the next source takes what they leave.
pub(super) fn restored(job: &Job, audio: &Audio, found: Found) -> Vec<Vec<Vec<f32>>> {
    let (count, length) = (found.heard[0].len(), found.heard[0][0].len());
    let has_rest =
        job.has_rest || (found.leaves_rest && (count == job.sources || job.sources < job.channels.live.len()));
    let takers = match (has_rest, count < job.sources) {
        (true, _) => job.sources..job.sources + 1,
        (_, true) => count..count + 1,
        _ => 0..count,
    };
    let (mut outputs, mut heard) = (vec![Vec::new(); job.sources + usize::from(has_rest)], found.heard.into_iter());
    for &mic in job.chosen {
        let mut parts = if job.channels.is_silent(mic) { Vec::new() } else { heard.next().expect("it was heard") };
        parts.resize_with(outputs.len(), || vec![0.0; length]);
        restore(&mut parts, takers.clone(), audio.channel(mic), job.channels.level(mic));
        outputs.iter_mut().zip(parts).for_each(|(output, part)| output.push(part));
    }
    outputs
}

/// Brings the sources back to the microphone's level, and shares what they lack of it among the `takers`. Unless there
/// is a rest, that is only its offset, and rounding.
fn restore(sources: &mut Sources, takers: std::ops::Range<usize>, mic: &[f32], level: f64) {
    let share = 1.0 / takers.len() as f32;
    let mut missing = [0.0; 1024];
    for (start, mic) in (0..).step_by(missing.len()).zip(mic.chunks(missing.len())) {
        missing[..mic.len()].copy_from_slice(mic);
        for source in &mut *sources {
            for (sample, missing) in source[start..].iter_mut().zip(&mut missing) {
                *sample *= level as f32;
                *missing -= *sample;
            }
        }
        for source in &mut sources[takers.clone()] {
            source[start..].iter_mut().zip(&missing).for_each(|(sample, missing)| *sample += share * missing);
        }
    }
}
