//! One plain demixing that is carried from block to block, and what it shows of the next.

use rayon::prelude::*;

use super::super::{Job, Scale, Sources, mask, pauses};
use crate::signal::Tiles;
use crate::spatial::{Band, Demixer, Guided, Onsets, spare};
use crate::{Result, Stft, Update};

/// In milliseconds.
const WINDOW: f64 = 256.0;
const SWEEPS: usize = 4;
const MOST_FRAMES: usize = 320;

pub(super) struct Tracker {
    /// Without their outputs.
    bands: Vec<Band>,
    stft: Stft,
}

/// A mixture as a tracker sees it.
pub(super) struct View<'a> {
    tracker: &'a Tracker,
    bands: Vec<Band>,
}

impl Tracker {
    /// The demixing that best gives these estimates.
    pub fn learn(mixture: &[Vec<f32>], estimates: &Sources, job: &Job) -> Result<Self> {
        let (stft, stage) = (Scale::of(job).stft(WINDOW), &job.context.aside());
        let frames = pauses::frames_to_fit(mixture, &stft, MOST_FRAMES);
        let mut weights = Guided::weights(stft.analyse_part(estimates, 0..stft.bins(), &frames));
        let mut bands = Band::start(stft.analyse_part(mixture, 0..stft.bins(), &frames));
        spare::begin(&mut bands, estimates.len());
        // With two sources in two microphones, one sweep reaches the minimum.
        let sweeps = if [mixture.len(), estimates.len()] == [2, 2] { 1 } else { SWEEPS };
        Demixer { bands: &mut bands, locals: &mut weights, model: &mut Guided, stage }.steer(Update::Ip2, sweeps)?;
        bands.iter_mut().for_each(|band| band.outputs.values = Vec::new());
        Ok(Self { bands, stft })
    }

    pub fn view(&self, mixture: &[Vec<f32>]) -> View<'_> {
        let mut bands = self.bands.clone();
        bands.par_iter_mut().zip(self.stft.analyse(mixture).0).for_each(|(band, mixture)| band.demix(mixture));
        View { tracker: self, bands }
    }
}

impl View<'_> {
    /// In the lower half of the bins, where the direct sound is strong.
    pub fn onsets(&self) -> Onsets {
        Onsets::of(&self.bands[..self.bands.len().div_ceil(2)].par_iter().map(Band::heard).collect::<Vec<_>>())
    }

    /// Rough estimates of the sources at a microphone, which has so many samples.
    pub fn estimates(self, mic: &[f32], length: usize) -> Sources {
        let mut images = Tiles(self.bands.into_par_iter().map(|band| band.project(mic)).collect());
        mask::by_power(&mut images, 0.7);
        self.tracker.stft.synthesise(&images, length)
    }
}
