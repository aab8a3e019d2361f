//! `unbraid separate` and `unbraid score`, and what all commands share.

use std::fs;

use unbraid::Audio;
use unbraid::ndarray::{Array2, Axis, array, concatenate, s};

use crate::Desk;

const SCORE: &str = "score --truth meeting-truth.flac --mix meeting.flac \
                     --estimate separated/meeting/source-1.wav separated/meeting/source-2.wav";
pub const QUICK: &str = "--method iva --iterations 2";

#[test]
fn the_example_separates_and_scores() {
    let desk = Desk::new();
    let run = desk.run("separate meeting.flac --plot");
    assert_eq!((run.status, &run.err[..]), (0, ""));
    for name in ["source-1.wav", "source-2.wav", "spectrograms.png"] {
        assert!(run.out.contains(name) && desk.path("separated/meeting").join(name).is_file());
    }
    let sum = desk.audio("separated/meeting/source-1.wav").into_samples()
        + desk.audio("separated/meeting/source-2.wav").samples();
    assert!((sum - desk.audio("meeting.flac").mono(0).samples()).iter().all(|error| error.abs() < 1e-6));

    let scores = desk.json(SCORE);
    assert!(scores["mean"]["sdr_improvement"].as_f64().unwrap() > 19.0, "{scores}");
    assert_eq!(scores["sources"][1]["truth"], "meeting-truth.flac:2");
    let table = desk.run(SCORE).out;
    let mean = format!("{:.2}", scores["mean"]["sir"].as_f64().unwrap());
    assert!(table.lines().count() == 4 && table.lines().last().unwrap().contains(&mean), "{table}");
}

#[test]
fn every_option_reaches_the_engine() {
    let desk = Desk::new();
    let mut seen = Vec::new();
    let ilrma = [
        "",
        "--bases 3",
        "--seed 1",
        "--update ip",
        "--update iss",
        "--window 100",
        "--hop 1/2",
        "--window-shape hamming",
    ];
    let ilrma = ilrma.map(|option| format!("--method ilrma --iterations 2 {option}"));
    let others =
        ["", "--no-mask", "--seed 1", "--mic 2", "--mic all", "--method iva", "--method iva --model gaussian", QUICK];
    for options in ilrma.iter().map(String::as_str).chain(others) {
        let report = desk.json(&format!("separate meeting.flac --force {options}"));
        let source = desk.audio(report["sources"][0]["file"].as_str().unwrap());
        assert_eq!(source.channels(), report["mics"].as_array().unwrap().len());
        assert!(!seen.contains(&source), "`{options}` changed nothing");
        seen.push(source);
    }
}

#[test]
fn every_method_and_its_options_reach_the_engine() {
    let desk = Desk::new();
    let start = desk.audio("meeting.flac").samples().slice(s![.., ..32_000]).to_owned();
    let late = concatenate![Axis(1), start.slice(s![..1, ..5]), start.slice(s![..1, ..31_995])];
    desk.save("three.wav", &Audio::new(concatenate![Axis(0), start, late], 16_000).unwrap());
    let mut seen = Vec::new();
    for (method, options) in [
        (
            "ilrma",
            "--update ipa,--partition,--domain 1,--shape 1,--consistent,--init iva,--sources 2,--sources 2 --spare pca,--like oboe.flac",
        ),
        ("t-ilrma", "--nu 1,--domain 2,--init random,--partition"),
        ("iva", "--dereverb,--sources 1"),
        ("fdica", "--solver envelope,--solver direction,--update ip"),
        ("fastmnmf", "--bases 2,--init clustering,--sources 4,--seed 1,--update iss"),
        ("mnmf", "--partition=false,--init random,--bases 2,--seed 1"),
        ("em-mnmf", "--inject-noise,--init random,--bases 2"),
        ("cluster", "--spacing 0.5,--sources 5"),
    ] {
        for option in options.split(',').chain([""]) {
            let iterations = if method == "cluster" { "" } else { "--iterations 2" };
            let report = desk.json(&format!("separate three.wav --force --method {method} {iterations} {option}"));
            let source = desk.audio(report["sources"][0]["file"].as_str().unwrap());
            assert!(!seen.contains(&source), "`{method} {option}` changed nothing");
            assert_eq!(
                report["rest"].is_null(),
                !["--sources 1", "--sources 2", "--dereverb"].iter().any(|rest| option.contains(rest))
            );
            seen.push(source);
        }
    }
    desk.fails("separate three.wav -o new --method t-ilrma --nu 0", 2, "nu is 0, but must be from 0.01");
    desk.fails("separate three.wav -o new --nu 3", 2, "it needs --method t-ilrma");
    desk.fails("separate three.wav -o new --method iva --like oboe.flac", 2, "auto, ilrma and t-ilrma");
    desk.fails("separate three.wav -o new --sources 1 --like oboe.flac --like cello.flac", 2, "ask for more sources");
    desk.fails("separate three.wav -o new --method iva --sources 4", 1, "fastmnmf");
    desk.fails("separate three.wav -o new --method iva --sources 2 --update iss", 1, "choose ip, ip2 or ipa");
    desk.fails("separate three.wav -o new --sources 4 --no-mask", 1, "allow the mask");
    assert!(!desk.path("new").exists());
}

#[test]
fn a_known_sound_names_its_output_and_every_file_adds_up() {
    let desk = Desk::new();
    let (truth, rate) = (desk.audio("duet-truth.flac"), desk.audio("duet.flac").rate());
    let mix = Audio::new(array![[1.0, 0.6], [0.4, 1.0]].dot(&truth.samples()), rate).unwrap();
    desk.save("panned.wav", &mix);
    std::fs::copy(desk.path("cello.flac"), desk.path("Source-1.flac")).unwrap();
    for (options, names) in [
        ("--like oboe.flac", &["oboe", "source-1"][..]),
        ("--like oboe.flac --like Source-1.flac --dereverb --plot", &["oboe", "Source-1-2", "rest"]),
    ] {
        desk.json(&format!("separate panned.wav --force {options}"));
        let files: Vec<Audio> = names.iter().map(|name| desk.audio(&format!("separated/panned/{name}.wav"))).collect();
        let left = files.iter().fold(mix.mono(0).into_samples(), |left, file| left - file.samples());
        assert!(left.iter().all(|error| error.abs() < 1e-6));
        let likeness = |n: usize| files[0].samples().row(0).dot(&truth.samples().row(n)).abs();
        assert!(likeness(0) > 10.0 * likeness(1), "{options}");
    }
}

#[test]
fn mono_files_are_the_microphones_of_one_recording() {
    let desk = Desk::new();
    let mix = desk.audio("meeting.flac");
    desk.save("left.wav", &mix.mono(0));
    desk.save("right.wav", &mix.mono(1));
    desk.save("silent.wav", &Audio::new(mix.mono(0).into_samples() * 0.0, mix.rate()).unwrap());
    let report = desk.json("separate left.wav silent.wav right.wav -o out --threads 1");
    assert_eq!(report["notes"], serde_json::json!(["channel 2 is silent, so it was set aside"]));
    let quiet = desk.run("separate meeting.flac -o out --quiet");
    assert_eq!((quiet.status, quiet.out + &quiet.err), (0, String::new()));
    assert!(desk.audio("out/left/source-1.wav") == desk.audio("out/meeting/source-1.wav"));

    desk.save(
        "early.wav",
        &Audio::new(concatenate![Axis(1), Array2::zeros((1, 30_000)), mix.mono(1).samples()], 16_000).unwrap(),
    );
    let report = desk.json("separate left.wav early.wav --mic 2 -o early");
    assert!((report["timings"][0]["start"].as_f64().unwrap() - 1.875).abs() < 0.002, "{report}");
    let sum = desk.audio("early/left/source-1.wav").into_samples() + desk.audio("early/left/source-2.wav").samples();
    assert!((sum - desk.audio("early.wav").samples()).iter().all(|error| error.abs() < 1e-6));
    assert_eq!(desk.json("separate silent.wav meeting.flac --join -o joined")["channels"], 3);

    desk.fails("separate left.wav", 1, "cannot separate left.wav: the recording is mono");
    desk.fails("separate left.wav left.wav", 1, "channels 1 and 2 carry the same signal");
    assert!(!desk.path("separated").exists());
}

#[test]
fn nothing_is_overwritten_without_force_and_an_input_never() {
    let desk = Desk::new();
    fs::create_dir_all(desk.path("separated/meeting")).unwrap();
    for name in ["source-2.wav", "source-3.wav"] {
        fs::write(desk.path("separated/meeting").join(name), "mine").unwrap();
    }
    desk.fails("separate meeting.flac", 1, "source-2.wav: the file already exists; pass --force");
    assert_eq!(fs::read_dir(desk.path("separated/meeting")).unwrap().count(), 2);
    assert!(
        desk.run(&format!("separate meeting.flac --force {QUICK}"))
            .err
            .contains("source-3.wav is left from an earlier run")
    );
    assert_eq!(desk.audio("separated/meeting/source-2.wav").len(), 160_000);
    assert_eq!(fs::read(desk.path("separated/meeting/source-3.wav")).unwrap(), b"mine");

    fs::create_dir(desk.path("source-1")).unwrap();
    fs::copy(desk.path("meeting.flac"), desk.path("source-1/source-1.wav")).unwrap();
    desk.fails("separate source-1/source-1.wav -o . --force", 1, "this is an input");
}

#[test]
fn an_inputs_name_cannot_lead_out_of_the_output_folder() {
    let desk = Desk::new();
    fs::copy(desk.path("meeting.flac"), desk.path("...flac")).unwrap();
    desk.json(&format!("separate ...flac {QUICK}"));
    assert!(desk.path("separated/...flac/source-1.wav").is_file());
}

#[test]
fn wrong_usage_exits_2_and_bad_input_exits_1() {
    let desk = Desk::new();
    for (options, status, cause) in [
        ("--window 100", 2, "--window has no effect with --method auto"),
        ("--method iva --bases 3", 2, "it needs --method ilrma"),
        ("--method ilrma --no-mask", 2, "it needs --method auto"),
        ("--method ilrma --bases 0", 2, "bases is 0, but must be from 1 to 1000"),
        ("--method iva --iterations 0", 2, "iterations is 0"),
        ("--method iva --window NaN", 2, "window in milliseconds is NaN"),
        ("--method iva --hop 1/0", 2, "hop as a share of the window is inf"),
        ("--mic 0", 2, "counted from 1"),
        ("--threads 99999", 2, "threads is 99999"),
        ("--mic 3", 1, "no microphone 3"),
        ("--method iva --window 10000 --hop 1/2", 1, "too short"),
        ("-o meeting.flac", 1, "meeting.flac/meeting"),
    ] {
        desk.fails(&format!("separate meeting.flac {options}"), status, cause);
    }
    desk.fails("separate missing.wav", 1, "missing.wav");
    desk.fails(
        "score --truth meeting-truth.flac --estimate meeting.flac --mix meeting.flac --mic 3",
        1,
        "no microphone 3",
    );
    desk.fails(
        "score --truth meeting-truth.flac --estimate meeting.flac meeting.flac",
        1,
        "meeting.flac: estimate 1 has 2 channels",
    );
    assert!(!desk.path("separated").exists());
}

#[test]
fn a_perfect_score_is_still_a_number_in_json() {
    let scores = Desk::new().json("score --truth meeting.flac --estimate meeting.flac --images");
    assert_eq!(scores["sources"].as_array().unwrap().len(), 1);
    assert!(scores["mean"].as_object().unwrap().values().all(|figure| figure.as_f64().unwrap() > 90.0), "{scores}");
}

#[test]
fn ica_separates_panned_stereo() {
    let desk = Desk::new();
    let truth = desk.audio("meeting-truth.flac");
    let pans = unbraid::ndarray::array![[0.9, 0.4], [0.3, 0.8]];
    desk.save("panned.wav", &Audio::new(pans.dot(&truth.samples()), truth.rate()).unwrap());
    for rule in ["fastica", "jade"] {
        desk.json(&format!("separate panned.wav -f --method ica --ica {rule}"));
        let scores = desk.json(
            "score --truth meeting-truth.flac --estimate separated/panned/source-1.wav separated/panned/source-2.wav",
        );
        assert!(scores["mean"]["sdr"].as_f64().unwrap() > 25.0, "{scores}");
    }
    desk.fails("separate panned.wav --method ica --window 64", 2, "--window has no effect");
    desk.fails("separate duet.flac", 1, "try `unbraid extract`");
}
