//! Close microphones, and separate recorders.

use std::assert_matches;
use std::f64::consts::PI;

use unbraid::ndarray::{Array2, ArrayView1, Axis, array, s};
use unbraid::{Audio, Context, Debleeding, Doubt, Error, Input, Mic, SetAside, Synced};

use crate::long::Watched;
use crate::music::{BRIGHT, HOLLOW, play, tune};
use crate::scenes::{Noise, Scene, error_db, voices};

const RATE: u32 = 8000;

fn debleed(tracks: &[Audio]) -> unbraid::Result<(Vec<Audio>, Debleeding)> {
    unbraid::debleed(&tracks.iter().map(|track| track as &dyn Input).collect::<Vec<_>>(), &Context::default())
}

fn own(scene: &Scene, source: usize) -> Array2<f32> {
    scene.images.slice(s![source, source..=source, ..]).to_owned()
}

/// The decibels by which a track came nearer to its own source.
fn gain(before: &Audio, after: &Audio, wanted: &Array2<f32>) -> f64 {
    error_db(&before.samples().to_owned(), wanted) - error_db(&after.samples().to_owned(), wanted)
}

/// What a recorder makes of a signal if it starts so many seconds late, at a rate, with a clock that is so many ppm
/// fast.
fn recorded(signal: ArrayView1<f32>, (start, rate, drift): (f64, u32, f64)) -> Audio {
    let step = f64::from(RATE) / (f64::from(rate) * (1.0 + 1e-6 * drift));
    let sample = |n: usize| {
        let place = start * f64::from(RATE) + step * n as f64;
        let term = |k: i64| {
            let (x, value) = (PI * (place - k as f64), usize::try_from(k).ok().and_then(|k| signal.get(k)));
            value.map_or(0.0, |&value| {
                f64::from(value) * if x == 0.0 { 1.0 } else { x.sin() / x * (-x * x / 400.0).exp() }
            })
        };
        (place as i64 - 16..place as i64 + 17).map(term).sum::<f64>() as f32
    };
    let length = ((signal.len() as f64 - start * f64::from(RATE)) / step) as usize;
    Audio::from_channels(vec![(0..length).map(sample).collect()], rate).unwrap()
}

#[test]
fn talk_and_music_lose_their_bleed_at_any_gains_and_on_any_threads() {
    let duet = [(1, 60, 0.4, HOLLOW), (2, 53, 0.55, BRIGHT)].map(|(seed, lowest, length, timbre)| {
        play(&tune(seed, lowest, length, 20.0), timbre, 20.0, RATE).row(0).to_vec()
    });
    for (dry, gains, least) in
        [(voices(3, 50.0, RATE), vec![1.0, 0.1, -2.0], 15.0), (duet.to_vec(), vec![1.0, 1.0], 6.0)]
    {
        let scene = Scene::close(&dry, RATE, 0.3);
        let mics = Audio::new(Array2::from_diag(&ArrayView1::from(&gains)).dot(&scene.mix.samples()), RATE).unwrap();
        let input = Watched::new(mics.clone());
        let on = |threads: usize| {
            unbraid::debleed(&[&input], &Context::default().with_threads(threads.try_into().unwrap()).unwrap())
        };
        let (tracks, report) = on(1).unwrap();
        for (mic, track) in tracks.iter().enumerate() {
            let gain = gain(&mics.mono(mic), track, &(own(&scene, mic) * gains[mic]));
            assert!(
                gain > least && (-16.0..-3.0).contains(&report.removed[mic]),
                "{mic} of {}: {gain:.1} {report:?}",
                dry.len()
            );
        }
        assert!(tracks == on(3).unwrap().0 && input.longest_read() <= 36.0);
    }
}

#[test]
fn a_clean_track_is_not_made_worse_and_a_microphone_without_a_source_takes_no_other() {
    let dry = voices(3, 20.0, RATE);
    let clean = Scene::close(&dry, RATE, 0.0);
    for (mic, track) in debleed(std::slice::from_ref(&clean.mix)).unwrap().0.into_iter().enumerate() {
        let error = error_db(&track.into_samples(), &clean.mix.mono(mic).into_samples());
        assert!(error < -35.0, "{error}");
    }
    let scene = Scene::close(&[dry[0].clone(), dry[1].clone(), vec![0.0; dry[0].len()]], RATE, 0.3);
    let tracks = debleed(std::slice::from_ref(&scene.mix)).unwrap().0;
    assert!((0..2).all(|mic| gain(&scene.mix.mono(mic), &tracks[mic], &own(&scene, mic)) > 6.0));
    assert!(tracks[2].level() < scene.mix.mono(2).level() - 10.0);
}

#[test]
fn a_mix_down_a_dead_track_and_a_stereo_source_harm_no_track() {
    let scene = Scene::close(&voices(2, 20.0, RATE), RATE, 0.3);
    let mixed = |shares: Array2<f32>| Audio::new(shares.dot(&scene.mix.samples()), RATE).unwrap();
    let (tracks, report) = debleed(&[mixed(array![[0.5, 0.7], [0.0, 0.0], [1.0, 0.0], [0.0, 1.0]])]).unwrap();
    assert_eq!(report.set_aside, [SetAside::Silent(1), SetAside::Dependent { channel: 0, on: vec![2, 3] }]);
    assert!((0..2).all(|mic| gain(&scene.mix.mono(mic), &tracks[2 + mic], &own(&scene, mic)) > 15.0));
    assert!(tracks[1].is_silent());

    // A second microphone on the first source: in one file with it, and then as a track of its own.
    let second =
        Audio::new(scene.mix.mono(0).into_samples() * 0.9 + Noise(1).array((1, scene.mix.len())) * 0.01, RATE).unwrap();
    let pair = Audio::new(unbraid::ndarray::concatenate![Axis(0), scene.mix.mono(0).samples(), second.samples()], RATE)
        .unwrap();
    for (tracks, doubts) in [
        (vec![pair, scene.mix.mono(1)], vec![]),
        (vec![scene.mix.mono(0), second, scene.mix.mono(1)], vec![Doubt::Alike([0, 1])]),
    ] {
        let (found, report) = debleed(&tracks).unwrap();
        assert!(
            gain(&scene.mix.mono(0), &found[0].mono(0), &own(&scene, 0)) > 10.0 && report.doubts == doubts,
            "{report:?}"
        );
    }
    assert_eq!(debleed(&[Scene::compact(2, 2, 5.0, RATE).mix]).unwrap_err(), Error::NoCloseMics);
    assert_matches!(debleed(&[scene.mix.read(0..100).unwrap()]), Err(Error::TooShort { .. }));
}

#[test]
fn separate_recorders_are_aligned_and_each_track_comes_back_on_its_own_timeline() {
    let scene = Scene::close(&voices(3, 30.0, RATE), RATE, 0.3);
    let recorders = [(0.0, 8000, 0.0), (-58.0, 8000, 195.0), (2.5, 11_025, -60.0)];
    let tracks: Vec<Audio> = (0..3).map(|mic| recorded(scene.mix.samples().row(mic), recorders[mic])).collect();
    let synced = Synced::new(
        &tracks.iter().map(|track| track as &dyn Input).collect::<Vec<_>>(),
        Mic::FirstLive,
        &Context::default(),
    )
    .unwrap();
    for (timing, (start, _, drift)) in synced.timings().iter().zip(recorders) {
        assert!(
            (timing.start - start).abs() < 0.006 && (timing.drift - drift).abs() < 0.5 && timing.is_matched,
            "{timing:?}"
        );
    }
    for (mic, track) in debleed(&tracks).unwrap().0.iter().enumerate() {
        assert_eq!(track.shape(), tracks[mic].shape());
        let gain = gain(&tracks[mic], track, &recorded(own(&scene, mic).row(0), recorders[mic]).into_samples());
        assert!(gain > 9.0, "{mic}: {gain:.1}");
    }
}

#[test]
fn tracks_from_one_recorder_or_with_nothing_in_common_stay_as_they_are() {
    for (bleed, is_matched) in [(0.3, true), (0.0, false)] {
        let mix = Scene::close(&voices(2, 20.0, RATE), RATE, bleed).mix;
        let tracks = [mix.mono(0), mix.mono(1)];
        let synced = Synced::new(&[&tracks[0], &tracks[1]], Mic::FirstLive, &Context::default()).unwrap();
        assert!(
            synced.read_all().unwrap() == mix && synced.timings()[1].is_matched == is_matched,
            "{:?}",
            synced.timings()
        );
    }
}

#[test]
fn a_track_that_shares_sound_only_with_a_later_one_is_aligned_through_it() {
    let apart = Scene::close(&voices(2, 20.0, RATE), RATE, 0.0).mix.into_samples();
    let both = &apart.row(0) + &apart.row(1);
    let tracks = [(apart.row(0), 0.0), (apart.row(1), 2.0), (both.view(), -3.0)];
    let tracks = tracks.map(|(samples, start)| recorded(samples, (start, RATE, 0.0)));
    let synced = Synced::new(&[&tracks[0], &tracks[1], &tracks[2]], Mic::FirstLive, &Context::default()).unwrap();
    for (timing, start) in synced.timings().iter().zip([0.0, 2.0, -3.0]) {
        assert!(timing.is_matched && (timing.start - start).abs() < 0.006, "{timing:?}");
    }
}
