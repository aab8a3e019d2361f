//! The formats that audio is written in.

use std::fs::File;
use std::io::BufWriter;

use flac_codec::encode::{FlacSampleWriter, Options};
use unbraid::ndarray::ArrayView2;
use unbraid::{Context, Input, Shape};
use waveadapter::{SampleFormat, WavSpec, WavWriter};

use crate::outputs::Part;
use crate::{Problem, Stamp};

/// Samples of each channel that are written at once.
pub(crate) const BLOCK: usize = 1 << 14;
const MOST_FLAC_CHANNELS: usize = 8;

/// How audio is stored. A WAV file past 4 GiB becomes RF64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// WAV with 32-bit floats, which cannot clip.
    #[default]
    Float,
    /// WAV with 24-bit integers.
    Wav24,
    /// WAV with 16-bit integers.
    Wav16,
    /// FLAC with 24-bit integers.
    Flac24,
    /// FLAC with 16-bit integers.
    Flac16,
}

impl Format {
    /// What users call each.
    pub const NAMES: [(&str, Self); 5] = [
        ("float", Self::Float),
        ("wav24", Self::Wav24),
        ("wav16", Self::Wav16),
        ("flac", Self::Flac24),
        ("flac16", Self::Flac16),
    ];

    /// The file name for a stem, such as `talk.flac`.
    pub fn file_name(self, stem: &str) -> String {
        format!("{stem}.{}", if self.is_flac() { "flac" } else { "wav" })
    }

    /// The format for a file of this name: the one that is `wanted` if it fits the name's ending, or else the finest.
    pub fn for_file(path: &std::path::Path, wanted: Option<Self>) -> crate::Result<Self> {
        let fits =
            |format: &Self| path.extension().is_some_and(|own| own.eq_ignore_ascii_case(&format.file_name("")[1..]));
        let mut choices = Self::NAMES
            .into_iter()
            .map(|(_, format)| format)
            .filter(|format| wanted.is_none_or(|wanted| wanted == *format));
        choices.find(fits).ok_or_else(|| Problem::Ending.at(path))
    }

    fn is_flac(self) -> bool {
        matches!(self, Self::Flac24 | Self::Flac16)
    }

    /// The most bytes of a sample, beside those of the float that it is made from.
    pub(crate) fn further_bytes(self) -> usize {
        match self {
            Self::Float => 0,
            Self::Wav24 | Self::Flac24 => 3,
            Self::Wav16 | Self::Flac16 => 2,
        }
    }

    /// The integer that stands for 1.
    fn full_scale(self) -> f32 {
        (8.0 * self.further_bytes() as f32 - 1.0).exp2()
    }

    /// The gain, at most 1, under which a peak does not clip.
    pub(crate) fn gain_for(self, peak: f32) -> f32 {
        if self == Self::Float || peak <= 1.0 { 1.0 } else { (1.0 - self.full_scale().recip()) / peak }
    }

    pub(crate) fn check(self, shape: Shape) -> Result<(), Problem> {
        if self.is_flac() && shape.channels > MOST_FLAC_CHANNELS {
            Err(Problem::TooWideForFlac(shape.channels))
        } else {
            Ok(())
        }
    }

    /// Writes audio as integers, rounded to the nearest.
    pub(crate) fn convert(
        self,
        (audio, stamp): (&dyn Input, Option<&Stamp>),
        gain: f32,
        part: &Part,
        context: &Context,
    ) -> Result<(), Problem> {
        let (shape, scale) = (audio.shape(), self.full_scale());
        let round = |sample: f32| {
            // The addition rounds to even and leaves the integer in the low bits. `round_ties_even` is a slow call.
            (f64::from((sample * gain * scale).min(scale - 1.0)) + 1.5 * (1u64 << 52) as f64).to_bits() as i32
        };
        let (mut floats, mut integers) = (Vec::new(), Vec::new());
        let mut rounded = |write: &mut dyn FnMut(&[i32]) -> Result<(), Problem>| {
            each_block(audio, context, |block| {
                interleave(block, &mut floats, |sample| sample);
                integers.clear();
                integers.extend(floats.iter().map(|&sample| round(sample)));
                write(&integers)
            })
        };
        let width = self.further_bytes();
        if self.is_flac() {
            let (mut file, total) = (BufWriter::new(part.file()?), Some((shape.samples * shape.channels) as u64));
            let mut writer = FlacSampleWriter::new(
                &mut file,
                Options::default().fast_channel_correlation(true),
                shape.rate,
                8 * width as u32,
                shape.channels as u8,
                total,
            )?;
            rounded(&mut |integers| Ok(writer.write(integers)?))?;
            writer.finalize()?;
            return Ok(std::io::Write::flush(&mut file)?);
        }
        let mut writer =
            open_wav(part, shape, if width == 3 { SampleFormat::I24_3 } else { SampleFormat::I16 }, stamp)?;
        rounded(&mut |integers| {
            let bytes = if width == 3 { low_bytes::<3>(integers) } else { low_bytes::<2>(integers) };
            Ok(writer.write_raw_interleaved(&bytes)?)
        })?;
        close_wav(writer)
    }
}

fn low_bytes<const COUNT: usize>(integers: &[i32]) -> Vec<u8> {
    let of = |integer: &i32| std::array::from_fn(|place| integer.to_le_bytes()[place]);
    integers.iter().map(of).collect::<Vec<[u8; COUNT]>>().into_flattened()
}

/// Reads all of an input, in order.
pub(crate) fn each_block(
    input: &dyn Input,
    context: &Context,
    mut take: impl FnMut(ArrayView2<f32>) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let length = input.shape().samples;
    (0..length).step_by(BLOCK).try_for_each(|start| {
        context.check()?;
        take(input.read(start..length.min(start + BLOCK))?.samples())
    })
}

/// The largest magnitude among finite samples and `least`.
pub(crate) fn peak(block: ArrayView2<f32>, least: f32) -> f32 {
    // The bits of a magnitude sort as it does, and signed integers let the compiler use vectors.
    let bits = |sample: &f32| sample.abs().to_bits().cast_signed();
    f32::from_bits(block.fold(bits(&least), |peak, sample| peak.max(bits(sample))).cast_unsigned())
}

pub(crate) fn open_wav(
    part: &Part,
    shape: Shape,
    format: SampleFormat,
    stamp: Option<&Stamp>,
) -> Result<WavWriter<BufWriter<File>>, Problem> {
    let (spec, file) = (WavSpec::new(shape.channels, shape.rate as usize, format), BufWriter::new(part.file()?));
    let chunks = Vec::from_iter(stamp.map(|stamp| stamp.0.to_chunk()));
    let is_large = (shape.samples * spec.frame_bytes()) as u64 > u64::from(u32::MAX) - 4096;
    Ok(if is_large {
        WavWriter::new_rf64_with_chunks(file, spec, &chunks)
    } else {
        WavWriter::new_with_chunks(file, spec, &chunks)
    }?)
}

pub(crate) fn close_wav(writer: WavWriter<BufWriter<File>>) -> Result<(), Problem> {
    writer.finalize()?.into_inner().map_err(|error| error.into_error())?;
    Ok(())
}

/// From shape `(channels, samples)`, with contiguous rows, to one sampling instant after another.
pub(crate) fn interleave<T: Clone + Default>(block: ArrayView2<f32>, out: &mut Vec<T>, map: impl Fn(f32) -> T) {
    out.resize(block.len(), T::default());
    for (channel, row) in block.rows().into_iter().enumerate() {
        let row = row.to_slice().expect("rows are contiguous");
        out.chunks_exact_mut(block.nrows()).zip(row).for_each(|(frame, &sample)| frame[channel] = map(sample));
    }
}

impl From<flac_codec::Error> for Problem {
    fn from(error: flac_codec::Error) -> Self {
        Self::Io(error.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_would_pass_four_gibibytes_is_rf64() {
        let folder = tempfile::tempdir().unwrap();
        for (samples, magic) in [(500_000_000, b"RIFF"), (540_000_000, b"RF64")] {
            let part = Part::new(folder.path()).unwrap();
            let shape = Shape { channels: 2, samples, rate: 48_000 };
            close_wav(open_wav(&part, shape, SampleFormat::F32, None).unwrap()).unwrap();
            assert!(std::fs::read(part.path()).unwrap().starts_with(magic));
        }
    }
}
