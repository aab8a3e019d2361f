//! A mixture of complex angular central Gaussians in each bin (Ito, Araki and Nakatani 2016), for any number of sources.
//!
//! One source is taken to rule each point, with a covariance `B_n` times a free variance. Expectation-maximisation gives
//! ```text
//! q_nt = x_t^H B_n^-1 x_t        γ_nt ∝ prior_nt / (det B_n q_nt^M)        B_n ∝ sum_t γ_nt x_t x_t^H / q_nt
//! ```
//! Whitening x changes none of that, and keeps the sums regular in `f32`.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::full_rank::{Field, widen};
use super::{Band, Covariances, Outputs, Places, spare};
use crate::signal::Tile;
use crate::simd::{Cholesky, ComplexLanes, LANES, Lanes, Matrix, Vector, exp, ln, power, size, vectorised};

/// The share of each covariance that is spread over all directions.
const LOADING: f32 = 1e-4;
/// What each source's γ is raised by in the filter. The source that rules a point is seldom alone there.
const LEAST_SHARE: f32 = 0.003;

/// The mixture in one band.
pub(crate) struct Angular {
    /// Its outputs are white.
    band: Band,
    /// γ, as a row of frames for each source.
    pub shares: Vec<Lanes>,
    /// q, likewise.
    distances: Vec<Lanes>,
    /// `B_n` row by row, with a determinant of one.
    shapes: Vec<ComplexLanes>,
}

impl Angular {
    /// Begins with these γ on a fresh band.
    pub fn new(mut band: Band, shares: Vec<Lanes>) -> Self {
        let (m, frames) = (band.channels(), band.frames());
        let mut distances = vec![Lanes::<f32>::default(); shares.len()];
        spare::settle(&mut band, 0);
        band.sources = m;
        for row in distances.chunks_exact_mut(frames) {
            row.fill(Lanes::splat(1e-6));
            vectorised!(simd => add_powers(simd, &band.outputs, row));
        }
        Self { shapes: vec![ComplexLanes::default(); shares.len() / frames * m * m], band, shares, distances }
    }

    pub fn sources(&self) -> usize {
        self.shares.len() / self.frames()
    }

    pub fn frames(&self) -> usize {
        self.band.frames()
    }

    pub fn bins(&self) -> usize {
        self.band.bins()
    }

    /// Updates B, and then γ with this prior, which is laid out like it.
    pub fn step(&mut self, prior: &[Lanes]) {
        let (m, frames) = (self.band.channels(), self.frames());
        let (mut v, mut weights) = (Covariances::new(m, m), vec![Lanes::default(); m * frames]);
        // The covariances come M at a time.
        for first in (0..self.sources()).step_by(m) {
            let count = m.min(self.sources() - first);
            vectorised!(simd => {
                for (n, weights) in weights.chunks_exact_mut(frames).take(count).enumerate() {
                    let (shares, distances) = (&self.shares[(first + n) * frames..], &self.distances[(first + n) * frames..]);
                    for ((weight, share), q) in weights.iter_mut().zip(shares).zip(distances) {
                        weight.store(share.load(simd).max(1e-9) / q.load(simd));
                    }
                }
            });
            v = if count < m { Covariances::new(m, count - 1) } else { v };
            v.measure(&self.band, &weights);
            for n in 0..count {
                let shape = &mut self.shapes[(first + n) * m * m..][..m * m];
                let distances = &mut self.distances[(first + n) * frames..][..frames];
                vectorised!(simd, CAP = m => measure::<_, CAP>(simd, &self.band, &v, n, shape, distances));
            }
        }
        vectorised!(simd => share(simd, frames, m as f32, &self.distances, prior, &mut self.shares));
    }

    /// Each source's mean γ in each bin, as a prior.
    pub fn mean_shares(&self, prior: &mut [Lanes]) {
        for (prior, shares) in prior.chunks_exact_mut(self.frames()).zip(self.shares.chunks_exact(self.frames())) {
            let mut mean = Lanes::splat(1e-3);
            vectorised!(simd => shares.iter().for_each(|share| mean.add_product(share.load(simd), 1.0 / shares.len() as f32)));
            prior.fill(mean);
        }
    }

    /// What alignment needs. A source's direction is the one in which its covariance most exceeds the mixture's.
    pub fn outputs(&self) -> Outputs {
        let (m, frames, mixing) = (self.band.channels(), self.frames(), self.band.mixing());
        let mut vectors = vec![ComplexLanes::default(); self.sources() * m];
        for (shape, vector) in self.shapes.chunks_exact(m * m).zip(vectors.chunks_exact_mut(m)) {
            vectorised!(simd, CAP = m => direction::<_, CAP>(simd, shape, &mixing, vector));
        }
        let (mut powers, mut total) = (self.shares.clone(), vec![Lanes::<f32>::splat(1e-9); frames]);
        vectorised!(simd => {
            add_powers(simd, &self.band.outputs, &mut total);
            for (own, total) in powers.iter_mut().zip(total.iter().cycle()) {
                own.store(own.load(simd) * total.load(simd));
            }
        });
        Outputs { powers, vectors, level: self.band.level, sources: self.sources(), bins: self.bins() }
    }

    /// In each bin, moves source n to the place `places[lane][n]`. B follows in the next step.
    pub fn permute(&mut self, places: &Places) {
        let (frames, sources) = (self.frames(), self.sources());
        for rows in [&mut self.shares, &mut self.distances] {
            let old = std::mem::replace(rows, vec![Lanes::default(); sources * frames]);
            for (n, place) in ndarray::indices((sources, sources)) {
                let moves = Lanes::from_fn(|lane| f32::from(places[lane][n] == place));
                let pairs = rows[place * frames..][..frames].iter_mut().zip(&old[n * frames..]);
                vectorised!(simd => pairs.for_each(|(to, from)| to.add_product(from.load(simd), moves.load(simd))));
            }
        }
    }

    /// Each source at a microphone, by the multichannel Wiener filter with the variances `γ q`.
    pub fn filter(&self, mic: &[f32]) -> Tile {
        let m = self.band.channels();
        let entry =
            |n: usize, i: usize, j: usize, lane: usize| widen(self.shapes[(n * m + i) * m + j].get(lane % LANES));
        let mut scales = self.shares.clone();
        vectorised!(simd => {
            for (scale, q) in scales.iter_mut().zip(&self.distances) {
                scale.store((scale.load(simd) + LEAST_SHARE) * q.load(simd));
            }
        });
        Field::from_fn(&self.band, self.sources(), entry).filter(&self.band.outputs, &scales, &self.band.gains_at(mic))
    }
}

/// Adds `||x_t||²` to each frame.
#[inline(always)]
fn add_powers<S: Simd>(simd: S, x: &Tile, totals: &mut [Lanes]) {
    for channel in 0..x.channels {
        for (total, value) in totals.iter_mut().zip(x.row(channel)) {
            total.add_product(value.load(simd).power(), 1.0);
        }
    }
}

/// Stores covariance n with a determinant of one, and q under it.
#[simd]
fn measure<S: Simd, const CAP: usize>(
    simd: S,
    band: &Band,
    v: &Covariances,
    n: usize,
    shape: &mut [ComplexLanes],
    distances: &mut [Lanes],
) {
    let (m, mut b) = (size::<CAP>(band.channels()), v.of::<S, CAP>(simd, n));
    let mut trace = Vector::splat(simd, 0.0);
    for i in 0..m {
        trace += b[i][i].re;
    }
    for i in 0..m {
        for j in 0..m {
            b[i][j] = b[i][j] * trace.recip();
        }
        b[i][i].re += LOADING / m as f32;
    }
    let (factor, w) = (Cholesky::new(b), Matrix::<S, CAP>::load(simd, m, &band.demixing));
    let (lower, mut log_det, mut floor) = (factor.lower(), Vector::splat(simd, 0.0), Vector::splat(simd, 1e-9));
    for i in 0..m {
        let column = factor.forward(w.column(i));
        (log_det, floor) =
            (log_det + ln(lower[i][i].re), b.inner(&column, &column).re.mul_add(band.floor.load(simd), floor));
    }
    let (volume, mut x) = (exp(log_det * (2.0 / m as f32)), b[0]);
    for (t, q) in distances.iter_mut().enumerate() {
        for i in 0..m {
            x[i] = band.outputs.values[i * band.frames() + t].load(simd);
        }
        let (z, mut sum) = (factor.forward(x), floor);
        for i in 0..m {
            sum += z[i].power();
        }
        q.store(sum * volume);
    }
    for i in 0..m {
        for j in 0..m {
            shape[i * m + j].store(b[i][j] * volume.recip());
        }
    }
}

/// `γ ∝ prior / q^exponent`
#[simd]
fn share<S: Simd>(simd: S, frames: usize, exponent: f32, distances: &[Lanes], prior: &[Lanes], shares: &mut [Lanes]) {
    for t in 0..frames {
        let (mut least, mut total) = (distances[t].load(simd), Vector::splat(simd, 0.0));
        for i in (t..shares.len()).step_by(frames) {
            least = least.min(distances[i].load(simd));
        }
        for i in (t..shares.len()).step_by(frames) {
            shares[i].store(power(least / distances[i].load(simd), exponent.into()) * prior[i].load(simd));
            total += shares[i].load(simd);
        }
        for i in (t..shares.len()).step_by(frames) {
            shares[i].store(shares[i].load(simd) / total);
        }
    }
}

/// The leading eigenvector of B, taken back to the microphones and scaled to unit norm.
#[simd]
fn direction<S: Simd, const CAP: usize>(
    simd: S,
    shape: &[ComplexLanes],
    mixing: &[ComplexLanes],
    out: &mut [ComplexLanes],
) {
    let (values, vectors) = Matrix::<S, CAP>::load(simd, out.len(), shape).eigen();
    let (mut most, mut leading) = (values[0], vectors[0]);
    for n in 1..vectors.size() {
        for i in 0..vectors.size() {
            leading[i] = vectors[n][i].or(leading[i], values[n].simd_gt(most));
        }
        most = most.max(values[n]);
    }
    let vector = Matrix::<S, CAP>::load(simd, out.len(), mixing).apply(&leading);
    let scale = (vectors.inner(&vector, &vector).re + f32::MIN_POSITIVE).sqrt().recip();
    for i in 0..vectors.size() {
        out[i].store(vector[i] * scale);
    }
}
