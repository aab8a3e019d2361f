//! Writing files.

use std::assert_matches;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::tempdir;
use unbraid::{Audio, Context, Input, Shape, Sink};
use unbraid_io::{Format, Outputs, Problem, Span, Tracks, read};

use crate::reading::{copy, open, sweep};

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn outputs_appear_together_or_leave_nothing() {
    let root = tempdir().unwrap();
    let folder = root.path().join("new/take");
    let staged = || {
        let mut outputs = Outputs::new(&folder, false, &[]).unwrap();
        outputs.add_audio("a.wav", &sweep(3), Format::Float).unwrap();
        outputs.add_bytes("b.png", b"picture").unwrap();
        assert!(names(&folder).iter().all(|name| name.starts_with('.')));
        outputs
    };
    drop(staged());
    assert!(names(root.path()).is_empty());
    staged().finish().unwrap();
    assert_eq!(names(&folder), ["a.wav", "b.png"]);
    assert_eq!(read(&folder.join("a.wav")).unwrap(), sweep(3));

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
    assert_matches!(late.finish().unwrap_err().problem, Problem::Exists);

    let problem = |overwrite, inputs: &[PathBuf], name| {
        Outputs::new(folder, overwrite, inputs).unwrap().check(name).unwrap_err().problem
    };
    assert_matches!(problem(false, &[], "a.wav"), Problem::Exists);
    assert_matches!(problem(true, &[folder.join("./a.wav")], "a.wav"), Problem::IsInput);
    for name in ["../a.wav", "/a.wav", "..", ""] {
        assert_matches!(problem(true, &[], name), Problem::NotAName, "{name}");
    }
    assert_eq!((fs::read(&path).unwrap(), names(folder)), (b"first".to_vec(), vec!["a.wav".into()]));

    let mut forced = Outputs::new(folder, true, &[]).unwrap();
    forced.add_bytes("a.wav", b"second").unwrap();
    forced.finish().unwrap();
    assert_eq!(fs::read(&path).unwrap(), b"second");
}

#[cfg(unix)]
#[test]
fn a_private_file_stays_private_when_it_is_replaced() {
    use std::os::unix::fs::PermissionsExt;
    let root = tempdir().unwrap();
    let path = root.path().join("a.json");
    fs::write(&path, "first").unwrap();
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600)).unwrap();
    let mut forced = Outputs::new(root.path(), true, &[]).unwrap();
    forced.add_bytes("a.json", b"second").unwrap();
    forced.finish().unwrap();
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_picture_shows_a_tone_at_its_time_and_pitch() {
    let tone = |n: usize| if n < 8000 { (std::f32::consts::TAU * 632.0 * n as f32 / 16_000.0).sin() } else { 0.0 };
    let audio = Audio::from_channels(vec![(0..16_000).map(tone).collect()], 16_000).unwrap();
    let bytes = unbraid_io::spectrograms(&[("<tone> & 録音", (&audio, 0))]).unwrap();
    let mut reader = png::Decoder::new(std::io::Cursor::new(bytes)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    let red = |x: usize, y: usize| pixels[3 * (y * width + x)];
    // 632 Hz is half way from 50 Hz to 8 kHz on the logarithmic axis, which spans rows 34 to 224.
    assert!(red(300, 129) > 240 && red(300, 60) < 10 && red(900, 129) < 10);
}

#[test]
fn integer_formats_round_to_the_nearest_and_share_one_gain_instead_of_clipping() {
    for (format, step) in [(Format::Wav16, 15), (Format::Flac16, 15), (Format::Wav24, 23), (Format::Flac24, 23)] {
        for loudest in [1.0, 4.0] {
            let (folder, parts) = (tempdir().unwrap(), [0.5, loudest].map(|gain| sweep(2).into_samples() * gain));
            let mut outputs = Outputs::new(folder.path(), false, &[]).unwrap();
            let mut tracks = Tracks::new(&outputs, format, Vec::new());
            for (index, part) in parts.iter().enumerate() {
                tracks.open(sweep(2).shape()).and_then(|()| tracks.write(index, part.view())).unwrap();
            }
            let files = ["a", "b"].map(|stem| format.file_name(stem));
            let gain = outputs.add_tracks(
                files.clone().into_iter().zip(tracks.close().unwrap()).collect(),
                format,
                &Context::default(),
            );
            let gain = gain.and_then(|gain| outputs.finish().map(|()| gain)).unwrap();
            assert!(if loudest == 1.0 { gain == 1.0 } else { (0.499..0.51).contains(&gain) }, "{gain}");
            assert_eq!(names(folder.path()), files);
            for (file, part) in files.iter().zip(&parts) {
                let errors = read(&folder.path().join(file)).unwrap().into_samples() - part * gain;
                assert!(errors.iter().all(|error| error.abs() <= 0.51 * 0.5f32.powi(step)), "{format:?}");
            }
        }
    }
}

#[test]
fn a_time_stamp_is_kept_and_moves_with_the_excerpt() {
    let (folder, path) = copy("stamped.wav");
    let stamp = open(&path, Span { start: 0.01, duration: None }).unwrap().stamp().cloned();
    for format in [Format::Float, Format::Wav24] {
        let mut outputs = Outputs::new(folder.path(), true, &[]).unwrap();
        let mut tracks = Tracks::new(&outputs, format, vec![stamp.clone()]);
        tracks.open(sweep(1).shape()).and_then(|()| tracks.write(0, sweep(1).samples())).unwrap();
        outputs
            .add_tracks(vec![("a.wav".into(), tracks.close().unwrap().remove(0))], format, &Context::default())
            .unwrap();
        outputs.finish().unwrap();
        let written = open(&folder.path().join("a.wav"), Span::default()).unwrap();
        assert_eq!(written.stamp().unwrap().time_reference(), 3600 * 44_100 + 441);
    }
}

#[test]
fn what_cannot_be_written_is_refused_before_any_sample() {
    let folder = tempdir().unwrap();
    let outputs = Outputs::new(folder.path(), false, &[]).unwrap();
    let refusal = |format, channels, samples| {
        Tracks::new(&outputs, format, Vec::new()).open(Shape { channels, samples, rate: 8000 }).unwrap_err().to_string()
    };
    assert!(refusal(Format::Float, 64, 1 << 50).contains("but the disk has only"));
    assert!(refusal(Format::Flac16, 9, 100).contains("FLAC holds at most 8 channels"));
    assert!(names(folder.path()).is_empty());
}

#[cfg(unix)]
#[test]
fn what_a_killed_process_left_is_removed_but_not_what_a_running_one_has() {
    let folder = tempdir().unwrap();
    let mut running = Outputs::new(folder.path(), false, &[]).unwrap();
    running.add_bytes("a.png", b"picture").unwrap();
    for name in [".unbraid-dead.part", "mine.part"] {
        fs::write(folder.path().join(name), "samples").unwrap();
    }
    drop(Outputs::new(folder.path(), false, &[]).unwrap());
    running.finish().unwrap();
    assert_eq!(names(folder.path()), ["a.png", "mine.part"]);
}
