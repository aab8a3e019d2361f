//! One open recording.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use anyhow::{Context as _, Result, ensure};
use serde_json::{Value, json};
use unbraid::ndarray::{Array2, Axis};
use unbraid::{Canvas, Context, Input};
use unbraid_io::{AudioFile, MarksFile, Names, Outputs, Span};

use crate::document::{self, Document};
use crate::edits::{self, Edit};
use crate::locked;
use crate::picture::Overviews;
use crate::studio::Bell;
use crate::worker::Worker;

/// The most seconds of one request for sound.
const LONGEST_SOUND: f64 = 10.0;
/// The columns of the waveform.
const PEAKS: usize = 2000;

pub struct Session {
    /// Tells the sessions of a run apart.
    pub id: u64,
    pub audio_path: PathBuf,
    pub marks_path: PathBuf,
    /// Where exports go.
    pub folder: PathBuf,
    pub audio: Arc<AudioFile>,
    pub canvas: Arc<Canvas<'static>>,
    pub worker: Arc<Worker>,
    pub overviews: Overviews,
    document: Mutex<Document>,
}

impl Session {
    /// `path` is a marks file, or a recording whose marks are in `kept` or else beside it.
    pub fn open(path: &Path, kept: Option<&Path>, output: &Path, context: &Context, bell: Bell) -> Result<Self> {
        let (audio_path, marks_path, marks) = if MarksFile::is_named_so(path) {
            let marks = MarksFile::read(path)?;
            (marks.audio_path(path), path.to_owned(), marks)
        } else {
            // Marks could not find a pipe again.
            let is_no_file = path == Path::new("-") || (path.exists() && !path.is_file());
            ensure!(!is_no_file, "{}: the editor needs a file", path.display());
            let marks_path = kept.map_or_else(|| MarksFile::beside(path), Path::to_owned);
            let marks = marks_of(path, &marks_path)?;
            (path.to_owned(), marks_path, marks)
        };
        let audio = Arc::new(AudioFile::open(&audio_path, Span::default(), context)?);
        let cannot_edit = |path: &Path| format!("cannot edit {}", path.display());
        Canvas::check(audio.shape(), &marks.painting).with_context(|| cannot_edit(path))?;
        let canvas = Arc::new(Canvas::new(audio.clone(), context).with_context(|| cannot_edit(&audio_path))?);
        // Better now than after the first stroke.
        Outputs::new(marks_path.parent().unwrap_or(&marks_path), true, &[])
            .context("the marks could not be saved; name another file with --marks")?;
        let document = Document::new(&marks_path, marks)?;
        Ok(Self {
            id: bell.ring(),
            folder: output.join(Names::of_painting(&marks_path)),
            worker: Worker::start(canvas.clone(), document.marks.painting.clone(), context, bell),
            overviews: Overviews::default(),
            document: Mutex::new(document),
            audio_path,
            marks_path,
            audio,
            canvas,
        })
    }

    pub fn marks(&self) -> MarksFile {
        locked(&self.document).marks.clone()
    }

    pub fn edit(&self, edit: &Edit) -> Result<()> {
        let mut document = locked(&self.document);
        let done = document.edit(edit, self.audio.shape());
        self.worker.want(&document.marks.painting);
        done
    }

    pub fn json(&self) -> Value {
        let (document, shape) = (locked(&self.document), self.audio.shape());
        let mut json = document.marks.header();
        let own = json!({
            "id": self.id,
            "name": self.audio_path.file_name().unwrap_or_default().to_string_lossy(),
            "marksFile": self.marks_path.to_string_lossy(),
            "folder": self.folder.to_string_lossy(),
            "rate": shape.rate,
            "samples": shape.samples,
            "channels": shape.channels,
            "isCutShort": self.audio.is_cut_short(),
            "revision": document.revision,
            "marks": document.marks.painting.marks.len(),
            "canUndo": document.can_undo(),
            "canRedo": document.can_redo(),
            "work": self.worker.json(),
        });
        own.as_object().into_iter().flatten().for_each(|(key, value)| json[key] = value.clone());
        json
    }

    /// The best remix so far, on one or two channels. With no gains it is the recording itself.
    pub fn sound(&self, samples: Range<usize>, mut gains: Vec<f32>) -> Result<Array2<f32>> {
        let shape = self.audio.shape();
        ensure!(samples.start < samples.end && samples.end <= shape.samples, "those samples are not in the recording");
        ensure!(samples.len() <= shape.samples_in(LONGEST_SOUND), "ask for at most {LONGEST_SOUND} s of sound at once");
        let sound = match self.worker.draft().filter(|_| !gains.is_empty()) {
            Some(draft) => {
                // The draft may be from before a source was added or removed.
                gains.resize(draft.sources(), 0.0);
                draft.remix(samples, &gains)?
            }
            None => self.audio.read(samples)?.into_samples(),
        };
        let side = |first: usize| {
            sound.slice_axis(Axis(0), unbraid::ndarray::Slice::from(first..).step_by(2)).mean_axis(Axis(0))
        };
        let sides: Vec<_> = (0..2.min(shape.channels)).filter_map(side).collect();
        Ok(unbraid::ndarray::stack(Axis(0), &Vec::from_iter(sides.iter().map(|side| side.view())))?)
    }

    /// The largest magnitude in each column of the waveform.
    pub fn peaks(&self) -> Result<Vec<f32>> {
        let (length, size) = (self.audio.shape().samples, self.audio.shape().samples.div_ceil(PEAKS));
        let peak = |start: usize| {
            let piece = self.audio.read(start..length.min(start + size))?;
            Ok(f32::from_bits(piece.samples().fold(0, |peak, sample| peak.max(sample.abs().to_bits()))))
        };
        (0..length).step_by(size).map(peak).collect()
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.worker.close();
    }
}

/// The marks that a recording already has in a file, or else none.
fn marks_of(audio: &Path, path: &Path) -> Result<MarksFile> {
    let real = audio.canonicalize().with_context(|| audio.display().to_string())?;
    let Some(marks) = document::read(path)? else {
        let (folder, name) =
            (|path: &Path| path.with_file_name(".").canonicalize(), audio.file_name().unwrap_or_default());
        // Relative wherever the recording lies in or under the marks' folder, so that the two can move together.
        let whole = folder(audio)?.join(name);
        let name = folder(path).ok().and_then(|folder| whole.strip_prefix(folder).ok()).unwrap_or(&whole);
        return edits::blank(name.to_str().context("the recording's path is not Unicode text; rename it")?);
    };
    let other = marks.audio_path(path);
    ensure!(
        other.canonicalize().is_ok_and(|other| other == real),
        "{} holds the marks of {}; correct its `audio`, or name another file with --marks",
        path.display(),
        other.display()
    );
    Ok(marks)
}
