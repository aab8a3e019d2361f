//! The published methods on spectrograms.

use unbraid::ndarray::{Array3, Axis, s};
use unbraid::{Complex32, Context, Distribution, Error, Fit, Given, Ilrma, Iva, Stft, Update, WindowShape};

use crate::literal::{Model, State};
use crate::scenes::{Noise, Scene, complex_noise};

const UPDATES: [(Update, &str); 4] =
    [(Update::Ip, "IP"), (Update::Ip2, "IP2"), (Update::Iss, "ISS"), (Update::Ipa, "IPA")];
const MODELS: [&str; 3] = ["laplace", "gaussian", "ilrma"];

fn every_method() -> impl Iterator<Item = (&'static str, Update, String)> {
    MODELS.into_iter().flat_map(|model| UPDATES.map(|(update, name)| (model, update, format!("{model} {name}"))))
}

pub fn factors((m, bins, frames): (usize, usize, usize)) -> (Array3<f32>, Array3<f32>) {
    (Noise(3).array((m, bins, 2)) + 1.0, Noise(4).array((m, 2, frames)) + 1.0)
}

fn distribution(model: &str) -> Distribution {
    if model == "laplace" { Distribution::Laplace } else { Distribution::Gaussian }
}

fn fit(x: &Array3<Complex32>, model: &str, update: Update, iterations: usize) -> Fit {
    let (mut start, (bases, activations)) = (Given::default(), factors(x.dim()));
    if model == "ilrma" {
        let mut ilrma = Ilrma::default();
        (ilrma.update, ilrma.iterations) = (update, iterations);
        (start.bases, start.activations) = (Some(bases.view()), Some(activations.view()));
        return ilrma.fit(x.view(), &start, &Context::default()).unwrap();
    }
    let mut iva = Iva::default();
    (iva.distribution, iva.update, iva.iterations) = (distribution(model), update, iterations);
    iva.fit(x.view(), &start, &Context::default()).unwrap()
}

pub fn relative_error(found: &Array3<Complex32>, wanted: &Array3<Complex32>) -> f32 {
    ((found - wanted).mapv(|error| error.norm_sqr()).sum() / wanted.mapv(|x| x.norm_sqr()).sum()).sqrt()
}

#[test]
fn every_method_equals_its_literal_form_at_every_size() {
    // These reach each specialised size, full and partial tiles, and full and partial groups of frames.
    for shape in [(2, 35, 43), (3, 16, 32), (4, 17, 57), (5, 7, 70), (8, 6, 81), (9, 5, 90), (16, 4, 123)] {
        let x = complex_noise(shape) * (Noise(9).array((shape.0, 1, shape.2)) + 0.6).mapv(Complex32::from);
        for (model, update, name) in every_method() {
            let (bases, activations) = factors(shape);
            let low_rank = Model::Ilrma(bases.mapv(f64::from), activations.mapv(f64::from));
            let mut literal = State::new(&x, if model == "ilrma" { low_rank } else { Model::Iva(distribution(model)) });
            let fast = fit(&x, model, update, 2);
            for cost in &fast.cost {
                literal.iterate(update);
                assert!((cost - literal.cost()).abs() < 1e-4 * x.len() as f64, "{name} {shape:?}: cost {cost}");
            }
            let error = relative_error(&fast.sources, &literal.sources());
            assert!(error < 2e-3, "{name} {shape:?}: {error}");
        }
    }
}

#[test]
fn one_iteration_equals_ssspy() {
    let peers = crate::peers();
    for (model, update, name) in every_method().filter(|method| method.1 != Update::Ipa) {
        let channels = if update == Update::Ip2 && model != "ilrma" { 2 } else { 3 };
        let wanted: Vec<f32> = serde_json::from_value(peers[format!("{name} {channels}")].clone()).unwrap();
        let sources = fit(&complex_noise((channels, 5, 21)), model, update, 1).sources;
        let found: Vec<f32> = sources.slice(s![.., .., 0]).iter().flat_map(|x| [x.re, x.im]).collect();
        assert_eq!(found.len(), wanted.len());
        assert!(found.iter().zip(&wanted).all(|(a, b)| (a - b).abs() < 1e-4), "{name}: {found:?} for {wanted:?}");
    }
}

#[test]
fn the_cost_never_rises_and_the_sources_add_up_even_on_degenerate_input() {
    let stft = Stft::new(256, 64, WindowShape::Hann).unwrap();
    for channels in [2, 3, 5, 16] {
        let room = Scene::new(channels, 1.0, 8000, 0.02).mix.into_samples();
        let edited =
            |edit: &dyn Fn(usize, usize) -> f32| Array3::from_shape_fn((1, channels, 8000), |(_, m, n)| edit(m, n));
        let inputs = [
            ("a room", edited(&|m, n| room[(m, n)])),
            ("a pause", edited(&|m, n| if (2000..5000).contains(&n) { 0.0 } else { room[(m, n)] })),
            ("a dead channel", edited(&|m, n| if m == 1 { 0.0 } else { room[(m, n)] })),
            ("copies", edited(&|m, n| room[(0, n)] * (1.0 + m as f32))),
            ("tones", edited(&|m, n| (0.3 * n as f32 + m as f32).sin())),
            ("one click", edited(&|m, n| f32::from(n == 4000 + m))),
            ("silence", edited(&|_, _| 0.0)),
        ];
        for (input, samples) in inputs {
            let x = stft.forward(samples.index_axis(Axis(0), 0), &Context::default()).unwrap();
            // IPA's work grows with the fourth power of the channels.
            for (model, update, name) in
                every_method().filter(|way| channels < 16 || way.1 != Update::Ipa || way.0 == "ilrma")
            {
                let fit = fit(&x, model, update, 30);
                let case = format!("{name} on {input} with {channels} channels");
                let rise = fit.cost.array_windows().map(|[before, after]| after - before).fold(f64::MIN, f64::max);
                assert!(fit.cost.iter().all(|cost| cost.is_finite()), "{case}: {:?}", fit.cost);
                assert!(rise < 1e-5 * x.len() as f64, "{case}: the cost rose by {rise} in {:?}", fit.cost);
                assert!(input != "a room" || fit.cost[29] < fit.cost[0], "{case}");
                let missing = fit.sources.sum_axis(Axis(0)) - x.index_axis(Axis(0), 0);
                let size = |values: &mut dyn Iterator<Item = &Complex32>| values.map(|x| x.norm_sqr()).sum::<f32>();
                assert!(
                    size(&mut missing.iter()) <= 1e-5 * size(&mut x.iter()),
                    "{case}: {}",
                    size(&mut missing.iter())
                );
            }
        }
    }
}

#[test]
fn a_fit_describes_its_sources_and_can_be_continued() {
    let x = complex_noise((3, 20, 40));
    let first = fit(&x, "ilrma", Update::Ip, 3);
    let rebuilt = unbraid::demix(first.demixing.as_ref().unwrap().view(), x.view(), &Context::default()).unwrap();
    assert!(relative_error(&rebuilt, &first.sources) < 1e-5);
    assert!(relative_error(&first.images(&Context::default()).unwrap().sum_axis(Axis(0)), &x) < 1e-5);

    let (mut start, mut ilrma) = (Given::default(), Ilrma::default());
    start.demixing = first.unscaled_demixing.as_ref().map(|matrices| matrices.view());
    start.bases = first.bases.as_ref().map(|factor| factor.view());
    start.activations = first.activations.as_ref().map(|factor| factor.view());
    (ilrma.update, ilrma.iterations) = (Update::Ip, 2);
    let continued = ilrma.fit(x.view(), &start, &Context::default()).unwrap();
    assert!(relative_error(&continued.sources, &fit(&x, "ilrma", Update::Ip, 5).sources) < 1e-4);
}

#[test]
fn bad_input_is_refused_by_cause() {
    let x = complex_noise((2, 20, 30));
    let error =
        |x: &Array3<Complex32>, start: &Given| Ilrma::default().fit(x.view(), start, &Context::default()).unwrap_err();
    let plain = Given::default();
    assert!(error(&x.t().to_owned(), &plain).to_string().contains("the axes seem to be swapped"));
    assert_eq!(error(&complex_noise((2, 0, 5)), &plain), Error::Empty);
    assert_eq!(error(&(&x * Complex32::from(f32::NAN)), &plain), Error::Spectrogram);
    assert_eq!(error(&(&x * Complex32::from(1e30)), &plain), Error::Spectrogram);

    let (singular, negative, misshapen) =
        (Array3::ones((20, 2, 2)), -Array3::ones((2, 20, 2)), Array3::ones((2, 30, 2)));
    let mut starts = [plain; 3];
    starts[0].demixing = Some(singular.view());
    starts[1].bases = Some(negative.view());
    starts[2].activations = Some(misshapen.view());
    for (start, cause) in starts.iter().zip(["invertible", "nonnegative", "shape (2, 2, 30)"]) {
        assert!(error(&x, start).to_string().contains(cause), "{cause}");
    }
}
