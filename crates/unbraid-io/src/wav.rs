//! The WAV family.

use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind};

use audioadapter_sample::sample::{self, BytesSample, RawSample};
use unbraid::Audio;
use unbraid::ndarray::{Array2, ArrayViewMut2, Axis};
use waveadapter::{SampleFormat, WavError, WavReader, WavSpec, WavWriter};

use crate::{Problem, Recording};

/// Frames that are read or written at once.
const BLOCK: usize = 1 << 14;

pub(crate) fn read(file: File) -> Result<Recording, Problem> {
    let size = file.metadata()?.len();
    let mut reader = WavReader::new(BufReader::new(file))?;
    let convert = match reader.sample_format().ok_or(Problem::Unsupported)? {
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
    // A header can claim any length, so the file's size limits what is allocated.
    let present = size.saturating_sub(reader.params().data_offset) / reader.params().frame_bytes().max(1) as u64;
    let (channels, frames) = (reader.channels(), reader.frames().min(present as usize));
    let cut_short = frames < reader.frames() && !reader.params().length_is_unknown();

    let (mut samples, mut bytes) = (Array2::zeros((channels, frames)), Vec::new());
    for block in samples.axis_chunks_iter_mut(Axis(1), BLOCK) {
        bytes.clear();
        if reader.read_raw_interleaved(block.ncols(), &mut bytes)? < block.ncols() {
            return Err(Problem::Damaged("it shrank while it was being read".into()));
        }
        convert(&bytes, block);
    }
    Ok(Recording { audio: Audio::new(samples, reader.sample_rate() as u32)?, cut_short })
}

/// From interleaved bytes to shape `(channels, frames)`. The reader's own conversion goes a sample at a time.
fn convert<S: BytesSample + RawSample>(bytes: &[u8], mut block: ArrayViewMut2<f32>) {
    let frames = bytes.chunks_exact(bytes.len() / block.ncols());
    for (channel, row) in block.outer_iter_mut().enumerate() {
        for (sample, frame) in row.into_slice().expect("rows are contiguous").iter_mut().zip(frames.clone()) {
            *sample = S::from_slice(&frame[channel * S::BYTES_PER_SAMPLE..][..S::BYTES_PER_SAMPLE]).to_scaled_float();
        }
    }
}

/// Writes 32-bit floats, which cannot clip. Past the 4 GiB that WAV allows, it writes RF64.
pub(crate) fn write(file: &File, audio: &Audio) -> Result<(), Problem> {
    let spec = WavSpec::new(audio.channels(), audio.rate() as usize, SampleFormat::F32);
    let large = (audio.len() * spec.frame_bytes()) as u64 > u64::from(u32::MAX) - 1024;
    let file = BufWriter::new(file);
    let mut writer = if large { WavWriter::new_rf64(file, spec) } else { WavWriter::new(file, spec) }?;
    let mut interleaved = Vec::new();
    for start in (0..audio.len()).step_by(BLOCK) {
        let frames = (audio.len() - start).min(BLOCK);
        interleaved.resize(frames * audio.channels(), [0; 4]);
        for (index, channel) in audio.iter().enumerate() {
            let places = interleaved.chunks_exact_mut(audio.channels());
            places.zip(&channel[start..]).for_each(|(frame, sample)| frame[index] = sample.to_le_bytes());
        }
        writer.write_raw_interleaved(interleaved.as_flattened())?;
    }
    writer.finalize()?.into_inner().map_err(|error| error.into_error())?;
    Ok(())
}

impl From<WavError> for Problem {
    fn from(error: WavError) -> Self {
        match error {
            WavError::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Self::Damaged("it ends in its header".into())
            }
            WavError::Io(error) => Self::Io(error),
            WavError::UnsupportedFormat(_) => Self::Unsupported,
            error => Self::Damaged(error.to_string()),
        }
    }
}
