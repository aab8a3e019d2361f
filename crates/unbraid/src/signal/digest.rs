//! A bounded sample of a long recording.

use ndarray::{Array2, s};

use super::{Audio, Input, energy, in_order};
use crate::Result;

/// The length of a piece, in seconds.
const PIECE: f64 = 2.5;
/// Each piece is the liveliest of so many, so that pauses are passed over.
const CHOICES: usize = 6;

/// About so many seconds, in pieces from all over the recording. One that is no longer is returned whole.
pub(crate) fn digest(input: &dyn Input, seconds: f64) -> Result<Audio> {
    let shape = input.shape();
    if shape.seconds() <= seconds {
        return input.read_all();
    }
    let (size, pieces) = (shape.samples_in(PIECE), (seconds / PIECE) as usize);
    let choices = CHOICES.min(shape.samples / (pieces * size));
    let choose = |piece: usize| {
        let read = |choice: usize| {
            let start = (piece * choices + choice) * (shape.samples - size) / (pieces * choices - 1);
            let audio = input.read(start..start + size)?;
            let varying = |row: &[f32]| energy(row) - super::sum_over(row, row, |x, _| x).powi(2) / size as f64;
            Ok((audio.iter().map(varying).sum::<f64>(), audio))
        };
        let all = (0..choices).map(read).collect::<Result<Vec<_>>>()?;
        Ok((piece, all.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a choice").1))
    };
    let mut samples = Array2::zeros((shape.channels, pieces * size));
    in_order(pieces, choose, |(piece, audio)| {
        samples.slice_mut(s![.., piece * size..(piece + 1) * size]).assign(&audio.samples());
        Ok(())
    })?;
    Audio::new(samples, shape.rate)
}
