//! Supervised NMF (Smaragdis, Raj and Shashanka 2007), with or without a penalty.

use super::{Job, split};
use crate::Sink;
use crate::factor::{Data, Factor, Loss, Multiplicative, Penalty, rule::FLOOR, starts};
use crate::jobs::{check_iterations, check_memory};
use crate::random::Random;
use crate::signal::{Excerpt, Joiner, stacked};
use crate::{Error, Result};

/// The settings of the published methods. The dictionaries' bases stay fixed, and each part is masked by its share of
/// the model.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Supervised {
    /// The divergence, from -1 to 3. Default: 1, Kullback-Leibler.
    pub beta: f64,
    /// With a penalty this is PSNMF. Default: none.
    pub penalty: Option<Penalty>,
    /// Default: 200.
    pub iterations: usize,
}

impl Default for Supervised {
    fn default() -> Self {
        Self { beta: 1.0, penalty: None, iterations: 200 }
    }
}

impl Supervised {
    pub(super) fn check(&self, free: Option<usize>) -> Result<()> {
        check_iterations(self.iterations)?;
        Error::check_range("beta", self.beta, -1.0, 3.0)?;
        match self.penalty {
            Some(_) if free == Some(0) => Err(Error::Settings("the penalty acts on the free bases, so it needs some")),
            penalty => penalty.map_or(Ok(()), Penalty::check),
        }
    }

    pub(super) fn run(&self, job: &Job, sink: &mut dyn Sink) -> Result<()> {
        let (stft, sounds, power) = (&job.stft, job.dictionaries.len(), job.dictionaries[0].power());
        let free = job.options.free.unwrap_or(if sounds > 1 && self.penalty.is_none() { 0 } else { 50 });
        check_memory(job.shape, 24.0 + 4.0 * (job.shape.channels * (sounds + 3)) as f64)?;
        let (mut known, mut owners) = (Factor::<f32>::zeros(stft.bins(), 0), Vec::new());
        for (sound, dictionary) in job.dictionaries.iter().enumerate() {
            let spectra = dictionary.spectra(stft, job.shape.rate, stft.bins(), power)?;
            known = known.beside(&Factor::from_array(spectra.t()));
            owners.resize(known.rank, sound);
        }
        known.map(|b, _| b.max(FLOOR));
        owners.resize(known.rank + free, sounds);

        let (audio, mut joiner) = (job.input.read_all()?, Joiner::new(sink, job.shape, sounds, 0)?);
        let excerpt = Excerpt::whole(&audio).ok_or(Error::Silent)?;
        let mut magnitudes = excerpt.magnitudes(stft, stft.bins());
        if power != 1.0 {
            magnitudes.mapv_inplace(|magnitude| magnitude.powf(power as f32));
        }
        let (data, loss) = (Data::new(magnitudes.t()).normalised(1e-3f64.powf(1.0 + power)), Loss::Beta(self.beta));
        let start = starts::supervised(data, loss, &known, free, &mut Random::new(job.options.seed));
        let mut fit = Multiplicative::new(data, loss, start, known.rank, true);
        let mut penalty = self.penalty.map(|penalty| penalty.on(data, self.beta, &known, free));
        let stage = job.context.stage("extracting", self.iterations, 0.0..1.0);
        for _ in 0..self.iterations {
            stage.advance()?;
            match &mut penalty {
                Some(penalty) => fit.step(penalty),
                None => fit.step(&mut ()),
            }
        }
        let models = split(&fit.factors, &owners, sounds + usize::from(free > 0));
        drop(magnitudes);
        let mut parts = job.parts(&audio, &excerpt, &models, 1.0).into_iter().enumerate();
        parts.try_for_each(|(output, part)| joiner.add(output, 0, stacked(part)))
    }
}
