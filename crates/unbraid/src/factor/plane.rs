//! A [`Factor`] as a whole spectrogram: a row for each band, and a column for each frame.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{ArrayView2, ArrayViewMut2};

use super::Factor;
use crate::simd::{LANES, Lanes, transpose, vectorised};

/// A new plane, from one vector of each of some planes at a time: `cells!(|a, b| a * b)`.
macro_rules! cells {
    (|$first:ident $(, $other:ident)*| $body:expr) => {{
        let mut out = $crate::factor::Factor::clone(&$first);
        $crate::simd::vectorised!(simd => {
            for (_index, lanes) in out.lanes.iter_mut().enumerate() {
                let $first = lanes.load(simd);
                $(let $other = $other.lanes[_index].load(simd);)*
                lanes.store($body);
            }
        });
        out
    }};
}
pub(crate) use cells;

impl Factor {
    /// From contiguous rows of bands, one for each frame. The bands are filled up with zeros to whole vectors.
    pub fn from_frames(frames: ArrayView2<f32>) -> Self {
        let mut plane = Self::zeros(frames.ncols().next_multiple_of(LANES), frames.nrows());
        for (t, frame) in frames.rows().into_iter().enumerate() {
            let (whole, rest) = frame.to_slice().expect("rows are contiguous").as_chunks::<LANES>();
            for (run, bands) in whole.iter().enumerate() {
                plane.lanes[run * plane.rank + t].copy_from_slice(bands);
            }
            if !rest.is_empty() {
                plane.lanes[whole.len() * plane.rank + t][..rest.len()].copy_from_slice(rest);
            }
        }
        plane
    }

    /// The reverse, for the frames from `first` on.
    pub fn put_frames(&self, first: usize, mut frames: ArrayViewMut2<f32>) {
        for (t, frame) in (first..).zip(frames.rows_mut()) {
            for (run, bands) in frame.into_slice().expect("rows are contiguous").chunks_mut(LANES).enumerate() {
                bands.copy_from_slice(&self.lanes[run * self.rank + t][..bands.len()]);
            }
        }
    }

    /// Smoothed over about so many bands and frames to either side, by a one-pole filter run both ways.
    pub fn blurred(&self, bands: f32, frames: f32) -> Self {
        let across = |mut plane: Self| {
            vectorised!(simd => blur(simd, &mut plane, bands));
            plane.transposed()
        };
        let mut plane = if bands > 0.0 { across(self.transposed()) } else { self.clone() };
        if frames > 0.0 {
            vectorised!(simd => blur(simd, &mut plane, frames));
        }
        plane
    }

    pub fn transposed(&self) -> Self {
        let (mut out, mut square) = (Self::zeros(self.rank, self.len), [Lanes::default(); LANES]);
        vectorised!(simd => {
            for (i, run) in self.runs().enumerate() {
                for (j, columns) in run.chunks(LANES).enumerate() {
                    transpose(simd, columns, &mut square);
                    out.lanes[j * self.len + i * LANES..][..self.rows_in(i)].copy_from_slice(&square[..self.rows_in(i)]);
                }
            }
        });
        out
    }

    /// So many copies of one column.
    pub fn column(values: &[f32], copies: usize) -> Self {
        Self::from_fn(values.len(), 1, |row, _| values[row]).select(&vec![0; copies])
    }

    /// The sum of each row.
    pub fn row_totals(&self) -> Vec<f32> {
        let totals = self.times(&Self::from_fn(1, self.rank, |_, _| 1.0));
        (0..self.len).map(|row| totals.get(row, 0)).collect()
    }

    /// The sum of all entries.
    pub fn total(&self) -> f32 {
        self.row_totals().iter().sum()
    }
}

/// Smooths each row.
#[simd]
fn blur<S: Simd>(simd: S, plane: &mut Factor, width: f32) {
    let kept = (-1.4 / width).exp();
    for row in plane.lanes.chunks_exact_mut(plane.rank) {
        let mut state = row[0].load(simd);
        for step in (0..row.len()).chain((0..row.len()).rev()) {
            // The floor keeps a tail from decaying into denormals.
            state = state.mul_add(kept, row[step].load(simd).mul_add(1.0 - kept, 1e-20));
            row[step].store(state);
        }
    }
}

#[cfg(test)]
mod tests {
    use ndarray::{Array2, ArrayViewMut1};

    use super::*;
    use crate::random::Random;

    fn blur_literally(mut line: ArrayViewMut1<f32>, width: f32) {
        let (kept, mut state) = ((-1.4 / width).exp(), line[0]);
        for step in (0..line.len()).chain((0..line.len()).rev()) {
            state = kept * state + (1.0 - kept) * line[step];
            line[step] = state;
        }
    }

    #[test]
    fn blurring_equals_the_filter_on_each_line() {
        let mut random = Random::new(0);
        let mut frames = Array2::from_shape_simple_fn((37, 48), || random.uniform());
        let mut found = Array2::zeros((30, 41));
        Factor::from_frames(frames.view()).blurred(3.0, 1.5).put_frames(7, found.view_mut());
        frames.rows_mut().into_iter().for_each(|frame| blur_literally(frame, 3.0));
        frames.columns_mut().into_iter().for_each(|band| blur_literally(band, 1.5));
        assert!(found.indexed_iter().all(|((t, f), value)| (value - frames[(t + 7, f)]).abs() < 1e-5));
    }
}
