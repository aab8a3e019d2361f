//! Least squares, PCA, ICA and nonnegative ICA.

use std::sync::Arc;

use unbraid::matrix::{Ica, IcaRule, Init, Nica, NicaRule, Nmf, Pca, activations_for, bases_for};
use unbraid::ndarray::{Array1, Array2, Axis, array};
use unbraid::{Audio, Context, Error, Method, Mic, SeparateOptions};

use crate::catalogue::with;
use crate::nmf::{Matrix, distance, model, sparse};
use crate::scenes::{Noise, error_db, voice};

/// The least correlation of any true row with the found row that is most like it.
fn worst_match(found: &Matrix, truth: &Matrix) -> f64 {
    let standard = |rows: &Matrix| {
        let centred = rows - &rows.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1));
        &centred / &centred.pow2().sum_axis(Axis(1)).sqrt().insert_axis(Axis(1))
    };
    let best =
        standard(truth).dot(&standard(found).t()).fold_axis(Axis(1), 0.0, |best: &f64, cosine| best.max(cosine.abs()));
    best.fold(1.0, |worst, &cosine| worst.min(cosine))
}

/// Orthonormal cosines as columns.
fn cosines(rows: usize, count: usize) -> Matrix {
    let angle = |n: usize, k: usize| std::f64::consts::PI * (n as f64 + 0.5) * (k as f64 + 0.5) / rows as f64;
    Matrix::from_shape_fn((rows, count), |(n, k)| angle(n, k).cos() * (2.0 / rows as f64).sqrt())
}

#[test]
fn least_squares_finds_one_factor_from_the_other() {
    let (b, h, context) = (sparse(1, (40, 5)) - 0.1, sparse(2, (5, 60)), Context::default());
    let v = b.dot(&h);
    assert!(distance(&activations_for(v.view(), b.view(), &context).unwrap(), &h) < 1e-10);
    assert!(distance(&bases_for(v.view(), h.view(), &context).unwrap(), &b) < 1e-10);
    // A repeated basis shares its activation.
    let shared = activations_for(v.view(), b.select(Axis(1), &[0, 1, 2, 3, 4, 4]).view(), &context).unwrap();
    assert!(distance(&(shared.select(Axis(0), &[4, 5]) * 2.0), &h.select(Axis(0), &[4, 4])) < 1e-8);
}

#[test]
fn both_forms_of_pca_are_the_truncated_decomposition() {
    let values = Array1::from_shape_fn(45, |k| 0.9f64.powi(k as i32));
    let v = (cosines(70, 45) * &values).dot(&cosines(90, 45).t());
    let least: f64 = values.iter().skip(6).map(|value| value * value).sum();
    for form in [Pca::OrthonormalBases, Pca::OrthonormalActivations] {
        let found = form.fit(v.view(), 6, &Context::default()).unwrap();
        let orthonormal = if form == Pca::OrthonormalBases { found.bases.t() } else { found.activations.view() };
        assert!(distance(&orthonormal.dot(&orthonormal.t()), &Matrix::eye(6)) < 1e-10);
        assert!(((model(&found) - &v).pow2().sum() / least - 1.0).abs() < 1e-10);
        let single = form.fit(v.mapv(|x| x as f32).view(), 6, &Context::default()).unwrap();
        assert!(distance(&model(&single), &model(&found)) < 1e-3);
        // More components than the rank add nothing.
        assert!(distance(&model(&form.fit(v.view(), 80, &Context::default()).unwrap()), &v) < 1e-10);
    }
}

#[test]
fn nonnegative_ica_recovers_sparse_activations() {
    let truth = sparse(2, (5, 2000));
    let v = (Noise(1).array((60, 5)).mapv(f64::from) + 0.5).dot(&truth);
    for (rule, iterations) in [(NicaRule::Fast, 100), (NicaRule::Gradient { step: 0.1 }, 3000)] {
        let mut nica = Nica::default();
        (nica.rule, nica.iterations) = (rule, Some(iterations));
        let found = nica.fit(v.view(), 5, &Context::default()).unwrap();
        assert!(worst_match(&found.activations, &truth) > 0.998, "{rule:?}");
        assert!(found.cost.array_windows().all(|[before, after]| after.1 <= before.1 + 1e-12), "{rule:?}");
        // The product survives only if the rotation is orthogonal.
        assert!(distance(&model(&found), &v) < 1e-8, "{rule:?}");
    }
}

#[test]
fn every_ica_rule_unmixes() {
    let mut truth = Noise(1).array((3, 20_000)).mapv(f64::from) + 0.5;
    for (mut row, power) in truth.rows_mut().into_iter().zip([2, 6, 16]) {
        row.mapv_inplace(|x| x.powi(power));
    }
    let v = Noise(2).array((7, 3)).mapv(f64::from).dot(&truth);
    for rule in [IcaRule::FastTanh, IcaRule::FastSkew, IcaRule::Fobi, IcaRule::Jade] {
        let mut ica = Ica::default();
        ica.rule = rule;
        let found = ica.fit(v.view(), 3, &Context::default()).unwrap();
        assert!(worst_match(&found.activations, &truth) > 0.995 && distance(&model(&found), &v) < 1e-8, "{rule:?}");
        assert!(found.activations.rows().into_iter().all(|row| (row.std(0.0) - 1.0).abs() < 1e-6 && row.sum() > 0.0));
        assert_eq!(ica.fit(v.view(), 4, &Context::default()), Err(Error::TooManyComponents { asked: 4, found: 3 }));
    }
    let constant = Ica::default().fit(Matrix::from_elem((3, 50), 0.3).view(), 1, &Context::default());
    assert_eq!(constant, Err(Error::TooManyComponents { asked: 1, found: 0 }));
}

#[test]
fn ica_separates_a_panned_mix_at_every_microphone() {
    let voices =
        Array2::from_shape_vec((2, 40_000), [voice(1, 40_000, 8000), voice(2, 40_000, 8000)].concat()).unwrap();
    let voices = &voices - &voices.mean_axis(Axis(1)).unwrap().insert_axis(Axis(1));
    let pans = array![[1.0, 0.2], [0.6, 0.5], [1.6, 0.7]];
    let mut options = SeparateOptions::with_method(Method::Ica(Ica::default()));
    options.mic = Mic::All;
    let found =
        unbraid::separate(&Audio::new(pans.dot(&voices), 8000).unwrap(), &options, &Context::default()).unwrap();
    assert_eq!((found.sources.len(), found.report.set_aside.len()), (2, 1));
    for (index, source) in found.sources.iter().enumerate() {
        let image = pans.select(Axis(1), &[index]).dot(&voices.select(Axis(0), &[index]));
        let error = error_db(&source.samples().to_owned(), &image);
        assert!(error < -22.0, "{index}: {error}");
    }
}

#[test]
fn every_start_and_decomposition_can_be_cancelled() {
    let (v, context) = (Noise(1).array((30, 50)).abs(), &Context::default().with_cancel(Arc::new(true.into())));
    for (name, init) in Init::NAMES.into_iter().filter(|(_, init)| *init != Init::Random) {
        let nmf = with!(Nmf::new(4), init = init, iterations = 0);
        assert_eq!(nmf.fit(v.view(), &Default::default(), context), Err(Error::Cancelled), "{name}");
    }
    assert_eq!(Pca::OrthonormalBases.fit(v.view(), 4, context), Err(Error::Cancelled));
}
