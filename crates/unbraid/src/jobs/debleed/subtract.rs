//! Takes the bleed from the common timeline to each track's own, and subtracts it there. So a track's own sound is
//! never resampled.

use ndarray::{Array2, ArrayView2, Axis, s};

use crate::signal::{Clock, Resampler, energy};
use crate::{Input, Result, Shape, Sink};

/// A sink for the bleed in all channels of all tracks.
pub(super) struct Subtract<'a> {
    tracks: Vec<Track<'a>>,
    /// Whether each channel is an output of its own.
    is_split: bool,
    sink: &'a mut dyn Sink,
    /// For each output, the energy of the input and of what was removed.
    energies: Vec<[f64; 2]>,
}

struct Track<'a> {
    input: &'a dyn Input,
    resampler: Resampler,
    /// The bleed that is still needed, from sample `first` of the common timeline on.
    bleed: Vec<Vec<f32>>,
    first: i64,
    written: usize,
}

impl<'a> Subtract<'a> {
    /// Each clock gives the place of the common timeline's samples on its track.
    pub fn new(inputs: &[&'a dyn Input], clocks: &[Clock], sink: &'a mut dyn Sink) -> Result<Self> {
        let is_split = inputs.len() == 1;
        let shapes: Vec<Shape> = match inputs[0].shape() {
            shape if is_split => vec![Shape { channels: 1, ..shape }; shape.channels],
            _ => inputs.iter().map(|input| input.shape()).collect(),
        };
        shapes.iter().try_for_each(|&shape| sink.open(shape))?;
        let track = |(&input, clock): (&&'a dyn Input, &Clock)| {
            let resampler = Resampler::new(clock.inverse());
            let first = resampler.reach(0..1).start.min(0);
            Track {
                input,
                resampler,
                bleed: vec![vec![0.0; -first as usize]; input.shape().channels],
                first,
                written: 0,
            }
        };
        Ok(Self {
            tracks: inputs.iter().zip(clocks).map(track).collect(),
            is_split,
            sink,
            energies: vec![[0.0; 2]; shapes.len()],
        })
    }

    /// Completes the outputs, and returns the level of what each lost, in decibels relative to its input.
    pub fn finish(mut self) -> Result<Vec<f64>> {
        let channels = self.tracks.iter().map(|track| track.bleed.len()).sum();
        while self.tracks.iter().any(|track| track.written < track.input.shape().samples) {
            self.write(0, Array2::zeros((channels, 1024)).view())?;
        }
        Ok(self
            .energies
            .iter()
            .map(|[input, removed]| 10.0 * (removed / input.max(1e-300)).max(1e-30).log10())
            .collect())
    }
}

impl Track<'_> {
    /// Takes more bleed, and returns the samples that can now be cleaned, and their bleed.
    fn advance(&mut self, more: ArrayView2<f32>) -> Result<Option<[Array2<f32>; 2]>> {
        let length = self.input.shape().samples;
        self.bleed
            .iter_mut()
            .zip(more.rows())
            .for_each(|(bleed, more)| bleed.extend_from_slice(more.to_slice().expect("rows are contiguous")));
        let known = self.first + self.bleed[0].len() as i64;
        let mut end = (self.resampler.clock.inverse().at(known as f64).max(0.0) as usize).min(length);
        while end > self.written && self.resampler.reach(end - 1..end).end > known {
            end -= 1;
        }
        let mut pair = None;
        if end > self.written {
            let (reach, mut bleed) =
                (self.resampler.reach(self.written..end), Array2::zeros((self.bleed.len(), end - self.written)));
            for (source, mut out) in self.bleed.iter().zip(bleed.rows_mut()) {
                let source = &source[(reach.start - self.first) as usize..(reach.end - self.first) as usize];
                self.resampler.run(source, self.written, out.as_slice_mut().expect("a whole row"));
            }
            pair = Some([self.input.read(self.written..end)?.into_samples(), bleed]);
            self.written = end;
        }
        let needed =
            if self.written == length { known } else { self.resampler.reach(self.written..length).start.min(known) };
        self.bleed.iter_mut().for_each(|bleed| _ = bleed.drain(..(needed - self.first) as usize));
        self.first = needed;
        Ok(pair)
    }
}

impl Sink for Subtract<'_> {
    fn open(&mut self, _: Shape) -> Result<()> {
        Ok(())
    }

    fn write(&mut self, _: usize, bleed: ArrayView2<f32>) -> Result<()> {
        // Small pieces stay in the cache.
        for piece in bleed.axis_chunks_iter(Axis(1), 1 << 15) {
            let mut first = 0;
            for (index, track) in self.tracks.iter_mut().enumerate() {
                let channels = track.bleed.len();
                first += channels;
                let Some([mut samples, bleed]) = track.advance(piece.slice(s![first - channels..first, ..]))? else {
                    continue;
                };
                for (channel, (input, bleed)) in samples.rows().into_iter().zip(bleed.rows()).enumerate() {
                    let sums = self.energies[if self.is_split { channel } else { index }].iter_mut();
                    sums.zip([input, bleed])
                        .for_each(|(sum, row)| *sum += energy(row.to_slice().expect("a whole row")));
                }
                samples -= &bleed;
                for (part, samples) in
                    samples.axis_chunks_iter(Axis(0), if self.is_split { 1 } else { channels }).enumerate()
                {
                    self.sink.write(index + part, samples)?;
                }
            }
        }
        Ok(())
    }
}
