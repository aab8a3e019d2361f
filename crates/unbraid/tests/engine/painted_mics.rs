//! Correcting a separation from several microphones by marks.

use unbraid::ndarray::{Array2, Axis, s};
use unbraid::{Context, Error, Mark, PaintMethod, Painting, Region};

use crate::paint::{boxed, paint};
use crate::scenes::{Scene, error_db, voices};

/// Each talker pauses once: the first from 2 to 4 s, and the second from 5 to 7 s.
fn scene() -> Scene {
    let mut dry = voices(2, 10.0, 8000);
    dry[0][16_000..32_000].fill(0.0);
    dry[1][40_000..56_000].fill(0.0);
    Scene::of(&dry, 2, 8000, 0.1)
}

fn separated(scene: &Scene, method: PaintMethod, marks: &[Mark]) -> Vec<Array2<f32>> {
    let mut painting = Painting::new(2, marks.to_vec());
    painting.method = method;
    paint(&scene.mix, &painting)
}

#[test]
fn a_silence_says_which_output_is_which_source() {
    let scene = scene();
    for method in [PaintMethod::Blind, PaintMethod::Ilrma] {
        for source in 0..2 {
            let found = separated(&scene, method, &[Mark::Silent { source, time: 2.3..3.9 }]);
            let error = error_db(&found[source], &scene.images.index_axis(Axis(0), 0).to_owned());
            assert!(error < -10.0, "{method:?} {source}: {error:.1}");
        }
    }
}

#[test]
fn a_swap_exchanges_a_band_and_a_silence_mends_it() {
    let (scene, swap) = (scene(), |frequency| Mark::Swap { sources: [0, 1], time: Region::ALL, frequency });
    for method in [PaintMethod::Blind, PaintMethod::Ilrma] {
        let [plain, swapped] = [vec![], vec![swap(Region::ALL)]].map(|marks| separated(&scene, method, &marks));
        // Only the offset stays in the first source.
        let error = error_db(&swapped[0], &plain[1]);
        assert!(error < if method == PaintMethod::Blind { -45.0 } else { -12.0 }, "{method:?}: {error:.1}");
    }
    let silence = Mark::Silent { source: 0, time: 2.3..3.9 };
    let [spoilt, mended] = [[silence.clone(), swap(300.0..900.0)], [swap(300.0..900.0), silence]].map(|marks| {
        error_db(&separated(&scene, PaintMethod::Blind, &marks)[0], &scene.images.index_axis(Axis(0), 0).to_owned())
    });
    assert!(spoilt > -5.0 && mended < -10.0, "{spoilt:.1} {mended:.1}");
}

#[test]
fn paint_moves_sound_only_where_it_lies() {
    let scene = scene();
    let [plain, painted] =
        [vec![], vec![boxed(1, 7.5..9.5, Region::ALL)]].map(|marks| separated(&scene, PaintMethod::Blind, &marks));
    assert_eq!(painted[1].slice(s![.., ..56_000]), plain[1].slice(s![.., ..56_000]));
    assert!(painted[0].slice(s![.., 62_000..74_000]).std_axis(Axis(1), 0.0).sum() < 1e-4);
}

#[test]
fn one_microphone_is_refused() {
    let mut painting = Painting::new(2, Vec::new());
    painting.method = PaintMethod::Blind;
    assert_eq!(unbraid::paint(&scene().mix.mono(0), &painting, &Context::default()), Err(Error::Mono));
}

#[test]
fn a_silence_swaps_no_band_in_which_nobody_sounds() {
    // The first talker pauses, and the second has next to nothing in the low bands.
    let mut dry = voices(2, 10.0, 8000);
    dry[0][16_000..32_000].fill(0.0);
    for _ in 0..3 {
        dry[1] = dry[1].array_windows().map(|[before, after]| after - before).chain([0.0]).collect();
    }
    let scene = Scene::of(&dry, 2, 8000, 0.1);
    for source in 0..2 {
        let found = separated(&scene, PaintMethod::Blind, &[Mark::Silent { source, time: 2.3..3.9 }]);
        let error = error_db(&found[source], &scene.images.index_axis(Axis(0), 0).to_owned());
        assert!(error < -12.0, "{source}: {error:.1}");
    }
}
