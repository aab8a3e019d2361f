//! Live separation.

use numpy::ndarray::{Array2, Axis};
use numpy::{IntoPyArray, PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use unbraid::StreamOptions;

use crate::errors::checked;
use crate::options::{count, hertz};

/// The samples from one look at the signals to the next.
const PIECE: usize = 4096;

#[pyclass(module = "unbraid._native")]
pub struct Stream {
    stream: unbraid::Stream,
    #[pyo3(get)]
    channels: usize,
}

#[pymethods]
impl Stream {
    #[new]
    fn new(
        py: Python,
        rate: f64,
        channels: f64,
        window: Option<f64>,
        memory: Option<f64>,
        mask: Option<bool>,
    ) -> PyResult<Self> {
        let (mut options, channels) = (StreamOptions::default(), count("channels", channels)?);
        options.window = window.unwrap_or(options.window);
        options.memory = memory.unwrap_or(options.memory);
        options.mask = mask.unwrap_or(options.mask);
        Ok(Self { stream: checked(py, unbraid::Stream::new(hertz(rate)?, channels, &options))?, channels })
    }

    #[getter]
    fn delay(&self) -> usize {
        self.stream.delay()
    }

    fn process<'py>(&mut self, py: Python<'py>, block: PyReadonlyArray2<f32>) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (block, channels) = (block.as_array(), self.channels);
        if block.nrows() != channels {
            let actual = block.dim();
            return Err(PyValueError::new_err(format!(
                "a block must have shape ({channels}, samples), not {actual:?}"
            )));
        }
        let mut interleaved = Array2::zeros((block.ncols(), channels));
        interleaved.columns_mut().into_iter().zip(block.rows()).for_each(|(mut to, from)| to.assign(&from));
        checked(py, self.stream.check(interleaved.as_slice().expect("standard layout")))?;
        for mut piece in interleaved.axis_chunks_iter_mut(Axis(0), PIECE) {
            checked(py, py.detach(|| self.stream.process(piece.as_slice_mut().expect("standard layout"))))?;
            py.check_signals()?;
        }
        Ok(interleaved.reversed_axes().into_pyarray(py))
    }
}
