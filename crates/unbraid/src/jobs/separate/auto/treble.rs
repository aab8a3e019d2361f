//! The spectrum above the search's range.
//!
//! It holds little of the energy and most of the bins, so it would cost the search much time and outvote the bins that
//! matter. It is separated afterwards, by ILRMA with the activations that each source has in the octave below, or
//! with too few microphones for that, by clustering with those sources as the prior.

use std::borrow::Cow;

use rayon::prelude::*;

use super::{Job, Scale, Sources, mask, soft};
use crate::context::Stage;
use crate::random::Random;
use crate::signal::Tiles;
use crate::simd::{LANES, Lanes};
use crate::spatial::{Band, Demixer, LowRank, images, spare};
use crate::{Result, Stft, Update};

const BASES: usize = 12;
const MOST_FRAMES: usize = 200;
/// Iterations: of the activations below, of the demixing alone, of the bases alone, and of both.
const LEARNING: usize = 20;
const STEERING: usize = 3;
const FITTING: usize = 3;
const REFINING: usize = 4;
pub(super) const STEPS: usize = LEARNING + STEERING + FITTING + REFINING;

/// The mixture at the search's rate.
pub(super) fn remove(mixture: &[Vec<f32>], scale: Scale) -> Cow<'_, [Vec<f32>]> {
    if scale.step == 1 || mixture[0].is_empty() {
        return mixture.into();
    }
    let (narrow, length) = (scale.stft(64.0), mixture[0].len());
    let wide = scale.widen(&narrow);
    let mut tiles = wide.analyse_part(mixture, 0..narrow.bins(), &Vec::from_iter(0..wide.frames(length)));
    tiles.0.par_iter_mut().for_each(|tile| tile.scale(1.0 / scale.step as f32));
    narrow.synthesise(&tiles, length.div_ceil(scale.step)).into()
}

/// Completes the sources that were `found` at each microphone, and brings them to the input's rate. `narrow` is the
/// transform to work in, at the search's rate.
pub(super) fn restore(
    job: &Job,
    found: Vec<Sources>,
    (scale, narrow): (Scale, &Stft),
    masked: bool,
    random: &mut Random,
    stage: &Stage,
) -> Result<Vec<Sources>> {
    // The last sixteenth of the search's range is left out, since resampling has blurred it.
    let seam = narrow.bins() * 15 / 16 / LANES;
    let below = Tiles(narrow.analyse(&found[0]).0.drain(seam / 2..seam).collect());
    let wide = scale.widen(narrow);
    let frames = Vec::from_iter(0..wide.frames(job.shape.samples));
    let mixture = wide.analyse_part(job.mixture, seam * LANES..wide.bins(), &frames);
    let is_linear = job.sources <= mixture.channels();
    let trebles: Box<dyn Iterator<Item = Tiles>> = if is_linear {
        let fitted = Vec::from_iter(frames.iter().copied().step_by(frames.len().div_ceil(MOST_FRAMES)));
        let mut bands = Band::start(mixture.select(&fitted));
        demix(&mut bands, below.select(&fitted), random, stage)?;
        bands.par_iter_mut().zip(mixture.0).for_each(|(band, mixture)| band.demix(mixture));
        Box::new(images(bands, job.mics))
    } else {
        Box::new(soft::follow(Band::start(mixture), &below, job.mics).into_iter())
    };

    let complete = |(mut treble, found): (Tiles, Sources)| {
        if masked && is_linear {
            mask::by_power(&mut treble, 0.5);
        }
        let mut tiles = narrow.analyse_part(&found, 0..seam * LANES, &frames);
        drop(found);
        tiles.0.par_iter_mut().for_each(|tile| tile.scale(scale.step as f32));
        tiles.0.extend(treble.0);
        wide.synthesise(&tiles, job.shape.samples)
    };
    Ok(trebles.zip(found).map(complete).collect())
}

/// ILRMA on fresh bands, with the activations of the sources `below` them.
fn demix(bands: &mut [Band], below: Tiles, random: &mut Random, stage: &Stage) -> Result<()> {
    spare::begin(bands, below.channels());
    let mut below = Band::start(below);
    let (mut model, mut bases) = LowRank::quick(&below, BASES, random);
    Demixer { bands: &mut below, locals: &mut bases, model: &mut model, stage }.learn(LEARNING)?;
    drop(below);
    model.held = true;
    let mean = |k: usize| bases.iter().map(|band| band[k].total(LANES)).sum::<f64>() / (LANES * bases.len()) as f64;
    let start: Vec<_> = (0..bases[0].len()).map(|k| Lanes::splat(mean(k) as f32)).collect();

    let locals = &mut vec![start; bands.len()];
    let mut demixer = Demixer { bands, locals, model: &mut model, stage };
    demixer.steer(Update::Ip2, STEERING)?;
    demixer.learn(FITTING)?;
    demixer.iterate(Update::Ip2, REFINING)
}
