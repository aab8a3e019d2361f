//! The result of a method, inside the engine and as arrays.

use ndarray::{Array2, Array3, Array4};
use num_complex::Complex32;
use rayon::prelude::*;

use crate::signal::Tiles;
use crate::simd::{ComplexLanes, LANES};
use crate::spatial::clusters::Clusters;
use crate::spatial::full_rank::{Em, FullRank};
use crate::spatial::{Band, Bases, Diagonal, Rows, Variances, images};

/// What a method found. Each method fills the parts that its model has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// Each source as the first channel heard it, of shape `(sources, bins, frames)`. They add up to that channel, but for
    /// the background of spare microphones, and for the noise of EM MNMF.
    pub sources: Array3<Complex32>,
    /// W, of shape `(bins, sources, channels)`; the scale of each row is arbitrary. For FastMNMF it is the square matrix Q
    /// that makes the covariances diagonal.
    pub demixing: Option<Array3<Complex32>>,
    /// A, of shape `(bins, channels, sources)`. With a demixing, source n at channel m is `A[f, m, n] (W x)[n]`.
    pub mixing: Option<Array3<Complex32>>,
    /// Full-rank MNMF's spatial covariances G, of shape `(sources, bins, channels, channels)`.
    pub covariances: Option<Array4<Complex32>>,
    /// FastMNMF's g, of shape `(sources, channels)`: each source's share in each entry of `Q x`.
    pub weights: Option<Array2<f32>>,
    /// Of shape `(sources, bins, bases)`, or `(1, bins, bases)` with a partitioning function. Sources that have fewer
    /// bases than others get zeros. With the activations they model `|W x|^p`, or what multiplies G or `a a^H`.
    pub bases: Option<Array3<f32>>,
    /// Of shape `(sources, bases, frames)`, or `(1, bases, frames)` with a partitioning function.
    pub activations: Option<Array3<f32>>,
    /// The partitioning function z, of shape `(sources, bases)`.
    pub shares: Option<Array2<f32>>,
    /// The negative log-likelihood after each iteration, less a constant; for clustering, the k-means error. It never
    /// rises, unless the method says otherwise.
    pub cost: Vec<f64>,
}

/// A fitted model, and the mixture that it can separate.
pub(in crate::jobs) enum Solution {
    Linear(Vec<Band>, Option<(Variances, Vec<Bases>)>),
    Diagonal(Vec<Band>, Diagonal, Vec<Bases>),
    FullRank(FullRank),
    Em(Em),
    Clusters(Vec<Band>, Clusters),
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
            Self::Linear(bands, _) => Box::new(images(bands, mics)),
            Self::Diagonal(bands, model, bases) => Box::new(mics.iter().map(move |mic| {
                let project = |rows: &mut Rows, (band, bases)| model.project(band, bases, mic, rows);
                Tiles(bands.par_iter().zip(&bases).map_init(Rows::default, project).collect())
            })),
            Self::FullRank(model) | Self::Em(Em { model, .. }) => {
                Box::new(mics.iter().map(move |mic| model.images(mic)))
            }
            Self::Clusters(bands, clusters) => Box::new(mics.iter().map(move |mic| clusters.images(&bands, mic))),
        }
    }
}

impl Fit {
    pub(super) fn new(solution: Solution, cost: Vec<f64>) -> Self {
        let mut fit = Self {
            sources: Array3::default((0, 0, 0)),
            demixing: None,
            mixing: None,
            covariances: None,
            weights: None,
            bases: None,
            activations: None,
            shares: None,
            cost,
        };
        match &solution {
            Solution::Linear(bands, factors) => {
                fit.add_demixing(bands);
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
        fit.sources = solution.images(&[vec![1.0]]).next().expect("there is a microphone").to_array();
        fit
    }

    fn add_demixing(&mut self, bands: &[Band]) {
        let (bins, sources, m) = (Band::all_bins(bands), bands[0].sources, bands[0].channels());
        let mixing: Vec<_> = bands.par_iter().map(|band| band.mixing().0).collect();
        let of_w = |(f, n, i): (usize, usize, usize)| bands[f / LANES].demixing[n * m + i].get(f % LANES);
        self.demixing = Some(Array3::from_shape_fn((bins, sources, m), of_w));
        self.mixing =
            Some(Array3::from_shape_fn((bins, m, sources), |(f, i, n)| mixing[f / LANES][i * m + n].get(f % LANES)));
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
