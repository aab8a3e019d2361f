//! Why a call failed.

use crate::{Audio, MAX_CHANNELS, SetAside, Signal};

/// The result of a call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a call failed. Fields count channels from 0, and messages from 1.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message says what its variant and fields mean")]
pub enum Error {
    #[error("the audio is empty: it has no samples")]
    Empty,
    #[error("channel {} has a sample that is NaN or infinite at {seconds:.3} s; export the audio again", channel + 1)]
    NotFinite { channel: usize, seconds: f64 },
    #[error("the sample rate is {0} Hz, but must be from {min} to {max} Hz", min = Audio::MIN_RATE, max = Audio::MAX_RATE)]
    Rate(u32),
    #[error("the recording is silent")]
    Silent,
    #[error("the recording is mono, and blind separation needs at least two microphones")]
    Mono,
    #[error("only one channel can be used, and blind separation needs two microphones: {}", list(.0))]
    OneUsableChannel(Vec<SetAside>),
    #[error("the recording is too short: it lasts {seconds:.3} s, and these settings need {needed:.3} s")]
    TooShort { seconds: f64, needed: f64 },
    #[error("the recording is too long for these settings: it lasts {seconds:.0} s, and the limit is {most:.0} s")]
    TooLong { seconds: f64, most: f64 },
    #[error("there is no microphone {}: the recording has {channels} channels", mic + 1)]
    NoSuchMic { mic: usize, channels: usize },
    #[error("microphone {} is silent, so nothing was heard there; choose another", .0 + 1)]
    SilentMic(usize),
    #[error("the recording has {0} usable channels, and at most {MAX_CHANNELS} can be separated; leave some out")]
    TooManyChannels(usize),
    #[error("no microphone is much closer to any source than the others are, so none has a source of its own")]
    NoCloseMics,
    #[error("{setting} is {actual}, but must be from {least} to {most}")]
    OutOfRange { setting: &'static str, actual: f64, least: f64, most: f64 },
    #[error("expected {expected} {what}, but found {actual}")]
    Mismatch { what: &'static str, expected: usize, actual: usize },
    #[error("{what} must have shape {}, not {}", tuple(expected), tuple(actual))]
    Shape { what: &'static str, expected: Vec<usize>, actual: Vec<usize> },
    #[error(
        "the axes seem to be swapped: they must be {wanted}, but the shape is {}; transpose the array",
        tuple(actual)
    )]
    Swapped { wanted: &'static str, actual: Vec<usize> },
    #[error("the audio has a sample that is NaN or infinite")]
    Samples,
    #[error("the spectrogram must be finite, with its largest magnitude from 1e-10 to 1e12; scale it")]
    Spectrogram,
    #[error("the start cannot be used: {0}")]
    Start(&'static str),
    #[error("{method} has no use for {what}")]
    Unused { method: &'static str, what: &'static str },
    #[error("{method} can start from {choices}")]
    NoSuchStart { method: &'static str, choices: String },
    #[error(
        "{method} finds at most one source for each usable channel, and there are {channels} for {sources} sources; \
         the methods auto, fastmnmf, mnmf, em-mnmf and cluster can find more"
    )]
    TooManySources { method: &'static str, sources: usize, channels: usize },
    #[error("the sample is silent, so there is nothing to learn from it")]
    SilentSample,
    #[error("a sample has next to no sound below {highest:.0} Hz, where the recording or another sample ends")]
    AboveRange { highest: f64 },
    #[error("the dictionaries have windows of {0} ms and {1} ms; learn them with the same window")]
    UnlikeWindows(f64, f64),
    #[error("{0} has no notes to learn from, within the keys of a piano and the time of the recording")]
    NoKnownNotes(&'static str),
    #[error("mark {}: `{field}` {problem}", index + 1)]
    Mark { index: usize, field: &'static str, problem: String },
    #[error("the matrix is empty")]
    EmptyMatrix,
    #[error("{what} must be {wanted}, but the entry in row {row}, column {column} (from 0) is {value}")]
    Entry { what: &'static str, wanted: &'static str, row: usize, column: usize, value: f64 },
    #[error("{0}")]
    Settings(&'static str),
    #[error("{asked} components were asked for, but the data varies in only {found} independent ways")]
    TooManyComponents { asked: usize, found: usize },
    #[error("there are {sources} true sources but only {estimates} estimates; give an estimate for each")]
    TooFewEstimates { sources: usize, estimates: usize },
    #[error("{signal} has {actual} {what}, but true source 1 has {expected}")]
    Unlike { signal: Signal, what: &'static str, expected: usize, actual: usize },
    #[error("{0} is silent, so it has no score")]
    SilentSignal(Signal),
    #[error("{0} has a sample that is NaN or infinite")]
    NotFiniteSignal(Signal),
    #[error("the true sources are too much alike to be told apart")]
    Unscorable,
    #[error("{0}")]
    Access(String),
    #[error("cannot start the threads: {0}")]
    Threads(String),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    pub(crate) fn check_range(setting: &'static str, actual: f64, least: f64, most: f64) -> Result<()> {
        (least..=most).contains(&actual).ok_or(Self::OutOfRange { setting, actual, least, most })
    }

    pub(crate) fn check_shape(what: &'static str, expected: &[usize], actual: &[usize]) -> Result<()> {
        if expected == actual {
            Ok(())
        } else {
            Err(Self::Shape { what, expected: expected.into(), actual: actual.into() })
        }
    }

    pub(crate) fn check_equal(what: &'static str, expected: usize, actual: usize) -> Result<()> {
        (expected == actual).ok_or(Self::Mismatch { what, expected, actual })
    }
}

fn tuple(shape: &[usize]) -> String {
    format!("({})", shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", "))
}

fn list(channels: &[SetAside]) -> String {
    channels.iter().map(SetAside::to_string).collect::<Vec<_>>().join("; ")
}
