//! Multiplicative updates a tile at a time, on data in the layout of a spectrogram.

use super::{Divergence, rule, sums};
use crate::simd::{Lanes, Real, sum_in_order, vectorised};

/// Updates one tile's bases. `sums` is working memory of K pairs.
pub(crate) fn update_bases<T: Real>(
    divergence: impl Divergence,
    data: &[Lanes<T>],
    bases: &mut [Lanes<T>],
    activations: &[Lanes<T>],
    sums: &mut [[Lanes<T>; 2]],
) {
    vectorised!(simd => {
        sums.fill(Default::default());
        sums::for_bases(simd, divergence, data, bases, activations, sums);
        rule::multiply(simd, divergence.exponent(), bases, sums);
    });
}

/// One iteration on a whole matrix. `data` holds each tile's frames and its number of bins.
pub(crate) fn step<T: Real>(
    divergence: impl Divergence,
    data: &mut [(&[Lanes<T>], usize)],
    bases: &mut [Vec<Lanes<T>>],
    activations: &mut [Lanes<T>],
) {
    // The sums for the activations, then room for those of one tile's bases.
    let (frames, length) = (data[0].0.len(), 2 * (activations.len() + bases[0].len()));
    let visit = |(): &mut (), &mut (data, bins): &mut (&[Lanes<T>], usize), b: &mut Vec<_>, sums: &mut [Lanes<T>]| {
        let (for_activations, for_bases) = sums.as_chunks_mut().0.split_at_mut(activations.len());
        update_bases(divergence, data, b, activations, for_bases);
        vectorised!(simd => sums::for_activations(simd, divergence, data, bins, b, activations, for_activations));
    };
    let sums = sum_in_order(data, bases, frames, length, || (), visit);
    vectorised!(simd => rule::multiply(simd, divergence.exponent(), activations, sums.as_chunks().0));
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::factor::{ItakuraSaito, KullbackLeibler};
    use crate::random::Random;

    fn assert_falls(divergence: impl Divergence, term: fn(f64, f64) -> f64) {
        let (mut random, frames, rank) = (Random::new(2), 19, 3);
        let tiles = [8, 8, 3].map(|bins| (random.factor::<f64>(frames), bins));
        let mut data = tiles.each_ref().map(|(rows, bins)| (&rows[..], *bins));
        let (mut b, mut h) = ([(); 3].map(|()| random.factor(rank)), random.factor(3 * rank));
        let mut last = f64::INFINITY;
        for _ in 0..40 {
            step(divergence, &mut data, &mut b, &mut h);
            let of_point = |(f, t): (usize, usize)| {
                term(tiles[f / 8].0[t][f % 8], (0..rank).map(|k| b[f / 8][k][f % 8] * h[t / 8 * rank + k][t % 8]).sum())
            };
            let cost: f64 = ndarray::indices((19, frames)).into_iter().map(of_point).sum();
            assert!(cost < last);
            last = cost;
        }
    }

    #[test]
    fn every_step_lowers_the_divergence() {
        assert_falls(KullbackLeibler, |v, r| v * (v / r).ln() - v + r);
        for long_steps in [false, true] {
            assert_falls(ItakuraSaito { long_steps }, |v, r| v / r - (v / r).ln());
        }
    }
}
