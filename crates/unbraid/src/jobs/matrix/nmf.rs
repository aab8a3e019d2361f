//! Nonnegative matrix factorisation with all its settings.

use std::borrow::Cow;

use ndarray::{ArrayView2, Axis};

use super::input::{Entries, Input};
use super::{Factorisation, Init, Loss, Real, check_components};
use crate::factor::{Data, Factor, Factors, Hals, Multiplicative, rule::FLOOR, starts};
use crate::jobs::check_iterations;
use crate::random::Random;
use crate::{Context, Error, Result};

/// Nonnegative matrix factorisation.
///
/// The free bases of the result sum to 1. Beside the matrix, a fit needs memory for a few copies of the factors.
///
/// ```
/// use unbraid::matrix::{Given, Loss, Nmf};
/// use unbraid::{Context, ndarray::array};
///
/// let v = array![[1.0, 0.0], [1.0, 2.0], [0.0, 1.0]].dot(&array![[3.0, 0.0, 1.0, 2.0], [0.0, 1.0, 4.0, 1.0]]);
/// let mut nmf = Nmf::new(2);
/// nmf.loss = Loss::EUCLIDEAN;
/// let fit = nmf.fit(v.view(), &Given::default(), &Context::default())?;
/// assert!((fit.bases.dot(&fit.activations) - v).iter().all(|error: &f64| error.abs() < 1e-3));
/// # Ok::<(), unbraid::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Nmf {
    /// K
    pub components: usize,
    /// Default: Kullback-Leibler.
    pub loss: Loss,
    /// The start, unless bases are [`Given`]. Default: nonnegative ICA.
    pub init: Init,
    /// The most iterations. Default: 200. With 0, the result is the start.
    pub iterations: usize,
    /// Stop once an iteration lowers the cost by less than this share of it. Default: 1e-5. With 0, never stop early.
    pub tolerance: f64,
    /// The iterations from one measurement of the cost to the next, which takes about a third of one. Default: 10.
    pub cost_every: usize,
    /// Fit the Euclidean loss by HALS instead of multiplicative updates. Default: true.
    pub hals: bool,
    /// Step ahead along the last change. It needs a half to a tenth of the iterations, but a single one may then raise
    /// the cost. The result and the cost history are then those of the best factors that were measured. Default: true.
    pub extrapolate: bool,
    /// Chooses whatever is random in the start.
    pub seed: u64,
}

/// Factors that the caller knows.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Given<'a, T> {
    /// The first bases, or all, of shape `(rows, count)`. Any others start at random.
    pub bases: Option<ArrayView2<'a, T>>,
    /// The start of the activations, of shape `(components, columns)`. It needs all the bases.
    pub activations: Option<ArrayView2<'a, T>>,
    /// The given bases that stay exactly as they are.
    pub fixed: &'a [usize],
}

impl Nmf {
    /// The default settings for this many components.
    pub fn new(components: usize) -> Self {
        Self {
            components,
            loss: Loss::KULLBACK_LEIBLER,
            init: Init::default(),
            iterations: 200,
            tolerance: 1e-5,
            cost_every: 10,
            hals: true,
            extrapolate: true,
            seed: 0,
        }
    }

    /// Factorises a nonnegative matrix.
    ///
    /// A billionth of its mean is added to it and to its model, so zeros are allowed with every loss.
    pub fn fit<T: Real>(&self, matrix: ArrayView2<T>, given: &Given<T>, context: &Context) -> Result<Factorisation<T>> {
        self.check()?;
        context.install(|| {
            let mut input = Input::new(matrix, "the matrix", Entries::Nonnegative)?;
            // These keep the largest and the smallest entry, raised to β, within the range of `f32`.
            let beta = self.loss.degree();
            if beta > 2.0 {
                input.scale =
                    input.scale.max(matrix.fold(0.0, |peak: f64, &x| peak.max(x.into())) / 1e20f64.powf(1.0 / beta));
            }
            let data = input.data(1e-18f64.powf(1.0 / (2.0 - beta).max(2.0)));

            let order = given.order(self.components)?;
            let start = given.start(self, data, input.scale, context)?.select(&order);
            let fixed = order.iter().filter(|k| given.fixed.contains(k)).count();
            let (factors, mut cost) = self.iterate(data, start, fixed, context)?;
            cost.iter_mut().for_each(|(_, cost)| *cost *= input.scale.powf(beta));

            let mut places: Vec<usize> = (0..order.len()).collect();
            places.sort_by_key(|&place| order[place]);
            let mut found =
                Factorisation::new(&factors.select(&places), if input.silent { 0.0 } else { input.scale }, cost);
            given.restore(&mut found);
            Ok(found)
        })
    }

    pub(crate) fn check(&self) -> Result<()> {
        check_components(self.components)?;
        check_iterations(self.iterations.max(1))?;
        Error::check_range("the tolerance", self.tolerance, 0.0, 1.0)?;
        Error::check_range("the iterations between costs", self.cost_every as f64, 1.0, f64::INFINITY)?;
        if let Init::Nica(nica) = self.init {
            nica.check()?;
        }
        self.loss.check()
    }

    /// Returns normalised factors, and the costs.
    fn iterate<T: Real>(
        &self,
        data: Data<T>,
        start: Factors<T>,
        fixed: usize,
        context: &Context,
    ) -> Result<(Factors<T>, Costs)> {
        let stage = context.stage("factorising", self.iterations, 0.0..1.0);
        let (mut costs, mut best) = (vec![(0, self.loss.cost(data, &start))], start.clone());
        let mut solver = if self.hals && self.loss == Loss::EUCLIDEAN {
            Solver::Hals(Hals::new(data, start, fixed, self.extrapolate))
        } else {
            Solver::Multiplicative(Multiplicative::new(data, self.loss, start, fixed, self.extrapolate))
        };
        let mut before = costs[0].1;
        for iteration in 1..=self.iterations {
            stage.advance()?;
            match &mut solver {
                Solver::Hals(solver) => solver.step(),
                Solver::Multiplicative(solver) => solver.step(&mut ()),
            }
            if iteration % self.cost_every == 0 || iteration == self.iterations {
                let ((then, least), cost) = (costs[costs.len() - 1], self.loss.cost(data, &solver.factors()));
                // Extrapolation can overshoot at any time, also in the last iteration.
                let is_best = cost <= least || !self.extrapolate;
                costs.push((iteration, if is_best { cost } else { least }));
                match &mut solver {
                    _ if is_best => best = solver.factors().into_owned(),
                    Solver::Hals(solver) => solver.go_back(&best),
                    Solver::Multiplicative(solver) if cost > before => solver.restart(),
                    Solver::Multiplicative(_) => {}
                }
                if self.tolerance > 0.0 && (before - cost).abs() <= self.tolerance * (iteration - then) as f64 * cost {
                    break;
                }
                before = cost;
            }
        }
        best.normalise();
        Ok((best, costs))
    }
}

/// Pairs of an iteration and the cost after it.
type Costs = Vec<(usize, f64)>;

enum Solver<'a, T: Real> {
    Hals(Hals<'a, T>),
    Multiplicative(Multiplicative<'a, T>),
}

impl<T: Real> Solver<'_, T> {
    fn factors(&self) -> Cow<'_, Factors<T>> {
        match self {
            Self::Hals(solver) => Cow::Owned(solver.result()),
            Self::Multiplicative(solver) => Cow::Borrowed(&solver.factors),
        }
    }
}

impl<T: Real> Given<'_, T> {
    /// The components, with the fixed ones first.
    fn order(&self, components: usize) -> Result<Vec<usize>> {
        let count = self.bases.map_or(0, |bases| bases.ncols());
        Error::check_range("the number of given bases", count as f64, 0.0, components as f64)?;
        if self.fixed.iter().any(|&k| k >= count) {
            return Err(Error::Start("only bases that are given can be fixed"));
        }
        if self.activations.is_some() && count < components {
            return Err(Error::Start("given activations need all the bases too"));
        }
        let mut order: Vec<usize> = (0..components).collect();
        order.sort_by_key(|k| !self.fixed.contains(k));
        Ok(order)
    }

    /// Normalised factors of the matrix divided by `scale`.
    fn start(&self, nmf: &Nmf, data: Data<T>, scale: f64, context: &Context) -> Result<Factors<T>> {
        let (rank, random) = (nmf.components, &mut Random::new(nmf.seed));
        let Some(given) = self.bases else { return nmf.init.factors(data, rank, nmf.loss, random, &context.aside()) };
        Input::new(given, "the given bases", Entries::Nonnegative)?;
        Error::check_equal("rows in the given bases", data.rows, given.nrows())?;
        let (sums, floor) = (column_sums(given), f64::from(FLOOR));
        let bases =
            Factor::from_fn(data.rows, given.ncols(), |f, k| T::of((given[(f, k)].into() / sums[k]).max(floor)));
        let Some(given) = self.activations else {
            return Ok(starts::supervised(data, nmf.loss, &bases, rank - bases.rank, random));
        };
        Input::new(given, "the given activations", Entries::Nonnegative)?;
        Error::check_equal("rows in the given activations", rank, given.nrows())?;
        Error::check_equal("columns in the given activations", data.columns, given.ncols())?;
        let activation = |t, k| T::of((given[(k, t)].into() * sums[k] / scale).max(floor));
        let mut factors = Factors { bases, activations: Factor::from_fn(data.columns, rank, activation) };
        let level = factors.activations.totals().iter().sum::<f64>() / (data.rows * data.columns) as f64;
        if !(1e-3..1e3).contains(&level) {
            // The first update would find the scale, but could overflow on its way.
            nmf.loss.fit_scale(data, &mut factors);
        }
        Ok(factors)
    }

    /// Gives the fixed bases back their own scale and zeros.
    fn restore(&self, found: &mut Factorisation<T>) {
        let Some(given) = self.bases else { return };
        for (k, sum) in column_sums(given).into_iter().enumerate().filter(|(k, _)| self.fixed.contains(k)) {
            found.bases.column_mut(k).assign(&given.column(k));
            found.activations.row_mut(k).mapv_inplace(|h| T::of(h.into() / sum));
        }
    }
}

/// The sum of each column, or 1 for a column of zeros.
fn column_sums<T: Real>(matrix: ArrayView2<T>) -> Vec<f64> {
    let sums = matrix.mapv(Into::<f64>::into).sum_axis(Axis(0));
    sums.iter().map(|&sum| if sum > 0.0 { sum } else { 1.0 }).collect()
}
