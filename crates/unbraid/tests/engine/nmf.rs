//! NMF and its starts, against their formulas and scikit-learn.

use unbraid::matrix::{Factorisation, Given, Init, Loss, Nica, NicaRule, Nmf, Real, Rectify};
use unbraid::ndarray::{Array2, ArrayView2, Axis, ShapeBuilder, Zip, s};
use unbraid::{Context, Error};

use crate::scenes::Noise;

pub type Matrix = Array2<f64>;

const BETAS: [f64; 7] = [-1.0, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0];

fn losses() -> impl Iterator<Item = Loss> {
    let students = [(1.0, 1.0), (2.0, 2.0), (10.0, 1.5)].map(|(nu, power)| Loss::Student { nu, power });
    BETAS.map(Loss::Beta).into_iter().chain(students)
}

fn inits() -> Vec<Init> {
    let nica = |(rule, rectify)| {
        let mut nica = Nica::default();
        (nica.rule, nica.rectify) = (rule, rectify);
        Init::Nica(nica)
    };
    let rules = [NicaRule::Fast, NicaRule::Gradient { step: 0.1 }];
    let nicas =
        rules.into_iter().flat_map(|rule| [Rectify::Both, Rectify::Bases, Rectify::Activations].map(|how| (rule, how)));
    let others = [Init::Random, Init::PcaAbs, Init::Nndsvd, Init::NndsvdMean, Init::NndsvdRandom, Init::KMeans];
    others.into_iter().chain(nicas.map(nica)).collect()
}

fn positive(seed: u64, shape: (usize, usize)) -> Matrix {
    Noise(seed).array(shape).mapv(f64::from) + 0.75
}

/// Mostly zeros.
pub fn sparse(seed: u64, shape: (usize, usize)) -> Matrix {
    Noise(seed).array(shape).mapv(|x| f64::from(x - 0.3).max(0.0) * 5.0)
}

pub fn distance(found: &Matrix, wanted: &Matrix) -> f64 {
    ((found - wanted).pow2().sum() / wanted.pow2().sum()).sqrt()
}

pub fn model<T: Real>(fit: &Factorisation<T>) -> Matrix {
    fit.bases.dot(&fit.activations).mapv(Into::into)
}

fn plain(components: usize, loss: Loss, iterations: usize) -> Nmf {
    let mut nmf = Nmf::new(components);
    (nmf.loss, nmf.iterations, nmf.tolerance, nmf.cost_every) = (loss, iterations, 0.0, 1);
    (nmf.hals, nmf.extrapolate) = (false, false);
    nmf
}

fn fit<T: Real>(nmf: &Nmf, v: ArrayView2<T>) -> Factorisation<T> {
    nmf.fit(v, &Given::default(), &Context::default()).unwrap()
}

fn fit_from<T: Real>(nmf: &Nmf, [v, b, h]: [&Array2<T>; 3], fixed: &[usize]) -> Factorisation<T> {
    let mut given = Given::default();
    (given.bases, given.activations, given.fixed) = (Some(b.view()), Some(h.view()), fixed);
    nmf.fit(v.view(), &given, &Context::default()).unwrap()
}

fn literal_cost(loss: Loss, v: &Matrix, y: &Matrix) -> f64 {
    let term = |&v: &f64, &y: &f64| match loss {
        Loss::Beta(0.0) => v / y - (v / y).ln() - 1.0,
        Loss::Beta(1.0) => v * (v / y).ln() - v + y,
        Loss::Beta(b) => (v.powf(b) + (b - 1.0) * y.powf(b) - b * v * y.powf(b - 1.0)) / (b * (b - 1.0)),
        Loss::Student { nu, power: p } => {
            let of = |y: f64| 2.0 / p * y.ln() + (1.0 + nu / 2.0) * (1.0 + 2.0 * (v / y).powf(2.0 / p) / nu).ln();
            of(y) - of(v)
        }
        _ => unreachable!(),
    };
    Zip::from(v).and(y).map_collect(term).sum()
}

/// The update of H.
fn literal_update(loss: Loss, v: &Matrix, b: &Matrix, h: &Matrix) -> Matrix {
    let y = b.dot(h);
    let (p, q, g) = match loss {
        Loss::Beta(beta) => {
            let g = if beta < 0.0 { 1.0 / (2.0 - beta) } else { 1.0 / (beta - 1.0).max(1.0) };
            (v * &y.powf(beta - 2.0), y.powf(beta - 1.0), g)
        }
        Loss::Student { nu, power } => {
            let r = (v / &y).powf(2.0 / power);
            (&r * (2.0 + nu) / (&r * 2.0 + nu) / &y, y.recip(), power / (power + 2.0))
        }
        _ => unreachable!(),
    };
    h * &(b.t().dot(&p) / b.t().dot(&q)).powf(g)
}

#[test]
fn updates_and_costs_equal_their_formulas_in_both_precisions() {
    let (v, start_b, start_h) = (positive(1, (37, 53)) * 3.0, positive(2, (37, 21)), positive(3, (21, 53)) / 4.0);
    for (loss, extrapolate) in losses().flat_map(|loss| [(loss, false), (loss, true)]) {
        let (mut b, mut h, mut n) = (start_b.clone(), start_h.clone(), 1.0f64);
        let (mut last_b, mut last_h) = (b.clone(), h.clone());
        for _ in 0..6 {
            let next = (1.0 + (1.0 + 4.0 * n * n).sqrt()) / 2.0;
            let reach = if extrapolate { (std::mem::replace(&mut n, next) - 1.0) / next } else { 0.0 };
            let ahead = |now: &Matrix, last: &mut Matrix| {
                now + (now - std::mem::replace(last, now.clone())).mapv(|x| reach * x.max(0.0))
            };
            h = literal_update(loss, &v, &b, &ahead(&h, &mut last_h));
            let [vt, ht, bt] = [&v, &h, &ahead(&b, &mut last_b)].map(|matrix| matrix.t().to_owned());
            b = literal_update(loss, &vt, &ht, &bt).reversed_axes();
        }
        let mut nmf = plain(21, loss, 6);
        (nmf.extrapolate, nmf.cost_every) = (extrapolate, 6);
        let double = fit_from(&nmf, [&v, &start_b, &start_h], &[]);
        let single = fit_from(&nmf, [&v, &start_b, &start_h].map(|matrix| matrix.mapv(|x| x as f32)).each_ref(), &[]);
        for (found, cost, tolerance) in
            [(model(&double), double.cost[1].1, 2e-5), (model(&single), single.cost[1].1, 1e-4)]
        {
            assert!(distance(&found, &b.dot(&h)) < tolerance, "{loss:?} {extrapolate}");
            assert!((cost / literal_cost(loss, &v, &found) - 1.0).abs() < tolerance, "{loss:?} {extrapolate}");
        }
    }
}

#[test]
fn fits_equal_those_of_scikit_learn() {
    let (v, b, h) = (positive(7, (13, 21)), positive(8, (13, 3)), positive(9, (3, 21)));
    for (solver, beta) in [("cd", 2.0), ("mu", -1.0), ("mu", 1.0), ("mu", 1.5), ("mu", 2.0), ("mu", 3.0)] {
        let mut nmf = plain(3, Loss::Beta(beta), 20);
        nmf.hals = solver == "cd";
        let wanted: Vec<f64> = serde_json::from_value(crate::peers()[format!("nmf {solver} {beta}")].clone()).unwrap();
        let found = model(&fit_from(&nmf, [&v, &b, &h], &[]));
        assert!(
            found.row(0).iter().zip(&wanted).all(|(found, wanted)| (found - wanted).abs() < 1e-6),
            "{solver} {beta}"
        );
    }
}

#[test]
fn the_cost_never_rises_without_extrapolation_and_falls_sooner_with_it() {
    let v = sparse(1, (40, 6)).dot(&sparse(2, (6, 70))) + positive(3, (40, 70)) / 50.0;
    for (loss, hals) in losses().map(|loss| (loss, false)).chain([(Loss::EUCLIDEAN, true)]) {
        let mut nmf = plain(8, loss, 40);
        (nmf.hals, nmf.init) = (hals, Init::Random);
        let cost = fit(&nmf, v.view()).cost;
        assert!(
            cost.len() == 41 && cost.array_windows().all(|[before, after]| after.1 <= before.1 * (1.0 + 1e-9)),
            "{loss:?}"
        );
        nmf.extrapolate = true;
        assert!(fit(&nmf, v.view()).cost[40].1 < cost[40].1, "{loss:?} {hals}");
    }
}

#[test]
fn the_tolerance_stops_a_fit_that_has_converged() {
    let (v, mut nmf) = (positive(1, (20, 30)), Nmf::new(2));
    nmf.iterations = 2000;
    let early = fit(&nmf, v.view()).cost.pop().unwrap();
    nmf.tolerance = 0.0;
    let late = fit(&nmf, v.view()).cost.pop().unwrap();
    assert!(early.0 < 300 && late.0 == 2000 && early.1 < 1.01 * late.1, "{early:?} {late:?}");
}

#[test]
fn any_bases_can_stay_fixed() {
    let (b, h) = (sparse(1, (30, 4)) * 7.0, sparse(2, (4, 90)));
    let (v, mut start) = (b.dot(&h), b.clone());
    start.column_mut(0).fill(1.0);
    start.column_mut(2).assign(&positive(3, (30, 1)).column(0));
    for loss in [Loss::EUCLIDEAN, Loss::KULLBACK_LEIBLER] {
        let mut nmf = Nmf::new(4);
        (nmf.loss, nmf.iterations) = (loss, 400);
        let found = fit_from(&nmf, [&v, &start, &positive(4, (4, 90))], &[3, 1]);
        assert_eq!(found.bases.select(Axis(1), &[1, 3]), b.select(Axis(1), &[1, 3]));
        assert!(distance(&model(&found), &v) < 0.01, "{loss:?}");

        let mut given = Given::default();
        (given.bases, given.fixed) = (Some(b.view()), &[0, 1, 2, 3]);
        assert!(distance(&nmf.fit(v.view(), &given, &Context::default()).unwrap().activations, &h) < 0.01, "{loss:?}");
        (given.bases, given.fixed) = (Some(b.slice(s![.., ..2])), &[0, 1]);
        assert!(distance(&model(&nmf.fit(v.view(), &given, &Context::default()).unwrap()), &v) < 0.01, "{loss:?}");
    }
}

#[test]
fn layout_threads_and_scale_do_not_change_a_fit() {
    let v = (sparse(1, (300, 9)).dot(&sparse(2, (9, 400))) + positive(3, (300, 400))).mapv(|x| x as f32);
    let mut by_column = Array2::zeros(v.raw_dim().f());
    by_column.assign(&v);
    let spaced = Array2::from_shape_fn((300, 800), |(f, t)| v[(f, t / 2)]);
    for loss in [Loss::EUCLIDEAN, Loss::ITAKURA_SAITO] {
        let mut nmf = Nmf::new(20);
        (nmf.loss, nmf.iterations) = (loss, 5);
        let wanted = fit(&nmf, v.view());
        for threads in [1, 5] {
            let context = Context::default().with_threads(threads.try_into().unwrap()).unwrap();
            assert_eq!(nmf.fit(v.view(), &Given::default(), &context).unwrap(), wanted);
        }
        assert_eq!(fit(&nmf, spaced.slice(s![.., ..;2])), wanted);
        assert!(distance(&model(&fit(&nmf, by_column.view())), &model(&wanted)) < 1e-3);
        for gain in [2f32.powi(-60), 2f32.powi(80)] {
            assert_eq!(fit(&nmf, (&v * gain).view()).activations, &wanted.activations * gain);
        }
    }
}

#[test]
fn every_start_is_positive_at_the_best_scale_and_better_than_chance() {
    let v = sparse(1, (50, 5)).dot(&sparse(2, (5, 200))) + positive(3, (50, 200)) / 100.0;
    for loss in [Loss::EUCLIDEAN, Loss::KULLBACK_LEIBLER, Loss::ITAKURA_SAITO] {
        let start = |init| {
            let mut nmf = plain(5, loss, 0);
            nmf.init = init;
            fit(&nmf, v.view())
        };
        for init in inits() {
            let (found, cost) = (start(init), |y: Matrix| literal_cost(loss, &v, &y));
            assert!(found.bases.iter().chain(&found.activations).all(|&entry| entry > 0.0), "{init:?}");
            assert!(
                [0.98, 1.02].iter().all(|&gain| cost(model(&found) * gain) > cost(model(&found))),
                "{init:?} {loss:?}"
            );
            if init != Init::Random && loss == Loss::EUCLIDEAN {
                assert!(found.cost[0].1 < 0.8 * start(Init::Random).cost[0].1, "{init:?}");
            }
        }
    }
}

#[test]
fn nndsvd_finds_blocks_exactly() {
    let block = |(f, t): (usize, usize)| if f / 7 == t / 11 { ((1 + f) * (40 - t)) as f64 } else { 0.0 };
    let (v, mut nmf) = (Matrix::from_shape_fn((21, 33), block), plain(3, Loss::EUCLIDEAN, 0));
    nmf.init = Init::Nndsvd;
    assert!(distance(&model(&fit(&nmf, v.view())), &v) < 1e-5);
}

#[test]
fn awkward_matrices_give_finite_factors_that_fit() {
    let mut quiet = sparse(1, (20, 40));
    quiet.slice_mut(s![.., ..10]).fill(0.0);
    quiet.slice_mut(s![.., 10..20]).mapv_inplace(|x| x * 1e-8);
    let spike = Matrix::from_shape_fn((18, 35), |place| f64::from(place == (3, 20)));
    let matrices =
        [quiet, spike, Matrix::zeros((5, 9)), Matrix::ones((17, 17)), positive(2, (30, 2)), positive(3, (1, 1))];
    let extremes = || losses().chain([Loss::Beta(-10.0), Loss::Beta(10.0), Loss::Student { nu: 0.01, power: 0.5 }]);
    let settings =
        extremes().map(|loss| (loss, Init::default())).chain(inits().into_iter().map(|init| (Loss::EUCLIDEAN, init)));
    for (loss, init) in settings {
        for (index, v) in matrices.iter().enumerate() {
            let mut nmf = Nmf::new(4);
            (nmf.loss, nmf.init, nmf.iterations) = (loss, init, 60);
            let found = fit(&nmf, v.mapv(|x| x as f32).view());
            let good = found.bases.iter().chain(&found.activations).all(|entry| entry.is_finite() && *entry >= 0.0);
            assert!(good && found.cost.iter().all(|(_, cost)| cost.is_finite()), "{loss:?} {init:?} {index}");
            // All but the first have a low enough rank to be matched.
            if index > 0 && matches!(loss, Loss::Beta(1.0 | 2.0)) {
                assert!((model(&found) - v).iter().all(|error| error.abs() < 0.03), "{loss:?} {init:?} {index}");
            }
        }
    }
}

#[test]
fn bad_matrices_and_settings_are_refused_by_cause() {
    let (good, context) = (positive(1, (6, 8)), Context::default());
    let error = |nmf: &Nmf, v: &Matrix, given: &Given<f64>| nmf.fit(v.view(), given, &context).unwrap_err().to_string();
    for value in [-1e-9, f64::NAN, f64::INFINITY] {
        let mut bad = good.clone();
        bad[(4, 7)] = value;
        assert!(
            error(&Nmf::new(2), &bad, &Given::default()).ends_with(&format!("row 4, column 7 (from 0) is {value}"))
        );
    }
    assert_eq!(error(&Nmf::new(2), &Matrix::zeros((0, 3)), &Given::default()), Error::EmptyMatrix.to_string());
    assert!(error(&Nmf::new(0), &good, &Given::default()).contains("number of components"));
    assert!(error(&plain(2, Loss::Beta(f64::NAN), 1), &good, &Given::default()).contains("beta"));
    assert!(error(&plain(2, Loss::Student { nu: 0.0, power: 1.0 }, 1), &good, &Given::default()).contains("nu"));
    let mut given = Given::default();
    given.fixed = &[0];
    assert!(error(&Nmf::new(2), &good, &given).contains("only bases that are given"));
    given.bases = Some(good.slice(s![1.., ..2]));
    assert!(error(&Nmf::new(2), &good, &given).contains("expected 6 rows"));
    assert!(error(&Nmf::new(1), &good, &given).contains("number of given bases"));
}

#[test]
fn an_overshoot_is_never_the_result() {
    // Two tight clusters have about two components, so a third lets the steps ahead grow until they overshoot.
    for (seed, loss) in (0..20).flat_map(|seed| [(seed, Loss::EUCLIDEAN), (seed, Loss::KULLBACK_LEIBLER)]) {
        let noise = Noise(seed).array((1, 3, 30)).index_axis_move(unbraid::ndarray::Axis(0), 0);
        let v = Array2::from_shape_fn((3, 30), |(f, t)| f64::from(0.3 + 0.5 * noise[(f, t)]) + (t % 2 * 2) as f64);
        let mut nmf = Nmf::new(3);
        nmf.loss = loss;
        let fit = nmf.fit(v.view(), &Given::default(), &Context::default()).unwrap();
        assert!(fit.cost.array_windows().all(|[before, after]| after.1 <= before.1), "{seed}: {:?}", fit.cost);
        let error = (fit.bases.dot(&fit.activations) - &v).pow2().sum() / v.pow2().sum();
        assert!(error < 0.005, "{seed} {loss:?}: {error}");
    }
}
