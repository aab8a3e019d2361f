//! Runs a published method on a recording.

use ndarray::{ArrayView1, aview1, s};

use super::{Analysis, Found, Job, Method, SeparateOptions};
use crate::jobs::methods::{Algorithm, Work};
use crate::matrix::Ica;
use crate::signal::stacked;
use crate::{Error, Given, Result, Shape};

/// Fails if a method that holds the whole recording cannot, with so many channels or sources, heard at so many
/// microphones.
pub(super) fn check_memory(shape: Shape, options: &SeparateOptions, signals: usize, mics: usize) -> Result<()> {
    let bytes = match (&options.method, options.method.published()) {
        (_, Some((algorithm, analysis))) => {
            4.0 * (algorithm.spectrograms().max(mics.min(2) as f64) / analysis.hop + 2.0)
        }
        (Method::Ica(_), _) => 44.0,
        _ => return Ok(()),
    };
    let bytes = if options.dereverb { f64::max(bytes, 28.0) } else { bytes };
    crate::jobs::check_memory(shape, (bytes + 4.0 * mics as f64) * signals as f64)
}

/// Fails if the method cannot take the job.
pub(super) fn check(job: &Job, options: &SeparateOptions) -> Result<()> {
    let (channels, sources) = (job.channels.live.len(), job.sources);
    check_memory(job.shape, options, channels.max(sources), job.mics.len())?;
    match options.method.published() {
        Some((algorithm, analysis)) => {
            algorithm.check_shape(channels, sources)?;
            let stft = analysis.stft(job.shape.rate)?;
            // With no more frames than channels, any recording can be "separated" perfectly and meaninglessly.
            job.shape.check_length(stft.size().max(2 * channels * stft.hop()))
        }
        None if sources > channels => Err(Error::TooManySources { method: "ICA", sources, channels }),
        None => job.shape.check_length(100 * channels),
    }
}

pub(super) fn run(job: &Job, method: &Method) -> Result<Found> {
    match (method, method.published()) {
        (_, Some((algorithm, analysis))) => on_spectrogram(job, algorithm, analysis),
        (Method::Ica(ica), _) => on_waveforms(job, ica),
        _ => unreachable!("every other method is a published one"),
    }
}

fn on_spectrogram(job: &Job, algorithm: &dyn Algorithm, analysis: &Analysis) -> Result<Found> {
    let (rate, stft) = (job.shape.rate, analysis.stft(job.shape.rate)?);
    let known =
        job.like.iter().map(|known| known.spectra(&stft, rate, stft.bins(), 2.0)).collect::<Result<Vec<_>>>()?;
    let known: Vec<_> = known.iter().map(|spectra| spectra.t()).collect();
    let given = &Given { stft: Some(&stft), rate: Some(rate), known: &known, ..Given::default() };
    let mut work = Work::new(given, job.sources, job.context);
    let mixture = stft.analyse(job.mixture);
    let solution = algorithm.run(mixture, &mut work)?;
    Ok(Found {
        leaves_rest: solution.leaves_rest(),
        heard: solution.images(job.mics).map(|images| stft.synthesise(&images, job.shape.samples)).collect(),
        windows: vec![1000.0 * stft.size() as f64 / f64::from(rate)],
    })
}

/// ICA of the waveforms. Each source reaches each microphone by a gain alone.
fn on_waveforms(job: &Job, ica: &Ica) -> Result<Found> {
    let (channels, sources) = (job.channels.live.len(), job.sources);
    let found = ica.fit(stacked(job.mixture.to_vec()).view(), sources, job.context)?;
    let image = |(source, gain): (ArrayView1<f32>, f32)| source.iter().map(|sample| sample * gain).collect();
    let at = |mic: &Vec<f32>| {
        let gains = aview1(mic).dot(&found.bases.slice(s![..mic.len(), ..]));
        found.activations.rows().into_iter().zip(gains).map(image).collect()
    };
    Ok(Found { heard: job.mics.iter().map(at).collect(), windows: Vec::new(), leaves_rest: sources < channels })
}
