//! Dictionaries, and the sounds that `like` names.

use std::path::PathBuf;

use anyhow::Result;
use numpy::{AllowTypeChange, PyArray2, PyArrayLike2, ToPyArray};
use pyo3::prelude::*;
use pyo3::types::PyType;
use unbraid::{Audio, Input};
use unbraid_cli::embedded::{Learning, Sound, parse};

use crate::arrays::{Samples, Waveform, samples_of};
use crate::call::Call;
use crate::errors::checked;
use crate::files::write_bytes;
use crate::options::{Keywords, hertz};

/// The spectra of one sound, from `learn`. It serves recordings of any rate, level and channel count.
///
/// To make one yourself, give nonnegative `bases` of shape (bins, count), whose bins reach from 0 Hz to half the `rate`.
/// They model `abs(x) ** power`, from Hann windows of about `window` milliseconds.
#[pyclass(module = "unbraid", frozen, eq)]
#[derive(PartialEq)]
pub struct Dictionary(unbraid::Dictionary);

#[pymethods]
impl Dictionary {
    #[new]
    fn new(
        py: Python,
        bases: PyArrayLike2<f32, AllowTypeChange>,
        rate: f64,
        window: f64,
        power: f64,
    ) -> PyResult<Self> {
        checked(py, unbraid::Dictionary::new(bases.as_array(), hertz(rate)?, window, power)).map(Self)
    }

    /// Read a file from `save` or from the command `unbraid learn`.
    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        checked(py, unbraid_io::read_dictionary(&path)).map(Self)
    }

    /// Write a safetensors file. One that exists is replaced only with `force`.
    #[pyo3(signature = (path, *, force = false))]
    fn save(&self, py: Python, path: PathBuf, force: bool) -> PyResult<()> {
        checked(py, write_bytes(&path, &unbraid_io::dictionary_bytes(&self.0), force))
    }

    /// A copy of the spectra, of shape (bins, count).
    #[getter]
    fn bases<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f32>> {
        self.0.bases().to_pyarray(py)
    }

    /// The sample rate of the sound, in hertz.
    #[getter]
    fn rate(&self) -> u32 {
        self.0.rate()
    }

    /// The window in milliseconds.
    #[getter]
    fn window(&self) -> f64 {
        self.0.window()
    }

    /// 1 if the bases model magnitudes, 2 if powers.
    #[getter]
    fn power(&self) -> f64 {
        self.0.power()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyType>, Bound<'py, pyo3::types::PyTuple>)> {
        Ok((py.get_type::<Self>(), (self.bases(py), self.rate(), self.window(), self.power()).into_pyobject(py)?))
    }

    fn __repr__(&self) -> String {
        format!("<Dictionary of {} spectra, {} ms at {} Hz>", self.0.bases().ncols(), self.window(), self.rate())
    }
}

#[derive(FromPyObject)]
pub enum Like<'py> {
    Learned(Bound<'py, Dictionary>),
    Sample(Waveform<'py>),
}

/// The same, for any thread.
pub enum Known<'a> {
    Learned(&'a unbraid::Dictionary),
    Sample(Samples<'a>),
}

impl Like<'_> {
    pub fn known(&self) -> Known<'_> {
        match self {
            Self::Learned(dictionary) => Known::Learned(&dictionary.get().0),
            Self::Sample(sample) => Known::Sample(sample.samples()),
        }
    }
}

impl Known<'_> {
    pub fn sound(&self) -> Result<Sound> {
        Ok(match self {
            Self::Learned(dictionary) => Sound::Learned((*dictionary).clone()),
            Self::Sample(sample) => Sound::Sample(whole(sample)?),
        })
    }
}

pub fn whole(samples: &Samples) -> unbraid::Result<Audio> {
    samples.shape().check().and_then(|()| samples.read_all())
}

#[pyfunction]
pub fn learn(py: Python, samples: Vec<Waveform>, keywords: Keywords, call: Call) -> PyResult<Dictionary> {
    let samples = samples_of(&samples);
    call.run(py, |context| {
        let options = keywords.apply(|options| Ok(parse::<Learning>(options)?.settings()?))?;
        let samples = samples.iter().map(whole).collect::<unbraid::Result<Vec<_>>>()?;
        Ok(Dictionary(unbraid::learn(&samples, &options, context)?))
    })
}

/// The dictionary in a file, unless that is meant to be audio.
#[pyfunction]
pub fn dictionary_in(py: Python, path: PathBuf) -> PyResult<Option<Dictionary>> {
    unbraid_io::is_dictionary(&path).then(|| Dictionary::load(py, path)).transpose()
}
