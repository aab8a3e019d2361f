//! Runs a command on one recording, or on many at once.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use anyhow::{Result, bail};
use serde_json::{Value, json};
use unbraid_io::Problem;

use crate::recordings::{self, Joining, Recording};
use crate::task::{Options, Outcome, Task};
use crate::terminal::{Terminal, explain, problem_of};
use crate::words::counted;

/// A batch went on past some bad recordings.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Failures {
    message: String,
    /// The JSON of the whole batch.
    pub report: Value,
}

/// What a command does with each recording.
pub trait Work: Sync {
    /// The file that is there only if all of a recording's files are.
    fn first_file(&self, recording: &Recording) -> String;

    fn run(&self, task: &mut Task) -> Result<Outcome>;
}

/// `others` are the further files that the command reads.
pub fn run(
    work: &impl Work,
    (inputs, joining): (&[PathBuf], Joining),
    others: &[PathBuf],
    options: &Options,
    terminal: Terminal,
) -> Result<Value> {
    let recordings = recordings::find(inputs, joining, &options.files.output, &terminal.context)?;
    let read = recordings.iter().flat_map(|recording| &recording.files).chain(others);
    let protected: Vec<PathBuf> = read.filter_map(|path| path.canonicalize().ok()).collect();
    let one = |recording: &Recording| -> Result<Option<Outcome>> {
        let share = terminal.share(recordings.len());
        if options.skip_existing && recording.folder.join(work.first_file(recording)).is_file() {
            return Ok(None);
        }
        work.run(&mut Task::new(recording, options, &protected, &share.context)).map(Some)
    };
    let skipped = |recording: &Recording| Outcome {
        summary: format!("Skipped {}: {} has its files\n", recording.files[0].display(), recording.folder.display()),
        json: json!({"inputs": recording.names(), "skipped": true}),
        notes: Vec::new(),
    };
    // A folder's JSON has one shape, however many recordings it holds.
    if let ([recording], false) = (&recordings[..], terminal.json && inputs.iter().any(|input| input.is_dir())) {
        let outcome = one(recording)?.unwrap_or_else(|| skipped(recording));
        return terminal.report(outcome);
    }

    // A folder that cannot be written to would fail every recording.
    let _kept_until_the_end = unbraid_io::Outputs::new(&options.files.output, false, &[])?;
    let (next, results) = (AtomicUsize::new(0), Mutex::new(vec![Value::Null; recordings.len()]));
    let is_rerun = AtomicBool::new(false);
    let worker = || -> Result<()> {
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(recording) = recordings.get(index).filter(|_| terminal.context.check().is_ok()) else {
                return Ok(());
            };
            let json = match one(recording) {
                Ok(outcome) => terminal.show(outcome.unwrap_or_else(|| skipped(recording)))?,
                Err(_) if terminal.context.check().is_err() => return Ok(()),
                Err(error) => {
                    is_rerun.fetch_or(matches!(problem_of(&error), Some(Problem::Exists)), Relaxed);
                    terminal.tell(format_args!("error: {}", explain(&error)));
                    json!({"inputs": recording.names(), "error": explain(&error)})
                }
            };
            results.lock().expect("no worker panics")[index] = json;
        }
    };
    let workers = terminal.context.install(rayon::current_num_threads).min(recordings.len());
    std::thread::scope(|scope| {
        let handles: Vec<_> = (0..workers).map(|_| scope.spawn(worker)).collect();
        handles.into_iter().try_for_each(|handle| handle.join().expect("no worker panics"))
    })?;
    terminal.context.check()?;

    let results = results.into_inner().expect("no worker panics");
    let [failed, skipped] =
        ["error", "skipped"].map(|key| results.iter().filter(|result| result.get(key).is_some()).count());
    let (done, all) = (results.len() - failed - skipped, counted(results.len(), "recording"));
    let summary = format!("{all} in {:.2} s: {done} done, {skipped} skipped, {failed} failed\n", terminal.elapsed());
    let json = json!({"results": results, "done": done, "skipped": skipped, "failed": failed});
    let report = terminal.report(Outcome { summary, json, notes: Vec::new() })?;
    if failed > 0 {
        let advice = if is_rerun.into_inner() && !options.skip_existing {
            "; --skip-existing passes over those that are done"
        } else {
            ""
        };
        bail!(Failures { message: format!("{failed} of {all} failed{advice}"), report });
    }
    Ok(report)
}
