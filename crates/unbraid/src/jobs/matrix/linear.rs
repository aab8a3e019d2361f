//! Factorisations whose entries may be negative: least squares, principal components and independent components.

use ndarray::{Array2, ArrayView2};

use super::input::{Entries, Input};
use super::{Factorisation, IcaRule, Nica, Real, check_components};
use crate::factor::ica::MOST_FOR_JADE;
use crate::factor::{Factor, Factors, Svd, dense};
use crate::jobs::check_iterations;
use crate::random::Random;
use crate::{Context, Error, Result};

/// The activations `pinv(B) V` that fit best with known bases. `B H` is then the projection of V on those bases.
pub fn activations_for<T: Real>(matrix: ArrayView2<T>, bases: ArrayView2<T>, context: &Context) -> Result<Array2<T>> {
    Error::check_equal("rows in the bases", matrix.nrows(), bases.nrows())?;
    Ok(least_squares(matrix.t(), bases, context)?.reversed_axes().as_standard_layout().into_owned())
}

/// The bases `V pinv(H)` that fit best with known activations, such as a piano roll.
pub fn bases_for<T: Real>(matrix: ArrayView2<T>, activations: ArrayView2<T>, context: &Context) -> Result<Array2<T>> {
    Error::check_equal("columns in the activations", matrix.ncols(), activations.ncols())?;
    least_squares(matrix, activations.t(), context)
}

/// `V A (A' A)^+`, without the singular values of A below a millionth of the largest.
fn least_squares<T: Real>(matrix: ArrayView2<T>, known: ArrayView2<T>, context: &Context) -> Result<Array2<T>> {
    check_components(known.ncols())?;
    context.install(|| {
        let input = Input::new(matrix, "the matrix", Entries::Finite)?;
        let scale = Input::new(known, "the known factor", Entries::Finite)?.scale;
        let known = Factor::<f64>::from_fn(known.nrows(), known.ncols(), |row, k| known[(row, k)].into() / scale);
        let inverse = known.turned(dense::raised(&known.gram(), -1.0, 1e-12).view());
        Ok(input.data(0.0).times(&inverse.cast()).to_array::<f64>().mapv(|x| T::of(x * input.scale / scale)))
    })
}

/// Principal component analysis of the uncentred matrix: its truncated singular value decomposition.
///
/// Both forms have the same product, whose squared error is the least of any with this many components. The strongest
/// component comes first, and those beyond the rank of the matrix are zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pca {
    /// `B' B = I`, and `H = B' V`.
    OrthonormalBases,
    /// `H H' = I`, and `B = V H'`.
    OrthonormalActivations,
}

impl Pca {
    /// Factorises a finite matrix.
    pub fn fit<T: Real>(self, matrix: ArrayView2<T>, components: usize, context: &Context) -> Result<Factorisation<T>> {
        check_components(components)?;
        context.install(|| {
            let input = Input::new(matrix, "the matrix", Entries::Finite)?;
            let Svd { mut left, values, mut right } = Svd::exact(input.data(0.0), None, components, &context.aside())?;
            if self == Self::OrthonormalBases { &mut right } else { &mut left }.scale(values * input.scale);
            Ok(Factorisation::new(
                &padded(Factors { bases: left.cast(), activations: right.cast() }, components),
                1.0,
                vec![],
            ))
        })
    }
}

fn padded<T: Real>(factors: Factors<T>, components: usize) -> Factors<T> {
    let zeros = |like: &Factor<T>| Factor::zeros(like.len, components - like.rank);
    factors.beside(&Factors { bases: zeros(&factors.bases), activations: zeros(&factors.activations) })
}

impl Nica {
    /// The rotated principal components before they are made nonnegative, with the cost J after every iteration.
    pub fn fit<T: Real>(self, matrix: ArrayView2<T>, components: usize, context: &Context) -> Result<Factorisation<T>> {
        self.check().and(check_components(components))?;
        context.install(|| {
            let input = Input::new(matrix, "the matrix", Entries::Finite)?;
            let stage = &context.aside();
            let (factors, cost) = self.rotated(Svd::rough(input.data(0.0), components, stage)?, stage)?;
            Ok(Factorisation::new(&padded(factors, components), input.scale, cost.into_iter().enumerate().collect()))
        })
    }
}

/// Independent component analysis.
///
/// The rows of H are independent about their means, which they keep. Each has unit variance and is skewed to the
/// positive side, and the one that explains most comes first. For waveforms of shape `(channels, samples)`, B is the
/// mixing matrix and H holds the sources.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ica {
    /// The measure of independence.
    pub rule: IcaRule,
    /// The most iterations of FastICA, or sweeps of JADE, which takes at most 30. Default: 200.
    pub iterations: usize,
    /// Stop once no component turns by more: `1 - cos` for FastICA, and radians for JADE. Default: 1e-6.
    pub tolerance: f64,
    /// Chooses the start of FastICA.
    pub seed: u64,
}

impl Default for Ica {
    fn default() -> Self {
        Self { rule: IcaRule::default(), iterations: 200, tolerance: 1e-6, seed: 0 }
    }
}

impl Ica {
    pub(crate) fn check(&self) -> Result<()> {
        check_iterations(self.iterations).and(Error::check_range("the tolerance", self.tolerance, 0.0, 1.0))
    }

    /// Factorises a finite matrix. Fails if its rows vary in fewer independent ways than there are components.
    pub fn fit<T: Real>(
        &self,
        matrix: ArrayView2<T>,
        components: usize,
        context: &Context,
    ) -> Result<Factorisation<T>> {
        self.check().and(check_components(components))?;
        if self.rule == IcaRule::Jade {
            Error::check_range("the number of components for JADE", components as f64, 1.0, MOST_FOR_JADE as f64)?;
        }
        context.install(|| {
            let input = Input::new(matrix, "the matrix", Entries::Finite)?;
            let (data, stage) = (input.data(0.0), context.stage("separating", self.iterations, 0.0..1.0));
            let found = self.rule.unmix(
                data,
                components,
                (self.iterations, self.tolerance),
                &mut Random::new(self.seed),
                &stage,
            )?;
            let activations = data.t().times(&Factor::from_array(found.demixing.t()));
            let bases = Factor::from_array((found.mixing * input.scale).view());
            Ok(Factorisation {
                iterations: stage.done(),
                ..Factorisation::new(&Factors { bases, activations }, 1.0, vec![])
            })
        })
    }
}
