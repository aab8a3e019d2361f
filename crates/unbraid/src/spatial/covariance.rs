//! The weighted covariances that every demixing rule works from.
//!
//! They are sums over the current outputs `y = W x`, not over x. Those matrices are close to diagonal once the sources
//! begin to part, so `f32` is enough where covariances of x would need `f64`. A rule then starts from the identity, and
//! its result is a left factor of W.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Band;
use crate::signal::Tile;
use crate::simd::{Complex, ComplexLanes, Lanes, Matrix, Vector, in_groups, size, vectorised};

/// Frames are summed in runs of this many. One long sum would round a steady sound the same way at every step.
const RUN: usize = 128;

/// The diagonal of `V_n` is raised by this share, which is more than the sums' rounding error, so that `V_n` stays
/// positive definite when channels are copies of each other. That shortens steps in such bins. It moves no fixed point
/// but for the scale of W, since those depend on the entries off the diagonal alone.
fn damping(frames: usize) -> f32 {
    8.0 * f32::EPSILON * (frames as f32).sqrt()
}

/// `V_n = mean_t phi_nt (y_t y_t^H + eps W W^H)` for every source n, in one tile. If there is a background,
/// its covariance follows, with `phi = 1`.
pub(crate) struct Covariances {
    /// Entry (i, j) of `V_n` for `j <= i`, at `(i (i + 1) / 2 + j) M + n`. Then as much room for one run's sums.
    entries: Vec<ComplexLanes>,
    channels: usize,
    sources: usize,
}

impl Covariances {
    pub fn new(channels: usize, sources: usize) -> Self {
        Self { entries: vec![ComplexLanes::default(); channels * channels * (channels + 1)], channels, sources }
    }

    pub fn channels(&self) -> usize {
        self.channels
    }

    pub fn sources(&self) -> usize {
        self.sources
    }

    /// `weights` holds phi, as a row of frames for each output. The background's rows are ones.
    pub fn measure(&mut self, band: &Band, weights: &[Lanes]) {
        let (count, entries) = (self.channels.min(self.sources + 1), &mut self.entries);
        vectorised!(simd, CAP = self.channels => measure::<_, CAP>(simd, band, weights, count, entries));
    }

    /// Takes `V_n`, which was summed over about so many frames, from its lower triangle.
    #[inline(always)]
    pub fn set<S: Simd, const CAP: usize>(&mut self, n: usize, v: &Matrix<S, CAP>, frames: usize) {
        let m = v.size();
        for i in 0..m {
            for j in 0..=i {
                let value = if i == j { Complex::real(v[i][i].re * (1.0 + damping(frames))) } else { v[i][j] };
                self.entries[(i * (i + 1) / 2 + j) * m + n].store(value);
            }
        }
    }

    /// `V_n`
    #[inline(always)]
    pub fn of<S: Simd, const CAP: usize>(&self, simd: S, n: usize) -> Matrix<S, CAP> {
        let m = size::<CAP>(self.channels);
        let mut v = Matrix::zeros(simd, m);
        for i in 0..m {
            for j in 0..=i {
                v[i][j] = self.entries[(i * (i + 1) / 2 + j) * m + n].load(simd);
                v[j][i] = v[i][j].conj();
            }
        }
        v
    }
}

#[simd]
fn measure<S: Simd, const CAP: usize>(
    simd: S,
    band: &Band,
    weights: &[Lanes],
    count: usize,
    entries: &mut [ComplexLanes],
) {
    let Band { outputs: y, demixing, floor, .. } = band;
    let (m, frames) = (size::<CAP>(y.channels), y.frames);
    // All rows of the background are alike, but small sizes gain more from unrolling.
    let count = size::<CAP>(count);
    let (entries, of_run) = entries[..m * m * (m + 1)].split_at_mut(m * m * (m + 1) / 2);
    entries.fill(ComplexLanes::default());
    let mut totals = [Vector::splat(simd, 0.0); CAP];
    for start in (0..frames).step_by(RUN) {
        of_run.fill(ComplexLanes::default());
        let length = RUN.min(frames - start);
        if const { CAP > 4 } {
            // The entries leave the nearest cache, so each visit takes eight frames on any processor.
            in_groups!(S, length, [8] else [8], |t, GROUP| {
                add_frames::<S, CAP, GROUP>(simd, y, weights, count, start + t, &mut totals, of_run)
            });
        } else {
            in_groups!(S, length, |t, GROUP| {
                add_frames::<S, CAP, GROUP>(simd, y, weights, count, start + t, &mut totals, of_run)
            });
        }
        for (entry, part) in entries.iter_mut().zip(&*of_run) {
            entry.store(entry.load(simd) + part.load(simd));
        }
    }

    let w = Matrix::<S, CAP>::load(simd, m, demixing);
    let (mean, raised) = (Vector::splat(simd, 1.0 / frames as f32), 1.0 + damping(frames));
    for i in 0..m {
        for j in 0..i + 1 {
            let noise = w.inner(&w[j], &w[i]) * floor.load(simd);
            for n in 0..count {
                let entry = &mut entries[(i * (i + 1) / 2 + j) * m + n];
                let value = (entry.load(simd) + noise * totals[n]) * mean;
                entry.store(if i == j { Complex::real(value.re * raised) } else { value });
            }
        }
    }
}

/// Adds `phi_nt y_it conj(y_jt)` to the entries, and `phi_nt` to `totals`, for a group of frames from `t` on.
#[inline(always)]
fn add_frames<S: Simd, const CAP: usize, const GROUP: usize>(
    simd: S,
    y: &Tile,
    weights: &[Lanes],
    count: usize,
    t: usize,
    totals: &mut [Vector<S>; CAP],
    entries: &mut [ComplexLanes],
) {
    let m = size::<CAP>(y.channels);
    let mut phi = [&weights[..GROUP].as_chunks::<GROUP>().0[0]; CAP];
    let mut rows = [&y.values[..GROUP].as_chunks::<GROUP>().0[0]; CAP];
    for n in 0..m {
        rows[n] = y.values[n * y.frames + t..].first_chunk().expect("a whole group");
    }
    for n in 0..count {
        phi[n] = weights[n * y.frames + t..].first_chunk().expect("a whole group");
        for g in 0..GROUP {
            totals[n] += phi[n][g].load(simd);
        }
    }
    let mut products = [Complex::splat(simd, 0.0); GROUP];
    for i in 0..m {
        let entries = &mut entries[i * (i + 1) / 2 * m..][..(i + 1) * m];
        for j in 0..i {
            for g in 0..GROUP {
                products[g] = rows[i][g].load(simd) * rows[j][g].load(simd).conj();
            }
            let entries = &mut entries[j * m..][..count];
            // Products that do not fit in the registers are loaded once for two sources.
            in_groups!(S, count, [] else [2], |n, SOURCES| {
                add_weighted::<S, GROUP, SOURCES>(simd, &products, &phi[n..], &mut entries[n..])
            });
        }
        for g in 0..GROUP {
            products[g].re = rows[i][g].load(simd).power();
        }
        for (entry, phi) in entries[i * m..][..count].iter_mut().zip(&phi) {
            let mut sum = entry.re.load(simd);
            for g in 0..GROUP {
                sum = products[g].re.mul_add(phi[g].load(simd), sum);
            }
            entry.re.store(sum);
        }
    }
}

/// Adds `sum_g phi_ng products_g` to the entries of the first few sources n.
#[inline(always)]
fn add_weighted<S: Simd, const GROUP: usize, const SOURCES: usize>(
    simd: S,
    products: &[Complex<S>; GROUP],
    phi: &[&[Lanes; GROUP]],
    entries: &mut [ComplexLanes],
) {
    let mut sums = [products[0]; SOURCES];
    for n in 0..SOURCES {
        sums[n] = entries[n].load(simd);
    }
    for g in 0..GROUP {
        for n in 0..SOURCES {
            sums[n] = sums[n].plus_scaled(products[g], phi[n][g].load(simd));
        }
    }
    for n in 0..SOURCES {
        entries[n].store(sums[n]);
    }
}
