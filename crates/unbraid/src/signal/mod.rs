//! Audio and its short-time Fourier transform.

mod audio;
mod bands;
mod blocks;
mod excerpt;
mod stft;
mod sums;
mod tiles;

pub use audio::Audio;
pub(crate) use bands::{Bands, respace};
pub(crate) use blocks::Blocks;
pub(crate) use excerpt::Excerpt;
pub use stft::{Stft, WindowShape};
pub(crate) use sums::{energy, sum_over};
pub(crate) use tiles::{Tile, Tiles};
