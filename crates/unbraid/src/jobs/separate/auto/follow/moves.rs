//! Finds where a source moved. Plain ICA in each bin is enough for that, since the test needs no common order of the
//! outputs.

use rayon::prelude::*;

use super::super::{Job, Scale, pauses};
use crate::spatial::{Band, Demixer, PerBin, change, spare};
use crate::{Result, Update};

/// In milliseconds. Only the lower half of its bins count, where the direct sound is strong.
const WINDOW: f64 = 256.0;
const ITERATIONS: usize = 10;
const MOST_FRAMES: usize = 256;
/// With two sources, a split counts if its [`change::gains`] exceeds chance by this. With more, one move changes fewer
/// of the pairs.
const MOVED: f64 = 3.0;
/// The least seconds on either side of a split.
const MARGIN: f64 = 3.0;

/// The first of the samples at which one of the job's sources moved.
pub(super) fn first(mixture: &[Vec<f32>], job: &Job) -> Result<Option<usize>> {
    let (scale, sources, stage) = (Scale::of(job), job.sources, &job.context.aside());
    let stft = scale.stft(WINDOW);
    let (all, margin) = (stft.frames(mixture[0].len()), (MARGIN * scale.rate) as usize / stft.hop());
    if all <= 2 * margin || !(2..=mixture.len()).contains(&sources) {
        return Ok(None);
    }
    let (tiles, fitted) = (
        stft.analyse_part(mixture, 0..stft.bins() / 2, &Vec::from_iter(0..all)),
        pauses::frames_to_fit(mixture, &stft, MOST_FRAMES),
    );
    let mut bands = Band::start(tiles.select(&fitted));
    let locals = &mut vec![(); bands.len()];
    let ica = |bands: &mut [Band]| Demixer { bands, locals, model: &mut PerBin, stage }.steer(Update::Ip2, ITERATIONS);
    spare::within_principal(&mut bands, sources, ica)?;
    let demixed = |(mut band, mixture): (Band, _)| {
        band.demix(mixture);
        band.heard()
    };
    let (outputs, mut frames): (Vec<_>, _) = (bands.into_par_iter().zip(tiles.0).map(demixed).collect(), all);
    while frames > 2 * margin {
        let gains = change::gains(&outputs, sources, frames);
        let best = (margin..frames - margin).max_by(|&a, &b| gains[a].total_cmp(&gains[b])).expect("there is room");
        if gains[best].is_nan() || gains[best] < 1.0 + MOVED * 2.0 / sources as f64 {
            break;
        }
        frames = best;
    }
    Ok((frames < all).then_some(frames * stft.hop() + stft.hop() / 2))
}
