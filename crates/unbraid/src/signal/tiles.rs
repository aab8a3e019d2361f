//! The engine's layout of a spectrogram: tiles of 16 neighbouring bins, each of which fits in the cache.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{Array3, ArrayView3};
use num_complex::Complex32;
use rayon::prelude::*;

use crate::simd::{ComplexLanes, LANES, Lanes, Matrix, Vector, size, vectorised};

/// All channels and frames of up to [`LANES`] bins. Lanes past the last bin hold zeros.
#[derive(Clone)]
pub(crate) struct Tile {
    /// One row of frames after another, a row for each channel.
    pub values: Vec<ComplexLanes>,
    pub channels: usize,
    pub frames: usize,
    pub bins: usize,
}

impl Tile {
    pub fn zeros(channels: usize, bins: usize, frames: usize) -> Self {
        Self { values: vec![ComplexLanes::default(); channels * frames], channels, frames, bins }
    }

    /// Drops all but the first channels.
    pub fn keep(&mut self, channels: usize) {
        self.values.truncate(channels * self.frames);
        self.channels = channels;
    }

    #[inline(always)]
    pub fn row(&self, channel: usize) -> &[ComplexLanes] {
        &self.values[channel * self.frames..][..self.frames]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, channel: usize) -> &mut [ComplexLanes] {
        &mut self.values[channel * self.frames..][..self.frames]
    }

    /// Multiplies every frame by each bin's matrix, which is stored row by row.
    pub fn transform(&mut self, matrix: &[ComplexLanes]) {
        vectorised!(simd, CAP = self.channels => transform::<_, CAP>(simd, self, matrix));
    }

    /// Multiplies everything by one gain.
    pub fn scale(&mut self, gain: f32) {
        (0..self.channels).for_each(|channel| self.scale_row(channel, gain));
    }

    pub fn scale_row(&mut self, channel: usize, gain: f32) {
        vectorised!(simd => {
            for value in self.row_mut(channel) {
                value.store(value.load(simd) * Vector::splat(simd, gain));
            }
        });
    }

    /// `|x|²`, laid out like the values.
    pub fn powers(&self) -> Vec<Lanes> {
        let mut powers = vec![Lanes::default(); self.values.len()];
        vectorised!(simd => {
            for (power, value) in powers.iter_mut().zip(&self.values) {
                power.store(value.load(simd).power());
            }
        });
        powers
    }
}

#[simd]
fn transform<S: Simd, const CAP: usize>(simd: S, tile: &mut Tile, matrix: &[ComplexLanes]) {
    let (m, frames) = (size::<CAP>(tile.channels), tile.frames);
    let matrix = Matrix::<S, CAP>::load(simd, m, matrix);
    let values = &mut tile.values[..m * frames];
    let mut frame = matrix[0];
    for t in 0..frames {
        for j in 0..m {
            frame[j] = values[j * frames + t].load(simd);
        }
        for i in 0..m {
            values[i * frames + t].store(matrix.dot(&matrix[i], &frame));
        }
    }
}

/// A multichannel spectrogram with at least one bin.
#[derive(Clone)]
pub(crate) struct Tiles(pub Vec<Tile>);

impl Tiles {
    pub fn zeros(channels: usize, bins: usize, frames: usize) -> Self {
        let tile = |index| Tile::zeros(channels, LANES.min(bins - index * LANES), frames);
        Self((0..bins.div_ceil(LANES)).into_par_iter().map(tile).collect())
    }

    /// From shape `(channels, bins, frames)`.
    pub fn from_array(array: ArrayView3<Complex32>) -> Self {
        let (channels, bins, frames) = array.dim();
        let mut tiles = Self::zeros(channels, bins, frames);
        tiles.0.par_iter_mut().enumerate().for_each(|(index, tile)| {
            for (channel, lane) in ndarray::indices((channels, tile.bins)) {
                let bin = array.slice(ndarray::s![channel, index * LANES + lane, ..]);
                tile.row_mut(channel).iter_mut().zip(bin).for_each(|(to, &from)| to.set(lane, from));
            }
        });
        tiles
    }

    /// To shape `(channels, bins, frames)`.
    pub fn to_array(&self) -> Array3<Complex32> {
        let mut values = vec![Complex32::ZERO; self.channels() * self.bins() * self.frames()];
        let bins = self.bins();
        values.par_chunks_mut(self.frames()).enumerate().for_each(|(index, row)| {
            let (channel, bin) = (index / bins, index % bins);
            row.iter_mut().zip(self.0[bin / LANES].row(channel)).for_each(|(to, from)| *to = from.get(bin % LANES));
        });
        Array3::from_shape_vec((self.channels(), bins, self.frames()), values).expect("sized to fit")
    }

    /// A copy of some frames.
    pub fn select(&self, frames: &[usize]) -> Self {
        let of_tile = |tile: &Tile| {
            let values = tile.values.chunks_exact(tile.frames).flat_map(|row| frames.iter().map(|&t| row[t])).collect();
            Tile { values, frames: frames.len(), ..*tile }
        };
        Self(self.0.par_iter().map(of_tile).collect())
    }

    pub fn channels(&self) -> usize {
        self.0[0].channels
    }

    pub fn frames(&self) -> usize {
        self.0[0].frames
    }

    pub fn bins(&self) -> usize {
        self.0.iter().map(|tile| tile.bins).sum()
    }
}
