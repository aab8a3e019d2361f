//! What all requests share: the open recording, and the way to open another.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio::sync::watch;
use unbraid::{Canvas, Context};
use unbraid_io::{AudioFile, MarksFile, Names, Outputs, Span, stem};

use crate::assets::EXAMPLE;
use crate::locked;
use crate::session::Session;

/// Wakes the pages that wait for news. Its count is the version of the state.
#[derive(Clone, Default)]
pub struct Bell(pub watch::Sender<u64>);

impl Bell {
    /// Returns a number that no ring had before.
    pub fn ring(&self) -> u64 {
        let mut version = 0;
        self.0.send_modify(|count| (*count, version) = (*count + 1, *count + 1));
        version
    }
}

pub struct Studio {
    pub context: Context,
    pub bell: Bell,
    output: PathBuf,
    session: Mutex<Option<Arc<Session>>>,
    /// Held while the state is read, so that a later version never has older news.
    reading: Mutex<()>,
}

impl Studio {
    pub fn new(output: &Path, context: Context) -> Self {
        Self {
            context,
            bell: Bell::default(),
            output: output.to_owned(),
            session: Mutex::default(),
            reading: Mutex::default(),
        }
    }

    pub fn session(&self) -> Result<Arc<Session>> {
        locked(&self.session).clone().context("no recording is open")
    }

    pub fn json(&self) -> Value {
        let _in_turn = locked(&self.reading);
        let version = *self.bell.0.borrow();
        json!({"version": version, "session": self.session().ok().map(|session| session.json())})
    }

    pub fn open(&self, path: &Path, marks: Option<&Path>) -> Result<()> {
        let session = Session::open(path, marks, &self.output, &self.context, self.bell.clone())?;
        *locked(&self.session) = Some(Arc::new(session));
        self.bell.ring();
        Ok(())
    }

    pub fn open_example(&self) -> Result<()> {
        let mut file = NamedTempFile::new()?;
        file.write_all(EXAMPLE.1)?;
        self.open_dropped(EXAMPLE.0, &file)
    }

    /// A browser does not say where a file came from. So it is copied into its output folder, where its marks can find it
    /// again. The same file dropped again opens that copy with its marks.
    pub fn open_dropped(&self, name: &str, file: &NamedTempFile) -> Result<()> {
        let name = Names::safe(name);
        ensure!(
            !MarksFile::is_named_so(name.as_ref()),
            "{name} is a marks file; open it with `unbraid edit`, which can find its recording"
        );
        let audio = AudioFile::open(file.path(), Span::default(), &self.context)
            .map_err(|error| error.problem.at(name.as_ref()))?;
        Canvas::new(Arc::new(audio), &self.context).with_context(|| format!("cannot edit {name}"))?;

        let ending =
            Path::new(&name).extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        let mut names = Names::default();
        loop {
            let name = names.claim(stem(name.as_ref()), &ending).to_string_lossy().into_owned();
            let folder = self.output.join(stem(name.as_ref()));
            let path = folder.join(&name);
            if !folder.exists() {
                let mut outputs = Outputs::new(&folder, false, &[])?;
                outputs.add_copy(&name, file.reopen()?)?;
                outputs.finish()?;
            } else if !(path.is_file() && are_equal(file.reopen()?, File::open(&path)?)?) {
                continue;
            }
            return self.open(&path, None);
        }
    }
}

fn are_equal(a: File, b: File) -> std::io::Result<bool> {
    let [mut a, mut b] = [a, b].map(|file| BufReader::with_capacity(1 << 16, file));
    loop {
        let (own, other) = (a.fill_buf()?, b.fill_buf()?);
        let length = own.len().min(other.len());
        if length == 0 || own[..length] != other[..length] {
            return Ok(own.is_empty() && other.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}
