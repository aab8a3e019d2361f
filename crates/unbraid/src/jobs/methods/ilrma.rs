//! Independent low-rank matrix analysis, in all its forms.

use ndarray::ArrayView3;
use num_complex::Complex32;
use rayon::prelude::*;

use super::{Algorithm, Fit, Given, Solution, Start, Value, Work, check_bases, check_demixing, hints};
use crate::context::Stage;
use crate::factor::{Generalised, ItakuraSaito, Student};
use crate::jobs::check_iterations;
use crate::random::Random;
use crate::signal::Tiles;
use crate::simd::{ComplexLanes, Lanes};
use crate::spatial::{Band, Bases, Demixer, Diagonal, Likelihood, LowRank, Spherical, Variances};
use crate::{Context, Distribution, Error, Result, Spare, Stft, Update};

const GAUSSIAN: Likelihood = Likelihood::Gaussian(ItakuraSaito { long_steps: false });
/// Iterations of [`Start::Iva`].
const IVA: usize = 15;
/// Iterations with known bases: of NMF on the mixture, and of the demixing alone.
const EXPLAINING: usize = 30;
const STEERING: usize = 5;
/// Above this, `f32` cannot tell Student's t from the Gaussian.
const MOST_NU: f64 = 1e6;

/// The distribution of each point of a source's spectrogram.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Law {
    /// The original ILRMA.
    #[default]
    Gaussian,
    /// Student's t with so many degrees of freedom ν, from 0.01 up: t-ILRMA (Mogami et al. 2017). 1 is Cauchy, and
    /// infinity is Gaussian.
    Student(f64),
    /// The generalised Gaussian with this shape β, from 0.25 to 2 (Kitamura et al. 2018). 1 is Laplace, and 2 is Gaussian.
    Generalised(f64),
}

/// Independent low-rank matrix analysis (ILRMA; Kitamura, Ono, Sawada, Kameoka and Saruwatari 2016).
///
/// It assumes that each source's spectrogram is a sum of a few spectra that come and go, which also suits music. The
/// result depends on the random start. [`Given::known`] makes it supervised, and [`Given::hints`] user-guided.
///
/// ```
/// use unbraid::{Context, Given, Ilrma, Stft, WindowShape, ndarray::Array2};
///
/// # let audio = Array2::from_shape_fn((2, 16_000), |(m, n)| ((n * n * (m + 2) % 1009) as f32 / 1009.0) - 0.5);
/// let spectrogram = Stft::new(1024, 256, WindowShape::Hann)?.forward(audio.view(), &Context::default())?;
/// let mut ilrma = Ilrma::default();
/// ilrma.iterations = 20;
/// let fit = ilrma.fit(spectrogram.view(), &Given::default(), &Context::default())?;
/// assert_eq!(fit.sources.dim(), spectrogram.dim());
/// assert!(fit.cost[19] < fit.cost[0]);
/// # Ok::<(), unbraid::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ilrma {
    /// Spectra for each source. Default: 2, which suits speech; music needs 5 to 30.
    pub bases: usize,
    /// Pool the bases of all sources, and let a partitioning function share them out.
    pub partitioned: bool,
    /// The source model.
    pub law: Law,
    /// p, from 0.25 to 2: it is `|y|^p` that has low rank. Default: 2.
    pub domain: f64,
    /// Fit the factors to spectrograms that a waveform can have (Kitamura and Yatabe 2020). The cost can then rise.
    pub consistent: bool,
    /// [`Start::Random`], the default, [`Start::Iva`] or [`Start::Tempered`]. A given demixing takes its place.
    pub start: Start,
    /// The demixing rule.
    pub update: Update,
    /// Default: 100.
    pub iterations: usize,
    /// Matters only with more channels than sources.
    pub spare: Spare,
    /// Chooses the random start.
    pub seed: u64,
}

impl Default for Ilrma {
    fn default() -> Self {
        Self {
            bases: 2,
            partitioned: false,
            law: Law::default(),
            domain: 2.0,
            consistent: false,
            start: Start::Random,
            update: Update::default(),
            iterations: 100,
            spare: Spare::default(),
            seed: 0,
        }
    }
}

impl Ilrma {
    /// The ν of t-ILRMA that the command uses unless it is told another.
    pub const NU: f64 = 4.0;

    /// t-ILRMA with ν degrees of freedom: tempered, and on magnitudes.
    pub fn student(nu: f64) -> Self {
        Self { law: Law::Student(nu), domain: 1.0, start: Start::Tempered, ..Self::default() }
    }

    /// Separates a spectrogram of shape `(channels, bins, frames)`.
    pub fn fit(&self, spectrogram: ArrayView3<Complex32>, given: &Given, context: &Context) -> Result<Fit> {
        super::fit(self, spectrogram, given, context)
    }

    fn likelihood(&self) -> Likelihood {
        let beta = match self.law {
            Law::Student(nu) if nu <= MOST_NU => return Likelihood::Student(Student { nu, p: self.domain }),
            Law::Generalised(beta) => beta,
            _ => 2.0,
        };
        if (beta, self.domain) == (2.0, 2.0) {
            GAUSSIAN
        } else {
            Likelihood::Generalised(Generalised { beta, p: self.domain })
        }
    }

    /// The steps of progress that [`Self::separate`] takes.
    pub(super) fn steps(&self) -> usize {
        let own = self.iterations * if self.consistent { 2 } else { 1 };
        own + if self.start == Start::Tempered { 2 * self.iterations } else { 0 }
    }

    /// Fits the demixing of bands that [`Work::demix`] has prepared, and returns the factors.
    pub(super) fn separate(
        &self,
        bands: &mut [Band],
        work: &mut Work,
        stage: &Stage,
    ) -> Result<(Variances, Vec<Bases>)> {
        let (given, random) = (work.given, &mut Random::new(self.seed));
        let (mut model, mut bases) = self.begin(bands, given, random, stage)?;
        given.load_factors(bands, &mut model.variances, &mut bases)?;
        hints::swap(given.hints, bands, &mut model.variances, &mut bases, random);

        let mut demixer = Demixer { bands, locals: &mut bases, model: &mut model, stage };
        let stft = given.stft.filter(|_| self.consistent);
        let silenced = if hints::has_silence(given.hints) { hints::SILENCED } else { 0 };
        let stepwise = if self.consistent { self.iterations } else { silenced.min(self.iterations) };
        for iteration in 0..stepwise {
            match stft {
                Some(stft) => learn_consistently(&mut demixer, stft)?,
                None => demixer.learn(1)?,
            }
            if iteration < silenced {
                hints::silence(given.hints, &mut demixer.model.variances, demixer.bands[0].frames());
            }
            demixer.steer(self.update, 1)?;
            if work.is_recorded() {
                let cost = demixer.cost()?;
                work.record(cost, |work| solution(work.widened(demixer.bands), demixer.model, demixer.locals))?;
            }
        }
        work.iterate(&mut demixer, (self.update, self.iterations - stepwise), solution)?;
        Ok((model.variances, bases))
    }

    /// Takes the demixing to its start, and returns the first source model.
    fn begin(
        &self,
        bands: &mut [Band],
        given: &Given,
        random: &mut Random,
        stage: &Stage,
    ) -> Result<(LowRank, Vec<Bases>)> {
        let mut draw = |bands: &[Band], likelihood: Likelihood| {
            let form = (self.partitioned, likelihood.domain());
            let (variances, bases) = given.draw_factors(bands, (bands[0].sources, self.bases), form, random)?;
            Ok((LowRank { likelihood, variances, held: false }, bases))
        };
        let supervised = !given.known.is_empty();
        if given.demixing.is_some() || (self.start == Start::Random && !supervised) {
            return draw(bands, self.likelihood());
        }
        if self.start == Start::Iva {
            let (model, locals) = (&mut Spherical::new(Distribution::Laplace, bands), &mut vec![(); bands.len()]);
            Demixer { bands, locals, model, stage }.iterate(Update::Ip2, IVA)?;
            bands.par_iter_mut().for_each(Band::normalise);
            return draw(bands, self.likelihood());
        }
        let (mut model, mut bases) = draw(bands, GAUSSIAN)?;
        if supervised {
            // A plain start often puts a dictionary on the wrong source. So all sources first explain the mixture together.
            let weights = vec![vec![1.0; bands[0].sources]; bands[0].sources];
            let mut together = Diagonal { variances: model.variances, weights, held: true };
            Demixer { bands, locals: &mut bases, model: &mut together, stage }.learn(EXPLAINING)?;
            model.variances = together.variances;
            Demixer { bands, locals: &mut bases, model: &mut model, stage }.steer(Update::Ip, STEERING)?;
        }
        if self.start == Start::Tempered {
            Demixer { bands, locals: &mut bases, model: &mut model, stage }.iterate(self.update, self.iterations)?;
        } else if matches!(self.likelihood(), Likelihood::Gaussian(_)) {
            return Ok((model, bases));
        }
        let (mut model, mut bases) = draw(bands, self.likelihood())?;
        Demixer { bands, locals: &mut bases, model: &mut model, stage }.learn(self.iterations)?;
        Ok((model, bases))
    }
}

fn solution(bands: Vec<Band>, model: &LowRank, bases: &[Bases]) -> Solution {
    Solution::Linear(bands, Some((model.variances.clone(), bases.to_vec())))
}

/// Scales each output to its image at the first microphone, since arbitrary scales in each bin would destroy consistency.
/// Then updates the factors on `STFT(ISTFT(y))`.
fn learn_consistently(demixer: &mut Demixer<LowRank>, stft: &Stft) -> Result<()> {
    let (model, bands) = (&*demixer.model, &mut *demixer.bands);
    let level = bands.iter().map(|band| band.level.total(band.bins())).sum::<f64>() / Band::all_bins(bands) as f64;
    let scale = if level > 0.0 { level.sqrt().recip() as f32 } else { 1.0 };
    bands.par_iter_mut().zip(&mut *demixer.locals).for_each(|(band, bases)| {
        let (heard, norms) = (band.gains_at(&[1.0]), band.gains());
        let factor = |n: usize| {
            let is_heard = |lane: usize| heard[n].get(lane).norm_sqr() > 1e-8 * norms[n][lane];
            ComplexLanes::from_fn(|lane| if is_heard(lane) { heard[n].get(lane) * scale } else { Complex32::ONE })
        };
        let (factors, p): (Vec<_>, _) = ((0..band.sources).map(factor).collect(), model.likelihood.domain() as f32);
        for (n, factor) in factors.iter().enumerate() {
            model.variances.rescale(n, bases, &Lanes::from_fn(|lane| factor.get(lane).norm_sqr().powf(p / 2.0)));
        }
        band.rescale(factors);
    });
    let exchange = |bands: &mut [Band], tiles: &mut Tiles| {
        bands.iter_mut().zip(&mut tiles.0).for_each(|(band, tile)| std::mem::swap(&mut band.outputs, tile));
    };
    let length = (bands[0].frames() - 1) * stft.hop();
    let mut outputs = Tiles::zeros(0, Band::all_bins(bands), 0);
    exchange(bands, &mut outputs);
    exchange(bands, &mut stft.analyse(&stft.synthesise(&outputs, length)));
    demixer.learn(1)?;
    exchange(demixer.bands, &mut outputs);
    Ok(())
}

impl Algorithm for Ilrma {
    fn name(&self) -> &'static str {
        "ILRMA"
    }

    fn takes(&self) -> &'static [Value] {
        &[Value::Demixing, Value::Factors, Value::Guidance, Value::Observer]
    }

    fn check(&self) -> Result<()> {
        check_iterations(self.iterations)?;
        check_bases(self.bases)?;
        Error::check_range("the domain p", self.domain, 0.25, 2.0)?;
        self.start.check(self.name(), &[Start::Random, Start::Iva, Start::Tempered])?;
        if self.consistent && self.partitioned {
            return Err(Error::Settings(
                "consistent ILRMA scales each source's own bases, so it cannot be partitioned",
            ));
        }
        match self.law {
            Law::Gaussian => Ok(()),
            Law::Student(nu) => Error::check_range("nu", nu, 0.01, f64::INFINITY),
            Law::Generalised(beta) => Error::check_range("the shape", beta, 0.25, 2.0),
        }
    }

    fn check_shape(&self, channels: usize, sources: usize) -> Result<()> {
        if self.consistent && sources < channels && self.spare == Spare::Principal {
            return Err(Error::Settings(
                "consistent ILRMA needs a real microphone; use the background constraint, not PCA",
            ));
        }
        check_demixing(self.name(), channels, sources, self.update, self.spare)
    }

    fn spectrograms(&self) -> f64 {
        if self.consistent || self.spare == Spare::Principal { 2.0 } else { 1.0 }
    }

    fn solve(&self, mut bands: Vec<Band>, work: &mut Work) -> Result<Solution> {
        let given = work.given;
        if self.partitioned && !(given.known.is_empty() && given.hints.is_empty()) {
            return Err(Error::Settings(
                "known sounds and hints need each source's own bases, so they cannot be partitioned",
            ));
        }
        if self.start == Start::Iva && !given.known.is_empty() {
            return Err(Error::Settings(
                "IVA cannot tell which source is a known sound; start from random or tempered",
            ));
        }
        if self.consistent {
            let stft = given.stft.ok_or(Error::Start("consistent ILRMA must be given the spectrogram's transform"))?;
            Error::check_equal("bins", stft.bins(), Band::all_bins(&bands))?;
            Error::check_range("the number of frames", bands[0].frames() as f64, 2.0, f64::INFINITY)?;
        }
        hints::check(given, &bands, work.sources)?;
        let stage = work.stage(self.steps());
        let factors = work.demix(&mut bands, self.spare, |bands, work| self.separate(bands, work, &stage))?;
        Ok(Solution::Linear(bands, Some(factors)))
    }
}
