//! Decodes everything but plain WAV, without the encoder's delay and padding.

use std::fs::File;
use std::io::{BufWriter, ErrorKind, Seek, Write};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use symphonia::core::codecs::audio::well_known::{CODEC_ID_AAC, CODEC_ID_MP3, CODEC_ID_OPUS, CODEC_ID_VORBIS};
use symphonia::core::codecs::audio::{AudioCodecParameters, AudioDecoder};
use symphonia::core::errors::Error as CodecError;
use symphonia::core::formats::{FormatReader, Track, TrackType};
use symphonia::core::io::MediaSourceStream;
use symphonia::core::packet::Packet;
use tempfile::SpooledTempFile;
use unbraid::{Context, Shape};
use waveadapter::SampleFormat;

use super::opus::Opus;
use super::{AudioFile, Pcm, Span, mp4};
use crate::Problem;

/// Decoded samples stay in memory up to so many bytes.
const IN_MEMORY: usize = 1 << 24;
/// The decoders allocate a packet's samples as the header says.
const LONGEST_PACKET: u64 = 1 << 17;

pub(super) fn open(file: File, span: Span, context: &Context) -> Result<AudioFile, Problem> {
    // The libraries can panic on a damaged file.
    let decoded = catch_unwind(AssertUnwindSafe(|| decode(file, span, context)));
    decoded.unwrap_or_else(|_| Err(Problem::Damaged("the decoder cannot follow it".into())))
}

fn probe(file: File) -> Result<(Box<dyn FormatReader>, Track, AudioCodecParameters), Problem> {
    let stream = MediaSourceStream::new(Box::new(file), Default::default());
    let probed =
        symphonia::default::get_probe().probe(&Default::default(), stream, Default::default(), Default::default());
    let reader = probed.map_err(|error| match error {
        CodecError::Unsupported(what) if what.contains("probe") => Problem::NotAudio,
        other => other.into(),
    })?;
    let track = reader.default_track(TrackType::Audio).ok_or(Problem::NoSound)?.clone();
    let parameters = track.codec_params.as_ref().and_then(|codec| codec.audio()).ok_or(Problem::NoSound)?.clone();
    Ok((reader, track, parameters))
}

fn next(reader: &mut dyn FormatReader, track: u32) -> Result<Option<Packet>, Problem> {
    loop {
        match reader.next_packet() {
            Ok(Some(packet)) if packet.track_id != track => {}
            Err(CodecError::IoError(error)) if error.kind() == ErrorKind::UnexpectedEof => return Ok(None),
            other => return Ok(other?),
        }
    }
}

fn decode(mut file: File, span: Span, context: &Context) -> Result<AudioFile, Problem> {
    let edits = mp4::edits(&mut file);
    file.rewind()?;
    let (mut reader, track, parameters) = probe(file)?;
    let (mut decoder, container) = (Decoder::new(&parameters)?, reader.format_info().short_name);
    // These readers skip a block whose checksum fails, which would shift all that follows.
    let counts_samples = ["flac", "ogg"].contains(&container);
    // Encoders round Ogg's time stamps, but by less than a page.
    let slack = if container == "ogg" { 1024 } else { 0 };
    // A stream of unknown length may have been joined part way.
    let mut expected = track.num_frames.filter(|_| container == "flac").map(|_| 0_i64);

    let mut spool = BufWriter::with_capacity(1 << 16, SpooledTempFile::new(IN_MEMORY));
    let (mut samples, mut bytes, mut ends_in_a_packet) = (Vec::new(), Vec::new(), false);
    let (mut layout, mut sound, mut wanted, mut position) = (None, 0..0, 0..u64::MAX, 0);
    while position < wanted.end {
        let Some(packet) = next(&mut *reader, track.id)? else { break };
        context.check()?;
        if counts_samples && expected.is_some_and(|expected| expected.abs_diff(packet.pts.get()) > slack) {
            let seconds = position as f64 / f64::from(layout.map_or(1, |(_, rate)| rate));
            return Err(Problem::Damaged(format!("audio is missing after {seconds:.2} s")));
        }
        expected = Some(packet.pts.get().saturating_add_unsigned(packet.block_dur().get()));

        let (channels, rate) = match decoder.decode(&packet, &mut samples) {
            Err(_) if layout.is_some() && next(&mut *reader, track.id)?.is_none() => {
                ends_in_a_packet = true;
                break;
            }
            decoded => decoded?,
        };
        if layout.is_none() {
            Shape { channels, samples: 1, rate }.check()?;
            sound = match &edits {
                Some(edits) => mp4::sound(edits, &track, rate, &mut *reader),
                None if container == "matroska" && parameters.codec == CODEC_ID_AAC => {
                    lead(&track, &packet, rate)..u64::MAX
                }
                None => decoder.delay()..u64::MAX,
            };
            let asked = span.samples(rate);
            let [start, end] = [asked.start, asked.end].map(|edge| edge.saturating_add(sound.start).min(sound.end));
            (layout, wanted) = (Some((channels, rate)), start..end);
        }
        if layout != Some((channels, rate)) {
            return Err(Problem::Damaged("its rate or channels change part way".into()));
        }
        let count = (samples.len() / channels) as u64;
        let [from, to] = [wanted.start, wanted.end].map(|edge| edge.saturating_sub(position).min(count) as usize);
        bytes.clear();
        bytes.extend(samples[from * channels..to * channels].iter().map(|sample| sample.to_le_bytes()));
        spool.write_all(bytes.as_flattened()).map_err(Problem::Temporary)?;
        position += count;
    }

    let (channels, rate) = layout.ok_or(unbraid::Error::Empty)?;
    let Range { start, end } = wanted;
    if start >= position.min(end) && span.start > 0.0 {
        return Err(Problem::PastTheEnd(position.min(sound.end).saturating_sub(sound.start) as f64 / f64::from(rate)));
    }
    // Elsewhere the length is an estimate, or not in samples.
    let is_exact = counts_samples || ["aiff", "caf", "wave"].contains(&container);
    let declared = if edits.is_some() {
        Some(sound.end).filter(|&end| end < u64::MAX)
    } else {
        track.num_frames.filter(|_| is_exact)
    };
    let store = spool.into_inner().map_err(|error| Problem::Temporary(error.into_error()))?;
    let shape = Shape { channels, samples: position.min(end).saturating_sub(start) as usize, rate };
    Ok(AudioFile {
        path: Default::default(),
        pcm: Pcm { store: Mutex::new(Box::new(store)), offset: 0, format: SampleFormat::F32, shape },
        format: describe(container, &decoder, &parameters),
        cut_short: ends_in_a_packet || declared.is_some_and(|declared| position < declared.min(end)),
        stamp: None,
    })
}

/// The samples by which the first packet comes before the start. Matroska counts milliseconds, and AAC's delays are
/// multiples of 64.
fn lead(track: &Track, first: &Packet, rate: u32) -> u64 {
    let seconds = track.time_base.and_then(|base| base.calc_time(first.pts)).map_or(0.0, |time| time.as_secs_f64());
    (-seconds * f64::from(rate) / 64.0).round() as u64 * 64
}

fn describe(container: &str, decoder: &Decoder, parameters: &AudioCodecParameters) -> String {
    let container = match container {
        "isomp4" => "MP4".into(),
        "matroska" => "Matroska".into(),
        "ogg" => "Ogg".into(),
        "wave" => "WAV".into(),
        other => other.to_uppercase(),
    };
    let coding = match decoder {
        Decoder::Opus(_) => "Opus".into(),
        Decoder::Other(_) if parameters.codec == CODEC_ID_VORBIS => "Vorbis".into(),
        Decoder::Other(decoder) => decoder.codec_info().short_name.to_uppercase(),
    };
    let is_plain = coding == container || coding.starts_with("PCM");
    let depth = parameters.bits_per_sample.filter(|_| is_plain).map(|bits| format!("{bits}-bit"));
    [Some(container), (!is_plain).then_some(coding), depth].into_iter().flatten().collect::<Vec<_>>().join(", ")
}

enum Decoder {
    Opus(Box<Opus>),
    Other(Box<dyn AudioDecoder>),
}

impl Decoder {
    fn new(parameters: &AudioCodecParameters) -> Result<Self, Problem> {
        if parameters.max_frames_per_packet.max(parameters.frames_per_block) > Some(LONGEST_PACKET) {
            return Err(Problem::Damaged("its header gives an impossible packet size".into()));
        }
        let channels = parameters.channels.as_ref().map_or(1, |channels| channels.count());
        Shape::check_channels(channels)?;
        match parameters.codec {
            CODEC_ID_OPUS => Ok(Self::Opus(Box::new(Opus::new(parameters.extra_data.as_deref().unwrap_or_default())?))),
            // The library gives wrong samples for it, and no error.
            CODEC_ID_VORBIS if channels > 2 => Err(Problem::Unsupported("Vorbis with more than two channels".into())),
            codec => match symphonia::default::get_codecs().make_audio_decoder(parameters, &Default::default()) {
                Err(CodecError::Unsupported(_)) => Err(Problem::Unsupported(match codec {
                    CODEC_ID_AAC => "HE-AAC, or AAC with more than two channels".into(),
                    _ => "the coding of this sound, which may be AC-3 or DTS".into(),
                })),
                other => Ok(Self::Other(other?)),
            },
        }
    }

    /// The samples at the start that the stream itself says are the encoder's.
    fn delay(&self) -> u64 {
        if let Self::Opus(opus) = self { opus.delay } else { 0 }
    }

    /// Writes the interleaved samples of a packet, and returns the channels and the rate.
    fn decode(&mut self, packet: &Packet, samples: &mut Vec<f32>) -> Result<(usize, u32), Problem> {
        let (mut start, end) = (packet.trim_start.get() as usize, packet.trim_end.get() as usize);
        let (channels, rate) = match self {
            Self::Opus(opus) => {
                start = 0;
                opus.decode(&packet.data, samples)?
            }
            Self::Other(decoder) => {
                let trims_itself = [CODEC_ID_MP3, CODEC_ID_VORBIS].contains(&decoder.codec_params().codec);
                let decoded = decoder.decode(packet)?;
                decoded.copy_to_vec_interleaved(samples);
                let layout = (decoded.spec().channels().count(), decoded.spec().rate());
                if trims_itself {
                    return Ok(layout);
                }
                layout
            }
        };
        samples.truncate(samples.len().saturating_sub(end * channels));
        samples.drain(..samples.len().min(start * channels));
        Ok((channels, rate))
    }
}

impl From<CodecError> for Problem {
    fn from(error: CodecError) -> Self {
        match error {
            CodecError::Unsupported(what) => Self::Unsupported(format!("this variant of the format ({what})")),
            CodecError::ResetRequired => Self::Unsupported("several streams chained in one file".into()),
            CodecError::IoError(error) if error.kind() != ErrorKind::UnexpectedEof => Self::Io(error),
            error => Self::Damaged(error.to_string()),
        }
    }
}
