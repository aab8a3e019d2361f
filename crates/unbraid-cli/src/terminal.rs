//! What all commands share: threads, Ctrl-C, the progress bar, notes and results.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde_json::Value;
use unbraid::{Audio, Context, Error, Input};
use unbraid_io::{AudioFile, Problem, Span};

use crate::Usage;
use crate::task::Outcome;

/// The steps of the bar for each recording.
const STEPS: u64 = 1000;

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

/// The context of a program that runs the command within itself. That program gets the JSON, and nothing is printed.
pub type Host<'a> = Option<&'a Context>;

/// One run's connection to its user. The bar is drawn only on a terminal.
pub struct Terminal {
    pub context: Context,
    pub json: bool,
    quiet: bool,
    is_hosted: bool,
    /// What the user should know about this run.
    pub notes: Vec<String>,
    bar: ProgressBar,
    started: Instant,
}

impl Terminal {
    pub fn new(options: &Options, host: Host) -> Result<Self> {
        let is_hosted = host.is_some();
        let style =
            ProgressStyle::with_template("{msg:>15} [{bar:40}] {percent:>3}%  {elapsed}")?.progress_chars("=> ");
        let bar = if options.quiet || is_hosted { ProgressBar::hidden() } else { ProgressBar::new(STEPS) };
        let bar = bar.with_message("reading").with_style(style).with_finish(ProgressFinish::AndClear);

        let mut context = host.map_or_else(|| interruptible(options.threads), |context| Ok(context.clone()))?;
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
            let bar = bar.clone();
            context = context.with_progress(move |progress| {
                // A batch moves the bar by its shares.
                if bar.length() == Some(STEPS) {
                    bar.set_position((STEPS as f64 * progress.fraction) as u64);
                }
                bar.set_message(progress.stage);
            });
        }
        Ok(Self {
            context,
            json: options.json || is_hosted,
            quiet: options.quiet,
            is_hosted,
            notes: Vec::new(),
            bar,
            started: Instant::now(),
        })
    }

    /// One recording's part of the bar, which has so many.
    pub fn share(&self, recordings: usize) -> Share {
        let (bar, done) = (self.bar.clone(), Arc::new(AtomicU64::new(0)));
        if bar.length() != Some(STEPS * recordings as u64) || recordings == 1 {
            bar.set_length(STEPS * recordings as u64);
            bar.set_position(0);
        }
        let mut share = Share { context: self.context.clone(), bar: bar.clone(), done: done.clone() };
        let whole = self.context.clone();
        let show = move |progress: unbraid::Progress| {
            let now = (STEPS as f64 * progress.fraction) as u64;
            bar.inc(now.saturating_sub(done.fetch_max(now, Relaxed)));
            whole.report(progress.stage, bar.position() as f64 / (STEPS * recordings as u64) as f64);
        };
        if self.is_hosted || !self.bar.is_hidden() {
            share.context = self.context.clone().with_progress(show);
        }
        share
    }

    /// Reads a part of a file into memory.
    pub fn read(&mut self, path: &Path, span: Span) -> Result<Audio> {
        let (file, note) = open(path, span, &self.context)?;
        self.notes.extend(note);
        Ok(file.read_whole(&self.context)?)
    }

    /// Seconds since the command began.
    pub fn elapsed(&self) -> f64 {
        self.started.elapsed().as_secs_f64()
    }

    /// Prints the notes to standard error and the summary to standard output, unless those are unwanted, and returns
    /// the JSON.
    pub fn show(&self, Outcome { summary, mut json, notes }: Outcome) -> Result<Value> {
        for note in notes.iter().filter(|_| !self.quiet) {
            self.tell(format_args!("note: {note}"));
        }
        self.print(if self.json || self.quiet { "" } else { &summary })?;
        json["notes"] = notes.into();
        Ok(json)
    }

    /// Ends with the summary or the JSON object.
    pub fn report(mut self, mut outcome: Outcome) -> Result<Value> {
        self.bar.finish_and_clear();
        outcome.notes.splice(..0, self.notes.drain(..));
        let mut json = self.show(outcome)?;
        json["seconds"] = self.elapsed().into();
        self.print(&if self.json { format!("{json:#}\n") } else { String::new() })?;
        Ok(json)
    }

    /// The same where the summary is the result, which even `--quiet` prints.
    pub fn answer(self, outcome: Outcome) -> Result<Value> {
        self.print(if self.quiet && !self.json { &outcome.summary } else { "" })?;
        self.report(outcome)
    }

    /// [`tell`] above the bar.
    pub fn tell(&self, line: impl Display) {
        if !self.is_hosted {
            self.bar.suspend(|| tell(line));
        }
    }

    fn print(&self, text: &str) -> Result<()> {
        if self.is_hosted { Ok(()) } else { self.bar.suspend(|| print(text)) }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}

/// A context whose progress fills a part of the bar. That part is full once this is dropped.
pub struct Share {
    pub context: Context,
    bar: ProgressBar,
    done: Arc<AtomicU64>,
}

impl Drop for Share {
    fn drop(&mut self) {
        self.bar.inc(STEPS.saturating_sub(self.done.load(Relaxed)));
    }
}

/// A context that Ctrl-C cancels.
pub fn interruptible(threads: Option<NonZeroUsize>) -> Result<Context> {
    let interrupted = Arc::new(AtomicBool::new(false));
    let flag = interrupted.clone();
    ctrlc::set_handler(move || {
        // A second Ctrl-C does not wait for the work to stop.
        if flag.swap(true, Relaxed) {
            std::process::exit(130);
        }
    })?;

    let context = Context::default().with_cancel(interrupted);
    Ok(threads.into_iter().try_fold(context, Context::with_threads).map_err(Usage::from)?)
}

/// Prints to standard output, unless its reader has gone.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints a line to standard error, if there is one to print to.
pub fn tell(line: impl Display) {
    let _ = writeln!(std::io::stderr(), "{line}");
}

/// An audio file, and a note if it is cut short.
pub fn open(path: &Path, span: Span, context: &Context) -> Result<(AudioFile, Option<String>)> {
    let file = AudioFile::open(path, span, context)?;
    let note = format!("{} is cut short; using the {:.1} s that are there", path.display(), file.shape().seconds());
    let is_cut_short = file.is_cut_short();
    Ok((file, is_cut_short.then_some(note)))
}

/// What is wrong with a file, if that is the error.
pub fn problem_of(error: &anyhow::Error) -> Option<&Problem> {
    error.downcast_ref::<unbraid_io::Error>().map(|error| &error.problem)
}

/// An error with its causes, and the next step where the command line has one.
pub fn explain(error: &anyhow::Error) -> String {
    let advice = match (error.downcast_ref(), problem_of(error)) {
        (Some(Error::Mono | Error::OneUsableChannel(_)), _) => {
            "; give a file for each microphone, or try `unbraid extract` or `unbraid edit`"
        }
        (Some(Error::NoCloseMics), _) => "; try `unbraid separate`",
        (Some(Error::TooLong { .. }), _) => "; use the default method, or a shorter part of the recording",
        (_, Some(Problem::Exists)) => "; pass --force to replace it, or choose another place with -o",
        _ => "",
    };
    format!("{error:#}{advice}")
}
