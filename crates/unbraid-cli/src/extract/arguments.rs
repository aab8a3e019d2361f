//! The arguments of `unbraid extract`.

use std::path::PathBuf;

use super::Research;
use crate::{task, terminal};

/// Pull out of a recording what sounds like a sample
///
/// One microphone is enough. The sample should hold that instrument, voice or noise alone, recorded in much the same
/// way. A sample of each sound in the recording gives the cleanest result.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid extract duet.wav --like oboe.wav                    writes oboe.wav and rest.wav
  unbraid extract duet.wav --like oboe.wav --like cello.wav   writes oboe.wav and cello.wav")]
pub struct Arguments {
    /// The recording. Several files, or a folder, are a batch
    #[arg(required = true, value_name = "MIX")]
    pub inputs: Vec<PathBuf>,
    /// A sample of a sound, or its dictionary from `unbraid learn`; repeat for each sound
    #[arg(long, required = true, value_name = "SOUND")]
    pub like: Vec<PathBuf>,
    #[command(flatten)]
    pub task: task::Options,
    /// Also draw the spectrograms of the input and the outputs
    #[arg(long)]
    pub plot: bool,
    #[command(flatten)]
    pub terminal: terminal::Options,
    #[command(flatten)]
    pub research: Research,
}
