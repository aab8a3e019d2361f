//! Marks files, as the editor saves them and as people type them.

use serde_json::{Value, json};
use unbraid::{Height, Mark, PaintMethod, Reach, Region};
use unbraid_io::{Format, MarksFile, Names};

/// It stands for the files that users have saved, so it must never change.
const VERSION_1: &str = include_str!("../data/version-1.marks.json");

fn version_1() -> MarksFile {
    MarksFile::from_bytes(VERSION_1.as_bytes()).unwrap()
}

#[test]
fn version_1_opens_whole_and_survives_saving() {
    let (file, paint) = (version_1(), |source, region, opacity| Mark::Paint { source, region, opacity });
    let stroke = |points: &[[f64; 2]], seconds, height, harmonics| Region::Stroke {
        points: points.to_vec(),
        seconds,
        height,
        harmonics,
    };
    let marks = [
        paint(Some(1), Region::Box { time: 0.4..1.5, frequency: 1000.0..1500.0 }, 0.5),
        paint(Some(0), Region::Box { time: Region::ALL, frequency: 0.0..200.0 }, 1.0),
        paint(Some(0), stroke(&[[1.0, 300.0], [1.2, 350.5]], 0.1, Height::Octaves(0.25), 1), 1.0),
        paint(Some(1), stroke(&[[2.0, 440.0]], 0.2, Height::Hertz(30.0), 5), 1.0),
        paint(Some(1), Region::Lasso { points: vec![[0.0, 0.0], [1.0, 0.0], [1.0, 900.0]] }, 1.0),
        paint(None, stroke(&[[1.0, 300.0]], 0.1, Height::Hertz(50.0), 1), 0.25),
        Mark::Solo { source: 0, time: 1.6..2.3 },
        Mark::Silent { source: 1, time: 3.0..4.0 },
        Mark::Swap { sources: [1, 0], time: Region::ALL, frequency: 500.0..700.0 },
    ];
    let (painting, phone) = (&file.painting, &file.sources[1]);
    assert_eq!((&painting.marks[..], &painting.sources[..]), (&marks[..], &[Reach::Alike, Reach::Marks][..]));
    assert_eq!((painting.method, painting.window, painting.strength), (PaintMethod::Blind, Some(64.0), 2.0));
    assert_eq!((&phone.name[..], phone.colour, phone.gain, phone.is_muted), ("phone", Some([230, 159, 0]), -6.5, true));
    assert_eq!(file.audio_path("work/a.json".as_ref()).to_str(), Some("work/takes/café.wav"));
    assert_eq!(MarksFile::from_bytes(&file.to_bytes().unwrap()).unwrap(), file);
}

#[test]
fn files_saved_on_windows_mean_the_same() {
    let text = format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"));
    let [little, big] = [u16::to_le_bytes, u16::to_be_bytes].map(|order| text.encode_utf16().flat_map(order).collect());
    for bytes in [text.into_bytes(), little, big] {
        assert_eq!(MarksFile::from_bytes(&bytes).unwrap(), version_1());
    }
}

#[test]
fn an_error_names_the_mark_and_the_field() {
    let cases = [
        ("/version", json!(2), "this marks file has format version 2"),
        ("/audio", Value::Null, "`audio` is missing"),
        ("/method", json!("auto"), "mark 9: `tool` can be swap only"),
        ("/sources", json!(["one"]), "the number of sources is 1"),
        ("/sources/0", json!("phone"), "source 2: `name` must differ from that of source 1"),
        ("/sources/1/colour", json!("red"), "source 2: `colour` must be like"),
        ("/marks/0/tool", json!("Box"), "mark 1: `tool` must be one of \"box\""),
        ("/marks/0/source", json!("fone"), "mark 1: `source` must be one of \"Zoë\", \"phone\", not \"fone\""),
        ("/marks/0/time", json!([2, 1]), "mark 1: `time` must start at 0 or more and end after its start"),
        ("/marks/0/time", json!(["0:01", 2]), "mark 1: `time` must be [from, to] in seconds"),
        ("/marks/0/opacity", json!(50), "mark 1: `opacity` must be from 0 to 1"),
        ("/marks/1", json!({"tool": "box", "source": "Zoë", "freq": [0, 1]}), "mark 2: there is no field \"freq\""),
        ("/marks/2/octaves", Value::Null, "mark 3: give the brush's radius in frequency"),
        ("/marks/3/harmonics", json!(65), "mark 4: `harmonics` must be from 1 to 64"),
        ("/marks/4/points", json!([[0, 0]]), "mark 5: `points` must be from 3"),
        ("/marks/6", json!(7), "mark 7: expected fields"),
    ];
    for (pointer, value, cause) in cases {
        let mut json: Value = serde_json::from_str(VERSION_1).unwrap();
        *json.pointer_mut(pointer).unwrap() = value;
        let error = MarksFile::from_json(&json).unwrap_err().to_string();
        assert!(error.starts_with(cause), "{error}");
    }
    let error = MarksFile::from_bytes(VERSION_1.replace("700]}", "700]},").as_bytes()).unwrap_err().to_string();
    assert!(error.contains("trailing comma at line 18"), "{error}");
}

#[test]
fn every_changed_byte_gives_an_error_or_a_file_that_can_be_saved() {
    for (place, byte) in (0..VERSION_1.len()).flat_map(|place| b"9-e\" \xff".map(|byte| (place, byte))) {
        let mut bytes = VERSION_1.as_bytes().to_vec();
        bytes[place] = byte;
        if let Ok(file) = MarksFile::from_bytes(&bytes) {
            assert_eq!(MarksFile::from_bytes(&file.to_bytes().unwrap()).unwrap(), file);
        }
    }
}

#[test]
fn any_name_becomes_a_file_of_its_own_in_the_folder() {
    let names = json!(["../up", "a/b", "A\\B", "nul", "x\n:y", "é".repeat(100), "rest.wav"]);
    let file = MarksFile::from_json(&json!({"version": 1, "audio": "a", "sources": names, "marks": []})).unwrap();
    let long = format!("{}.wav", "é".repeat(100));
    let wanted = ["_.._up.wav", "a_b.wav", "A_B-2.wav", "_nul.wav", "x__y.wav", &long, "rest.wav.wav"];
    assert_eq!(Names::of_sources(&file.sources, Format::Float), wanted);
}
