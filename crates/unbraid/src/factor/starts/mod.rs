//! Where NMF begins.

pub(crate) mod kmeans;
mod nica;

pub use self::nica::{Nica, NicaRule, Rectify};
use super::{Data, Factor, Factors, Loss, Svd, rule::FLOOR};
use crate::Result;
use crate::context::Stage;
use crate::random::Random;
use crate::simd::Real;

/// How NMF chooses its first factors. Only `Random`, `KMeans` and `NndsvdRandom` depend on the seed, unless the matrix
/// has a lower rank than was asked for: the missing components are then random.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Init {
    /// Uniform entries.
    Random,
    /// The absolute values of the principal components (Zhao et al. 2014).
    PcaAbs,
    /// The larger nonnegative part of each singular pair (Boutsidis and Gallopoulos 2008). Multiplicative updates are
    /// slow to leave its zeros.
    Nndsvd,
    /// NNDSVDa: the zeros become the factor's mean.
    NndsvdMean,
    /// NNDSVDar: the zeros become random, up to a hundredth of that mean.
    NndsvdRandom,
    /// The centres of the columns' clusters, by their angles.
    KMeans,
    /// Nonnegative independent components (Kitamura and Ono 2016).
    Nica(Nica),
}

impl Default for Init {
    fn default() -> Self {
        Self::Nica(Nica::default())
    }
}

impl Init {
    /// What users call each.
    pub const NAMES: [(&str, Self); 10] = [
        ("nica", Self::Nica(Nica::with(Rectify::Activations))),
        ("nica1", Self::Nica(Nica::with(Rectify::Both))),
        ("nica2", Self::Nica(Nica::with(Rectify::Bases))),
        ("nica3", Self::Nica(Nica::with(Rectify::Activations))),
        ("nndsvd", Self::Nndsvd),
        ("nndsvda", Self::NndsvdMean),
        ("nndsvdar", Self::NndsvdRandom),
        ("pca", Self::PcaAbs),
        ("kmeans", Self::KMeans),
        ("random", Self::Random),
    ];

    /// Positive factors, with bases that sum to 1 and the scale that fits best.
    pub(crate) fn factors<T: Real>(
        self,
        data: Data<T>,
        rank: usize,
        loss: Loss,
        random: &mut Random,
        stage: &Stage,
    ) -> Result<Factors<T>> {
        let mut factors = match self {
            Self::Random => uniform(data, rank, random),
            Self::PcaAbs => {
                let Svd { left, values, mut right } = Svd::rough(data, rank, stage)?;
                right.scale(values);
                Factors { bases: absolute(left.cast()), activations: absolute(right.cast()) }
            }
            Self::Nndsvd | Self::NndsvdMean | Self::NndsvdRandom => {
                let Factors { bases, activations } = nndsvd(Svd::rough(data, rank, stage)?);
                Factors { bases: self.filled(&bases, random), activations: self.filled(&activations, random) }
            }
            Self::KMeans => with_activations(data, kmeans::cluster(data, rank, random, stage)?.centres),
            Self::Nica(nica) => nica.start(data, rank, stage)?,
        };
        if factors.bases.rank < rank {
            // Beside components that already explain the matrix, the others start out small.
            let mut more = uniform(data, rank - factors.bases.rank, random);
            finish(data, loss, &mut factors);
            finish(data, loss, &mut more);
            more.activations.map(|h, _| h * T::of(0.01));
            factors = factors.beside(&more);
        }
        finish(data, loss, &mut factors);
        Ok(factors)
    }

    /// NNDSVD's factor with this variant's values in place of its zeros.
    fn filled<T: Real>(self, factor: &Factor<f64>, random: &mut Random) -> Factor<T> {
        let mean = factor.totals().iter().sum::<f64>() / (factor.len * factor.rank) as f64;
        Factor::from_fn(factor.len, factor.rank, |row, k| {
            T::of(match (factor.get(row, k), self) {
                (0.0, Self::NndsvdMean) => mean,
                (0.0, Self::NndsvdRandom) => f64::from(random.uniform()) * mean / 100.0,
                (entry, _) => entry,
            })
        })
    }
}

/// Entries uniform on [0.1, 1).
pub(crate) fn random_factor<T: Real>(len: usize, rank: usize, random: &mut Random) -> Factor<T> {
    Factor::from_fn(len, rank, |_, _| T::of((0.1 + 0.9 * random.uniform()).into()))
}

/// Random bases that sum to 1.
pub(crate) fn random_bases<T: Real>(len: usize, rank: usize, random: &mut Random) -> Factor<T> {
    random_factor(len, rank, random).with_unit_sums()
}

fn uniform<T: Real>(data: Data<T>, rank: usize, random: &mut Random) -> Factors<T> {
    Factors { bases: random_bases(data.rows, rank, random), activations: random_factor(data.columns, rank, random) }
}

/// `H = B' V`, at any scale.
pub(crate) fn with_activations<T: Real>(data: Data<T>, bases: Factor<T>) -> Factors<T> {
    Factors { activations: data.t().times(&bases), bases }
}

/// Known bases that sum to 1, then `free` random ones. The activations start at `B' V` if all bases are known, since
/// the cost is then convex for β from 1 to 2, and at random otherwise.
pub(crate) fn supervised<T: Real>(
    data: Data<T>,
    loss: Loss,
    known: &Factor<T>,
    free: usize,
    random: &mut Random,
) -> Factors<T> {
    let bases = known.beside(&random_bases(data.rows, free, random));
    let mut activations =
        if free == 0 { data.t().times(known) } else { random_factor(data.columns, bases.rank, random) };
    activations.map(|h, _| h.max(T::of(FLOOR.into())));
    let mut factors = Factors { bases, activations };
    loss.fit_scale(data, &mut factors);
    factors
}

/// Lifts the entries, since a zero never moves, normalises the bases, and fits the scale.
fn finish<T: Real>(data: Data<T>, loss: Loss, factors: &mut Factors<T>) {
    if factors.bases.rank == 0 {
        return;
    }
    for factor in [&mut factors.bases, &mut factors.activations] {
        let least = |total: &f64| T::of((1e-6 * total / factor.len as f64).max(FLOOR.into()));
        let least: Vec<T> = factor.totals().iter().map(least).collect();
        factor.map(|x, k| x.max(least[k]));
    }
    factors.normalise();
    loss.fit_scale(data, factors);
}

fn absolute<T: Real>(mut factor: Factor<T>) -> Factor<T> {
    factor.map(|x, _| x.abs());
    factor
}

/// For each triplet `(u, s, r)`, takes the positive or the negative parts, whichever have the larger `m = |u| |r|`, and
/// gives both the norm `sqrt(s m)`.
fn nndsvd(Svd { left: mut bases, values, right: mut activations }: Svd) -> Factors<f64> {
    let norms = |sign: f64| [&bases, &activations].map(|factor| factor.sums(|x| (sign * x).max(0.0).powi(2)));
    let ([u_plus, r_plus], [u_minus, r_minus]) = (norms(1.0), norms(-1.0));
    let gains = |k: usize| {
        let plus = u_plus[k] * r_plus[k] >= u_minus[k] * r_minus[k];
        let (sign, u, r) = if plus { (1.0, u_plus[k], r_plus[k]) } else { (-1.0, u_minus[k], r_minus[k]) };
        [u, r].map(|square| sign * (values[k] * (u * r).sqrt() / square.max(1e-300)).sqrt())
    };
    let gains: Vec<_> = (0..values.len()).map(gains).collect();
    bases.map(|x, k| (x * gains[k][0]).max(0.0));
    activations.map(|x, k| (x * gains[k][1]).max(0.0));
    Factors { bases, activations }
}
