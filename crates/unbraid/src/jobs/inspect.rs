//! What a recording holds, and whether it can be separated.

use super::channels::Channels;
use crate::signal::Levels;
use crate::{Context, Error, Input, Result, SetAside};

/// The result of [`inspect`]. Channels are counted from 0.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Inspection {
    /// Each channel's largest magnitude, where full scale is 1.
    pub peaks: Vec<f32>,
    /// Each channel's root mean square about its offset.
    pub levels: Vec<f64>,
    /// Each channel's mean.
    pub offsets: Vec<f64>,
    /// The share of each channel's samples that are clipped.
    pub clipped: Vec<f64>,
    /// The channels that blind separation would set aside, or why it would refuse the recording.
    pub separable: std::result::Result<Vec<SetAside>, Error>,
}

/// Measures a recording in one pass.
pub fn inspect(input: &dyn Input, context: &Context) -> Result<Inspection> {
    let (measures, channels) = (context.install(|| Levels::of(input, context))?, 0..input.shape().channels);
    Ok(Inspection {
        peaks: measures.extremes.iter().map(|[low, high]| low.value.abs().max(high.value.abs())).collect(),
        levels: channels.clone().map(|channel| measures.level(channel)).collect(),
        offsets: measures.means.clone(),
        clipped: channels.map(|channel| measures.clipped(channel)).collect(),
        separable: Channels::of(measures)
            .and_then(|channels| super::separate::check_default(input.shape(), &channels).map(|()| channels.set_aside)),
    })
}
