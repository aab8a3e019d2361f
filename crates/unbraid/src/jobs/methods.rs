//! The published methods, on spectrograms.

use ndarray::{Array3, ArrayView3, Axis};
use num_complex::Complex32;
use rayon::prelude::*;

use super::check_iterations;
use crate::factor::{ItakuraSaito, rule::FLOOR};
use crate::random::Random;
use crate::signal::Tiles;
use crate::simd::{ComplexLanes, LANES, Lanes};
use crate::spatial::{Band, Demixer, LowRank, SourceModel, Spherical};
use crate::{Context, Distribution, Error, MAX_CHANNELS, Result, Update};

const MAX_BASES: usize = 1000;

/// Independent vector analysis with auxiliary functions (AuxIVA; Ono 2011).
///
/// It assumes that each source gets louder and quieter in all bins together. That suits speech, and needs no random start.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Iva {
    /// The source model.
    pub distribution: Distribution,
    /// The demixing rule.
    pub update: Update,
    /// Default: 50. [`Update::Ip2`] has usually converged after 20.
    pub iterations: usize,
}

impl Default for Iva {
    fn default() -> Self {
        Self { distribution: Distribution::default(), update: Update::default(), iterations: 50 }
    }
}

/// Independent low-rank matrix analysis (ILRMA; Kitamura, Ono, Sawada, Kameoka and Saruwatari 2016).
///
/// It assumes that each source's spectrogram is a sum of a few spectra that come and go, which also suits music. The
/// result depends on the random start.
///
/// ```
/// use unbraid::{Context, Ilrma, Start, Stft, WindowShape, ndarray::Array2};
///
/// # let audio = Array2::from_shape_fn((2, 16_000), |(m, n)| ((n * n * (m + 2) % 1009) as f32 / 1009.0) - 0.5);
/// let spectrogram = Stft::new(1024, 256, WindowShape::Hann)?.forward(audio.view())?;
/// let mut ilrma = Ilrma::default();
/// ilrma.iterations = 20;
/// let fit = ilrma.fit(spectrogram.view(), &Start::default(), &Context::default())?;
/// assert_eq!(fit.demixing.dim(), (513, 2, 2));
/// assert!(fit.cost[19] < fit.cost[0]);
/// # Ok::<(), unbraid::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ilrma {
    /// Spectra for each source. Default: 2, which suits speech; music needs 5 to 30.
    pub bases: usize,
    /// The demixing rule.
    pub update: Update,
    /// Default: 100.
    pub iterations: usize,
    /// Chooses the random start.
    pub seed: u64,
}

impl Default for Ilrma {
    fn default() -> Self {
        Self { bases: 2, update: Update::default(), iterations: 100, seed: 0 }
    }
}

/// Where a fit begins. What is left out takes the published start: the identity, and random factors.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Start<'a> {
    /// Invertible matrices of shape `(bins, sources, channels)`.
    pub demixing: Option<ArrayView3<'a, Complex32>>,
    /// Nonnegative, of shape `(sources, bins, bases)`. ILRMA only.
    pub bases: Option<ArrayView3<'a, f32>>,
    /// Nonnegative, of shape `(sources, bases, frames)`. ILRMA only.
    pub activations: Option<ArrayView3<'a, f32>>,
}

/// The result of a method. There are as many sources as channels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// Each source as the first channel heard it, of shape `(sources, bins, frames)`. They add up to that channel.
    pub sources: Array3<Complex32>,
    /// W, of shape `(bins, sources, channels)`. The scale of each row is arbitrary.
    pub demixing: Array3<Complex32>,
    /// The inverse of W, of shape `(bins, channels, sources)`. Source n at channel m is `mixing[f, m, n] (W x)[n]`.
    pub mixing: Array3<Complex32>,
    /// ILRMA's bases, of shape `(sources, bins, bases)`. With the activations they model the power of `W x`.
    pub bases: Option<Array3<f32>>,
    /// ILRMA's activations, of shape `(sources, bases, frames)`.
    pub activations: Option<Array3<f32>>,
    /// The negative log-likelihood after each iteration, less a constant. It never rises.
    pub cost: Vec<f64>,
}

impl Iva {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, start: &Start, context: &Context) -> Result<Fit> {
        self.check()?;
        if start.bases.is_some() || start.activations.is_some() {
            return Err(Error::Start("IVA has no bases or activations"));
        }
        context.install(|| {
            let (mut bands, mut cost) = (start.bands(spectrogram)?, Vec::new());
            self.run(&mut bands, Some(&mut cost), context)?;
            Ok(Fit::new(bands, cost))
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        check_iterations(self.iterations)
    }

    pub(super) fn run(&self, bands: &mut [Band], cost: Option<&mut Vec<f64>>, context: &Context) -> Result<()> {
        let mut model = Spherical::new(self.distribution, bands[0].channels(), bands[0].frames());
        iterate(bands, &mut vec![(); bands.len()], &mut model, (self.update, self.iterations), cost, context)
    }
}

impl Ilrma {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, start: &Start, context: &Context) -> Result<Fit> {
        self.check()?;
        context.install(|| {
            let (mut bands, mut cost) = (start.bands(spectrogram)?, Vec::new());
            let ((m, bins, frames), k) = (spectrogram.dim(), self.bases);
            let (mut model, mut bases) = self.random_start(&bands);
            if let Some(given) = checked(start.bases, (m, bins, k), "the bases")? {
                for ((n, f, j), &value) in given.indexed_iter() {
                    bases[f / LANES][n * k + j][f % LANES] = value.max(FLOOR);
                }
            }
            if let Some(given) = checked(start.activations, (m, k, frames), "the activations")? {
                for ((n, j, t), &value) in given.indexed_iter() {
                    model.activations[n][t / LANES * k + j][t % LANES] = value.max(FLOOR);
                }
            }
            iterate(&mut bands, &mut bases, &mut model, (self.update, self.iterations), Some(&mut cost), context)?;
            let basis = |(n, f, j): (usize, usize, usize)| bases[f / LANES][n * k + j][f % LANES];
            let activation = |(n, j, t): (usize, usize, usize)| model.activations[n][t / LANES * k + j][t % LANES];
            Ok(Fit {
                bases: Some(Array3::from_shape_fn((m, bins, k), basis)),
                activations: Some(Array3::from_shape_fn((m, k, frames), activation)),
                ..Fit::new(bands, cost)
            })
        })
    }

    pub(super) fn check(&self) -> Result<()> {
        check_iterations(self.iterations)?;
        Error::check_range("the number of bases", self.bases as f64, 1.0, MAX_BASES as f64)
    }

    pub(super) fn run(&self, bands: &mut [Band], context: &Context) -> Result<()> {
        let (mut model, mut bases) = self.random_start(bands);
        iterate(bands, &mut bases, &mut model, (self.update, self.iterations), None, context)
    }

    fn random_start(&self, bands: &[Band]) -> (LowRank, Vec<Vec<Lanes>>) {
        LowRank::random(bands, self.bases, ItakuraSaito { long_steps: false }, &mut Random::new(self.seed))
    }
}

/// Runs the demixing loop. Recording the cost takes extra passes over the data, but gives the same result.
fn iterate<M: SourceModel>(
    bands: &mut [Band],
    locals: &mut [M::Local],
    model: &mut M,
    (update, iterations): (Update, usize),
    cost: Option<&mut Vec<f64>>,
    context: &Context,
) -> Result<()> {
    let mut demixer = Demixer { bands, locals, model, stage: &context.stage("separating", iterations, 0.0..1.0) };
    let Some(cost) = cost else { return demixer.iterate(update, iterations) };
    for _ in 0..iterations {
        demixer.iterate(update, 1)?;
        cost.push(demixer.cost());
    }
    Ok(())
}

/// A start's factor, if it has the right shape and values.
fn checked<'a>(
    factor: Option<ArrayView3<'a, f32>>,
    shape: (usize, usize, usize),
    what: &'static str,
) -> Result<Option<ArrayView3<'a, f32>>> {
    if let Some(factor) = factor {
        Error::check_shape(what, shape, factor.dim())?;
        if !factor.iter().all(|value| value.is_finite() && *value >= 0.0) {
            return Err(Error::Start("bases and activations must be finite and nonnegative"));
        }
    }
    Ok(factor)
}

impl Start<'_> {
    fn bands(&self, spectrogram: ArrayView3<Complex32>) -> Result<Vec<Band>> {
        let (m, bins, _) = spectrogram.dim();
        if spectrogram.is_empty() {
            return Err(Error::Empty);
        }
        Error::check_range("the number of channels (the first axis)", m as f64, 2.0, MAX_CHANNELS as f64)?;
        let peak = spectrogram.fold(0.0, |peak: f32, x| peak.max(x.l1_norm()));
        if !spectrogram.iter().all(|x| x.is_finite()) || (peak != 0.0 && !(1e-10..=1e12).contains(&peak)) {
            return Err(Error::Spectrogram);
        }
        let mut bands = Band::start(Tiles::from_array(spectrogram));
        let Some(demixing) = self.demixing else { return Ok(bands) };
        Error::check_shape("the demixing matrices", (bins, m, m), demixing.dim())?;
        let regular = bands.par_iter_mut().enumerate().all(|(index, band)| {
            let (scale, last) = (band.demixing[0].re[0], band.bins() - 1);
            let entry =
                |i| ComplexLanes::from_fn(|lane| demixing[(index * LANES + lane.min(last), i / m, i % m)] / scale);
            band.apply(&(0..m * m).map(entry).collect::<Vec<_>>());
            band.mixing().0.iter().all(|entry| (0..LANES).all(|lane| entry.get(lane).is_finite()))
        });
        if regular { Ok(bands) } else { Err(Error::Start("every demixing matrix must be finite and invertible")) }
    }
}

impl Fit {
    fn new(bands: Vec<Band>, cost: Vec<f64>) -> Self {
        let (m, bins) = (bands[0].channels(), bands.iter().map(Band::bins).sum());
        let matrices = |of: fn(&Band) -> Vec<ComplexLanes>| {
            let mut array = Array3::zeros((bins, m, m));
            for (mut part, band) in array.axis_chunks_iter_mut(Axis(0), LANES).zip(&bands) {
                let entries = of(band);
                part.indexed_iter_mut().for_each(|((lane, i, j), value)| *value = entries[i * m + j].get(lane));
            }
            array
        };
        let (demixing, mixing) = (matrices(|band| band.demixing.clone()), matrices(|band| band.mixing().0));
        let sources = Tiles(bands.into_par_iter().map(|band| band.project(&[1.0])).collect()).to_array();
        Self { sources, demixing, mixing, bases: None, activations: None, cost }
    }
}
