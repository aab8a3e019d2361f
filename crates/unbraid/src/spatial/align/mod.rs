//! Puts the sources in the same order in every bin.
//!
//! Each bin holds a soft permutation, its beliefs. They start from where the sources seem to be, which is weak evidence
//! in a reverberant room but is the same for all bins. Then bins that behave alike in time pull on each other's beliefs
//! while the permutations harden (mean-field annealing). Hard choices from the start would leave whole ranges swapped.

mod activity;
mod beliefs;
mod directions;
mod neighbours;
mod outputs;
mod partials;
mod published;
mod steering;

use rayon::prelude::*;

use self::activity::Activity;
use self::beliefs::Table;
pub(crate) use self::directions::Directions;
use self::neighbours::Neighbours;
pub(crate) use self::outputs::Outputs;
use self::partials::Partials;
pub use self::published::Solver;
use self::steering::Steering;
use super::{Band, Places};

/// What the scores are multiplied by in the first and the last round.
const SOFTEST: f32 = 0.2;
const HARDEST: f32 = 4.0;

/// How much work an alignment gets.
#[derive(Clone, Copy)]
pub(crate) struct Care {
    /// Of annealing.
    pub rounds: usize,
    /// The most outputs that are linked as [`partials`]. The work grows with its square.
    pub nodes: usize,
    /// What is added to the scores of the order that the outputs are in.
    pub trust: f32,
}

impl Care {
    /// For outputs in any order.
    pub const FULL: Self = Self { rounds: 16, nodes: 2048, trust: 0.0 };
    /// For outputs that estimates of the sources have put nearly in order. Starting afresh, it would now and then swap
    /// a whole range of them.
    pub const LIGHT: Self = Self { rounds: 8, nodes: 768, trust: 3.0 };
}

/// The links between bins.
struct Graph {
    activity: Vec<Activity>,
    neighbours: Neighbours,
    partials: Partials,
    rounds: usize,
}

impl Graph {
    fn new(bands: &[Outputs], Care { rounds, nodes, .. }: Care) -> Self {
        let activity: Vec<Activity> = bands.par_iter().map(Activity::of).collect();
        let (neighbours, partials) =
            rayon::join(|| Neighbours::link(&activity), || Partials::link(bands, &activity, nodes));
        Self { activity, neighbours, partials, rounds }
    }

    /// The beliefs that the evidence settles into, and how well they agree with each other and with the evidence.
    fn anneal(&self, evidence: &[Table]) -> (f64, Vec<Table>) {
        let mut beliefs = evidence.par_iter().map(|scores| scores.soften(SOFTEST)).collect::<Vec<_>>();
        let mut scores = evidence.to_vec();
        for round in 0..self.rounds {
            scores.clone_from_slice(evidence);
            self.neighbours.vote(&self.activity, &beliefs, &mut scores);
            self.partials.vote(&beliefs, &mut scores);
            let hardness = SOFTEST * (HARDEST / SOFTEST).powf(round as f32 / (self.rounds - 1) as f32);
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
/// Returns the sources' directions, which another call on the same recording can take as `known`. Without them or
/// any trust in the present order, two guesses compete: one from the delays, which suits music, and one from the
/// timing, which needs no spaced microphones.
pub(crate) fn align(bands: &mut [Band], spacing: f64, known: Option<&Directions>, care: Care) -> Directions {
    let (places, directions) = order(&bands.par_iter().map(Outputs::of).collect::<Vec<_>>(), spacing, known, care);
    bands.par_iter_mut().zip(places).for_each(|(band, places)| band.permute(&places));
    directions
}

/// Where [`align`] would move the outputs of each band, and the directions.
pub(crate) fn order(
    bands: &[Outputs],
    spacing: f64,
    known: Option<&Directions>,
    care: Care,
) -> (Vec<Places>, Directions) {
    let (graph, steering) = rayon::join(|| Graph::new(bands, care), || Steering::new(bands, spacing));
    let settle = |directions: &Directions| {
        let mut evidence = directions.evidence(&steering);
        evidence.iter_mut().for_each(|scores| scores.favour_order(care.trust));
        graph.anneal(&evidence)
    };
    let (_, beliefs) = match known {
        None if care.trust > 0.0 => settle(&steering.fit(&vec![Table::in_order(steering.sources); bands.len()])),
        Some(directions) => settle(directions),
        None => {
            let (by_delay, by_activity) = rayon::join(
                || settle(&steering.search()),
                || settle(&steering.fit(&activity::cluster(&graph.activity, steering.by_gain()))),
            );
            if by_delay.0 >= by_activity.0 { by_delay } else { by_activity }
        }
    };
    (beliefs.par_iter().map(Table::choose).collect(), steering.fit(&beliefs))
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;
    use num_complex::Complex32;

    use super::*;
    use crate::random::Random;
    use crate::signal::Tiles;
    use crate::simd::{ComplexLanes, LANES};

    const BINS: usize = 300;
    const SPACING: f64 = 25.0;

    /// Demixes every bin perfectly, but a share of them in a random order. Then aligns, and returns the share of bins in
    /// the commonest order.
    fn aligned_share(
        (solver, care, shuffled): (Option<Solver>, Care, f32),
        m: usize,
        path: impl Fn(usize, usize, usize) -> Complex32,
        shared_timing: bool,
    ) -> f32 {
        let (mut random, frames) = (Random::new(4), 60);
        let envelopes = Array3::from_shape_simple_fn((m, BINS, frames), || random.uniform().powi(3));
        let sources = Array3::from_shape_fn((m, BINS, frames), |(n, f, t)| {
            envelopes[(n, if shared_timing { 0 } else { f }, t)]
                * Complex32::new(random.uniform() - 0.5, random.uniform() - 0.5)
        });
        let mixture = Array3::from_shape_fn(sources.dim(), |(mic, f, t)| {
            (0..m).map(|n| path(mic, n, f) * sources[(n, f, t)]).sum()
        });
        let mut bands = Band::start(Tiles::from_array(mixture.view()));
        for (index, band) in bands.iter_mut().enumerate() {
            let shifts: [usize; LANES] = std::array::from_fn(|_| (random.uniform() / shuffled * m as f32) as usize);
            let shifts = shifts.map(|shift| if shift < m { shift } else { 0 });
            let entry =
                |i: usize| ComplexLanes::from_fn(|lane| path(i / m, (i % m + shifts[lane]) % m, index * LANES + lane));
            let shuffled = Band { demixing: (0..m * m).map(entry).collect(), ..band.clone() };
            band.apply(&shuffled.mixing());
        }
        match solver {
            Some(solver) => solver.align(&mut bands),
            None => _ = align(&mut bands, SPACING, None, care),
        }

        let outputs = Tiles(bands.into_iter().map(|band| band.outputs).collect()).to_array();
        let order = |f: usize| -> Vec<usize> {
            let likeness = |n: usize, j: usize| {
                (0..frames).map(|t| outputs[(n, f, t)] * sources[(j, f, t)].conj()).sum::<Complex32>().norm()
            };
            (0..m).map(|n| (0..m).max_by(|&a, &b| likeness(n, a).total_cmp(&likeness(n, b))).unwrap()).collect()
        };
        let orders: Vec<_> = (0..BINS).map(order).collect();
        orders.iter().map(|a| orders.iter().filter(|&b| a == b).count()).max().unwrap() as f32 / BINS as f32
    }

    /// A path that says nothing of a direction.
    fn scattered(mic: usize, n: usize, f: usize) -> Complex32 {
        Complex32::cis(Random::new((f * 64 + mic * 8 + n) as u64).uniform() * 6.3)
    }

    #[test]
    fn a_light_alignment_mends_stray_bins_and_keeps_an_order_that_nothing_speaks_against() {
        assert_eq!(aligned_share((None, Care::LIGHT, 0.3), 3, scattered, true), 1.0);
        let [light, full] =
            [Care::LIGHT, Care::FULL].map(|care| aligned_share((None, care, 1e-6), 2, scattered, false));
        assert!(light > 0.85 && full < 0.7, "{light} and {full}");
    }

    #[test]
    fn timing_alone_undoes_a_shuffle() {
        for m in [2, 3, 6] {
            for solver in [None, Some(Solver::Ratio), Some(Solver::Envelope)] {
                assert_eq!(
                    aligned_share((solver, Care::FULL, 1.0), m, scattered, true),
                    1.0,
                    "{m} sources, {solver:?}"
                );
            }
        }
    }

    #[test]
    fn delays_alone_undo_a_shuffle_even_with_an_inverted_microphone() {
        for m in [2, 3] {
            let delayed = |mic: usize, n: usize, f: usize| {
                let delay = 3e-4 * mic as f32 * (n as f32 - 0.8);
                Complex32::from_polar(
                    if mic == 1 { -1.0 } else { 1.0 },
                    -6.3 * SPACING as f32 * (f as f32 + 0.5) * delay,
                )
            };
            assert!(aligned_share((None, Care::FULL, 1.0), m, delayed, false) > 0.9, "{m} sources");
        }
    }

    #[test]
    fn the_direction_solver_undoes_a_shuffle_while_no_phase_wraps() {
        let delayed =
            |mic: usize, n: usize, f: usize| Complex32::cis((f + 20) as f32 * 0.009 * mic as f32 * (n as f32 - 1.0));
        assert_eq!(aligned_share((Some(Solver::Direction), Care::FULL, 1.0), 2, delayed, false), 1.0);
    }
}
