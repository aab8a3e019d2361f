//! The source model of FastMNMF2 (Sekiguchi, Bando, Nugraha, Yoshii and Kawahara 2020).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{GaussianTerm, SourceModel, Visit, gaussian_upper, sum_of_terms};
use crate::signal::Tile;
use crate::simd::{ComplexLanes, LANES, Lanes, MAX_CHANNELS, Vector, dot, in_groups, vectorised};
use crate::spatial::variances::Ready;
use crate::spatial::{Band, Bases, Rows, Variances};

/// The least g. Its product with the least r is still a normal `f32`.
pub(crate) const LEAST_WEIGHT: f32 = 1e-7;

/// One matrix for each bin makes the covariances of all sources diagonal. Output m is then Gaussian with variance
/// `v_mft = sum_n g_nm r_nft`, so `phi = 1 / v`. The updates come in the order b, h, g, with `e = 1/2` and
/// ```text
/// U_n = sum_m g_nm P_m / v_m²        L_n = sum_m g_nm / v_m
/// ```
#[derive(Clone)]
pub(crate) struct Diagonal {
    pub variances: Variances,
    /// g, as a row for each source.
    pub weights: Vec<Vec<f32>>,
    /// Whether g stays as it is.
    pub held: bool,
}

impl Diagonal {
    /// The published start, in which the sources take the outputs in turn.
    pub fn circular(variances: Variances, channels: usize) -> Self {
        let period = channels.min(variances.sources());
        let row = |n: usize| (0..channels).map(|m| if n % period == m % period { 1.0 } else { 0.01 }).collect();
        Self { weights: (0..variances.sources()).map(row).collect(), variances, held: false }
    }

    /// Writes r, and `1 / v`.
    fn precisions(&self, bases: &Bases, scales: &mut [Lanes], precisions: &mut [Lanes]) {
        self.variances.model(bases, scales);
        let entry = |m: usize, n: usize| self.weights[n][m];
        vectorised!(simd => combine::<_, true>(simd, &entry, scales, self.variances.sources(), precisions));
    }

    /// The multichannel Wiener filter: each source at a microphone, `sum_m a_m (g_nm r_n / v_m) y_m`.
    pub fn project(&self, band: &Band, bases: &Bases, mic: &[f32], rows: &mut Rows) -> Tile {
        let (frames, gains) = (band.frames(), band.gains_at(mic));
        let mut images = Tile::zeros(self.variances.sources(), band.bins(), frames);
        let [scales, precisions] = rows.take([images.values.len(), band.outputs.values.len()]);
        self.precisions(bases, scales, precisions);
        for (n, m) in ndarray::indices((images.channels, band.channels())) {
            let (scales, precisions) = (&scales[n * frames..][..frames], &precisions[m * frames..][..frames]);
            let gain = ComplexLanes::from_fn(|lane| gains[m].get(lane) * self.weights[n][m]);
            vectorised!(simd => {
                for (t, (image, y)) in images.row_mut(n).iter_mut().zip(band.outputs.row(m)).enumerate() {
                    let share = y.load(simd) * (scales[t].load(simd) * precisions[t].load(simd));
                    image.store(image.load(simd).plus(gain.load(simd), share));
                }
            });
        }
        images
    }
}

impl SourceModel for Diagonal {
    type Local = Bases;

    fn passes(&self) -> usize {
        2 - usize::from(self.held)
    }

    fn sums_length(&self, pass: usize) -> usize {
        if pass == 0 { self.variances.activation_sums() } else { 2 * self.weights.len() * self.weights[0].len() }
    }

    fn weights(&self, band: &Band, bases: &Bases, weights: &mut [Lanes], rows: &mut Rows) {
        let [scales] = rows.take([self.variances.sources() * band.frames()]);
        self.precisions(bases, scales, weights);
    }

    fn observe(
        &self,
        pass: usize,
        Visit { band, mut weights }: Visit,
        bases: &mut Bases,
        sums: &mut [Lanes],
        rows: &mut Rows,
    ) {
        let (sources, channels, frames) = (self.variances.sources(), band.sources, band.frames());
        let (outputs, scales) = (channels * frames, sources * frames);
        let [powers, precisions, misfits, upper, lower, room] =
            rows.take([outputs, outputs, outputs, scales, scales, self.variances.room()]);
        band.powers(powers);
        for step in 0..2 {
            let precisions = weights.take().filter(|_| pass == 0).unwrap_or_else(|| {
                self.precisions(bases, upper, precisions);
                precisions
            });
            gaussian_upper(powers, precisions, misfits);
            if pass == 1 {
                let sums = sums.as_chunks_mut().0;
                return vectorised!(simd => add_for_weights(simd, band, upper, [misfits, precisions], sums));
            }
            let entry = |n: usize, m: usize| self.weights[n][m];
            vectorised!(simd => combine::<_, false>(simd, &entry, misfits, channels, upper));
            vectorised!(simd => combine::<_, false>(simd, &entry, precisions, channels, lower));
            let terms = &Ready { terms: [upper, lower], first: 0, band };
            if step == 0 {
                self.variances.groups().for_each(|group| self.variances.update_bases(group, bases, terms, 0.5, room));
            } else {
                self.variances.add_for_activations(0..sources, bases, terms, sums);
            }
        }
    }

    fn finish(&mut self, pass: usize, sums: &[Lanes]) {
        if pass == 0 {
            return self.variances.update_activations(sums, 0.5);
        }
        let rows = self.weights.iter_mut().zip(&mut self.variances.activations);
        for ((weights, activations), sums) in
            rows.zip(sums.as_chunks().0.chunks_exact(sums.len() / 2 / self.variances.ranks.len()))
        {
            for (weight, [upper, lower]) in weights.iter_mut().zip(sums) {
                *weight *= (upper.total(LANES) / lower.total(LANES).max(f64::MIN_POSITIVE)).sqrt() as f32;
            }
            let total = weights.iter().sum::<f32>().max(LEAST_WEIGHT);
            weights.iter_mut().for_each(|weight| *weight = (*weight / total).max(LEAST_WEIGHT));
            activations.iter_mut().flat_map(|run| run.iter_mut()).for_each(|h| *h *= total);
        }
    }

    fn cost(&self, visit: Visit, bases: &Bases, rows: &mut [Rows; 2]) -> f64 {
        sum_of_terms(self, visit, bases, rows, GaussianTerm)
    }
}

/// Sets row i of `out` to `sum_j entry(i, j) rows_j`, or to its reciprocal. There are `count` rows.
#[simd]
fn combine<S: Simd, const INVERT: bool>(
    simd: S,
    entry: &dyn Fn(usize, usize) -> f32,
    rows: &[Lanes],
    count: usize,
    out: &mut [Lanes],
) {
    let frames = rows.len() / count;
    for (i, out) in out.chunks_exact_mut(frames).enumerate() {
        let mut entries = [0.0; MAX_CHANNELS];
        (0..count).for_each(|j| entries[j] = entry(i, j));
        in_groups!(S, frames, |t, GROUP| {
            let mut sums = [Vector::splat(simd, 0.0); GROUP];
            for j in 0..count {
                let row = &rows[j * frames + t..][..GROUP];
                for g in 0..GROUP {
                    sums[g] = row[g].load(simd).mul_add(entries[j], sums[g]);
                }
            }
            for (out, sum) in out[t..][..GROUP].iter_mut().zip(sums) {
                out.store(if INVERT { sum.recip() } else { sum });
            }
        });
    }
}

/// Adds `[sum_t r_n P_m / v_m², sum_t r_n / v_m]` in the order (n, m).
#[simd]
fn add_for_weights<S: Simd>(simd: S, band: &Band, scales: &[Lanes], terms: [&[Lanes]; 2], sums: &mut [[Lanes; 2]]) {
    let frames = band.frames();
    for (scales, sums) in scales.chunks_exact(frames).zip(sums.chunks_exact_mut(band.sources)) {
        for (m, sums) in sums.iter_mut().enumerate() {
            for (sum, terms) in sums.iter_mut().zip(terms) {
                let total: Lanes = Lanes::of(dot(simd, scales, &terms[m * frames..][..frames]));
                sum.add_product(total.first(simd, band.bins()), 1.0);
            }
        }
    }
}
