//! Scores and beliefs about which output of a bin is which source.

use std::ops::{Index, IndexMut};

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::simd::{LANES, Lanes, MAX_CHANNELS, Vector, exp, vectorised};
use crate::spatial::Places;

/// A number for each `(output, source)` in each bin of a band.
///
/// As a belief it is the probability of that pairing less `1 / N`, so that a bin with no opinion has no pull on others.
#[derive(Clone)]
pub(super) struct Table {
    entries: Vec<Lanes>,
    size: usize,
}

impl Table {
    pub fn zeros(size: usize) -> Self {
        Self { entries: vec![Lanes::default(); size * size], size }
    }

    /// The belief that output n is source n.
    pub fn in_order(size: usize) -> Self {
        let mut beliefs = Self { entries: vec![Lanes::splat(-1.0 / size as f32); size * size], size };
        beliefs.favour_order(1.0);
        beliefs
    }

    /// The sum of the products of all entries, over all bins.
    pub fn dot(&self, other: &Self) -> f64 {
        let mut sum = Lanes::<f32>::default();
        vectorised!(simd => {
            for (a, b) in self.entries.iter().zip(&other.entries) {
                sum.add_product(a.load(simd), b.load(simd));
            }
        });
        sum.total(LANES)
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// The beliefs that these scores give: `exp(hardness score)`, scaled until its rows and columns sum to one.
    pub fn soften(&self, hardness: f32) -> Self {
        let mut beliefs = self.clone();
        vectorised!(simd => soften(simd, &mut beliefs.entries, self.size, hardness));
        beliefs
    }

    /// Raises the scores of the order that the outputs are in.
    pub fn favour_order(&mut self, amount: f32) {
        for n in 0..self.size {
            self[(n, n)].iter_mut().for_each(|score| *score += amount);
        }
    }

    /// Goes half of the way, which keeps neighbours from swapping back and forth together.
    pub fn move_towards(&mut self, target: &Self) {
        vectorised!(simd => {
            for (entry, target) in self.entries.iter_mut().zip(&target.entries) {
                entry.store((entry.load(simd) + target.load(simd)) * 0.5);
            }
        });
    }

    /// For each bin, the source of each output under the permutation with the largest sum.
    pub fn choose(&self) -> Places {
        let n = self.size;
        std::array::from_fn(|lane| {
            let (mut sources, mut taken) = ([0; MAX_CHANNELS], 0u32);
            for output in 0..n {
                let favourite = (0..n).max_by(|&a, &b| self[(output, a)][lane].total_cmp(&self[(output, b)][lane]));
                sources[output] = favourite.expect("there are sources");
                taken |= 1 << sources[output];
            }
            if taken.count_ones() as usize != n {
                let scores: Vec<f64> = self.entries.iter().map(|entry| f64::from(entry[lane])).collect();
                sources[..n].copy_from_slice(&crate::pairing::best(n, &scores));
            }
            sources
        })
    }
}

impl Index<(usize, usize)> for Table {
    type Output = Lanes;

    #[inline(always)]
    fn index(&self, (output, source): (usize, usize)) -> &Lanes {
        &self.entries[output * self.size + source]
    }
}

impl IndexMut<(usize, usize)> for Table {
    #[inline(always)]
    fn index_mut(&mut self, (output, source): (usize, usize)) -> &mut Lanes {
        &mut self.entries[output * self.size + source]
    }
}

/// Sinkhorn's scaling. Centring the columns first gives it a head start, and makes one round exact for two sources.
#[simd]
fn soften<S: Simd>(simd: S, table: &mut [Lanes], n: usize, hardness: f32) {
    let zero = Vector::splat(simd, 0.0);
    for j in 0..n {
        let mut sum = zero;
        for i in 0..n {
            sum += table[i * n + j].load(simd);
        }
        for i in 0..n {
            table[i * n + j].add_product(sum, -1.0 / n as f32);
        }
    }
    for row in table.chunks_exact_mut(n) {
        let mut most = row[0].load(simd);
        for entry in &*row {
            most = most.max(entry.load(simd));
        }
        for entry in row {
            entry.store(exp(((entry.load(simd) - most) * hardness).max(-25.0)));
        }
    }
    for _ in 0..if n == 2 { 1 } else { 4 } {
        for (across, along) in [(n, 1), (1, n)] {
            for i in 0..n {
                let mut sum = zero;
                for j in 0..n {
                    sum += table[i * across + j * along].load(simd);
                }
                let scale = sum.recip();
                for j in 0..n {
                    let entry = &mut table[i * across + j * along];
                    entry.store(entry.load(simd) * scale);
                }
            }
        }
    }
    for entry in table {
        entry.store(entry.load(simd) - 1.0 / n as f32);
    }
}
