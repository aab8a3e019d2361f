//! Puts the sources in the same order in every bin.
//!
//! Each bin holds a soft permutation, its beliefs. They start from where the sources seem to be, which is weak evidence
//! in a reverberant room but is the same for all bins. Then bins that behave alike in time pull on each other's beliefs
//! while the permutations harden (mean-field annealing). Hard choices from the start would leave whole ranges swapped.

mod activity;
mod beliefs;
mod directions;
mod neighbours;
mod partials;
mod steering;

use rayon::prelude::*;

use self::activity::Activity;
use self::beliefs::Table;
pub(crate) use self::directions::Directions;
use self::neighbours::Neighbours;
use self::partials::Partials;
use self::steering::Steering;
use super::Band;
use crate::simd::ComplexLanes;

const ROUNDS: usize = 16;
/// What the scores are multiplied by in the first and the last round.
const SOFTEST: f32 = 0.2;
const HARDEST: f32 = 4.0;

/// The links between bins.
struct Graph {
    activity: Vec<Activity>,
    neighbours: Neighbours,
    partials: Partials,
}

impl Graph {
    fn new(bands: &[Band]) -> Self {
        let activity: Vec<Activity> = bands.par_iter().map(Activity::of).collect();
        let (neighbours, partials) = rayon::join(|| Neighbours::link(&activity), || Partials::link(bands, &activity));
        Self { activity, neighbours, partials }
    }

    /// The beliefs that `start` settles into, and how well they agree with each other and with the evidence.
    fn anneal(&self, evidence: &[Table]) -> (f64, Vec<Table>) {
        let mut beliefs = evidence.par_iter().map(|scores| scores.soften(SOFTEST)).collect::<Vec<_>>();
        let mut scores = evidence.to_vec();
        for round in 0..ROUNDS {
            scores.clone_from_slice(evidence);
            self.neighbours.vote(&self.activity, &beliefs, &mut scores);
            self.partials.vote(&beliefs, &mut scores);
            let hardness = SOFTEST * (HARDEST / SOFTEST).powf(round as f32 / (ROUNDS - 1) as f32);
            beliefs
                .par_iter_mut()
                .zip(&scores)
                .for_each(|(belief, scores)| belief.move_towards(&scores.soften(hardness)));
        }
        // The evidence counts extra here, because links alone favour grouping instruments by their rhythm.
        let terms = beliefs.iter().zip(scores.iter().zip(evidence));
        (terms.map(|(belief, (scores, evidence))| belief.dot(scores) + 2.0 * belief.dot(evidence)).sum(), beliefs)
    }
}

/// Permutes the outputs of every bin so that output n is the same source in all. Bins are `spacing` hertz apart.
///
/// Returns the sources' directions, which another call on the same recording can take as `known`. Without them, two
/// guesses compete: one from the delays, which suits music, and one from the timing, which needs no spaced microphones.
pub(crate) fn align(bands: &mut [Band], spacing: f64, known: Option<&Directions>) -> Directions {
    let n = bands[0].channels();
    let (graph, steering) = rayon::join(|| Graph::new(bands), || Steering::new(bands, spacing));
    let settle = |directions: &Directions| graph.anneal(&directions.evidence(&steering));
    let (_, beliefs) = match known {
        Some(directions) => settle(directions),
        None => {
            let (by_delay, by_activity) = rayon::join(
                || settle(&steering.search()),
                || settle(&steering.fit(&activity::cluster(&graph.activity, steering.by_gain()))),
            );
            if by_delay.0 >= by_activity.0 { by_delay } else { by_activity }
        }
    };

    bands.par_iter_mut().zip(&beliefs).for_each(|(band, belief)| {
        let mut permutation = vec![ComplexLanes::default(); n * n];
        let mut moved = false;
        for (lane, sources) in belief.choose().iter().enumerate() {
            for (output, &source) in sources[..n].iter().enumerate() {
                permutation[source * n + output].re[lane] = 1.0;
                moved |= source != output;
            }
        }
        if moved {
            band.apply(&permutation);
        }
    });
    steering.fit(&beliefs)
}
