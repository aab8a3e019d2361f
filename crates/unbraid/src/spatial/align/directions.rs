//! Where the sources are: the delay and gain of each one's direct sound at each microphone.
//!
//! No array geometry is needed. Gains tell the sources apart for coincident microphones, and delays for spaced ones.

use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rayon::prelude::*;

use super::{Steering, Table};
use crate::simd::{Cholesky, Complex, ComplexLanes, LANES, Matrix, ln, vectorised};

/// How much the directions count beside the votes of other bins.
const WEIGHT: f32 = 3.0;

/// The direct sound of one source at one microphone: `gain exp(-2 pi i frequency delay)`.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub gain: f32,
    /// In seconds after the first microphone.
    pub delay: f32,
}

/// The paths `d_j[m]` in the order (source, microphone). Each source's gains have unit norm.
#[derive(Clone)]
pub(crate) struct Directions(pub(super) Vec<Path>);

impl Directions {
    /// For each band, the log-likelihood that output n is source j: `-ln a_n^H R_j^-1 a_n`, with `R_j = C + 2 d_j d_j^H`.
    ///
    /// C, the mean of `a a^H` over nearby bins and all outputs, stands for the reverberation. Whitening by it makes the
    /// tiny phase differences of a compact array count at low frequencies.
    pub(super) fn evidence(&self, steering: &Steering) -> Vec<Table> {
        let (m, vectors) = (steering.channels, &steering.vectors);
        let spreads: Vec<_> = vectors.par_iter().map(|a| vectorised!(simd => spread(simd, m, a))).collect();
        let reach = vectors.len().div_ceil(128);
        let of_band = |(index, (a, d)): (usize, (&Vec<ComplexLanes>, Vec<ComplexLanes>))| {
            let around = &spreads[index.saturating_sub(reach)..spreads.len().min(index + reach + 1)];
            let entry = |i| around.iter().map(|spread| spread[i]).sum::<Complex32>() / around.len() as f32;
            let c: Vec<_> = (0..m * m).map(|i| ComplexLanes::splat(entry(i))).collect();
            vectorised!(simd, CAP = m => evidence::<_, CAP>(simd, m, a, &d, &c))
        };
        vectors.par_iter().zip(self.vectors(vectors.len(), steering.spacing)).enumerate().map(of_band).collect()
    }

    /// `d_j[m]` in each of the first `bands` bands.
    fn vectors(&self, bands: usize, spacing: f32) -> Vec<Vec<ComplexLanes>> {
        let first = |path: &Path| {
            ComplexLanes::from_fn(|lane| Complex32::from_polar(path.gain, -TAU * spacing * path.delay * lane as f32))
        };
        let step = |path: &Path| ComplexLanes::splat(Complex32::cis(-TAU * spacing * path.delay * LANES as f32));
        let (mut current, steps): (Vec<_>, Vec<_>) = self.0.iter().map(|path| (first(path), step(path))).unzip();
        let next = |_| {
            let band = current.clone();
            vectorised!(simd => {
                for (value, step) in current.iter_mut().zip(&steps) {
                    value.store(value.load(simd) * step.load(simd));
                }
            });
            band
        };
        (0..bands).map(next).collect()
    }

    /// `|d_j^H a_n|²` in each band.
    pub(super) fn likeness(&self, steering: &Steering) -> Vec<Table> {
        let (m, vectors) = (steering.channels, &steering.vectors);
        let of_band = |(a, d): (&Vec<ComplexLanes>, Vec<ComplexLanes>)| vectorised!(simd => likeness(simd, m, a, &d));
        vectors.iter().zip(self.vectors(vectors.len(), steering.spacing)).map(of_band).collect()
    }
}

#[simd]
fn likeness<S: Simd>(simd: S, m: usize, a: &[ComplexLanes], d: &[ComplexLanes]) -> Table {
    let mut table = Table::zeros(a.len() / m);
    for (output, a) in a.chunks_exact(m).enumerate() {
        for (source, d) in d.chunks_exact(m).enumerate() {
            let mut sum = Complex::splat(simd, 0.0);
            for (a, d) in a.iter().zip(d) {
                sum = sum.plus(a.load(simd), d.load(simd).conj());
            }
            table[(output, source)].store(sum.power());
        }
    }
    table
}

/// The mean of `a_n a_n^H` over a band's bins and outputs, row by row.
#[simd]
fn spread<S: Simd>(simd: S, m: usize, a: &[ComplexLanes]) -> Vec<Complex32> {
    let mut spread = Vec::with_capacity(m * m);
    for (i, j) in ndarray::indices((m, m)) {
        let mut sum = Complex::splat(simd, 0.0);
        for a in a.chunks_exact(m) {
            sum = sum.plus(a[i].load(simd), a[j].load(simd).conj());
        }
        let loading = if i == j { 2e-3 / m as f32 } else { 0.0 };
        spread.push(Complex32::new(sum.re.reduce_sum(), sum.im.reduce_sum()) / (a.len() / m * LANES) as f32 + loading);
    }
    spread
}

/// By Sherman and Morrison, `a^H R^-1 a = |a'|² - |d'^H a'|² / (1/2 + |d'|²)`, where primes mark vectors whitened by C.
#[simd]
fn evidence<S: Simd, const CAP: usize>(
    simd: S,
    m: usize,
    a: &[ComplexLanes],
    d: &[ComplexLanes],
    c: &[ComplexLanes],
) -> Table {
    let c = Matrix::<S, CAP>::load(simd, m, c);
    let (whitening, sources) = (Cholesky::new(c), a.len() / m);
    let mut whitened = Vec::with_capacity(2 * sources);
    for stored in a.chunks_exact(m).chain(d.chunks_exact(m)) {
        let mut vector = c[0];
        for i in 0..c.size() {
            vector[i] = stored[i].load(simd);
        }
        whitened.push(whitening.forward(vector));
    }
    let ((a, d), mut table) = (whitened.split_at(sources), Table::zeros(sources));
    for (n, j) in ndarray::indices((sources, sources)) {
        let along = c.inner(&d[j], &a[n]).power() / (c.inner(&d[j], &d[j]).re + 0.5);
        table[(n, j)].store(ln((c.inner(&a[n], &a[n]).re - along).max(1e-6)) * -WEIGHT);
    }
    table
}
