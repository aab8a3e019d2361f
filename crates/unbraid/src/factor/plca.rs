//! Probabilistic latent component analysis with posterior regularisation (Bryan and Mysore 2013).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Factor, Factors, rule, starts, sums};
use crate::random::Random;
use crate::simd::{LANES, Lanes, Vector, sum_in_order, transpose, vectorised};

/// It is part of the model, and data with a mean of 1 should be raised by it too.
pub(crate) const OFFSET: f32 = 1e-6;

/// A fit of `V ≈ sum_s B_s H_s` in which source s has the weight `M_s = exp(-penalty)` in each cell.
///
/// V and each M have a row for each bin and a column for each frame.
pub(crate) struct Plca<'a> {
    data: &'a Factor,
    weights: &'a [Factor],
    /// All have equally many components, and each basis sums to 1.
    pub sources: Vec<Factors>,
    /// For each source, how many of its first bases stay as they are.
    fixed: Vec<usize>,
}

impl<'a> Plca<'a> {
    /// A random start. Any other would let components keep their old source outside the paint.
    pub fn new(data: &'a Factor, weights: &'a [Factor], components: usize, random: &mut Random) -> Self {
        let start = |_| Factors {
            bases: starts::random_bases(data.len, components, random),
            activations: starts::random_factor(data.rank, components, random),
        };
        Self { data, weights, sources: weights.iter().map(start).collect(), fixed: vec![0; weights.len()] }
    }

    /// Fits so many `spectra` to frames in which a source alone sounds, and fixes its first `count` bases at those, in turn.
    pub fn train(
        &mut self,
        source: usize,
        frames: &[usize],
        [spectra, count]: [usize; 2],
        iterations: usize,
        random: &mut Random,
    ) {
        let (solo, weights) = (self.data.select(frames), [Factor::column(&vec![1.0; self.data.len], frames.len())]);
        let mut training = Plca::new(&solo, &weights, spectra, random);
        (0..iterations).for_each(|_| training.step());
        let trained = training.sources[0].bases.select(&Vec::from_iter((0..count).map(|k| k % spectra)));
        let bases = &mut self.sources[source].bases;
        (*bases, self.fixed[source]) = (trained.beside(&bases.select(&Vec::from_iter(count..bases.rank))), count);
    }

    /// With `Z = sum_s M_s (B_s H_s)` and `R_s = M_s V / Z`, and the old factors on the right:
    /// `H_s <- H_s (B_s' R_s)` and `B_s <- B_s (R_s H_s')`, scaled to unit sums.
    ///
    /// It cannot raise `sum V ln(V / Z) - V + sum_s B_s H_s`.
    pub fn step(&mut self) {
        let (count, rank) = (self.sources.len(), self.sources[0].bases.rank);
        let (mut runs, length) =
            (Vec::from_iter(0..self.data.len.div_ceil(LANES)), self.sources[0].activations.lanes.len());
        let mut for_bases = vec![vec![[Lanes::default(); 2]; count * rank]; runs.len()];
        let scratch = || vec![[Lanes::default(); LANES]; count];
        let visit = |terms: &mut Vec<_>, run: &mut usize, for_bases: &mut Vec<_>, sums: &mut [Lanes]| {
            vectorised!(simd => self.add_sums(simd, *run, terms, for_bases, sums.as_chunks_mut().0));
        };
        // Fewer and larger chunks than usual, since each has sums for all activations.
        let size = self.data.rank.min(4096 / runs.len() + 128);
        let for_activations = sum_in_order(&mut runs, &mut for_bases, size, 2 * count * length, scratch, visit);

        for (s, Factors { bases, activations }) in self.sources.iter_mut().enumerate() {
            vectorised!(simd => scale(simd, &mut activations.lanes, &for_activations.as_chunks().0[s * length..]));
            let fixed = self.fixed[s];
            for (run, sums) in bases.lanes.chunks_exact_mut(rank).zip(&for_bases) {
                vectorised!(simd => scale(simd, &mut run[fixed..], &sums[s * rank + fixed..]));
            }
            let gains = Vec::from_iter(bases.totals().iter().map(|total| total.recip() as f32));
            bases.map(|b, k| (b * gains[k]).max(rule::FLOOR));
        }
    }

    /// Adds `R_s H_s'` and `B_s' R_s` for one run of bins. `terms` is working memory.
    #[simd]
    fn add_sums<S: Simd>(
        &self,
        simd: S,
        run: usize,
        terms: &mut [[Lanes; LANES]],
        for_bases: &mut [[Lanes; 2]],
        for_activations: &mut [[Lanes; 2]],
    ) {
        let (rank, bins) = (self.sources[0].bases.rank, self.data.rows_in(run));
        let (length, mut by_bin) = (self.sources[0].activations.lanes.len(), [Lanes::default(); LANES]);
        for (j, data) in self.data.run(run).chunks(LANES).enumerate() {
            let mut ratios = [Lanes::splat(OFFSET); LANES];
            for ((source, weights), terms) in self.sources.iter().zip(self.weights).zip(&mut *terms) {
                let (bases, activations) = (source.bases.run(run), source.activations.run(j));
                sums::model(
                    simd,
                    bases,
                    activations,
                    &mut terms[..data.len()],
                    #[inline(always)]
                    |y| y,
                );
                for ((z, y), m) in ratios.iter_mut().zip(&*terms).zip(&weights.run(run)[j * LANES..]) {
                    z.add_product(y.load(simd), m.load(simd));
                }
            }
            ratios.iter_mut().zip(data).for_each(
                #[inline(always)]
                |(z, v)| z.store(v.load(simd) / z.load(simd)),
            );
            for (s, (source, terms)) in self.sources.iter().zip(&mut *terms).enumerate() {
                for ((r, ratio), m) in terms.iter_mut().zip(&ratios).zip(&self.weights[s].run(run)[j * LANES..]) {
                    r.store(ratio.load(simd) * m.load(simd));
                }
                let terms = &terms[..data.len()];
                sums::product(simd, terms, source.activations.run(j), &mut for_bases[s * rank..][..rank]);
                transpose(simd, terms, &mut by_bin);
                let sums = &mut for_activations[s * length + j * rank..][..rank];
                sums::product(simd, &by_bin[..bins], source.bases.run(run), sums);
            }
        }
    }

    /// `B_s H_s` for each source, laid out like the data.
    pub fn models(&self) -> Vec<Factor> {
        self.sources.iter().map(|source| source.bases.times(&source.activations)).collect()
    }
}

/// Multiplies by the numerators. The ceiling holds the lanes past the last row, which no data restrains.
#[simd]
fn scale<S: Simd>(simd: S, factor: &mut [Lanes], sums: &[[Lanes; 2]]) {
    for (entry, [numerator, _]) in factor.iter_mut().zip(sums) {
        let product: Vector<S> = entry.load(simd) * numerator.load(simd);
        entry.store(product.max(LEAST).min(LEAST.recip()));
    }
}

/// The least activation. Its product with a basis and a weight is still a normal `f32`.
pub(crate) const LEAST: f32 = 1e-12;

#[cfg(test)]
mod tests {
    use ndarray::{Array2, Axis};

    use super::*;

    fn problem(bins: usize, frames: usize, sources: usize) -> (Factor, Vec<Factor>) {
        let mut random = Random::new(5);
        let mut plane = |power: i32| Factor::from_fn(bins, frames, |_, _| 1e-3 + random.uniform().powi(power));
        (plane(4), (0..sources).map(|_| plane(2)).collect())
    }

    fn weighted(plca: &Plca) -> Array2<f64> {
        let parts = plca.models().into_iter().zip(plca.weights).map(|(y, m)| y.to_array::<f64>() * m.to_array::<f64>());
        parts.reduce(|a, b| a + b).unwrap() + f64::from(OFFSET)
    }

    #[test]
    fn a_step_equals_its_formula() {
        for (bins, frames, sources, rank) in [(1, 1, 2, 1), (37, 50, 3, 5), (64, 16, 2, 25)] {
            let (data, weights) = problem(bins, frames, sources);
            let mut plca = Plca::new(&data, &weights, rank, &mut Random::new(0));
            plca.fixed[1] = rank;
            let (ratio, before) = (data.to_array::<f64>() / weighted(&plca), plca.sources.clone());
            plca.step();
            for (s, (old, new)) in before.iter().zip(&plca.sources).enumerate() {
                let (b, h) = (old.bases.to_array::<f64>(), old.activations.to_array::<f64>());
                let r = &ratio * weights[s].to_array::<f64>();
                let bases = if s == 1 { b.clone() } else { &b * r.dot(&h) };
                let wanted = [&bases / bases.sum_axis(Axis(0)), h * r.t().dot(&b)];
                for (found, wanted) in [&new.bases, &new.activations].into_iter().zip(wanted) {
                    assert!((found.to_array::<f64>() / wanted).iter().all(|ratio| (ratio - 1.0).abs() < 1e-5));
                }
            }
        }
    }

    #[test]
    fn every_step_lowers_the_cost() {
        for sources in [2, 3, 8] {
            let (data, weights) = problem(45, 70, sources);
            let (mut plca, v) = (Plca::new(&data, &weights, 4, &mut Random::new(1)), data.to_array::<f64>());
            let mut last = f64::INFINITY;
            for _ in 0..50 {
                plca.step();
                let models: f64 = plca.models().iter().flat_map(Factor::totals).sum();
                let cost = (&v * (&v / weighted(&plca)).ln() - &v).sum() + models;
                assert!(cost < last + 1e-6 * last.abs(), "{cost} {last}");
                last = cost;
            }
        }
    }

    #[test]
    fn equal_paint_on_all_sources_changes_nothing() {
        let (data, _) = problem(20, 30, 1);
        let [plain, painted] = [0.0, 0.1].map(|step| Factor::from_fn(20, 30, |f, t| 1.0 - step * (f * t % 9) as f32));
        let [plain, painted] = [plain, painted].map(|weight| {
            let weights = [weight.clone(), weight];
            let mut plca = Plca::new(&data, &weights, 3, &mut Random::new(2));
            (0..20).for_each(|_| plca.step());
            plca.models()[0].to_array::<f64>()
        });
        assert!((&plain - painted).iter().all(|error| error.abs() < 2e-3 * plain.mean().unwrap()));
    }
}
