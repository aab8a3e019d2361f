//! Recordings of many blocks through `separate`: sources that pause, enter and move.

use std::assert_matches;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use unbraid::ndarray::{Array2, ArrayViewMut2, Axis, s};
use unbraid::{Audio, Context, Doubt, Input, SeparateOptions, Separation, Shape, separate};

use crate::catalogue::with;
use crate::scenes::{Scene, error_db, voices};
use crate::separate::assert_adds_up;

const RATE: u32 = 4000;

/// An input that notes the most that is read of it at once.
pub struct Watched(Audio, AtomicUsize);

impl Watched {
    pub fn new(audio: Audio) -> Self {
        Self(audio, AtomicUsize::new(0))
    }

    /// In seconds.
    pub fn longest_read(&self) -> f64 {
        self.1.load(Relaxed) as f64 / f64::from(self.0.rate())
    }
}

impl Input for Watched {
    fn shape(&self) -> Shape {
        self.0.shape()
    }

    fn fill(&self, start: usize, block: ArrayViewMut2<f32>) -> unbraid::Result<()> {
        self.1.fetch_max(block.ncols(), Relaxed);
        self.0.fill(start, block)
    }
}

/// Voices that are silent in these spans of seconds.
fn talk(silences: &[&[(usize, usize)]], seconds: f64, rate: u32) -> Vec<Vec<f32>> {
    let mut dry = voices(silences.len(), seconds, rate);
    for (voice, spans) in dry.iter_mut().zip(silences) {
        spans.iter().for_each(|(from, to)| voice[from * rate as usize..to * rate as usize].fill(0.0));
    }
    dry
}

/// The worst error of any source in any five seconds, with each source in one output throughout, relative to the
/// mixture's mean.
fn worst_error(found: &Separation, truth: &Array2<f32>) -> f32 {
    let (rate, mean) = (found.sources[0].rate() as usize, truth.sum_axis(Axis(0)).pow2().mean().unwrap());
    let worst = |source: usize, output: &Audio| {
        let errors = (&output.samples().row(0) - &truth.row(source)).pow2();
        errors.axis_chunks_iter(Axis(0), 5 * rate).map(|part| part.mean().unwrap()).fold(0.0, f32::max)
    };
    let best = |source: usize| found.sources.iter().map(|output| worst(source, output)).fold(f32::MAX, f32::min);
    10.0 * ((0..truth.nrows()).map(best).fold(0.0, f32::max) / mean).log10()
}

fn first_mic(scene: &Scene) -> Array2<f32> {
    scene.images.index_axis(Axis(1), 0).to_owned()
}

#[test]
fn a_source_keeps_its_output_through_long_silences_and_when_it_enters_late() {
    let cases: [&[&[(usize, usize)]]; 3] = [
        &[&[(20, 150)], &[(60, 110)]],
        &[&[(0, 45), (140, 180)], &[(0, 110)]],
        &[&[(100, 160)], &[(0, 50)], &[(0, 120)]],
    ];
    for silences in cases {
        let scene = Scene::of(&talk(silences, 180.0, RATE), silences.len(), RATE, 0.15);
        let input = Watched::new(scene.mix.clone());
        let found = separate(&input, &SeparateOptions::default(), &Context::default()).unwrap();
        assert_adds_up(&found, &scene.mix);
        let error = worst_error(&found, &first_mic(&scene));
        assert!(error < -10.0 && found.report.doubts.is_empty(), "{silences:?}: {error} {:?}", found.report);
        assert!(input.longest_read() <= 46.0);
    }
}

#[test]
fn spare_and_missing_microphones_keep_the_order_too() {
    for (mics, silences, most) in
        [(4, [&[(30, 90)][..], &[]].to_vec(), -14.0), (2, [&[(30, 90)][..], &[], &[]].to_vec(), -8.0)]
    {
        let scene = Scene::of(&talk(&silences, 120.0, RATE), mics, RATE, 0.05);
        let options = with!(SeparateOptions::default(), sources = Some(silences.len()));
        let found = separate(&scene.mix, &options, &Context::default()).unwrap();
        assert_adds_up(&found, &scene.mix);
        let error = worst_error(&found, &first_mic(&scene));
        assert!(error < most, "{mics} microphones: {error}");
        assert_eq!(found.report.doubts.contains(&Doubt::FewerMics { mics, sources: 3 }), mics == 2);
    }
}

#[test]
fn a_move_is_found_and_followed_on_any_number_of_threads() {
    // The second voice goes on from a third place. The rate is one with a treble of its own.
    let (rate, dry) = (32_000, talk(&[&[], &[(13, 28)], &[(0, 13)]], 28.0, 32_000));
    let scene = Scene::of(&dry, 2, rate, 0.15);
    let mut truth = first_mic(&scene);
    let moved = truth.row(2).to_owned();
    truth.row_mut(1).scaled_add(1.0, &moved);
    let on = |threads: usize| {
        separate(
            &scene.mix,
            &SeparateOptions::default(),
            &Context::default().with_threads(threads.try_into().unwrap()).unwrap(),
        )
        .unwrap()
    };
    let found = on(1);
    assert_matches!(found.report.moves[..], [at] if (at - 13.0).abs() < 0.5, "{:?}", found.report);
    let error = worst_error(&found, &truth.slice(s![..2, ..]).to_owned());
    assert!(error < -14.0, "{error}");
    assert!(found.sources == on(3).sources);
}

#[test]
fn minutes_of_digital_silence_stay_silent() {
    let scene = Scene::of(&talk(&[&[(0, 90), (110, 200)], &[(0, 90), (110, 200)]], 220.0, RATE), 2, RATE, 0.1);
    let mix = Audio::new(scene.images.sum_axis(Axis(0)).mapv(|x| if x.abs() < 1e-5 { 0.0 } else { x }), RATE).unwrap();
    let found = separate(&mix, &SeparateOptions::default(), &Context::default()).unwrap();
    assert!(worst_error(&found, &first_mic(&scene)) < -10.0);
    let start = |audio: &Audio| audio.samples().slice(s![.., ..80 * RATE as usize]).to_owned();
    assert!(error_db(&(start(&found.sources[0]) + 1.0), &(start(&mix.mono(0)) + 1.0)) < -60.0);
}
