//! `unbraid notes`

use std::fs;

use unbraid::Note;
use unbraid_io::{notes_csv, read_midi};

use crate::Desk;

/// The F-measure of `notes.mid`, for the right pitch and an onset within 100 ms.
fn agreement(desk: &Desk) -> f64 {
    let [found, truth] = ["separated/duet/notes.mid", "duet.mid"].map(|name| read_midi(&desk.path(name)).unwrap());
    let hit =
        |wanted: &&Note| found.iter().any(|note| note.pitch == wanted.pitch && (note.onset - wanted.onset).abs() < 0.1);
    2.0 * truth.iter().filter(hit).count() as f64 / (found.len() + truth.len()) as f64
}

#[test]
fn the_example_gives_a_list_a_midi_file_a_picture_and_stems() {
    let desk = Desk::new();
    let report = desk.json("notes duet.flac --stems");
    assert!(agreement(&desk) > 0.8, "{}", agreement(&desk));
    let note = |note: &serde_json::Value| {
        let number = |key: &str| note[key].as_f64().unwrap();
        Note {
            onset: number("onset"),
            offset: number("offset"),
            pitch: number("pitch") as u8,
            velocity: number("velocity") as u8,
        }
    };
    let notes: Vec<Note> = report["transcription"].as_array().unwrap().iter().map(note).collect();
    assert_eq!(fs::read_to_string(desk.path("separated/duet/notes.csv")).unwrap(), notes_csv(&notes));
    assert!(fs::read(desk.path("separated/duet/notes.png")).unwrap().starts_with(b"\x89PNG"));

    let mut left = desk.audio("duet.flac").into_samples();
    for stem in report["stems"].as_array().unwrap() {
        left -= &desk.audio(stem["file"].as_str().unwrap()).samples();
    }
    assert!(left.iter().all(|error| error.abs() < 1e-6) && desk.path("separated/duet/071-B4.wav").exists());
    assert!(desk.run("notes duet.flac -f").err.contains("071-B4.wav is left from an earlier run"));
}

#[test]
fn every_option_reaches_the_engine() {
    let (desk, mut seen) = (Desk::new(), Vec::new());
    let icas = ["", "--ica jade", "--ica fobi", "--ica fastica-tanh"]
        .map(|rule| format!("--method ica --components 9 {rule}"));
    let others = [
        "",
        "--like oboe.flac",
        "--method plain-nmf",
        "--method pca",
        "--method pca --components 3",
        "--method pca --score duet.mid",
    ];
    for options in icas.iter().map(String::as_str).chain(others).chain(["--score duet.mid"]) {
        let found = desk.json(&format!("notes duet.flac -f {options}"))["transcription"].take();
        assert!(!seen.contains(&found), "{options}");
        seen.push(found);
    }
    assert!(agreement(&desk) > 0.85, "{}", agreement(&desk));
}

#[test]
fn wrong_usage_exits_2_and_bad_input_exits_1() {
    let desk = Desk::new();
    desk.json("learn oboe.flac -o oboe.safetensors --bases 3");
    fs::write(desk.path("empty.mid"), unbraid_io::notes_midi(&[])).unwrap();
    for (options, status, cause) in [
        ("--components 5", 2, "--method plain-nmf or ica or pca"),
        ("--method ica --like oboe.flac", 2, "--like has no effect"),
        ("--like oboe.flac --score duet.mid", 2, "cannot be used with"),
        ("--method pca --components 0", 2, "from 1 to 2000"),
        ("--like oboe.safetensors", 1, "give the recording of the scale"),
        ("--score oboe.flac", 1, "oboe.flac: this is not a MIDI file"),
        ("--score empty.mid", 1, "the score has no notes"),
    ] {
        desk.fails(&format!("notes duet.flac {options}"), status, cause);
    }
    assert!(!desk.path("separated").exists());
}
