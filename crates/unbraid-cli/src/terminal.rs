//! What all commands share: threads, Ctrl-C, the progress bar, notes and results.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use unbraid::{Audio, Context};
use unbraid_io::Outputs;

use crate::Usage;

#[derive(clap::Args)]
pub struct Options {
    /// Print the result as JSON
    #[arg(long)]
    json: bool,
    /// Show no progress, notes or summary
    #[arg(short, long)]
    quiet: bool,
    /// Work on this many threads; the result is the same [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

/// One run's connection to its user. The bar is drawn only on a terminal.
pub struct Terminal {
    pub context: Context,
    pub json: bool,
    pub quiet: bool,
    /// What the user should know about this run.
    pub notes: Vec<String>,
    bar: ProgressBar,
    interrupted: Arc<AtomicBool>,
    started: Instant,
}

impl Terminal {
    pub fn new(options: &Options) -> Result<Self> {
        let style =
            ProgressStyle::with_template("{msg:>10} [{bar:40}] {percent:>3}%  {elapsed}")?.progress_chars("=> ");
        let bar = if options.quiet { ProgressBar::hidden() } else { ProgressBar::new(1000) };
        let bar = bar.with_style(style).with_finish(ProgressFinish::AndClear);

        let interrupted = Arc::new(AtomicBool::new(false));
        let flag = interrupted.clone();
        ctrlc::set_handler(move || {
            // A second Ctrl-C does not wait for the work to stop.
            if flag.swap(true, Relaxed) {
                std::process::exit(130);
            }
        })?;

        let mut context = Context::default().with_cancel(interrupted.clone());
        if let Some(threads) = options.threads {
            context = context.with_threads(threads).map_err(Usage::from)?;
        }
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
            let bar = bar.clone();
            context = context.with_progress(move |progress| show(&bar, progress.stage, progress.fraction));
        }
        Ok(Self {
            context,
            json: options.json,
            quiet: options.quiet,
            notes: Vec::new(),
            bar,
            interrupted,
            started: Instant::now(),
        })
    }

    /// Shows a stage of the command's own, and fails if the user has interrupted it.
    pub fn advance(&self, stage: &'static str, fraction: f64) -> Result<()> {
        show(&self.bar, stage, fraction);
        if self.interrupted.load(Relaxed) { Err(unbraid::Error::Cancelled.into()) } else { Ok(()) }
    }

    pub fn read(&mut self, path: &Path) -> Result<Audio> {
        self.advance("reading", 0.0)?;
        let recording = unbraid_io::read(path)?;
        if recording.cut_short {
            let seconds = recording.audio.seconds();
            self.notes.push(format!("{} is cut short; using the {seconds:.1} s that are there", path.display()));
        }
        Ok(recording.audio)
    }

    /// Gives the files their names, unless the user has interrupted the command.
    pub fn commit(&self, outputs: Outputs) -> Result<()> {
        self.advance("writing", 1.0)?;
        Ok(outputs.finish()?)
    }

    /// Seconds since the command began.
    pub fn elapsed(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Ends with the summary, or with the JSON object and the keys that every command adds to it.
    pub fn report(self, summary: &str, mut json: Value) -> Result<()> {
        (json["notes"], json["seconds"]) = (self.notes.clone().into(), self.elapsed().into());
        match (self.json, self.quiet) {
            (true, _) => self.finish(&format!("{json:#}\n")),
            (_, true) => self.finish(""),
            _ => self.finish(summary),
        }
    }

    /// Prints the notes to standard error, and the result to standard output.
    pub fn finish(self, result: &str) -> Result<()> {
        self.bar.finish_and_clear();
        for note in self.notes.iter().filter(|_| !self.quiet) {
            Self::tell(format_args!("note: {note}"));
        }
        match std::io::stdout().write_all(result.as_bytes()) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// Prints a line to standard error, if there is one to print to.
    pub fn tell(line: impl Display) {
        let _ = writeln!(std::io::stderr(), "{line}");
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

fn show(bar: &ProgressBar, stage: &'static str, fraction: f64) {
    bar.set_position((1000.0 * fraction) as u64);
    bar.set_message(stage);
}
