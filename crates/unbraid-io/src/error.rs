//! Why a file could not be read or written.

use std::path::{Path, PathBuf};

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
    #[error(
        "this is not audio in a format that unbraid reads (WAV or FLAC); if it is audio, convert it with \
         `ffmpeg -i INPUT -c:a pcm_f32le OUTPUT.wav`"
    )]
    Unsupported,
    #[error("the file is damaged: {0}")]
    Damaged(String),
    #[error("this is a safetensors file, but not a dictionary from `unbraid learn`")]
    NotADictionary,
    #[error("this dictionary has format version {version}, and this unbraid reads up to {known}; upgrade unbraid")]
    Newer { version: f64, known: u64 },
    #[error("this is not a MIDI file")]
    NotMidi,
    #[error("the file already exists")]
    Exists,
    #[error("this is an input, which is never overwritten; choose another output folder")]
    IsInput,
    #[error("an output's name must be a plain file name")]
    NotAName,
    #[error("cannot draw the picture: {0}")]
    Drawing(String),
}

impl Problem {
    pub(crate) fn at(self, path: &Path) -> Error {
        Error { path: path.to_owned(), problem: self }
    }
}
