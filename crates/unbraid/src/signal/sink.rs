//! Where a job's outputs go, a piece at a time.

use ndarray::{Array2, ArrayView2, s};

use super::{Audio, Shape};
use crate::Result;

/// Takes a job's outputs piece by piece, so that they need not be in memory. A failure is an
/// [`Error::Access`](crate::Error).
pub trait Sink: Send {
    /// Begins another output. They are numbered from 0, in the order of these calls.
    fn open(&mut self, shape: Shape) -> Result<()>;

    /// Continues an output with samples of shape `(channels, samples)`, whose rows are contiguous.
    fn write(&mut self, output: usize, samples: ArrayView2<f32>) -> Result<()>;
}

/// Collects outputs in memory.
#[derive(Default)]
pub(crate) struct Memory(Vec<(Array2<f32>, usize, u32)>);

impl Memory {
    pub fn finish(self) -> Result<Vec<Audio>> {
        self.0.into_iter().map(|(samples, _, rate)| Audio::new(samples, rate)).collect()
    }
}

impl Sink for Memory {
    fn open(&mut self, shape: Shape) -> Result<()> {
        self.0.push((Array2::zeros((shape.channels, shape.samples)), 0, shape.rate));
        Ok(())
    }

    fn write(&mut self, output: usize, samples: ArrayView2<f32>) -> Result<()> {
        let (whole, written, _) = &mut self.0[output];
        whole.slice_mut(s![.., *written..*written + samples.ncols()]).assign(&samples);
        *written += samples.ncols();
        Ok(())
    }
}
