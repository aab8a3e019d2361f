//! Why a file could not be read or written.

use std::path::{Path, PathBuf};

const CONVERT: &str = "convert it with `ffmpeg -i INPUT -c:a pcm_f32le OUTPUT.wav`";

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A problem, and the file that has it.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct Error {
    /// The file or folder.
    pub path: PathBuf,
    /// What is wrong.
    pub problem: Problem,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant means")]
pub enum Problem {
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error(transparent)]
    Audio(#[from] unbraid::Error),
    #[error("this is not a file")]
    NotAFile,
    #[error("nothing is piped to standard input")]
    NothingPiped,
    #[error("this is not audio in a format that unbraid reads; if it is audio, {CONVERT}")]
    NotAudio,
    #[error("unbraid cannot read {0}; {CONVERT}")]
    Unsupported(String),
    #[error("this file has no sound track that unbraid reads; if it has sound, {CONVERT}")]
    NoSound,
    #[error("the excerpt starts after the end of the recording, which lasts {0:.3} s")]
    PastTheEnd(f64),
    #[error("cannot keep its samples in {} ({}); set TMPDIR to a folder with room", std::env::temp_dir().display(), .0)]
    Temporary(std::io::Error),
    #[error("cannot write to this folder ({0}); choose another")]
    Unwritable(std::io::Error),
    #[error("the outputs need at least {} MB, but the disk has only {} MB free", needed.div_ceil(1_000_000), free / 1_000_000)]
    NoSpace { needed: u64, free: u64 },
    #[error("FLAC holds at most 8 channels, not {0}; choose a WAV format")]
    TooWideForFlac(usize),
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("this is a safetensors file, but not a dictionary from `unbraid learn`")]
    NotADictionary,
    #[error("this {what} has format version {version}, and this unbraid reads up to {known}; upgrade unbraid")]
    Newer { what: &'static str, version: f64, known: u64 },
    #[error("{0}")]
    Marks(String),
    #[error("this is not a MIDI file")]
    NotMidi,
    #[error("the file already exists")]
    Exists,
    #[error("this is an input, which is never overwritten; choose another output folder")]
    IsInput,
    #[error("an output's name must be a plain file name")]
    NotAName,
    #[error("the name must end in .wav for the formats float, wav24 and wav16, or in .flac for flac and flac16")]
    Ending,
    #[error("an excerpt must start at 0 s or later, and last more than 0 s")]
    Span,
    #[error("cannot draw the picture: {0}")]
    Drawing(String),
}

impl Problem {
    /// This problem, in that file.
    pub fn at(self, path: &Path) -> Error {
        Error { path: path.to_owned(), problem: self }
    }
}

impl From<Error> for unbraid::Error {
    fn from(error: Error) -> Self {
        Self::Access(error.to_string())
    }
}
