//! The marks with their history. Every change is in the marks file before the page hears of it.

use std::collections::VecDeque;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use unbraid::{Canvas, Shape};
use unbraid_io::{MarksFile, Outputs};

use crate::edits::{self, Edit};

/// The most steps that are remembered.
const HISTORY: usize = 200;

pub struct Document {
    pub marks: MarksFile,
    /// Counts the changes.
    pub revision: u64,
    path: PathBuf,
    /// What the file held when it was last read or written, if it was there.
    on_disk: Option<MarksFile>,
    before: VecDeque<MarksFile>,
    undone: Vec<MarksFile>,
}

impl Document {
    /// The marks file need not exist yet. It is made by the first change.
    pub fn new(path: &Path, marks: MarksFile) -> Result<Self> {
        let (on_disk, marks) = (read(path)?, edits::coloured(marks));
        Ok(Self { marks, revision: 0, path: path.to_owned(), on_disk, before: VecDeque::new(), undone: Vec::new() })
    }

    /// Makes a change and saves it, or else leaves everything as it was.
    pub fn edit(&mut self, edit: &Edit, shape: Shape) -> Result<()> {
        self.take_in_other_writers(shape)?;
        let new = match (edit, self.before.back(), self.undone.last()) {
            (Edit::Undo, Some(marks), _) | (Edit::Redo, _, Some(marks)) => marks.clone(),
            _ => edits::applied(edit, &self.marks)?,
        };
        if new == self.marks {
            return Ok(());
        }
        Canvas::check(shape, &new.painting)?;
        self.save(&new).context("the change could not be saved, so it was not made")?;
        match edit {
            Edit::Undo => {
                self.before.pop_back();
                self.undone.push(std::mem::replace(&mut self.marks, new));
            }
            Edit::Redo => {
                self.undone.pop();
                self.advance(new);
            }
            _ => {
                self.undone.clear();
                self.advance(new);
            }
        }
        self.revision += 1;
        Ok(())
    }

    pub fn can_undo(&self) -> bool {
        !(self.before.is_empty() && self.marks.painting.marks.is_empty())
    }

    pub fn can_redo(&self) -> bool {
        !self.undone.is_empty()
    }

    fn advance(&mut self, new: MarksFile) {
        if self.before.len() == HISTORY {
            self.before.pop_front();
        }
        self.before.push_back(std::mem::replace(&mut self.marks, new));
    }

    /// A text editor or a second server may have changed the file. That becomes a step of its own, and is not overwritten.
    fn take_in_other_writers(&mut self, shape: Shape) -> Result<()> {
        let found = read(&self.path).context("the marks file was changed from outside; mend or remove it")?;
        if let Some(marks) = found.filter(|marks| self.on_disk.as_ref() != Some(marks)) {
            ensure!(marks.audio == self.marks.audio, "{} now belongs to another recording", self.path.display());
            Canvas::check(shape, &marks.painting)?;
            let new = edits::coloured(self.on_disk.insert(marks).clone());
            if new != self.marks {
                self.advance(new);
                (self.undone, self.revision) = (Vec::new(), self.revision + 1);
            }
        }
        Ok(())
    }

    fn save(&mut self, marks: &MarksFile) -> Result<()> {
        // A link stays a link.
        let path = self.path.canonicalize().unwrap_or(self.path.clone());
        let name = path.file_name().and_then(|name| name.to_str()).context("its name is not Unicode text")?;
        let mut outputs = Outputs::new(path.parent().unwrap_or(&path), true, &[])?;
        outputs.add_bytes(name, &marks.to_bytes()?)?;
        outputs.finish()?;
        self.on_disk = Some(marks.clone());
        Ok(())
    }
}

/// A marks file, if there is one.
pub fn read(path: &Path) -> Result<Option<MarksFile>> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        _ => Ok(Some(MarksFile::read(path)?)),
    }
}
