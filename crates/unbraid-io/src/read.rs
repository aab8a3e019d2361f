//! Reads audio files. The content decides the format, not the name.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek};
use std::path::Path;

use symphonia::core::errors::Error as CodecError;
use symphonia::core::formats::TrackType;
use symphonia::core::io::MediaSourceStream;
use unbraid::Audio;

use crate::{Problem, Result, wav};

/// What a file held.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recording {
    /// The sound, with full scale at 1.
    pub audio: Audio,
    /// Whether the file ended before the length that its header gives. `audio` then has all that was there.
    pub cut_short: bool,
}

/// Reads a whole WAV or FLAC file.
pub fn read(path: &Path) -> Result<Recording> {
    read_any(path).map_err(|problem| problem.at(path))
}

fn read_any(path: &Path) -> std::result::Result<Recording, Problem> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(Problem::NotAFile);
    }
    if metadata.len() == 0 {
        return Err(unbraid::Error::Empty.into());
    }
    let (mut file, mut magic) = (File::open(path)?, Vec::new());
    file.by_ref().take(12).read_to_end(&mut magic)?;
    file.rewind()?;
    match (magic.get(..4), magic.get(8..)) {
        (Some(b"RIFF" | b"RF64" | b"BW64"), Some(b"WAVE")) => wav::read(file),
        _ => decode(file),
    }
}

fn decode(file: File) -> std::result::Result<Recording, Problem> {
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let mut format =
        symphonia::default::get_probe().probe(&Default::default(), stream, Default::default(), Default::default())?;
    let track = format.default_track(TrackType::Audio).ok_or(Problem::Unsupported)?;
    let parameters = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or(Problem::Unsupported)?;
    let mut decoder = symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default())?;
    let (id, declared) = (track.id, track.num_frames);

    let (mut channels, mut block): (Vec<Vec<f32>>, Vec<Vec<f32>>) = Default::default();
    // A stream of unknown length may have been joined part way.
    let (mut rate, mut next) = (None, declared.map(|_| 0));
    loop {
        let packet = match format.next_packet() {
            Ok(Some(packet)) if packet.track_id == id => packet,
            Ok(Some(_)) => continue,
            Ok(None) => break,
            Err(CodecError::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => break,
            Err(error) => return Err(error.into()),
        };
        // The reader skips blocks whose checksum fails, which would shift all that follows.
        if next.is_some_and(|next| next != packet.pts.get()) {
            let seconds = channels.first().map_or(0, Vec::len) as f64 / f64::from(rate.unwrap_or(1));
            return Err(Problem::Damaged(format!("audio is missing after {seconds:.2} s")));
        }
        next = Some(packet.pts.get().saturating_add_unsigned(packet.block_dur().get()));

        let decoded = decoder.decode(&packet)?;
        decoded.copy_to_vecs_planar(&mut block);
        if rate.is_none() {
            (rate, channels) = (Some(decoded.spec().rate()), vec![Vec::new(); block.len()]);
        }
        if block.is_empty() || (rate, channels.len()) != (Some(decoded.spec().rate()), block.len()) {
            return Err(Problem::Damaged("its rate or channels change part way".into()));
        }
        channels.iter_mut().zip(&block).for_each(|(channel, block)| channel.extend(block));
    }
    let audio = Audio::from_channels(channels, rate.ok_or(unbraid::Error::Empty)?)?;
    Ok(Recording { cut_short: declared.is_some_and(|frames| frames > audio.len() as u64), audio })
}

impl From<CodecError> for Problem {
    fn from(error: CodecError) -> Self {
        match error {
            CodecError::Unsupported(_) => Self::Unsupported,
            CodecError::IoError(error) if error.kind() != ErrorKind::UnexpectedEof => Self::Io(error),
            error => Self::Damaged(error.to_string()),
        }
    }
}

/// The whole of a file that is not audio.
pub(crate) fn bytes(path: &Path) -> std::result::Result<Vec<u8>, Problem> {
    if std::fs::metadata(path)?.is_file() { Ok(std::fs::read(path)?) } else { Err(Problem::NotAFile) }
}
