//! The demixing rules, driven by the caller's source model.

use ndarray::{Array3, ArrayView3, ArrayViewMut3, Axis};
use num_complex::Complex32;
use rayon::prelude::*;

use super::fit::only;
use super::{Algorithm, Fit, Given, Iva, Solution, Value, Work, check_demixing};
use crate::jobs::check_iterations;
use crate::simd::{ComplexLanes, LANES, Lanes};
use crate::spatial::{Band, Demixer, Guided};
use crate::{Context, Error, Result, Spare, Update};

/// The least weight, as a share of the largest of its source and bin. It keeps a hard mask's covariances regular.
const LEAST: f32 = 1e-12;

/// From the powers `|y|²` of shape `(sources, bins, frames)` to nonnegative weights, such as `1 / variance`. An axis of the
/// weights may have length 1. An error ends the fit.
pub type Weighing<'a> = &'a (dyn Fn(Array3<f32>) -> Result<Array3<f32>> + Sync);

/// Demixing with any source model, such as a neural network.
///
/// Each iteration asks the model for weights phi, and updates W from the covariances `mean_t phi x x^H`. The cost is that
/// of Gaussians with the variances `1 / phi`, so it can rise.
///
/// ```
/// use unbraid::ndarray::{Array3, Axis};
/// use unbraid::{Complex32, Context, Custom, Given};
///
/// # let x = Array3::from_shape_fn((2, 9, 40), |(m, f, t)| Complex32::cis((t * t * (m + 2) + f) as f32) * (t % 7) as f32);
/// // The spherical Laplace model of AuxIVA.
/// let laplace = |powers: Array3<f32>| Ok(powers.sum_axis(Axis(1)).sqrt().recip().insert_axis(Axis(1)));
/// let fit = Custom::new(&laplace).fit(x.view(), &Given::default(), &Context::default())?;
/// assert_eq!(fit.sources.dim(), x.dim());
/// # Ok::<(), unbraid::Error>(())
/// ```
#[derive(Clone, Copy)]
#[non_exhaustive]
pub struct Custom<'a> {
    /// The source model.
    pub model: Weighing<'a>,
    /// Give it the powers that the microphone hears, as a network that was trained on audio needs. By default it gets
    /// those of the outputs, whose scale in each bin follows from its own weights.
    pub projected: bool,
    /// The demixing rule.
    pub update: Update,
    /// Default: as for [`Iva`].
    pub iterations: usize,
    /// Matters only with more channels than sources.
    pub spare: Spare,
}

impl<'a> Custom<'a> {
    /// The default settings with this model.
    pub fn new(model: Weighing<'a>) -> Self {
        let Iva { update, iterations, spare, .. } = Iva::default();
        Self { model, projected: false, update, iterations, spare }
    }

    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }

    /// Each band's phi.
    fn weights(&self, bands: &mut [Band], mic: usize) -> Result<Vec<Vec<Lanes>>> {
        if self.projected {
            bands.par_iter_mut().for_each(|band| scale_to(band, mic));
        }
        let shape = (bands[0].sources, Band::all_bins(bands), bands[0].frames());
        let mut powers = Array3::zeros(shape);
        let parts: Vec<_> = powers.axis_chunks_iter_mut(Axis(1), LANES).collect();
        parts.into_par_iter().zip(&*bands).for_each(|(part, band)| write_powers(band, part));

        let given = (self.model)(powers)?;
        let wanted = || Error::Shape {
            what: "the source model's weights",
            expected: vec![shape.0, shape.1, shape.2],
            actual: given.shape().into(),
        };
        let given = given.broadcast(shape).ok_or_else(wanted)?;
        let parts: Vec<_> = given.axis_chunks_iter(Axis(1), LANES).collect();
        let weights: Option<_> = parts.into_par_iter().map(read_weights).collect();
        weights.ok_or(Error::Settings("the source model's weights must be finite and nonnegative"))
    }
}

/// Scales each output to its size at a microphone. A source that is not heard there counts as 70 dB down.
fn scale_to(band: &mut Band, mic: usize) {
    let factor = |(heard, all): (&ComplexLanes, Lanes)| {
        ComplexLanes::from_fn(|lane| heard.get(lane).norm_sqr().max(1e-7 * all[lane]).sqrt().into())
    };
    band.rescale(band.gains_at(&only(mic)).iter().zip(band.gains()).map(factor).take(band.sources));
}

fn write_powers(band: &Band, mut powers: ArrayViewMut3<f32>) {
    let mut row = vec![Lanes::default(); band.frames()];
    for (n, mut powers) in powers.outer_iter_mut().enumerate() {
        band.power(n, &mut row);
        for (lane, mut bin) in powers.outer_iter_mut().enumerate() {
            bin.iter_mut().zip(&row).for_each(|(to, from)| *to = from[lane]);
        }
    }
}

/// None if a weight is negative or not finite.
fn read_weights(given: ArrayView3<f32>) -> Option<Vec<Lanes>> {
    let (sources, _, frames) = given.dim();
    let mut weights = vec![Lanes::splat(1.0); sources * frames];
    for (given, row) in given.outer_iter().zip(weights.chunks_exact_mut(frames)) {
        for (lane, bin) in given.outer_iter().enumerate() {
            // The bits of nonnegative numbers sort as they do. Those of infinity, NaN and negative numbers come last.
            let peak = f32::from_bits(bin.fold(0, |peak, phi| peak.max((phi + 0.0).to_bits())));
            if !(0.0..f32::INFINITY).contains(&peak) {
                return None;
            }
            if peak > 0.0 {
                row.iter_mut().zip(bin).for_each(|(to, phi)| to[lane] = phi.max(LEAST * peak));
            }
        }
    }
    Some(weights)
}

impl Algorithm for Custom<'_> {
    fn name(&self) -> &'static str {
        "a source model of your own"
    }

    fn takes(&self) -> &'static [Value] {
        &[Value::Demixing, Value::Observer]
    }

    fn check(&self) -> Result<()> {
        check_iterations(self.iterations)
    }

    fn check_shape(&self, channels: usize, sources: usize) -> Result<()> {
        if self.projected && sources < channels && self.spare == Spare::Principal {
            return Err(Error::Settings(
                "projected powers need a real microphone; use the background constraint, not PCA",
            ));
        }
        check_demixing(self.name(), channels, sources, self.update, self.spare)
    }

    fn solve(&self, mut bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        work.demix(&mut bands, self.spare, |bands, work| {
            let stage = &work.stage(self.iterations);
            (0..self.iterations).try_for_each(|_| {
                let locals = &mut self.weights(bands, work.mic())?;
                let demixer = &mut Demixer { bands, locals, model: &mut Guided, stage };
                work.iterate(demixer, (self.update, 1), |bands, _, _| Solution::Linear(bands, None))?;
                match work.cost.last() {
                    Some(cost) if !cost.is_finite() => Err(Error::Settings(
                        "the source model's weights made the demixing diverge; they should fall no faster than 1 / power",
                    )),
                    _ => Ok(()),
                }
            })
        })?;
        Ok(Solution::Linear(bands, None))
    }
}
