//! Joins the results of overlapping blocks into whole outputs.

use ndarray::{Array2, s};

use super::blocks::fade_in;
use super::{Shape, Sink};
use crate::Result;

/// The most zeros that are written at once.
const GAP: usize = 1 << 16;

/// Cross-fades blocks that share `overlap` samples with their neighbours, and passes on what is complete. An output
/// that a block lacks is silent there.
pub(crate) struct Joiner<'a> {
    sink: &'a mut dyn Sink,
    shape: Shape,
    fade: Vec<f32>,
    /// For each output, the samples that were passed on, and the faded end of its last block, which follows them.
    outputs: Vec<(usize, Array2<f32>)>,
}

impl<'a> Joiner<'a> {
    /// Opens the first `outputs` at once, so that the sink can fail before the work is done.
    pub fn new(sink: &'a mut dyn Sink, shape: Shape, outputs: usize, overlap: usize) -> Result<Self> {
        let fade = (0..overlap).map(|step| fade_in(step, overlap)).collect();
        let mut joiner = Self { sink, shape, fade, outputs: Vec::new() };
        joiner.open(outputs)?;
        Ok(joiner)
    }

    /// Adds one output of the block that begins at sample `start`.
    pub fn add(&mut self, output: usize, start: usize, mut block: Array2<f32>) -> Result<()> {
        self.open(output + 1)?;
        self.skip_to(output, start)?;
        let is_last = start + block.ncols() == self.shape.samples;
        let complete = block.ncols() - if is_last { 0 } else { self.fade.len() };
        let (written, tail) = &mut self.outputs[output];
        for mut row in block.rows_mut() {
            if start > 0 {
                row.iter_mut().zip(&self.fade).for_each(|(sample, gain)| *sample *= gain);
            }
            row.slice_mut(s![complete..]).iter_mut().zip(&self.fade).for_each(|(sample, gain)| *sample *= 1.0 - gain);
        }
        block.slice_mut(s![.., ..tail.ncols()]).scaled_add(1.0, tail);
        (*written, *tail) = (start + complete, block.slice(s![.., complete..]).to_owned());
        self.sink.write(output, block.slice(s![.., ..complete]))
    }

    /// Completes every output, and returns their number.
    pub fn finish(mut self) -> Result<usize> {
        (0..self.outputs.len()).try_for_each(|output| self.skip_to(output, self.shape.samples))?;
        Ok(self.outputs.len())
    }

    fn open(&mut self, outputs: usize) -> Result<()> {
        while self.outputs.len() < outputs {
            self.sink.open(self.shape)?;
            self.outputs.push((0, Array2::zeros((self.shape.channels, 0))));
        }
        Ok(())
    }

    fn skip_to(&mut self, output: usize, start: usize) -> Result<()> {
        let (written, tail) = &mut self.outputs[output];
        while *written < start {
            if tail.is_empty() {
                *tail = Array2::zeros((self.shape.channels, GAP.min(start - *written)));
            }
            self.sink.write(output, tail.view())?;
            *written += std::mem::replace(tail, Array2::zeros((self.shape.channels, 0))).ncols();
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::signal::{Blocks, Memory};

    #[test]
    fn outputs_add_up_even_if_some_blocks_lack_one() {
        for samples in 1..200 {
            let (blocks, mut memory) = (Blocks::new(samples, 40, 10), Memory::default());
            let mut joiner = Joiner::new(&mut memory, Shape { channels: 2, samples, rate: 8000 }, 1, 10).unwrap();
            for (index, range) in (0..blocks.count()).map(|index| (index, blocks.range(index))) {
                let parts = 1 + usize::from(index % 3 == 1);
                for output in 0..parts {
                    let sample = |(channel, n)| (channel + range.start + n) as f32 / parts as f32;
                    joiner.add(output, range.start, Array2::from_shape_fn((2, range.len()), sample)).unwrap();
                }
            }
            joiner.finish().unwrap();
            let total = memory.finish().unwrap().into_iter().map(|part| part.into_samples()).reduce(|a, b| a + b);
            assert!(total.unwrap().indexed_iter().all(|((channel, n), sum)| (sum - (channel + n) as f32).abs() < 1e-4));
        }
    }
}
