//! A separation from several microphones, which marks then correct.

use std::ops::Range;
use std::sync::Arc;

use ndarray::{Axis, s};

use super::spectra::Spectra;
use super::{Grid, Mark, PaintMethod, Painting, Region};
use crate::jobs::{check_memory, masks};
use crate::{Analysis, Audio, Context, Fit, Given, Hint, Ilrma, Mic, Result, SeparateOptions, Start, Stft};

/// Iterations of ILRMA after a swap.
const RESUMED: usize = 30;

/// All that the separation depends on, beside the recording.
#[derive(Clone, PartialEq)]
pub(super) struct Recipe {
    method: PaintMethod,
    sources: usize,
    /// The marks that steer ILRMA.
    hints: Vec<Mark>,
}

/// Each source at every microphone. They add up to the recording.
pub(super) struct Images<'a> {
    pub recipe: Recipe,
    pub sources: Vec<Spectra<'a>>,
}

impl Recipe {
    pub fn of(painting: &Painting) -> Self {
        // A silence restarts the fit, and the swaps before it belong to a fit that is gone.
        let restart = painting.marks.iter().rposition(|mark| matches!(mark, Mark::Silent { .. })).unwrap_or(0);
        let is_hint = |&(index, mark): &(usize, &Mark)| {
            steers(painting.method, mark) && (index >= restart || matches!(mark, Mark::Silent { .. }))
        };
        let hints = painting.marks.iter().enumerate().filter(is_hint).map(|(_, mark)| mark.clone()).collect();
        Self { method: painting.method, sources: painting.sources.len(), hints }
    }

    /// Fails if the recording's images would not fit in memory.
    pub fn check(&self, shape: crate::Shape) -> Result<()> {
        let spectrograms = if self.method == PaintMethod::Ilrma { 64 * shape.channels + 32 * self.sources } else { 0 };
        check_memory(shape, (4 * (self.sources + 2) * shape.channels + spectrograms) as f64)
    }
}

/// Whether a mark goes into the method's own fit.
pub(super) fn steers(method: PaintMethod, mark: &Mark) -> bool {
    method == PaintMethod::Ilrma
        && (matches!(mark, Mark::Silent { .. }) || matches!(mark, Mark::Swap { time, .. } if *time == Region::ALL))
}

impl<'a> Images<'a> {
    pub fn new(mixture: &Spectra<'a>, recipe: Recipe, context: &Context) -> Result<Self> {
        let input = &*mixture.recording.input;
        let mut parts = if recipe.method == PaintMethod::Ilrma {
            crate::inspect(input, &context.unreported())?.separable?;
            guided(&input.read_all()?, &recipe, context)?
        } else {
            let options = SeparateOptions { mic: Mic::All, sources: Some(recipe.sources), ..Default::default() };
            let sources = crate::separate(input, &options, context)?.sources;
            sources.into_iter().skip(1).map(|source| source.iter().map(<[f32]>::to_vec).collect()).collect()
        };
        parts.resize(recipe.sources - 1, vec![vec![0.0; input.shape().samples]; input.shape().channels]);
        parts.insert(0, masks::remainder(&input.read_all()?, &parts));
        let spectra = |(source, channels)| {
            let audio = Arc::new(Audio::from_channels(channels, input.shape().rate)?);
            Ok(Spectra::new(mixture.recording.part(audio, source == 0), mixture.layout.clone()))
        };
        Ok(Self { sources: parts.into_iter().enumerate().map(spectra).collect::<Result<_>>()?, recipe })
    }
}

/// The channels of every source but the first, by user-guided ILRMA.
fn guided(audio: &Audio, recipe: &Recipe, context: &Context) -> Result<Vec<Vec<Vec<f32>>>> {
    let (stft, rate) = (Analysis::default().stft(audio.rate())?, f64::from(audio.rate()));
    let (excerpt, step) = (crate::signal::Excerpt::new(audio), stft.hop() as f64 / rate);
    let x = stft.analyse(&excerpt.channels).to_array();
    let times: Vec<f64> = (0..x.dim().2).map(|t| t as f64 * step).collect();
    let frequencies: Vec<f64> = (0..stft.bins()).map(|f| f as f64 * stft.spacing(audio.rate())).collect();
    let grid = Grid { times: &times, step, frequencies: &frequencies };
    let hint = |mark: &Mark| match mark {
        // Only the frames that lie wholly inside the pause.
        Mark::Silent { source, time } => Some(grid.frames(&inside(time, 2.0 * step)))
            .filter(|frames| !frames.is_empty())
            .map(|frames| Hint::Silent { source: *source, frames }),
        Mark::Swap { sources, frequency, .. } => Some(grid.bands(frequency))
            .filter(|bins| !bins.is_empty())
            .map(|bins| Hint::Swap { sources: *sources, bins }),
        _ => None,
    };
    let (silences, swaps): (Vec<_>, Vec<_>) =
        recipe.hints.iter().filter_map(hint).partition(|hint| matches!(hint, Hint::Silent { .. }));
    let given = Given { sources: Some(recipe.sources), hints: &silences, ..Given::default() };
    let start = if silences.is_empty() { Start::Iva } else { Start::Random };
    let mut fit = Ilrma { start, ..Ilrma::default() }.fit(x.view(), &given, context)?;
    // One at a time, since each corrects what the user saw after the one before.
    for swap in swaps.chunks(1) {
        let (demixing, bases) =
            (fit.unscaled_demixing.as_ref().map(|part| part.view()), fit.bases.as_ref().map(|part| part.view()));
        let given = Given {
            demixing,
            bases,
            activations: fit.activations.as_ref().map(|part| part.view()),
            hints: swap,
            ..given
        };
        fit = Ilrma { iterations: RESUMED, ..Ilrma::default() }.fit(x.view(), &given, context)?;
    }
    (1..recipe.sources).map(|source| image(&fit, source, &stft, audio.len(), excerpt.level, context)).collect()
}

fn inside(time: &Range<f64>, margin: f64) -> Range<f64> {
    let margin = margin.min((time.end - time.start) / 2.0);
    time.start + margin..time.end - margin
}

/// Source n at every microphone, as sound.
fn image(fit: &Fit, n: usize, stft: &Stft, length: usize, level: f64, context: &Context) -> Result<Vec<Vec<f32>>> {
    let gains = fit.mixing.as_ref().expect("ILRMA has one").slice(s![.., .., n]).reversed_axes();
    let image = &gains.insert_axis(Axis(2)) * &fit.sources.slice(s![n..=n, .., ..]);
    let samples = stft.inverse(image.view(), length, context)?;
    Ok(samples.rows().into_iter().map(|row| row.iter().map(|&x| (f64::from(x) * level) as f32).collect()).collect())
}
