//! Fits the default model to one block.

use ndarray::Array2;

use super::atoms::Atoms;
use super::coherence::Coherence;
use super::strongest;
use crate::Result;
use crate::context::Stage;
use crate::factor::{Data, Factor, Factors, Loss, Multiplicative, Penalty, starts};
use crate::random::Random;

pub(super) const ITERATIONS: usize = 64;
/// After this many iterations, only the bases of each sound that matter most in some frame go on.
const TRIAL: usize = 12;
const SURVIVORS: usize = 110;
/// The share of each frame that the free bases start with.
const FREE_SHARE: f64 = 0.4;
/// A sound that is less coherent than this has had to stand in for another.
const COHERENT: f64 = 0.68;
/// A sound with less than this share of a block is too faint to say so.
const FAINT: f64 = 0.05;

/// A model of pooled magnitudes.
pub(super) struct Fitted {
    pub factors: Factors,
    /// The sound of each fixed component. The free components follow them.
    pub sounds: Vec<usize>,
    /// Whether the sounds, if there are no free bases, seem to be all there is.
    pub complete: bool,
}

/// `pooled` has a row for each frame. `weight` is that of the orthogonality penalty on the `free` bases.
pub(super) fn fit(
    pooled: &Array2<f32>,
    atoms: &Atoms,
    (free, weight): (usize, f64),
    random: &mut Random,
    stage: &Stage,
) -> Result<Fitted> {
    let (data, known) = (Data::new(pooled.t()).normalised(1e-6), atoms.bases.rank);
    let penalty = (free > 0).then(|| Penalty::Orthogonality { weight }.on(data, 1.0, &atoms.heard(), free));
    let mut prior = Coherence::new(&atoms.atoms, &atoms.bases, penalty);
    let start = start(data, &atoms.bases, free, random);
    let mut fit = Multiplicative::new(data, Loss::KULLBACK_LEIBLER, start, known, true);
    for iteration in 0..ITERATIONS {
        stage.advance()?;
        if iteration == TRIAL {
            let kept = strongest(&fit.factors.activations.sums(|h| h * h), &prior.owners(), SURVIVORS);
            fit.keep(&kept.iter().copied().chain(known..known + free).collect::<Vec<_>>());
            prior.keep(&kept, &fit.factors.bases);
        }
        fit.step(&mut prior);
    }
    let measures = prior.measure(&fit.factors.activations);
    let total: f64 = measures.iter().map(|(level, _)| level).sum();
    let complete = measures.iter().all(|&(level, coherence)| level < FAINT * total || coherence > COHERENT);
    Ok(Fitted { factors: fit.factors, sounds: prior.owners(), complete })
}

/// The fixed bases start out equal, so that no chance decides among them.
fn start(data: Data, known: &Factor, free: usize, random: &mut Random) -> Factors {
    let levels = data.t().times(&Factor::from_fn(data.rows, 1, |_, _| 1.0));
    let share = if free == 0 { 0.0 } else { FREE_SHARE };
    let (bases, mut shares) =
        (starts::random_bases(data.rows, free, random), starts::random_factor(data.columns, free, random));
    shares.scale(vec![share / (0.55 * free as f64); free]);
    let equal = Factor::from_fn(data.columns, known.rank, |_, _| (1.0 - share as f32) / known.rank as f32);
    let mut activations = equal.beside(&shares);
    activations.zip(&levels.select(&vec![0; known.rank + free]), |share, level| share * level);
    Factors { bases: known.beside(&bases), activations }
}
