//! A prior for activations that last.

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::{Factor, Sums};
use crate::simd::{LANES, Lanes, power, vectorised};

/// The mean of each activation over seven frames, with the first and the last frame repeated beyond the ends.
pub(crate) fn smoothed(activations: &Factor) -> Factor {
    let (mut smooth, last) = (Factor::zeros(activations.len, activations.rank), (activations.len - 1) / LANES);
    let end = activations.rows_in(last) - 1;
    let at = |run: usize, k: usize| {
        let lanes = activations.run(run.min(last))[k];
        match run.cmp(&last) {
            std::cmp::Ordering::Less => lanes,
            std::cmp::Ordering::Equal => Lanes::from_fn(|lane| lanes[lane.min(end)]),
            std::cmp::Ordering::Greater => Lanes::splat(lanes[end]),
        }
    };
    smooth.par_runs().enumerate().for_each(|(run, out)| {
        vectorised!(simd => {
            for (k, out) in out.iter_mut().enumerate() {
                let (now, after) = (at(run, k), at(run + 1, k).load(simd));
                let before = if run == 0 { Lanes::splat(now[0]) } else { at(run - 1, k) }.load(simd);
                let now = now.load(simd);
                let earlier = before.slide::<13>(now) + before.slide::<14>(now) + before.slide::<15>(now);
                let later = now.slide::<1>(after) + now.slide::<2>(after) + now.slide::<3>(after);
                out.store((earlier + now + later) * (1.0 / 7.0));
            }
        })
    });
    smooth
}

/// Multiplies each update by `(smooth / h)^strength`, with that ratio kept within a factor of ten.
pub(crate) fn pull_towards(smooth: &Factor, activations: &Factor, strength: f64, sums: &mut Sums) {
    vectorised!(simd => {
        for (([numerator, _], smooth), h) in sums.iter_mut().zip(&smooth.lanes).zip(&activations.lanes) {
            let ratio = (smooth.load(simd) / h.load(simd)).max(0.1).min(10.0);
            numerator.store(numerator.load(simd) * power(ratio, strength));
        }
    });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::factor::starts::random_factor;
    use crate::random::Random;

    #[test]
    fn smoothing_equals_the_mean_of_seven_frames() {
        for frames in [1, 5, 16, 17, 50] {
            let h = random_factor::<f32>(frames, 3, &mut Random::new(0));
            let smooth = smoothed(&h);
            for (t, k) in ndarray::indices((frames, 3)) {
                let sum: f32 = (t..t + 7).map(|near| h.get(near.saturating_sub(3).min(frames - 1), k)).sum();
                assert!((smooth.get(t, k) - sum / 7.0).abs() < 1e-6);
            }
        }
    }
}
