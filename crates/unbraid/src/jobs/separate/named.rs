//! Runs a published method on a recording.

use ndarray::{ArrayView1, aview1, s};

use super::{Analysis, Found, Job};
use crate::jobs::methods::{Algorithm, Work};
use crate::matrix::Ica;
use crate::{Audio, Error, Given, Result};

/// Fails if the method cannot take the job.
pub(super) fn check(job: &Job, algorithm: &dyn Algorithm, analysis: &Analysis) -> Result<()> {
    let (stft, channels) = (analysis.stft(job.audio.rate())?, job.channels.live.len());
    algorithm.check_shape(channels, job.sources)?;
    let spectrograms = algorithm.spectrograms().max(job.mics.len().min(2) as f64);
    let bytes = 4.0 * (spectrograms / analysis.hop + 1.0 + job.mics.len() as f64);
    // With no more frames than channels, any recording can be "separated" perfectly and meaninglessly.
    job.check_length(stft.size().max(2 * channels * stft.hop()), bytes)
}

pub(super) fn run(job: &Job, algorithm: &dyn Algorithm, analysis: &Analysis) -> Result<Found> {
    let (rate, stft) = (job.audio.rate(), analysis.stft(job.audio.rate())?);
    let known =
        job.like.iter().map(|known| known.spectra(&stft, rate, stft.bins(), 2.0)).collect::<Result<Vec<_>>>()?;
    let known: Vec<_> = known.iter().map(|spectra| spectra.t()).collect();
    let given = &Given { stft: Some(&stft), rate: Some(rate), known: &known, ..Given::default() };
    let mut work = Work { given, sources: job.sources, cost: None, context: job.context, span: job.span(0.0..1.0) };
    let mixture = stft.analyse(&job.mixture());
    let solution = algorithm.run(mixture, &mut work)?;
    Ok(Found {
        leaves_rest: solution.leaves_rest(),
        heard: solution.images(&job.mics).map(|images| stft.synthesise(&images, job.audio.len())).collect(),
        windows: vec![1000.0 * stft.size() as f64 / f64::from(rate)],
    })
}

pub(super) fn check_ica(job: &Job) -> Result<()> {
    let (channels, sources) = (job.channels.live.len(), job.sources);
    if sources > channels {
        return Err(Error::TooManySources { method: "ICA", sources, channels });
    }
    job.check_length(100 * channels, 40.0 + 4.0 * job.mics.len() as f64)
}

/// ICA of the waveforms. Each source reaches each microphone by a gain alone.
pub(super) fn run_ica(job: &Job, ica: &Ica) -> Result<Found> {
    let (channels, sources) = (job.channels.live.len(), job.sources);
    let found = ica.fit(Audio::from_channels(job.mixture(), job.audio.rate())?.samples(), sources, job.context)?;
    let image = |(source, gain): (ArrayView1<f32>, f32)| source.iter().map(|sample| sample * gain).collect();
    let at = |mic: &Vec<f32>| {
        let gains = aview1(mic).dot(&found.bases.slice(s![..mic.len(), ..]));
        found.activations.rows().into_iter().zip(gains).map(image).collect()
    };
    Ok(Found { heard: job.mics.iter().map(at).collect(), windows: Vec::new(), leaves_rest: sources < channels })
}
