//! The WAV family.

use std::fs::File;
use std::io::{BufReader, BufWriter, ErrorKind};

use audioadapter_buffers::direct::SequentialSlice;
use unbraid::Audio;
use unbraid::ndarray::Array2;
use waveadapter::{SampleFormat, WavError, WavReader, WavSpec, WavWriter};

use crate::{Problem, Recording};

pub(crate) fn read(file: File) -> Result<Recording, Problem> {
    let size = file.metadata()?.len();
    let mut reader = WavReader::new(BufReader::with_capacity(1 << 16, file))?;
    reader.sample_format().ok_or(Problem::Unsupported)?;
    // A header can claim any length, so the file's size limits what is allocated.
    let present = size.saturating_sub(reader.params().data_offset) / reader.params().frame_bytes().max(1) as u64;
    let (channels, frames) = (reader.channels(), reader.frames().min(present as usize));
    let cut_short = frames < reader.frames() && !reader.params().length_is_unknown();

    let mut samples = vec![0.0; channels * frames];
    reader.read_into_float(&mut SequentialSlice::new_mut(&mut samples, channels, frames).expect("sized to fit"))?;
    let samples = Array2::from_shape_vec((channels, frames), samples).expect("sized to fit");
    Ok(Recording { audio: Audio::new(samples, reader.sample_rate() as u32)?, cut_short })
}

/// Writes 32-bit floats, which cannot clip. Past the 4 GiB that WAV allows, it writes RF64.
pub(crate) fn write(file: &File, audio: &Audio) -> Result<(), Problem> {
    let spec = WavSpec::new(audio.channels(), audio.rate() as usize, SampleFormat::F32);
    let large = (audio.len() * spec.frame_bytes()) as u64 > u64::from(u32::MAX) - 1024;
    let file = BufWriter::new(file);
    let mut writer = if large { WavWriter::new_rf64(file, spec) } else { WavWriter::new(file, spec) }?;
    let mut interleaved = Vec::new();
    for start in (0..audio.len()).step_by(1 << 14) {
        let frames = (audio.len() - start).min(1 << 14);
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
