//! The vote of distant bins that behave almost exactly alike, as the partials of one note do.
//!
//! Instruments that play in the same rhythm defeat any average over the spectrum. Here each strong bin listens only to
//! its few best matches among the other strong bins.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::activity::standardise;
use super::{Activity, Outputs, Table};
use crate::factor::sums;
use crate::simd::{LANES, Lanes, Vector, vectorised, weigh};

/// Bins this close share their signal through the window's main lobe, so their likeness says nothing new.
const LEAKAGE: usize = 2;
/// How much each view counts: the shares of the power, and the changes of the envelopes.
const WEIGHTS: [f32; 2] = [3.0, 9.0];

/// Links between the outputs of the strongest bins.
pub(super) struct Partials {
    /// The (bin, output) of each node.
    nodes: Vec<(usize, usize)>,
    /// For each run of nodes, their link to every node.
    links: Vec<Vec<Lanes>>,
}

impl Partials {
    pub fn link(bands: &[Outputs], activity: &[Activity], most_nodes: usize) -> Self {
        let (n, frames) = (bands[0].sources, bands[0].frames());
        let bins = strongest(bands, most_nodes / n);
        let nodes: Vec<_> = bins.iter().flat_map(|&bin| (0..n).map(move |output| (bin, output))).collect();

        // Two views of each node, with a run of nodes in the lanes: its share of the power, and the changes of its
        // own envelope. Attacks and vibrato tell apart notes that sound over the same stretch of time.
        let mut shares = vec![Lanes::default(); nodes.len().div_ceil(LANES) * frames];
        let mut envelopes = shares.clone();
        let runs = shares.par_chunks_mut(frames).zip(envelopes.par_chunks_mut(frames)).zip(nodes.par_chunks(LANES));
        runs.for_each(|((shares, envelopes), nodes)| {
            for (lane, &(bin, output)) in nodes.iter().enumerate() {
                let (share, power) = (activity[bin / LANES].row(output), &bands[bin / LANES].powers[output * frames..]);
                for t in 0..frames {
                    shares[t][lane] = share[t][bin % LANES];
                    envelopes[t][lane] = power[t][bin % LANES];
                }
            }
            vectorised!(simd => {
                let mut previous = envelopes[0].load(simd).sqrt();
                for value in &mut *envelopes {
                    let magnitude = value.load(simd).sqrt();
                    value.store(magnitude - previous);
                    previous = magnitude;
                }
                standardise(simd, envelopes);
            });
        });

        let links = |run| vectorised!(simd => link(simd, &nodes, [&shares, &envelopes], frames, run));
        let links = (0..nodes.len().div_ceil(LANES)).into_par_iter().map(links).collect();
        Self { nodes, links }
    }

    /// Adds to each node's score for a source the beliefs of the nodes that it is linked to.
    pub fn vote(&self, beliefs: &[Table], scores: &mut [Table]) {
        let n = beliefs[0].size();
        let of =
            |source| self.nodes.iter().map(move |&(bin, output)| beliefs[bin / LANES][(output, source)][bin % LANES]);
        let held: Vec<f32> = (0..n).flat_map(of).collect();
        let mut votes = vec![Lanes::<f32>::default(); self.links.len() * n];
        votes.par_chunks_mut(n).zip(&self.links).for_each(|(votes, links)| {
            for (vote, held) in votes.iter_mut().zip(held.chunks_exact(self.nodes.len())) {
                vectorised!(simd => vote.store(weigh(simd, links, held)));
            }
        });
        for (node, &(bin, output)) in self.nodes.iter().enumerate() {
            for source in 0..n {
                scores[bin / LANES][(output, source)][bin % LANES] += votes[node / LANES * n + source][node % LANES];
            }
        }
    }
}

/// The `count` bins with the most power over the square root of their surroundings' power, in rising order. That
/// favours loud bins, but keeps the peaks of quiet ranges.
fn strongest(bands: &[Outputs], count: usize) -> Vec<usize> {
    let reach = bands.len() / 16;
    let totals: Vec<f64> = bands.iter().map(|band| band.level.total(band.bins)).collect();
    let mut ranked = Vec::new();
    for (index, band) in bands.iter().enumerate() {
        let around = &totals[index.saturating_sub(reach)..totals.len().min(index + reach + 1)];
        let scale = (around.iter().sum::<f64>() / around.len() as f64 + f64::MIN_POSITIVE).sqrt();
        ranked.extend((0..band.bins).map(|lane| (f64::from(band.level[lane]) / scale, index * LANES + lane)));
    }
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, |a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    }
    let mut bins: Vec<usize> = ranked.iter().take(count).map(|&(_, bin)| bin).collect();
    bins.sort_unstable();
    bins
}

/// The links of one run of nodes: in each view, the eighth power of the correlation c, scaled so that a bin's links sum
/// to `(sum c^8)^(1/8)`, which is a soft maximum.
#[simd]
fn link<S: Simd>(simd: S, nodes: &[(usize, usize)], views: [&[Lanes]; 2], frames: usize, run: usize) -> Vec<Lanes> {
    let own = &nodes[run * LANES..nodes.len().min((run + 1) * LANES)];
    let own_bins = Lanes::from_fn(|lane| own[lane.min(own.len() - 1)].0 as f32).load(simd);
    let mut links = vec![Lanes::<f32>::default(); nodes.len()];
    let mut likeness = links.clone();
    for (view, weight) in views.into_iter().zip(WEIGHTS) {
        sums::model(
            simd,
            &view[run * frames..][..frames],
            view,
            &mut likeness,
            #[inline(always)]
            |c: Vector<S>| {
                let square = c.max(0.01) * c.max(0.01);
                (square * square) * (square * square)
            },
        );
        let mut sum = Vector::splat(simd, 1e-20);
        for (value, &(bin, _)) in likeness.iter_mut().zip(nodes) {
            let far = (own_bins - bin as f32).abs().simd_gt(LEAKAGE as f32);
            value.store(far.select(value.load(simd), Vector::splat(simd, 0.0)));
            sum += value.load(simd);
        }
        // Outputs of one bin share their scale, so that the one with the clearer match decides.
        let sum: Lanes = Lanes::of(sum);
        let shared = Lanes::from_fn(|lane| {
            let same = (0..own.len()).filter(|&other| own[other].0 == own[lane.min(own.len() - 1)].0);
            let (count, total) = same.fold((0.0, 0.0), |(count, total), other| (count + 1.0, total + sum[other]));
            weight * (total / count as f32).powf(1.0 / 8.0 - 1.0)
        });
        for (link, value) in links.iter_mut().zip(&likeness) {
            link.add_product(value.load(simd), shared.load(simd));
        }
    }
    links
}
