//! NMF, PCA and ICA of any matrix.

use numpy::{Element, IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use unbraid::Error;
use unbraid::matrix::{Factorisation, Given, Ica, IcaRule, Init, Loss, Nmf, Pca, Real};

use crate::arrays::Floats;
use crate::call::Call;
use crate::methods::view;
use crate::options::{choice, count, optional_count};

/// scikit-learn's names.
const LOSSES: [(&str, Loss); 3] = [
    ("frobenius", Loss::EUCLIDEAN),
    ("kullback-leibler", Loss::KULLBACK_LEIBLER),
    ("itakura-saito", Loss::ITAKURA_SAITO),
];
const SOLVERS: [(&str, bool); 2] = [("cd", true), ("mu", false)];
const CONTRASTS: [(&str, IcaRule); 4] =
    [("logcosh", IcaRule::FastTanh), ("skew", IcaRule::FastSkew), ("fobi", IcaRule::Fobi), ("jade", IcaRule::Jade)];

/// The bases, the activations, the pairs of an iteration and its cost, and the number of iterations.
fn parts<T: Real + Element>(py: Python<'_>, found: Factorisation<T>) -> PyResult<Bound<'_, PyTuple>> {
    (found.bases.into_pyarray(py), found.activations.into_pyarray(py), found.cost, found.iterations).into_pyobject(py)
}

/// Evaluates an expression with the matrix in its own precision.
macro_rules! in_own_precision {
    ($floats:expr, $matrix:ident => $body:expr) => {
        match &$floats {
            Floats::Single(array) => in_own_precision!(@ array, $matrix, $body),
            Floats::Double(array) => in_own_precision!(@ array, $matrix, $body),
        }
    };
    (@ $array:ident, $matrix:ident, $body:expr) => {{
        let $matrix = $array.as_array();
        $body
    }};
}

#[derive(FromPyObject)]
enum Misfit {
    Beta(f64),
    Named(String),
    Student(f64, f64),
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct NmfSettings<'py> {
    n_components: f64,
    beta_loss: Option<Misfit>,
    init: Option<String>,
    solver: Option<String>,
    extrapolate: Option<bool>,
    max_iter: Option<f64>,
    tol: Option<f64>,
    seed: Option<f64>,
    bases: Bound<'py, PyAny>,
    activations: Bound<'py, PyAny>,
    fixed: Vec<f64>,
}

impl NmfSettings<'_> {
    fn nmf(&self) -> PyResult<Nmf> {
        let mut nmf = Nmf::new(count("n_components", self.n_components)?);
        let loss = match self.beta_loss {
            Some(Misfit::Beta(beta)) => Some(Loss::Beta(beta)),
            Some(Misfit::Named(ref name)) => choice("beta_loss", Some(name), &LOSSES)?,
            Some(Misfit::Student(nu, power)) => Some(Loss::Student { nu, power }),
            None => None,
        };
        nmf.loss = loss.unwrap_or(nmf.loss);
        nmf.init = choice("init", self.init.as_deref(), &Init::NAMES)?.unwrap_or(nmf.init);
        nmf.hals = choice("solver", self.solver.as_deref(), &SOLVERS)?.unwrap_or(nmf.hals);
        nmf.extrapolate = self.extrapolate.unwrap_or(nmf.extrapolate);
        nmf.iterations = optional_count("max_iter", self.max_iter)?.unwrap_or(nmf.iterations);
        nmf.tolerance = self.tol.unwrap_or(nmf.tolerance);
        nmf.seed = optional_count("seed", self.seed)?.map_or(nmf.seed, |seed| seed as u64);
        Ok(nmf)
    }
}

#[pyfunction]
pub fn nmf<'py>(py: Python<'py>, matrix: Floats, settings: NmfSettings, call: Call) -> PyResult<Bound<'py, PyTuple>> {
    let (nmf, fixed) =
        (settings.nmf()?, settings.fixed.iter().map(|&k| count("an entry of fixed", k)).collect::<PyResult<Vec<_>>>()?);
    in_own_precision!(matrix, matrix => {
        let known: [Option<PyReadonlyArray2<_>>; 2] = [settings.bases.extract()?, settings.activations.extract()?];
        let mut given = Given::default();
        (given.bases, given.activations, given.fixed) = (view(&known[0]), view(&known[1]), &fixed);
        parts(py, call.run(py, |context| Ok(nmf.fit(matrix, &given, context)?))?)
    })
}

#[pyfunction]
pub fn pca<'py>(py: Python<'py>, matrix: Floats, n_components: f64, call: Call) -> PyResult<Bound<'py, PyTuple>> {
    let components = count("n_components", n_components)?;
    in_own_precision!(matrix, matrix => parts(py, call.run(py, |context| Ok(Pca::OrthonormalBases.fit(matrix, components, context)?))?))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct IcaSettings {
    n_components: Option<f64>,
    fun: Option<String>,
    max_iter: Option<f64>,
    tol: Option<f64>,
    seed: Option<f64>,
}

/// Without a number of components, it finds as many as the matrix has.
#[pyfunction]
pub fn ica<'py>(py: Python<'py>, matrix: Floats, settings: IcaSettings, call: Call) -> PyResult<Bound<'py, PyTuple>> {
    let (mut ica, components) = (Ica::default(), optional_count("n_components", settings.n_components)?);
    ica.rule = choice("fun", settings.fun.as_deref(), &CONTRASTS)?.unwrap_or(ica.rule);
    ica.iterations = optional_count("max_iter", settings.max_iter)?.unwrap_or(ica.iterations);
    ica.tolerance = settings.tol.unwrap_or(ica.tolerance);
    ica.seed = optional_count("seed", settings.seed)?.map_or(ica.seed, |seed| seed as u64);
    in_own_precision!(matrix, matrix => {
        let fit = |context: &_| match ica.fit(matrix, components.unwrap_or(matrix.nrows().min(matrix.ncols())), context) {
            Err(Error::TooManyComponents { found: found @ 1.., .. }) if components.is_none() => ica.fit(matrix, found, context),
            other => other,
        };
        parts(py, call.run(py, |context| Ok(fit(context)?))?)
    })
}
