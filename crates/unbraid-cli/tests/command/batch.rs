//! Many recordings at once.

use std::fs;

use crate::Desk;
use crate::separate::QUICK;

#[test]
fn a_bad_file_stops_no_other_equal_names_get_numbers_and_a_batch_resumes() {
    let desk = Desk::new();
    fs::create_dir(desk.path("more")).unwrap();
    fs::copy(desk.path("meeting-truth.flac"), desk.path("more/Meeting.flac")).unwrap();
    fs::write(desk.path("bad.wav"), "not yet copied").unwrap();
    let command = format!("separate meeting.flac bad.wav more/Meeting.flac {QUICK}");
    let run = desk.run(&command);
    assert!(
        run.status == 1
            && run.err.contains("bad.wav: this is not audio")
            && run.out.contains("2 done, 0 skipped, 1 failed")
    );
    assert_eq!(desk.names("separated"), ["Meeting-2", "meeting"]);
    desk.json(&format!("separate more/Meeting.flac -o alone {QUICK}"));
    assert!(desk.audio("separated/Meeting-2/source-1.wav") == desk.audio("alone/Meeting/source-1.wav"));

    assert!(
        !run.err.contains("--skip-existing") && desk.run(&command).err.contains("3 recordings failed; --skip-existing")
    );

    fs::copy(desk.path("meeting.flac"), desk.path("bad.wav")).unwrap();
    let report = desk.json(&format!("{command} --skip-existing"));
    assert_eq!([&report["done"], &report["skipped"], &report["failed"]], [1, 2, 0]);
    assert_eq!(report["results"][1]["inputs"][0], "bad.wav");
}

#[test]
fn a_folders_tree_is_repeated_and_its_mono_tracks_are_one_recording() {
    let desk = Desk::new();
    for folder in ["takes/monday", "takes/tracks", "empty"] {
        fs::create_dir_all(desk.path(folder)).unwrap();
    }
    for name in ["takes/a.FLAC", "takes/monday/a.flac", "takes/._a.flac", "takes/notes.txt"] {
        fs::copy(desk.path("meeting.flac"), desk.path(name)).unwrap();
    }
    for mic in 0..2 {
        desk.save(&format!("{mic}.wav"), &desk.audio("meeting.flac").mono(mic));
        fs::rename(desk.path(&format!("{mic}.wav")), desk.path(&format!("takes/tracks/{mic}.wav"))).unwrap();
    }
    // The second run must not take the first one's outputs for inputs.
    for _ in 0..2 {
        assert_eq!(desk.json(&format!("separate takes -o takes/out --force {QUICK}"))["done"], 3);
    }
    let [a, b, c] = ["a", "monday/a", "tracks"].map(|name| desk.audio(&format!("takes/out/{name}/source-1.wav")));
    assert!(a == b && a == c);
    desk.fails("separate empty", 1, "holds no audio files");
    desk.fails("separate takes -o meeting.flac", 1, "cannot write to this folder");
}

#[test]
fn extract_and_notes_take_batches_and_no_recording_replaces_anothers_input() {
    let desk = Desk::new();
    assert_eq!(desk.json("notes duet.flac oboe.flac --duration 2")["done"], 2);
    assert_eq!(desk.json("extract duet.flac cello.flac --like oboe.flac --duration 2")["done"], 2);
    let before = desk.audio("separated/duet/rest.wav");
    let run = desk.run("extract duet.flac separated/duet/rest.wav --like oboe.flac --duration 1 --force");
    assert!(run.status == 1 && run.err.contains("this is an input"), "{}", run.err);
    assert!(desk.audio("separated/duet/rest.wav") == before);
}
