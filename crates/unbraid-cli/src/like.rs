//! The sounds that `--like` names.

use std::path::PathBuf;

use anyhow::Result;
use unbraid::{Dictionary, LearnOptions};

use crate::Usage;
use crate::learn::read_sample;
use crate::terminal::Terminal;

/// Reads those that are dictionaries, and learns the others. `learning` hears how many those are, and a dictionary's
/// window.
pub fn dictionaries(
    like: &[PathBuf],
    learning: impl FnOnce(usize, Option<f64>) -> Result<LearnOptions, Usage>,
    terminal: &mut Terminal,
) -> Result<Vec<Dictionary>> {
    let read = |path: &PathBuf| unbraid_io::is_dictionary(path).then(|| unbraid_io::read_dictionary(path)).transpose();
    let saved = like.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let samples = saved.iter().filter(|saved| saved.is_none()).count();
    let learning = learning(samples, saved.iter().flatten().map(Dictionary::window).next())?;
    let complete = |(saved, path): (Option<Dictionary>, &PathBuf)| match saved {
        Some(dictionary) => Ok(dictionary),
        None => Ok(unbraid::learn(&[read_sample(path, Default::default(), terminal)?], &learning, &terminal.context)?),
    };
    saved.into_iter().zip(like).map(complete).collect()
}
