//! `unbraid learn` and `unbraid extract`

use std::fs;

use unbraid::Audio;

use crate::Desk;

const QUICK: &str = "--method snmf --iterations 2 --bases 4";

fn gain(desk: &Desk, other: &str) -> f64 {
    let estimates = format!("separated/duet/oboe.wav separated/duet/{other}.wav");
    let scores = desk.json(&format!("score --truth duet-truth.flac --mix duet.flac --estimate {estimates}"));
    scores["mean"]["sdr_improvement"].as_f64().unwrap()
}

#[test]
fn the_example_gives_the_same_oboe_from_its_sample_and_its_dictionary() {
    let desk = Desk::new();
    let run = desk.run("extract duet.flac --like oboe.flac --plot");
    assert_eq!((run.status, &run.err[..]), (0, ""));
    assert!(["oboe.wav", "rest.wav", "spectrograms.png"].iter().all(|name| run.out.contains(name)));
    assert!(gain(&desk, "rest") > 17.0);
    let from_sample = desk.audio("separated/duet/oboe.wav");

    assert_eq!(desk.json("learn oboe.flac -o oboe.sound")["rate"], 16_000);
    desk.json("extract duet.flac --like oboe.sound -f");
    assert_eq!(desk.audio("separated/duet/oboe.wav"), from_sample);

    let report = desk.json("extract duet.flac --like oboe.sound --like cello.flac -f");
    assert!(report["rest"].is_null() && report["notes"][0].as_str().unwrap().contains("rest.wav is left"), "{report}");
    assert!(gain(&desk, "cello") > 18.0);
}

#[test]
fn every_option_reaches_the_engine() {
    let desk = Desk::new();
    desk.save(
        "short.wav",
        &Audio::from_channels(vec![desk.audio("duet.flac").channel(0)[..20_000].to_vec()], 16_000).unwrap(),
    );
    let mut seen = Vec::new();
    let mut assert_new = |arguments: String, file: &str| {
        desk.json(&arguments);
        let bytes = fs::read(desk.path(file)).unwrap();
        assert!(!seen.contains(&bytes), "{arguments}");
        seen.push(bytes);
    };
    let (penalised, apart) = ("--method psnmf --iterations 3", "--penalty divergence");
    for options in [
        format!("{penalised} --bases 4"),
        format!("{penalised} --bases 5"),
        "--method snmf --iterations 3 --bases 4".to_owned(),
        QUICK.to_owned(),
    ]
    .into_iter()
    .chain(
        ["--free 3", "--seed 1", "--window 50", "--beta -0.5", "--weight 1", apart]
            .map(|more| format!("{penalised} --bases 4 {more}")),
    )
    .chain(
        ["--penalty-beta 1", "--sensitivity 2", "--weight 1"]
            .map(|more| format!("{penalised} --bases 4 {apart} {more}")),
    ) {
        assert_new(format!("extract short.wav --like oboe.flac -f {options}"), "separated/short/oboe.wav");
    }
    let inits = "random pca nndsvd nndsvda nndsvdar nica1 nica2 nica3"
        .split(' ')
        .map(|init| format!("--method nmf --init {init}"));
    let others = [
        "",
        "--seed 1",
        "--window 64",
        "--power 2",
        "--method nmf",
        "--method nmf --beta 2",
        "--method nmf --iterations 1",
    ];
    for options in inits.chain(others.map(str::to_owned)) {
        assert_new(format!("learn short.wav -f -o known --bases 4 {options}"), "known");
    }
}

#[test]
fn names_that_would_collide_get_a_number_and_samples_are_never_overwritten() {
    let desk = Desk::new();
    for name in ["Rest.flac", "OBOE.flac", "...flac"] {
        fs::copy(desk.path("cello.flac"), desk.path(name)).unwrap();
    }
    let report = desk
        .json(&format!("extract duet.flac --like oboe.flac --like Rest.flac --like OBOE.flac --like ...flac {QUICK}"));
    for (sound, name) in
        report["sounds"].as_array().unwrap().iter().zip(["oboe.wav", "Rest-2.wav", "OBOE-2.wav", "...flac.wav"])
    {
        assert_eq!(desk.path(sound["file"].as_str().unwrap()), desk.path("separated/duet").join(name));
    }
    desk.fails(&format!("extract duet.flac --like oboe.flac {QUICK}"), 1, "--force");
    desk.fails(&format!("extract duet.flac --like separated/duet/oboe.wav -f {QUICK}"), 1, "never overwritten");
    desk.fails("learn oboe.flac -o oboe.flac -f", 1, "never overwritten");
    desk.fails("learn oboe.flac -o cello.flac", 1, "--force");
}

#[test]
fn wrong_usage_exits_2_and_bad_input_exits_1() {
    let desk = Desk::new();
    desk.save("silence.wav", &Audio::from_channels(vec![vec![0.0; 5000]], 8000).unwrap());
    desk.json("learn oboe.flac -o oboe.safetensors --bases 3");
    desk.json("learn oboe.flac -o short.safetensors --bases 3 --window 32");
    fs::write(desk.path("cut.safetensors"), &fs::read(desk.path("oboe.safetensors")).unwrap()[..500]).unwrap();
    for (arguments, status, cause) in [
        ("extract duet.flac", 2, "--like"),
        ("extract duet.flac --like oboe.flac --free 0", 2, "second sound"),
        ("extract duet.flac --like oboe.flac --beta 0", 2, "--method snmf or psnmf"),
        ("extract duet.flac --like oboe.flac --method psnmf --sensitivity 2", 2, "--penalty divergence"),
        ("extract duet.flac --like oboe.flac --bases 0", 2, "from 1 to 2000"),
        ("extract duet.flac --like oboe.safetensors --window 64", 2, "learned with"),
        ("learn oboe.flac -o new/", 2, "must name the file"),
        ("learn oboe.flac -o new --init pca", 2, "--method nmf"),
        ("learn oboe.flac silence.wav -o new/known", 1, "silence.wav: the sample is silent"),
        ("extract duet.flac --like silence.wav", 1, "silence.wav: the sample is silent"),
        ("extract silence.wav --like oboe.safetensors", 1, "the recording is silent"),
        ("extract duet.flac --like cut.safetensors", 1, "cut.safetensors: the file is damaged"),
        ("extract duet.flac --like oboe.safetensors --like short.safetensors", 1, "the same window"),
    ] {
        desk.fails(arguments, status, cause);
    }
    assert!(!desk.path("separated").exists() && !desk.path("new").exists());
}
