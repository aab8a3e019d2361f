//! Audio files, pictures, and the command.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use anyhow::Result;
use numpy::{IntoPyArray, PyArray2};
use pyo3::prelude::*;
use unbraid_io::{AudioFile, Format, Names, Outputs, Problem, Span};

use crate::arrays::{Waveform, as_inputs, samples_of};
use crate::call::Call;
use crate::errors::from_json;
use crate::memory::Working;
use crate::options::{Keywords, choice};

/// The samples, their rate, and whether the file is cut short.
#[pyfunction]
pub fn read(
    py: Python<'_>,
    path: PathBuf,
    start: f64,
    duration: Option<f64>,
    call: Call,
) -> PyResult<(Bound<'_, PyArray2<f32>>, u32, bool)> {
    let (audio, is_cut_short) = call.run(py, |context| {
        let file = AudioFile::open(&path, Span { start, duration }, context)?;
        Ok((file.read_whole(context)?, file.is_cut_short()))
    })?;
    let rate = audio.rate();
    Ok((audio.into_samples().into_pyarray(py), rate, is_cut_short))
}

/// The outputs in a file's folder, and its name.
fn beside(path: &Path, force: bool) -> Result<(Outputs, String)> {
    let name = path.file_name().and_then(|name| name.to_str()).ok_or_else(|| Problem::NotAName.at(path))?;
    Ok((Outputs::new(path.parent().unwrap_or(path), force, &[])?, name.to_owned()))
}

pub fn write_bytes(path: &Path, bytes: &[u8], force: bool) -> Result<()> {
    let (mut outputs, name) = beside(path, force)?;
    outputs.add_bytes(&name, bytes)?;
    Ok(outputs.finish()?)
}

/// Returns the gain.
#[pyfunction]
pub fn write(
    py: Python,
    path: PathBuf,
    audio: Waveform,
    format: Option<&str>,
    force: bool,
    call: Call,
) -> PyResult<f32> {
    let (audio, wanted) = (audio.samples(), choice("format", format, &Format::NAMES)?);
    call.run(py, |context| {
        let (format, (mut outputs, name)) = (Format::for_file(&path, wanted)?, beside(&path, force)?);
        let gain = outputs.add_inputs(&[(name, &audio)], format, context)?;
        Ok(outputs.finish().map(|()| gain)?)
    })
}

/// Writes a file for each name. Returns their paths, and their common gain.
#[pyfunction]
pub fn write_all(
    py: Python,
    folder: PathBuf,
    names: Vec<String>,
    parts: Vec<Waveform>,
    format: Option<&str>,
    force: bool,
) -> PyResult<(Vec<PathBuf>, f32)> {
    let (parts, format) = (samples_of(&parts), choice("format", format, &Format::NAMES)?.unwrap_or_default());
    let names = Names::of_texts(names.iter().map(String::as_str), format);
    Call::default().run(py, |context| {
        let mut outputs = Outputs::new(&folder, force, &[])?;
        let gain =
            outputs.add_inputs(&Vec::from_iter(names.iter().cloned().zip(as_inputs(&parts))), format, context)?;
        outputs.finish()?;
        Ok((names.iter().map(|name| folder.join(name)).collect(), gain))
    })
}

/// A PNG picture of each waveform's first channel.
#[pyfunction]
pub fn spectrograms(py: Python, titles: Vec<String>, parts: Vec<Waveform>) -> PyResult<Vec<u8>> {
    let parts = samples_of(&parts);
    let panels = Vec::from_iter(titles.iter().zip(as_inputs(&parts)).map(|(title, part)| (&title[..], (part, 0))));
    Call::default().run(py, |_| Ok(unbraid_io::spectrograms(&panels)?))
}

/// Runs a command on files, and returns its report.
#[pyfunction]
pub fn command<'py>(
    py: Python<'py>,
    name: &str,
    inputs: Vec<PathBuf>,
    keywords: Keywords,
    call: Call,
) -> PyResult<Bound<'py, PyAny>> {
    let run =
        |context: &_, _: &_| keywords.apply(|options| unbraid_cli::embedded::run(name, &inputs, options, context));
    from_json(py, &call.run_beside(py, run)?)
}

/// The `unbraid` command. Returns its exit status.
#[pyfunction]
pub fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    let _working = Working::begin();
    py.detach(|| unbraid_cli::run(arguments))
}
