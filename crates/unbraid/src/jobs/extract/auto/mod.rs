//! The default extraction. `docs/extract.md` gives the reasons for its steps.
//!
//! Each block of some seconds is fitted on its own, on bands that follow pitch. The bases then adapt to the block at
//! full resolution, and mask it. With several microphones, their [`directions`] may then improve on that.

mod atoms;
mod coherence;
mod fit;

use ndarray::{Array2, s};
use rayon::prelude::*;

use self::atoms::Atoms;
use self::fit::{Fitted, ITERATIONS, fit};
use super::{Channels, Job, split};
use crate::context::Stage;
use crate::factor::{Data, Factor, Factors, refit};
use crate::jobs::separate::directions;
use crate::random::Random;
use crate::signal::{Bands, Blocks, Excerpt, Joiner, in_order, stacked};
use crate::{Audio, Result, Sink};

/// The longest block and the overlap of two, in frames: about 13 s and 0.8 s. The free bases can cover so much music.
const BLOCK: usize = 400;
const OVERLAP: usize = 24;
/// Nothing higher takes part in the fit.
const HIGHEST_HZ: f64 = 20_000.0;
/// The free bases of a block with one dictionary, and with several.
const FREE: [usize; 2] = [45, 30];
/// The best weight of the orthogonality penalty differs from pair to pair, so the models of two fits are added.
const WEIGHTS: [f64; 2] = [0.18, 0.5];
/// The strongest components of each part, which adapt and make the mask.
const ADAPTED: usize = 50;
const ADAPTING_STEPS: usize = 5;
/// Between a mask of magnitudes, 1, and one of powers, 2.
const MASK_EXPONENT: f64 = 1.3;

pub(super) fn run(job: &Job, sink: &mut dyn Sink) -> Result<()> {
    let (shape, stft, sounds) = (job.shape, &job.stft, job.dictionaries.len());
    let highest = job.dictionaries.iter().map(|known| f64::from(known.rate()) / 2.0).fold(HIGHEST_HZ, f64::min);
    let bands = Bands::new(stft.bins_up_to(highest, shape.rate));
    let blocks = Blocks::new(shape.samples, BLOCK * stft.hop(), OVERLAP * stft.hop());
    let fits = match job.options.free {
        Some(0) => 1,
        None if sounds > 1 => 1 + WEIGHTS.len(),
        _ => WEIGHTS.len(),
    };
    let stage = job.context.stage("extracting", blocks.count() * ITERATIONS * fits, 0.02..1.0);
    let work = Work { job, atoms: Atoms::new(job, &bands)?, bands, stage };

    let mut joiner = Joiner::new(sink, shape, sounds, OVERLAP * stft.hop())?;
    let block = |index: usize| Ok((blocks.range(index).start, work.block(&job.input.read(blocks.range(index))?)?));
    in_order(blocks.count(), block, |(start, parts)| {
        parts.into_iter().enumerate().try_for_each(|(output, part)| joiner.add(output, start, stacked(part)))
    })?;
    joiner.finish().map(drop)
}

struct Work<'a> {
    job: &'a Job<'a>,
    bands: Bands,
    atoms: Atoms,
    stage: Stage<'a>,
}

impl Work<'_> {
    /// The sounds in a block, and then its rest if it has one.
    fn block(&self, block: &Audio) -> Result<Vec<Channels>> {
        let (job, sounds) = (self.job, self.job.dictionaries.len());
        let excerpt = Excerpt::new(block);
        let magnitudes = excerpt.magnitudes(&job.stft, job.stft.bins());
        let pooled = self.bands.pool(magnitudes.view());
        let fits = |free: usize| {
            let starts = WEIGHTS[..if free == 0 { 1 } else { WEIGHTS.len() }].par_iter().enumerate();
            let random =
                |run: usize| Random::new(job.options.seed.wrapping_mul(WEIGHTS.len() as u64).wrapping_add(run as u64));
            starts
                .map(|(run, &weight)| fit(&pooled, &self.atoms, (free, weight), &mut random(run), &self.stage))
                .collect::<Result<Vec<_>>>()
        };
        // With about as many free bases as frames, they would take everything.
        let usual = FREE[usize::from(sounds > 1)].min(pooled.nrows().div_ceil(5));
        let fitted = match job.options.free {
            Some(free) => fits(free)?,
            None if sounds == 1 => fits(usual)?,
            None => Some(fits(0)?).filter(|fitted| fitted[0].complete).map_or_else(|| fits(usual), Ok)?,
        };
        let parts = fitted.into_par_iter().map(|fitted| self.adapted(fitted, &magnitudes)).collect::<Vec<_>>();
        let summed =
            |sum: Vec<Factors>, more: Vec<Factors>| sum.iter().zip(more).map(|(sum, more)| sum.beside(&more)).collect();
        let parts = parts.into_iter().reduce(summed).expect("there is a fit");
        let parts = job.parts(block, &excerpt, &parts, MASK_EXPONENT);
        if block.channels() == 1 {
            return Ok(parts);
        }
        directions::improve(block, job.dictionaries, parts, job.options.seed, &job.context.unreported())
    }

    /// The model of each part at full resolution. With the activations held, the bases take on the block's own tuning
    /// and timbre, and whatever lies above the range of the dictionaries.
    fn adapted(&self, Fitted { factors, mut sounds, .. }: Fitted, magnitudes: &Array2<f32>) -> Vec<Factors> {
        let count = self.job.dictionaries.len();
        let parts = count + usize::from(factors.bases.rank > sounds.len());
        sounds.resize(factors.bases.rank, count);
        let kept = strongest(&factors.activations.totals(), &sounds, ADAPTED);
        let Factors { bases, activations } = factors.select(&kept);

        let mut spectra = Array2::from_elem((kept.len(), magnitudes.ncols()), 1e-4 / magnitudes.ncols() as f32);
        let mut fitted = spectra.slice_mut(s![.., ..self.bands.bins()]);
        fitted += &self.bands.spread(bases.to_array().t());
        let mut bases = Factor::from_array(spectra.t());
        refit(Data::new(magnitudes.t()).normalised(1e-6), &mut bases, &activations, ADAPTING_STEPS);
        split(&Factors { bases, activations }, &kept.iter().map(|&k| sounds[k]).collect::<Vec<_>>(), parts)
    }
}

/// The `most` strongest components of each owner, in their order.
fn strongest(strengths: &[f64], owners: &[usize], most: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..owners.len()).collect();
    order.sort_by(|&k, &l| owners[k].cmp(&owners[l]).then(strengths[l].total_cmp(&strengths[k])));
    let parts = order.chunk_by(|&k, &l| owners[k] == owners[l]);
    let mut kept: Vec<usize> = parts.flat_map(|order| order.iter().copied().take(most)).collect();
    kept.sort_unstable();
    kept
}
