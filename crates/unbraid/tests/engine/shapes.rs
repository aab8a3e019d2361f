//! Whole recordings with more or fewer microphones than sources, and with their reverberation removed.

use unbraid::ndarray::{Array2, Axis, array, s};
use unbraid::{Audio, Context, EmMnmf, Fdica, Method, Mic, Mnmf, SeparateOptions, Separation, Solver, Start, separate};

use crate::catalogue::{demixes, every_form, with};
use crate::scenes::{Noise, Scene, error_db, voice};
use crate::separate::assert_adds_up;

fn run(mix: &Audio, options: SeparateOptions) -> Separation {
    let separation = separate(mix, &options, &Context::default()).unwrap();
    assert_adds_up(&separation, mix);
    separation
}

fn finding(sources: usize) -> SeparateOptions {
    with!(SeparateOptions::default(), sources = Some(sources))
}

#[test]
fn every_form_of_every_method_separates() {
    for (sources, mics, least) in [(2, 2, 9.0), (2, 4, 9.0), (3, 2, 4.0)] {
        let scene = Scene::compact(sources, mics, 6.0, 8000);
        for method in every_form(64.0, 60) {
            // These are the baselines that the papers report as failing.
            let is_baseline = matches!(
                method,
                Method::EmMnmf(EmMnmf { start: Start::Random, .. }, _)
                    | Method::Mnmf(Mnmf { start: Some(Start::Random), .. }, _)
            );
            let is_coarse = matches!(
                method,
                Method::Clustering(..) | Method::EmMnmf(..) | Method::Fdica(Fdica { solver: Solver::Direction, .. }, _)
            );
            if is_baseline || (demixes(&method) && sources > mics) {
                continue;
            }
            let separation = run(&scene.mix, with!(finding(sources), method = method.clone()));
            let gain = scene.worst_gain(&separation.sources, 0);
            assert!(gain > if is_coarse { 4.0 } else { least }, "{sources} on {mics}, {method:?}: {gain:.1} dB");
        }
    }
}

#[test]
fn spare_microphones_are_counted_and_put_the_noise_in_the_rest() {
    for (sources, mics, rate) in [(2, 3, 8000), (1, 5, 8000), (3, 6, 8000), (2, 9, 8000), (2, 5, 32_000)] {
        let scene = Scene::with_mics(sources, mics, 8.0, rate, 0.1);
        let noise = Noise(2).array(scene.mix.samples().dim()) * 0.15;
        let mix = Audio::new(&scene.mix.samples() + &noise, rate).unwrap();
        let separation = run(&mix, if mics > 4 { SeparateOptions::default() } else { finding(sources) });
        assert_eq!(separation.sources.len(), sources, "of {mics} microphones");
        assert!(sources == 1 || scene.worst_gain(&separation.sources, 0) > 10.0, "{sources} on {mics}");

        let clean = scene.images.slice(s![.., ..1, ..]).sum_axis(Axis(0));
        let before = error_db(&mix.mono(0).into_samples(), &clean);
        let after = error_db(&(mix.mono(0).into_samples() - separation.rest.unwrap().samples()), &clean);
        assert!(after < before - 1.0, "{sources} on {mics}: {before:.1} to {after:.1} dB");
    }
}

#[test]
fn the_default_finds_more_sources_than_microphones_at_every_one() {
    for (sources, mics, rate) in [(3, 2, 8000), (4, 3, 8000), (3, 2, 32_000)] {
        let scene = Scene::with_mics(sources, mics, 8.0, rate, 0.1);
        let separation = run(&scene.mix, with!(finding(sources), mic = Mic::All));
        assert!(separation.rest.is_none());
        for mic in [0, mics - 1] {
            let gain =
                scene.worst_gain(&separation.sources.iter().map(|source| source.mono(mic)).collect::<Vec<_>>(), mic);
            assert!(gain > 6.0, "{sources} on {mics} at {rate} Hz: {gain:.1} dB");
        }
    }
}

#[test]
fn a_mix_without_a_room_stays_clean() {
    let sources =
        Array2::from_shape_vec((2, 48_000), [voice(0, 48_000, 8000), voice(1, 48_000, 8000)].concat()).unwrap();
    let mix = Audio::new(array![[1.0, 0.8], [0.3, 1.0]].dot(&sources), 8000).unwrap();
    for found in run(&mix, SeparateOptions::default()).sources {
        let error =
            |n: usize, gain: f32| error_db(&found.samples().to_owned(), &(&sources.slice(s![n..=n, ..]) * gain));
        assert!(error(0, 1.0).min(error(1, 0.8)) < -25.0, "{} {}", error(0, 1.0), error(1, 0.8));
    }
}

#[test]
fn a_hum_or_a_loop_is_not_taken_for_reverberation() {
    let hum = (0..64_000)
        .map(|n| (1..20).map(|k| (0.0785 * (k * n) as f64 + k as f64).sin() / (10 * k) as f64).sum::<f64>() as f32);
    let beat: Vec<f32> =
        Noise(4).array(1000).indexed_iter().map(|(n, noise)| noise * (-0.005 * n as f32).exp()).collect();
    for steady in [hum.collect(), beat.repeat(64)] {
        let scene = Scene::of(&[steady, voice(0, 64_000, 8000)], 2, 8000, 0.02);
        let gain = scene.worst_gain(&run(&scene.mix, SeparateOptions::default()).sources, 0);
        assert!(gain > 12.0, "{gain:.1} dB");
    }
}

#[test]
fn dereverberation_moves_the_late_sound_to_the_rest() {
    let scene = Scene::with_mics(2, 4, 10.0, 8000, 0.6);
    let early = scene.early.sum_axis(Axis(0)).insert_axis(Axis(0));
    let rest = run(&scene.mix, with!(finding(2), dereverb = true)).rest.unwrap();
    let wet = scene.mix.mono(0).into_samples();
    let (before, after) = (error_db(&wet, &early), error_db(&(&wet - &rest.samples()), &early));
    assert!(after < before - 3.0, "{before:.1} to {after:.1} dB");
}

#[test]
fn threads_and_gain_change_nothing_in_any_shape() {
    for (sources, mics) in [(2, 3), (3, 2)] {
        let mix = Scene::with_mics(sources, mics, 2.0, 8000, 0.05).mix;
        for method in every_form(64.0, 3)
            .into_iter()
            .chain([Method::default()])
            .filter(|method| sources < mics || !demixes(method))
        {
            let options = with!(finding(sources), dereverb = method == Method::default(), method = method);
            let on = |threads: usize, gain: f32| {
                let context = Context::default().with_threads(threads.try_into().unwrap()).unwrap();
                let found = separate(&Audio::new(&mix.samples() * gain, 8000).unwrap(), &options, &context).unwrap();
                found.sources.into_iter().map(|source| source.into_samples() / gain).collect::<Vec<_>>()
            };
            assert!(on(1, 1.0) == on(5, 2f32.powi(-40)), "{options:?}");
        }
    }
}
