//! The short-time Fourier transform of a stream, a frame at a time and with no allocation.

use num_complex::Complex32;

use super::{Stft, Tiles};
use crate::simd::{ComplexLanes, LANES, vectorised};

/// Turns interleaved samples into frames, and changed frames back into samples, one window later.
pub(crate) struct LiveStft {
    stft: Stft,
    /// The window that makes the overlap-add exact.
    synthesis: Vec<f32>,
    /// For each channel: the last window of input, and the overlap-add.
    channels: Vec<[Vec<f32>; 2]>,
    /// The samples of the present hop that have come.
    filled: usize,
    frame: Tiles,
    samples: Vec<f32>,
    spectrum: Vec<[Complex32; LANES]>,
    scratch: Vec<Complex32>,
}

impl LiveStft {
    /// The window's size must be an even multiple of the hop.
    pub fn new(stft: Stft, channels: usize) -> Self {
        let (size, hop, window) = (stft.size(), stft.hop(), &stft.window);
        let covered = |n: usize| window[n % hop..].iter().step_by(hop).map(|weight| weight * weight).sum::<f32>();
        let tile = |first: usize| super::Tile::zeros(channels, LANES.min(stft.bins() - first), 1);
        Self {
            synthesis: (0..size).map(|n| window[n] / (covered(n) * size as f32)).collect(),
            channels: vec![[vec![0.0; size], vec![0.0; size]]; channels],
            filled: 0,
            frame: Tiles((0..stft.bins()).step_by(LANES).map(tile).collect()),
            samples: vec![0.0; size],
            spectrum: vec![[Complex32::ZERO; LANES]; stft.bins().div_ceil(LANES)],
            scratch: stft.fourier.scratch(),
            stft,
        }
    }

    pub fn delay(&self) -> usize {
        self.stft.size()
    }

    /// Replaces whole sampling instants by those of [`Self::delay`] samples earlier, as `change` left their frames.
    pub fn process(&mut self, block: &mut [f32], mut change: impl FnMut(&mut Tiles)) {
        let (size, hop) = (self.stft.size(), self.stft.hop());
        for instant in block.chunks_exact_mut(self.channels.len()) {
            for (sample, [input, output]) in instant.iter_mut().zip(&mut self.channels) {
                input[size - hop + self.filled] = std::mem::replace(sample, output[self.filled]);
            }
            self.filled = (self.filled + 1) % hop;
            if self.filled == 0 {
                (0..self.channels.len()).for_each(|channel| self.analyse(channel));
                change(&mut self.frame);
                (0..self.channels.len()).for_each(|channel| self.synthesise(channel));
            }
        }
    }

    fn analyse(&mut self, channel: usize) {
        let (input, spectrum) =
            (&mut self.channels[channel][0], &mut self.spectrum.as_flattened_mut()[..self.stft.bins()]);
        self.samples
            .iter_mut()
            .zip(input.iter().zip(&self.stft.window))
            .for_each(|(to, (sample, weight))| *to = sample * weight);
        input.copy_within(self.stft.hop().., 0);
        self.stft.fourier.forward(&mut self.samples, spectrum, &mut self.scratch);
        vectorised!(simd => {
            for (tile, bins) in self.frame.0.iter_mut().zip(spectrum.chunks(LANES)) {
                tile.values[channel] = ComplexLanes::pack(simd, bins);
            }
        });
    }

    fn synthesise(&mut self, channel: usize) {
        let (output, bins, kept) =
            (&mut self.channels[channel][1], self.stft.bins(), self.stft.size() - self.stft.hop());
        vectorised!(simd => {
            for (tile, bins) in self.frame.0.iter().zip(&mut self.spectrum) {
                tile.values[channel].unpack(simd, bins);
            }
        });
        self.stft.fourier.inverse(&mut self.spectrum.as_flattened_mut()[..bins], &mut self.samples, &mut self.scratch);
        output.copy_within(self.stft.hop().., 0);
        output[kept..].fill(0.0);
        output
            .iter_mut()
            .zip(self.samples.iter().zip(&self.synthesis))
            .for_each(|(sum, (sample, weight))| *sum += sample * weight);
    }
}
