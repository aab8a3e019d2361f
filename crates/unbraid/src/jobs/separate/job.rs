//! What every method of [`separate`](super::separate) starts from, and how its result becomes the outputs.

use std::ops::Range;

use ndarray::Array2;
use rayon::prelude::*;

use super::{Channels, Mic, Separation, Sources};
use crate::jobs::check_memory;
use crate::signal::energy;
use crate::{Audio, Context, Dictionary, Error, Result};

/// What a method works on.
pub(super) struct Job<'a> {
    pub audio: &'a Audio,
    pub channels: &'a Channels,
    /// The input's channels to hear the sources at.
    pub chosen: Vec<usize>,
    /// Those of them that are not silent, as combinations of the normalised channels.
    pub mics: Vec<Vec<f32>>,
    pub sources: usize,
    pub like: &'a [Dictionary],
    /// The normalised channels without their reverberation, if that was removed.
    pub dry: Option<Vec<Vec<f32>>>,
    pub context: &'a Context,
    /// The share of the progress that comes before the method.
    pub begun: f64,
}

/// What a method returns.
pub(super) struct Found {
    /// The sources at each microphone, with the known sounds first.
    pub heard: Vec<Sources>,
    /// In milliseconds.
    pub windows: Vec<f64>,
    /// Whether the sources are not meant to add up to the microphones.
    pub leaves_rest: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        audio: &'a Audio,
        channels: &'a Channels,
        mic: Mic,
        like: &'a [Dictionary],
        context: &'a Context,
    ) -> Result<Self> {
        let chosen = channels.chosen(mic)?;
        let mics =
            chosen.iter().filter(|&&mic| !channels.is_silent(mic)).map(|&mic| channels.combination(mic)).collect();
        Ok(Self { audio, channels, chosen, mics, sources: channels.live.len(), like, dry: None, context, begun: 0.0 })
    }

    /// A signal from the first usable channel, at that channel's normalised level.
    pub fn normalised(&self, samples: &[f32]) -> Vec<f32> {
        let level = self.channels.level(self.channels.live[0]);
        samples.iter().map(|&sample| (f64::from(sample) / level) as f32).collect()
    }

    /// The outputs at the recording's level, which add up to it.
    pub fn finish(&self, found: Found) -> Result<Separation> {
        let Self { audio, channels, chosen, .. } = self;
        let (has_rest, mut heard) = (found.leaves_rest || self.dry.is_some(), found.heard.into_iter());
        let mut outputs = vec![Vec::new(); self.sources + usize::from(has_rest)];
        for &mic in chosen {
            let mut parts = if channels.is_silent(mic) { Vec::new() } else { heard.next().expect("it was heard") };
            parts.resize_with(outputs.len(), || vec![0.0; audio.len()]);
            restore(&mut parts, if has_rest { self.sources } else { 0 }, audio.channel(mic), channels.level(mic));
            for (output, part) in outputs.iter_mut().zip(parts) {
                if output.is_empty() { *output = part } else { output.extend(part) }
            }
        }
        let mut outputs: Vec<_> = outputs.into_par_iter().map(|samples| (energy(&samples), samples)).collect();
        outputs[self.like.len()..self.sources].sort_by(|a, b| b.0.total_cmp(&a.0));
        let shaped =
            |(_, samples)| Array2::from_shape_vec((chosen.len(), audio.len()), samples).expect("a row for each");
        let mut sources: Vec<Audio> =
            outputs.into_iter().map(|output| Audio::new(shaped(output), audio.rate())).collect::<Result<_>>()?;
        let (rest, set_aside) = (sources.split_off(self.sources).pop(), channels.set_aside.clone());
        Ok(Separation { sources, rest, mics: chosen.clone(), set_aside, windows: found.windows })
    }

    /// The usable channels, each at unit level.
    pub fn mixture(&self) -> Vec<Vec<f32>> {
        self.dry.clone().unwrap_or_else(|| self.channels.normalised(self.audio))
    }

    /// A part of the method's progress as a part of the call's.
    pub fn span(&self, part: Range<f64>) -> Range<f64> {
        self.begun + (1.0 - self.begun) * part.start..self.begun + (1.0 - self.begun) * part.end
    }

    /// Fails unless the recording has at least `shortest` samples, and fits in memory at `bytes` for each of a channel or source.
    pub fn check_length(&self, shortest: usize, bytes: f64) -> Result<()> {
        if self.audio.len() < shortest {
            let needed = shortest as f64 / f64::from(self.audio.rate());
            return Err(Error::TooShort { seconds: self.audio.seconds(), needed });
        }
        let bytes = bytes + if self.dry.is_some() { 4.0 } else { 0.0 };
        check_memory(self.audio, bytes * self.channels.live.len().max(self.sources) as f64)
    }
}

/// Brings the sources back to the microphone's level, and shares what they lack of it among those from `first` on.
/// Unless there is a rest, that is only its offset, and rounding.
fn restore(sources: &mut Sources, first: usize, mic: &[f32], level: f64) {
    let share = 1.0 / (sources.len() - first) as f32;
    let mut missing = [0.0; 1024];
    for (start, mic) in (0..).step_by(missing.len()).zip(mic.chunks(missing.len())) {
        missing[..mic.len()].copy_from_slice(mic);
        for source in &mut *sources {
            for (sample, missing) in source[start..].iter_mut().zip(&mut missing) {
                *sample *= level as f32;
                *missing -= *sample;
            }
        }
        for source in &mut sources[first..] {
            source[start..].iter_mut().zip(&missing).for_each(|(sample, missing)| *sample += share * missing);
        }
    }
}
