//! Finding notes.

use std::path::PathBuf;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use unbraid::{Known, Note};
use unbraid_cli::embedded::{Transcribing, parse};

use crate::arrays::{Stack, Waveform};
use crate::call::Call;
use crate::dictionary::whole;
use crate::errors::checked;
use crate::files::write_bytes;
use crate::options::Keywords;

/// Onset, offset, pitch and velocity.
type Row = (f64, f64, u8, u8);

fn from_rows(rows: &[Row]) -> Vec<Note> {
    rows.iter().map(|&(onset, offset, pitch, velocity)| Note { onset, offset, pitch, velocity }).collect()
}

#[derive(FromPyObject)]
pub enum Written {
    Midi(PathBuf),
    Notes(Vec<Row>),
}

/// The notes, and the tuning.
#[pyfunction]
pub fn notes(
    py: Python,
    audio: Waveform,
    like: Option<Waveform>,
    score: Option<Written>,
    keywords: Keywords,
    call: Call,
) -> PyResult<(Vec<Row>, f64)> {
    if like.is_some() && score.is_some() {
        return Err(PyValueError::new_err("give either like or score"));
    }
    let (audio, like) = (audio.samples(), like.as_ref().map(Waveform::samples));
    let found = call.run(py, |context| {
        let scale = like.as_ref().map(whole).transpose()?;
        let score = match &score {
            Some(Written::Midi(path)) => Some(unbraid_io::read_midi(path)?),
            Some(Written::Notes(rows)) => Some(from_rows(rows)),
            None => None,
        };
        let mut options =
            keywords.apply(|given| Ok(parse::<Transcribing>(given)?.settings(like.is_some(), score.is_some())?))?;
        options.known = scale.as_ref().map(Known::Scale).or(score.as_deref().map(Known::Score));
        Ok(unbraid::notes(&audio, &options, context)?)
    })?;
    Ok((found.notes.iter().map(|note| (note.onset, note.offset, note.pitch, note.velocity)).collect(), found.tuning))
}

/// The stems and then the rest, and the name of each stem's pitch.
#[pyfunction]
pub fn stems(py: Python, audio: Waveform, notes: Vec<Row>, call: Call) -> PyResult<(Stack, Vec<String>)> {
    let (audio, mut stack) = (audio.samples(), Stack::default());
    let pitches = call.run(py, |context| Ok(unbraid::stems_into(&audio, &from_rows(&notes), &mut stack, context)?))?;
    Ok((stack, pitches.into_iter().map(Note::name).collect()))
}

#[pyfunction]
pub fn write_notes(py: Python, path: PathBuf, notes: Vec<Row>, force: bool) -> PyResult<()> {
    let bytes = match path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).as_deref() {
        Some("csv") => unbraid_io::notes_csv(&from_rows(&notes)).into_bytes(),
        Some("mid" | "midi") => unbraid_io::notes_midi(&from_rows(&notes)),
        _ => return Err(PyValueError::new_err(format!("{}: the name must end in .csv or .mid", path.display()))),
    };
    checked(py, write_bytes(&path, &bytes, force))
}

/// A PNG picture of the notes on the first channel.
#[pyfunction]
pub fn piano_roll(py: Python, title: &str, audio: Waveform, notes: Vec<Row>) -> PyResult<Vec<u8>> {
    let audio = audio.samples();
    Call::default().run(py, |_| Ok(unbraid_io::piano_roll(title, (&audio, 0), &from_rows(&notes))?))
}
