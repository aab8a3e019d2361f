//! Learns a sound's dictionary from samples of it.

use ndarray::{Array1, Array2, Axis, concatenate};

use super::dictionary::{Dictionary, check_analysis, unit_sums};
use crate::factor::{Data, starts::kmeans};
use crate::jobs::matrix::{Given, Init, Loss, Nmf, check_components};
use crate::jobs::quarter_hop;
use crate::random::Random;
use crate::signal::{Bands, Excerpt, respace};
use crate::{Analysis, Audio, Context, Error, Result, Stft};

/// More frames than this, about two minutes, are thinned evenly.
const MOST_FRAMES: usize = 4000;
/// A sample's level is what this many frames reach, so that a click does not set it.
const LOUD_FRAMES: usize = 12;
/// Frames below this share of that level, 30 dB down, are pauses.
const PAUSE: f32 = 0.03;

/// How to learn a dictionary. The default suits the default of [`extract`](crate::extract).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LearnOptions {
    /// The most spectra. Default: 150. A short sample gives one for each frame.
    pub bases: usize,
    /// Milliseconds. Default: 128. Shorter windows keep attacks sharper, and tell low notes apart less well.
    pub window: f64,
    /// Model `|x|^power`. Default: 1.
    pub power: f64,
    /// Without it, the default, the spectra are the means of clusters of frames, so each is a sound that was heard.
    /// With it they are the bases of this factorisation, with `bases` and `seed` in place of its own.
    pub nmf: Option<Nmf>,
    /// Chooses whatever is random.
    pub seed: u64,
}

impl Default for LearnOptions {
    fn default() -> Self {
        Self { bases: 150, window: 128.0, power: 1.0, nmf: None, seed: 0 }
    }
}

impl LearnOptions {
    /// The training for the published methods: 100 bases at 93 ms, by 30 plain iterations of NMF from k-means.
    pub fn published(beta: f64) -> Self {
        let mut nmf = Nmf::new(100);
        (nmf.loss, nmf.init, nmf.iterations, nmf.tolerance) = (Loss::Beta(beta), Init::KMeans, 30, 0.0);
        (nmf.hals, nmf.extrapolate) = (false, false);
        Self { bases: 100, window: 93.0, nmf: Some(nmf), ..Self::default() }
    }

    /// The training for supervised ILRMA: 30 power spectra, at the separation's own window if that is from 8 to 1000 ms.
    pub fn for_ilrma(analysis: &Analysis) -> Self {
        Self { bases: 30, window: analysis.window.clamp(8.0, 1000.0), ..Self::default() }
    }

    /// Fails if a setting is out of range. [`learn`] checks this too; call it to fail before reading any audio.
    pub fn check(&self) -> Result<()> {
        check_components(self.bases)?;
        check_analysis(self.window, self.power)?;
        self.nmf.as_ref().map_or(Ok(()), Nmf::check)
    }
}

/// Learns one sound from recordings of it alone.
///
/// They may differ in rate, level and channels, and their pauses are left out. The dictionary has the lowest rate.
pub fn learn(samples: &[Audio], options: &LearnOptions, context: &Context) -> Result<Dictionary> {
    options.check()?;
    let rate = samples.iter().map(Audio::rate).min().ok_or(Error::Empty)?;
    context.install(|| {
        let (stft, stage) =
            (quarter_hop(options.window, rate)?, context.stage("learning", samples.len() + 1, 0.0..1.0));
        let frames = samples.iter().map(|sample| {
            stage.advance()?;
            let own = quarter_hop(options.window, sample.rate())?;
            let frames = sounding_frames(sample, &own, MOST_FRAMES.div_ceil(samples.len()))?;
            let moved = || respace(frames.view(), own.spacing(sample.rate()), stft.bins(), stft.spacing(rate));
            Ok(if sample.rate() == rate { frames } else { moved() })
        });
        let frames = frames.collect::<Result<Vec<_>>>()?;
        let mut frames =
            concatenate(Axis(0), &frames.iter().map(|frames| frames.view()).collect::<Vec<_>>()).expect("equal bins");
        if options.power != 1.0 {
            frames.mapv_inplace(|magnitude| magnitude.powf(options.power as f32));
        }
        let bases = match &options.nmf {
            None => cluster_means(&frames, options, context)?.reversed_axes(),
            Some(nmf) => {
                let nmf = Nmf { components: options.bases.min(frames.nrows()), seed: options.seed, ..nmf.clone() };
                nmf.fit(frames.t(), &Given::default(), context)?.bases
            }
        };
        stage.advance()?;
        Dictionary::new(bases.view(), rate, options.window, options.power)
    })
}

/// The magnitudes of at most `most` frames outside the pauses. None is louder than the sample's level, which is 1.
fn sounding_frames(sample: &Audio, stft: &Stft, most: usize) -> Result<Array2<f32>> {
    let excerpt = Excerpt::whole(sample).ok_or(Error::SilentSample)?;
    let (hop, length) = (stft.hop(), excerpt.len());
    let amplitude = |t: usize| {
        let around = ((t * hop).saturating_sub(hop).min(length))..(t * hop + hop).min(length);
        excerpt.channels.iter().map(|channel| crate::signal::energy(&channel[around.clone()])).sum::<f64>().sqrt()
            as f32
    };
    let amplitudes: Vec<f32> = (0..stft.frames(length)).map(amplitude).collect();
    let mut sorted = amplitudes.clone();
    sorted.sort_by(|a, b| b.total_cmp(a));
    // A sound as short as a click is its own measure.
    let level = sorted[LOUD_FRAMES.min(sorted.len() - 1)].max(PAUSE * sorted[0]);
    let sounding: Vec<usize> = (0..amplitudes.len()).filter(|&t| amplitudes[t] > PAUSE * level).collect();
    let count = sounding.len().min(most);
    let chosen: Vec<usize> = (0..count).map(|index| sounding[index * sounding.len() / count]).collect();
    let gains: Array1<f32> = chosen.iter().map(|&t| 1.0 / (amplitudes[t].max(level) * (hop as f32).sqrt())).collect();
    Ok(excerpt.magnitudes_at(stft, stft.bins(), &chosen) * gains.insert_axis(Axis(1)))
}

/// Clusters the frames on the scale that extraction compares them on, and averages each cluster at full resolution.
fn cluster_means(frames: &Array2<f32>, options: &LearnOptions, context: &Context) -> Result<Array2<f32>> {
    let pooled = Bands::new(frames.ncols()).pool(frames.view());
    let clusters =
        kmeans::cluster(Data::new(pooled.t()), options.bases, &mut Random::new(options.seed), &context.aside())?;
    let mut sums = Array2::zeros((clusters.centres.rank, frames.ncols()));
    for (frame, cluster) in frames.rows().into_iter().zip(clusters.members) {
        cluster.into_iter().for_each(|k| sums.row_mut(k).scaled_add(1.0, &frame));
    }
    let used: Vec<usize> = (0..sums.nrows()).filter(|&k| sums.row(k).sum() > 0.0).collect();
    Ok(unit_sums(sums.select(Axis(0), &used)))
}
