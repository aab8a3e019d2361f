//! Learning and extraction, on synthetic instruments.

use std::assert_matches;
use std::sync::Arc;

use unbraid::ndarray::{Array2, Axis, array, concatenate};
use unbraid::{
    Audio, Context, Dictionary, Error, ExtractMethod, ExtractOptions, Extraction, LearnOptions, Penalty, Supervised,
};

use crate::catalogue::with;
use crate::music::{BRIGHT, HOLLOW, SOFT, Timbre, audio, line, play, tune};
use crate::scenes::{Noise, error_db};

const RATE: u32 = 8000;

fn scale(timbre: Timbre, lowest: u8, rate: u32) -> Array2<f32> {
    play(&line(lowest..lowest + 12, 0.35), timbre, 4.4, rate)
}

fn learn(sample: &Array2<f32>, rate: u32, options: &ExtractOptions) -> Dictionary {
    unbraid::learn(&[audio(sample, rate)], &options.learning(), &Context::default()).unwrap()
}

fn dictionaries(options: &ExtractOptions) -> [Dictionary; 2] {
    [(HOLLOW, 60), (BRIGHT, 53)].map(|(timbre, lowest)| learn(&scale(timbre, lowest, RATE), RATE, options))
}

fn duet(seconds: f64, rate: u32) -> [Array2<f32>; 2] {
    [play(&tune(1, 60, 0.4, seconds), HOLLOW, seconds, rate), play(&tune(2, 53, 0.55, seconds), BRIGHT, seconds, rate)]
}

/// Also checks that the parts add up.
fn extract(mix: &Array2<f32>, rate: u32, known: &[Dictionary], options: &ExtractOptions) -> Extraction {
    let found = unbraid::extract(&audio(mix, rate), known, options, &Context::default()).unwrap();
    let sum = found.sounds.iter().chain(&found.rest).fold(Array2::zeros(mix.dim()), |sum, part| sum + part.samples());
    assert!(error_db(&sum, mix) < -120.0);
    found
}

fn miss(found: &Extraction, wanted: &Array2<f32>) -> f64 {
    error_db(&found.sounds[0].samples().to_owned(), wanted)
}

fn supervised(beta: f64, penalty: Option<Penalty>) -> ExtractOptions {
    let (mut options, mut supervised) = (ExtractOptions::default(), Supervised::default());
    (supervised.beta, supervised.penalty, supervised.iterations) = (beta, penalty, 60);
    (options.method, options.free) = (ExtractMethod::Supervised(supervised), Some(12));
    options
}

#[test]
fn one_sample_extracts_its_instrument_across_blocks_and_keeps_the_stereo_image() {
    let ([target, other], options) = (duet(30.0, RATE), ExtractOptions::default());
    let image = array![[1.0], [-0.4]].dot(&target);
    let mix = &image + array![[0.5], [1.0]].dot(&other) + 0.2;
    let found = extract(&mix, RATE, &dictionaries(&options)[..1], &options);
    assert!(miss(&found, &image) < -12.0 && found.rest.is_some(), "{}", miss(&found, &image));
}

#[test]
fn several_samples_leave_a_rest_only_if_there_is_a_further_sound() {
    let ([target, other], mut options) = (duet(6.0, RATE), ExtractOptions::default());
    let (known, third) = (dictionaries(&options), play(&tune(3, 66, 0.47, 6.0), SOFT, 6.0, RATE) * 1.5);
    let found = extract(&(&target + &other), RATE, &known, &options);
    assert!(miss(&found, &target) < -15.0 && found.rest.is_none(), "{}", miss(&found, &target));
    let trio = &target + other + &third;
    assert!(error_db(&extract(&trio, RATE, &known, &options).rest.unwrap().into_samples(), &third) < -3.0);
    options.free = Some(0);
    assert!(extract(&trio, RATE, &known, &options).rest.is_none());
}

#[test]
fn notes_that_the_sample_lacks_are_extracted_too_however_it_was_clustered() {
    let ([target, other], options) = (duet(6.0, RATE), ExtractOptions::default());
    let sample = [audio(&play(&line([61, 64, 67, 70], 0.5), HOLLOW, 2.2, RATE), RATE)];
    for seed in 0..4 {
        let mut learning = LearnOptions::default();
        learning.seed = seed;
        let known = unbraid::learn(&sample, &learning, &Context::default()).unwrap();
        let error = miss(&extract(&(&target + &other), RATE, &[known], &options), &target);
        assert!(error < -10.0, "{seed}: {error}");
    }
}

#[test]
fn a_samples_rate_level_channels_pauses_and_clicks_do_not_matter() {
    let ([target, other], options) = (duet(6.0, 22_050), ExtractOptions::default());
    // The clusters of these steady notes tie, so one seed's result varies by a decibel either way.
    let with = |sample: &Array2<f32>, rate| {
        let of_seed = |seed| {
            let learning = with!(options.learning(), seed = seed);
            let known = unbraid::learn(&[audio(sample, rate)], &learning, &Context::default()).unwrap();
            miss(&extract(&(&target + &other), 22_050, &[known], &options), &target)
        };
        (0..4).map(of_seed).sum::<f64>() / 4.0
    };
    let clean = scale(HOLLOW, 60, 22_050);
    let mut pause = Noise(1).array((1, 200_000)) * 1e-3;
    pause[(0, 900)] = 30.0;
    let variants = [
        (scale(HOLLOW, 60, 8000) * 1e-20, 8000),
        (array![[0.0], [1e9], [-1e9]].dot(&scale(HOLLOW, 60, 48_000)), 48_000),
        (concatenate![Axis(1), pause, clean, Array2::zeros((1, 90_000))] + 0.3, 22_050),
    ];
    let wanted = with(&clean, 22_050);
    for (sample, rate) in variants {
        assert!(with(&sample, rate) < wanted.min(-12.0) + 1.5, "{rate}: {} for {wanted}", with(&sample, rate));
    }
}

#[test]
fn several_samples_of_one_sound_make_one_dictionary() {
    let ([target, other], options) = (duet(6.0, RATE), ExtractOptions::default());
    let halves = [(60, 16_000, 1.0), (66, 11_025, 1e-3)];
    let halves =
        halves.map(|(low, rate, gain)| audio(&(play(&line(low..low + 6, 0.4), HOLLOW, 2.6, rate) * gain), rate));
    let known = unbraid::learn(&halves, &LearnOptions::default(), &Context::default()).unwrap();
    assert_eq!(known.rate(), 11_025);
    assert!(miss(&extract(&(&target + other), RATE, &[known], &options), &target) < -12.0);
}

#[test]
fn the_published_methods_separate_and_no_weight_is_no_penalty() {
    let [target, other] = duet(6.0, RATE);
    let mix = &target + other;
    for beta in [0.0, 1.0, 2.0] {
        let known = dictionaries(&supervised(beta, None));
        let with = |penalty| extract(&mix, RATE, &known[..1], &supervised(beta, penalty));
        let plain = with(None).sounds.remove(0).into_samples();
        assert!(miss(&with(Some(Penalty::Orthogonality { weight: 0.0 })), &plain) < -60.0);
        for penalty in [Penalty::ORTHOGONALITY, Penalty::maximum_divergence(2.0), Penalty::maximum_divergence(0.0)] {
            let found = with(Some(penalty));
            assert!(
                miss(&found, &target) < error_db(&mix, &target) - 2.0 && miss(&found, &plain) > -50.0,
                "{beta} {penalty:?} {}",
                miss(&found, &target)
            );
        }
        let mut options = supervised(beta, None);
        options.free = None;
        let both = extract(&mix, RATE, &known, &options);
        assert!(miss(&both, &target) < -8.0 && both.rest.is_none(), "{beta} {}", miss(&both, &target));
    }
}

#[test]
fn threads_and_gain_do_not_change_the_result() {
    let ([target, other], options) = (duet(14.0, RATE), ExtractOptions::default());
    let (mix, known) = (target + other, &dictionaries(&options)[..1]);
    let wanted = extract(&mix, RATE, known, &options).sounds.remove(0).into_samples();
    for (threads, gain) in [(1, 1.0), (3, 2f32.powi(-60))] {
        let context = Context::default().with_threads(threads.try_into().unwrap()).unwrap();
        let found = unbraid::extract(&audio(&(&mix * gain), RATE), known, &options, &context).unwrap();
        assert!(found.sounds[0].samples() == &wanted * gain);
    }
}

#[test]
fn awkward_recordings_and_samples_give_parts_that_add_up() {
    let [target, _] = duet(1.0, RATE);
    let gappy = concatenate![Axis(1), Array2::zeros((1, 110_000)), target, &target * 1e-4];
    let signals = [
        gappy,
        Array2::from_shape_fn((1, 900), |(_, n)| f32::from(n == 5)),
        array![[0.5, -0.5]],
        Noise(1).array((3, 3000)),
    ];
    let mut quick =
        [supervised(0.0, Some(Penalty::maximum_divergence(1.0))), supervised(2.0, Some(Penalty::ORTHOGONALITY))];
    quick.iter_mut().for_each(|options| options.free = Some(60));
    for options in quick.iter().chain([&ExtractOptions::default()]) {
        for (index, mix) in signals.iter().enumerate() {
            let known = [1, 2].map(|step| learn(&signals[(index + step) % 4], [4000, 11_025][step - 1], options));
            for count in [1, 2] {
                assert_eq!(extract(mix, RATE, &known[..count], options).sounds.len(), count);
            }
        }
    }
}

#[test]
fn what_cannot_work_is_refused_by_cause() {
    let (mut options, context) = (ExtractOptions::default(), Context::default());
    let (sound, silence) =
        (audio(&duet(1.0, RATE)[0], RATE), Audio::new(Array2::from_elem((2, 900), 0.1), RATE).unwrap());
    let [known, _] = dictionaries(&options);
    let error = |mix: &Audio, known: &[Dictionary], options: &ExtractOptions| {
        unbraid::extract(mix, known, options, &context).unwrap_err()
    };
    assert_eq!(
        unbraid::learn(std::slice::from_ref(&silence), &LearnOptions::default(), &context),
        Err(Error::SilentSample)
    );
    assert_eq!(error(&silence, std::slice::from_ref(&known), &options), Error::Silent);
    assert!(error(&sound, &[], &options).to_string().contains("number of sounds"));
    let [published, _] = dictionaries(&supervised(1.0, None));
    assert_eq!(error(&sound, &[known.clone(), published], &options), Error::UnlikeWindows(128.0, 93.0));
    let high =
        Dictionary::new(Array2::from_shape_fn((3073, 1), |(bin, _)| f32::from(bin > 2000)).view(), 48_000, 128.0, 1.0);
    assert_matches!(error(&sound, &[high.unwrap()], &options), Error::AboveRange { .. });
    assert_matches!(Dictionary::new((-&known.bases()).view(), RATE, 128.0, 1.0), Err(Error::Entry { .. }));
    assert!(Dictionary::new(known.bases().t(), RATE, 128.0, 1.0).unwrap_err().to_string().contains("number of bins"));
    let cancelled = Context::default().with_cancel(Arc::new(true.into()));
    assert_eq!(
        unbraid::extract(&sound, std::slice::from_ref(&known), &options, &cancelled).unwrap_err(),
        Error::Cancelled
    );
    options.free = Some(0);
    assert!(error(&sound, &[known], &options).to_string().contains("second sound"));
}
