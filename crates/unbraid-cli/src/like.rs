//! The sounds that `--like` names.

use std::path::{Path, PathBuf};

use anyhow::Result;
use unbraid::{Audio, Context, Dictionary, LearnOptions};

use crate::Usage;
use crate::learn::read_sample;
use crate::terminal::Terminal;

/// What is known of one sound.
pub enum Sound {
    /// Its spectra.
    Learned(Dictionary),
    /// A recording of it alone.
    Sample(Audio),
}

impl Sound {
    pub(crate) fn read(path: &Path, terminal: &mut Terminal) -> Result<Self> {
        Ok(match unbraid_io::is_dictionary(path) {
            true => Self::Learned(unbraid_io::read_dictionary(path)?),
            false => Self::Sample(read_sample(path, Default::default(), terminal)?),
        })
    }

    /// Learns those that are samples. `learning` hears how many those are, and a dictionary's window.
    pub fn learn_all(
        sounds: Vec<Self>,
        learning: impl FnOnce(usize, Option<f64>) -> Result<LearnOptions, Usage>,
        context: &Context,
    ) -> Result<Vec<Dictionary>> {
        let window = |sound: &Self| if let Self::Learned(known) = sound { Some(known.window()) } else { None };
        let windows: Vec<f64> = sounds.iter().filter_map(window).collect();
        let learning = learning(sounds.len() - windows.len(), windows.first().copied())?;
        let complete = |sound| match sound {
            Self::Learned(dictionary) => Ok(dictionary),
            Self::Sample(sample) => Ok(unbraid::learn(&[sample], &learning, context)?),
        };
        sounds.into_iter().map(complete).collect()
    }
}

/// [`Sound::learn_all`] for files.
pub fn dictionaries(
    like: &[PathBuf],
    learning: impl FnOnce(usize, Option<f64>) -> Result<LearnOptions, Usage>,
    terminal: &mut Terminal,
) -> Result<Vec<Dictionary>> {
    let sounds = like.iter().map(|path| Sound::read(path, terminal)).collect::<Result<_>>()?;
    Sound::learn_all(sounds, learning, &terminal.context)
}
