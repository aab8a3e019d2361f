//! Live separation.

use std::assert_matches;

use unbraid::ndarray::{Array2, ArrayView2, Axis, concatenate, s};
use unbraid::{Error, Stream, StreamOptions};

use crate::scenes::{Noise, Scene, error_db};

const RATE: usize = 8000;

/// The output without its delay, from blocks of so many samples. Also checks that nothing is allocated.
fn live(mix: ArrayView2<f32>, block: usize) -> Array2<f32> {
    let (channels, length) = mix.dim();
    let mut stream = Stream::new(RATE as u32, channels, &StreamOptions::default()).unwrap();
    let mut samples: Vec<f32> = mix.t().iter().copied().chain(vec![0.0; channels * stream.delay()]).collect();
    let memory = allocation_counter::measure(|| {
        samples.chunks_mut(block * channels).for_each(|block| stream.process(block).unwrap())
    });
    assert_eq!(memory.count_total, 0);
    Array2::from_shape_vec((length, channels), samples.split_off(channels * stream.delay())).unwrap().reversed_axes()
}

/// The output that is nearest to each source, and the worst error of those.
fn nearest(found: ArrayView2<f32>, truth: ArrayView2<f32>) -> (Vec<usize>, f64) {
    let row = |rows: ArrayView2<f32>, index: usize| rows.slice(s![index..=index, ..]).to_owned();
    let best = |source| {
        (0..found.nrows())
            .map(|n| (n, error_db(&row(found, n), &row(truth, source))))
            .min_by(|a, b| a.1.total_cmp(&b.1))
    };
    let (order, errors): (Vec<_>, Vec<_>) = (0..truth.nrows()).filter_map(best).unzip();
    (order, errors.into_iter().fold(f64::MIN, f64::max))
}

#[test]
fn the_separation_builds_up_and_adds_up_whatever_the_blocks_and_the_gain() {
    for count in [2, 3, 5] {
        let scene = Scene::new(count, 20.0, RATE as u32, 0.05);
        let (mix, found) = (scene.mix.samples(), live(scene.mix.samples(), 256));
        let error = nearest(found.slice(s![.., 15 * RATE..]), scene.images.slice(s![.., 0, 15 * RATE..])).1;
        assert!(error < if count < 5 { -10.0 } else { -4.0 }, "{count}: {error}");
        assert!(error_db(&found.sum_axis(Axis(0)).insert_axis(Axis(0)), &scene.mix.mono(0).into_samples()) < -80.0);
        assert!(found == live(mix, 37));
        for gain in [2f32.powi(-20), 2f32.powi(15)] {
            assert!(error_db(&(live((&mix * gain).view(), 256) / gain), &found) < -40.0, "{count} at {gain}");
        }
    }
}

#[test]
fn the_sources_come_back_at_once_and_in_order_after_a_minute_of_silence_or_faint_noise() {
    let scene = Scene::new(2, 14.0, RATE as u32, 0.05);
    let (before, after) = scene.mix.samples().split_at(Axis(1), 12 * RATE);
    for level in [0.0, 1e-3] {
        let pause = Noise(1).array((2, 60 * RATE)) * level;
        let found = live(concatenate![Axis(1), pause, before, pause, after].view(), 512);
        let part = |output: usize, source: usize| {
            nearest(
                found.slice(s![.., output * RATE..(output + 2) * RATE]),
                scene.images.slice(s![.., 0, source * RATE..(source + 2) * RATE]),
            )
        };
        let ((earlier, _), (later, error)) = (part(70, 10), part(132, 12));
        assert!(earlier == later && error < -10.0, "{level}: {error}");
    }
}

#[test]
fn odd_streams_stay_finite_and_bad_blocks_are_refused() {
    let hiss = Noise(1).array((2, 4 * RATE));
    for case in 0..6 {
        let sample = |(mic, n): (usize, usize)| match case {
            0 => hiss[(0, n)],
            1 => hiss[(0, n)] * mic as f32,
            2 => (0.3 * n as f32 + mic as f32).sin(),
            3 => f32::from(n == 5000 + mic) + 0.5,
            4 => hiss[(mic, n)] * 10f32.powi([-30, 9, -9, 10][n / RATE]),
            _ => hiss[(mic, n)] * (-100.0 * n as f32 / (4 * RATE) as f32).exp(),
        };
        assert!(
            live(Array2::from_shape_fn(hiss.dim(), sample).view(), 100).iter().all(|sample| sample.is_finite()),
            "{case}"
        );
    }
    let mut stream = Stream::new(8000, 2, &StreamOptions::default()).unwrap();
    assert_matches!(stream.process(&mut [0.0; 3]), Err(Error::Mismatch { .. }));
    assert_matches!(stream.process(&mut [0.0, 1e30]), Err(Error::OutOfRange { .. }));
    assert_eq!(stream.process(&mut [0.0, f32::NAN]), Err(Error::NotFinite { channel: 1, seconds: 0.0 }));
}
