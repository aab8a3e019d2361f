//! NumPy's arrays as the engine's inputs and outputs, without copies of the whole.

use numpy::ndarray::{ArrayView2, ArrayViewMut2, s};
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use unbraid::{Input, Shape, Sink};

use crate::errors::checked;

/// A matrix in either precision, with any strides.
#[derive(FromPyObject)]
pub enum Floats<'py> {
    Single(PyReadonlyArray2<'py, f32>),
    Double(PyReadonlyArray2<'py, f64>),
}

/// Samples of shape `(channels, samples)`, and their rate.
#[derive(FromPyObject)]
pub struct Waveform<'py>(Floats<'py>, u32);

/// The same, for any thread.
#[derive(Clone, Copy)]
pub enum Samples<'a> {
    Single(ArrayView2<'a, f32>, u32),
    Double(ArrayView2<'a, f64>, u32),
}

impl Waveform<'_> {
    pub fn samples(&self) -> Samples<'_> {
        match &self.0 {
            Floats::Single(array) => Samples::Single(array.as_array(), self.1),
            Floats::Double(array) => Samples::Double(array.as_array(), self.1),
        }
    }
}

pub fn samples_of<'a>(waveforms: &'a [Waveform]) -> Vec<Samples<'a>> {
    waveforms.iter().map(Waveform::samples).collect()
}

pub fn as_inputs<'a>(all: &'a [Samples]) -> Vec<&'a dyn Input> {
    all.iter().map(|samples| samples as &dyn Input).collect()
}

impl Input for Samples<'_> {
    fn shape(&self) -> Shape {
        let ((channels, samples), rate) = match *self {
            Self::Single(array, rate) => (array.dim(), rate),
            Self::Double(array, rate) => (array.dim(), rate),
        };
        Shape { channels, samples, rate }
    }

    fn fill(&self, start: usize, mut block: ArrayViewMut2<f32>) -> unbraid::Result<()> {
        let range = start..start + block.ncols();
        for (channel, mut row) in block.outer_iter_mut().enumerate() {
            match self {
                Self::Single(array, _) => row.assign(&array.slice(s![channel, range.clone()])),
                Self::Double(array, _) => {
                    row.zip_mut_with(&array.slice(s![channel, range.clone()]), |to, &from| *to = from as f32)
                }
            }
        }
        Ok(())
    }
}

/// Fails if a shape is empty, or seems to have its samples first.
#[pyfunction]
pub fn check_axes(py: Python, shape: (usize, usize)) -> PyResult<()> {
    checked(py, Shape::check_axes(shape))
}

/// Collects a job's outputs one after another in one buffer, which NumPy then takes over.
#[derive(Default)]
pub struct Stack {
    values: Vec<f32>,
    /// For each output: its place in the buffer, its shape, and the samples that it has.
    outputs: Vec<(usize, (usize, usize), usize)>,
    size: usize,
}

impl Stack {
    /// Brings the output `order[n]` to place n. They must have one shape.
    pub fn arrange(&mut self, order: &[usize]) {
        let (size, mut now) = (self.size / self.outputs.len(), Vec::from_iter(0..order.len()));
        for (place, wanted) in order.iter().enumerate() {
            if let Some(other) = now.iter().position(|output| output == wanted).filter(|&other| other > place) {
                let (front, back) = self.values.split_at_mut(other * size);
                front[place * size..][..size].swap_with_slice(&mut back[..size]);
                now.swap(place, other);
            }
        }
    }
}

impl Sink for Stack {
    fn open(&mut self, Shape { channels, samples, .. }: Shape) -> unbraid::Result<()> {
        self.outputs.push((self.size, (channels, samples), 0));
        self.size += channels * samples;
        Ok(())
    }

    fn write(&mut self, output: usize, samples: ArrayView2<f32>) -> unbraid::Result<()> {
        if self.values.is_empty() {
            self.values = vec![0.0; self.size];
        }
        self.values.reserve_exact(self.size - self.values.len());
        self.values.resize(self.size, 0.0);
        let (place, shape, written) = &mut self.outputs[output];
        let mut whole = ArrayViewMut2::from_shape(*shape, &mut self.values[*place..]).expect("it has room");
        whole.slice_mut(s![.., *written..*written + samples.ncols()]).assign(&samples);
        *written += samples.ncols();
        Ok(())
    }
}

impl<'py> IntoPyObject<'py> for Stack {
    type Target = pyo3::types::PyTuple;
    type Output = Bound<'py, Self::Target>;
    type Error = PyErr;

    /// All values, and the shape of each output.
    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        let values: Bound<PyArray1<f32>> = self.values.into_pyarray(py);
        (values, Vec::from_iter(self.outputs.iter().map(|output| output.1))).into_pyobject(py)
    }
}
