//! Where a command's files go, and how they are reported.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use unbraid::Audio;
use unbraid_io::Outputs;

/// The file that `--plot` adds.
pub const PLOT: &str = "spectrograms.png";

#[derive(clap::Args)]
pub struct Destination {
    /// Where to make the output folder, which is named after the first input
    #[arg(short, long, value_name = "DIR", default_value = "separated")]
    output: PathBuf,
    /// Replace output files that already exist
    #[arg(short, long)]
    force: bool,
}

impl Destination {
    /// The folder for these inputs, once it is sure that files of these names can be written there.
    pub fn open(&self, inputs: &[PathBuf], names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Outputs> {
        let outputs = Outputs::new(&self.folder(&inputs[0]), self.force, inputs)?;
        for name in names {
            outputs.check(name.as_ref())?;
        }
        Ok(outputs)
    }

    /// A note for each of these files that is there, though this run did not write it.
    pub fn stale(
        &self,
        input: &Path,
        names: impl IntoIterator<Item = impl AsRef<Path>>,
        written: &[&Path],
    ) -> Vec<String> {
        let paths = names.into_iter().map(|name| self.folder(input).join(name));
        let stale = paths.filter(|path| path.exists() && !written.contains(&path.as_path()));
        stale.map(|path| format!("{} is left from an earlier run", path.display())).collect()
    }

    /// It has the input's name without its extension, unless that would be `.` or `..` and so lead elsewhere.
    fn folder(&self, input: &Path) -> PathBuf {
        let stem = input.file_stem().filter(|stem| Path::new(stem).file_name().is_some());
        self.output.join(stem.or(input.file_name()).expect("a file that was read has a name"))
    }
}

/// An audio file that was written.
pub struct Written {
    pub path: PathBuf,
    level: f64,
}

impl Written {
    pub fn add(outputs: &mut Outputs, name: &str, audio: &Audio) -> Result<Self> {
        Ok(Self { path: outputs.add_wav(name, audio)?, level: audio.level() })
    }

    /// A line for each file, with the levels in one column.
    pub fn lines(files: &[Self]) -> String {
        let width = files.iter().map(|file| file.path.to_string_lossy().chars().count()).max().unwrap_or(0);
        files
            .iter()
            .map(|file| format!("  {:width$}  {:6.1} dBFS\n", file.path.to_string_lossy(), file.level))
            .collect()
    }

    pub fn json(&self) -> Value {
        json!({"file": self.path.to_string_lossy(), "level_db": self.level})
    }
}

/// Such as `talk.wav (3.0 s, 2 channels, 48000 Hz)`.
pub fn describe(path: &Path, audio: &Audio) -> String {
    format!(
        "{} ({:.1} s, {}, {} Hz)",
        path.display(),
        audio.seconds(),
        counted(audio.channels(), "channel"),
        audio.rate()
    )
}

/// Such as `1 note` or `2 notes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The channel to draw: the first that is at least half as strong as any.
pub fn liveliest(audio: &Audio) -> usize {
    let levels: Vec<f64> = (0..audio.channels()).map(|channel| audio.mono(channel).level()).collect();
    levels.iter().position(|level| levels.iter().all(|other| other - level <= 6.0)).unwrap_or(0)
}

/// Adds [`PLOT`], with a panel for each title and its audio.
pub fn add_plot(outputs: &mut Outputs, panels: &[(String, Audio)]) -> Result<PathBuf> {
    let picture =
        unbraid_io::spectrograms(&panels.iter().map(|(title, audio)| (&title[..], audio)).collect::<Vec<_>>())?;
    Ok(outputs.add_bytes(PLOT, &picture)?)
}
