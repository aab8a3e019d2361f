//! Audio source separation that needs no trained network.
//!
//! This crate is the engine: arrays go in and arrays come out. It opens no files and prints nothing; `unbraid-io` reads
//! and writes audio.
//!
//! ```
//! use unbraid::{Audio, Context, SeparateOptions};
//!
//! # let channel = |mic: usize| (0..32_000).map(|n| (n * n * (mic + 2) % 1009) as f32 / 1009.0).collect();
//! # let (left, right): (Vec<f32>, Vec<f32>) = (channel(0), channel(1));
//! let recording = Audio::from_channels(vec![left, right], 16_000)?;
//! let separation = unbraid::separate(&recording, &SeparateOptions::default(), &Context::default())?;
//! for source in &separation.sources {
//!     assert_eq!(source.len(), recording.len());
//! }
//! # Ok::<(), unbraid::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Separate a recording from 2 to 16 microphones | [`separate`] |
//! | Clean the tracks of close microphones | [`debleed`] |
//! | Join the files of separate recorders into one recording | [`Synced`] |
//! | Separate live, block by block | [`Stream`] |
//! | Work on a recording of any length in bounded memory | [`Input`], [`Sink`], [`separate_into`], [`debleed_into`], [`extract_into`], [`stems_into`] |
//! | See levels, and whether a recording can be separated | [`inspect`] |
//! | Run a published method on a spectrogram, with start values and its cost history | [`Ilrma`], [`Iva`], [`Fdica`], [`FastMnmf`], [`Mnmf`], [`EmMnmf`], [`Clustering`], [`Stft`] |
//! | Drive the demixing rules with a source model of your own | [`Custom`] |
//! | Pull out of any recording what sounds like a sample | [`learn`], [`extract`] |
//! | Separate any recording by marks on its spectrogram | [`paint`], and for an editor [`Canvas`] |
//! | Find the notes of a recording, and the sound of each pitch | [`notes`], [`stems`] |
//! | Factorise any matrix by NMF, PCA or ICA | [`matrix`] |
//! | Measure a separation against the true sources | [`score()`] |
//! | Limit threads, show progress or cancel | [`Context`] |
//!
//! Waveforms have shape `(channels, samples)` and spectrograms `(channels, bins, frames)`.

mod context;
mod error;
mod factor;
mod jobs;
mod pairing;
mod random;
mod score;
mod signal;
mod simd;
mod spatial;

pub use context::{Context, MAX_THREADS, Progress};
pub use error::{Error, Result};
pub use factor::Penalty;
pub use jobs::{
    Analysis, Canvas, Clustering, Custom, Debleeding, Dictionary, Doubt, Draft, EmMnmf, ExtractMethod, ExtractOptions,
    Extraction, FastMnmf, Fdica, Fit, Given, Grid, Height, Hint, Ilrma, Inspection, Iva, Known, Law, Layers,
    LearnOptions, MAX_SOUNDS, Mark, Method, Mic, Mnmf, Note, NoteMethod, NoteOptions, PaintMethod, Painting, Point,
    Reach, Region, Report, SeparateOptions, Separation, SetAside, Start, Stem, Stream, StreamOptions, Supervised,
    Synced, Timing, Transcription, Weighing, debleed, debleed_into, demix, extract, extract_into, inspect, learn,
    matrix, notes, paint, separate, separate_into, stems, stems_into,
};
pub use ndarray;
pub use num_complex::Complex32;
pub use score::{Improvement, MAX_TRUTH_CHANNELS, Score, ScoreOptions, Signal, score};
pub use signal::{Audio, Input, Overview, Shape, Sink, Stft, WindowShape};
pub use simd::MAX_CHANNELS;
pub use spatial::{Distribution, Solver, Spare, Update};
