//! The default separator, when the dictionaries of some sources are known.

use ndarray::{Axis, aview1};

use super::{Found, Job, Method, Mic, SeparateOptions, auto, separate};
use crate::{Audio, ExtractOptions, Result, extract};

pub(super) fn run(job: &Job, mask: bool, seed: u64) -> Result<Found> {
    let (others, context) = (job.sources - job.like.len(), &job.context.unreported());
    let options = ExtractOptions { free: (others == 0 && job.sources > 1).then_some(0), seed, ..Default::default() };
    let mixture = Audio::from_channels(job.mixture.to_vec(), job.shape.rate)?;
    if mixture.is_silent() {
        let heard = vec![vec![vec![0.0; mixture.len()]; job.sources]; job.mics.len()];
        return Ok(Found { heard, windows: Vec::new(), leaves_rest: false });
    }
    if job.sources <= mixture.channels() || !mask {
        // The spectra alone give a rough estimate, which starts the search and names its outputs.
        let found = extract(&mixture.mono(0), job.like, &options, context)?;
        drop(mixture);
        let hint: Vec<_> = found.sounds.iter().chain(&found.rest).map(|part| part.channel(0).to_vec()).collect();
        return auto::run(job, &hint, mask, seed);
    }

    // With too few microphones to demix, the spectra say more than the directions. So the known sounds are taken out
    // first.
    let found = extract(&mixture, job.like, &options, job.context)?;
    let (mut parts, mut windows, mut leaves_rest) = (found.sounds, vec![job.like[0].window()], false);
    match found.rest {
        Some(rest) if others > 1 => {
            let method = Method::Auto { mask, seed };
            let options = SeparateOptions { method, mic: Mic::All, sources: Some(others), ..Default::default() };
            let found = separate(&rest, &options, context)?;
            (windows, leaves_rest) = (found.report.windows, found.rest.is_some());
            parts.extend(found.sources);
        }
        rest => parts.extend(rest),
    }
    let at = |mic: &Vec<f32>| {
        let heard = |part: &Audio| aview1(mic).dot(&part.samples().slice_axis(Axis(0), (..mic.len()).into())).to_vec();
        let mut sources: Vec<_> = parts.iter().map(heard).collect();
        // Several dictionaries may turn out to cover everything.
        sources.resize(job.sources, vec![0.0; job.shape.samples]);
        sources
    };
    Ok(Found { heard: job.mics.iter().map(at).collect(), windows, leaves_rest })
}
