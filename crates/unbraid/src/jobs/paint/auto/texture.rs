//! Tells sources apart by how they look: steady or sudden, sharp or broad, left or right.
//!
//! Texture carries a mark to pitches and times that share no spectrum with it, which PLCA alone cannot do.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;

use super::super::cells::{Cells, in_proportion, largest};
use crate::factor::{Factor, cells, dense};
use crate::simd::{Lanes, Vector, dot, exp, ln, vectorised};

/// The bands and the frames of the surroundings that a cell's level is compared with.
const SURROUNDINGS: [(f32, f32); 5] = [(0.0, 1.0), (0.0, 4.0), (0.0, 16.0), (2.0, 0.0), (8.0, 0.0)];
/// Those over which such contrasts are averaged.
const PATCH: (f32, f32) = (6.0, 2.0);
/// Levels are not told apart below this share of the mean.
const QUIET: f32 = 0.02;
/// So much of each feature's variance is added to it, since marks are few.
const RIDGE: f64 = 0.5;

/// A plane for each feature.
pub(super) struct Texture(Vec<Factor>);

impl Texture {
    pub fn new(cells: &Cells) -> Self {
        let sound = &cells.sound;
        let (level, weight) = (cells!(|sound| ln(sound + QUIET)), sound.blurred(PATCH.0, PATCH.1));
        let contrasts = |&(bands, frames): &(f32, f32)| {
            let around = sound.blurred(bands, frames);
            let contrast = cells!(|around, level| level - ln(around + QUIET));
            // In time the size of a contrast tells most, and in frequency its sign.
            let weighted = cells!(|contrast, sound| if frames > 0.0 { contrast.abs() } else { contrast } * sound);
            let patch = weighted.blurred(PATCH.0, PATCH.1);
            [contrast, cells!(|patch, weight| patch / weight)]
        };
        let mut features: Vec<Factor> = SURROUNDINGS.par_iter().flat_map_iter(contrasts).collect();
        let (totals, frames) = (Factor::column(&level.row_totals(), level.rank), level.rank as f32);
        features.push(cells!(|level, totals| level - totals / frames));
        features.extend(cells.balance.iter().flat_map(|balance| [balance.clone(), cells!(|balance| balance.abs())]));
        Self(features)
    }

    /// The probability of each source in each cell, by linear discriminant analysis. Each source's `examples` are weights
    /// that sum to 1.
    pub fn classify(&self, examples: &[Factor]) -> Vec<Factor> {
        let (count, sources) = (self.0.len(), examples.len() as f64);
        let runs = (0..self.0[0].runs().len()).into_par_iter();
        let parts: Vec<_> = runs.map(|run| vectorised!(simd => self.moments(simd, examples, run))).collect();
        let [means, products] = parts.into_iter().reduce(|[a, b], [c, d]| [a + c, b + d]).expect("there is a run");
        let (products, centre) = (products / sources, means.mean_axis(Axis(0)).expect("there are sources"));
        let spread: Array1<f64> = products.diag().to_owned() - centre.pow2();
        let within = products - means.t().dot(&means) / sources + Array2::from_diag(&(RIDGE * spread + 1e-3));
        let offsets = &means - &centre;
        let slopes = offsets.dot(&dense::raised(&within, -1.0, 1e-12));
        let score = |s: usize| {
            let bias = -slopes.row(s).dot(&(&centre + &offsets.row(s) / 2.0));
            let mut score = self.0[0].clone();
            vectorised!(simd => {
                let slopes: Vec<f32> = (0..count).map(|i| slopes[(s, i)] as f32).collect();
                for (index, out) in score.lanes.iter_mut().enumerate() {
                    let mut sum = Vector::splat(simd, bias as f32);
                    for (feature, &slope) in self.0.iter().zip(&slopes) {
                        sum = feature.lanes[index].load(simd).mul_add(slope, sum);
                    }
                    out.store(sum);
                }
            });
            score
        };
        let scores: Vec<Factor> = (0..examples.len()).into_par_iter().map(score).collect();
        let best = largest(&scores);
        in_proportion(scores.into_iter().map(|score| cells!(|score, best| exp((score - best).max(-20.0)))).collect())
    }

    /// In one run of bands: each source's weighted sum of the features, and all sources' sum of their products.
    #[simd]
    fn moments<S: Simd>(&self, simd: S, examples: &[Factor], run: usize) -> [Array2<f64>; 2] {
        let count = self.0.len();
        let (mut means, mut products) = (Array2::zeros((examples.len(), count)), Array2::zeros((count, count)));
        let mut weighted = vec![Lanes::default(); self.0[0].rank];
        for (i, feature) in self.0.iter().enumerate() {
            weighted.fill(Lanes::default());
            for (s, weights) in examples.iter().enumerate() {
                means[(s, i)] = dot(simd, weights.run(run), feature.run(run)).reduce_sum().into();
                for ((sum, weight), value) in weighted.iter_mut().zip(weights.run(run)).zip(feature.run(run)) {
                    sum.add_product(weight.load(simd), value.load(simd));
                }
            }
            for j in 0..=i {
                products[(i, j)] = dot(simd, &weighted, self.0[j].run(run)).reduce_sum().into();
                products[(j, i)] = products[(i, j)];
            }
        }
        [means, products]
    }
}
