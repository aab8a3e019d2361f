//! Independent component analysis: whitening, then a rotation by FastICA, FOBI or JADE.

use fearless_simd::prelude::*;
use ndarray::{Array1, Array2, Array3, Axis, Zip, s};
use rayon::prelude::*;

use super::{Data, Factor, Svd, dense};
use crate::context::Stage;
use crate::random::Random;
use crate::simd::{Real, constant, exp, vectorised};
use crate::{Error, Result};

/// JADE keeps `K⁴ / 2` numbers.
pub(crate) const MOST_FOR_JADE: usize = 48;

/// How ICA measures independence.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum IcaRule {
    /// Symmetric FastICA (Hyvärinen 1999) with `tanh`, which suits waveforms.
    #[default]
    FastTanh,
    /// Symmetric FastICA with `s²`, which suits skewed data such as spectrograms.
    FastSkew,
    /// Fourth-order blind identification (Cardoso 1989): one step, but the sources' kurtoses must differ.
    Fobi,
    /// Joint diagonalisation of the fourth cumulants (Cardoso and Souloumiac 1993), for up to 48 components.
    Jade,
}

/// `sources = demixing D` are independent about their means, and `D ≈ mixing sources`.
pub(crate) struct Unmixing {
    pub demixing: Array2<f64>,
    pub mixing: Array2<f64>,
}

impl IcaRule {
    /// Each source has unit variance and is skewed to the positive side. The one that explains most comes first.
    pub(crate) fn unmix<T: Real>(
        self,
        data: Data<T>,
        rank: usize,
        (iterations, tolerance): (usize, f64),
        random: &mut Random,
        stage: &Stage,
    ) -> Result<Unmixing> {
        let frames = data.columns as f64;
        let mean = |row| (0..data.columns).map(|t| data.get(row, t).into()).sum::<f64>() / frames;
        let means: Vec<f64> = (0..data.rows).into_par_iter().map(mean).collect();
        stage.check()?;
        let Svd { left, values, mut right } = Svd::exact(data, Some(&means), rank, stage)?;
        // What varies by less than the rounding of the entries is constant.
        let rounding = 20.0 * T::epsilon().into() * (data.mean_of(|x| x * x) * frames * data.rows as f64).sqrt();
        let found = values.iter().filter(|&&value| value > rounding).count();
        if found < rank {
            return Err(Error::TooManyComponents { asked: rank, found });
        }
        right.scale(vec![frames.sqrt(); rank]);
        let z = right.cast::<T>();
        drop(right);
        stage.check()?;

        let mut w = match self {
            Self::FastTanh | Self::FastSkew => {
                fast(&z, self == Self::FastTanh, (iterations, tolerance), random, stage)?
            }
            Self::Fobi => fobi(&z),
            Self::Jade => jade(&z, iterations.min(30), tolerance, stage)?,
        };
        let skews = z.turned(w.view()).sums(|s| s * s * s);
        w.rows_mut().into_iter().zip(skews).for_each(|(mut row, skew)| row *= skew.signum());
        let (axes, spreads) = (left.to_array::<f64>(), values / frames.sqrt());
        let shares = (&w * &spreads).pow2().sum_axis(Axis(1));
        let mut order: Vec<usize> = (0..rank).collect();
        order.sort_by(|&a, &b| shares[b].total_cmp(&shares[a]));
        let w = w.select(Axis(0), &order);
        Ok(Unmixing { demixing: w.dot(&(&axes / &spreads).t()), mixing: (axes * spreads).dot(&w.t()) })
    }
}

/// `W = polar(φ(S) Z' / T - diag(mean φ'(S)) W)`, with `S = W Z`, until no row turns.
fn fast<T: Real>(
    z: &Factor<T>,
    tanh: bool,
    (iterations, tolerance): (usize, f64),
    random: &mut Random,
    stage: &Stage,
) -> Result<Array2<f64>> {
    let (frames, shape) = (z.len as f64, (z.rank, z.rank));
    let mut w = dense::polar(&Array2::from_shape_simple_fn(shape, || random.gaussian()), &Array2::eye(z.rank));
    for _ in 0..iterations {
        stage.advance()?;
        let mut phi = z.turned(w.view());
        phi.par_runs().for_each(|run| {
            vectorised!(simd => {
                for entry in run {
                    let s = entry.load(simd);
                    entry.store(if tanh { hyperbolic_tangent(s) } else { s * s });
                }
            });
        });
        // The mean of 2s is zero.
        let slopes = if tanh { 1.0 - Array1::from(phi.sums(|phi| phi * phi)) / frames } else { Array1::zeros(z.rank) };
        let next = dense::polar(&(phi.cross(z) / frames - &w * &slopes.insert_axis(Axis(1))), &w);
        let settled = (&next * &w).sum_axis(Axis(1)).iter().all(|cosine| 1.0 - cosine.abs() < tolerance);
        w = next;
        if settled {
            break;
        }
    }
    Ok(w)
}

#[inline(always)]
fn hyperbolic_tangent<S: Simd, T: Real, V: SimdFloat<S, Element = T>>(x: V) -> V {
    let grown = exp((x + x).max(constant(x, -60.0)).min(constant(x, 60.0)));
    (grown - T::one()) / (grown + T::one())
}

/// `mean_t weight_t z_t z_t'`
fn weighted_covariance<T: Real>(z: &Factor<T>, weights: &Factor<T>) -> Array2<f64> {
    let mut weighted = weights.select(&vec![0; z.rank]);
    weighted.zip(z, |weight, z| weight * z);
    weighted.cross(z) / z.len as f64
}

/// The rows of W are the eigenvectors of `mean_t |z_t|² z_t z_t'`.
fn fobi<T: Real>(z: &Factor<T>) -> Array2<f64> {
    let mut squares = z.clone();
    squares.map(|z, _| z * z);
    dense::eigen(&weighted_covariance(z, &squares.turned(Array2::ones((1, z.rank)).view()))).1.reversed_axes()
}

/// Jacobi rotations make all `C_ij = mean_t z_it z_jt z_t z_t' - [i = j] I - e_i e_j' - e_j e_i'` nearly diagonal.
fn jade<T: Real>(z: &Factor<T>, sweeps: usize, tolerance: f64, stage: &Stage) -> Result<Array2<f64>> {
    let k = z.rank;
    let pairs: Vec<_> = (0..k).flat_map(|i| (0..=i).map(move |j| (i, j))).collect();
    // One entry of every matrix lies together, so that a rotation runs over contiguous memory.
    let mut c = Array3::zeros((k, k, pairs.len()));
    for (&(i, j), mut place) in pairs.iter().zip(c.axis_iter_mut(Axis(2))) {
        stage.check()?;
        let mut weights = z.select(&[i]);
        weights.zip(&z.select(&[j]), |a, b| a * b);
        let mut matrix = weighted_covariance(z, &weights) - Array2::<f64>::eye(k) * f64::from(i == j);
        matrix[(i, j)] -= 1.0;
        matrix[(j, i)] -= 1.0;
        place.assign(&(matrix * if i == j { 1.0 } else { std::f64::consts::SQRT_2 }));
    }
    let mut w = Array2::eye(k);
    for _ in 0..sweeps {
        stage.advance()?;
        let mut largest: f64 = 0.0;
        for &(n, m) in pairs.iter().filter(|(n, m)| m < n) {
            let (u, v) = (&c.slice(s![m, m, ..]) - &c.slice(s![n, n, ..]), &c.slice(s![m, n, ..]) * 2.0);
            let angle = f64::atan2(2.0 * u.dot(&v), u.dot(&u) - v.dot(&v)) / 4.0;
            largest = largest.max(angle.abs());
            let (sin, cos) = angle.sin_cos();
            let rotate = |a: &mut f64, b: &mut f64| (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
            let (a, b) = w.multi_slice_mut((s![m, ..], s![n, ..]));
            Zip::from(a).and(b).for_each(rotate);
            for pair in [(s![m, .., ..], s![n, .., ..]), (s![.., m, ..], s![.., n, ..])] {
                let (a, b) = c.multi_slice_mut(pair);
                Zip::from(a).and(b).for_each(rotate);
            }
        }
        if largest < tolerance {
            break;
        }
    }
    Ok(w)
}
