//! Seeded random numbers that are the same on every platform and in every release.

use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

use crate::simd::{ComplexLanes, Lanes, Real};

pub(crate) struct Random(ChaCha8Rng);

impl Random {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed))
    }

    /// Uniform on [0, 1), made from raw bits because `rand` may change how it makes floats.
    pub fn uniform(&mut self) -> f32 {
        (self.0.next_u32() >> 8) as f32 / (1 << 24) as f32
    }

    /// Standard normal, by Box and Muller's transform.
    pub fn gaussian(&mut self) -> f64 {
        let (radius, angle) = (f64::from(1.0 - self.uniform()), f64::from(self.uniform()));
        (-2.0 * radius.ln()).sqrt() * (std::f64::consts::TAU * angle).cos()
    }

    /// An index, drawn in proportion to its weight.
    pub fn choose(&mut self, weights: &[f64]) -> usize {
        let mut left = f64::from(self.uniform()) * weights.iter().sum::<f64>();
        let passes = |weight: &f64| {
            left -= weight;
            left < 0.0
        };
        weights.iter().position(passes).unwrap_or(0)
    }

    /// Circular complex Gaussian with unit variance.
    pub fn complex(&mut self, count: usize) -> Vec<ComplexLanes> {
        let mut part = || Lanes::from_fn(|_| (self.gaussian() * std::f64::consts::FRAC_1_SQRT_2) as f32);
        (0..count).map(|_| ComplexLanes { re: part(), im: part() }).collect()
    }

    /// The start of an NMF factor: `count` vectors, uniform on [0.01, 1).
    pub fn factor<T: Real>(&mut self, count: usize) -> Vec<Lanes<T>> {
        (0..count).map(|_| Lanes::from_fn(|_| T::of((0.01 + 0.99 * self.uniform()).into()))).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_seed_always_gives_the_same_numbers() {
        let mut random = super::Random::new(0);
        assert_eq!([random.uniform(), random.uniform()], [0.6546971, 0.7090754]);
    }
}
