//! `unbraid debleed`

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unbraid::{Input, Shape};
use unbraid_io::Names;

use crate::batch::{self, Work};
use crate::recordings::{Joining, Recording};
use crate::task::{self, Outcome, PLOT, Task};
use crate::terminal::{self, Host, Terminal};
use crate::words::{counted, describe};

/// Leave each close microphone with its own source
///
/// Each track keeps its own sound, level, length and timing, and loses what it picked up of the other tracks' sources.
/// The files may come from separate recorders.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid debleed ana.wav ben.wav cy.wav   writes separated/ana/ana.wav, ben.wav and cy.wav
  unbraid debleed band.wav                 writes separated/band/track-1.wav and so on
  unbraid debleed episode/ --format wav24  takes a folder's tracks, and writes 24-bit files")]
pub struct Arguments {
    /// A file for each source, or one multichannel file, or a folder. Several multichannel files are a batch
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Take several multichannel files as one recording, each with one source
    #[arg(long)]
    join: bool,
    #[command(flatten)]
    task: task::Options,
    /// Also draw the spectrograms of the inputs and the outputs
    #[arg(long)]
    plot: bool,
    #[command(flatten)]
    terminal: terminal::Options,
}

pub fn run(arguments: &Arguments, host: Host) -> Result<Value> {
    let joining = if arguments.join { Joining::Always } else { Joining::IfAnyIsMono };
    batch::run(arguments, (&arguments.inputs, joining), &[], &arguments.task, Terminal::new(&arguments.terminal, host)?)
}

impl Arguments {
    fn names(&self, recording: &Recording, channels: usize) -> Vec<String> {
        match &recording.files[..] {
            [_] => (1..=channels).map(|channel| self.task.format().file_name(&format!("track-{channel}"))).collect(),
            files => Names::after(files, self.task.format(), &[]),
        }
    }
}

impl Work for Arguments {
    fn first_file(&self, recording: &Recording) -> String {
        self.names(recording, 1).swap_remove(0)
    }

    fn run(&self, task: &mut Task) -> Result<Outcome> {
        let Recording { files: paths, .. } = task.recording;
        let (mut outputs, files) =
            task.begin(self.names(task.recording, 1).into_iter().chain(self.plot.then(|| PLOT.into())))?;
        let names = self.names(task.recording, files[0].shape().channels);
        names.iter().try_for_each(|name| outputs.check(name).map(drop))?;

        let (inputs, mut tracks) =
            (Vec::from_iter(files.iter().map(|file| file as &dyn Input)), task.tracks(&outputs, &files));
        let report = unbraid::debleed_into(&inputs, &mut tracks, task.context);
        let report = report.with_context(|| format!("cannot clean {}", paths[0].display()))?;
        let timings = task.note_inputs(&report.set_aside, &report.timings);
        let panel = |(index, name): (usize, &String)| {
            (format!("Input of {name}"), if let [only] = inputs[..] { (only, index) } else { (inputs[index], 0) })
        };
        let picture = self.plot.then(|| (names.iter().enumerate().map(panel).collect(), 0));
        let written = task.add(&mut outputs, names.iter().cloned().zip(tracks.close()?).collect(), picture)?;
        task.commit(outputs, [PLOT], &written)?;

        let shape = Shape { channels: inputs.iter().map(|input| input.shape().channels).sum(), ..inputs[0].shape() };
        let lines = written.lines(|track| match report.removed[track] {
            ..-60.0 => ", no bleed found".into(),
            level => format!(", bleed was {:.0} dB down", (-level).max(0.0)),
        });
        let summary = format!(
            "Cleaned {} of {} in {:.2} s:\n{lines}",
            counted(names.len(), "track"),
            describe(paths, shape),
            task.elapsed()
        );
        let mut json = written.add_to(json!({"timings": timings}), "tracks", names.len());
        report.removed.iter().enumerate().for_each(|(track, level)| json["tracks"][track]["removed_db"] = json!(level));
        Ok(task.outcome(summary, shape, &report.doubts, json))
    }
}
