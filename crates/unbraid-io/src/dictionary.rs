//! Dictionaries as safetensors files.
//!
//! Version 1 has the tensor `bases`, of shape `(bins, count)`, and one metadata key, `unbraid`. That holds JSON with
//! `format`, `version`, `rate`, `window_ms` and `power`. A single key keeps the bytes the same from run to run.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value, json};
use unbraid::Dictionary;
use unbraid::ndarray::Array2;

use crate::{Problem, Result};

const VERSION: u64 = 1;
const KEY: &str = "unbraid";
const TENSOR: &str = "bases";

/// The contents of a dictionary's file.
pub fn dictionary_bytes(dictionary: &Dictionary) -> Vec<u8> {
    let about = json!({
        "format": "dictionary",
        "version": VERSION,
        "rate": dictionary.rate(),
        "window_ms": dictionary.window(),
        "power": dictionary.power(),
    });
    let bases = dictionary.bases();
    let values: Vec<u8> = bases.iter().flat_map(|value| value.to_le_bytes()).collect();
    let tensor = TensorView::new(Dtype::F32, bases.shape().to_vec(), &values).expect("the values fit the shape");
    safetensors::serialize([(TENSOR, tensor)], Some(HashMap::from([(KEY.to_owned(), about.to_string())])))
        .expect("a small header")
}

/// Whether a file is meant to be a dictionary and not audio: it begins like a safetensors file, or is named like one.
pub fn is_dictionary(path: &Path) -> bool {
    let mut start = [0; 9];
    let read = path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok();
    (read && start[4..] == *b"\0\0\0\0{") || path.extension().is_some_and(|extension| extension == "safetensors")
}

/// Reads a dictionary.
pub fn read_dictionary(path: &Path) -> Result<Dictionary> {
    crate::bytes(path).and_then(|bytes| parse(&bytes)).map_err(|problem| problem.at(path))
}

fn parse(bytes: &[u8]) -> std::result::Result<Dictionary, Problem> {
    let damaged = |error: &dyn std::fmt::Display| Problem::Damaged(error.to_string());
    let (_, header) = SafeTensors::read_metadata(bytes).map_err(|error| damaged(&error))?;
    let about = header.metadata().as_ref().and_then(|metadata| metadata.get(KEY)).ok_or(Problem::NotADictionary)?;
    let about: Value = serde_json::from_str(about).map_err(|error| damaged(&error))?;
    if about["format"] != "dictionary" {
        return Err(Problem::NotADictionary);
    }
    let number = |name: &str| about[name].as_f64().ok_or_else(|| damaged(&format_args!("`{name}` is not a number")));
    match number("version")? {
        version if version > VERSION as f64 => {
            return Err(Problem::Newer { what: "dictionary", version, known: VERSION });
        }
        1.0 => {}
        version => return Err(damaged(&format_args!("there is no version {version}"))),
    }

    let tensor =
        SafeTensors::deserialize(bytes).and_then(|file| file.tensor(TENSOR)).map_err(|error| damaged(&error))?;
    let values = match tensor.dtype() {
        Dtype::F32 => tensor.data().as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect(),
        // NumPy's default, for dictionaries that were made in Python.
        Dtype::F64 => tensor.data().as_chunks().0.iter().map(|&value| f64::from_le_bytes(value) as f32).collect(),
        other => return Err(damaged(&format_args!("the bases are {other}, not F32 or F64"))),
    };
    let &[bins, count] = tensor.shape() else { return Err(damaged(&"the bases are not a matrix")) };
    let bases = Array2::from_shape_vec((bins, count), values).map_err(|error| damaged(&error))?;
    Dictionary::new(bases.view(), number("rate")? as u32, number("window_ms")?, number("power")?)
        .map_err(|error| damaged(&error))
}
