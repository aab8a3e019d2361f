//! Keyword arguments as the command's options.

use anyhow::Result;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;
use unbraid_cli::Usage;
use unbraid_cli::embedded::{Setting, Unknown};

/// The keywords that follow other libraries, and the options that they stand for.
const ALIASES: [(&str, &str); 2] = [("n_iter", "iterations"), ("n_components", "bases")];

#[derive(FromPyObject)]
pub enum Value {
    Switch(bool),
    Text(std::ffi::OsString),
}

/// Pairs of a keyword and its value.
#[derive(FromPyObject)]
pub struct Keywords(Vec<(String, Value)>);

impl Keywords {
    /// Does `work` with them as options. A message about those then names the keywords.
    pub fn apply<T>(&self, work: impl FnOnce(&[(String, Setting)]) -> Result<T>) -> Result<T> {
        let option = |(keyword, value): &(String, Value)| {
            let alias = ALIASES.iter().find(|(alias, _)| alias == keyword);
            let setting = match value {
                Value::Switch(on) => Setting::Switch(*on),
                Value::Text(text) => Setting::Text(text.clone()),
            };
            (alias.map_or_else(|| keyword.replace('_', "-"), |(_, name)| (*name).to_owned()), setting)
        };
        work(&self.0.iter().map(option).collect::<Vec<_>>()).map_err(|error| match error.to_string() {
            text if error.is::<Unknown>() => PyTypeError::new_err(self.reworded(&text)).into(),
            text if error.is::<Usage>() => PyValueError::new_err(self.reworded(&text)).into(),
            _ => error,
        })
    }

    /// Puts a keyword in the place of each `--option <VALUE>`.
    fn reworded(&self, message: &str) -> String {
        let reword = |piece: &str| {
            let (name, rest) =
                piece.split_at(piece.find(|c: char| c != '-' && !c.is_alphabetic()).unwrap_or(piece.len()));
            let rest = rest.strip_prefix(" <").and_then(|rest| rest.split_once('>')).map_or(rest, |(_, rest)| rest);
            let given =
                |(alias, option): &&(&str, &str)| *option == name && self.0.iter().any(|(keyword, _)| keyword == alias);
            ALIASES.iter().find(given).map_or(name.trim_start_matches("no-"), |(alias, _)| alias).replace('-', "_")
                + rest
        };
        let mut pieces = message.split("--");
        pieces.next().map(str::to_owned).into_iter().chain(pieces.map(reword)).collect()
    }
}

/// A whole number, which may have come as a float.
pub fn count(keyword: &str, value: f64) -> PyResult<usize> {
    let problem =
        || PyValueError::new_err(format!("{keyword} is {value}, but must be a whole number and not negative"));
    if value >= 0.0 && value.fract() == 0.0 { Ok(value as usize) } else { Err(problem()) }
}

/// [`count`] for an argument that may be left out.
pub fn optional_count(keyword: &str, value: Option<f64>) -> PyResult<Option<usize>> {
    value.map(|value| count(keyword, value)).transpose()
}

/// A sample rate.
#[pyfunction]
pub fn hertz(rate: f64) -> PyResult<u32> {
    Ok(count("rate", rate)?.try_into().unwrap_or(u32::MAX))
}

/// One of the engine's choices by name, if one was given.
pub fn choice<T: Copy>(keyword: &str, given: Option<&str>, choices: &[(&str, T)]) -> PyResult<Option<T>> {
    let find = |given| {
        let names = || choices.iter().map(|(name, _)| format!("'{name}'")).collect::<Vec<_>>().join(", ");
        let problem = || PyValueError::new_err(format!("{keyword} is '{given}', but must be one of {}", names()));
        choices.iter().find(|(name, _)| *name == given).map(|(_, value)| *value).ok_or_else(problem)
    };
    given.map(find).transpose()
}
