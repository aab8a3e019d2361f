//! What a fit is told besides the spectrogram.

use ndarray::{ArrayView, ArrayView2, ArrayView3, ArrayView4, Dimension};
use num_complex::{Complex32, Complex64};
use rayon::prelude::*;

use super::{Fit, Hint};
use crate::factor::rule::FLOOR;
use crate::random::Random;
use crate::simd::{ComplexLanes, LANES, Lanes};
use crate::spatial::full_rank::Field;
use crate::spatial::{Band, Bases, LEAST_WEIGHT, Variances};
use crate::{Error, Result, Stft};

/// Facts and start values for a fit. Values that are left out come from the method's [`Start`](crate::Start).
///
/// A [`Fit`](crate::Fit) has its results in the same shapes, so one fit can continue another.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Given<'a> {
    /// How many sources to find. Default: one for each channel.
    pub sources: Option<usize>,
    /// The channel, counted from 0, at which the sources are heard. Default: the first that is not silent.
    pub mic: Option<usize>,
    /// The transform that made the spectrogram. Consistent ILRMA needs it.
    pub stft: Option<&'a Stft>,
    /// The sample rate. Clustering uses it to pass over the range below 100 Hz, and assumes 16 kHz without it.
    pub rate: Option<u32>,
    /// Matrices of full rank and of shape `(bins, sources, channels)`; for FastMNMF, `(bins, channels, channels)`. Beside
    /// a fit's factors, give its [`Fit::unscaled_demixing`].
    pub demixing: Option<ArrayView3<'a, Complex32>>,
    /// The direction of each source, of shape `(bins, channels, sources)`, for full-rank and EM MNMF.
    pub mixing: Option<ArrayView3<'a, Complex32>>,
    /// Full-rank MNMF's G: Hermitian and positive definite, of shape `(sources, bins, channels, channels)`.
    pub covariances: Option<ArrayView4<'a, Complex32>>,
    /// FastMNMF's g: nonnegative, of shape `(sources, channels)`.
    pub weights: Option<ArrayView2<'a, f32>>,
    /// Nonnegative, of shape `(sources, bins, bases)`. With a partitioning function the first axis has length 1.
    pub bases: Option<ArrayView3<'a, f32>>,
    /// Nonnegative, of shape `(sources, bases, frames)`. With a partitioning function the first axis has length 1.
    pub activations: Option<ArrayView3<'a, f32>>,
    /// The partitioning function: nonnegative, of shape `(sources, bases)`.
    pub shares: Option<ArrayView2<'a, f32>>,
    /// For supervised ILRMA (after Saruwatari et al. 2016): the fixed bases of the first sources, each of shape
    /// `(bins, count)`. They model `|x|²`, and their scale does not matter.
    pub known: &'a [ArrayView2<'a, f32>],
    /// For user-guided ILRMA.
    pub hints: &'a [Hint],
    /// Sees the fit as it stands after each iteration, but for those of the start. Its error ends the call.
    pub observer: Option<&'a (dyn Fn(Fit) -> Result<()> + Sync)>,
}

/// The kinds of value in a [`Given`].
#[derive(Clone, Copy, PartialEq)]
pub(in crate::jobs) enum Value {
    Demixing,
    Mixing,
    Covariances,
    Weights,
    Factors,
    Guidance,
    Observer,
}

impl Given<'_> {
    pub(super) fn has_factors(&self) -> bool {
        self.bases.is_some() || self.activations.is_some() || self.shares.is_some()
    }

    pub(super) fn check_used(&self, method: &'static str, taken: &[Value]) -> Result<()> {
        let present = [
            (Value::Demixing, self.demixing.is_some(), "demixing matrices"),
            (Value::Mixing, self.mixing.is_some(), "mixing matrices"),
            (Value::Covariances, self.covariances.is_some(), "covariances"),
            (Value::Weights, self.weights.is_some(), "weights"),
            (Value::Observer, self.observer.is_some(), "a callback"),
            (Value::Factors, self.has_factors(), "bases or activations"),
            (Value::Guidance, !(self.known.is_empty() && self.hints.is_empty()), "dictionaries or hints"),
        ];
        let unused = present.into_iter().find(|(value, present, _)| *present && !taken.contains(value));
        unused.map_or(Ok(()), |(.., what)| Err(Error::Unused { method, what }))
    }

    /// Gives fresh bands the first `rows` rows of their W. Any other rows only have to be independent of those.
    pub(super) fn load_demixing(&self, bands: &mut [Band], rows: usize) -> Result<()> {
        let Some(demixing) = self.demixing else { return Ok(()) };
        let m = bands[0].channels();
        Error::check_shape("the demixing matrices", &[Band::all_bins(bands), rows, m], demixing.shape())?;
        let arbitrary = Random::new(0).complex(m * m);
        let regular = bands.par_iter_mut().enumerate().all(|(index, band)| {
            let given = |i| lanes(band, index, |f| demixing[(f, i / m, i % m)] / band.gain());
            let factor: Vec<_> = (0..m * m).map(|i| if i < rows * m { given(i) } else { arbitrary[i] }).collect();
            band.apply(&factor);
            band.mixing().iter().all(|entry| (0..LANES).all(|lane| entry.get(lane).is_finite()))
        });
        regular.ok_or(Error::Start("every demixing matrix must be finite and invertible"))
    }

    /// The columns of the mixing matrices for each fresh band, at its level and in the order (source, microphone).
    pub(super) fn directions(&self, bands: &[Band], sources: usize) -> Result<Option<Vec<Vec<ComplexLanes>>>> {
        let Some(mixing) = self.mixing else { return Ok(None) };
        let m = bands[0].channels();
        Error::check_shape("the mixing matrices", &[Band::all_bins(bands), m, sources], mixing.shape())?;
        let norms =
            mixing.map_axis(ndarray::Axis(1), |a| a.iter().map(|a| (a * bands[0].gain()).norm_sqr()).sum::<f32>());
        if !norms.iter().all(|norm| (1e-20..1e20).contains(norm)) {
            return Err(Error::Start("every column of the mixing matrices must be finite, and not zero"));
        }
        let of_band = |(index, band): (usize, &Band)| {
            (0..sources * m).map(|i| lanes(band, index, |f| mixing[(f, i % m, i / m)] * band.gain())).collect()
        };
        Ok(Some(bands.iter().enumerate().map(of_band).collect()))
    }

    /// The covariances for each fresh band, at its level.
    pub(super) fn fields(&self, bands: &[Band], sources: usize) -> Result<Option<Vec<Field>>> {
        let Some(given) = self.covariances else { return Ok(None) };
        let (m, bins) = (bands[0].channels(), Band::all_bins(bands));
        Error::check_shape("the covariances", &[sources, bins, m, m], given.shape())?;
        if self.mixing.is_some() {
            return Err(Error::Start("give either mixing matrices or covariances"));
        }
        // Rounding to `f32` can leave a nearly singular matrix with an eigenvalue just below zero.
        let entry = |n: usize, f: usize, i: usize, j: usize| {
            let value = given[(n, f, i, j)] * if i == j { 1.0 + 4.0 * m as f32 * f32::EPSILON } else { 1.0 };
            Complex64::new(value.re.into(), value.im.into()) * f64::from(bands[0].gain()).powi(2)
        };
        let is_covariance = |(n, f)| {
            let g = faer::Mat::from_fn(m, m, |i, j| entry(n, f, i, j));
            (&g - g.adjoint()).norm_max() <= 1e-4 * g.norm_max() && g.llt(faer::Side::Lower).is_ok()
        };
        if !ndarray::indices((sources, bins)).into_iter().all(is_covariance) {
            return Err(Error::Start("every covariance must be finite, Hermitian and positive definite"));
        }
        let field = |(index, band): (usize, &Band)| {
            Field::from_fn(band, sources, |n, i, j, lane| entry(n, (index * LANES + lane).min(bins - 1), i, j))
        };
        Ok(Some(bands.iter().enumerate().map(field).collect()))
    }

    /// Replaces FastMNMF's g, if it is given.
    pub(super) fn load_weights(&self, weights: &mut [Vec<f32>]) -> Result<()> {
        let given = checked(self.weights, &[weights.len(), weights[0].len()], "the weights")?;
        weights.iter_mut().flatten().zip(given.iter().flatten()).for_each(|(to, from)| *to = from.max(LEAST_WEIGHT));
        Ok(())
    }

    /// Replaces those of the factors that are given.
    pub(super) fn load_factors(&self, bands: &[Band], variances: &mut Variances, bases: &mut [Bases]) -> Result<()> {
        let (groups, frames) = (variances.activations.len(), bands[0].frames());
        let k = variances.ranks.iter().copied().max().expect("there are sources");
        if let Some(given) = checked(self.bases, &[groups, Band::all_bins(bands), k], "the bases")? {
            for ((n, f, j), &value) in given.indexed_iter().filter(|&((n, _, j), _)| j < variances.ranks[n]) {
                bases[f / LANES][variances.place(n).start + j][f % LANES] = value.max(FLOOR);
            }
        }
        if let Some(given) = checked(self.activations, &[groups, k, frames], "the activations")? {
            for ((n, j, t), &value) in given.indexed_iter().filter(|&((n, j, _), _)| j < variances.ranks[n]) {
                variances.activations[n][t / LANES * variances.ranks[n] + j][t % LANES] = value.max(FLOOR);
            }
        }
        if let Some(given) = checked(self.shares, &[variances.sources(), k], "the partitioning function")? {
            let shares = variances.shares.as_mut().ok_or(Error::Start("shares need the partitioning function"))?;
            shares.iter_mut().flatten().zip(given).for_each(|(share, value)| *share = value.max(FLOOR));
        }
        Ok(())
    }

    /// Random factors in the domain p, but for the bases of the known sources.
    pub(super) fn draw_factors(
        &self,
        bands: &[Band],
        (sources, rank): (usize, usize),
        (partitioned, p): (bool, f64),
        random: &mut Random,
    ) -> Result<(Variances, Vec<Bases>)> {
        if self.known.len() > sources {
            return Err(Error::Settings("there are more known sounds than sources; ask for more sources"));
        }
        let free = if partitioned { rank * sources } else { rank };
        let ranks = (0..sources).map(|n| self.known.get(n).map_or(free, |known| known.ncols())).collect();
        self.known.iter().try_for_each(|known| super::check_bases(known.ncols()))?;
        let (mut variances, mut bases) = Variances::random(bands, ranks, partitioned, random);
        for (n, known) in self.known.iter().enumerate() {
            checked(Some(known.view()), &[Band::all_bins(bands), known.ncols()], "the known bases")?;
            for (spectrum, k) in known.columns().into_iter().zip(variances.place(n)) {
                // The floor, 60 dB down, lets the source be present where its sample had nothing.
                let mean = spectrum.mean().unwrap_or_default().max(f32::MIN_POSITIVE);
                let value = |f: usize| (spectrum.get(f).map_or(1.0, |b| b / mean) + 1e-6).powf(p as f32 / 2.0);
                for (index, bases) in bases.iter_mut().enumerate() {
                    bases[k] = Lanes::from_fn(|lane| value(index * LANES + lane) / known.ncols() as f32);
                }
            }
        }
        variances.known = self.known.len();
        Ok((variances, bases))
    }
}

/// A value for each bin of a band. Lanes past the last bin repeat it.
fn lanes(band: &Band, index: usize, of_bin: impl Fn(usize) -> Complex32) -> ComplexLanes {
    ComplexLanes::from_fn(|lane| of_bin(index * LANES + lane.min(band.bins() - 1)))
}

/// A factor, if it has the right shape and values.
fn checked<'a, D: Dimension>(
    factor: Option<ArrayView<'a, f32, D>>,
    shape: &[usize],
    what: &'static str,
) -> Result<Option<ArrayView<'a, f32, D>>> {
    if let Some(factor) = &factor {
        Error::check_shape(what, shape, factor.shape())?;
        if !factor.iter().all(|value| value.is_finite() && *value >= 0.0) {
            return Err(Error::Start("bases, activations, shares and weights must be finite and nonnegative"));
        }
    }
    Ok(factor)
}
