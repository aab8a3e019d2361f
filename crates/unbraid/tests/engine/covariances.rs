//! The covariance models against their formulas, in `f64` and one number at a time.

use num_complex::Complex64 as C;
use unbraid::ndarray::{Array, Array1, Array2, Array3, Array4, Axis, Dimension, indices, s};
use unbraid::{Complex32, Context, EmMnmf, FastMnmf, Fit, Given, Ilrma, Mnmf, Update};

use crate::catalogue::with;
use crate::literal::{adjoint, conj, invert, sweep};
use crate::methods::{factors, relative_error};
use crate::scenes::{Noise, complex_noise};

const SHAPES: [(usize, usize); 5] = [(2, 3), (3, 3), (4, 2), (5, 6), (9, 2)];
const BINS: usize = 19;
const FRAMES: usize = 37;

fn wide<D: Dimension>(values: &Array<Complex32, D>) -> Array<C, D> {
    values.mapv(|x| C::new(x.re.into(), x.im.into()))
}

fn outer(a: &Array1<C>, b: &Array1<C>) -> Array2<C> {
    Array2::from_shape_fn((a.len(), b.len()), |(i, j)| a[i] * b[j].conj())
}

/// With a mean power of one, which is the level that given factors refer to.
fn mixture(channels: usize) -> Array3<Complex32> {
    let x =
        complex_noise((channels, BINS, FRAMES)) * (Noise(9).array((channels, 1, FRAMES)) + 0.8).mapv(Complex32::from);
    &x / x.mapv(|x| x.norm_sqr()).mean().unwrap().sqrt()
}

/// r, of shape (sources, bins, frames).
fn variances(b: &Array3<f32>, h: &Array3<f32>, z: Option<&Array2<f32>>) -> Array3<f64> {
    let term = |n, f, t, k| z.map_or_else(|| b[(n, f, k)] * h[(n, k, t)], |z| z[(n, k)] * b[(0, f, k)] * h[(0, k, t)]);
    let sources = z.map_or(b.dim().0, Array2::nrows);
    Array3::from_shape_fn((sources, BINS, FRAMES), |(n, f, t)| {
        (0..b.dim().2).map(|k| f64::from(term(n, f, t, k))).sum()
    })
}

fn fitted(fit: &Fit) -> Array3<f64> {
    variances(fit.bases.as_ref().unwrap(), fit.activations.as_ref().unwrap(), fit.shares.as_ref())
}

/// `G_n = sum_j weights[n, j] a_j a_j^H`
fn from_columns(mixing: &Array3<Complex32>, weights: &Array2<f32>) -> Array4<C> {
    let (a, m) = (wide(mixing), mixing.dim().1);
    let entry = |(n, f, i, k)| {
        (0..weights.ncols()).map(|j| a[(f, i, j)] * a[(f, k, j)].conj() * f64::from(weights[(n, j)])).sum()
    };
    Array4::from_shape_fn((weights.nrows(), BINS, m, m), entry)
}

/// `R^-1` and `det R` at one point.
fn precision(g: &Array4<C>, r: &Array3<f64>, noise: f64, (f, t): (usize, usize)) -> (Array2<C>, f64) {
    let start = Array2::eye(g.dim().2) * C::from(noise);
    invert(&(0..r.dim().0).fold(start, |sum, n| sum + &g.slice(s![n, f, .., ..]) * r[(n, f, t)]))
}

/// The variance of EM's noise before any annealing.
fn noise_of(x: &Array3<C>, f: usize) -> f64 {
    x.slice(s![.., f, ..]).mapv(|x| x.norm_sqr()).mean().unwrap() / 100.0
}

fn assert_is_the_model(name: &str, x: &Array3<Complex32>, fit: &Fit, g: &Array4<C>, noisy: bool) {
    let (x, r, mut cost) = (wide(x), fitted(fit), 0.0);
    let mut images = Array3::zeros(r.dim());
    for (f, t) in indices((BINS, FRAMES)) {
        let (inverse, det) = precision(g, &r, if noisy { noise_of(&x, f) } else { 0.0 }, (f, t));
        let u = inverse.dot(&x.slice(s![.., f, t]));
        cost += conj(&u).dot(&x.slice(s![.., f, t])).re + det.ln();
        for n in 0..r.dim().0 {
            let image = (0..u.len()).map(|m| g[(n, f, 0, m)] * u[m]).sum::<C>() * r[(n, f, t)];
            images[(n, f, t)] = Complex32::new(image.re as f32, image.im as f32);
        }
    }
    assert!((cost - fit.cost.last().unwrap()).abs() < 1e-4 * x.len() as f64, "{name}: {cost} for {:?}", fit.cost);
    assert!(relative_error(&fit.sources, &images) < 1e-4, "{name}");
}

#[test]
fn every_fit_has_the_cost_and_the_wiener_filter_of_its_covariances() {
    let context = Context::default();
    for (channels, sources) in SHAPES {
        let (x, given) = (mixture(channels) * 3.0, with!(Given::default(), sources = Some(sources)));
        for partitioned in [false, true] {
            let mnmf = with!(Mnmf::default(), partitioned = partitioned, bases = 2, iterations = 3);
            let fit = mnmf.fit(x.view(), &given, &context).unwrap();
            assert_is_the_model("MNMF", &x, &fit, &wide(fit.covariances.as_ref().unwrap()), false);
        }
        let fit = with!(FastMnmf::default(), iterations = 3).fit(x.view(), &given, &context).unwrap();
        let g = from_columns(fit.mixing.as_ref().unwrap(), fit.weights.as_ref().unwrap());
        assert_is_the_model("FastMNMF", &x, &fit, &g, false);

        let fit = with!(EmMnmf::default(), annealing = false, iterations = 3).fit(x.view(), &given, &context).unwrap();
        assert_is_the_model("EM", &x, &fit, &from_columns(fit.mixing.as_ref().unwrap(), &Array2::eye(sources)), true);

        let fit = with!(Ilrma::default(), partitioned = true, iterations = 3)
            .fit(x.view(), &Given::default(), &context)
            .unwrap();
        // The factors belong to the outputs before they are scaled to a microphone.
        let gains =
            (fit.demixing.as_ref().unwrap() / fit.unscaled_demixing.as_ref().unwrap()).slice_move(s![.., .., 0]);
        let mixing = fit.mixing.as_ref().unwrap() * gains.insert_axis(Axis(1));
        assert_is_the_model("ILRMA", &x, &fit, &from_columns(&mixing, &Array2::eye(channels)), false);
    }
}

fn assert_close(found: &Array3<f64>, wanted: &Array3<f64>) {
    let worst = (found / wanted - 1.0).abs().fold(0.0, |worst: f64, &error| worst.max(error));
    assert!(worst < 1e-3, "{worst} at {:?}", found.dim());
}

#[test]
fn an_em_iteration_equals_its_literal_form() {
    for (channels, sources) in SHAPES {
        let (x, (b, h), a) =
            (mixture(channels), factors((sources, BINS, FRAMES)), complex_noise((BINS, channels, sources)));
        let given = with!(
            Given::default(),
            sources = Some(sources),
            bases = Some(b.view()),
            activations = Some(h.view()),
            mixing = Some(a.view())
        );
        let em = with!(EmMnmf::default(), bases = 2, annealing = false, iterations = 1);
        let fit = em.fit(x.view(), &given, &Context::default()).unwrap();

        let (x, r, g) = (wide(&x), variances(&b, &h, None), from_columns(&a, &Array2::eye(sources)));
        let (mut zeta, mut norms) = (Array3::<f32>::zeros(r.dim()), Array2::<f32>::zeros((sources, BINS)));
        for f in 0..BINS {
            let (a, noise) = (wide(&a.slice(s![f, .., ..]).to_owned()), noise_of(&x, f));
            let (mut cross, mut second) = (Array2::<C>::zeros(a.dim()), Array2::<C>::zeros((sources, sources)));
            for t in 0..FRAMES {
                let (x, own) =
                    (x.slice(s![.., f, t]).to_owned(), Array2::from_diag(&r.slice(s![.., f, t]).mapv(C::from)));
                let left = adjoint(&a).dot(&precision(&g, &r, noise, (f, t)).0);
                let (q, psi) = (left.dot(&x), left.dot(&a));
                cross += &outer(&x, &own.dot(&q));
                second += &(outer(&own.dot(&q), &own.dot(&q)) + &own - own.dot(&psi).dot(&own));
                (0..sources).for_each(|n| zeta[(n, f, t)] = (q[n].norm_sqr() - psi[(n, n)].re) as f32);
            }
            let new = cross.dot(&invert(&second).0);
            let lengths = new.mapv(|a| a.norm_sqr()).sum_axis(Axis(0));
            let found = wide(&fit.mixing.as_ref().unwrap().slice(s![f, .., ..]).to_owned());
            assert!((found - new / lengths.sqrt().mapv(C::from)).iter().all(|error| error.norm() < 1e-4));
            norms.column_mut(f).assign(&lengths.mapv(|length| length as f32));
        }
        let growth = |n: usize, f: usize, k: usize| {
            1.0 + b[(n, f, k)] * h.slice(s![n, k, ..]).dot(&zeta.slice(s![n, f, ..])) / FRAMES as f32
        };
        let new_b = Array3::from_shape_fn(b.dim(), |(n, f, k)| b[(n, f, k)] * growth(n, f, k) * norms[(n, f)]);
        let new_h = Array3::from_shape_fn(h.dim(), |(n, k, t)| {
            let term = |f| (1.0 + b[(n, f, k)] * h[(n, k, t)] * zeta[(n, f, t)]) / growth(n, f, k);
            h[(n, k, t)] * (0..BINS).map(term).sum::<f32>() / BINS as f32
        });
        assert_close(&fitted(&fit), &variances(&new_b, &new_h, None));
    }
}

#[test]
fn fastmnmf_updates_its_weights_and_its_matrices_by_their_formulas() {
    for (channels, sources) in SHAPES {
        let (x, (b, h)) = (mixture(channels), factors((sources, BINS, FRAMES)));
        let given =
            with!(Given::default(), sources = Some(sources), bases = Some(b.view()), activations = Some(h.view()));
        let fast = with!(FastMnmf::default(), bases = 2, update = Update::Ip, iterations = 1);
        let fit = fast.fit(x.view(), &given, &Context::default()).unwrap();

        let (x, period) = (wide(&x), channels.min(sources));
        let mut g =
            Array2::from_shape_fn((sources, channels), |(n, m)| if n % period == m % period { 1.0 } else { 0.01 });
        let mixed = |g: &Array2<f64>, r: &Array3<f64>| {
            Array3::from_shape_fn(x.dim(), |(m, f, t)| g.column(m).dot(&r.slice(s![.., f, t])))
        };
        let terms =
            |g: &Array2<f64>, r: &Array3<f64>| [x.mapv(|x| x.norm_sqr()) / mixed(g, r).pow2(), mixed(g, r).recip()];
        let new_b = fit.bases.as_ref().unwrap();
        let [upper, lower] = terms(&g, &variances(new_b, &h, None)).map(|term| mixed_back(&g, &term));
        let new_h = Array3::from_shape_fn(h.dim(), |(n, k, t)| {
            let sum = |term: &Array3<f64>| (new_b.slice(s![n, .., k]).mapv(f64::from) * term.slice(s![n, .., t])).sum();
            h[(n, k, t)] * (sum(&upper) / sum(&lower)).sqrt() as f32
        });
        let r = variances(new_b, &new_h, None);
        let [upper, lower] = terms(&g, &r);
        for ((n, m), g) in g.indexed_iter_mut() {
            let sum = |term: &Array3<f64>| (&r.slice(s![n, .., ..]) * &term.slice(s![m, .., ..])).sum();
            *g *= (sum(&upper) / sum(&lower)).sqrt();
        }
        let v = mixed(&g, &r);
        assert_close(&mixed(&fit.weights.as_ref().unwrap().mapv(f64::from), &fitted(&fit)), &v);

        for f in 0..BINS {
            let (x, mut q) = (x.slice(s![.., f, ..]).to_owned(), Array2::eye(channels));
            let covariance =
                |m: usize| (&x / &v.slice(s![m, f, ..]).mapv(|v| C::from(v * FRAMES as f64))).dot(&adjoint(&x));
            sweep(Update::Ip, &mut q, &(0..channels).map(covariance).collect::<Vec<_>>());
            let found = wide(&fit.unscaled_demixing.as_ref().unwrap().slice(s![f, .., ..]).to_owned());
            assert!((found - q).iter().all(|error| error.norm() < 1e-3));
        }
    }
}

/// `sum_m g_nm term_m`
fn mixed_back(g: &Array2<f64>, term: &Array3<f64>) -> Array3<f64> {
    Array3::from_shape_fn((g.nrows(), BINS, FRAMES), |(n, f, t)| g.row(n).dot(&term.slice(s![.., f, t])))
}
