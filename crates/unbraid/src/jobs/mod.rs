//! What users ask for, built from the layers below.

mod channels;
mod debleed;
mod doubt;
mod extract;
mod inspect;
mod masks;
pub mod matrix;
mod methods;
mod notes;
mod paint;
mod separate;
mod stream;
mod sync;

pub use channels::SetAside;
pub use debleed::{Debleeding, debleed, debleed_into};
pub use doubt::Doubt;
pub use extract::{
    Dictionary, ExtractMethod, ExtractOptions, Extraction, LearnOptions, MAX_SOUNDS, Supervised, extract, extract_into,
    learn,
};
pub use inspect::{Inspection, inspect};
pub use methods::{
    Clustering, Custom, EmMnmf, FastMnmf, Fdica, Fit, Given, Hint, Ilrma, Iva, Law, Mnmf, Start, Weighing, demix,
};
pub use notes::{Known, Note, NoteMethod, NoteOptions, Stem, Transcription, notes, stems, stems_into};
pub use paint::{Canvas, Draft, Grid, Height, Layers, Mark, PaintMethod, Painting, Point, Reach, Region, paint};
pub use separate::{Analysis, Method, Mic, Report, SeparateOptions, Separation, separate, separate_into};
pub use stream::{Stream, StreamOptions};
pub use sync::{Synced, Timing};

use crate::{Error, Result, Shape, Stft, WindowShape};

const MAX_ITERATIONS: usize = 1_000_000;
/// A job that holds a whole recording's spectrogram refuses one that would need more bytes of memory than this.
const MAX_MEMORY: f64 = 10e9;

fn check_iterations(iterations: usize) -> Result<()> {
    Error::check_range("the number of iterations", iterations as f64, 1.0, MAX_ITERATIONS as f64)
}

/// Fails unless the recording fits in memory at `bytes` for each of its sampling instants.
fn check_memory(shape: Shape, bytes: f64) -> Result<()> {
    let (seconds, most) = (shape.seconds(), MAX_MEMORY / (bytes * f64::from(shape.rate)));
    if seconds > most { Err(Error::TooLong { seconds, most }) } else { Ok(()) }
}

/// Hann windows of about so many milliseconds, a quarter of that apart.
fn quarter_hop(window: f64, rate: u32) -> Result<Stft> {
    let size = Stft::fast_size(window, rate);
    Stft::new(size, size / 4, WindowShape::Hann)
}
