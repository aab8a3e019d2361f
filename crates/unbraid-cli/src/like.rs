//! The sounds that `--like` names.

use std::path::PathBuf;

use anyhow::Result;
use unbraid::{Dictionary, LearnOptions};

use crate::Usage;
use crate::learn::read_sample;
use crate::terminal::Terminal;

/// Reads those that are dictionaries, and learns the others. `learning` hears how many those are, and a dictionary's window.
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
        None => Ok(unbraid::learn(&[read_sample(path, terminal)?], &learning, &terminal.context)?),
    };
    saved.into_iter().zip(like).map(complete).collect()
}

/// Each sound's file is named after its sample. Names that would collide, even only in case, with each other or with
/// those that are `taken` get a number.
pub fn file_names(samples: &[PathBuf], taken: &[String]) -> Vec<String> {
    let mut names = taken.to_vec();
    for sample in samples {
        let stem = sample.file_stem().unwrap_or_default().to_string_lossy();
        let mut candidates =
            (1..).map(|number| if number == 1 { format!("{stem}.wav") } else { format!("{stem}-{number}.wav") });
        let name = candidates.find(|name| names.iter().all(|taken| taken.to_lowercase() != name.to_lowercase()));
        names.extend(name);
    }
    names.split_off(taken.len())
}
