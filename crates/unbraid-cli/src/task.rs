//! One recording's way through a command: its inputs, its outputs, and what is said about them.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context as _, Result};
use rayon::prelude::*;
use serde_json::{Value, json};
use unbraid::{Context, Doubt, Input, SetAside, Shape, Timing};
use unbraid_io::{AudioFile, Channel, Format, Outputs, Track, Tracks};

use crate::options::{Excerpt, one_of};
use crate::recordings::Recording;
use crate::terminal::open;

/// The file that `--plot` adds.
pub const PLOT: &str = "spectrograms.png";
/// The stem of the file for what belongs to no source.
pub const REST: &str = "rest";

#[derive(Clone, clap::Args)]
pub struct Files {
    /// Where to make the output folder, which is named after the first input
    #[arg(short, long, value_name = "DIR", default_value = "separated")]
    pub output: PathBuf,
    /// How to store audio: 32-bit float WAV, or 24-bit or 16-bit WAV or FLAC [default: float]
    #[arg(long, value_parser = one_of(&Format::NAMES))]
    pub format: Option<Format>,
    /// Replace output files that already exist
    #[arg(short, long)]
    force: bool,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct Options {
    #[command(flatten)]
    pub files: Files,
    /// Pass over the recordings that already have their outputs, to resume a batch
    #[arg(long)]
    pub skip_existing: bool,
    #[command(flatten)]
    pub excerpt: Excerpt,
}

impl Options {
    /// For a command that takes one whole recording.
    pub fn whole(files: Files) -> Self {
        Self { files, skip_existing: false, excerpt: Excerpt::default() }
    }

    pub fn format(&self) -> Format {
        self.files.format.unwrap_or_default()
    }
}

/// The titled inputs, and the channel of the tracks to draw.
pub type Picture<'a> = (Vec<(String, Channel<'a>)>, usize);

/// What there is to say about a finished task.
pub struct Outcome {
    pub summary: String,
    pub json: Value,
    pub notes: Vec<String>,
}

pub struct Task<'a> {
    pub recording: &'a Recording,
    pub options: &'a Options,
    pub context: &'a Context,
    /// What the user should know about this recording.
    pub notes: Vec<String>,
    /// The real paths of all files that the command reads.
    protected: &'a [PathBuf],
    /// What the audio was multiplied by, so as not to clip.
    gain: f32,
    started: Instant,
}

/// An audio file that was written.
pub struct Written {
    pub path: PathBuf,
    level: f64,
}

impl<'a> Task<'a> {
    pub fn new(recording: &'a Recording, options: &'a Options, protected: &'a [PathBuf], context: &'a Context) -> Self {
        Self { recording, options, context, notes: Vec::new(), protected, gain: 1.0, started: Instant::now() }
    }

    /// The output folder, once it is sure that files of these names can be written there, and the inputs.
    pub fn begin(&mut self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<(Outputs, Vec<AudioFile>)> {
        let Recording { files, folder } = self.recording;
        let tracks = Shape::check_channels(files.len());
        tracks
            .with_context(|| format!("cannot take {} and the files beside it as one recording", files[0].display()))?;
        let real = folder.canonicalize().ok();
        let within = self.protected.iter().filter(|input| input.parent() == real.as_deref());
        let outputs =
            Outputs::new(folder, self.options.files.force, &within.chain(files).cloned().collect::<Vec<_>>())?;
        names.into_iter().try_for_each(|name| outputs.check(name.as_ref()).map(drop))?;

        let (span, context) = (self.options.excerpt.span(), self.context);
        let opened = context.install(|| files.par_iter().map(|path| open(path, span, context)).collect::<Vec<_>>());
        let (files, notes): (Vec<_>, Vec<_>) = opened.into_iter().collect::<Result<_>>()?;
        self.notes.extend(notes.into_iter().flatten());
        Ok((outputs, files))
    }

    /// A sink whose outputs take the time stamps of these inputs.
    pub fn tracks(&self, outputs: &Outputs, inputs: &[AudioFile]) -> Tracks {
        Tracks::new(outputs, self.options.format(), inputs.iter().map(|input| input.stamp().cloned()).collect())
    }

    /// The picture of a recording that is one file.
    pub fn picture<'b>(&self, input: &'b dyn Input) -> Result<Picture<'b>> {
        let (name, channel) =
            (self.recording.files[0].file_name().unwrap_or_default(), liveliest(input, self.context)?);
        Ok((vec![(format!("Input: {}", name.display()), (input, channel))], channel))
    }

    /// Adds the tracks under their names, and with a `picture` also [`PLOT`].
    pub fn add(
        &mut self,
        outputs: &mut Outputs,
        tracks: Vec<(String, Track)>,
        picture: Option<Picture>,
    ) -> Result<Parts> {
        let draw = |(inputs, channel): Picture| -> Result<Vec<u8>> {
            let files = tracks.iter().map(|(_, track)| track.open()).collect::<Result<Vec<_>, _>>()?;
            let parts = tracks
                .iter()
                .zip(&files)
                .map(|((name, _), file)| (&name[..], (file as &dyn Input, channel.min(file.shape().channels - 1))));
            Ok(unbraid_io::spectrograms(
                &inputs.iter().map(|(title, input)| (&title[..], *input)).chain(parts).collect::<Vec<_>>(),
            )?)
        };
        let picture = picture.map(|picture| self.context.install(|| draw(picture))).transpose()?;
        let mut files: Vec<_> = tracks
            .iter()
            .map(|(name, track)| Written { path: outputs.folder().join(name), level: track.level() })
            .collect();
        self.gain = outputs.add_tracks(tracks, self.options.format(), self.context)?;
        files.iter_mut().for_each(|file| file.level += self.gain_db());
        if self.gain < 1.0 {
            self.notes.push(format!("all outputs were turned down by {:.2} dB, so that none clips", -self.gain_db()));
        }
        Ok(Parts { files, plot: picture.map(|bytes| outputs.add_bytes(PLOT, &bytes)).transpose()? })
    }

    fn gain_db(&self) -> f64 {
        20.0 * f64::from(self.gain).log10()
    }

    /// Gives the files their names, unless the user has interrupted the command. Then notes each of the `usual` files
    /// that is there, though this run did not write it.
    pub fn commit(
        &mut self,
        outputs: Outputs,
        usual: impl IntoIterator<Item = impl AsRef<Path>>,
        written: &Parts,
    ) -> Result<()> {
        self.context.check()?;
        outputs.finish()?;
        let is_new =
            |path: &PathBuf| written.files.iter().map(|file| &file.path).chain(&written.plot).any(|new| new == path);
        let stale = usual
            .into_iter()
            .map(|name| self.recording.folder.join(name))
            .filter(|path| path.exists() && !is_new(path));
        self.notes.extend(stale.map(|path| format!("{} is left from an earlier run", path.display())));
        Ok(())
    }

    /// Notes the channels that were set aside and the tracks that were moved, and returns where all tracks lie.
    pub fn note_inputs(&mut self, set_aside: &[SetAside], timings: &[Timing]) -> Value {
        self.notes.extend(set_aside.iter().map(|channel| format!("{channel}, so it was set aside")));
        let tracks = self.recording.files.iter().map(|file| file.display()).zip(timings);
        let is_in_place = |timing: &Timing| timing.start == 0.0 && timing.drift.abs() < 0.05;
        let reference = tracks
            .clone()
            .find(|(_, timing)| is_in_place(timing))
            .map(|(file, _)| file.to_string())
            .unwrap_or_default();
        for (file, timing) in tracks {
            if !is_in_place(timing) {
                let (start, order) = (timing.start.abs(), if timing.start < 0.0 { "earlier" } else { "later" });
                self.notes.push(format!(
                    "{file} starts {start:.3} s {order} than {reference}, and drifts by {:.1} ppm",
                    timing.drift
                ));
            } else if !timing.is_matched && timings.len() > 1 && set_aside.is_empty() {
                self.notes.push(format!(
                    "{file} shares no clear sound with the other tracks; it is taken to start with them"
                ));
            }
        }
        let json =
            |timing: &Timing| json!({"start": timing.start, "drift_ppm": timing.drift, "matched": timing.is_matched});
        timings.iter().map(json).collect()
    }

    /// Seconds since the task began.
    pub fn elapsed(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Completes a report with what all commands say, and with any doubts.
    pub fn outcome(&mut self, mut summary: String, shape: Shape, doubts: &[Doubt], own: Value) -> Outcome {
        summary.extend(doubts.iter().map(|doubt| format!("  Warning: {doubt}\n")));
        let mut json = json!({
            "inputs": self.recording.names(),
            "rate": shape.rate,
            "channels": shape.channels,
            "samples": shape.samples,
            "gain_db": self.gain_db(),
            "doubts": doubts.iter().map(|doubt| json!({"cause": doubt.name(), "message": doubt.to_string()})).collect::<Value>(),
            "seconds": self.elapsed(),
        });
        own.as_object().into_iter().flatten().for_each(|(key, value)| json[key] = value.clone());
        Outcome { summary, json, notes: std::mem::take(&mut self.notes) }
    }
}

/// The channel to draw: the first that is at least half as strong as any.
pub fn liveliest(input: &dyn Input, context: &Context) -> Result<usize> {
    if input.shape().channels == 1 {
        return Ok(0);
    }
    let levels = unbraid::inspect(input, &context.clone().with_progress(drop))?.levels;
    Ok(levels.iter().position(|level| levels.iter().all(|other| *other <= 2.0 * level)).unwrap_or(0))
}

/// The files of a recording that was pulled apart.
#[derive(Default)]
pub struct Parts {
    pub files: Vec<Written>,
    plot: Option<PathBuf>,
}

impl Written {
    pub fn json(&self) -> Value {
        json!({"file": self.path.to_string_lossy(), "level_db": self.level})
    }
}

impl Parts {
    /// A line for each file, with the levels in one column and then its remark.
    pub fn lines(&self, remark: impl Fn(usize) -> String) -> String {
        let width = self.files.iter().map(|file| file.path.to_string_lossy().chars().count()).max().unwrap_or(0);
        let line = |(index, file): (usize, &Written)| {
            format!("  {:width$}  {:6.1} dBFS{}\n", file.path.to_string_lossy(), file.level, remark(index))
        };
        self.files
            .iter()
            .enumerate()
            .map(line)
            .chain(self.plot.iter().map(|plot| format!("  {}\n", plot.display())))
            .collect()
    }

    /// Adds the first `count` files to a report under `key`, then the rest and the plot.
    pub fn add_to(&self, mut report: Value, key: &str, count: usize) -> Value {
        report[key] = self.files[..count].iter().map(Written::json).collect();
        report["rest"] = json!(self.files.get(count).map(Written::json));
        report["plot"] = json!(self.plot.as_ref().map(|plot| plot.to_string_lossy()));
        report
    }
}
