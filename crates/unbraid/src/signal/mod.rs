//! Audio and its short-time Fourier transform.

mod audio;
mod stft;
mod sums;
mod tiles;

pub use audio::Audio;
pub use stft::{Stft, WindowShape};
pub(crate) use sums::{energy, sum_over};
pub(crate) use tiles::{Tile, Tiles};
