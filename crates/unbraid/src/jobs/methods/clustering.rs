//! Directional clustering, as a method and as the start of others.

use ndarray::ArrayView3;
use num_complex::Complex32;
use rayon::prelude::*;

use super::{Algorithm, Fit, Given, Solution, Value, Work};
use crate::context::Stage;
use crate::factor::ItakuraSaito;
use crate::random::Random;
use crate::signal::Tile;
use crate::simd::{Complex, ComplexLanes, LANES, Lanes, vectorised};
use crate::spatial::clusters::{Clusters, measure_slope};
use crate::spatial::{Band, Bases, Demixer, Likelihood, LowRank, Variances};
use crate::{Context, Error, Result};

/// In metres a second.
const SPEED_OF_SOUND: f64 = 343.0;
/// Below this frequency, phase differences say too little.
const LOWEST_HZ: f64 = 100.0;
/// Iterations of NMF on the clusters, when they start another method.
pub(super) const LEARNING: usize = 50;

/// Directional clustering (Araki, Sawada, Mukai and Makino 2007).
///
/// It gives each point of the spectrogram to one source, by the level and delay between the microphones. That works for any
/// number of sources, but reverberation blurs the directions, and a binary mask has audible artefacts.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Clustering {
    /// The longest distance from the first microphone to another, in metres. It needs [`Given::rate`]. By default it is
    /// measured from the recording.
    pub spacing: Option<f64>,
    /// Chooses the starts of k-means.
    pub seed: u64,
}

impl Clustering {
    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }

    fn find(&self, bands: &[Band], work: &Work) -> Result<Clusters> {
        let rate = f64::from(work.given.rate.unwrap_or(16_000));
        let hertz = rate / (2 * Band::all_bins(bands).max(2) - 2) as f64;
        let slope = self.spacing.map_or_else(|| measure_slope(bands), |d| (4.0 * hertz * d / SPEED_OF_SOUND) as f32);
        Clusters::find(
            bands,
            work.sources,
            slope,
            (LOWEST_HZ / hertz) as usize,
            &mut Random::new(self.seed),
            work.context,
        )
    }
}

/// Clusters fresh bands, fits the factors to each cluster's `|a^H x|²`, and returns the directions a.
pub(super) fn start(
    bands: &[Band],
    (variances, bases): &mut (Variances, Vec<Bases>),
    seed: u64,
    work: &Work,
    stage: &Stage,
) -> Result<Vec<Vec<ComplexLanes>>> {
    let Clusters { owners, vectors, .. } = Clustering { spacing: None, seed }.find(bands, work)?;
    let parts = (bands, &owners, &vectors).into_par_iter();
    let mut parts =
        parts.map(|(band, owners, a)| stage.check().map(|()| part(band, owners, a))).collect::<Result<Vec<_>>>()?;
    let likelihood = Likelihood::Gaussian(ItakuraSaito { long_steps: false });
    let mut model = LowRank { likelihood, variances: variances.clone(), held: false };
    Demixer { bands: &mut parts, locals: bases, model: &mut model, stage }.learn(LEARNING)?;
    *variances = model.variances;
    Ok(vectors)
}

/// `a_n^H x` for each source, 20 dB down outside its cluster.
fn part(band: &Band, owners: &[[u8; LANES]], vectors: &[ComplexLanes]) -> Band {
    let mut outputs = Tile::zeros(vectors.len() / band.channels(), band.bins(), band.frames());
    vectorised!(simd => {
        for (n, a) in vectors.chunks_exact(band.channels()).enumerate() {
            for (t, (output, owners)) in outputs.row_mut(n).iter_mut().zip(owners).enumerate() {
                let mut sum = Complex::splat(simd, 0.0);
                for (m, a) in a.iter().enumerate() {
                    sum = sum.plus(a.load(simd).conj(), band.outputs.row(m)[t].load(simd));
                }
                let mask = Lanes::<f32>::from_fn(|lane| if usize::from(owners[lane]) == n { 1.0 } else { 0.1 });
                output.store(sum * mask.load(simd));
            }
        }
    });
    band.with_outputs(outputs)
}

impl Algorithm for Clustering {
    fn name(&self) -> &'static str {
        "clustering"
    }

    fn takes(&self) -> &'static [Value] {
        &[]
    }

    fn check(&self) -> Result<()> {
        self.spacing.map_or(Ok(()), |spacing| Error::check_range("the spacing in metres", spacing, 0.001, 10.0))
    }

    fn solve(&self, bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        if self.spacing.is_some() && work.given.rate.is_none() {
            return Err(Error::Start("a spacing needs the sample rate"));
        }
        let clusters = self.find(&bands, work)?;
        work.cost.extend(&clusters.errors);
        work.stage(1).advance()?;
        Ok(Solution::Clusters(bands, clusters))
    }
}
