//! AuxIVA and ILRMA as their papers write them: in `f64`, one number at a time, on covariances of the input.

use num_complex::Complex64 as C;
use unbraid::ndarray::{Array1, Array2, Array3, ArrayView2, Axis, array, s, stack};
use unbraid::{Complex32, Distribution, Update};

pub enum Model {
    Iva(Distribution),
    /// Bases and activations.
    Ilrma(Array3<f64>, Array3<f64>),
}

pub struct State {
    /// Shape (channels, bins, frames).
    x: Array3<C>,
    floor: Array1<f64>,
    w: Vec<Array2<C>>,
    model: Model,
}

pub fn adjoint(a: &Array2<C>) -> Array2<C> {
    a.t().mapv(|value| value.conj())
}

pub fn conj(a: &Array1<C>) -> Array1<C> {
    a.mapv(|value| value.conj())
}

/// The inverse and the determinant's magnitude.
pub fn invert(a: &Array2<C>) -> (Array2<C>, f64) {
    let (n, mut det) = (a.nrows(), 1.0);
    let mut both = unbraid::ndarray::concatenate![Axis(1), *a, Array2::eye(n)];
    for k in 0..n {
        let pivot = (k..n).max_by(|&i, &j| both[(i, k)].norm().total_cmp(&both[(j, k)].norm())).unwrap();
        (0..2 * n).for_each(|j| both.swap((k, j), (pivot, j)));
        det *= both[(k, k)].norm();
        let row = &both.row(k) / both[(k, k)];
        for i in 0..n {
            let new = if i == k { row.clone() } else { &both.row(i) - &row * both[(i, k)] };
            both.row_mut(i).assign(&new);
        }
    }
    (both.slice(s![.., n..]).to_owned(), det)
}

/// The conjugate of `u / sqrt(u^H V u)`.
fn unit_row(u: Array1<C>, v: &Array2<C>) -> Array1<C> {
    conj(&u) / conj(&u).dot(&v.dot(&u)).sqrt()
}

pub fn sweep(update: Update, w: &mut Array2<C>, v: &[Array2<C>]) {
    let m = v.len();
    for n in 0..if update == Update::Ip2 && m == 2 { 1 } else { m } {
        let a = invert(w).0;
        match update {
            Update::Ip => w.row_mut(n).assign(&unit_row(invert(&v[n]).0.dot(&a.column(n)), &v[n])),
            Update::Ip2 => {
                let j = (n + 1) % m;
                let b = stack![Axis(1), a.column(n), a.column(j)];
                let (un, uj) = (invert(&v[n]).0.dot(&b), invert(&v[j]).0.dot(&b));
                let z = invert(&adjoint(&b).dot(&uj)).0.dot(&adjoint(&b).dot(&un));
                let mean = (z[(0, 0)] + z[(1, 1)]).re / 2.0;
                let gap = (mean * mean - (z[(0, 0)] * z[(1, 1)] - z[(0, 1)] * z[(1, 0)]).re).sqrt();
                let eigenvector = |value: f64| array![z[(0, 1)], value - z[(0, 0)]];
                w.row_mut(n).assign(&unit_row(un.dot(&eigenvector(mean + gap)), &v[n]));
                w.row_mut(j).assign(&unit_row(uj.dot(&eigenvector(mean - gap)), &v[j]));
            }
            Update::Ipa => {
                // Descends on `sum_j d_j |g_j - g0_j|² - ln g^H S g`, with no use of the eigenvalues.
                let (row, solved) = (w.row(n).to_owned(), invert(&v[n]).0.dot(&a));
                let with_row = |j: usize, other: usize| w.row(other).dot(&v[j].dot(&conj(&row)));
                let d = Array1::from_shape_fn(m, |j| with_row(j, n));
                let start = Array1::from_shape_fn(m, |j| with_row(j, j) / d[j]);
                let (s, mut g) = (adjoint(&a).dot(&solved), start.clone());
                for _ in 0..200 {
                    let pull = s.dot(&g);
                    g = (&g + &start + &pull / &d / conj(&g).dot(&pull)) / 2.0;
                    g[n] = C::ONE;
                }
                (0..m).for_each(|j| w.row_mut(j).scaled_add(-g[j], &row));
                w.row_mut(n).assign(&unit_row(solved.dot(&g), &v[n]));
            }
            _ => {
                let row = w.row(n).to_owned();
                for j in 0..m {
                    let d = row.dot(&v[j].dot(&conj(&row)));
                    let step = if j == n { 1.0 - 1.0 / d.sqrt() } else { w.row(j).dot(&v[j].dot(&conj(&row))) / d };
                    w.row_mut(j).scaled_add(-step, &row);
                }
            }
        }
    }
}

impl State {
    pub fn new(x: &Array3<Complex32>, model: Model) -> Self {
        let x = x.mapv(|value| C::new(value.re.into(), value.im.into()));
        let level = x.mapv(|value| value.norm_sqr()).mean_axis(Axis(2)).unwrap().mean_axis(Axis(0)).unwrap();
        let mean = level.mean().unwrap();
        let start = Array2::eye(x.dim().0) / C::from(mean.sqrt());
        Self { w: vec![start; x.dim().1], floor: (level + 1e-5 * mean) * 1e-7, x, model }
    }

    fn bin(&self, f: usize) -> ArrayView2<'_, C> {
        self.x.index_axis(Axis(1), f)
    }

    /// P of one source, of shape (bins, frames).
    fn power(&self, n: usize) -> Array2<f64> {
        Array2::from_shape_fn((self.w.len(), self.x.dim().2), |(f, t)| {
            let row = self.w[f].row(n);
            row.dot(&self.bin(f).column(t)).norm_sqr() + self.floor[f] * row.iter().map(C::norm_sqr).sum::<f64>()
        })
    }

    /// r of one source, of shape (bins, frames).
    fn scales(&self, n: usize) -> Array2<f64> {
        let power = self.power(n);
        let by_frame = |row: Array1<f64>| row.broadcast(power.dim()).unwrap().to_owned();
        match &self.model {
            Model::Iva(Distribution::Laplace) => by_frame(power.sum_axis(Axis(0)).sqrt()),
            Model::Iva(Distribution::Gaussian) => by_frame(power.mean_axis(Axis(0)).unwrap()),
            Model::Ilrma(b, h) => b.slice(s![n, .., ..]).dot(&h.slice(s![n, .., ..])),
        }
    }

    pub fn iterate(&mut self, update: Update) {
        let (m, bins, frames) = self.x.dim();
        for n in 0..m {
            let power = self.power(n);
            if let Model::Ilrma(b, h) = &mut self.model {
                let (mut b, mut h) = (b.slice_mut(s![n, .., ..]), h.slice_mut(s![n, .., ..]));
                let r = b.dot(&h);
                b *= &((&power / r.pow2()).dot(&h.t()) / r.recip().dot(&h.t())).sqrt();
                let r = b.dot(&h);
                h *= &(b.t().dot(&(&power / r.pow2())) / b.t().dot(&r.recip())).sqrt();
            }
        }
        let weights: Vec<_> = (0..m).map(|n| self.scales(n).mapv(|r| C::from(1.0 / r / frames as f64))).collect();
        for f in 0..bins {
            let x = self.bin(f).to_owned();
            let covariance = |phi: &Array2<C>| {
                (&x * &phi.row(f)).dot(&adjoint(&x)) + Array2::<C>::eye(m) * (phi.row(f).sum() * self.floor[f])
            };
            sweep(update, &mut self.w[f], &weights.iter().map(covariance).collect::<Vec<_>>());
        }
    }

    pub fn cost(&self) -> f64 {
        let of_source = |n| match (&self.model, self.scales(n)) {
            (Model::Iva(Distribution::Laplace), r) => 2.0 * r.row(0).sum(),
            (Model::Iva(Distribution::Gaussian), r) => r.ln().sum(),
            (Model::Ilrma(..), r) => (self.power(n) / &r + r.ln()).sum(),
        };
        let log_dets: f64 = self.w.iter().map(|w| 2.0 * invert(w).1.ln()).sum();
        (0..self.x.dim().0).map(of_source).sum::<f64>() - self.x.dim().2 as f64 * log_dets
    }

    /// Each source at the first microphone.
    pub fn sources(&self) -> Array3<Complex32> {
        let mixing: Vec<_> = self.w.iter().map(|w| invert(w).0).collect();
        Array3::from_shape_fn(self.x.dim(), |(n, f, t)| {
            let image = mixing[f][(0, n)] * self.w[f].row(n).dot(&self.bin(f).column(t));
            Complex32::new(image.re as f32, image.im as f32)
        })
    }
}
