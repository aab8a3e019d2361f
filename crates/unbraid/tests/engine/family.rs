//! What holds for every published method, and how they agree with their peers.

use unbraid::ndarray::{Array, Array2, Array3, Axis, Dimension, s};
use unbraid::{
    Analysis, Complex32, Context, EmMnmf, FastMnmf, Fdica, Given, Ilrma, Iva, Law, Method, Mnmf, Spare, Start, Stft,
    Update, WindowShape,
};

use crate::catalogue::{demixes, every_form, fit, with};
use crate::methods::{factors, relative_error};
use crate::scenes::{Noise, Scene, complex_noise};

#[test]
fn no_method_gives_a_nan_or_a_rising_cost_on_degenerate_input() {
    let (stft, mut noise) = (Stft::new(64, 16, WindowShape::Hann).unwrap(), Noise(5));
    for (case, (channels, sources)) in [(2, 2), (2, 3), (3, 2), (4, 4), (6, 3), (3, 1)].into_iter().enumerate() {
        let room = Scene::with_mics(sources, channels, 0.25, 8000, 0.004).mix.into_samples();
        let (pitch, few) = (noise.between(0.05, 3.0) as f32, 1 + 8 * case);
        let edited =
            |length, edit: &dyn Fn(usize, usize) -> f32| Array2::from_shape_fn((channels, length), |(m, n)| edit(m, n));
        let inputs = [
            ("a room", room.clone()),
            ("a pause", edited(2000, &|m, n| if (500..1500).contains(&n) { 0.0 } else { room[(m, n)] })),
            ("a dead channel", edited(2000, &|m, n| if m == case % 2 { 0.0 } else { room[(m, n)] })),
            ("copies", edited(2000, &|m, n| room[(0, n)] * (1.0 + m as f32))),
            ("tones", edited(2000, &|m, n| (pitch * n as f32 + m as f32).sin())),
            ("one click", edited(2000, &|m, n| f32::from(n == 1000 + m))),
            ("very few frames", edited(few, &|m, n| room[(m, 300 + n)])),
            ("silence", edited(2000, &|_, _| 0.0)),
        ];
        let given = with!(Given::default(), sources = Some(sources), stft = Some(&stft));
        for (input, samples) in inputs {
            let x = stft.forward(samples.view(), &Context::default()).unwrap();
            for method in every_form(8.0, 20)
                .iter()
                .filter(|method| if demixes(method) { sources <= channels } else { sources > 1 })
            {
                let case = format!("{input}, {sources} on {channels}: {method:?}");
                let fit = fit(method, &x, &given).unwrap_or_else(|error| panic!("{case}: {error}"));
                assert!(fit.sources.iter().all(|value| value.is_finite()), "{case}");
                assert!(fit.cost.iter().all(|cost| cost.is_finite()), "{case}: {:?}", fit.cost);
                let may_rise = matches!(
                    method,
                    Method::Ilrma(Ilrma { consistent: true, .. }, _)
                        | Method::EmMnmf(EmMnmf { annealing: true, .. }, _)
                );
                let rise = fit.cost.array_windows().map(|[before, after]| after - before).fold(0.0, f64::max);
                assert!(may_rise || rise < 2e-5 * x.len() as f64, "{case}: a rise of {rise} in {:?}", fit.cost);
                assert!(input != "a room" || may_rise || fit.cost.last() < fit.cost.first(), "{case}: {:?}", fit.cost);

                if !matches!(method, Method::EmMnmf(..)) && (!demixes(method) || sources == channels) {
                    let missing =
                        (fit.sources.sum_axis(Axis(0)) - x.index_axis(Axis(0), fit.mic)).mapv(|x| x.norm_sqr()).sum();
                    assert!(missing <= 1e-5 * x.mapv(|x| x.norm_sqr()).sum(), "{case}: {missing} is missing");
                }
            }
        }
    }
}

#[test]
fn extreme_settings_give_no_nan() {
    let stft = Stft::new(64, 16, WindowShape::Hann).unwrap();
    let mut room = Scene::new(3, 0.3, 8000, 0.004).mix.into_samples();
    room.slice_mut(s![.., 500..1200]).fill(0.0);
    for x in
        [room.clone(), room.mapv(|_| 0.0)].map(|samples| stft.forward(samples.view(), &Context::default()).unwrap())
    {
        for law in [Law::Gaussian, Law::Student(0.01), Law::Student(1e6), Law::Generalised(0.25)] {
            for (domain, partitioned) in [(0.25, false), (0.25, true), (2.0, false)] {
                let ilrma =
                    with!(Ilrma::default(), law = law, domain = domain, partitioned = partitioned, iterations = 300);
                let fit = ilrma.fit(x.view(), &Given::default(), &Context::default()).unwrap();
                assert!(fit.sources.iter().all(|value| value.is_finite()) && fit.cost[299] <= fit.cost[0], "{ilrma:?}");
            }
        }
    }
}

fn assert_like_peer<D: Dimension>(name: &str, found: Array<f32, D>) {
    let wanted: Vec<f32> = serde_json::from_value(crate::peers()[name].clone()).unwrap();
    assert_eq!(found.len(), wanted.len(), "{name}");
    let close = |(a, b): (&f32, &f32)| (a - b).abs() < 2e-4 * b.abs().max(1.0);
    assert!(found.iter().zip(&wanted).all(close), "{name}: {found:?} for {wanted:?}");
}

fn parts<D: Dimension>(values: Array<Complex32, D>) -> Array<f32, unbraid::ndarray::Ix1> {
    values.iter().flat_map(|x| [x.re, x.im]).collect()
}

#[test]
fn one_iteration_equals_ssspy_and_pyroomacoustics() {
    let (x, context, analysis) = (complex_noise((3, 5, 21)), Context::default(), Analysis::default());
    let ((bases, activations), plain) = (factors(x.dim()), Given::default());
    let given = with!(plain, bases = Some(bases.view()), activations = Some(activations.view()));
    let ilrma = |law, domain| with!(Ilrma::default(), law = law, domain = domain, update = Update::Ip, iterations = 1);
    let mnmf = with!(Mnmf::default(), bases = 2, partitioned = false, start = Some(Start::Random), iterations = 1);
    for (name, method) in [
        ("magnitudes", Method::Ilrma(ilrma(Law::Gaussian, 1.0), analysis)),
        ("student", Method::Ilrma(ilrma(Law::Student(3.0), 1.0), analysis)),
        ("generalised", Method::Ilrma(ilrma(Law::Generalised(1.2), 0.5), analysis)),
        ("mnmf", Method::Mnmf(mnmf, analysis)),
    ] {
        assert_like_peer(name, parts(fit(&method, &x, &given).unwrap().sources.slice_move(s![.., .., 0])));
    }

    let fdica = with!(Fdica::default(), update = Update::Ip, iterations = 1);
    let mut first = fdica.fit(x.view(), &plain, &context).unwrap().sources.slice_move(s![.., .., 0]);
    for mut bin in first.columns_mut() {
        let mut sorted = bin.to_vec();
        sorted.sort_by(|a, b| a.re.total_cmp(&b.re));
        bin.assign(&Array::from(sorted));
    }
    assert_like_peer("fdica", parts(first));

    let iva = |update| with!(Iva::default(), update = update, iterations = 1);
    let two = iva(Update::Ipa).fit(x.slice(s![..2, .., ..]), &plain, &context).unwrap();
    assert_like_peer("ipa", parts(two.sources.slice_move(s![.., .., 0])));
    let identity = Array3::from_shape_fn((5, 2, 3), |(_, n, m)| Complex32::from(f32::from(n == m)));
    let spare = with!(plain, sources = Some(2), demixing = Some(identity.view()));
    let demixing = iva(Update::Ip).fit(x.view(), &spare, &context).unwrap().demixing.unwrap();
    assert_like_peer("overiva demixing", parts(&demixing / &demixing.slice(s![.., .., ..1])));

    let fast = with!(FastMnmf::default(), bases = 2, iterations = 1).fit(x.view(), &given, &context).unwrap();
    let found = fast.activations.unwrap();
    assert_like_peer("fastmnmf bases", fast.bases.unwrap());
    assert_like_peer(
        "fastmnmf activations",
        &found / &found.sum_axis(Axis(2)).sum_axis(Axis(1)).into_shape_with_order((3, 1, 1)).unwrap(),
    );

    let (b, h, z) = (Noise(3).array((1, 5, 3)) + 1.0, Noise(4).array((1, 3, 21)) + 1.0, Noise(5).array((3, 3)) + 1.0);
    let given = with!(plain, bases = Some(b.view()), activations = Some(h.view()), shares = Some(z.view()));
    let pooled = with!(ilrma(Law::Student(3.0), 2.0), bases = 1, partitioned = true);
    assert_like_peer("shares", pooled.fit(x.view(), &given, &context).unwrap().shares.unwrap());
}

#[test]
fn heavy_tails_vanish_at_their_limits() {
    let x = complex_noise((2, 20, 40)) * (Noise(9).array((2, 1, 40)) + 0.6).mapv(Complex32::from);
    let run = |law| {
        with!(Ilrma::default(), law = law, iterations = 10)
            .fit(x.view(), &Given::default(), &Context::default())
            .unwrap()
    };
    let gaussian = run(Law::Gaussian);
    for law in [Law::Student(1e6), Law::Student(f64::INFINITY), Law::Generalised(2.0 - 1e-6)] {
        let fit = run(law);
        assert!(relative_error(&fit.sources, &gaussian.sources) < 1e-3, "{law:?}");
        assert!((fit.cost[9] - gaussian.cost[9]).abs() < 1e-4 * x.len() as f64, "{law:?}");
    }
}

#[test]
fn spare_microphones_are_projected_back_by_least_squares() {
    // The images are `C W^H (W C W^H)^-1 y`, so what they leave is uncorrelated with every source.
    let x = complex_noise((5, 18, 60)) * (Noise(9).array((5, 1, 60)) + 0.6).mapv(Complex32::from);
    for (spare, update) in
        [(Spare::Background, Update::Ip2), (Spare::Background, Update::Ipa), (Spare::Principal, Update::Iss)]
    {
        let iva = with!(Iva::default(), spare = spare, update = update, iterations = 5);
        let fit = iva.fit(x.view(), &with!(Given::default(), sources = Some(3)), &Context::default()).unwrap();
        let (demixing, mixing) = (fit.demixing.unwrap(), fit.mixing.unwrap());
        for f in 0..18usize {
            let y = demixing.slice(s![f, .., ..]).dot(&x.slice(s![.., f, ..]));
            let left = &x.slice(s![.., f, ..]) - &mixing.slice(s![f, .., ..]).dot(&y);
            let size = |values: &Array2<Complex32>| values.mapv(|x| x.norm_sqr()).sum();
            assert!(size(&left.dot(&y.t().mapv(|y| y.conj()))) < 1e-8 * size(&left) * size(&y), "{spare:?} {update:?}");
        }
    }
}

#[test]
fn impossible_settings_say_what_would_work() {
    let (x, analysis) = (complex_noise((3, 9, 30)), Analysis::default());
    let ilrma = |settings| Method::Ilrma(settings, analysis);
    for (method, sources, advice) in [
        (ilrma(Ilrma::student(0.0)), 3, "nu is 0, but must be from 0.01"),
        (ilrma(Ilrma::student(f64::NAN)), 3, "nu is NaN"),
        (ilrma(with!(Ilrma::default(), domain = 3.0)), 3, "from 0.25 to 2"),
        (ilrma(with!(Ilrma::default(), update = Update::Iss)), 2, "choose ip, ip2 or ipa"),
        (ilrma(with!(Ilrma::default(), consistent = true)), 3, "transform"),
        (ilrma(with!(Ilrma::default(), start = Start::Clustering)), 3, "can start from random or iva or tempered"),
        (ilrma(Ilrma::default()), 4, "fastmnmf"),
        (ilrma(Ilrma::default()), 0, "from 1 to 16"),
        (Method::Mnmf(with!(Mnmf::default(), bases = 0), analysis), 3, "bases is 0, but must be from 1"),
        (Method::Mnmf(with!(Mnmf::default(), start = Some(Start::Ilrma)), analysis), 4, "start from clustering"),
        (Method::FastMnmf(FastMnmf::default(), analysis), 1, "two or more"),
    ] {
        let message = fit(&method, &x, &with!(Given::default(), sources = Some(sources))).unwrap_err().to_string();
        assert!(message.contains(advice), "{message}");
    }
    let bases = factors(x.dim()).0;
    let unused = fit(&Method::Iva(Iva::default(), analysis), &x, &with!(Given::default(), bases = Some(bases.view())));
    assert_eq!(unused.unwrap_err().to_string(), "IVA has no use for bases or activations");
}
