//! The transform, and the methods on spectrograms.

use std::mem::take;
use std::sync::Arc;

use numpy::ndarray::{Array, Array3, ArrayView, Dimension};
use numpy::{Complex32, Element, IntoPyArray, PyArray, PyArray2, PyArray3, PyArray4, PyReadonlyArray};
use numpy::{PyReadonlyArray2, PyReadonlyArray3, PyReadonlyArray4};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use unbraid::{Custom, Fit, Given, Hint, Method, Stft, WindowShape};
use unbraid_cli::embedded::{Separating, parse};

use crate::call::Call;
use crate::errors::checked;
use crate::options::{Keywords, choice, count, hertz, optional_count};

/// The arguments `n_fft`, `hop_length` and `window`.
#[derive(FromPyObject)]
pub struct Transform(f64, Option<f64>, Option<String>);

impl Transform {
    fn stft(&self, py: Python) -> PyResult<Stft> {
        let (size, shape) = (count("n_fft", self.0)?, choice("window", self.2.as_deref(), &WindowShape::NAMES)?);
        let usual = (size as f64 * unbraid::Analysis::default().hop) as usize;
        checked(
            py,
            Stft::new(size, optional_count("hop_length", self.1)?.unwrap_or(usual.max(1)), shape.unwrap_or_default()),
        )
    }
}

#[pyfunction]
pub fn stft<'py>(
    py: Python<'py>,
    audio: PyReadonlyArray2<f32>,
    transform: Transform,
    call: Call,
) -> PyResult<Bound<'py, PyArray3<Complex32>>> {
    let (audio, stft) = (audio.as_array(), transform.stft(py)?);
    Ok(call.run(py, |context| Ok(stft.forward(audio, context)?))?.into_pyarray(py))
}

#[pyfunction]
pub fn istft<'py>(
    py: Python<'py>,
    x: PyReadonlyArray3<Complex32>,
    transform: Transform,
    length: Option<f64>,
    call: Call,
) -> PyResult<Bound<'py, PyArray2<f32>>> {
    let (x, stft) = (x.as_array(), transform.stft(py)?);
    let length = optional_count("length", length)?.unwrap_or(x.dim().2.saturating_sub(1) * stft.hop());
    Ok(call.run(py, |context| Ok(stft.inverse(x, length, context)?))?.into_pyarray(py))
}

#[pyfunction]
pub fn demix<'py>(
    py: Python<'py>,
    demixing: PyReadonlyArray3<Complex32>,
    x: PyReadonlyArray3<Complex32>,
    call: Call,
) -> PyResult<Bound<'py, PyArray3<Complex32>>> {
    let (demixing, x) = (demixing.as_array(), x.as_array());
    Ok(call.run(py, |context| Ok(unbraid::demix(demixing, x, context)?))?.into_pyarray(py))
}

/// What [`Given`] holds, and the caller's functions.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Facts<'py> {
    n_src: Option<f64>,
    ref_mic: Option<f64>,
    rate: Option<f64>,
    transform: Option<Transform>,
    #[pyo3(item("W0"))]
    demixing: Option<PyReadonlyArray3<'py, Complex32>>,
    mixing: Option<PyReadonlyArray3<'py, Complex32>>,
    covariances: Option<PyReadonlyArray4<'py, Complex32>>,
    weights: Option<PyReadonlyArray2<'py, f32>>,
    bases: Option<PyReadonlyArray3<'py, f32>>,
    activations: Option<PyReadonlyArray3<'py, f32>>,
    shares: Option<PyReadonlyArray2<'py, f32>>,
    known: Vec<PyReadonlyArray2<'py, f32>>,
    swap: Vec<(f64, f64, f64, f64)>,
    silent: Vec<(f64, f64, f64)>,
    callback: Option<Py<PyAny>>,
    model: Option<Py<PyAny>>,
    projected: bool,
}

impl Facts<'_> {
    fn hints(&self) -> PyResult<Vec<Hint>> {
        let whole = |value| count("a number in a hint", value);
        let swap =
            |&(a, b, low, high)| Ok(Hint::Swap { sources: [whole(a)?, whole(b)?], bins: whole(low)?..whole(high)? });
        let silent =
            |&(source, first, end)| Ok(Hint::Silent { source: whole(source)?, frames: whole(first)?..whole(end)? });
        self.swap.iter().map(swap).chain(self.silent.iter().map(silent)).collect()
    }
}

pub fn view<'a, T: Element, D: Dimension>(array: &'a Option<PyReadonlyArray<T, D>>) -> Option<ArrayView<'a, T, D>> {
    array.as_ref().map(PyReadonlyArray::as_array)
}

/// A fit that has given up its arrays, and can still make its images.
#[pyclass(module = "unbraid._native", frozen)]
pub struct Solution(Fit);

#[pymethods]
impl Solution {
    fn images<'py>(&self, py: Python<'py>, call: Call) -> PyResult<Bound<'py, PyArray4<Complex32>>> {
        Ok(call.run(py, |context| Ok(self.0.images(context)?))?.into_pyarray(py))
    }
}

/// The fields of Python's `Fit`.
fn fields(py: Python<'_>, mut fit: Fit) -> PyResult<Bound<'_, PyDict>> {
    fn moved<'py, T: Element, D: Dimension>(
        py: Python<'py>,
        array: &mut Option<Array<T, D>>,
    ) -> Option<Bound<'py, PyArray<T, D>>> {
        array.take().map(|array| array.into_pyarray(py))
    }
    let fields = PyDict::new(py);
    fields.set_item("sources", take(&mut fit.sources).into_pyarray(py))?;
    fields.set_item("ref_mic", fit.mic)?;
    fields.set_item("demixing", moved(py, &mut fit.demixing))?;
    fields.set_item("unscaled_demixing", moved(py, &mut fit.unscaled_demixing))?;
    fields.set_item("mixing", moved(py, &mut fit.mixing))?;
    fields.set_item("covariances", moved(py, &mut fit.covariances))?;
    fields.set_item("weights", moved(py, &mut fit.weights))?;
    fields.set_item("bases", moved(py, &mut fit.bases))?;
    fields.set_item("activations", moved(py, &mut fit.activations))?;
    fields.set_item("shares", moved(py, &mut fit.shares))?;
    fields.set_item("cost", take(&mut fit.cost).into_pyarray(py))?;
    fields.set_item("_images", Solution(fit))?;
    Ok(fields)
}

#[pyfunction]
pub fn fit<'py>(
    py: Python<'py>,
    x: PyReadonlyArray3<Complex32>,
    keywords: Keywords,
    mut facts: Facts,
    call: Call,
) -> PyResult<Bound<'py, PyDict>> {
    let method = checked(py, keywords.apply(|options| Ok(parse::<Separating>(options)?.method()?)))?;
    let (callback, model, projected) =
        (facts.callback.take().map(Arc::new), facts.model.take().map(Arc::new), facts.projected);
    let (x, hints, stft) =
        (x.as_array(), facts.hints()?, facts.transform.as_ref().map(|given| given.stft(py)).transpose()?);
    let (sources, mic) = (optional_count("n_src", facts.n_src)?, optional_count("ref_mic", facts.ref_mic)?);
    let (rate, known) =
        (facts.rate.map(hertz).transpose()?, Vec::from_iter(facts.known.iter().map(|known| known.as_array())));
    let spatial = (view(&facts.demixing), view(&facts.mixing), view(&facts.covariances), view(&facts.weights));
    let factors = (view(&facts.bases), view(&facts.activations), view(&facts.shares));

    let fit = call.run_beside(py, |context, caller| {
        let observer = callback.map(|callback| {
            move |fit: Fit| {
                let callback = callback.clone();
                caller.ask(move |py| callback.call1(py, (fields(py, fit)?,)).map(drop))
            }
        });
        let model = model.map(|model| {
            move |powers: Array3<f32>| {
                let model = model.clone();
                caller.ask(move |py| {
                    let weights = model.bind(py).call1((powers.into_pyarray(py),))?;
                    Ok(weights.extract::<PyReadonlyArray3<f32>>()?.as_array().to_owned())
                })
            }
        });
        let (known, mut given) = (Vec::from_iter(known.iter().map(|known| known.view())), Given::default());
        (given.sources, given.mic, given.rate, given.stft) = (sources, mic, rate, stft.as_ref());
        (given.demixing, given.mixing) = (spatial.0.map(|part| part.reborrow()), spatial.1.map(|part| part.reborrow()));
        (given.covariances, given.weights) =
            (spatial.2.map(|part| part.reborrow()), spatial.3.map(|part| part.reborrow()));
        (given.bases, given.activations) =
            (factors.0.map(|part| part.reborrow()), factors.1.map(|part| part.reborrow()));
        (given.shares, given.known, given.hints) = (factors.2.map(|part| part.reborrow()), &known, &hints);
        given.observer = observer.as_ref().map(|observer| observer as _);
        Ok(match (&method, &model) {
            (Method::Iva(iva, _), Some(model)) => {
                let mut custom = Custom::new(model);
                (custom.update, custom.iterations, custom.spare, custom.projected) =
                    (iva.update, iva.iterations, iva.spare, projected);
                custom.fit(x, &given, context)
            }
            _ => method.fit(x, &given, context),
        }?)
    })?;
    fields(py, fit)
}
