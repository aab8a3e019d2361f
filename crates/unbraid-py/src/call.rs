//! Runs the engine without the GIL, while the calling thread hears signals and runs Python's callbacks.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pyo3::prelude::*;
use unbraid::{Context, Progress};

use crate::errors::raised;
use crate::memory::Working;
use crate::options::optional_count;

/// The time from one look at the signals and the progress to the next.
const POLL: Duration = Duration::from_millis(40);

/// Pools that no call is using.
///
/// Each call has a pool to itself, so a callback can call the engine again. A forked child has none of its parent's
/// threads, so it leaves those pools alone, and rayon's global one is never used. The lock is only taken with the GIL,
/// so no fork finds it held.
static IDLE: Mutex<Vec<(PoolKey, Context)>> = Mutex::new(Vec::new());

/// The process that made a pool, and the size that was asked for.
type PoolKey = (u32, Option<usize>);

/// The arguments `threads` and `progress`.
#[derive(FromPyObject, Default)]
pub struct Call(Option<f64>, Option<Py<PyAny>>);

type Errand = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

/// The way from the working threads back to the calling one.
pub struct Caller(Sender<Errand>);

impl Caller {
    /// Runs Python code on the calling thread. Its exception cancels the call, and is raised once that has ended.
    pub fn ask<T: Send + 'static>(
        &self,
        errand: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> unbraid::Result<T> {
        let (reply, answer) = mpsc::channel();
        let _ = self.0.send(Box::new(move |py| errand(py).map(|value| drop(reply.send(value)))));
        answer.recv().map_err(|_| unbraid::Error::Cancelled)
    }
}

impl Call {
    /// Does `work` on the call's threads.
    pub fn run<T: Send>(&self, py: Python, work: impl FnOnce(&Context) -> anyhow::Result<T> + Send) -> PyResult<T> {
        self.run_beside(py, |context, _| context.install(|| work(context)))
    }

    /// Does it on a thread of its own, from which it may wait for those.
    pub fn run_beside<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Context, &Caller) -> anyhow::Result<T> + Send,
    ) -> PyResult<T> {
        let _working = Working::begin();
        let key = (std::process::id(), optional_count("threads", self.0)?);
        let pool = take_pool(key).map_err(|error| raised(py, &error))?;
        let (cancel, latest) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(None)));
        let mut context = pool.clone().with_cancel(cancel.clone());
        if self.1.is_some() {
            let latest = latest.clone();
            context = context.with_progress(move |progress| *latest.lock().expect("no holder panics") = Some(progress));
        }

        let attend = |py: Python, errand: Option<Errand>| {
            py.check_signals()?;
            let news = latest.lock().expect("no holder panics").take();
            if let (Some(Progress { stage, fraction, .. }), Some(report)) = (news, &self.1) {
                report.call1(py, (stage, fraction))?;
            }
            errand.map_or(Ok(()), |errand| errand(py))
        };
        let (outcome, attended) = py.detach(|| {
            let (errands, inbox) = mpsc::channel();
            std::thread::scope(|scope| {
                let worker = scope.spawn(|| work(&context, &Caller(errands)));
                let attended = loop {
                    let errand = match inbox.recv_timeout(POLL) {
                        Err(RecvTimeoutError::Disconnected) => break Ok(()),
                        other => other.ok(),
                    };
                    if let Err(error) = Python::attach(|py| attend(py, errand)) {
                        cancel.store(true, Relaxed);
                        break Err(error);
                    }
                };
                drop(inbox);
                (worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), attended)
            })
        });
        IDLE.lock().expect("no holder panics").push((key, pool));

        attended?;
        let value = outcome.map_err(|error| raised(py, &error))?;
        self.1.as_ref().map(|report| report.call1(py, ("done", 1.0))).transpose()?;
        Ok(value)
    }
}

fn take_pool(key: PoolKey) -> anyhow::Result<Context> {
    let mut idle = IDLE.lock().expect("no holder panics");
    if let Some(place) = idle.iter().position(|(own, _)| *own == key) {
        return Ok(idle.swap_remove(place).1);
    }
    let threads = match key.1 {
        Some(threads) => NonZeroUsize::new(threads).ok_or(unbraid::Error::Settings("threads must be 1 or more"))?,
        None => std::thread::available_parallelism()?,
    };
    Ok(Context::default().with_threads(threads)?)
}
