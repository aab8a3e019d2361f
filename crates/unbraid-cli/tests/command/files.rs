//! Formats, pipes, excerpts and faults, through every command.

use std::fs;

use unbraid::{Audio, Input, Stream};

use crate::Desk;
use crate::separate::QUICK;

#[test]
fn an_excerpt_from_standard_input_is_written_in_any_format() {
    let desk = Desk::new();
    let (bytes, wanted) =
        (fs::read(desk.path("meeting.flac")).unwrap(), desk.audio("meeting.flac").read(24_000..72_000).unwrap());
    for (format, ending, step) in [("float", "wav", 1e-6), ("wav16", "wav", 4e-5), ("flac", "flac", 1e-6)] {
        assert_eq!(
            desk.pipe(&format!("separate - --start 0:01.5 --duration 3 --format {format} -o {format} {QUICK}"), &bytes)
                .0,
            0
        );
        let [a, b] = [1, 2].map(|n| desk.audio(&format!("{format}/stdin/source-{n}.{ending}")).into_samples());
        assert!((a + b - wanted.mono(0).samples()).iter().all(|error| error.abs() < step), "{format}");
    }
    desk.fails("separate meeting.flac --start 11", 1, "after the end of the recording, which lasts 10.000 s");
    desk.fails("separate meeting.flac --duration 0", 2, "more than 0");
    desk.fails("separate meeting.flac --start soon", 2, "such as 1:30");
    desk.fails("separate - -", 2, "only once");
    desk.fails("notes duet.flac --format flac", 2, "without --stems");
}

#[test]
fn integers_that_would_clip_get_one_reported_gain() {
    let desk = Desk::new();
    desk.save("loud.wav", &Audio::new(desk.audio("duet.flac").into_samples() * 100.0, 16_000).unwrap());
    let report = desk.json("extract loud.wav --like oboe.flac --duration 3 --format wav24");
    let gain = 10f32.powf(report["gain_db"].as_f64().unwrap() as f32 / 20.0);
    assert!(gain < 0.5 && report["notes"][0].as_str().unwrap().contains("turned down"), "{report}");
    let sum = desk.audio("separated/loud/oboe.wav").into_samples() + desk.audio("separated/loud/rest.wav").samples();
    assert!(
        (sum - desk.audio("loud.wav").read(0..48_000).unwrap().into_samples() * gain)
            .iter()
            .all(|error| error.abs() < 1e-5)
    );
}

#[test]
fn info_measures_a_file_and_says_what_can_be_done_with_it() {
    let desk = Desk::new();
    let (facts, audio) = (desk.json("info meeting.flac"), desk.audio("meeting.flac"));
    assert_eq!([&facts["rate"], &facts["channels"], &facts["samples"]], [16_000, 2, 160_000]);
    assert_eq!(
        facts["peaks"][1].as_f64().unwrap() as f32,
        audio.channel(1).iter().fold(0.0, |peak: f32, x| peak.max(x.abs()))
    );
    assert!(facts["separable"] == true && facts["format"] == "FLAC, 16-bit", "{facts}");
    let mono = desk.run("info duet.flac");
    assert!(mono.status == 0 && mono.out.contains("is mono") && mono.out.contains("unbraid extract"), "{}", mono.out);
    desk.fails("info duet.mid", 1, "not audio");
}

#[test]
fn a_stream_gives_the_librarys_samples_without_their_delay() {
    let desk = Desk::new();
    let mut samples: Vec<f32> = desk.audio("meeting.flac").samples().t().iter().copied().collect();
    let bytes: Vec<u8> = samples.iter().flat_map(|sample| sample.to_le_bytes()).collect();
    let mut stream = Stream::new(16_000, 2, &Default::default()).unwrap();
    samples.resize(samples.len() + 2 * stream.delay(), 0.0);
    stream.process(&mut samples).unwrap();
    let wanted: Vec<u8> = samples[2 * stream.delay()..].iter().flat_map(|sample| sample.to_le_bytes()).collect();
    assert!(desk.pipe("stream --rate 16000 --channels 2", &bytes) == (0, wanted));

    let (status, short) = desk.pipe("stream --rate 16000 --channels 2", &bytes[..83]);
    assert_eq!((status, short.len()), (1, 80));
    desk.fails("stream --rate 16000 --channels 1", 2, "channels is 1");
}

#[cfg(unix)]
#[test]
fn a_signal_or_a_full_disk_leaves_nothing_under_a_final_name() {
    use std::process::{Command, Stdio};

    let desk = Desk::new();
    let shell = |line: &str| Command::new("sh").args(["-c", line]).current_dir(desk.path("")).output().unwrap();
    for (signal, status) in [("INT", Some(130)), ("TERM", Some(130)), ("KILL", None)] {
        let mut child = desk
            .command("separate meeting.flac --method ilrma --iterations 1000000")
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        while !desk.path("separated/meeting").exists() || desk.names("separated/meeting").len() < 2 {
            assert!(child.try_wait().unwrap().is_none());
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert!(shell(&format!("kill -{signal} {}", child.id())).status.success());
        assert_eq!(child.wait().unwrap().code(), status);
        assert_eq!(desk.path("separated").exists(), signal == "KILL");
    }
    assert!(desk.names("separated/meeting").iter().all(|name| name.starts_with('.')));

    // Writes fail past a limit on the size of files, as they do on a full disk.
    let full = shell(&format!(
        "trap '' XFSZ; ulimit -f 100; exec '{}' separate meeting.flac -o full {QUICK}",
        env!("CARGO_BIN_EXE_unbraid")
    ));
    assert!(full.status.code() == Some(1) && String::from_utf8_lossy(&full.stderr).contains("too large"), "{full:?}");
    assert!(!desk.path("full").exists());
}
