//! The arguments of `unbraid separate`, and the settings that they stand for.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use unbraid::{Mic, SeparateOptions};

use super::research::Research;
use crate::options::name;
use crate::{Usage, task, terminal};

/// Separate a recording from several microphones into one file for each source
///
/// It needs 2 to 16 microphones that heard the same room at the same time.
/// It cannot split a mixed song into vocals and drums.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid separate meeting.wav                writes separated/meeting/source-1.wav and so on
  unbraid separate left.wav right.wav         takes two mono files as the microphones
  unbraid separate takes/ --skip-existing     separates every recording in a folder
  unbraid separate trio.flac --sources 3      finds three sources, even in stereo
  unbraid separate duet.flac --like oboe.wav  names the source that sounds like the sample
  unbraid separate duet.flac --mic all        keeps each source in stereo")]
pub struct Arguments {
    /// One multichannel file, or a mono file for each microphone, or a folder, or - for standard input. Several
    /// multichannel files are a batch
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    /// How many sources to find [default: one for each microphone; with more than four, as many as are heard]
    #[arg(long, value_name = "N")]
    sources: Option<usize>,
    /// A sample of one source alone, or its dictionary from `unbraid learn`. Its output is named after it. Repeat for
    /// more
    #[arg(long, value_name = "SOUND")]
    pub like: Vec<PathBuf>,
    /// First remove late reverberation, and put it in rest.wav
    #[arg(long)]
    dereverb: bool,
    /// Hear the sources at this microphone, or keep `all` channels [default: the first live one]
    #[arg(long, value_name = "N", value_parser = mic)]
    mic: Option<Mic>,
    /// Take several multichannel files as one recording, not as a batch
    #[arg(long)]
    pub join: bool,
    #[command(flatten)]
    pub task: task::Options,
    /// Also draw the spectrograms of the input and the sources
    #[arg(long)]
    pub plot: bool,
    #[command(flatten)]
    pub terminal: terminal::Options,
    #[command(flatten)]
    pub research: Research,
}

impl Arguments {
    pub fn method_name(&self) -> String {
        name(&self.research.method)
    }

    pub fn settings(&self) -> Result<SeparateOptions, Usage> {
        let mut options = SeparateOptions::with_method(self.research.method()?);
        (options.mic, options.sources, options.dereverb) = (self.mic.unwrap_or_default(), self.sources, self.dereverb);
        options.check_for(self.like.len())?;
        Ok(options)
    }
}

fn mic(text: &str) -> Result<Mic, &'static str> {
    match text.parse::<NonZeroUsize>() {
        Ok(number) => Ok(Mic::Channel(number.get() - 1)),
        Err(_) if text == "all" => Ok(Mic::All),
        Err(_) => Err("give a channel's number, counted from 1, or `all`"),
    }
}
