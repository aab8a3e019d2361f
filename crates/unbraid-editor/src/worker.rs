//! Works out the latest painting in the background, the visible part first. A newer one cancels it.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use serde_json::{Value, json};
use unbraid::{Canvas, Context, Draft, Painting};

use crate::locked;
use crate::studio::Bell;

pub struct Worker {
    state: Mutex<State>,
    wake: Condvar,
    cancel: Arc<AtomicBool>,
    bell: Bell,
}

struct State {
    wanted: Painting,
    /// Whether `draft` or `error` belongs to that painting.
    is_begun: bool,
    draft: Option<Arc<Draft<'static>>>,
    error: Option<String>,
    /// Counts the changes of the result.
    results: u64,
    /// The seconds that the user last looked at.
    focus: Range<f64>,
    /// The progress of a separation from several microphones.
    separated: f64,
    /// Whether spare time may go into analysing the rest of the recording.
    may_prepare: bool,
    is_closed: bool,
}

impl Worker {
    /// The thread ends after [`Self::close`].
    pub fn start(canvas: Arc<Canvas<'static>>, wanted: Painting, context: &Context, bell: Bell) -> Arc<Self> {
        let state = State {
            wanted,
            is_begun: false,
            draft: None,
            error: None,
            results: 0,
            focus: 0.0..f64::MAX,
            separated: 0.0,
            may_prepare: false,
            is_closed: false,
        };
        let worker = Arc::new(Self { state: Mutex::new(state), wake: Condvar::new(), cancel: Arc::default(), bell });
        let (own, context) = (worker.clone(), context.clone().with_cancel(worker.cancel.clone()));
        std::thread::spawn(move || own.run(&canvas, &context));
        worker
    }

    pub fn want(&self, painting: &Painting) {
        let mut state = locked(&self.state);
        if state.wanted != *painting {
            (state.wanted, state.is_begun, state.error, state.separated) = (painting.clone(), false, None, 0.0);
            self.cancel.store(true, Relaxed);
            self.wake.notify_one();
        }
    }

    pub fn look_at(&self, time: Range<f64>) {
        locked(&self.state).focus = time;
    }

    /// Until the first picture is drawn, that has the processor to itself.
    pub fn prepare(&self) {
        locked(&self.state).may_prepare = true;
        self.wake.notify_one();
    }

    pub fn close(&self) {
        locked(&self.state).is_closed = true;
        self.cancel.store(true, Relaxed);
        self.wake.notify_one();
    }

    /// The best result so far, which may be of an earlier painting.
    pub fn draft(&self) -> Option<Arc<Draft<'static>>> {
        locked(&self.state).draft.clone()
    }

    pub fn json(&self) -> Value {
        let state = locked(&self.state);
        let (stage, progress) = match state.draft.as_ref().filter(|_| state.is_begun) {
            _ if state.error.is_some() => ("failed", 0.0),
            Some(draft) if draft.finished() == 1.0 => ("final", 1.0),
            Some(draft) if draft.shows(&state.focus) => ("preview", draft.finished()),
            _ => ("working", state.separated),
        };
        json!({"stage": stage, "progress": progress, "results": state.results, "error": state.error})
    }

    fn run(self: &Arc<Self>, canvas: &Canvas<'static>, context: &Context) {
        let mut is_prepared = false;
        loop {
            let is_idle = |state: &mut State| {
                let is_done = state.error.is_some()
                    || state
                        .draft
                        .as_ref()
                        .is_some_and(|draft| draft.finished() == 1.0 && (is_prepared || !state.may_prepare));
                state.is_begun && is_done && !state.is_closed
            };
            let state = self.wake.wait_while(locked(&self.state), is_idle).unwrap_or_else(PoisonError::into_inner);
            if state.is_closed {
                return;
            }
            self.cancel.store(false, Relaxed);
            let (before, wanted, focus) =
                (state.draft.clone(), (!state.is_begun).then(|| state.wanted.clone()), state.focus.clone());
            drop(state);

            // Whether the result has changed.
            let step = || match (wanted, &before) {
                (Some(wanted), _) => canvas.draft(&wanted, before.as_deref(), &self.reporting(context)).map(|draft| {
                    let (mut state, is_final) = (locked(&self.state), draft.finished() == 1.0);
                    (state.is_begun, state.draft, is_prepared) = (state.wanted == wanted, Some(Arc::new(draft)), false);
                    is_final
                }),
                (None, Some(draft)) if draft.finished() < 1.0 => draft.improve(&focus, context).map(|()| true),
                (None, draft) => draft
                    .iter()
                    .try_for_each(|draft| draft.prepare(context))
                    .map(|()| is_prepared = true)
                    .map(|()| false),
            };
            // Otherwise the page would wait for ever, and not even an undo would be worked on.
            let outcome = catch_unwind(AssertUnwindSafe(step));
            let mut state = locked(&self.state);
            match outcome {
                Ok(Ok(has_changed)) => state.results += u64::from(has_changed),
                _ if self.cancel.load(Relaxed) => continue,
                Ok(Err(error)) => (state.error, state.is_begun) = (Some(error.to_string()), true),
                Err(_) => (state.error, state.is_begun) = (Some("the separation failed".into()), true),
            }
            self.bell.ring();
        }
    }

    fn reporting(self: &Arc<Self>, context: &Context) -> Context {
        let worker = self.clone();
        context.clone().with_progress(move |progress| {
            let mut state = locked(&worker.state);
            if (progress.fraction - state.separated).abs() > 0.02 {
                state.separated = progress.fraction;
                worker.bell.ring();
            }
        })
    }
}
