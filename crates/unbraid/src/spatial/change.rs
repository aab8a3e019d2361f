//! Tests whether a demixing suits all frames alike, and finds the frame where it stops doing so.
//!
//! Where output j is the strongest, the leak of j into n is estimated by weighted least squares. If a source moved,
//! estimating it apart before and after some frame explains more than estimating it once:
//! ```text
//! c = sum_t w y_n conj(y_j)     d = 3 + sum_t w |y_j|²     w = [P_j = max P] / (P_n + 0.03 P_j + 0.002 mean_t P_n)
//! gain = mean over bins and pairs of  |c_before|² / d_before + |c_after|² / d_after - |c|² / d
//! ```
//! By chance alone the gain is about 1, however many frames there are. After a move it grows with their number.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::signal::Tile;
use crate::simd::{Complex, ComplexLanes, Lanes, Vector, vectorised};

/// The gain of a split after each of the first `frames` frames. The outputs are at the level at which the microphones
/// hear them.
pub(crate) fn gains(outputs: &[Tile], sources: usize, frames: usize) -> Vec<f64> {
    let by_tile: Vec<_> =
        outputs.par_iter().map(|tile| vectorised!(simd => of_tile(simd, tile, sources, frames))).collect();
    let count = outputs.iter().map(|tile| tile.bins).sum::<usize>() * sources * (sources - 1);
    (0..frames).map(|t| by_tile.iter().map(|gains| gains[t]).sum::<f64>() / count as f64).collect()
}

#[simd]
fn of_tile<S: Simd>(simd: S, y: &Tile, sources: usize, frames: usize) -> Vec<f64> {
    let (zero, mut powers) = (Vector::splat(simd, 0.0), y.powers());
    let mut strongest = vec![Lanes::<f32>::default(); y.frames];
    for row in powers.chunks_exact_mut(y.frames) {
        for (power, strongest) in row.iter_mut().zip(&mut strongest) {
            power.store(power.with_neighbours(simd));
            strongest.store(strongest.load(simd).max(power.load(simd)));
        }
    }
    let mut gains = vec![Lanes::<f32>::default(); frames];
    let mut sums = vec![(ComplexLanes::default(), Lanes::<f32>::default()); frames];
    for (n, j) in ndarray::indices((sources, sources)).into_iter().filter(|(n, j)| n != j) {
        let (own, other) = (&powers[n * y.frames..][..frames], &powers[j * y.frames..][..frames]);
        let mut floor = zero + 1e-12;
        for power in own {
            floor = power.load(simd).mul_add(0.002 / frames as f32, floor);
        }
        let (mut c, mut d) = (Complex::splat(simd, 0.0), zero);
        for t in 0..frames {
            let (p, q, leaking) = (own[t].load(simd), other[t].load(simd), y.row(j)[t].load(simd));
            let weight = q.simd_ge(strongest[t].load(simd)).select(q.mul_add(0.03, p + floor).recip() * 3.0, zero);
            c = c.plus(y.row(n)[t].load(simd) * weight, leaking.conj());
            d = leaking.power().mul_add(weight, d);
            sums[t].0.store(c);
            sums[t].1.store(d);
        }
        let once = c.power() / (d + 3.0);
        for (gain, (before, weight)) in gains.iter_mut().zip(&sums) {
            let (before, weight) = (before.load(simd), weight.load(simd));
            let apart = before.power() / (weight + 3.0) + (c - before).power() / (d - weight + 3.0);
            gain.store(gain.load(simd) + apart - once);
        }
    }
    gains.iter().map(|gain| gain.total(y.bins)).collect()
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, s};
    use num_complex::Complex32;

    use super::*;
    use crate::random::Random;
    use crate::signal::Tiles;

    #[test]
    fn the_gain_peaks_where_a_leak_begins() {
        let mut random = Random::new(1);
        let swell = ndarray::Array2::from_shape_simple_fn((2, 300), || random.uniform().powi(3));
        let point = |(n, _, t)| Complex32::new(random.uniform() - 0.5, random.uniform() - 0.5) * swell[(n, t)];
        let mut y = Array3::from_shape_fn((2, 40, 300), point);
        let of = |y: &Array3<Complex32>| gains(&Tiles::from_array(y.view()).0, 2, 300);
        assert!(of(&y).iter().all(|&gain| gain < 1.5));

        let leak = &y.slice(s![1, .., 110..]) * Complex32::new(0.1, 0.3);
        y.slice_mut(s![0, .., 110..]).scaled_add(Complex32::ONE, &leak);
        let (frame, gain) = of(&y).into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        assert!(frame.abs_diff(109) <= 3 && gain > 5.0, "{gain} at {frame}");
    }
}
