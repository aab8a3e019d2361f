//! What one call runs with: threads, progress reports and cancellation.

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{Error, Result};

/// The most threads that a [`Context`] can have.
pub const MAX_THREADS: usize = 1024;

/// How far a call has come.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// What is being done, such as `"searching"`.
    pub stage: &'static str,
    /// The finished share of the call, roughly, from 0 to 1.
    pub fraction: f64,
}

/// Threads, progress reports and cancellation for a call. None of them changes a result.
///
/// ```
/// use std::sync::{Arc, atomic::AtomicBool};
///
/// let stop = Arc::new(AtomicBool::new(false)); // set it from any thread
/// let context = unbraid::Context::default()
///     .with_threads(2.try_into()?)?
///     .with_cancel(stop.clone())
///     .with_progress(|progress| eprintln!("{}: {:.0}%", progress.stage, 100.0 * progress.fraction));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Default)]
pub struct Context {
    pool: Option<Arc<ThreadPool>>,
    cancel: Arc<AtomicBool>,
    progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
}

impl Context {
    /// Works on a pool of its own with this many threads. The default is rayon's current pool, which uses every core.
    pub fn with_threads(self, threads: NonZeroUsize) -> Result<Self> {
        Error::check_range("threads", threads.get() as f64, 1.0, MAX_THREADS as f64)?;
        let pool = ThreadPoolBuilder::new().num_threads(threads.get()).build();
        Ok(Self { pool: Some(Arc::new(pool.map_err(|error| Error::Threads(error.to_string()))?)), ..self })
    }

    /// Makes calls end with [`Error::Cancelled`] soon after `flag` is set.
    pub fn with_cancel(self, flag: Arc<AtomicBool>) -> Self {
        Self { cancel: flag, ..self }
    }

    /// Calls `report` after every iteration, from any of the working threads.
    pub fn with_progress(self, report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self { progress: Some(Arc::new(report)), ..self }
    }

    /// Runs `work` on this context's threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        match &self.pool {
            Some(pool) => pool.install(work),
            None => rayon::scope(|_| work()),
        }
    }

    /// Fails with [`Error::Cancelled`] if the flag of [`Self::with_cancel`] is set.
    pub fn check(&self) -> Result<()> {
        if self.cancel.load(Relaxed) { Err(Error::Cancelled) } else { Ok(()) }
    }

    /// Reports progress as a job does, for a caller that joins several.
    pub fn report(&self, stage: &'static str, fraction: f64) {
        if let Some(report) = &self.progress {
            report(Progress { stage, fraction });
        }
    }

    /// For inner work whose progress is this part of the call's.
    pub(crate) fn within(&self, span: Range<f64>) -> Self {
        let Some(report) = self.progress.clone() else { return self.clone() };
        self.clone().with_progress(move |Progress { stage, fraction }| {
            report(Progress { stage, fraction: span.start + fraction * (span.end - span.start) });
        })
    }

    /// For inner work that has no share of the progress.
    pub(crate) fn unreported(&self) -> Self {
        Self { progress: None, ..self.clone() }
    }

    /// A stage that can be cancelled, but has no share of the progress.
    pub(crate) fn aside(&self) -> Stage<'_> {
        self.stage("", 1, 0.0..0.0)
    }

    /// Begins a stage that will take `steps` steps, and the call's progress through `span`.
    pub(crate) fn stage(&self, name: &'static str, steps: usize, span: Range<f64>) -> Stage<'_> {
        Stage { context: self, name, span, steps: steps.max(1) as u64, done: AtomicU64::new(0) }
    }
}

/// A part of a call with a known amount of work.
pub(crate) struct Stage<'a> {
    context: &'a Context,
    name: &'static str,
    span: Range<f64>,
    steps: u64,
    done: AtomicU64,
}

impl Stage<'_> {
    /// Reports one more step as done, and fails if the call was cancelled.
    pub fn advance(&self) -> Result<()> {
        let done = self.done.fetch_add(1, Relaxed) + 1;
        if !self.span.is_empty() {
            let share = (done as f64 / self.steps as f64).min(1.0);
            self.context.report(self.name, self.span.start + share * (self.span.end - self.span.start));
        }
        self.check()
    }

    /// Fails if the call was cancelled.
    pub fn check(&self) -> Result<()> {
        self.context.check()
    }

    /// The steps that are done.
    pub fn done(&self) -> usize {
        self.done.load(Relaxed) as usize
    }
}
