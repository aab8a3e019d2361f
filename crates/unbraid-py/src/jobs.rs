//! The jobs on waveforms.

use std::path::PathBuf;

use anyhow::Result;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use unbraid::{Canvas, Doubt, Input, Mic, Score, ScoreOptions, SeparateOptions, SetAside, Synced};
use unbraid_cli::embedded::{Extracting, Separating, Sound, parse};
use unbraid_io::MarksFile;

use crate::arrays::{Stack, Waveform, as_inputs, samples_of};
use crate::call::Call;
use crate::dictionary::{Known, Like};
use crate::options::{Keywords, count, optional_count};

/// What a user should know about a result.
fn remarks(set_aside: &[SetAside], doubts: &[Doubt]) -> Vec<String> {
    set_aside
        .iter()
        .map(|channel| format!("{channel}, so it was set aside"))
        .chain(doubts.iter().map(Doubt::to_string))
        .collect()
}

#[derive(FromPyObject)]
pub enum Heard {
    At(f64),
    Named(String),
}

/// The outputs, their rate, whether the last is a rest, and the remarks.
#[pyfunction]
pub fn separate(
    py: Python,
    tracks: Vec<Waveform>,
    like: Vec<Like>,
    settings: (Option<f64>, Option<Heard>, bool),
    keywords: Keywords,
    call: Call,
) -> PyResult<(Stack, u32, bool, Vec<String>)> {
    let (sources, mic, dereverb) = settings;
    let (tracks, like) = (samples_of(&tracks), Vec::from_iter(like.iter().map(Like::known)));
    let mut options = SeparateOptions::default();
    (options.sources, options.dereverb) = (optional_count("sources", sources)?, dereverb);
    options.mic = match mic {
        None => Mic::default(),
        Some(Heard::At(channel)) => Mic::Channel(count("mic", channel)?),
        Some(Heard::Named(name)) if name == "all" => Mic::All,
        Some(Heard::Named(name)) => {
            return Err(PyValueError::new_err(format!("mic is '{name}', but must be a channel or 'all'")));
        }
    };
    call.run(py, |context| {
        keywords.apply(|given| {
            let research = parse::<Separating>(given)?;
            options.method = research.method()?;
            options.check_for(like.len())?;
            let sounds = like.iter().map(Known::sound).collect::<Result<_>>()?;
            options.like = Sound::learn_all(sounds, |_, window| Ok(research.learning(window)), context)?;
            Ok(())
        })?;
        let (inputs, mut stack) = (as_inputs(&tracks), Stack::default());
        let input = Synced::new(&inputs, options.mic, &context.clone().with_progress(drop))?;
        let report = unbraid::separate_into(&input, &options, &mut stack, context)?;
        stack.arrange(&report.order);
        Ok((stack, input.shape().rate, report.has_rest, remarks(&report.set_aside, &report.doubts)))
    })
}

#[pyfunction]
pub fn debleed(py: Python, tracks: Vec<Waveform>, call: Call) -> PyResult<(Stack, Vec<String>)> {
    let (tracks, mut stack) = (samples_of(&tracks), Stack::default());
    let report = call.run(py, |context| Ok(unbraid::debleed_into(&as_inputs(&tracks), &mut stack, context)?))?;
    Ok((stack, remarks(&report.set_aside, &report.doubts)))
}

#[pyfunction]
pub fn extract(py: Python, audio: Waveform, like: Vec<Like>, keywords: Keywords, call: Call) -> PyResult<Stack> {
    let (audio, like, mut stack) = (audio.samples(), Vec::from_iter(like.iter().map(Like::known)), Stack::default());
    call.run(py, |context| {
        keywords.apply(|given| {
            let research = parse::<Extracting>(given)?;
            let (options, sounds) =
                (research.settings(like.len())?, like.iter().map(Known::sound).collect::<Result<_>>()?);
            let dictionaries =
                Sound::learn_all(sounds, |samples, window| research.learning(&options, samples, window), context)?;
            Ok(unbraid::extract_into(&audio, &dictionaries, &options, &mut stack, context)?)
        })
    })?;
    Ok(stack)
}

#[derive(FromPyObject)]
pub enum Marks {
    Json(pyo3::pybacked::PyBackedBytes),
    File(PathBuf),
}

/// The sources, and their names.
#[pyfunction]
pub fn paint(py: Python, audio: Waveform, marks: Marks, call: Call) -> PyResult<(Stack, Vec<String>)> {
    let (audio, mut stack) = (audio.samples(), Stack::default());
    call.run(py, |context| {
        let marks = match &marks {
            Marks::Json(bytes) => MarksFile::from_bytes(bytes)?,
            Marks::File(path) => MarksFile::read(path)?,
        };
        Canvas::render(&audio, &marks.painting, None, &mut stack, context)?;
        Ok((stack, marks.sources.into_iter().map(|source| source.name).collect()))
    })
}

/// For each true source: its estimate, its figures, and then any improvements.
#[pyfunction]
pub fn score(
    py: Python,
    signals: (Vec<Waveform>, Vec<Waveform>, Option<Waveform>),
    in_order: bool,
    as_images: bool,
    call: Call,
) -> PyResult<Vec<(usize, Vec<f64>)>> {
    let (truth, estimates, mix) =
        (samples_of(&signals.0), samples_of(&signals.1), signals.2.as_ref().map(Waveform::samples));
    let mut options = ScoreOptions::default();
    (options.mix, options.in_order, options.as_images) =
        (mix.as_ref().map(|mix| mix as &dyn Input), in_order, as_images);
    let scores = call.run(py, |context| Ok(unbraid::score(&truth, &estimates, &options, context)?))?;
    let row = |Score { estimate, sdr, sir, sar, isr, si_sdr, improvement, .. }| {
        let gains = improvement.into_iter().flat_map(|gain| [gain.sdr, gain.sir, gain.si_sdr]);
        (estimate, [sdr, sir, sar, isr, si_sdr].into_iter().chain(gains).collect())
    };
    Ok(scores.into_iter().map(row).collect())
}
