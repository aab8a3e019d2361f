//! Covariance models, for any number of sources: `x_ft` is Gaussian with covariance `R_ft = sum_n r_nft G_nf + σ_f² I`.
//!
//! R can span more decades than `f32` resolves, so its algebra is in `f64`, half a band at a time.

mod em;
mod riccati;
mod sawada;
mod scan;

use fearless_simd::prelude::*;
use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

pub(crate) use self::em::Em;
use self::scan::Want;
use super::{Band, Bases, Rows, Variances};
use crate::Result;
use crate::context::Stage;
use crate::signal::{Tile, Tiles};
use crate::simd::{ComplexLanes, LANES, Lanes, vectorised};

/// Bins in half a band.
const HALF: usize = LANES / 2;

/// The spatial part of the model in one band, whose outputs must be the mixture times one gain, as at its start.
#[derive(Clone)]
pub(crate) struct Field {
    /// For each half of the band, `G_n` row by row, source after source.
    covariances: [Vec<ComplexLanes<f64>>; 2],
    /// `σ²`
    noise: Lanes,
    /// See [`Band::floor`].
    floor: Lanes,
    channels: usize,
}

impl Field {
    /// `G_n = (a_n a_n^H + spread ||a_n||² I / M) / (1 + spread)`, for vectors in the order (source, microphone).
    pub fn along(band: &Band, vectors: &[ComplexLanes], spread: f64) -> Self {
        let m = band.channels();
        let entry = |n: usize, i: usize, j: usize, lane: usize| {
            let a = |i: usize| widen(vectors[n * m + i].get(lane));
            let diagonal = if i == j { spread * (0..m).map(|k| a(k).norm_sqr()).sum::<f64>() / m as f64 } else { 0.0 };
            (a(i) * a(j).conj() + diagonal) / (1.0 + spread)
        };
        Self::from_fn(band, vectors.len() / m, entry)
    }

    /// From the entry (source, row, column, lane).
    pub fn from_fn(band: &Band, sources: usize, entry: impl Fn(usize, usize, usize, usize) -> Complex64) -> Self {
        let m = band.channels();
        let of_half = |half: usize| {
            let lanes = |(n, i, j)| {
                let values: [Complex64; HALF] = std::array::from_fn(|lane| entry(n, i, j, half * HALF + lane));
                ComplexLanes { re: Lanes::from_fn(|lane| values[lane].re), im: Lanes::from_fn(|lane| values[lane].im) }
            };
            ndarray::indices((sources, m, m)).into_iter().map(lanes).collect()
        };
        let floor = Lanes::from_fn(|lane| band.floor[lane] * band.gain() * band.gain());
        Self { covariances: [0, 1].map(of_half), noise: Lanes::default(), floor, channels: m }
    }

    pub fn sources(&self) -> usize {
        self.covariances[0].len() / (self.channels * self.channels)
    }

    /// `G_n[i, j]` in one bin.
    pub fn entry(&self, n: usize, i: usize, j: usize, lane: usize) -> Complex64 {
        let entry = &self.covariances[lane / HALF][(n * self.channels + i) * self.channels + j];
        Complex64::new(entry.re[lane % HALF], entry.im[lane % HALF])
    }

    /// `tr G_n`
    pub fn trace(&self, n: usize) -> Lanes {
        Lanes::from_fn(|lane| (0..self.channels).map(|i| self.entry(n, i, i, lane).re).sum::<f64>() as f32)
    }

    /// Divides `G_n` by a number for each bin.
    pub fn divide(&mut self, n: usize, divisors: &Lanes) {
        let size = self.channels * self.channels;
        vectorised!(simd => {
            for (half, entries) in self.covariances.iter_mut().enumerate() {
                for entry in &mut entries[n * size..][..size] {
                    entry.store(entry.load(simd).scaled(divisors.half(simd, half).recip()));
                }
            }
        });
    }

    /// Writes `U_n = tr(R^-1 X R^-1 G_n)` and `L_n = tr(R^-1 G_n)`, for the variances r in `scales`.
    pub fn terms(&self, x: &Tile, scales: &[Lanes], [upper, lower]: [&mut [Lanes]; 2]) {
        for half in 0..2 {
            self.scan(x, scales, half, Want::Terms { upper, lower });
        }
    }

    /// The multichannel Wiener filter: `r_n G_n R^-1 x` at a microphone that hears each channel of x with these gains.
    pub fn filter(&self, x: &Tile, scales: &[Lanes], gains: &[ComplexLanes]) -> Tile {
        let (m, mut images) = (self.channels, Tile::zeros(self.sources(), x.bins, x.frames));
        for half in 0..2 {
            let mut rows = vec![ComplexLanes::<f64>::default(); images.channels * m];
            vectorised!(simd => {
                for (n, i, j) in ndarray::indices((images.channels, m, m)) {
                    let entry = self.covariances[half][(n * m + i) * m + j].load(simd);
                    let sum = rows[n * m + j].load(simd).plus(gains[i].half(simd, half), entry);
                    rows[n * m + j].store(sum);
                }
            });
            self.scan(x, scales, half, Want::Images { rows: &rows, images: &mut images });
        }
        images
    }

    /// `sum tr(R^-1 X) + ln det R`
    pub fn cost(&self, x: &Tile, scales: &[Lanes]) -> f64 {
        let of_half = |half: usize| {
            let mut sum = Lanes::default();
            self.scan(x, scales, half, Want::Cost(&mut sum));
            sum.total(x.bins.saturating_sub(half * HALF).min(HALF))
        };
        of_half(0) + of_half(1)
    }
}

pub(super) fn widen(value: Complex32) -> Complex64 {
    Complex64::new(value.re.into(), value.im.into())
}

/// Multichannel NMF: a covariance model with low-rank variances.
#[derive(Clone)]
pub(crate) struct FullRank {
    pub bands: Vec<Band>,
    /// One for each band.
    pub locals: Vec<(Bases, Field)>,
    pub variances: Variances,
}

impl FullRank {
    /// A result for each band, from its field and its variances.
    fn map<T: Send>(&self, of: impl Fn(&Band, &Field, &[Lanes]) -> T + Sync) -> Vec<T> {
        let of_band = |rows: &mut Rows, (band, (bases, field)): (&Band, &(Bases, Field))| {
            let [scales] = rows.take([self.variances.sources() * band.frames()]);
            self.variances.model(bases, scales);
            of(band, field, scales)
        };
        self.bands.par_iter().zip(&self.locals).map_init(Rows::default, of_band).collect()
    }

    /// The negative log-likelihood of the mixture at its own level, less a constant.
    pub fn cost(&self, stage: &Stage) -> Result<f64> {
        let of_band = |band: &Band, field: &Field, scales: &[Lanes]| {
            let values = (band.bins() * band.outputs.values.len()) as f64;
            stage.check().map(|()| field.cost(&band.outputs, scales) - 2.0 * values * f64::from(band.gain()).ln())
        };
        self.map(of_band).into_iter().sum()
    }

    /// Each source at a microphone. They add up to it, less the share of the noise if the model has one.
    pub fn images(&self, mic: &[f32]) -> Tiles {
        Tiles(self.map(|band, field, scales| field.filter(&band.outputs, scales, &band.gains_at(mic))))
    }
}
