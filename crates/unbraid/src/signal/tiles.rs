//! The engine's layout of a spectrogram: tiles of 16 neighbouring bins, each of which fits in the cache.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{Array, Array3, ArrayView3, ArrayViewMut3, Axis, Dimension, IntoDimension};
use num_complex::Complex32;
use rayon::prelude::*;

use crate::simd::{Complex, ComplexLanes, LANES, Lanes, Matrix, Vector, size, transpose, vectorised};
use crate::{Context, Result};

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
    let mut inputs = [matrix[0]; 2];
    // A large matrix fills the nearest cache, so two frames share each of its entries.
    let paired = if CAP > 4 { frames / 2 * 2 } else { 0 };
    for t in (0..paired).step_by(2) {
        transform_frames::<S, CAP, 2>(&matrix, values, [t, frames], &mut inputs);
    }
    for t in paired..frames {
        transform_frames::<S, CAP, 1>(&matrix, values, [t, frames], &mut inputs);
    }
}

/// Transforms a group of frames from t on. `inputs` is working memory.
#[inline(always)]
fn transform_frames<S: Simd, const CAP: usize, const GROUP: usize>(
    matrix: &Matrix<S, CAP>,
    values: &mut [ComplexLanes],
    [t, frames]: [usize; 2],
    inputs: &mut [[Complex<S>; CAP]; 2],
) {
    let m = matrix.size();
    for j in 0..m {
        for g in 0..GROUP {
            inputs[g][j] = values[j * frames + t + g].load(matrix.simd());
        }
    }
    for i in 0..m {
        let mut sums = [matrix[i][0]; GROUP];
        for g in 0..GROUP {
            sums[g] = matrix[i][0] * inputs[g][0];
        }
        for j in 1..m {
            for g in 0..GROUP {
                sums[g] = sums[g].plus(matrix[i][j], inputs[g][j]);
            }
        }
        for g in 0..GROUP {
            values[i * frames + t + g].store(sums[g]);
        }
    }
}

/// A tile from an array of shape `(channels, bins, frames)`.
#[simd]
fn gather<S: Simd>(simd: S, array: ArrayView3<Complex32>) -> Tile {
    let (channels, bins, frames) = array.dim();
    let (mut tile, mut square) = (Tile::zeros(channels, bins, frames), [ComplexLanes::default(); LANES]);
    for (plane, row) in array.outer_iter().zip(tile.values.chunks_exact_mut(frames)) {
        let Some(bins) = plane.outer_iter().map(|bin| bin.to_slice()).collect::<Option<Vec<_>>>() else {
            for (to, frame) in row.iter_mut().zip(plane.columns()) {
                match frame.to_slice() {
                    Some(bins) => *to = ComplexLanes::pack(simd, bins),
                    None => (0..frame.len()).for_each(|lane| to.set(lane, frame[lane])),
                }
            }
            continue;
        };
        for (first, run) in (0..).step_by(LANES).zip(row.chunks_mut(LANES)) {
            for (lanes, bin) in square.iter_mut().zip(&bins) {
                *lanes = ComplexLanes::pack(simd, &bin[first..]);
            }
            run.copy_from_slice(&turned(simd, &square)[..run.len()]);
        }
    }
    tile
}

/// The reverse of [`gather`].
#[simd]
fn scatter<S: Simd>(simd: S, tile: &Tile, mut array: ArrayViewMut3<Complex32>) {
    let mut values = [Complex32::ZERO; LANES];
    for (channel, mut plane) in array.outer_iter_mut().enumerate() {
        let mut bins: Vec<_> = plane.outer_iter_mut().map(|bin| bin.into_slice().expect("it is contiguous")).collect();
        for (first, run) in (0..).step_by(LANES).zip(tile.row(channel).chunks(LANES)) {
            for (lanes, bin) in turned(simd, run).iter().zip(&mut bins) {
                match bin[first..].first_chunk_mut() {
                    Some(whole) => lanes.unpack(simd, whole),
                    None => {
                        lanes.unpack(simd, &mut values);
                        bin[first..].copy_from_slice(&values[..run.len()]);
                    }
                }
            }
        }
    }
}

/// Exchanges rows and lanes.
#[inline(always)]
fn turned<S: Simd>(simd: S, rows: &[ComplexLanes]) -> [ComplexLanes; LANES] {
    let ([mut re, mut im], mut columns) = ([[Lanes::default(); LANES]; 2], [[Lanes::default(); LANES]; 2]);
    for (i, row) in rows.iter().enumerate() {
        (re[i], im[i]) = (row.re, row.im);
    }
    transpose(simd, &re, &mut columns[0]);
    transpose(simd, &im, &mut columns[1]);
    std::array::from_fn(|i| ComplexLanes { re: columns[0][i], im: columns[1][i] })
}

/// Zeros whose pages are untouched, so that the threads that fill them share the work of mapping them.
pub(crate) fn zeroed<T: bytemuck::Zeroable, D: Dimension>(shape: impl IntoDimension<Dim = D>) -> Array<T, D> {
    let shape = shape.into_dimension();
    Array::from_shape_vec(shape.clone(), bytemuck::zeroed_vec(shape.size())).expect("sized to fit")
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
    pub fn gather(array: ArrayView3<Complex32>, context: &Context) -> Result<Self> {
        let parts: Vec<_> = array.axis_chunks_iter(Axis(1), LANES).collect();
        let tile = |part| context.check().map(|()| vectorised!(simd => gather(simd, part)));
        parts.into_par_iter().map(tile).collect::<Result<_>>().map(Self)
    }

    #[cfg(test)]
    pub fn from_array(array: ArrayView3<Complex32>) -> Self {
        Self::gather(array, &Context::default()).unwrap()
    }

    /// To shape `(channels, bins, frames)`.
    pub fn to_array(&self) -> Array3<Complex32> {
        let mut array = zeroed((self.channels(), self.bins(), self.frames()));
        self.copy_to(array.view_mut());
        array
    }

    /// The same into an array whose frames are contiguous.
    pub fn copy_to(&self, mut array: ArrayViewMut3<Complex32>) {
        let parts: Vec<_> = array.axis_chunks_iter_mut(Axis(1), LANES).collect();
        parts.into_par_iter().zip(&self.0).for_each(|(part, tile)| vectorised!(simd => scatter(simd, tile, part)));
    }

    /// The largest real or imaginary part. It is not finite unless all are.
    pub fn peak(&self) -> f32 {
        // The bits of a magnitude sort as it does, with NaN last.
        let of_tile = |tile: &Tile| {
            vectorised!(_simd => {
                let mut peaks = [0; LANES];
                for ComplexLanes { re, im } in &tile.values {
                    for lane in 0..LANES {
                        peaks[lane] = peaks[lane].max(re[lane].abs().to_bits()).max(im[lane].abs().to_bits());
                    }
                }
                peaks.into_iter().max()
            })
        };
        f32::from_bits(self.0.par_iter().filter_map(of_tile).max().unwrap_or(0))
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
