//! The engine's errors as Python's exceptions.

use pyo3::exceptions::{PyFileExistsError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use unbraid::Error;
use unbraid_cli::embedded::Failures;
use unbraid_io::Problem;

pyo3::create_exception!(
    unbraid,
    BatchError,
    PyRuntimeError,
    "A batch went on past some bad recordings. `report` has the result or the error of each."
);

/// The exception for an error, with the next step where Python has one.
pub fn raised(py: Python, error: &anyhow::Error) -> PyErr {
    if let Some(raised) = error.downcast_ref::<PyErr>() {
        return raised.clone_ref(py);
    }
    let message = format!("{error:#}");
    if let Some(Failures { report, .. }) = error.downcast_ref() {
        let first = report["results"].as_array().into_iter().flatten().find_map(|result| result["error"].as_str());
        let raised = BatchError::new_err(format!("{message}; the first: {}", first.unwrap_or_default()));
        return from_json(py, report)
            .and_then(|report| raised.value(py).setattr("report", report))
            .err()
            .unwrap_or(raised);
    }
    let file = error.downcast_ref::<unbraid_io::Error>();
    let cause = match file.map(|file| (&file.path, &file.problem)) {
        Some((path, Problem::Io(cause) | Problem::Unwritable(cause) | Problem::Temporary(cause))) => {
            // From a number, Python chooses the subclass, such as `FileNotFoundError`.
            return match cause.raw_os_error() {
                Some(number) => PyOSError::new_err((number, cause.kind().to_string(), path.as_os_str().to_owned())),
                None => PyOSError::new_err(message),
            };
        }
        Some((_, Problem::Exists)) => {
            return PyFileExistsError::new_err(format!("{message}; pass force=True to replace it"));
        }
        Some((_, Problem::NotAFile | Problem::NoSpace { .. })) => return PyOSError::new_err(message),
        Some((_, Problem::Audio(cause))) => Some(cause),
        _ => error.downcast_ref(),
    };
    let advice = match cause {
        Some(Error::Access(_)) => return PyOSError::new_err(message),
        Some(Error::Threads(_)) => return PyRuntimeError::new_err(message),
        Some(Error::Mono | Error::OneUsableChannel(_)) => "; try unbraid.extract or unbraid.paint",
        Some(Error::NoCloseMics) => "; try unbraid.separate",
        Some(Error::TooLong { .. }) => "; use the default method, or a shorter part of the recording",
        _ => "",
    };
    PyValueError::new_err(message + advice)
}

/// [`raised`] for the result of a quick call.
pub fn checked<T>(py: Python, result: Result<T, impl Into<anyhow::Error>>) -> PyResult<T> {
    result.map_err(|error| raised(py, &error.into()))
}

pub fn from_json<'py>(py: Python<'py>, json: &serde_json::Value) -> PyResult<Bound<'py, PyAny>> {
    py.import("json")?.call_method1("loads", (json.to_string(),))
}
