//! Separating one microphone's sound by marks.

use std::f64::consts::TAU;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use unbraid::ndarray::{Array2, s};
use unbraid::{Audio, Canvas, Context, Error, Grid, Height, Mark, PaintMethod, Painting, Reach, Region};

use crate::scenes::{Noise, error_db, voice};

const RATE: u32 = 8000;

/// A voice, and a two-tone ring for a second from each of these times.
fn interview(seconds: usize, rings: &[usize]) -> (Audio, [Array2<f32>; 2]) {
    let length = seconds * RATE as usize;
    let ring = |(_, n): (usize, usize)| {
        let tone = |hertz: f64| (TAU * hertz * n as f64 / f64::from(RATE)).sin();
        let fade = (n % 8000).min(8000 - n % 8000).min(200) as f64 / 200.0;
        if rings.contains(&(n / 8000)) { (0.15 * fade * (tone(1310.0) + 0.5 * tone(2620.0))) as f32 } else { 0.0 }
    };
    let parts = [
        Array2::from_shape_vec((1, length), voice(0, length, RATE)).unwrap(),
        Array2::from_shape_fn((1, length), ring),
    ];
    (Audio::new(&parts[0] + &parts[1], RATE).unwrap(), parts)
}

pub fn boxed(source: usize, time: Range<f64>, frequency: Range<f64>) -> Mark {
    Mark::Paint { source: Some(source), region: Region::Box { time, frequency }, opacity: 1.0 }
}

fn over_the_ring(at: f64) -> Painting {
    Painting::new(2, vec![boxed(1, at - 0.1..at + 1.1, 1200.0..2800.0)])
}

pub fn paint(mix: &Audio, painting: &Painting) -> Vec<Array2<f32>> {
    let sources = unbraid::paint(mix, painting, &Context::default()).unwrap();
    let sources: Vec<_> = sources.into_iter().map(Audio::into_samples).collect();
    let left = sources.iter().fold(mix.samples().to_owned(), |left, source| left - source);
    let peak = mix.samples().fold(0.0, |peak, sample| sample.abs().max(peak));
    assert!(sources.len() == painting.sources.len() && left.iter().all(|error| error.abs() <= 1e-5 * peak));
    sources
}

fn during(samples: &Array2<f32>, seconds: Range<usize>) -> Array2<f32> {
    samples.slice(s![.., seconds.start * RATE as usize..seconds.end * RATE as usize]).to_owned()
}

#[test]
fn one_rough_box_takes_a_ring_out_wherever_it_recurs_and_leaves_the_rest_alone() {
    // The ring at 27 s lies where two blocks meet, and the one at 70 s far from the mark.
    let (mix, [talk, ring]) = interview(80, &[2, 6, 27, 70]);
    let found = paint(&mix, &over_the_ring(2.0));
    for at in [2, 6, 27, 70] {
        let error = error_db(&during(&found[1], at..at + 1), &during(&ring, at..at + 1));
        assert!(error < -15.0, "{at}: {error:.1}");
    }
    assert_eq!(during(&found[0], 35..65), during(&talk, 35..65));
}

#[test]
fn a_small_mark_on_the_first_source_changes_little() {
    let ((mix, [talk, _]), mut painting) = (interview(12, &[2, 6]), over_the_ring(2.0));
    painting.marks.push(boxed(0, 4.0..4.2, 200.0..400.0));
    let error = error_db(&paint(&mix, &painting)[0], &talk);
    assert!(error < -18.0, "{error:.1}");
}

#[test]
fn a_source_can_be_held_to_its_marks() {
    let ((mix, [_, ring]), mut painting) = (interview(8, &[2, 6]), over_the_ring(2.0));
    painting.sources[1] = Reach::Marks;
    let found = paint(&mix, &painting);
    assert!(error_db(&during(&found[1], 2..3), &during(&ring, 2..3)) < -15.0);
    assert!(during(&found[1], 4..8).iter().all(|&sample| sample == 0.0));
}

#[test]
fn unpainted_sources_stay_silent() {
    let (mix, _) = interview(4, &[2]);
    assert_eq!(paint(&mix, &Painting::new(2, Vec::new()))[0], mix.samples());
    assert!(paint(&mix, &Painting::new(3, over_the_ring(2.0).marks))[2].iter().all(|&sample| sample == 0.0));
}

#[test]
fn a_pause_teaches_steady_noise() {
    let (_, [mut talk, _]) = interview(12, &[]);
    talk.slice_mut(s![.., ..12_000]).fill(0.0);
    let mix = Audio::new(&talk + 0.2 * Noise(5).array(talk.dim()), RATE).unwrap();
    let found = paint(&mix, &Painting::new(2, vec![Mark::Solo { source: 1, time: 0.2..1.3 }]));
    let [before, after] =
        [&mix.samples().to_owned(), &found[0]].map(|found| error_db(&during(found, 2..12), &during(&talk, 2..12)));
    assert!(after < before - 3.0, "{before:.1} {after:.1}");
}

#[test]
fn the_published_method_gains_from_paint_and_from_training_regions() {
    let (_, [mut talk, ring]) = interview(8, &[0, 3, 6]);
    talk.slice_mut(s![.., ..8000]).fill(0.0);
    let mix = Audio::new(&talk + &ring, RATE).unwrap();
    let boxes =
        vec![boxed(1, 3.0..4.0, 1200.0..1400.0), boxed(0, 1.0..3.0, Region::ALL), boxed(0, Region::ALL, 0.0..1000.0)];
    let solos = vec![Mark::Solo { source: 1, time: 0.0..1.0 }, Mark::Solo { source: 0, time: 1.1..2.9 }];
    let [blind, painted, trained] = [Vec::new(), boxes, solos].map(|marks| {
        let mut painting = Painting::new(2, marks);
        painting.method = PaintMethod::Plca;
        error_db(&during(&paint(&mix, &painting)[1], 3..8), &during(&ring, 3..8))
    });
    assert!(painted < blind - 12.0 && trained < blind - 3.0, "{blind:.1} {painted:.1} {trained:.1}");
}

#[test]
fn stereo_tells_apart_what_sounds_alike() {
    let talks = [1, 2].map(|seed| Array2::from_shape_vec((1, 64_000), voice(seed, 64_000, RATE)).unwrap());
    let error = |gains: [[f32; 2]; 2]| {
        let mut images =
            [0, 1].map(|s| Array2::from_shape_fn((2, 64_000), |(channel, n)| gains[s][channel] * talks[s][(0, n)]));
        images[1].slice_mut(s![.., ..8000]).fill(0.0);
        images[0].slice_mut(s![.., 8000..16_000]).fill(0.0);
        let painting = Painting::new(2, vec![boxed(0, 0.0..1.0, Region::ALL), boxed(1, 1.0..2.0, Region::ALL)]);
        error_db(&paint(&Audio::new(&images[0] + &images[1], RATE).unwrap(), &painting)[1], &images[1])
    };
    let (centred, apart) = (error([[1.0; 2]; 2]), error([[1.0, 0.4], [0.4, 1.0]]));
    assert!(apart < centred - 2.0, "{centred:.1} {apart:.1}");
}

#[test]
fn threads_gain_and_offset_do_not_change_the_result() {
    let ((mix, _), painting) = (interview(36, &[2, 34]), over_the_ring(2.0));
    let [one, three] = [1, 3].map(|threads| {
        unbraid::paint(&mix, &painting, &Context::default().with_threads(threads.try_into().unwrap()).unwrap()).unwrap()
    });
    assert!(one == three);
    let faint = Audio::new(&mix.samples() * 1e-6 + 3e-7, RATE).unwrap();
    assert!(error_db(&(&paint(&faint, &painting)[1] * 1e6), &one[1].samples().to_owned()) < -50.0);
}

#[test]
fn drafts_end_in_the_same_samples_whatever_came_before() {
    let (mix, context) = (interview(40, &[2, 37]).0, &Context::default());
    let (canvas, painting) = (Canvas::new(Arc::new(&mix), context).unwrap(), over_the_ring(2.0));
    let earlier = canvas.draft(&Painting::new(2, vec![boxed(1, 20.0..30.0, 0.0..900.0)]), None, context).unwrap();
    earlier.improve(&(0.0..40.0), context).unwrap();
    let draft = canvas.draft(&painting, Some(&earlier), context).unwrap();
    assert!(!draft.shows(&(36.0..39.0)));
    draft.improve(&(36.0..39.0), context).unwrap();
    assert!(draft.shows(&(36.0..39.0)) && !draft.shows(&(0.0..1.0)) && draft.finished() == 0.0);
    while draft.finished() < 1.0 {
        draft.improve(&(36.0..39.0), context).unwrap();
    }
    let whole = paint(&mix, &painting);
    for samples in [0..1, 15_001..22_222, 290_000..320_000] {
        assert_eq!(draft.remix(samples.clone(), &[0.0, 1.0]).unwrap(), whole[1].slice(s![.., samples]));
    }
    let shares = draft.shares(1, Grid { times: &[2.5, 4.5], step: 0.01, frequencies: &[300.0, 1310.0] });
    assert!(shares[(0, 1)] > 0.95 && shares.sum() < 1.1, "{shares}");
    assert_eq!(canvas.draft(&painting, Some(&draft), context).unwrap().finished(), 1.0);
}

#[test]
fn any_marks_on_any_recording_give_finite_sources_that_add_up() {
    let mut noise = Noise(9);
    for case in 0..48 {
        let (length, rate) = ([1, 50, 900, 9000][case % 4], [1000, 8000, 44_100][case % 3]);
        let mut samples = noise.array((1 + case % 5 / 2, length + 1));
        samples.slice_mut(s![.., 1..length / 2 + 1]).mapv_inplace(|sample| sample * [0.0, 1e-4][case % 2]);
        let (mix, sources) = (Audio::new(samples, rate).unwrap(), 2 + case % 7);
        let mut mark = |index: usize| {
            let (source, start) = (
                noise.between(0.0, sources as f64) as usize,
                noise.between(0.0, mix.seconds()) * (index % 3) as f64 / 2.0,
            );
            let (time, hertz) =
                (start..start + noise.between(1e-6, 2.0 * mix.seconds()), noise.between(0.0, f64::from(rate)));
            let points = vec![[time.start, hertz], [time.end, 0.0], [time.end, hertz]];
            let region = match (case + index) % 5 {
                0 => return Mark::Solo { source, time },
                1 => return Mark::Silent { source, time },
                2 => Region::Lasso { points },
                3 => Region::Stroke { points, seconds: 0.01, height: Height::Octaves(0.3), harmonics: 3 },
                _ => Region::Box { time, frequency: 0.0..hertz },
            };
            Mark::Paint { source: (index != 4).then_some(source), region, opacity: 1.0 }
        };
        let mut painting = Painting::new(sources, (0..case % 9).map(&mut mark).collect());
        (painting.window, painting.strength) =
            ([None, Some(16.0), Some(500.0)][case / 3 % 3], [1.0, 16.0][case / 2 % 2]);
        painting.method = [PaintMethod::Auto, PaintMethod::Plca][case / 24];
        paint(&mix, &painting);
    }
}

#[test]
fn what_cannot_be_painted_is_refused_by_its_cause() {
    let (mix, context) = (interview(2, &[]).0, Context::default());
    let refusal = |mix: &Audio, marks| unbraid::paint(mix, &Painting::new(2, marks), &context).unwrap_err().to_string();
    let fine = boxed(1, 0.0..1.0, Region::ALL);
    assert!(refusal(&mix, vec![fine.clone(), boxed(2, 0.0..1.0, Region::ALL)]).starts_with("mark 2: `source`"));
    assert!(refusal(&mix, vec![boxed(1, f64::NAN..1.0, Region::ALL)]).starts_with("mark 1: `time`"));
    assert!(refusal(&mix, vec![boxed(1, 400.0..1500.0, Region::ALL)]).contains("which lasts 2.000 s"));
    assert_eq!(refusal(&Audio::new(Array2::ones((1, 900)), RATE).unwrap(), vec![]), "the recording is silent");
    let cancelled = Context::default().with_cancel(Arc::new(AtomicBool::new(true)));
    assert_eq!(unbraid::paint(&mix, &Painting::new(2, vec![fine]), &cancelled), Err(Error::Cancelled));
}

#[test]
fn what_sounds_only_with_a_painted_tone_goes_with_it_unless_it_is_painted_back() {
    let (mix, _) = interview(12, &[2, 6, 9]);
    let marks = [boxed(1, 1.9..3.1, 1200.0..1400.0), boxed(0, 5.9..7.1, 2550.0..2700.0)];
    let [alone, corrected] = [1, 2].map(|count| {
        let (context, painting) = (&Context::default(), Painting::new(2, marks[..count].to_vec()));
        let draft = Canvas::new(Arc::new(&mix), context).unwrap().draft(&painting, None, context).unwrap();
        (0..2).for_each(|_| draft.improve(&(0.0..12.0), context).unwrap());
        draft.shares(1, Grid { times: &[6.5], step: 0.01, frequencies: &[1310.0, 2620.0] })
    });
    assert!(
        alone.iter().all(|share| *share > 0.9) && corrected[(0, 0)] > 0.9 && corrected[(0, 1)] < 0.1,
        "{alone} {corrected}"
    );
}

#[test]
fn painting_the_same_place_again_takes_all_of_it() {
    let (mix, _) = interview(8, &[2, 6]);
    let mark = boxed(1, 1.5..3.5, 100.0..2800.0);
    let [once, twice] = [1, 2].map(|count| {
        let kept = paint(&mix, &Painting::new(2, vec![mark.clone(); count])).swap_remove(0);
        during(&kept, 2..3).pow2().sum() / during(&mix.samples().to_owned(), 2..3).pow2().sum()
    });
    assert!(twice < 0.02 && twice < once / 2.0, "{once} {twice}");
}
