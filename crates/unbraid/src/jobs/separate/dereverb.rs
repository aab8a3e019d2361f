//! Removes late reverberation before a separation.

use rayon::prelude::*;

use super::Job;
use crate::context::Stage;
use crate::jobs::quarter_hop;
use crate::signal::Tiles;
use crate::simd::LANES;
use crate::spatial::Band;
use crate::spatial::dereverb::Wpe;
use crate::{Context, Result, Stft};

/// In milliseconds. With a delay of two hops, the first 30 ms or so of each room response stay.
const WINDOW: f64 = 64.0;
const PUBLISHED: Wpe = Wpe { delays: 2..12, rounds: 3, faint: 0.0 };
/// With fewer frames than this for each coefficient, a filter would predict the sources themselves, so it gets fewer
/// taps.
const FRAMES_PER_COEFFICIENT: usize = 6;

/// The mixture without its late reverberation if the job asks for that, and the context for the work that follows.
pub(super) fn if_asked(job: &Job, mixture: Vec<Vec<f32>>, context: Context) -> Result<(Vec<Vec<f32>>, Context)> {
    if !job.dereverb {
        return Ok((mixture, context));
    }
    let stft = quarter_hop(WINDOW, job.shape.rate)?;
    job.on(&mixture).shape.check_length(FRAMES_PER_COEFFICIENT * mixture.len() * stft.hop())?;
    let stage = context.stage("dereverberating", stft.bins().div_ceil(LANES), 0.0..0.2);
    Ok((apply(PUBLISHED, &stft, &mixture, stft.frames(mixture[0].len()), Some(&stage))?, context.within(0.2..1.0)))
}

/// The most taps on so many rows that so many frames can bear.
pub(super) fn most_taps(rows: usize, frames: usize) -> usize {
    (frames / (FRAMES_PER_COEFFICIENT * rows)).max(1)
}

/// Dereverberates channels of which so many frames are `sounding`. The stage advances once for each tile.
pub(super) fn apply(
    mut wpe: Wpe,
    stft: &Stft,
    channels: &[Vec<f32>],
    sounding: usize,
    stage: Option<&Stage>,
) -> Result<Vec<Vec<f32>>> {
    wpe.delays.end = wpe.delays.end.min(wpe.delays.start + most_taps(channels.len(), sounding));
    let of_band = |band: Band| stage.map_or(Ok(()), Stage::advance).map(|()| wpe.run(band));
    let tiles = Band::start(stft.analyse(channels)).into_par_iter().map(of_band).collect::<Result<_>>()?;
    Ok(stft.synthesise(&Tiles(tiles), channels[0].len()))
}
