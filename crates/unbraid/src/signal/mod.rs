//! Audio, in memory or in pieces, and its short-time Fourier transform.

mod arrays;
mod audio;
mod bands;
mod blocks;
mod declip;
mod digest;
mod excerpt;
mod input;
mod joiner;
mod levels;
mod live;
mod overview;
mod resample;
mod sink;
mod stft;
mod sums;
mod tiles;

pub use audio::Audio;
pub(crate) use audio::stacked;
pub(crate) use bands::{Bands, respace};
pub(crate) use blocks::{Blocks, cross_fade, fade_in};
pub(crate) use declip::declip;
pub(crate) use digest::digest;
pub(crate) use excerpt::Excerpt;
pub use input::{Input, Shape};
pub(crate) use input::{in_order, scan};
pub(crate) use joiner::Joiner;
pub(crate) use levels::Levels;
pub(crate) use live::LiveStft;
pub use overview::Overview;
pub(crate) use resample::{Clock, Resampler};
pub(crate) use sink::Memory;
pub use sink::Sink;
pub use stft::{Stft, WindowShape};
pub(crate) use sums::{all_finite, energy, sum_over};
pub(crate) use tiles::{Tile, Tiles, zeroed};
