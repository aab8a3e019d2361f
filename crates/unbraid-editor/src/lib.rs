//! unbraid's painting editor: a server on the loopback address, with its page built in.
//!
//! The server holds the marks, their history and the result. The page only draws, plays and sends edits, so any number of
//! tabs show the same work.

mod assets;
mod document;
mod edits;
mod export;
mod guard;
mod palette;
mod picture;
mod routes;
mod session;
mod studio;
mod worker;

use std::net::{Ipv4Addr, TcpListener};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use unbraid::Context;

use crate::guard::Guard;
use crate::studio::Studio;

/// An editor that has its port, but does not answer yet.
pub struct Editor {
    listener: TcpListener,
    guard: Arc<Guard>,
    studio: Arc<Studio>,
}

impl Editor {
    /// Port 0 takes any free one. Exports and dropped files go into folders under `output`. The context's threads do the
    /// fitting, and its flag stops the editor.
    pub fn bind(port: u16, output: &Path, context: Context) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| format!("cannot listen on port {port}"))?;
        let guard = Arc::new(Guard::new(listener.local_addr()?.port())?);
        Ok(Self { listener, guard, studio: Arc::new(Studio::new(output, context)) })
    }

    /// Opens a recording or a marks file. A recording's marks are kept in the file `marks`, or else beside it.
    pub fn open(&self, path: &Path, marks: Option<&Path>) -> Result<()> {
        self.studio.open(path, marks)
    }

    /// The page's address. Whoever knows it can use the editor.
    pub fn address(&self) -> String {
        self.guard.address()
    }

    /// An address that leads to the page only once. Give this to a browser, whose arguments other users may see.
    pub fn invitation(&self) -> String {
        self.guard.invitation()
    }

    /// Answers until the context is cancelled. Returns the last marks file, if it was ever saved.
    pub fn serve(self) -> Result<Option<PathBuf>> {
        let Self { listener, guard, studio } = self;
        listener.set_nonblocking(true)?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
            // Without this, the end of each answer would wait for the browser's acknowledgement of its start.
            let listener = axum::serve::ListenerExt::tap_io(tokio::net::TcpListener::from_std(listener)?, |stream| {
                let _ = stream.set_nodelay(true);
            });
            tokio::spawn(axum::serve(listener, routes::router(studio.clone(), guard)).into_future());
            while studio.context.check().is_ok() {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            anyhow::Ok(())
        })?;
        Ok(studio.session().ok().map(|session| session.marks_path.clone()).filter(|path| path.exists()))
    }
}

/// No lock is held across anything that can leave its value half changed, so one that saw a panic is still good.
fn locked<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
