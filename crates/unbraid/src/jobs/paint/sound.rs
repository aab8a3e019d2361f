//! The sound of a draft. Any stretch has the same samples, however it is cut.

use std::ops::Range;

use ndarray::Array2;

use super::Draft;
use super::corrections::Corrections;
use crate::signal::in_order;
use crate::{Context, Error, Result, Sink};

/// The frames that are turned into sound at once.
const PIECE: usize = 128;

impl Draft<'_> {
    /// Some samples of the sum of the sources at these gains, as far as they are worked out. The shape is
    /// `(channels, samples)`.
    pub fn remix(&self, samples: Range<usize>, gains: &[f32]) -> Result<Array2<f32>> {
        Error::check_equal("gains", self.painting.sources.len(), gains.len())?;
        gains.iter().try_for_each(|&gain| Error::check_range("a gain", gain.into(), 0.0, 100.0))?;
        Error::check_range(
            "the last sample",
            samples.end as f64,
            samples.start as f64 + 1.0,
            self.layout().shape.samples as f64,
        )?;
        // Only what differs from the first source goes through the transform.
        let differences = gains.iter().map(|gain| gain - gains[0]).collect();
        let mut sound = self.parts(&samples, &[differences])?.swap_remove(0);
        sound.scaled_add(gains[0], &self.mixture.recording.input.read(samples)?.samples());
        Ok(sound)
    }

    /// Finishes the work and writes every source, or with `gains` only their remix.
    pub fn write(&self, gains: Option<&[f32]>, sink: &mut dyn Sink, context: &Context) -> Result<()> {
        let (shape, size) = (self.layout().shape, PIECE * self.layout().stft.hop());
        (0..gains.map_or(self.painting.sources.len(), |_| 1)).try_for_each(|_| sink.open(shape))?;
        let stage = context.stage("painting", 100, 0.0..0.8);
        while self.finished() < 1.0 {
            let before = (100.0 * self.finished()) as usize;
            self.finish_some(&(0.0..0.0), context)?;
            (before..(100.0 * self.finished()) as usize).try_for_each(|_| stage.advance())?;
        }
        let stage = context.stage("writing", shape.samples.div_ceil(size), 0.8..1.0);
        let piece = |index: usize| {
            let samples = index * size..shape.samples.min((index + 1) * size);
            stage.advance()?;
            gains.map_or_else(|| self.stems(samples.clone()), |gains| Ok(vec![self.remix(samples.clone(), gains)?]))
        };
        let take = |parts: Vec<Array2<f32>>| {
            parts.iter().enumerate().try_for_each(|(output, part)| sink.write(output, part.view()))
        };
        context.install(|| in_order(shape.samples.div_ceil(size), piece, take))
    }

    /// The first is what the others leave.
    fn stems(&self, samples: Range<usize>) -> Result<Vec<Array2<f32>>> {
        let sources = self.painting.sources.len();
        let alone: Vec<Vec<f32>> =
            (1..sources).map(|own| (0..sources).map(|s| f32::from(s == own)).collect()).collect();
        let mut parts = self.parts(&samples, &alone)?;
        let whole = self.mixture.recording.input.read(samples)?.into_samples();
        parts.insert(0, parts.iter().fold(whole, |left, part| left - part));
        Ok(parts)
    }

    /// One remix for each list of gains. The first source's gain must be 0.
    fn parts(&self, samples: &Range<usize>, gains: &[Vec<f32>]) -> Result<Vec<Array2<f32>>> {
        let (layout, frames) = (self.layout(), self.layout().frames_around(samples));
        // For each remix, the mask of each spectrogram that it is made of.
        let (spectra, masks): (_, Vec<Vec<Array2<f32>>>) = if let Some(images) = &self.images {
            let corrections = Corrections::new(&self.painting, layout.grid(&layout.seconds[frames.clone()]));
            let masks = |gains: &Vec<f32>| corrections.gains(gains).outer_iter().map(|mask| mask.to_owned()).collect();
            (&images.sources[..], gains.iter().map(masks).collect())
        } else {
            let masks = |gains: &Vec<f32>| vec![self.weighted(&Vec::from_iter(frames.clone()), gains)];
            (std::slice::from_ref(&*self.mixture), gains.iter().map(masks).collect())
        };
        let mut parts = vec![Array2::zeros((layout.shape.channels, samples.len())); gains.len()];
        for (index, spectra) in spectra.iter().enumerate() {
            let heard: Vec<usize> =
                (0..gains.len()).filter(|&part| masks[part][index].iter().any(|gain| *gain != 0.0)).collect();
            if !heard.is_empty() {
                let tiles = layout.analyse(&spectra.recording, frames.clone())?;
                for (&part, tiles) in heard.iter().zip(std::iter::repeat_n(tiles, heard.len())) {
                    let masked = layout.masked(tiles, masks[part][index].view());
                    parts[part] += &layout.synthesise(&masked, samples, spectra.recording.level);
                }
            }
        }
        Ok(parts)
    }
}
