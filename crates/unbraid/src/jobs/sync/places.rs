//! Places all tracks on one time axis, from comparisons of pairs.

use rayon::prelude::*;

use super::{drift, offset};
use crate::signal::Clock;
use crate::{Context, Error, Input, Result, Shape};

/// In each of two rounds, a track is compared with at most so many others, until one shares sound with it.
const PARTNERS: usize = 3;

pub(super) struct Place {
    /// From the first track's seconds to this one's samples.
    pub clock: Clock,
    /// Whether it shares sound with another track.
    pub is_matched: bool,
}

/// Tracks are first compared with the earliest ones. Each group that then stands apart is compared with its nearest
/// neighbours in the list, such as a loud mic between two quiet ones.
pub(super) fn places(tracks: &[&dyn Input], context: &Context) -> Result<Vec<Place>> {
    tracks.first().ok_or(Error::Empty)?;
    tracks.iter().try_for_each(|track| track.shape().check())?;
    Shape::check_channels(tracks.iter().map(|track| track.shape().channels).sum())?;
    let stage = context.stage("aligning", 2 * tracks.len(), 0.0..1.0);
    // For each track, the first one of its group, and the clock from that one's seconds to its own.
    let mut groups: Vec<_> = (0..tracks.len()).map(|track| (track, Clock { offset: 0.0, step: 1.0 })).collect();
    for is_first_round in [true, false] {
        let link = |track: usize| {
            let is_apart = |other: &usize| groups[track].0 == track && groups[*other].0 != track;
            let mut partners = Vec::from_iter(0..track.min(PARTNERS));
            if !is_first_round {
                let was_tried = |other: usize| other < track.min(PARTNERS) || (track == 0 && other > 0);
                partners = (0..tracks.len()).filter(|other| is_apart(other) && !was_tried(*other)).collect();
                partners.sort_by_key(|other| other.abs_diff(track));
            }
            let with = |&other: &usize| Ok(compare(tracks[other], tracks[track], context)?.map(|clock| (other, clock)));
            let found = partners.iter().take(PARTNERS).map(with).find_map(Result::transpose).transpose()?;
            stage.advance().map(|()| found)
        };
        let links = (0..tracks.len()).into_par_iter().map(link).collect::<Result<Vec<_>>>()?;
        for (track, link) in links.into_iter().enumerate() {
            link.into_iter().for_each(|(other, clock)| join(&mut groups, [other, track], clock));
        }
    }
    let place = |(&(group, clock), track): (&(usize, Clock), &&dyn Input)| Place {
        clock: clock.then(Clock { offset: 0.0, step: track.shape().rate.into() }),
        is_matched: groups.iter().filter(|other| other.0 == group).count() > 1,
    };
    Ok(groups.iter().zip(tracks).map(place).collect())
}

/// Makes one group of those of two tracks. The clock leads from the seconds of the first track to those of the second.
fn join(groups: &mut [(usize, Clock)], pair: [usize; 2], clock: Clock) {
    let [(kept, before), (merged, after)] = pair.map(|track| groups[track]);
    if kept > merged {
        return join(groups, [pair[1], pair[0]], clock.inverse());
    }
    let between = before.then(clock).then(after.inverse());
    for member in groups.iter_mut().filter(|member| member.0 == merged && kept != merged) {
        *member = (kept, between.then(member.1));
    }
}

/// The clock from the seconds of one track to those of another, if they share sound.
fn compare(first: &dyn Input, second: &dyn Input, context: &Context) -> Result<Option<Clock>> {
    let Some((centre, offset)) = offset::find(first, second, context)? else { return Ok(None) };
    drift::refine(first, second, centre, offset).map(Some)
}
