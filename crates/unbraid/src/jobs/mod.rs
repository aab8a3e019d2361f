//! What users ask for, built from the layers below.

mod methods;
mod separate;

pub use methods::{Fit, Ilrma, Iva, Start};
pub use separate::{Analysis, Method, Mic, SeparateOptions, Separation, SetAside, separate};
