//! `unbraid render`, and how `unbraid edit` refuses to start. The editor itself is tested in a browser.

use std::fs;

use super::Desk;

const MARKS: &str = "interview.flac.marks.json";

#[test]
fn the_example_loses_its_phone() {
    let desk = Desk::new();
    assert_eq!(desk.json(&format!("render {MARKS} --plot"))["marks"], 3);
    assert_eq!(desk.names("separated/interview"), ["Phone.wav", "Voice.wav", "spectrograms.png"]);
    let report = desk.json(
        "score --truth interview-truth.flac --estimate separated/interview/Voice.wav separated/interview/Phone.wav",
    );
    assert!(report["mean"]["sdr"].as_f64().unwrap() > 14.0, "{report}");

    // The phone is muted.
    desk.json(&format!("render {MARKS} --remix"));
    let [remix, voice] =
        ["remix", "Voice"].map(|name| desk.audio(&format!("separated/interview/{name}.wav")).into_samples());
    assert!((remix - voice).iter().all(|error| error.abs() < 1e-6));
    desk.fails(&format!("render {MARKS}"), 1, "pass --force");
}

#[test]
fn a_source_named_like_the_recording_cannot_replace_it() {
    let desk = Desk::new();
    fs::create_dir(desk.path("take")).unwrap();
    desk.save("take.wav", &desk.audio("duet.flac"));
    fs::rename(desk.path("take.wav"), desk.path("take/a.wav")).unwrap();
    fs::write(desk.path("take.json"), r#"{"version": 1, "audio": "take/a.wav", "sources": ["b", "a"], "marks": []}"#)
        .unwrap();
    desk.fails("render take.json -o . --force", 1, "never overwritten");
    assert_eq!(desk.names("take"), ["a.wav"]);
}

#[test]
fn bad_marks_are_refused_and_stay_as_they_are() {
    let (desk, late) = (Desk::new(), r#"{"tool": "solo", "source": "a", "time": [400, 900]}"#);
    let text =
        |audio: &str| format!(r#"{{"version": 1, "audio": "{audio}", "sources": ["a", "b"], "marks": [{late}]}}"#);
    fs::write(desk.path("duet.flac.marks.json"), text("duet.flac")).unwrap();
    fs::write(desk.path("oboe.flac.marks.json"), text("gone.flac")).unwrap();
    for command in ["render", "edit --no-open"] {
        desk.fails(&format!("{command} duet.flac.marks.json"), 1, "mark 1: `time` must begin within the recording");
        desk.fails(&format!("{command} oboe.flac.marks.json"), 1, "gone.flac");
    }
    desk.fails("render duet.flac", 1, "not a marks file");
    desk.fails("edit --no-open oboe.flac", 1, "holds the marks of gone.flac");
    desk.fails("edit --no-open duet.flac --marks cello.flac", 2, "must end in .json");
    assert_eq!(fs::read_to_string(desk.path("oboe.flac.marks.json")).unwrap(), text("gone.flac"));
    assert!(!desk.path("separated").exists());
}
