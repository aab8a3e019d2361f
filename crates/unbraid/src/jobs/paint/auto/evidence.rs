//! What the marks say before anything is fitted.
//!
//! A penalty compounds over the iterations, so it is a rate and not a level: 0.35 leaves a source next to nothing of a
//! cell, unless its model insists.

use fearless_simd::prelude::*;

use super::super::cells::{Cells, largest, sum};
use super::presence::{Presence, Training};
use crate::factor::{Factor, cells};

/// The penalty under another source's paint, and that of a host which has none of its own.
const PAINTED: f32 = 0.35;
const PAINTED_IF_BARE: f32 = 0.1;
/// The penalties of a guest outside the paint: while the host is bare, in bands that no mark has sound in, and far from
/// its own paint.
const BARE: f32 = 0.2;
const UNHEARD: f32 = 0.3;
const FAR: f32 = 0.1;
/// A steady guest has this advantage instead, or the host's free bases would learn its spectrum too.
const STEADY: f32 = 0.3;
/// A host with this share of a guest's paint is half bare.
const LITTLE: f32 = 0.2;
/// The weight of texture's log-probability. Under paint it is half that.
const TRUST: f32 = 0.17;

pub(super) struct Evidence {
    /// For each source, the weight of each cell as an example of it.
    pub examples: Vec<Factor>,
    pub penalties: Vec<Factor>,
    /// The weight of texture in each cell.
    pub trust: Factor,
}

impl Evidence {
    /// Each cell counts by its `weight`. The host is the source without a presence.
    pub fn new(cells: &Cells, weight: &Factor, guests: &[Option<&Presence>], strength: f32) -> Self {
        let painted = sum(&cells.paint);
        let free = cells!(|painted| (-painted + 1.0).max(0.0));
        let marked: Vec<Factor> = cells.paint.iter().map(|paint| cells!(|paint, weight| paint * weight)).collect();
        let masses: Vec<f32> = marked.iter().map(Factor::total).collect();
        let host = guests.iter().position(Option::is_none).expect("there is a host");
        let others = guests.iter().flatten().filter(|guest| guest.has_paint()).count().max(1) as f32;
        let usual = (masses.iter().sum::<f32>() - masses[host]).max(0.0) / others + 1e-12;
        // The less paint the host has, the more all that is unpainted stands for it. So one small mark changes little.
        let bare = 1.0 / (1.0 + (masses[host] / usual / LITTLE).powi(2));

        let (unheard, most) = (unheard(&marked), largest(&cells.paint));
        let penalty = |(own, guest): (&Factor, &Option<&Presence>)| match guest {
            None => cells!(|own, most| (most - own) * (strength * (PAINTED + bare * (PAINTED_IF_BARE - PAINTED)))),
            Some(guest) => {
                let (mut strange, is_steady) = (unheard.clone(), guest.training == Training::Steady);
                strange.map(
                    |unheard, t| if is_steady { -STEADY } else { BARE * bare + UNHEARD * unheard + FAR * guest.far[t] },
                );
                cells!(|own, most, free, strange| (most - own).mul_add(strength * PAINTED, free * strange))
            }
        };
        let mut examples: Vec<Factor> = marked.into_iter().map(with_unit_sum).collect();
        let (own, rest) = (&examples[host], with_unit_sum(cells!(|free, weight| free * weight)));
        examples[host] = cells!(|own, rest| own * (1.0 - bare) + rest * bare);
        let trust = cells!(|free| free.max(0.5) * TRUST);
        Self { examples, penalties: cells.paint.iter().zip(guests).map(penalty).collect(), trust }
    }
}

/// Near 1 in the bands in which no source's marks have sound, and near 0 in the others.
fn unheard(marked: &[Factor]) -> Factor {
    let (bands, frames) = (marked[0].len, marked[0].rank);
    let heard = |marked: &Factor| {
        let totals = marked.row_totals();
        let (spectrum, little) =
            (Factor::column(&totals, 1).blurred(4.0, 0.0), 0.3 * totals.iter().sum::<f32>() / bands as f32);
        cells!(|spectrum| spectrum / (spectrum + little + 1e-12))
    };
    let heard = largest(&marked.iter().map(heard).collect::<Vec<_>>());
    cells!(|heard| -heard + 1.0).select(&vec![0; frames])
}

/// Where there is nothing, all cells count alike.
pub(super) fn with_unit_sum(plane: Factor) -> Factor {
    let gain = (plane.total() + 1e-15 * (plane.len * plane.rank) as f32).recip();
    cells!(|plane| (plane + 1e-15) * gain)
}
