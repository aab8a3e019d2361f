//! Reads audio files. The content decides the format, not the name.

mod decode;
mod mp4;
mod opus;
mod pcm;
mod wav;

use std::fs::File;
use std::io::{IsTerminal, Read, Seek};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use unbraid::ndarray::{Array2, ArrayViewMut2, Axis};
use unbraid::{Audio, Context, Input, Shape};
use waveadapter::metadata::Bext;

use self::pcm::Pcm;
use crate::{Problem, Result};

/// The samples of each channel that one thread reads at a time.
const PIECE: usize = 1 << 17;

/// A part of a recording, in seconds. The default is all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    /// Where it begins.
    pub start: f64,
    /// How long it lasts at most.
    pub duration: Option<f64>,
}

impl Span {
    fn samples(&self, rate: u32) -> std::ops::Range<u64> {
        let count = |seconds: f64| (seconds * f64::from(rate)).round() as u64;
        count(self.start)..count(self.start).saturating_add(self.duration.map_or(u64::MAX, count))
    }
}

/// Where and when a broadcast WAV was recorded, by which an editor puts it in its place.
#[derive(Clone, Debug)]
pub struct Stamp(pub(crate) Bext);

impl Stamp {
    /// The first sample's place, in samples since midnight.
    pub fn time_reference(&self) -> u64 {
        self.0.time_reference
    }
}

/// An open audio file, which jobs read piece by piece. Full scale is 1.
///
/// A WAV file is read in place. Anything else is decoded once, into a nameless file in the system's temporary folder.
pub struct AudioFile {
    path: PathBuf,
    pcm: Pcm,
    format: String,
    cut_short: bool,
    stamp: Option<Stamp>,
}

impl AudioFile {
    /// Opens a part of a file or a named pipe. The path `-` is standard input. The context can cancel the decoding.
    pub fn open(path: &Path, span: Span, context: &Context) -> Result<Self> {
        let open = || {
            if !(span.start >= 0.0 && span.duration.is_none_or(|duration| duration > 0.0)) {
                return Err(Problem::Span);
            }
            let mut file = seekable(path)?;
            let opened = match wav::open(&mut file, span)? {
                Some(opened) => opened,
                None => decode::open(file, span, context)?,
            };
            opened.pcm.shape.check()?;
            Ok(Self { path: path.to_owned(), ..opened })
        };
        open().map_err(|problem: Problem| problem.at(path))
    }

    /// All samples. The context lends its threads, and can cancel the reading.
    pub fn read_whole(&self, context: &Context) -> Result<Audio> {
        let Shape { channels, samples, rate } = self.shape();
        let mut whole = Array2::zeros((channels, samples));
        let pieces: Vec<_> = whole.axis_chunks_iter_mut(Axis(1), PIECE).enumerate().collect();
        let fill = |(index, piece)| context.check().and_then(|()| self.fill(index * PIECE, piece));
        let filled = context.install(|| pieces.into_par_iter().try_for_each(fill));
        filled.and_then(|()| Audio::new(whole, rate)).map_err(|error| Problem::from(error).at(&self.path))
    }

    /// The container and the coding, such as `WAV, 24-bit`.
    pub fn format(&self) -> &str {
        &self.format
    }

    /// Whether the file ended before the length that its header gives. It then has all that was there.
    pub fn is_cut_short(&self) -> bool {
        self.cut_short
    }

    /// The time stamp of the part that was opened, if this is a broadcast WAV.
    pub fn stamp(&self) -> Option<&Stamp> {
        self.stamp.as_ref()
    }
}

impl Input for AudioFile {
    fn shape(&self) -> Shape {
        self.pcm.shape
    }

    fn fill(&self, start: usize, block: ArrayViewMut2<f32>) -> unbraid::Result<()> {
        self.pcm.fill(start, block).map_err(|error| Problem::from(error).at(&self.path).into())
    }
}

/// Reads a whole audio file into memory. Of one that is cut short, it gives what is there.
pub fn read(path: &Path) -> Result<Audio> {
    let context = &Context::default();
    AudioFile::open(path, Span::default(), context)?.read_whole(context)
}

/// Opens a file that is neither a folder nor a device.
pub(crate) fn regular(path: &Path) -> std::result::Result<File, Problem> {
    if path.metadata()?.is_file() { Ok(File::open(path)?) } else { Err(Problem::NotAFile) }
}

/// The file, or a temporary copy of what comes through a pipe.
fn seekable(path: &Path) -> std::result::Result<File, Problem> {
    let spool = |pipe: &mut dyn Read| -> std::io::Result<File> {
        let mut copy = tempfile::tempfile()?;
        std::io::copy(pipe, &mut copy)?;
        copy.rewind().map(|()| copy)
    };
    let file = match path.to_str() {
        Some("-") if std::io::stdin().is_terminal() => return Err(Problem::NothingPiped),
        Some("-") => spool(&mut std::io::stdin()).map_err(Problem::Temporary)?,
        #[cfg(unix)]
        _ if std::os::unix::fs::FileTypeExt::is_fifo(&path.metadata()?.file_type()) => {
            spool(&mut File::open(path)?).map_err(Problem::Temporary)?
        }
        _ => regular(path)?,
    };
    if file.metadata()?.len() == 0 { Err(unbraid::Error::Empty.into()) } else { Ok(file) }
}
