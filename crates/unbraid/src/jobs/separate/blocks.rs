//! The default separator's way through a recording of any length.

use super::auto::{Follower, LOOK_AHEAD, OVERLAP};
use super::{Doubt, Job, Report, dereverb};
use crate::{Input, Result, Shape};

/// The seconds of a block, and of a recording that is taken whole.
const BLOCK: f64 = 36.0;
const WHOLE: f64 = 60.0;
/// From this overlap on, divided by the logarithm of the number of sources, the result is probably poor.
const POOR: f64 = 0.22;

/// The samples that two blocks share.
pub(super) fn overlap(shape: Shape) -> usize {
    shape.samples_in(OVERLAP)
}

/// Separates the input into `outputs`, and adds what it learns to the report.
pub(super) fn run(
    job: &Job,
    input: &dyn Input,
    mut follower: Follower,
    outputs: &mut super::Outputs,
    report: &mut Report,
) -> Result<()> {
    let (shape, mut start, mut overlaps) = (input.shape(), 0, [0.0; 2]);
    loop {
        let left = shape.samples - start;
        let is_last = shape.seconds() <= WHOLE || left <= shape.samples_in(BLOCK + LOOK_AHEAD);
        // The last block is never left with scraps.
        let offered = if is_last { left } else { shape.samples_in(BLOCK).min(left / 2) };
        let audio = input.read(start..start + left.min(offered + shape.samples_in(LOOK_AHEAD)))?;
        let context =
            job.context.within(start as f64 / shape.samples as f64..(start + offered) as f64 / shape.samples as f64);
        let mixture = job.channels.repaired(&audio);
        // Reading it again costs less than keeping it.
        drop(audio);
        let (mixture, context) = dereverb::if_asked(job, mixture, context)?;
        let step = follower.next(&Job { context: &context, ..job.on(&mixture) }, offered)?;
        drop(mixture);

        report
            .windows
            .extend(step.found.windows.iter().filter(|window| !report.windows.contains(window)).collect::<Vec<_>>());
        if let Some(overlap) = step.overlap {
            let weight = step.length as f64;
            overlaps = [overlaps[0] + weight * overlap / (follower.heard as f64).ln(), overlaps[1] + weight];
        }
        report.moves.extend(step.has_moved.then(|| start as f64 / f64::from(shape.rate) + OVERLAP / 2.0));
        outputs.add(job, start, &input.read(start..start + step.length)?, step.found)?;
        if step.length == left {
            break;
        }
        start += step.length - overlap(shape);
    }
    report.windows.sort_by(f64::total_cmp);
    if follower.heard < job.sources {
        report.doubts.push(Doubt::FewerSources { heard: follower.heard, outputs: job.sources });
    } else if overlaps[0] > POOR * overlaps[1] {
        report.doubts.push(Doubt::Overlapping);
    }
    Ok(())
}
