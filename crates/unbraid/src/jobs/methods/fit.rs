//! The result of a method, inside the engine and as arrays.

use std::sync::Arc;

use ndarray::{Array2, Array3, Array4, ArrayView3, ArrayViewMut3, Axis, s};
use num_complex::Complex32;
use rayon::prelude::*;

use crate::signal::{Tiles, zeroed};
use crate::simd::{ComplexLanes, LANES};
use crate::spatial::clusters::Clusters;
use crate::spatial::full_rank::{Em, FullRank};
use crate::spatial::{Band, Bases, Diagonal, Rows, Variances, images};
use crate::{Context, Error, Result};

/// What a method found. Each method fills the parts that its model has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// Each source as the channel [`Self::mic`] heard it, of shape `(sources, bins, frames)`. They add up to that channel,
    /// but for the background of spare microphones, and for the noise of EM MNMF.
    pub sources: Array3<Complex32>,
    /// That channel, counted from 0.
    pub mic: usize,
    /// W, of shape `(bins, sources, channels)`. The sources are `W x`, which [`demix`] computes.
    pub demixing: Option<Array3<Complex32>>,
    /// W at the arbitrary scale that the iterations left each row with, which the factors belong to. For FastMNMF it is
    /// the square matrix Q that makes the covariances diagonal.
    pub unscaled_demixing: Option<Array3<Complex32>>,
    /// A, of shape `(bins, channels, sources)`. With a demixing, channel m hears source n times `A[f, m, n]`. For FastMNMF it
    /// is the inverse of Q.
    pub mixing: Option<Array3<Complex32>>,
    /// Full-rank MNMF's spatial covariances G, of shape `(sources, bins, channels, channels)`.
    pub covariances: Option<Array4<Complex32>>,
    /// FastMNMF's g, of shape `(sources, channels)`: each source's share in each entry of `Q x`.
    pub weights: Option<Array2<f32>>,
    /// Of shape `(sources, bins, bases)`, or `(1, bins, bases)` with a partitioning function. Sources that have fewer
    /// bases than others get zeros. With the activations they model `|W x|^p` for the unscaled W, or what multiplies G or `a a^H`.
    pub bases: Option<Array3<f32>>,
    /// Of shape `(sources, bases, frames)`, or `(1, bases, frames)` with a partitioning function.
    pub activations: Option<Array3<f32>>,
    /// The partitioning function z, of shape `(sources, bases)`.
    pub shares: Option<Array2<f32>>,
    /// The negative log-likelihood after each iteration, less a constant; for clustering, the k-means error. It never
    /// rises, unless the method says otherwise.
    pub cost: Vec<f64>,
    solution: Arc<Solution>,
}

/// A fitted model, and the mixture that it can separate.
pub(in crate::jobs) enum Solution {
    Linear(Vec<Band>, Option<(Variances, Vec<Bases>)>),
    Diagonal(Vec<Band>, Diagonal, Vec<Bases>),
    FullRank(FullRank),
    Em(Em),
    Clusters(Vec<Band>, Clusters),
}

impl std::fmt::Debug for Solution {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Solution").finish_non_exhaustive()
    }
}

impl Solution {
    /// Whether the sources leave more than rounding of the mixture.
    pub fn leaves_rest(&self) -> bool {
        match self {
            Self::Linear(bands, _) => bands[0].sources < bands[0].channels(),
            Self::Em(em) => em.model.variances.sources() < em.model.bands[0].channels(),
            _ => false,
        }
    }

    /// The sources at each microphone in turn.
    pub fn images<'a>(self, mics: &'a [Vec<f32>]) -> Box<dyn Iterator<Item = Tiles> + 'a> {
        match self {
            // The last microphone's images take the place of the outputs.
            Self::Linear(bands, _) => Box::new(images(bands, mics)),
            other => Box::new(mics.iter().map(move |mic| other.heard_at(mic))),
        }
    }

    fn heard_at(&self, mic: &[f32]) -> Tiles {
        match self {
            Self::Linear(bands, _) => Tiles(bands.par_iter().map(|band| band.clone().project(mic)).collect()),
            Self::Diagonal(bands, model, bases) => {
                let project = |rows: &mut Rows, (band, bases)| model.project(band, bases, mic, rows);
                Tiles(bands.par_iter().zip(bases).map_init(Rows::default, project).collect())
            }
            Self::FullRank(model) | Self::Em(Em { model, .. }) => model.images(mic),
            Self::Clusters(bands, clusters) => clusters.images(bands, mic),
        }
    }

    /// That of the images.
    fn shape(&self) -> (usize, usize, usize, usize) {
        let (sources, bands) = match self {
            Self::Linear(bands, _) => (bands[0].sources, bands),
            Self::Diagonal(bands, model, _) => (model.variances.sources(), bands),
            Self::FullRank(model) | Self::Em(Em { model, .. }) => (model.variances.sources(), &model.bands),
            Self::Clusters(bands, clusters) => (clusters.vectors[0].len() / bands[0].channels(), bands),
        };
        (sources, bands[0].channels(), Band::all_bins(bands), bands[0].frames())
    }
}

/// One channel, as a combination of channels.
pub(super) fn only(mic: usize) -> Vec<f32> {
    (0..=mic).map(|channel| f32::from(channel == mic)).collect()
}

/// `W x`, for matrices of shape `(bins, sources, channels)` and a spectrogram of shape `(channels, bins, frames)`. With
/// [`Fit::demixing`], it separates any other recording of the same sources in the same places.
pub fn demix(
    demixing: ArrayView3<Complex32>,
    spectrogram: ArrayView3<Complex32>,
    context: &Context,
) -> Result<Array3<Complex32>> {
    let ((bins, sources, channels), frames) = (demixing.dim(), spectrogram.dim().2);
    Error::check_shape("the spectrogram", &[channels, bins, frames], spectrogram.shape())?;
    let mut outputs = zeroed((sources, bins, frames));
    // So few frames stay in the cache from one bin to the next, whichever way the spectrogram is laid out.
    const FRAMES: usize = 256;
    let of_frames = |(mut y, x): (ArrayViewMut3<Complex32>, ArrayView3<Complex32>)| {
        for ((f, n, m), &w) in demixing.indexed_iter() {
            y.slice_mut(s![n, f, ..]).scaled_add(w, &x.slice(s![m, f, ..]));
        }
        context.check()
    };
    let parts = outputs.axis_chunks_iter_mut(Axis(2), FRAMES).zip(spectrogram.axis_chunks_iter(Axis(2), FRAMES));
    let parts: Vec<_> = parts.collect();
    context.install(|| parts.into_par_iter().try_for_each(of_frames))?;
    Ok(outputs)
}

impl Fit {
    /// Each source as every channel heard it, of shape `(sources, channels, bins, frames)`.
    pub fn images(&self, context: &Context) -> Result<Array4<Complex32>> {
        let mut images = zeroed(self.solution.shape());
        for (mic, heard) in images.axis_iter_mut(Axis(1)).enumerate() {
            context.check()?;
            context.install(|| self.solution.heard_at(&only(mic)).copy_to(heard));
        }
        Ok(images)
    }

    pub(super) fn new(solution: Solution, mic: usize, cost: Vec<f64>) -> Self {
        let solution = Arc::new(solution);
        let mut fit = Self {
            sources: solution.heard_at(&only(mic)).to_array(),
            mic,
            demixing: None,
            unscaled_demixing: None,
            mixing: None,
            covariances: None,
            weights: None,
            bases: None,
            activations: None,
            shares: None,
            cost,
            solution: solution.clone(),
        };
        match &*solution {
            Solution::Linear(bands, factors) => {
                fit.add_demixing(bands);
                fit.project_back();
                if let Some((variances, bases)) = factors {
                    fit.add_factors(bands, variances, |band| &bases[band]);
                }
            }
            Solution::Diagonal(bands, model, bases) => {
                fit.add_demixing(bands);
                fit.add_factors(bands, &model.variances, |band| &bases[band]);
                fit.weights = Some(table(&model.weights));
            }
            Solution::FullRank(FullRank { bands, locals, variances }) => {
                fit.add_factors(bands, variances, |band| &locals[band].0);
                let (m, scale) = (bands[0].channels(), f64::from(bands[0].gain()).powi(-2));
                let entry = |(n, f, i, j): (usize, usize, usize, usize)| {
                    let value = locals[f / LANES].1.entry(n, i, j, f % LANES) * scale;
                    Complex32::new(value.re as f32, value.im as f32)
                };
                fit.covariances =
                    Some(Array4::from_shape_fn((variances.sources(), Band::all_bins(bands), m, m), entry));
            }
            Solution::Em(Em { model, mixing, .. }) => {
                fit.add_factors(&model.bands, &model.variances, |band| &model.locals[band].0);
                fit.mixing = Some(columns(&model.bands, mixing) / model.bands[0].gain());
            }
            Solution::Clusters(bands, clusters) => fit.mixing = Some(columns(bands, &clusters.vectors)),
        }
        fit
    }

    fn add_demixing(&mut self, bands: &[Band]) {
        let (bins, sources, m) = (Band::all_bins(bands), bands[0].sources, bands[0].channels());
        let mixing: Vec<_> = bands.par_iter().map(|band| band.mixing()).collect();
        let of_w = |(f, n, i): (usize, usize, usize)| bands[f / LANES].demixing[n * m + i].get(f % LANES);
        self.unscaled_demixing = Some(Array3::from_shape_fn((bins, sources, m), of_w));
        self.mixing =
            Some(Array3::from_shape_fn((bins, m, sources), |(f, i, n)| mixing[f / LANES][i * m + n].get(f % LANES)));
    }

    /// Moves each source's gain at the microphone from its column of A to its row of W.
    fn project_back(&mut self) {
        let (Some(demixing), Some(mixing)) = (&self.unscaled_demixing, &mut self.mixing) else { return };
        let gains = mixing.index_axis(Axis(1), self.mic).to_owned();
        self.demixing = Some(demixing * &gains.view().insert_axis(Axis(2)));
        // Where the microphone hears nothing of a source, no column can bring it back.
        let inverse = |gain: Complex32| Some(gain.finv()).filter(|inverse| inverse.is_finite()).unwrap_or_default();
        *mixing *= &gains.mapv(inverse).insert_axis(Axis(1));
    }

    fn add_factors<'a>(&mut self, bands: &[Band], variances: &Variances, of_band: impl Fn(usize) -> &'a Bases) {
        let (groups, ranks) = (variances.activations.len(), &variances.ranks);
        let most = ranks.iter().copied().max().expect("there are sources");
        let basis = |(n, f, k): (usize, usize, usize)| {
            if k < ranks[n] { of_band(f / LANES)[variances.place(n).start + k][f % LANES] } else { 0.0 }
        };
        let activation = |(n, k, t): (usize, usize, usize)| {
            if k < ranks[n] { variances.activations[n][t / LANES * ranks[n] + k][t % LANES] } else { 0.0 }
        };
        self.bases = Some(Array3::from_shape_fn((groups, Band::all_bins(bands), most), basis));
        self.activations = Some(Array3::from_shape_fn((groups, most, bands[0].frames()), activation));
        self.shares = variances.shares.as_deref().map(table);
    }
}

fn table(rows: &[Vec<f32>]) -> Array2<f32> {
    Array2::from_shape_fn((rows.len(), rows[0].len()), |(i, j)| rows[i][j])
}

/// Mixing matrices from each band's vectors in the order (source, microphone).
fn columns(bands: &[Band], vectors: &[Vec<ComplexLanes>]) -> Array3<Complex32> {
    let m = bands[0].channels();
    let shape = (Band::all_bins(bands), m, vectors[0].len() / m);
    Array3::from_shape_fn(shape, |(f, i, n)| vectors[f / LANES][n * m + i].get(f % LANES))
}
