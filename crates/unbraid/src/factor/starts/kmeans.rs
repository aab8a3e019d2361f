//! Spherical k-means on the columns of a matrix, each weighted by its norm.

use crate::Result;
use crate::context::Stage;
use crate::factor::{Data, Factor};
use crate::random::Random;
use crate::simd::Real;

const ROUNDS: usize = 20;
/// Columns weaker than this share of the strongest take no part.
const QUIET: f64 = 0.03;

pub(crate) struct Clusters<T: Real> {
    /// Of unit norm.
    pub centres: Factor<T>,
    /// The cluster of each column that took part.
    pub members: Vec<Option<usize>>,
}

/// Finds `count` clusters, or one for each column that takes part if those are fewer.
pub(crate) fn cluster<T: Real>(data: Data<T>, count: usize, random: &mut Random, stage: &Stage) -> Result<Clusters<T>> {
    let data = data.without_offset();
    let norm = |t| (0..data.rows).map(|f| data.get(f, t).into().powi(2)).sum::<f64>().sqrt();
    let mut norms: Vec<f64> = (0..data.columns).map(norm).collect();
    let least = QUIET * norms.iter().copied().fold(0.0, f64::max);
    norms.iter_mut().filter(|norm| **norm <= least).for_each(|norm| *norm = 0.0);
    let mut centres = seeds(data, &norms, count, random, stage)?;

    let mut members = Vec::new();
    for _ in 0..ROUNDS {
        stage.check()?;
        let cosines = data.t().times(&centres);
        let nearest =
            |t| (0..centres.rank).max_by(|&k, &l| cosines.get(t, k).into().total_cmp(&cosines.get(t, l).into()));
        let found: Vec<_> = (0..data.columns).map(|t| nearest(t).filter(|_| norms[t] > 0.0)).collect();
        if found == members {
            break;
        }
        members = found;
        let sums = data.times(&Factor::from_fn(data.columns, centres.rank, |t, k| (members[t] == Some(k)).into()));
        let lengths: Vec<T> = sums.sums(|x| x * x).iter().map(|square| T::of(square.sqrt())).collect();
        // An empty cluster keeps its centre.
        let entry = |f, k| if lengths[k] > T::zero() { sums.get(f, k) / lengths[k] } else { centres.get(f, k) };
        centres = Factor::from_fn(data.rows, centres.rank, entry);
    }
    Ok(Clusters { centres, members })
}

/// Draws each column in proportion to its norm, and to its distance from those already drawn.
fn seeds<T: Real>(data: Data<T>, norms: &[f64], count: usize, random: &mut Random, stage: &Stage) -> Result<Factor<T>> {
    let (mut weights, mut chosen) = (norms.to_vec(), Vec::new());
    let unit = |f, t: usize| data.get(f, t) / T::of(norms[t]);
    for _ in 0..count.min(norms.iter().filter(|&&norm| norm > 0.0).count()) {
        stage.check()?;
        let seed = random.choose(&weights);
        let products = data.t().times(&Factor::from_fn(data.rows, 1, |f, _| unit(f, seed)));
        for (t, weight) in weights.iter_mut().enumerate() {
            *weight = weight.min((norms[t] - products.get(t, 0).into()).max(1e-7 * norms[t]));
        }
        chosen.push(seed);
    }
    Ok(Factor::from_fn(data.rows, chosen.len(), |f, k| unit(f, chosen[k])))
}
