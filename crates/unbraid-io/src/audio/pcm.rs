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
        let convert = match self.format {
            SampleFormat::U8 => convert::<sample::U8>,
            SampleFormat::I16 => convert::<sample::I16_LE>,
            SampleFormat::I24_3 => convert::<sample::I24_LE>,
            SampleFormat::I24_4 => convert::<sample::I24_4LJ_LE>,
            SampleFormat::I32 => convert::<sample::I32_LE>,
            SampleFormat::F32 => convert::<sample::F32_LE>,
            SampleFormat::F64 => convert::<sample::F64_LE>,
            SampleFormat::ALAW => convert::<sample::ALAW>,
            SampleFormat::MULAW => convert::<sample::MULAW>,
        };
        let (frame, mut bytes) = (self.shape.channels * self.format.bytes_per_sample(), Vec::new());
        for (first, part) in (start..).step_by(BLOCK).zip(block.axis_chunks_iter_mut(Axis(1), BLOCK)) {
            bytes.resize(part.ncols() * frame, 0);
            let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
            store.seek(SeekFrom::Start(self.offset + (first * frame) as u64))?;
            store.read_exact(&mut bytes)?;
            drop(store);
            convert(&bytes, part);
        }
        Ok(())
    }
}

/// From interleaved bytes to shape `(channels, samples)`. The library's own conversion goes a sample at a time.
fn convert<S: BytesSample + RawSample>(bytes: &[u8], block: ArrayViewMut2<f32>) {
    // With a constant number of channels, the compiler uses vectors.
    match block.nrows() {
        1 => deinterleave::<S>(bytes, block, 1),
        2 => deinterleave::<S>(bytes, block, 2),
        channels => deinterleave::<S>(bytes, block, channels),
    }
}

#[inline(always)]
fn deinterleave<S: BytesSample + RawSample>(bytes: &[u8], mut block: ArrayViewMut2<f32>, channels: usize) {
    for channel in 0..channels {
        let row = block.row_mut(channel).into_slice().expect("rows are contiguous");
        for (sample, frame) in row.iter_mut().zip(bytes.chunks_exact(channels * S::BYTES_PER_SAMPLE)) {
            *sample = S::from_slice(&frame[channel * S::BYTES_PER_SAMPLE..][..S::BYTES_PER_SAMPLE]).to_scaled_float();
        }
    }
}
