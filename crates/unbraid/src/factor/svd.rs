//! The leading singular triplets, by subspace iteration from a random start (Halko, Martinsson and Tropp 2011).

use ndarray::{Array1, Array2, s};

use super::{Data, Factor, dense};
use crate::Result;
use crate::context::Stage;
use crate::random::Random;
use crate::simd::Real;

/// `V ≈ left diag(values) right'`. There are fewer triplets than were asked for if V has no more.
pub(crate) struct Svd {
    pub left: Factor<f64>,
    pub values: Array1<f64>,
    pub right: Factor<f64>,
}

impl Svd {
    /// Good enough to start another fit from: a few products with V.
    pub fn rough<T: Real>(data: Data<T>, rank: usize, stage: &Stage) -> Result<Self> {
        Self::new(data, None, rank, 10, (3, 0.0), stage)
    }

    /// As exact as the precision of the data allows. With `means`, each is first taken from its row.
    pub fn exact<T: Real>(data: Data<T>, means: Option<&[f64]>, rank: usize, stage: &Stage) -> Result<Self> {
        // A subspace that holds everything needs two rounds at most, where a smaller one may need dozens.
        let (spare, most) = (10 + rank / 2, data.rows.min(data.columns));
        let spare = if most <= 3 * (rank + spare) { most } else { spare };
        Self::new(data, means, rank, spare, (200, 10.0 * T::epsilon().into()), stage)
    }

    fn new<T: Real>(
        data: Data<T>,
        means: Option<&[f64]>,
        rank: usize,
        spare: usize,
        stop: (usize, f64),
        stage: &Stage,
    ) -> Result<Self> {
        let (data, (rounds, tolerance), mut random) = (data.without_offset(), stop, Random::new(0));
        let most = data.rows.min(data.columns);
        let means = means.map(|means| Factor::from_fn(data.rows, 1, |row, _| means[row]));
        let ones = means.as_ref().map(|_| Factor::from_fn(data.columns, 1, |_, _| 1.0));
        let left_of = |right| orthonormal::<T>(product(data, &right, means.as_ref().zip(ones.as_ref()))).0;
        let (complete, identity) = (most <= rank + spare, || Factor::from_fn(most, most, |i, k| f64::from(i == k)));
        let mut left = match complete {
            true if most == data.rows => identity(),
            true => left_of(identity()),
            false => left_of(Factor::from_fn(data.columns, rank + spare, |_, _| f64::from(random.uniform()) - 0.5)),
        };
        let (mut last, mut round) = (Array1::zeros(0), 1);
        loop {
            stage.check()?;
            let (right, values, turn) = orthonormal::<T>(product(data.t(), &left, ones.as_ref().zip(means.as_ref())));
            stage.check()?;
            let kept = rank.min(values.len());
            let close =
                |k: usize| last.get(k).is_some_and(|last: &f64| (values[k] - last).abs() <= tolerance * values[k]);
            // With a complete subspace, a second round only mends what squaring the values has lost.
            let is_exact =
                |k: usize| round > 1 || f64::EPSILON * (values[0] / values[k]).powi(2) <= T::epsilon().into();
            if round == rounds || (complete && (0..kept).all(is_exact)) || (0..kept).all(close) {
                let mut left = left.turned(turn.slice(s![.., ..kept]).t());
                let mut right = right.select(&(0..kept).collect::<Vec<_>>());
                // The signs are arbitrary. These make a spectrum's larger part positive.
                let signs: Vec<f64> = left.sums(|x| x * x.abs()).iter().map(|lean| lean.signum()).collect();
                left.scale(signs.iter().copied());
                right.scale(signs);
                return Ok(Self { left, values: values.slice(s![..kept]).to_owned(), right });
            }
            (left, last, round) = (left_of(right), values, round + 1);
        }
    }
}

/// `(V - a b') x`
fn product<T: Real>(data: Data<T>, x: &Factor<f64>, less: Option<(&Factor<f64>, &Factor<f64>)>) -> Factor<f64> {
    let mut product = data.times(&x.cast()).cast::<f64>();
    if let Some((a, b)) = less.filter(|_| x.rank > 0) {
        product.zip(&a.turned(x.cross(b).view()), |entry, part| entry - part);
    }
    product
}

/// The thin decomposition `Y = Q diag(s) E'`, without the directions that are only the rounding errors of `T`.
fn orthonormal<T: Real>(y: Factor<f64>) -> (Factor<f64>, Array1<f64>, Array2<f64>) {
    if y.rank == 0 {
        return (y, Array1::zeros(0), Array2::zeros((0, 0)));
    }
    let (squares, vectors) = dense::eigen(&y.gram());
    let least = (20.0 * T::epsilon().into()).max(1e-6).powi(2) * squares[0].max(0.0);
    let kept = squares.iter().take_while(|&&square| square > least).count();
    let (values, vectors) = (squares.slice(s![..kept]).sqrt(), vectors.slice(s![.., ..kept]).to_owned());
    (y.turned((&vectors / &values).t()), values, vectors)
}
