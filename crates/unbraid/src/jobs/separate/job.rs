//! What every method of [`separate`](super::separate) starts from, and what it returns.

use super::{Channels, Sources};
use crate::{Context, Dictionary, Shape};

/// What a method works on.
#[derive(Clone, Copy)]
pub(super) struct Job<'a> {
    /// The usable channels of the recording or of a block, each at unit level. Checks need none.
    pub mixture: &'a [Vec<f32>],
    /// With the mixture's length.
    pub shape: Shape,
    pub channels: &'a Channels,
    /// The input's channels to hear the sources at.
    pub chosen: &'a [usize],
    /// Those of them that are not silent, as combinations of the mixture's channels.
    pub mics: &'a [Vec<f32>],
    pub sources: usize,
    pub like: &'a [Dictionary],
    pub dereverb: bool,
    /// Whether the mixture differs from the recording by more than gains and offsets.
    pub has_rest: bool,
    pub context: &'a Context,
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
    /// The same job on another mixture.
    pub fn on(self, mixture: &'a [Vec<f32>]) -> Self {
        Self { mixture, shape: Shape { samples: mixture[0].len(), ..self.shape }, ..self }
    }

    pub fn with_sources(self, sources: usize) -> Self {
        Self { sources, ..self }
    }
}

impl Found {
    pub fn without_first(mut self, samples: usize) -> Self {
        self.heard.iter_mut().flatten().for_each(|source| _ = source.drain(..samples));
        self
    }
}
