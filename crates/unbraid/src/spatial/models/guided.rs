//! A source model whose variances are given.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::{GaussianTerm, SourceModel, Visit, sum_of_terms};
use crate::signal::{Tile, Tiles};
use crate::simd::{Lanes, Vector, vectorised};
use crate::spatial::{Band, Rows};

/// Each `y_nft` is Gaussian with a known variance. A band's local parameters are phi, a row of frames for each source.
pub(crate) struct Guided;

impl Guided {
    /// Each band's phi, from estimates of the sources.
    ///
    /// The variance is an estimate's power over three bins, with a floor 27 dB below its mean in time: the estimate's
    /// valleys are mostly its own error.
    pub fn weights(estimates: Tiles) -> Vec<Vec<Lanes>> {
        let frames = estimates.frames();
        let powers: Vec<_> = estimates.0.into_par_iter().map(|tile: Tile| tile.powers()).collect();
        let silence = vec![Lanes::default(); powers[0].len()];
        let of_band = |index: usize| {
            let around = [index.wrapping_sub(1), index, index + 1].map(|i| &powers.get(i).unwrap_or(&silence)[..]);
            vectorised!(simd => precisions(simd, around, frames))
        };
        (0..powers.len()).into_par_iter().map(of_band).collect()
    }
}

impl SourceModel for Guided {
    type Local = Vec<Lanes>;

    fn weights(&self, _: &Band, phi: &Vec<Lanes>, weights: &mut [Lanes], _: &mut Rows) {
        weights.copy_from_slice(phi);
    }

    fn cost(&self, visit: Visit, phi: &Vec<Lanes>, rows: &mut [Rows; 2]) -> f64 {
        sum_of_terms(self, visit, phi, rows, GaussianTerm)
    }
}

#[simd]
fn precisions<S: Simd>(simd: S, [below, own, above]: [&[Lanes]; 3], frames: usize) -> Vec<Lanes> {
    let mut weights = own.to_vec();
    for ((weight, below), above) in weights.iter_mut().zip(below).zip(above) {
        let own = weight.load(simd);
        weight.store(below.load(simd).slide::<15>(own) + own + own.slide::<1>(above.load(simd)));
    }
    for row in weights.chunks_exact_mut(frames) {
        let mut sum = Vector::splat(simd, 1e-20);
        for power in &*row {
            sum += power.load(simd);
        }
        let scale = sum.recip() * frames as f32;
        for weight in row {
            weight.store(weight.load(simd).mul_add(scale, 2e-3).recip());
        }
    }
    weights
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, Axis, s};

    use super::*;
    use crate::random::Random;
    use crate::simd::LANES;

    #[test]
    fn weights_equal_their_formula_across_tiles() {
        let mut random = Random::new(1);
        let magnitudes = Array3::from_shape_simple_fn((2, 35, 9), || random.uniform());
        let weights = Guided::weights(Tiles::from_array(magnitudes.mapv(Into::into).view()));
        for ((n, f, t), _) in magnitudes.indexed_iter() {
            let power = magnitudes.slice(s![n, f.saturating_sub(1)..35.min(f + 2), ..]).pow2().sum_axis(Axis(0));
            let variance = power[t] / power.mean().unwrap() + 2e-3;
            assert!((weights[f / LANES][n * 9 + t][f % LANES] * variance - 1.0).abs() < 1e-5);
        }
    }
}
