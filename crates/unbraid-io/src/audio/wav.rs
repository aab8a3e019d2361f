//! The WAV family.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::sync::Mutex;

use unbraid::Shape;
use waveadapter::metadata::Bext;
use waveadapter::{SampleFormat, WavError, header::read_wav_header};

use super::{AudioFile, Pcm, Span, Stamp};
use crate::Problem;

/// The general decoder knows more codings, but fails on WAV files with more channels than this.
const MOST_FOR_DECODER: usize = 18;

/// The file, unless it is one for the general decoder.
pub(super) fn open(file: &mut File, span: Span) -> Result<Option<AudioFile>, Problem> {
    let mut magic = Vec::new();
    file.by_ref().take(12).read_to_end(&mut magic)?;
    file.rewind()?;
    let container = match (magic.get(..4), magic.get(8..)) {
        (Some(b"RIFF"), Some(b"WAVE")) => "WAV",
        (Some(b"RF64" | b"BW64"), Some(b"WAVE")) => "RF64",
        (Some(b"RIFX"), _) => return Err(Problem::Unsupported("big-endian WAV".into())),
        (Some(b"riff"), _) => return Err(Problem::Unsupported("Wave64".into())),
        _ => return Ok(None),
    };
    let header = read_wav_header(&mut *file)?;
    file.rewind()?;
    let Some(format) = header.sample_format() else {
        let many = Problem::Unsupported("this coding of WAV with so many channels".into());
        return if header.channels() > MOST_FOR_DECODER { Err(many) } else { Ok(None) };
    };

    // A header can claim any length, and a recorder that lost its power leaves a length of zero.
    let frame = (header.channels() * format.bytes_per_sample()) as u64;
    let present = file.metadata()?.len().saturating_sub(header.data_offset) / frame;
    let unfinished = header.data_length == 0 && header.chunks_after.is_empty();
    let declared = (!unfinished && !header.length_is_unknown()).then_some(header.data_length / frame);
    let (length, rate) = (present.min(declared.unwrap_or(present)), header.sample_rate() as u32);
    let wanted = span.samples(rate);
    if wanted.start >= length && length > 0 {
        return Err(Problem::PastTheEnd(length as f64 / f64::from(rate)));
    }
    let samples = wanted.end.min(length).saturating_sub(wanted.start) as usize;

    let shifted = |bext: Bext| Bext {
        time_reference: bext.time_reference.saturating_add(wanted.start),
        description: bext.description,
        originator: bext.originator,
        origination_date: bext.origination_date,
        origination_time: bext.origination_time,
        ..Bext::default()
    };
    let coding = match format {
        SampleFormat::ALAW => "A-law".into(),
        SampleFormat::MULAW => "mu-law".into(),
        SampleFormat::I24_4 => "24-bit".into(),
        SampleFormat::F32 | SampleFormat::F64 => format!("{}-bit float", 8 * format.bytes_per_sample()),
        _ => format!("{}-bit", 8 * format.bytes_per_sample()),
    };
    Ok(Some(AudioFile {
        path: Default::default(),
        pcm: Pcm {
            store: Mutex::new(Box::new(file.try_clone()?)),
            offset: header.data_offset + wanted.start.min(length) * frame,
            format,
            shape: Shape { channels: header.channels(), samples, rate },
        },
        format: format!("{container}, {coding}"),
        cut_short: declared.is_some_and(|declared| present < declared.min(wanted.end)),
        stamp: header.chunks().find_map(Bext::from_chunk).map(shifted).map(Stamp),
    }))
}

impl From<WavError> for Problem {
    fn from(error: WavError) -> Self {
        match error {
            WavError::Io(error) if error.kind() == ErrorKind::UnexpectedEof => {
                Self::Damaged("it ends in its header".into())
            }
            WavError::Io(error) => Self::Io(error),
            WavError::UnsupportedFormat(_) => Self::Unsupported("this coding of WAV".into()),
            error => Self::Damaged(error.to_string()),
        }
    }
}
