//! Which of an MP4 track's samples are the sound. The general decoder ignores that, and leaves AAC late.

use std::fs::File;
use std::io::{Seek, SeekFrom};
use std::ops::Range;

use mp4_atom::{Atom, Edts, Elst, FourCC, Header, Mdhd, Mdia, Moov, Mvhd, ReadAtom, ReadFrom, Tkhd, Trak};
use symphonia::core::formats::{FormatReader, Track};

/// A track's first edit that holds sound, in seconds.
pub(super) struct Edit {
    track: u32,
    start: f64,
    /// The longest that it can last, given how coarsely that is stored.
    duration: Option<f64>,
}

/// The edits of the tracks that have one, if this is an MP4 file.
pub(super) fn edits(file: &mut File) -> Option<Vec<Edit>> {
    let whole = 0..file.metadata().ok()?.len();
    let movie = boxes(file, &whole, Moov::KIND).pop()?;
    let tick = f64::from(read::<Mvhd>(file, &movie)?.timescale).recip();
    let tracks = boxes(file, &movie, Trak::KIND);
    let edit = |track: Range<u64>| {
        let [edits, media] = [Edts::KIND, Mdia::KIND].map(|kind| boxes(file, &track, kind).pop());
        let mut entries = read::<Elst>(file, &edits?)?.entries;
        entries.retain(|entry| entry.media_time.is_some());
        let first = entries.first()?;
        Some(Edit {
            track: read::<Tkhd>(file, &track)?.track_id,
            start: first.media_time? as f64 / f64::from(read::<Mdhd>(file, &media?)?.timescale),
            duration: Some(first.segment_duration)
                .filter(|&ticks| ticks > 0 && entries.len() == 1)
                .map(|ticks| (ticks as f64 + 1.0) * tick),
        })
    };
    Some(tracks.into_iter().filter_map(edit).collect())
}

/// The samples of a track that are meant to be heard: by its edit, or else by the tag that Apple's encoder writes.
pub(super) fn sound(edits: &[Edit], track: &Track, rate: u32, reader: &mut dyn FormatReader) -> Range<u64> {
    let samples = |seconds: f64| (seconds * f64::from(rate)).round() as u64;
    let seconds = track.time_base.zip(track.duration).and_then(|(base, duration)| base.calc_duration(duration));
    let end = seconds.map(|seconds| samples(seconds.as_secs_f64())).filter(|&end| end > 0).unwrap_or(u64::MAX);
    let edited = edits
        .iter()
        .find(|edit| edit.track == track.id)
        .map(|edit| (samples(edit.start), edit.duration.map_or(u64::MAX, samples)));
    let tagged = || {
        let mut metadata = reader.metadata();
        let tag = metadata.skip_to_latest()?.media.tags.iter().find(|tag| tag.raw.key.ends_with("iTunSMPB"))?;
        let text = tag.raw.value.to_string();
        let field = |index: usize| u64::from_str_radix(text.split_whitespace().nth(index)?, 16).ok();
        Some((field(1)?, field(3).filter(|&length| length > 0).unwrap_or(u64::MAX)))
    };
    let (start, length) = edited.filter(|&(start, _)| start > 0).or_else(tagged).or(edited).unwrap_or((0, u64::MAX));
    start..start.saturating_add(length).min(end).max(start)
}

/// Where the contents of the boxes of one kind lie, among those that fill `within`.
fn boxes(file: &mut File, within: &Range<u64>, kind: FourCC) -> Vec<Range<u64>> {
    let (mut found, mut next) = (Vec::new(), within.start);
    let mut step = |at: u64| {
        file.seek(SeekFrom::Start(at)).ok()?;
        let (header, start) = (Header::read_from(file).ok()?, file.stream_position().ok()?);
        Some((header.kind, start..header.size.map_or(within.end, |size| start.saturating_add(size as u64))))
    };
    while let Some((own, contents)) = step(next).filter(|(_, contents)| contents.end <= within.end && next < within.end)
    {
        next = contents.end;
        found.extend((own == kind).then_some(contents));
    }
    found
}

fn read<T: Atom>(file: &mut File, within: &Range<u64>) -> Option<T> {
    let contents = boxes(file, within, T::KIND).pop()?;
    file.seek(SeekFrom::Start(contents.start)).ok()?;
    T::read_atom(&Header { kind: T::KIND, size: Some((contents.end - contents.start) as usize) }, file).ok()
}
