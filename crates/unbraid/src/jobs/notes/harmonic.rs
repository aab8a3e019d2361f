//! The default note finder: NMF with a harmonic basis for every key, and a few smooth ones for noise.

use fearless_simd::prelude::*;
use ndarray::{Array1, Array2, Axis, concatenate, s};
use rayon::prelude::*;

use super::combs::NOISES;
use super::segment::{COMPRESSION, blurred};
use super::{Envelopes, Heard, Spectra, combs};
use crate::context::Stage;
use crate::factor::{Data, Factor, Factors, Loss, Multiplicative, Prior, Sums, continuity, refit, starts};
use crate::signal::{Bands, Blocks, Excerpt};
use crate::simd::{Lanes, power, vectorised};
use crate::{Context, Result, Stft, WindowShape};

/// The longest block and the overlap of two, in frames: about 13 s and 0.5 s. The bases adapt to each block.
const BLOCK: usize = 800;
const OVERLAP: usize = 32;
const PARTIALS: usize = 40;
const ITERATIONS: usize = 40;
/// The bases adapt only after this many iterations have sorted out the notes.
const SETTLING: usize = 20;
/// The spectrogram is divided by its long-term envelope to this power, so that upper partials count.
const WHITENING: f32 = 0.4;
/// The weight of a known spectrum beside the plain comb.
const TRUST: f32 = 6.0;

/// What all blocks share.
pub(super) struct Model<'a> {
    heard: &'a Heard,
    bands: Bands,
    /// The gain of each band.
    whitening: Array1<f32>,
    /// The noises, then the keys.
    templates: Factor,
    /// A quarter of the window, at the same hop.
    short: Stft,
}

impl<'a> Model<'a> {
    pub fn new(heard: &'a Heard, known: Option<&Spectra>) -> Result<Self> {
        let (bands, pitches) = (Bands::new(heard.bins), heard.pitches());
        let pooled = |spectra: &Array2<f32>| compressed(bands.pool(spectra.view()));
        let mean = pooled(&heard.survey()).mean_axis(Axis(0)).expect("there is a frame");
        let envelope = Array1::from(blurred(&mean.to_vec(), 24.0));
        let peak = envelope.fold(1e-20, |peak: f32, &level| peak.max(level));
        let whitening = (envelope / peak + 0.05).powf(-WHITENING);

        let mut notes = pooled(&combs::combs(&pitches, heard.tuning, (heard.bins, heard.spacing()), PARTIALS, 1.1));
        if let Some(known) = known {
            for (spectrum, pitch) in
                (pooled(&known.partials(heard)) * &whitening).rows().into_iter().zip(&known.pitches)
            {
                let Ok(k) = pitches.binary_search(pitch) else { continue };
                // A little of the plain comb covers partials that were not heard.
                let gain = TRUST * notes.row(k).sum() / spectrum.sum().max(1e-20);
                notes.row_mut(k).scaled_add(gain, &spectrum);
            }
        }
        let templates = concatenate![Axis(0), combs::noises(bands.len()), notes] + 1e-9;
        let short = Stft::new(2 * heard.stft.hop(), heard.stft.hop(), WindowShape::Hann)?;
        Ok(Self { heard, bands, whitening, templates: Factor::from_array(templates.t()).with_unit_sums(), short })
    }

    /// Of the recording that was heard, or of another stretch of it.
    pub fn envelopes(&self, excerpt: &Excerpt, context: &Context) -> Result<Envelopes> {
        let frames = self.heard.stft.frames(excerpt.len());
        let blocks = Blocks::new(frames, BLOCK, OVERLAP);
        let stage = context.stage("listening", blocks.count() * ITERATIONS, 0.0..1.0);
        let found = (0..blocks.count())
            .into_par_iter()
            .map(|index| self.fit(excerpt, &blocks.range(index).collect::<Vec<_>>(), &stage));
        let mut wholes = [(); 2].map(|()| Array2::zeros((self.templates.rank, frames)));
        for (index, parts) in found.collect::<Result<Vec<_>>>()?.into_iter().enumerate() {
            for (whole, part) in wholes.iter_mut().zip(parts) {
                for (k, mut row) in whole.rows_mut().into_iter().enumerate() {
                    blocks.add(index, (0..part.len).map(|t| part.get(t, k)), row.as_slice_mut().expect("a whole row"));
                }
            }
        }
        let noise = wholes[0].slice(s![..NOISES, ..]).sum_axis(Axis(0)).to_vec();
        let [levels, attacks] = wholes.map(|whole| whole.slice_move(s![NOISES.., ..]));
        Ok(Envelopes { pitches: self.heard.pitches(), levels, attacks: Some(attacks), noise, threshold: 0.085 })
    }

    /// The activations of the listed frames, from the long window and from the short one.
    fn fit(&self, excerpt: &Excerpt, frames: &[usize], stage: &Stage) -> Result<[Factor; 2]> {
        let Heard { stft, bins, .. } = self.heard;
        let pooled = compressed(self.bands.pool(excerpt.magnitudes_at(stft, *bins, frames).view())) * &self.whitening;
        let (data, rank) = (Data::new(pooled.t()).normalised(1e-6), self.templates.rank);
        let start =
            starts::supervised(data, Loss::KULLBACK_LEIBLER, &self.templates, 0, &mut crate::random::Random::new(0));
        let mut fit = Multiplicative::new(data, Loss::KULLBACK_LEIBLER, start, rank, true);
        let mut prior = FewNotes { templates: &self.templates, iteration: 0 };
        for iteration in 0..ITERATIONS {
            stage.advance()?;
            fit.fixed = if iteration < SETTLING { rank } else { NOISES };
            fit.step(&mut prior);
        }
        let attacks = self.attacks(excerpt, &fit.factors, frames);
        let mut levels = fit.factors.activations;
        levels.scale(vec![f64::from(data.gain).recip(); rank]);
        Ok([levels, attacks])
    }

    /// Refits the activations to a window that is too short to tell the notes apart on its own.
    fn attacks(&self, excerpt: &Excerpt, factors: &Factors, frames: &[usize]) -> Factor {
        let ratio = self.short.size() as f64 / self.heard.stft.size() as f64;
        let bins = self.short.bins().min((self.heard.bins as f64 * ratio) as usize + 1);
        let magnitudes = compressed(excerpt.magnitudes_at(&self.short, bins, frames));
        let share = |bin: usize, band: usize| {
            let distance = 2.0 * (bin as f64 - self.bands.centres[band] * ratio);
            if distance.abs() < 5.0 { (-0.5 * distance * distance).exp() as f32 } else { 0.0 }
        };
        let mut bases = Factor::from_fn(bins, self.bands.len(), share).turned(factors.bases.to_array().t());
        bases.map(|b, _| b + 1e-9);
        let (data, mut attacks) =
            (Data::new(magnitudes.view()).normalised(1e-6), continuity::smoothed(&factors.activations));
        refit(data, &mut attacks, &bases.with_unit_sums(), 5);
        attacks.scale(vec![f64::from(data.gain).recip(); attacks.rank]);
        attacks
    }
}

fn compressed(mut magnitudes: Array2<f32>) -> Array2<f32> {
    vectorised!(simd => {
        for values in magnitudes.as_slice_mut().expect("standard layout").chunks_mut(crate::simd::LANES) {
            let mut lanes = Lanes::<f32>::default();
            lanes[..values.len()].copy_from_slice(values);
            values.copy_from_slice(&power(lanes.load(simd), COMPRESSION.into()).as_slice()[..values.len()]);
        }
    });
    magnitudes
}

/// Few keys sound at once, they last, and their bases stay near the templates.
struct FewNotes<'a> {
    templates: &'a Factor,
    iteration: usize,
}

impl FewNotes<'_> {
    /// The price of a silent key. It grows over the first ten iterations.
    const SPARSITY: f32 = 0.3;
    /// A key with this share of a frame pays half of that.
    const KNEE: f32 = 0.05;
    /// The combs of the keys below C2 are so dense that they would fit noise and drums. They pay up to this much more.
    const LOWEST: f32 = 0.25;
    const CONTINUITY: f64 = 0.15;
    /// A template counts as much as these shares of its own key's sound and of the strongest key's.
    const TEMPLATE: [f32; 2] = [0.5, 0.2];
}

impl Prior<f32> for FewNotes<'_> {
    /// The prices have a mean of zero in each frame, so they move activation among the keys, and none to the noises.
    fn on_activations(&mut self, activations: &Factor, sums: &mut Sums) {
        let smooth = continuity::smoothed(activations);
        continuity::pull_towards(&smooth, activations, Self::CONTINUITY, sums);
        let strength = Self::SPARSITY * (self.iteration as f32 / 10.0).min(1.0);
        self.iteration += 1;
        vectorised!(simd => {
            for (run, sums) in smooth.runs().zip(sums.chunks_exact_mut(smooth.rank)) {
                let [mut level, mut paid] = [Lanes::<f32>::default(); 2];
                run[NOISES..].iter().for_each(|h| level.store(level.load(simd) + h.load(simd)));
                let bend = level.load(simd) * Self::KNEE;
                run[NOISES..].iter().for_each(|h| paid.add_product(h.load(simd), bend / (bend + h.load(simd))));
                let mean = paid.load(simd) / level.load(simd);
                for (key, (h, [_, denominator])) in run.iter().zip(sums).skip(NOISES).enumerate() {
                    let price = (bend / (bend + h.load(simd)) - mean) * strength;
                    let surcharge = Self::LOWEST * (1.0 - key as f32 / 15.0).max(0.0);
                    denominator.store(denominator.load(simd) + price + surcharge);
                }
            }
        });
    }

    /// Each basis becomes a blend of its own update and its template. The more a key sounds, the more it adapts.
    fn on_bases(&mut self, bases: &Factor, sums: &mut Sums) {
        let totals: Vec<f32> = sums[..bases.rank - NOISES].iter().map(|[_, total]| total[0]).collect();
        let most = totals.iter().copied().fold(0.0, f32::max);
        let runs = bases.runs().zip(self.templates.runs()).zip(sums.chunks_exact_mut(totals.len()));
        vectorised!(simd => {
            for ((bases, templates), sums) in runs {
                for (k, [numerator, denominator]) in (NOISES..).zip(sums) {
                    let weight = Self::TEMPLATE[0] * totals[k - NOISES] + Self::TEMPLATE[1] * most;
                    numerator.add_product(templates[k].load(simd) / bases[k].load(simd), weight);
                    denominator.store(denominator.load(simd) + weight);
                }
            }
        });
    }

    fn needs_unit_bases(&self) -> bool {
        true
    }
}
