//! Reading real files. `../data/make.sh` made them.

use std::assert_matches;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::{TempDir, tempdir};
use unbraid::ndarray::{Array2, ArrayView2, Axis, s};
use unbraid::{Audio, Context, Input, Shape, Sink};
use unbraid_io::{AudioFile, Format, Outputs, Problem, Span, Tracks, read};

pub fn sweep(channels: usize) -> Audio {
    let sample = |(channel, n): (usize, usize)| {
        let (n, channel) = (n as f64, channel as f64);
        (0.5 * (1e-4 * n * n + channel).sin() * (std::f64::consts::PI * n / 1201.0).sin()) as f32
    };
    Audio::new(Array2::from_shape_fn((channels, 1201), sample), 44_100).unwrap()
}

/// A copy of a file from `data`, under a name that says nothing true about it.
pub fn copy(name: &str) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("録音 é.v2.OGG");
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name), &path).unwrap();
    (folder, path)
}

pub fn open(path: &Path, span: Span) -> unbraid_io::Result<AudioFile> {
    AudioFile::open(path, span, &Context::default())
}

/// The shift at which a recording is most like the sweep.
fn delay(found: &Audio) -> i64 {
    let (wanted, mut part) = (sweep(found.channels()).into_samples(), Array2::zeros((found.channels(), 1201)));
    let error = |shift: &i64| {
        found.fill_padded(*shift, part.view_mut()).map(|()| (&part - &wanted).pow2().sum().to_bits()).unwrap()
    };
    (-50..1100).min_by_key(error).unwrap()
}

fn worst(found: ArrayView2<f32>, wanted: ArrayView2<f32>) -> f32 {
    (&found - &wanted).fold(0.0, |worst: f32, error| worst.max(error.abs()))
}

#[test]
fn every_format_gives_the_same_samples_at_the_same_time() {
    for (channels, name, tolerance) in [
        (2, "u8.wav", 1e-2),
        (2, "i16.wav", 1e-4),
        (3, "broadcast.wav", 1e-6),
        (1, "i32.wav", 1e-7),
        (1, "a-law.wav", 2e-2),
        (1, "mu-law.wav", 2e-2),
        (1, "f64.wav", 1e-7),
        (2, "rf64.wav", 1e-7),
        (2, "piped.wav", 1e-4),
        (2, "i16.flac", 1e-4),
        (8, "i24.flac", 1e-6),
        (2, "i24.aiff", 1e-6),
        (2, "i16.caf", 1e-4),
        (2, "alac.m4a", 1e-4),
        (2, "flac.mkv", 1e-4),
        (2, "aac.m4a", 0.2),
        (2, "film.mp4", 0.2),
        (2, "lossy.mp3", 0.02),
        (2, "vorbis.ogg", 0.02),
        (2, "stereo.opus", 0.03),
        (2, "opus.mp4", 0.03),
    ] {
        let (_folder, path) = copy(name);
        let (found, rate) =
            (open(&path, Span::default()).unwrap(), if name.contains("opus") { 48_000 } else { 44_100 });
        assert_eq!((found.shape(), found.is_cut_short()), (Shape { channels, samples: 1201, rate }, false), "{name}");
        let whole = found.read_all().unwrap();
        assert!(worst(whole.samples(), sweep(channels).samples()) <= tolerance && delay(&whole) == 0, "{name}");

        let span = Span { start: 300.0 / f64::from(rate), duration: Some(700.0 / f64::from(rate)) };
        assert_eq!(open(&path, span).unwrap().read_all().unwrap(), whole.read(300..1000).unwrap(), "{name}");
        let late = open(&path, Span { start: 1.0, duration: None }).err().unwrap().problem;
        assert_matches!(late, Problem::PastTheEnd(seconds) if seconds == whole.seconds(), "{name}");
    }
}

#[test]
fn a_file_that_is_cut_short_gives_what_is_there_and_says_so() {
    for name in ["i16.wav", "i16.flac"] {
        let (_folder, path) = copy(name);
        let (whole, bytes) = (read(&path).unwrap(), fs::read(&path).unwrap());
        fs::write(&path, &bytes[..bytes.len() * 2 / 3 + 1]).unwrap();
        let part = read(&path).unwrap();
        assert!(open(&path, Span::default()).unwrap().is_cut_short() && part.len() > 500, "{name}");
        assert_eq!(part.samples(), whole.samples().slice(s![.., ..part.len()]), "{name}");
    }
}

#[test]
fn a_damaged_block_is_an_error_and_not_a_shift_in_time() {
    let (_folder, path) = copy("i16.flac");
    let bytes = fs::read(&path).unwrap();
    let first_block = bytes.windows(2).position(|pair| pair == [0xff, 0xf8]).unwrap();
    for place in [first_block + 20, bytes.len() * 2 / 3] {
        let mut damaged = bytes.clone();
        damaged[place] ^= 0x10;
        fs::write(&path, damaged).unwrap();
        assert_matches!(read(&path).unwrap_err().problem, Problem::Damaged(_), "{place}");
    }
}

#[test]
fn codings_that_keep_their_padding_still_start_on_time() {
    for (name, channels) in [("opus.webm", 2), ("aac.mkv", 2), ("adpcm.wav", 1)] {
        let found = read(&copy(name).1).unwrap();
        assert_eq!((found.channels(), delay(&found)), (channels, 0), "{name}");
    }
}

#[test]
fn surround_opus_has_the_channel_order_of_wav() {
    // The fourth channel carries only bass.
    let [found, wanted] = [read(&copy("surround.opus").1).unwrap(), sweep(6)]
        .map(|audio| audio.samples().select(Axis(0), &[0, 1, 2, 4, 5]));
    assert!(worst(found.view(), wanted.view()) < 0.05);
}

#[test]
fn a_wav_may_have_64_channels_or_a_header_that_was_never_finished() {
    let folder = tempdir().unwrap();
    let mut outputs = Outputs::new(folder.path(), false, &[]).unwrap();
    let most = outputs.add_audio("64.wav", &sweep(64), Format::Float).unwrap();
    assert!(outputs.add_audio("65.wav", &sweep(65), Format::Float).is_err());
    let (more, mut tracks) = (folder.path().join("65.wav"), Tracks::new(&outputs, Format::Float, Vec::new()));
    tracks.open(sweep(65).shape()).and_then(|()| tracks.write(0, sweep(65).samples())).unwrap();
    let track = tracks.close().unwrap().remove(0);
    outputs.add_tracks(vec![("65.wav".into(), track)], Format::Float, &Context::default()).unwrap();
    outputs.finish().unwrap();
    assert_eq!(read(&most).unwrap(), sweep(64));
    assert!(read(&more).unwrap_err().to_string().contains("channels is 65, but must be from 1 to 64"));

    let (_folder, path) = copy("i16.wav");
    let (whole, mut bytes) = (read(&path).unwrap(), fs::read(&path).unwrap());
    let data = bytes.windows(4).position(|name| name == b"data").unwrap();
    for size in [4, data + 4] {
        bytes[size..size + 4].fill(0);
    }
    fs::write(&path, bytes).unwrap();
    assert_eq!(read(&path).unwrap(), whole);
}

#[test]
fn damaged_files_never_panic_or_take_much_memory() {
    let mut state = 1u64;
    let mut random = |below: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % below
    };
    let names = "i16.wav rf64.wav stamped.wav adpcm.wav i16.flac i24.aiff i16.caf alac.m4a flac.mkv aac.m4a film.mp4 lossy.mp3 \
                 vorbis.ogg stereo.opus opus.mp4 opus.webm";
    for name in names.split_whitespace() {
        let (_folder, path) = copy(name);
        let (bytes, mut refused) = (fs::read(&path).unwrap(), 0);
        for case in 0..400 {
            // Headers lie at either end.
            let near = random(bytes.len().min(if case % 2 == 0 { 150 } else { 900 }));
            let (mut damaged, place) = (bytes.clone(), if case % 4 == 1 { bytes.len() - 1 - near } else { near });
            match case % 10 {
                0 => damaged.truncate(place),
                1 | 2 => damaged[place] = 0xff,
                _ => damaged[place] ^= 1 << random(8),
            }
            fs::write(&path, damaged).unwrap();
            let memory = allocation_counter::measure(|| refused += usize::from(read(&path).is_err()));
            assert!(memory.bytes_max < 64 << 20, "{name}, case {case}, byte {place}: {} bytes", memory.bytes_max);
        }
        assert!(refused > 5, "{name}: {refused}");
    }
}

#[test]
fn what_cannot_be_read_is_named_with_the_way_to_convert_it() {
    for (name, cause) in [
        ("surround.ogg", "Vorbis with more than two channels"),
        ("ac3.mp4", "AC-3"),
        ("i16.w64", "Wave64"),
        ("mute.mp4", "no sound track"),
        ("make.sh", "not audio"),
    ] {
        let message = read(&copy(name).1).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("ffmpeg -i"), "{message}");
    }
    let (folder, path) = copy("i16.wav");
    assert_matches!(read(folder.path()).unwrap_err().problem, Problem::NotAFile);
    fs::write(&path, "").unwrap();
    assert!(read(&path).unwrap_err().to_string().ends_with("OGG: the audio is empty: it has no samples"));
}
