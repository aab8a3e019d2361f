//! Interleaved samples in a file, read at any place.

use std::io::{Read, Seek, SeekFrom};
use std::sync::{Mutex, PoisonError};

use audioadapter_sample::sample::{self, BytesSample, RawSample};
use unbraid::Shape;
use unbraid::ndarray::{ArrayViewMut2, Axis};
use waveadapter::SampleFormat;

/// Samples of each channel that are read at once.
const BLOCK: usize = 1 << 13;

pub(super) trait Store: Read + Seek + Send {}

impl<T: Read + Seek + Send> Store for T {}

pub(super) struct Pcm {
    pub store: Mutex<Box<dyn Store>>,
    /// Where the first sample lies, in bytes.
    pub offset: u64,
    pub format: SampleFormat,
    pub shape: Shape,
}

impl Pcm {
    pub fn fill(&self, start: usize, mut block: ArrayViewMut2<f32>) -> std::io::Result<()> {
        let (frame, mut bytes) = (self.shape.channels * self.format.bytes_per_sample(), Vec::new());
        for (first, part) in (start..).step_by(BLOCK).zip(block.axis_chunks_iter_mut(Axis(1), BLOCK)) {
            bytes.resize(part.ncols() * frame, 0);
            let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
            store.seek(SeekFrom::Start(self.offset + (first * frame) as u64))?;
            store.read_exact(&mut bytes)?;
            drop(store);
            convert(self.format, &bytes, part);
        }
        Ok(())
    }
}

/// From interleaved bytes to shape `(channels, samples)`.
fn convert(format: SampleFormat, bytes: &[u8], block: ArrayViewMut2<f32>) {
    // The library's conversions take a call for each sample, which is too slow for the common formats.
    match format {
        SampleFormat::I16 => spread(bytes, block, |own| f32::from(i16::from_le_bytes(own)) / 32768.0),
        SampleFormat::I24_3 => spread(bytes, block, |[a, b, c]| i32::from_le_bytes([0, a, b, c]) as f32 / 2147483648.0),
        SampleFormat::F32 => spread(bytes, block, f32::from_le_bytes),
        SampleFormat::U8 => spread(bytes, block, decoded::<sample::U8, 1>),
        SampleFormat::I24_4 => spread(bytes, block, decoded::<sample::I24_4LJ_LE, 4>),
        SampleFormat::I32 => spread(bytes, block, decoded::<sample::I32_LE, 4>),
        SampleFormat::F64 => spread(bytes, block, decoded::<sample::F64_LE, 8>),
        SampleFormat::ALAW => spread(bytes, block, decoded::<sample::ALAW, 1>),
        SampleFormat::MULAW => spread(bytes, block, decoded::<sample::MULAW, 1>),
    }
}

fn decoded<S: BytesSample + RawSample, const BYTES: usize>(bytes: [u8; BYTES]) -> f32 {
    S::from_slice(&bytes).to_scaled_float()
}

fn spread<const BYTES: usize>(bytes: &[u8], mut block: ArrayViewMut2<f32>, decode: impl Fn([u8; BYTES]) -> f32) {
    let (samples, channels) = (bytes.as_chunks::<BYTES>().0, block.nrows());
    for (channel, row) in block.outer_iter_mut().enumerate() {
        let row = row.into_slice().expect("rows are contiguous").iter_mut();
        // With a constant number of channels, the compiler uses vectors.
        match channels {
            1 => row.zip(samples).for_each(|(to, &own)| *to = decode(own)),
            2 => row.zip(samples.as_chunks::<2>().0).for_each(|(to, frame)| *to = decode(frame[channel % 2])),
            _ => row.zip(samples.chunks_exact(channels)).for_each(|(to, frame)| *to = decode(frame[channel])),
        }
    }
}
