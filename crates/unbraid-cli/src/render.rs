//! `unbraid render`

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unbraid::{Canvas, Input};
use unbraid_io::{MarksFile, Names, REMIX};

use crate::recordings::Recording;
use crate::task::{self, PLOT, Task};
use crate::terminal::{self, Host, Terminal};
use crate::words::{counted, describe};

/// Run a saved painting without the editor
///
/// Writes one file for each source of a marks file, with the same samples as the editor's export.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unbraid render interview.wav.marks.json")]
pub struct Arguments {
    /// A marks file, saved by `unbraid edit` or written by hand
    #[arg(value_name = "MARKS.json")]
    marks: PathBuf,
    /// Write only remix.wav: the sources that are not muted, at their gains
    #[arg(long)]
    remix: bool,
    /// Also draw the input and the outputs
    #[arg(long)]
    plot: bool,
    #[command(flatten)]
    files: task::Files,
    #[command(flatten)]
    terminal: terminal::Options,
}

pub fn run(arguments: &Arguments, host: Host) -> Result<Value> {
    let Arguments { marks: path, remix, plot, files, .. } = arguments;
    let (terminal, marks) = (Terminal::new(&arguments.terminal, host)?, MarksFile::read(path)?);
    let recording =
        Recording { files: vec![marks.audio_path(path)], folder: files.output.join(Names::of_painting(path)) };
    let (options, protected) = (task::Options::whole(files.clone()), [path.canonicalize()?]);
    let names = if *remix {
        vec![options.format().file_name(REMIX)]
    } else {
        Names::of_sources(&marks.sources, options.format())
    };
    let mut task = Task::new(&recording, &options, &protected, &terminal.context);
    let (mut outputs, inputs) = task.begin(names.iter().map(String::as_str).chain(plot.then_some(PLOT)))?;
    let (input, mut tracks) = (&inputs[0] as &dyn Input, task.tracks(&outputs, &inputs));
    let gains = remix.then(|| Vec::from_iter(marks.sources.iter().map(|source| source.factor())));
    let done = Canvas::render(input, &marks.painting, gains.as_deref(), &mut tracks, task.context);
    done.with_context(|| format!("cannot render {}", path.display()))?;

    let picture = plot.then(|| task.picture(input)).transpose()?;
    let written = task.add(&mut outputs, names.iter().cloned().zip(tracks.close()?).collect(), picture)?;
    task.commit(outputs, [PLOT], &written)?;

    let (count, from) = (marks.painting.marks.len(), describe(&recording.files, input.shape()));
    let summary = format!(
        "Rendered {} on {from} in {:.2} s:\n{}",
        counted(count, "mark"),
        task.elapsed(),
        written.lines(|_| String::new())
    );
    let json = written.add_to(json!({"method": marks.header()["method"], "marks": count}), "sources", names.len());
    let outcome = task.outcome(summary, input.shape(), &[], json);
    terminal.report(outcome)
}
