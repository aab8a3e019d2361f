//! Whole recordings through `separate`.

use std::assert_matches;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use unbraid::ndarray::{Array2, Axis, array, concatenate, s};
use unbraid::{
    Analysis, Audio, Context, Distribution, Doubt, Error, Ilrma, Iva, Method, Mic, SeparateOptions, Separation,
    SetAside, Stft, Update, WindowShape, separate,
};

use crate::catalogue::with;
use crate::scenes::{Noise, Scene, error_db};

fn run(audio: &Audio, method: Method) -> Separation {
    separate(audio, &SeparateOptions::with_method(method), &Context::default()).unwrap()
}

fn auto(samples: Array2<f32>, mic: Mic) -> unbraid::Result<Separation> {
    let mut options = SeparateOptions::default();
    options.mic = mic;
    separate(&Audio::new(samples, 16_000)?, &options, &Context::default())
}

fn one_of_each(window: f64) -> [Method; 3] {
    let mut analysis = Analysis::default();
    analysis.window = window;
    [Method::default(), Method::Ilrma(Ilrma::default(), analysis), Method::Iva(Iva::default(), analysis)]
}

pub fn assert_adds_up(separation: &Separation, mix: &Audio) {
    let wanted = mix.samples().select(Axis(0), &separation.report.mics);
    let total = separation
        .sources
        .iter()
        .chain(&separation.rest)
        .fold(Array2::zeros(wanted.dim()), |total, source| total + source.samples());
    assert!(error_db(&total, &wanted) < -100.0, "{} dB", error_db(&total, &wanted));
    assert!(separation.sources.iter().all(|source| source.rate() == mix.rate()));
    assert!(separation.sources.is_sorted_by(|a, b| a.level() >= b.level()));
}

#[test]
fn the_default_separates_rooms_at_any_rate_and_size() {
    for (count, seconds, rate, reverberation, least) in [
        (2, 8.0, 16_000, 0.3, 14.0),
        (2, 1.5, 8000, 0.05, 12.0),
        (2, 6.0, 44_100, 0.2, 14.0),
        (3, 8.0, 16_000, 0.2, 12.0),
        (5, 12.0, 8000, 0.1, 12.0),
        (16, 20.0, 2000, 0.02, 10.0),
    ] {
        let scene = Scene::new(count, seconds, rate, reverberation);
        let separation = run(&scene.mix, Method::default());
        assert_adds_up(&separation, &scene.mix);
        let gain = scene.worst_gain(&separation.sources, 0);
        assert!(gain > least, "{count} sources at {rate} Hz: {gain:.1} dB");
    }
}

#[test]
fn the_mask_helps_and_the_default_beats_the_named_methods() {
    let scene = Scene::new(2, 8.0, 16_000, 0.4);
    let gain = |method| scene.worst_gain(&run(&scene.mix, method).sources, 0);
    let ([masked, ilrma, iva], linear) = (one_of_each(256.0).map(gain), gain(Method::Auto { mask: false, seed: 0 }));
    assert!(masked > linear + 0.5 && linear > ilrma.max(iva) + 2.0, "{masked} {linear} {ilrma} {iva}");
}

#[test]
fn the_window_follows_the_room() {
    let windows = |reverberation| run(&Scene::new(2, 8.0, 16_000, reverberation).mix, Method::default()).report.windows;
    assert!(windows(0.5).ends_with(&[512.0, 1024.0]));
    assert!(windows(0.01).iter().all(|&window| window < 512.0), "{:?}", windows(0.01));
}

#[test]
fn the_treble_is_separated_too() {
    let scene = Scene::new(2, 6.0, 48_000, 0.1);
    let stft = Stft::new(1024, 256, WindowShape::Hann).unwrap();
    let treble = |samples: unbraid::ndarray::ArrayView2<f32>| {
        let mut spectrogram = stft.forward(samples, &Context::default()).unwrap();
        spectrogram.slice_mut(s![.., ..200, ..]).fill(Default::default());
        stft.inverse(spectrogram.view(), samples.ncols(), &Context::default()).unwrap()
    };
    for source in run(&scene.mix, Method::default()).sources {
        let truths = scene.images.outer_iter().map(|image| image.slice(s![..1, ..]).to_owned());
        let error = |truth: &Array2<f32>| error_db(&source.samples().to_owned(), truth);
        let truth = truths.min_by(|a, b| error(a).total_cmp(&error(b))).unwrap();
        let error = error_db(&treble(source.samples()), &treble(truth.view()));
        assert!(error < -10.0, "{error} dB");
    }
}

#[test]
fn every_named_method_separates() {
    let (scene, mut analysis) = (Scene::new(2, 8.0, 16_000, 0.05), Analysis::default());
    analysis.window = 128.0;
    for update in [Update::Ip, Update::Ip2, Update::Iss] {
        let (mut ilrma, mut laplace) = (Ilrma::default(), Iva::default());
        (ilrma.update, laplace.update) = (update, update);
        let mut gaussian = laplace.clone();
        gaussian.distribution = Distribution::Gaussian;
        for method in [Method::Ilrma(ilrma, analysis), Method::Iva(laplace, analysis), Method::Iva(gaussian, analysis)]
        {
            let separation = run(&scene.mix, method.clone());
            assert_adds_up(&separation, &scene.mix);
            let gain = scene.worst_gain(&separation.sources, 0);
            assert!(gain > 10.0, "{method:?}: {gain:.1} dB");
        }
    }
}

#[test]
fn threads_and_gain_change_nothing() {
    for scene in [Scene::new(2, 4.0, 48_000, 0.2), Scene::new(3, 4.0, 8000, 0.1)] {
        for method in one_of_each(128.0) {
            let on = |threads: usize, gain: f32| {
                let context = Context::default().with_threads(threads.try_into().unwrap()).unwrap();
                let mix = Audio::new(&scene.mix.samples() * gain, scene.mix.rate()).unwrap();
                let sources = separate(&mix, &SeparateOptions::with_method(method.clone()), &context).unwrap().sources;
                sources.into_iter().map(|source| source.into_samples() / gain).collect::<Vec<_>>()
            };
            let usual = on(1, 1.0);
            assert!(usual == on(2, 1.0) && usual == on(7, 1.0), "{method:?}");
            assert!(usual == on(2, 2f32.powi(-60)) && usual == on(2, 2f32.powi(60)), "{method:?}");
            // Other gains round the samples themselves.
            assert!(error_db(&on(2, 0.37)[0], &usual[0]) < -40.0, "{method:?}");
        }
    }
}

#[test]
fn sources_can_be_heard_at_any_or_every_microphone() {
    let scene = Scene::new(2, 6.0, 16_000, 0.2);
    let second = auto(scene.mix.samples().to_owned(), Mic::Channel(1)).unwrap();
    assert_adds_up(&second, &scene.mix);
    assert!(scene.worst_gain(&second.sources, 1) > 12.0);

    let all = auto(scene.mix.samples().to_owned(), Mic::All).unwrap();
    assert_adds_up(&all, &scene.mix);
    for source in all.sources {
        let errors = scene.images.outer_iter().map(|image| error_db(&source.samples().to_owned(), &image.to_owned()));
        assert!(errors.fold(0.0, f64::min) < -12.0);
    }
}

#[test]
fn dead_copied_and_mixed_channels_are_set_aside() {
    let scene = Scene::new(2, 6.0, 16_000, 0.2);
    let tracks = array![[0.0, 0.0], [1.0, 0.0], [-0.5, 0.0], [0.0, 0.1], [0.5, 0.5]].dot(&scene.mix.samples());
    let separation = auto(tracks.clone(), Mic::FirstLive).unwrap();
    let dependent = |channel, on: &[usize]| SetAside::Dependent { channel, on: on.to_vec() };
    assert_eq!(separation.report.set_aside, [SetAside::Silent(0), dependent(2, &[1]), dependent(4, &[1, 3])]);
    assert_eq!((separation.sources.len(), &separation.report.mics[..]), (2, &[1][..]));
    assert!(scene.worst_gain(&separation.sources, 0) > 12.0);

    let all = auto(tracks.clone(), Mic::All).unwrap();
    assert_adds_up(&all, &Audio::new(tracks.clone(), 16_000).unwrap());
    let copy = all.sources[0].mono(2).into_samples();
    assert!(error_db(&(copy * -2.0), &all.sources[0].mono(1).into_samples()) < -40.0);
    assert_eq!(auto(tracks, Mic::Channel(0)).unwrap_err(), Error::SilentMic(0));
}

#[test]
fn an_offset_and_a_long_pause_cost_little() {
    let scene = Scene::new(2, 6.0, 16_000, 0.2);
    let (mix, length) = (scene.mix.samples(), scene.mix.len());
    let usual = scene.worst_gain(&run(&scene.mix, Method::default()).sources, 0);
    let edited = concatenate![Axis(1), mix, Noise(1).array((2, 3 * length)) * 1e-3] + array![[0.5], [-0.2]];
    let start = |source: &Audio| Audio::new(&source.samples().slice(s![.., ..length]) - 0.25, 16_000).unwrap();
    let sources: Vec<_> = auto(edited, Mic::FirstLive).unwrap().sources.iter().map(start).collect();
    assert!(scene.worst_gain(&sources, 0) > usual - 2.0);
}

#[test]
fn clipping_is_repaired_and_reported() {
    let scene = Scene::new(2, 6.0, 16_000, 0.1);
    let limit = 0.5 * scene.mix.samples().fold(0.0, |peak: f32, sample| peak.max(sample.abs()));
    let clipped = Audio::new(scene.mix.samples().clamp(-limit, limit), 16_000).unwrap();
    let found = run(&clipped, Method::default());
    assert_adds_up(&found, &clipped);
    assert_eq!(found.report.doubts.iter().map(Doubt::name).collect::<Vec<_>>(), ["clipped", "clipped"]);
    let error = |samples: Array2<f32>| error_db(&samples, &scene.mix.mono(0).into_samples());
    let (before, after) =
        (error(clipped.mono(0).into_samples()), error(&found.sources[0].samples() + &found.sources[1].samples()));
    assert!(after < before - 2.0, "{before} {after}");
}

#[test]
fn a_lone_source_stays_whole_and_a_poor_result_is_doubted() {
    let doubts = |scene: Scene| {
        let found = run(&scene.mix, Method::default());
        (
            found.report.doubts.clone(),
            error_db(&found.sources[0].samples().to_owned(), &scene.mix.mono(0).into_samples()),
        )
    };
    for mics in [2, 3] {
        let (lone, error) = doubts(Scene::with_mics(1, mics, 8.0, 8000, 0.3));
        assert!(lone == [Doubt::FewerSources { heard: 1, outputs: mics }] && error < -40.0, "{lone:?} {error}");
    }
    assert_eq!(doubts(Scene::new(2, 8.0, 8000, 0.2)).0, []);
    assert_eq!(doubts(Scene::new(2, 2.0, 8000, 0.02)).0, [Doubt::Short { seconds: 2.0, sources: 2 }]);
    assert_eq!(doubts(Scene::with_mics(5, 2, 8.0, 8000, 0.3)).0, [Doubt::Overlapping]);
}

#[test]
fn what_cannot_be_separated_is_refused_by_cause() {
    let mix = Scene::new(2, 2.0, 16_000, 0.1).mix.into_samples();
    let mut with_nan = mix.clone();
    with_nan[(1, 8000)] = f32::NAN;
    for (samples, mic, cause) in [
        (&mix * 0.0, Mic::All, "the recording is silent"),
        (&mix * 0.0 + 0.3, Mic::All, "the recording is silent"),
        (mix.select(Axis(0), &[0]), Mic::All, "mono"),
        (&mix * &array![[1.0], [0.0]], Mic::All, "channel 2 is silent"),
        (mix.select(Axis(0), &[0, 0]) * array![[1.0], [0.7]], Mic::All, "channels 1 and 2 carry the same signal"),
        (mix.slice(s![.., ..320]).to_owned(), Mic::All, "too short"),
        (mix.slice(s![.., ..0]).to_owned(), Mic::All, "empty"),
        (with_nan, Mic::All, "channel 2 has a sample that is NaN or infinite at 0.500 s"),
        (Noise(1).array((17, 1000)), Mic::All, "at most 16"),
        (mix.clone(), Mic::Channel(2), "no microphone 3"),
    ] {
        let message = auto(samples, mic).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_recording_that_would_not_fit_in_memory_is_refused() {
    let (mut analysis, mut options) = (Analysis::default(), SeparateOptions::default());
    analysis.hop = 1.0 / 32.0;
    (options.method, options.mic) = (Method::Iva(Iva::default(), analysis), Mic::All);
    let mix = Audio::new(Noise(1).array((16, 2_000_000)), 16_000).unwrap();
    assert_matches!(separate(&mix, &options, &Context::default()), Err(Error::TooLong { seconds: 125.0, .. }));
}

#[test]
fn odd_recordings_give_finite_sources_that_add_up() {
    let mut noise = Noise(3);
    for case in 0..48 {
        let (channels, rate) = (2 + case % 3, [1000, 8000, 11_025, 16_000, 32_000][case % 5]);
        let length = (f64::from(rate) * channels as f64 * noise.between(0.3, 1.0)) as usize;
        let (pitch, hiss) = (noise.between(0.001, 3.0) as f32, noise.array((channels, length)));
        let samples = Array2::from_shape_fn((channels, length), |(m, n)| match case / 6 {
            0 => (pitch * n as f32 + m as f32).sin(),
            1 => (pitch * (n * (m + 1)) as f32).sin(),
            2 => f32::from(n == length / 2 + m),
            3 => hiss[(m, n)] * f32::from(n < 40),
            4 => hiss[(m, n)] * f32::from(n * channels / length == m),
            5 => hiss[(0, n)] + 2e-3 * hiss[(m, n)],
            6 => hiss[(m, n)] * (-80.0 * n as f32 / length as f32).exp(),
            _ => {
                if n / (m + 1) % 2 == 0 {
                    1e30
                } else {
                    -1e30
                }
            }
        });
        let mix = Audio::new(samples, rate).unwrap();
        let other_shapes = [channels - 1, channels + 1]
            .map(|sources| with!(SeparateOptions::default(), sources = Some(sources), dereverb = case % 4 == 1));
        for options in one_of_each(64.0).map(SeparateOptions::with_method).into_iter().chain(other_shapes) {
            // A source that was not finite would be an error.
            match separate(&mix, &options, &Context::default()) {
                Ok(separation) => assert_adds_up(&separation, &mix),
                Err(Error::TooShort { .. }) if options.sources > Some(channels) => {}
                Err(error) => panic!("case {case}, {options:?}: {error}"),
            }
        }
    }
}

#[test]
fn thousands_of_equal_frames_do_not_round_the_covariances_indefinite() {
    // Without their offsets, these clicks leave one constant in all channels.
    let clicks = Audio::new(Array2::from_shape_fn((16, 11_176), |(m, n)| f32::from(n == 5588 + m)), 1000).unwrap();
    for method in one_of_each(16.0) {
        assert_adds_up(&run(&clicks, method), &clicks);
    }
}

#[test]
fn progress_is_reported_and_a_call_can_be_cancelled() {
    let scene = Scene::new(2, 3.0, 16_000, 0.1);
    for method in one_of_each(64.0) {
        let (cancel, seen) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
        let (flag, log) = (cancel.clone(), seen.clone());
        let context = Context::default().with_cancel(cancel).with_progress(move |progress| {
            log.lock().unwrap().push(progress.fraction);
            flag.store(progress.fraction >= 0.3, Ordering::Relaxed);
        });
        assert_eq!(
            separate(&scene.mix, &SeparateOptions::with_method(method), &context).unwrap_err(),
            Error::Cancelled
        );
        let seen = seen.lock().unwrap();
        assert!(seen.len() > 10 && seen.is_sorted() && seen[seen.len() - 1] < 0.35, "{seen:?}");
    }
}
