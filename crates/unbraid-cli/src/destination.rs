//! Where a command's files go, and how they are reported.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::{Value, json};
use unbraid::Audio;
use unbraid_io::Outputs;

use crate::terminal::Terminal;

/// The file that `--plot` adds.
pub const PLOT: &str = "spectrograms.png";
/// The file for what belongs to no source.
pub const REST: &str = "rest.wav";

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

/// The files of a recording that was pulled apart.
pub struct Parts {
    pub files: Vec<Written>,
    plot: Option<PathBuf>,
}

impl Parts {
    /// Writes each part under its name. With a `picture`, which is a title, the input in mono and the channel of the parts
    /// to draw, it also writes [`PLOT`].
    pub fn write(
        mut outputs: Outputs,
        parts: &[(&String, &Audio)],
        picture: Option<(String, Audio, usize)>,
        terminal: &mut Terminal,
    ) -> Result<Self> {
        let mut files = Vec::new();
        for (name, part) in parts {
            terminal.advance("writing", 1.0)?;
            files.push(Written::add(&mut outputs, name, part)?);
        }
        let draw = |(title, input, channel): (String, Audio, usize)| -> Result<PathBuf> {
            let monos: Vec<Audio> = parts.iter().map(|(_, part)| part.mono(channel)).collect();
            let panels = parts.iter().zip(&monos).map(|((name, _), mono)| (&name[..], mono));
            let panels: Vec<_> = std::iter::once((&title[..], &input)).chain(panels).collect();
            Ok(outputs.add_bytes(PLOT, &unbraid_io::spectrograms(&panels)?)?)
        };
        let plot = picture.map(draw).transpose()?;
        terminal.commit(outputs)?;
        Ok(Self { files, plot })
    }

    pub fn paths(&self) -> Vec<&Path> {
        self.files.iter().map(|file| &*file.path).chain(self.plot.as_deref()).collect()
    }

    /// A line for each file.
    pub fn lines(&self) -> String {
        Written::lines(&self.files)
            + &self.plot.as_ref().map_or(String::new(), |plot| format!("  {}\n", plot.display()))
    }

    /// Adds the first `count` files to a report under `key`, then the rest and the plot.
    pub fn add_to(&self, mut report: Value, key: &str, count: usize) -> Value {
        report[key] = self.files[..count].iter().map(Written::json).collect();
        report["rest"] = json!(self.files.get(count).map(Written::json));
        report["plot"] = json!(self.plot.as_ref().map(|plot| plot.to_string_lossy()));
        report
    }
}
