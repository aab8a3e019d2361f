//! Dictionaries and note files.

use std::fs;
use std::path::Path;

use unbraid::ndarray::Array2;
use unbraid::{Dictionary, Note};
use unbraid_io::{dictionary_bytes, is_dictionary, notes_csv, notes_midi, read_dictionary, read_midi};

/// What `data/version-1.safetensors` holds. That file must open in every release.
fn dictionary() -> Dictionary {
    let bases = Array2::from_shape_fn((5, 2), |(bin, k)| (bin * 2 + k) as f32 / 8.0);
    Dictionary::new(bases.view(), 1000, 8.0, 1.0).unwrap()
}

fn reading<T>(bytes: &[u8], read: fn(&Path) -> unbraid_io::Result<T>) -> Result<T, String> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    read(file.path()).map_err(|error| error.problem.to_string())
}

fn replaced(bytes: &[u8], old: &str, new: &str) -> Vec<u8> {
    let at = bytes.windows(old.len()).position(|window| window == old.as_bytes()).unwrap();
    [&bytes[..at], new.as_bytes(), &bytes[at + old.len()..]].concat()
}

#[test]
fn dictionaries_open_again_also_from_python() {
    assert_eq!(reading(&dictionary_bytes(&dictionary()), read_dictionary), Ok(dictionary()));
    let data = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data");
    for name in ["version-1.safetensors", "version-1-f64.bin"] {
        assert!(is_dictionary(&data.join(name)));
        assert_eq!(read_dictionary(&data.join(name)).unwrap(), dictionary());
    }
    assert!(!is_dictionary(&data.join("make.sh")) && !is_dictionary(&data));
}

#[test]
fn newer_foreign_and_damaged_dictionaries_are_refused_by_cause() {
    let good = dictionary_bytes(&dictionary());
    let error = |bytes: &[u8]| reading(bytes, read_dictionary).unwrap_err();
    assert!(error(&replaced(&good, r#"version\":1"#, r#"version\":2"#)).contains("upgrade unbraid"));
    assert!(error(&replaced(&good, "unbraid", "another")).contains("not a dictionary"));
    assert!(error(&replaced(&good, "power", "tower")).contains("`power` is not a number"));
    assert!(error(&replaced(&good, "1000", "9000")).contains("number of bins"));
    assert!(error(&[&good[..good.len() - 4], &f32::NAN.to_le_bytes()].concat()).contains("NaN"));
    for place in 0..good.len() {
        assert!(error(&good[..place]).contains("damaged"));
        let mut flipped = good.clone();
        flipped[place] ^= 1 << (place % 8);
        if let Ok(found) = reading(&flipped, read_dictionary) {
            assert_eq!(found.bases().dim(), (5, 2));
        }
    }
}

fn note(onset: f64, offset: f64, pitch: u8) -> Note {
    Note { onset, offset, pitch, velocity: 90 }
}

fn assert_close(found: &[Note], wanted: &[Note]) {
    let close = |(a, b): (&Note, &Note)| {
        (a.onset - b.onset).abs() < 1e-3
            && (a.offset - b.offset).abs() < 1e-3
            && (a.pitch, a.velocity) == (b.pitch, b.velocity)
    };
    assert!(found.len() == wanted.len() && found.iter().zip(wanted).all(close), "{found:?}");
}

#[test]
fn notes_keep_their_times_in_both_files() {
    let notes = [note(0.0, 0.5, 60), note(0.25, 3000.0, 21), note(0.5, 0.7504, 60)];
    assert_close(&reading(&notes_midi(&notes), read_midi).unwrap(), &notes);
    assert_eq!(notes_csv(&notes[2..]), "onset,offset,pitch,velocity\n0.500,0.750,60,90\n");
    assert_eq!(reading(&notes_midi(&[]), read_midi), Ok(vec![]));
}

#[test]
fn midi_is_read_as_sequencers_write_it() {
    let track =
        |events: &[u8]| [b"MTrk", &(events.len() as u32 + 4).to_be_bytes()[..], events, &[0, 0xff, 0x2f, 0]].concat();
    // At 100 ticks to the beat. After one beat, the tempo halves.
    let conductor = track(&[100, 0xff, 0x51, 3, 0x0f, 0x42, 0x40]);
    // Running status, velocity 0 for a release, a key struck again before it is let go, and a note left hanging.
    let melody = track(&[0, 0x90, 60, 90, 50, 60, 0, 0, 62, 90, 100, 62, 90, 0, 62, 0, 50, 62, 0, 0, 64, 90]);
    let pedalled = track(&[10, 0xb1, 64, 127, 0, 0x91, 40, 90, 10, 0x81, 40, 0, 100, 0xb1, 64, 0]);
    let drums = track(&[0, 0x99, 36, 90, 127, 0x89, 36, 0, 100, 0x89, 36, 0]);
    let file = [&b"MThd\0\0\0\x06\0\x01\0\x04\0\x64"[..], &conductor, &melody, &pedalled, &drums].concat();
    let wanted =
        [note(0.0, 0.25, 60), note(0.05, 0.7, 40), note(0.25, 1.0, 62), note(1.0, 1.5, 62), note(1.5, 1.77, 64)];
    assert_close(&reading(&file, read_midi).unwrap(), &wanted);

    assert_eq!(reading(b"onset,pitch\n", read_midi), Err("this is not a MIDI file".to_owned()));
    for place in 0..file.len() {
        let mut flipped = file.clone();
        flipped[place] ^= 0x80;
        for notes in [&file[..place], &flipped].into_iter().filter_map(|bytes| reading(bytes, read_midi).ok()) {
            assert!(notes.iter().all(|note| note.onset < note.offset && note.offset.is_finite()));
        }
    }
}
