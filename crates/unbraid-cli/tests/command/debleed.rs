//! `unbraid debleed`

use std::assert_matches;

use unbraid::ndarray::{array, s};
use unbraid::{Audio, Input};

use crate::Desk;

#[test]
fn tracks_keep_their_names_and_timelines_and_lose_their_bleed() {
    let desk = Desk::new();
    let truth = desk.audio("meeting-truth.flac");
    let mics = Audio::new(array![[1.0, 0.3], [0.3, 1.0]].dot(&truth.samples()), 16_000).unwrap();
    desk.save("both.wav", &mics);
    desk.save("ana.wav", &mics.mono(0));
    desk.save("ben.take2.wav", &mics.mono(1).read(8000..150_000).unwrap());
    let miss = |name: &str, source: usize, start: usize| {
        let found = desk.audio(name).into_samples();
        let wanted = truth.samples().slice_move(s![source..=source, start..start + found.ncols()]);
        (found.ncols(), (&found - &wanted).pow2().sum() / wanted.pow2().sum())
    };

    let run = desk.run("debleed both.wav --plot");
    assert!(run.status == 0 && run.out.contains("bleed was 1"), "{}{}", run.out, run.err);
    assert_eq!(desk.names("separated/both"), ["spectrograms.png", "track-1.wav", "track-2.wav"]);
    assert_matches!(miss("separated/both/track-2.wav", 1, 0), (160_000, ..0.01));

    let report = desk.json("debleed ana.wav ben.take2.wav --format flac");
    assert!(report["notes"][0].as_str().unwrap().starts_with("ben.take2.wav starts 0.500 s later"), "{report}");
    assert_matches!(miss("separated/ana/ben.take2.flac", 1, 8000), (142_000, ..0.01));

    for (name, mic) in [("left.wav", 0), ("right.wav", 1)] {
        desk.save(name, &Audio::new(mics.samples().select(unbraid::ndarray::Axis(0), &[mic, mic]), 16_000).unwrap());
    }
    desk.json("debleed left.wav right.wav");
    let doubled = desk.audio("separated/left/right.wav");
    assert!(
        doubled.channels() == 2
            && (doubled.mono(1).into_samples() - desk.audio("separated/both/track-2.wav").samples())
                .iter()
                .all(|error| error.abs() < 1e-3)
    );

    desk.fails("debleed meeting.flac", 1, "try `unbraid separate`");
    desk.fails("debleed ana.wav -o new", 1, "mono");
}
