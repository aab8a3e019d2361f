//! Separation with help: samples of a source, and a listener's hints.

use unbraid::ndarray::{Array3, Axis, s};
use unbraid::{
    Analysis, Audio, Complex32, Context, Dictionary, ExtractOptions, Fit, Given, Hint, Ilrma, LearnOptions, Method,
    SeparateOptions, Start, Stft, WindowShape, extract, learn, separate,
};

use crate::catalogue::with;
use crate::methods::relative_error;
use crate::scenes::{Noise, Scene, error_db, voice};
use crate::separate::assert_adds_up;

const RATE: u32 = 8000;

/// Notes of the same pitches for every player. Player 0 has only odd partials, player 1 bright ones and player 2 dull ones.
fn tune(player: usize, seed: u64, length: usize) -> Vec<f32> {
    let (mut noise, mut samples) = (Noise(seed * 31 + player as u64), Vec::new());
    while samples.len() < length {
        let (hertz, count) = (220.0 * (noise.between(0.0, 12.0).floor() / 12.0).exp2(), noise.between(1500.0, 4000.0));
        let strength =
            |k: usize| [(k % 2) as f64 / k as f64, 0.1 * (k as f64).sqrt(), 0.4f64.powi(k as i32 - 1)][player];
        let partial =
            |n: usize, k: usize| strength(k) * (std::f64::consts::TAU * hertz * (k * n) as f64 / 8000.0).sin();
        let swell = |n: usize| (std::f64::consts::PI * n as f64 / count).sin().sqrt();
        samples
            .extend((0..count as usize).map(|n| (0.2 * swell(n) * (1..9).map(|k| partial(n, k)).sum::<f64>()) as f32));
    }
    samples[..length].to_vec()
}

fn ensemble(players: usize, mics: usize) -> Scene {
    Scene::of(&(0..players).map(|player| tune(player, 1, 64_000)).collect::<Vec<_>>(), mics, RATE, 0.1)
}

fn dictionary(player: usize, options: &LearnOptions) -> Dictionary {
    learn(&[Audio::from_channels(vec![tune(player, 2, 96_000)], RATE).unwrap()], options, &Context::default()).unwrap()
}

fn error(scene: &Scene, player: usize, found: &Audio) -> f64 {
    error_db(&found.mono(0).into_samples(), &scene.images.slice(s![player, ..1, ..]).to_owned())
}

#[test]
fn a_known_sound_comes_first_whichever_it_is() {
    let analysis = with!(Analysis::default(), window = 128.0);
    let supervised = Method::Ilrma(with!(Ilrma::default(), bases = 12), analysis);
    for (method, learning, players, mics) in [
        (Method::default(), LearnOptions::default(), 2, 2),
        (Method::default(), LearnOptions::default(), 3, 3),
        (Method::default(), LearnOptions::default(), 3, 2),
        (supervised.clone(), LearnOptions::for_ilrma(&analysis), 2, 2),
        (supervised, LearnOptions::for_ilrma(&analysis), 2, 3),
    ] {
        let scene = ensemble(players, mics);
        for player in 0..2 {
            let like = vec![dictionary(player, &learning)];
            let options = with!(SeparateOptions::with_method(method.clone()), like = like, sources = Some(players));
            let mut separation = separate(&scene.mix, &options, &Context::default()).unwrap();
            let error = error(&scene, player, &separation.sources[0]);
            assert!(
                error < if players > mics { -3.0 } else { -6.0 },
                "{method:?}, player {player} of {players} on {mics}: {error:.1} dB"
            );
            separation.sources.sort_by(|a, b| b.level().total_cmp(&a.level()));
            assert_adds_up(&separation, &scene.mix);
        }
    }
}

#[test]
fn extraction_uses_directions_only_where_they_help() {
    let (scene, known) = (ensemble(2, 2), [dictionary(0, &LearnOptions::default())]);
    let from = |mix: &Audio| {
        let found = extract(mix, &known, &ExtractOptions::default(), &Context::default()).unwrap();
        assert!(
            error_db(&(&found.sounds[0].samples() + &found.rest.unwrap().samples()), &mix.samples().to_owned())
                < -100.0
        );
        error(&scene, 0, &found.sounds[0])
    };
    let (mono, apart) = (from(&scene.mix.mono(0)), from(&scene.mix));
    assert!(apart < mono - 4.0, "{mono:.1} and {apart:.1} dB");

    // The second channel is the first with an echo, so both players come from one direction.
    let first = scene.mix.channel(0);
    let echoed = (0..first.len()).map(|n| first[n] + 0.5 * first[n.saturating_sub(7)]).collect();
    let together = from(&Audio::from_channels(vec![first.to_vec(), echoed], RATE).unwrap());
    assert!(together < mono + 1.0, "{mono:.1} and {together:.1} dB");
}

fn fit(x: &Array3<Complex32>, given: &Given) -> Fit {
    with!(Ilrma::default(), bases = 8, start = Start::Iva, iterations = 40)
        .fit(x.view(), given, &Context::default())
        .unwrap()
}

#[test]
fn a_swap_repairs_a_band_that_iterating_would_keep() {
    let stft = Stft::new(512, 128, WindowShape::Hann).unwrap();
    let x = stft.forward(Scene::new(2, 6.0, RATE, 0.02).mix.samples(), &Context::default()).unwrap();
    let good = fit(&x, &Given::default());
    let (mut demixing, mut bases) = (good.unscaled_demixing.unwrap(), good.bases.unwrap());
    let (rows, spectra) =
        (demixing.slice(s![..130, ..;-1, ..]).to_owned(), bases.slice(s![..;-1, ..130, ..]).to_owned());
    demixing.slice_mut(s![..130, .., ..]).assign(&rows);
    bases.slice_mut(s![.., ..130, ..]).assign(&spectra);
    let swap = [Hint::Swap { sources: [0, 1], bins: 0..130 }];
    let [kept, repaired] = [&[], &swap[..]].map(|hints| {
        let given =
            with!(Given::default(), demixing = Some(demixing.view()), bases = Some(bases.view()), hints = hints);
        relative_error(&fit(&x, &given).sources, &good.sources)
    });
    assert!(kept > 0.3 && repaired < 0.1, "{kept} {repaired}");

    let refused = Ilrma::default().fit(x.view(), &with!(Given::default(), hints = &swap), &Context::default());
    assert!(refused.unwrap_err().to_string().contains("needs the demixing and the bases"));
}

#[test]
fn a_silence_says_which_output_is_which() {
    let (stft, mut voices) =
        (Stft::new(512, 128, WindowShape::Hann).unwrap(), [voice(0, 48_000, RATE), voice(1, 48_000, RATE)]);
    voices[0][16_000..28_000].fill(0.0);
    let scene = Scene::of(&voices, 2, RATE, 0.02);
    let x = stft.forward(scene.mix.samples(), &Context::default()).unwrap();
    for source in 0..2 {
        let hints = [Hint::Silent { source, frames: 135..210 }];
        let sources = stft
            .inverse(fit(&x, &with!(Given::default(), hints = &hints)).sources.view(), 48_000, &Context::default())
            .unwrap();
        let found = Audio::new(sources.select(Axis(0), &[source]), RATE).unwrap();
        assert!(error(&scene, 0, &found) < -12.0, "output {source}: {:.1} dB", error(&scene, 0, &found));
    }
}
