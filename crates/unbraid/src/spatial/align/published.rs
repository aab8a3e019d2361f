//! The published permutation solvers of frequency-domain ICA.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::{Activity, Outputs};
use crate::pairing;
use crate::simd::LANES;
use crate::spatial::{Band, Places};

const MOST_PASSES: usize = 20;

/// How [`Fdica`](crate::Fdica) finds which output of each bin is which source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Solver {
    /// Correlate each output's share of its bin's power (Sawada, Araki and Makino 2007).
    #[default]
    Ratio,
    /// Correlate the outputs' envelopes (Murata, Ikeda and Ziehe 2001).
    Envelope,
    /// Sort by the phase between the first two microphones (Kurita et al. 2000). For microphones d metres apart, it is
    /// reliable only below 172 / d hertz.
    Direction,
}

impl Solver {
    pub(crate) fn align(self, bands: &mut [Band]) {
        let outputs: Vec<Outputs> = bands.par_iter().map(Outputs::of).collect();
        let orders = match self {
            Self::Ratio => by_correlation(&outputs, Activity::of),
            Self::Envelope => by_correlation(&outputs, Activity::envelopes),
            Self::Direction => {
                outputs.iter().flat_map(|band| (0..band.bins).map(|lane| by_phase(band, lane))).collect()
            }
        };
        bands.par_iter_mut().zip(orders.par_chunks(LANES)).for_each(|(band, orders)| {
            let mut places: Places = [std::array::from_fn(|output| output); LANES];
            for (places, order) in places.iter_mut().zip(orders) {
                order.iter().enumerate().for_each(|(place, &output)| places[output] = place);
            }
            band.permute(&places);
        });
    }
}

/// A bin's outputs by rising `arg(a[2] conj a[1])`.
fn by_phase(band: &Outputs, lane: usize) -> Vec<usize> {
    let m = band.vectors.len() / band.sources;
    let phase = |n: usize| (band.vectors[n * m + 1].get(lane) * band.vectors[n * m].get(lane).conj()).arg();
    let mut order: Vec<usize> = (0..band.sources).collect();
    order.sort_by(|&a, &b| phase(a).total_cmp(&phase(b)));
    order
}

/// One bin's features, as a row for each source, and the output that each row came from.
struct Bin {
    features: Array2<f32>,
    order: Vec<usize>,
}

impl Bin {
    /// Takes the order that correlates best with the rows of `centres`. Returns whether that is a new one.
    fn follow(&mut self, centres: &Array2<f32>) -> bool {
        let n = self.order.len();
        let table: Vec<f64> = (0..n * n).map(|i| centres.row(i / n).dot(&self.features.row(i % n)).into()).collect();
        let best = pairing::best(n, &table);
        let gain: f64 = (0..n).map(|source| table[source * n + best[source]] - table[source * (n + 1)]).sum();
        if gain > 1e-6 {
            self.features = self.features.select(Axis(0), &best);
            self.order = best.iter().map(|&row| self.order[row]).collect();
        }
        gain > 1e-6
    }
}

/// Each bin follows the bins that are louder, then the whole spectrum, then its neighbours and octaves.
fn by_correlation(outputs: &[Outputs], feature: fn(&Outputs) -> Activity) -> Vec<Vec<usize>> {
    let shape = (outputs[0].sources, outputs[0].frames());
    let of_band = |band: &Outputs| {
        let activity = feature(band);
        let features = move |lane| Array2::from_shape_fn(shape, |(n, t)| activity.row(n)[t][lane]);
        (0..band.bins).map(move |lane| Bin { features: features(lane), order: (0..shape.0).collect() })
    };
    let mut bins: Vec<Bin> = outputs.par_iter().flat_map_iter(of_band).collect();

    let level = |f: usize| outputs[f / LANES].level[f % LANES];
    let mut by_level: Vec<usize> = (0..bins.len()).collect();
    by_level.sort_by(|&a, &b| level(b).total_cmp(&level(a)));
    let mut sum = Array2::zeros(shape);
    for f in by_level {
        bins[f].follow(&unit_rows(&sum));
        sum += &bins[f].features;
    }

    for _ in 0..MOST_PASSES {
        let centres = unit_rows(&bins.iter().fold(Array2::zeros(shape), |sum, bin| sum + &bin.features));
        if bins.par_iter_mut().map(|bin| usize::from(bin.follow(&centres))).sum::<usize>() == 0 {
            break;
        }
    }

    // A bin can only change if one that it listens to has changed since its last turn.
    let (mut changed, mut visited, mut now) = (vec![1; bins.len()], vec![0; bins.len()], 1);
    for f in (0..MOST_PASSES).flat_map(|_| 0..changed.len()).collect::<Vec<_>>() {
        let around = |centre: usize, reach: usize| centre.saturating_sub(reach)..=centre + reach;
        let mut near: Vec<usize> = around(f, 3).chain(around(f / 2, 1)).chain(around(2 * f, 1)).collect();
        near.sort_unstable();
        near.dedup();
        near.retain(|&other| other != f && other < bins.len());
        if near.iter().any(|&other| changed[other] > visited[f]) {
            now += 1;
            visited[f] = now;
            let centres = near.iter().fold(Array2::zeros(shape), |sum, &other| sum + &bins[other].features);
            if bins[f].follow(&centres) {
                changed[f] = now;
            }
        }
    }
    bins.into_iter().map(|bin| bin.order).collect()
}

fn unit_rows(rows: &Array2<f32>) -> Array2<f32> {
    rows / &rows.map_axis(Axis(1), |row| row.dot(&row).sqrt().max(f32::MIN_POSITIVE)).insert_axis(Axis(1))
}
