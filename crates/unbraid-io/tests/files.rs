//! Reading and writing real files. `data/make.sh` made the inputs.

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::{TempDir, tempdir};
use unbraid::Audio;
use unbraid::ndarray::{Array2, s};
use unbraid_io::{Outputs, Problem, read};

fn sweep(channels: usize) -> Audio {
    let sample = |(channel, n): (usize, usize)| {
        let (n, channel) = (n as f64, channel as f64);
        (0.5 * (1e-4 * n * n + channel).sin() * (std::f64::consts::PI * n / 1201.0).sin()) as f32
    };
    Audio::new(Array2::from_shape_fn((channels, 1201), sample), 44_100).unwrap()
}

/// A copy of a file from `data`, under a name that says nothing true about it.
fn copy(name: &str) -> (TempDir, PathBuf) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("録音 é.v2.OGG");
    fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data").join(name), &path).unwrap();
    (folder, path)
}

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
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
    ] {
        let (_folder, path) = copy(name);
        let (found, wanted) = (read(&path).unwrap(), sweep(channels));
        assert_eq!(
            (found.audio.samples().dim(), found.audio.rate(), found.cut_short),
            ((channels, 1201), 44_100, false),
            "{name}"
        );
        assert!((found.audio.into_samples() - wanted.samples()).iter().all(|error| error.abs() <= tolerance), "{name}");
    }
}

#[test]
fn a_file_that_is_cut_short_gives_what_is_there_and_says_so() {
    for name in ["i16.wav", "i16.flac"] {
        let (_folder, path) = copy(name);
        let (whole, bytes) = (read(&path).unwrap().audio, fs::read(&path).unwrap());
        fs::write(&path, &bytes[..bytes.len() * 2 / 3 + 1]).unwrap();
        let part = read(&path).unwrap();
        assert!(part.cut_short && part.audio.len() > 500, "{name}");
        assert_eq!(part.audio.samples(), whole.samples().slice(s![.., ..part.audio.len()]), "{name}");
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
        assert!(matches!(read(&path).unwrap_err().problem, Problem::Damaged(_)), "{place}");
    }
}

#[test]
fn broken_headers_never_panic() {
    for name in ["i16.wav", "rf64.wav", "i16.flac"] {
        let (_folder, path) = copy(name);
        let bytes = fs::read(&path).unwrap();
        let mut refused = 0;
        for place in 0..160 {
            let flips =
                [0x01, 0x80, 0xff].map(|flip| [&bytes[..place], &[bytes[place] ^ flip], &bytes[place + 1..]].concat());
            for damaged in flips.into_iter().chain([bytes[..place].to_vec()]) {
                fs::write(&path, damaged).unwrap();
                refused += usize::from(read(&path).is_err());
            }
        }
        assert!(refused > 40, "{name}: {refused}");
    }
}

#[test]
fn what_is_not_audio_is_named() {
    let (folder, path) = copy("lossy.m4a");
    assert!(read(&path).unwrap_err().to_string().contains("ffmpeg -i"));
    assert!(matches!(read(folder.path()).unwrap_err().problem, Problem::NotAFile));
    fs::write(&path, "").unwrap();
    assert!(read(&path).unwrap_err().to_string().ends_with("OGG: the audio is empty: it has no samples"));
}

#[test]
fn outputs_appear_together_or_leave_nothing() {
    let root = tempdir().unwrap();
    let folder = root.path().join("new/take");
    let staged = || {
        let mut outputs = Outputs::new(&folder, false, &[]).unwrap();
        outputs.add_wav("a.wav", &sweep(3)).unwrap();
        outputs.add_bytes("b.png", b"picture").unwrap();
        assert!(names(&folder).iter().all(|name| name.starts_with('.')));
        outputs
    };
    drop(staged());
    assert!(names(root.path()).is_empty());
    staged().finish().unwrap();
    assert_eq!(names(&folder), ["a.wav", "b.png"]);
    assert_eq!(read(&folder.join("a.wav")).unwrap().audio, sweep(3));

    fs::write(root.path().join("plain"), "").unwrap();
    let permissions = |path: PathBuf| path.metadata().unwrap().permissions();
    assert_eq!(permissions(folder.join("a.wav")), permissions(root.path().join("plain")));
}

#[test]
fn nothing_is_replaced_unasked_and_an_input_never() {
    let root = tempdir().unwrap();
    let (folder, path) = (root.path(), root.path().join("a.wav"));
    let mut late = Outputs::new(folder, false, &[]).unwrap();
    late.add_bytes("a.wav", b"late").unwrap();
    fs::write(&path, "first").unwrap();
    assert!(matches!(late.finish().unwrap_err().problem, Problem::Exists));

    let problem = |overwrite, inputs: &[PathBuf], name| {
        Outputs::new(folder, overwrite, inputs).unwrap().check(name).unwrap_err().problem
    };
    assert!(matches!(problem(false, &[], "a.wav"), Problem::Exists));
    assert!(matches!(problem(true, &[folder.join("./a.wav")], "a.wav"), Problem::IsInput));
    for name in ["../a.wav", "/a.wav", "..", ""] {
        assert!(matches!(problem(true, &[], name), Problem::NotAName), "{name}");
    }
    assert_eq!((fs::read(&path).unwrap(), names(folder)), (b"first".to_vec(), vec!["a.wav".into()]));

    let mut forced = Outputs::new(folder, true, &[]).unwrap();
    forced.add_bytes("a.wav", b"second").unwrap();
    forced.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"second");
}

#[test]
fn a_picture_shows_a_tone_at_its_time_and_pitch() {
    let tone = |n: usize| if n < 8000 { (std::f32::consts::TAU * 632.0 * n as f32 / 16_000.0).sin() } else { 0.0 };
    let audio = Audio::from_channels(vec![(0..16_000).map(tone).collect()], 16_000).unwrap();
    let bytes = unbraid_io::spectrograms(&[("<tone> & 録音", &audio)]).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    let red = |x: usize, y: usize| pixels[3 * (y * width + x)];
    // 632 Hz is half way from 50 Hz to 8 kHz on the logarithmic axis, which spans rows 34 to 224.
    assert!(red(300, 129) > 240 && red(300, 60) < 10 && red(900, 129) < 10);
}
