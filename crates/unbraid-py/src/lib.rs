//! `unbraid._native`: the engine for the Python package in `python/`, which gives it its public names and documents it.

mod arrays;
mod call;
mod dictionary;
mod errors;
mod files;
mod jobs;
mod matrix;
mod memory;
mod methods;
mod notes;
mod options;
mod stream;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::arrays::check_axes;
    #[pymodule_export]
    use crate::dictionary::{Dictionary, dictionary_in, learn};
    #[pymodule_export]
    use crate::errors::BatchError;
    #[pymodule_export]
    use crate::files::{command, main, read, spectrograms, write, write_all};
    #[pymodule_export]
    use crate::jobs::{debleed, extract, paint, score, separate};
    #[pymodule_export]
    use crate::matrix::{ica, nmf, pca};
    #[pymodule_export]
    use crate::methods::{Solution, demix, fit, istft, stft};
    #[pymodule_export]
    use crate::notes::{notes, piano_roll, stems, write_notes};
    #[pymodule_export]
    use crate::options::hertz;
    #[pymodule_export]
    use crate::stream::Stream;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
