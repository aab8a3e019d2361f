//! What marks cover, and how they composite.

use std::sync::LazyLock;

use unbraid::{Audio, Grid, Height, Layers, Mark, Overview, Region};

/// Two seconds in steps of 10 ms, which is several strips, and 1000 Hz in steps of 10.
fn layers(marks: &[Mark]) -> Layers {
    static CENTRES: LazyLock<[Vec<f64>; 2]> = LazyLock::new(|| {
        [(200, 0.01), (100, 10.0)].map(|(count, step)| (0..count).map(|i| f64::from(i) * step).collect())
    });
    Layers::new(marks, 3, Grid { times: &CENTRES[0], step: 0.01, frequencies: &CENTRES[1] })
}

fn painted(source: impl Into<Option<usize>>, region: Region, opacity: f64) -> Mark {
    Mark::Paint { source: source.into(), region, opacity }
}

fn stroke(points: &[[f64; 2]], height: Height, harmonics: usize) -> Region {
    Region::Stroke { points: points.to_vec(), seconds: 0.1, height, harmonics }
}

#[test]
fn marks_composite_in_their_order() {
    let all = || Region::Box { time: Region::ALL, frequency: Region::ALL };
    let marks = [painted(0, all(), 0.8), painted(1, all(), 0.5), painted(0, all(), 0.5), painted(None, all(), 0.5)];
    for (count, wanted) in [(1, [0.8, 0.0]), (2, [0.4, 0.5]), (3, [0.7, 0.25]), (4, [0.35, 0.125])] {
        let paint = layers(&marks[..count]).paint;
        assert!(paint.indexed_iter().all(|((s, ..), found)| (found - wanted.get(s).unwrap_or(&0.0)).abs() < 1e-6));
    }
}

#[test]
fn each_region_covers_its_area() {
    let area = |region| f64::from(layers(&[painted(1, region, 1.0)]).paint.sum());
    assert_eq!(area(Region::Box { time: 0.495..0.995, frequency: 95.0..295.0 }), 50.0 * 20.0);
    assert_eq!(area(Region::Box { time: 0.642..0.643, frequency: 101.0..102.0 }), 1.0);
    assert_eq!(area(Region::Box { time: Region::ALL, frequency: 2000.0..3000.0 }), 0.0);
    let triangle = area(Region::Lasso { points: vec![[0.2, 105.0], [1.8, 105.0], [0.7, 905.0]] });
    assert!((triangle / (160.0 * 80.0 / 2.0) - 1.0).abs() < 0.02, "{triangle}");
    // The soft edge is half way at 0.8 of the radius.
    let line = area(stroke(&[[0.5, 500.0], [1.0, 500.0], [1.5, 500.0]], Height::Hertz(100.0), 1));
    assert!((line / (100.0 * 16.0 + std::f64::consts::PI * 64.0) - 1.0).abs() < 0.02, "{line}");
}

#[test]
fn a_stroke_that_crosses_itself_paints_once() {
    let paint =
        layers(&[painted(2, stroke(&[[0.5, 500.0], [1.5, 500.0], [0.5, 500.0]], Height::Octaves(0.5), 1), 0.5)]).paint;
    let at = |hertz: usize| paint[(2, 100, hertz / 10)];
    assert_eq!([at(350), at(410), at(500), at(610), at(710)], [0.0, 0.5, 0.5, 0.5, 0.0]);
}

#[test]
fn a_harmonic_stroke_covers_the_multiples_and_nothing_between() {
    for height in [Height::Hertz(30.0), Height::Octaves(0.2)] {
        let paint = layers(&[painted(0, stroke(&[[1.0, 200.0]], height, 4), 1.0)]).paint;
        let column: Vec<f32> = (1..10).map(|step| paint[(0, 100, 10 * step)]).collect();
        assert_eq!(column, [0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0, 1.0, 0.0]);
    }
}

#[test]
fn a_solo_bars_the_others_until_they_are_painted_or_it_is_erased() {
    let dab = |source, time| painted(source, stroke(&[[time, 500.0]], Height::Hertz(50.0), 1), 1.0);
    let marks = [
        Mark::Solo { source: 0, time: 0.0..1.0 },
        Mark::Silent { source: 2, time: 1.0..2.0 },
        dab(Some(1), 0.3),
        dab(None, 0.6),
    ];
    let barred = layers(&marks).barred;
    let at = |t: usize| [0, 1, 2].map(|s| barred[(s, t, 50)]);
    assert_eq!([at(10), at(30), at(60), at(150)], [[0.0, 1.0, 1.0], [0.0, 0.0, 1.0], [0.0; 3], [0.0, 0.0, 1.0]]);
}

#[test]
fn an_overview_shows_a_tone_at_its_time_pitch_and_level() {
    let tone = |n: usize| if n >= 16_000 { 0.5 * (std::f64::consts::TAU * n as f64 / 8.0).sin() as f32 } else { 0.0 };
    let audio = Audio::from_channels(vec![(0..32_000).map(tone).collect()], 8000).unwrap();
    for columns in [4, 400] {
        let pixels =
            Overview::new(&audio, None, 0.0..4.0, columns, 64.0).unwrap().pixels(&[0.0, 900.0, 1100.0, 4000.0]);
        let (before, during) = (pixels.row(columns / 8), pixels.row(columns * 5 / 8));
        assert!(before.sum() == 0.0 && (during[1] - 0.5).abs() < 0.02 && during[0] + during[2] < 0.01, "{during}");
    }
}
