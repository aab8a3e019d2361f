//! Takes late reverberation out of a mixture, and gives it back to the separated sources.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Band;
use super::prediction::Past;
use crate::signal::Tile;
use crate::simd::{ComplexLanes, Lanes, Real, vectorised};

/// Dereverberation by weighted prediction error (Nakatani et al. 2010; Yoshioka and Nakatani 2012).
///
/// Late reverberation is what earlier frames predict of the present one. With `x̄` those frames stacked, each round sets
/// ```text
/// λ_t = (||d_t||² + eps (M + ||G||²)) / M      G = (sum_t (x̄ x̄^H + eps I) / λ_t)^-1 sum_t x̄ x^H / λ_t      d_t = x_t - G^H x̄_t
/// ```
/// No round raises the cost `M sum ln λ`.
pub(crate) struct Wpe {
    /// How many frames back the predictors lie.
    pub delays: Range<usize>,
    pub rounds: usize,
    /// The share of a bin's mean power that is added to λ, so that pauses do not rule the fit. The papers have none.
    pub faint: f32,
}

impl Wpe {
    /// d in a fresh band, at the mixture's own level.
    pub fn run(&self, mut band: Band) -> Tile {
        let (m, frames, gain) = (band.channels(), band.frames(), band.gain());
        for half in 0..2 {
            let wide = |values: &Lanes, share: f32| {
                Lanes::from_fn(|lane| f64::from(values[half * 8 + lane] * share * gain * gain))
            };
            let (floor, faint) = (wide(&band.floor, 1.0), wide(&band.level, self.faint));
            let x = rows_of(&band.outputs, half);
            let past = Past::new(&x, frames, self.delays.clone());
            let (mut dry, mut filters) = (x.clone(), Vec::<ComplexLanes<f64>>::new());
            for _ in 0..self.rounds {
                let (weights, loading) = vectorised!(simd => {
                    let spread = total_power(simd, &filters) / m as f64 + 1.0;
                    let (weights, total) = reciprocals(simd, &dry, frames, spread.mul_add(floor.load(simd), faint.load(simd)));
                    (weights, Lanes::of(total * floor.load(simd)))
                });
                filters = past.fit(&x, &weights, &loading, 0.0);
                dry.copy_from_slice(&x);
                for (row, filter) in dry.chunks_exact_mut(frames).zip(filters.chunks_exact(filters.len() / m)) {
                    past.add(filter, 0..m, -1.0, row);
                }
            }
            store(&dry, half, &mut band.outputs);
        }
        band.outputs.scale(gain.recip());
        band.outputs
    }
}

/// Adds to each dry source its own tail: what its earlier frames predict of the sound that the sources lack of `mic`
/// (forward convolutive prediction; Wang, Wichern and Le Roux 2021). Loud frames count less in that fit, whose loading
/// makes `f32` enough.
pub(crate) fn add_tails(sources: &mut Tile, mic: &Tile, delays: Range<usize>) {
    const FAINT: f32 = 0.01;
    const LOADING: f64 = 0.03;
    let (frames, mut lacking) = (mic.frames, mic.values.clone());
    let weights = vectorised!(simd => {
        let faint = total_power(simd, &lacking).mul_add(FAINT / frames as f32, 1e-20);
        let weights = reciprocals(simd, &lacking, frames, faint).0;
        for row in sources.values.chunks_exact(frames) {
            for (lacking, y) in lacking.iter_mut().zip(row) {
                lacking.store(lacking.load(simd) - y.load(simd));
            }
        }
        weights
    });
    let past = Past::new(&sources.values, frames, delays);
    let filter = past.fit(&lacking, &weights, &Lanes::splat(1e-3), LOADING);
    sources.values.chunks_exact_mut(frames).enumerate().for_each(|(n, row)| past.add(&filter, n..n + 1, 1.0, row));
}

#[simd]
fn total_power<S: Simd, T: Real>(simd: S, values: &[ComplexLanes<T>]) -> T::Vector<S> {
    let mut sum = T::Vector::<S>::splat(simd, T::zero());
    for value in values {
        sum += value.load(simd).power();
    }
    sum
}

/// For each frame, one over the sum of `least` and the rows' mean power. Then the sum of those.
#[simd]
fn reciprocals<S: Simd, T: Real>(
    simd: S,
    rows: &[ComplexLanes<T>],
    frames: usize,
    least: T::Vector<S>,
) -> (Vec<Lanes<T>>, T::Vector<S>) {
    let (mut weights, mut total) = (vec![Lanes::<T>::of(least); frames], T::Vector::<S>::splat(simd, T::zero()));
    for row in rows.chunks_exact(frames) {
        for (weight, value) in weights.iter_mut().zip(row) {
            weight.add_product::<S>(value.load(simd).power(), T::of(frames as f64 / rows.len() as f64));
        }
    }
    for weight in &mut weights {
        weight.store(weight.load(simd).recip());
        total += weight.load(simd);
    }
    (weights, total)
}

/// One half of a tile's bins, as rows of frames.
fn rows_of(tile: &Tile, half: usize) -> Vec<ComplexLanes<f64>> {
    let mut rows = vec![ComplexLanes::default(); tile.values.len()];
    vectorised!(simd => {
        for (to, from) in rows.iter_mut().zip(&tile.values) {
            to.store(from.half(simd, half));
        }
    });
    rows
}

fn store(rows: &[ComplexLanes<f64>], half: usize, tile: &mut Tile) {
    vectorised!(simd => {
        for (to, from) in tile.values.iter_mut().zip(rows) {
            to.set_half(half, from.load(simd));
        }
    });
}

#[cfg(test)]
mod tests {
    use ndarray::{Array3, Axis, s};
    use num_complex::Complex32;

    use super::*;
    use crate::random::Random;
    use crate::signal::Tiles;

    /// Bursts of noise, and the same with an echo from the other channel that feeds back.
    fn dry_and_wet() -> (Array3<Complex32>, Array3<Complex32>) {
        let mut random = Random::new(3);
        let swell: Vec<f32> = (0..300).map(|_| 0.05 + random.uniform().powi(3)).collect();
        let dry = Array3::from_shape_fn((2, 11, 300), |(_, _, t)| {
            Complex32::new(random.uniform() - 0.5, random.uniform() - 0.5) * swell[t]
        });
        let mut wet = dry.clone();
        for (t, m, f) in ndarray::indices((297, 2, 11)) {
            let echo = wet[(1 - m, f, t)] * Complex32::from_polar(0.7, f as f32);
            wet[(m, f, t + 3)] += echo;
        }
        (dry, wet)
    }

    fn run(wet: &Array3<Complex32>, rounds: usize) -> Array3<Complex32> {
        let band = Band::start(Tiles::from_array(wet.view())).remove(0);
        Tiles(vec![Wpe { delays: 2..9, rounds, faint: 0.0 }.run(band)]).to_array()
    }

    fn power(values: &Array3<Complex32>) -> Array3<f32> {
        values.mapv(|value| value.norm_sqr())
    }

    #[test]
    fn a_round_leaves_nothing_that_the_weighted_past_predicts() {
        let wet = dry_and_wet().1;
        let weighted = run(&wet, 1) / power(&wet).mean_axis(Axis(0)).unwrap().mapv(Complex32::from);
        for (m, f, other, delay) in ndarray::indices((2, 11, 2, 7)) {
            let past = wet.slice(s![other, f, ..298 - delay]).mapv(|x| x.conj());
            let terms = &weighted.slice(s![m, f, delay + 2..]) * &past;
            assert!(terms.sum().norm() < 1e-3 * terms.mapv(Complex32::norm).sum());
        }
    }

    #[test]
    fn rounds_lower_the_cost_and_remove_the_echo() {
        let (dry, wet) = dry_and_wet();
        let costs = [0, 1, 2, 3].map(|rounds| power(&run(&wet, rounds)).sum_axis(Axis(0)).ln().sum());
        assert!(costs.is_sorted_by(|a, b| a > b), "{costs:?}");
        assert!(power(&(run(&wet, 3) - &dry)).sum() < 0.02 * power(&(wet - dry)).sum());
    }

    #[test]
    fn each_source_gets_its_own_tail() {
        let dry = dry_and_wet().0;
        let mut wet = dry.clone();
        for (n, delay) in [(0, 2), (1, 4)] {
            wet.slice_mut(s![n, .., delay..]).scaled_add(Complex32::I * 0.6, &dry.slice(s![n, .., ..300 - delay]));
        }
        let (mut sources, mic) =
            (Tiles::from_array(dry.view()), Tiles::from_array(wet.sum_axis(Axis(0)).insert_axis(Axis(0)).view()));
        add_tails(&mut sources.0[0], &mic.0[0], 1..6);
        assert!(power(&(sources.to_array() - &wet)).sum() < 0.01 * power(&(wet - dry)).sum());
    }
}
