//! The default way from paint to shares. `docs/painting-method.md` gives the reasons for its steps.
//!
//! The [`texture`] of the painted cells gives every cell a weak penalty, and PLCA is fitted under that and the paint. Its
//! result is the next round's examples of texture.

mod presence;
mod texture;

use fearless_simd::prelude::*;
use rayon::prelude::*;

use self::presence::Presence;
use self::texture::Texture;
use super::Painting;
use super::cells::{Cells, in_proportion, largest, sum};
use crate::factor::plca::Plca;
use crate::factor::{Factor, cells};
use crate::random::Random;
use crate::simd::{exp, ln, power};
use crate::{Context, Result};

pub(super) fn knob(name: &str, default: f32) -> f32 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// For each round, the starts whose shares are averaged and their iterations.
pub(super) type Rounds = &'static [(u64, usize)];
pub(super) const PREVIEW: Rounds = &[(1, 12)];
pub(super) const FINAL: Rounds = &[(2, 20), (4, 20)];

/// Each source's share. `times` are the frames' centres.
pub(super) fn fit(
    mut cells: Cells,
    painting: &Painting,
    times: &[f64],
    rounds: Rounds,
    context: &Context,
) -> Result<Vec<Factor>> {
    let of = |(source, &reach)| Presence::new(cells.layers, source, reach, times);
    let presences: Vec<Presence> = painting.sources.iter().enumerate().map(of).collect();
    // What is like no mark stays in the host: the first source, unless that alone has paint.
    let host = usize::from(presences[0].has_paint() && !presences[1..].iter().any(Presence::has_paint));
    let guests: Vec<_> = presences.iter().enumerate().map(|(source, own)| (source != host).then_some(own)).collect();
    for (allowed, presence) in cells.allowed.iter_mut().zip(&guests) {
        if let Some(frames) = presence.map(Presence::allowed) {
            allowed.map(|allowed, t| (allowed * frames[t]).max(1e-6));
        }
    }
    let (texture, sound) = (Texture::new(&cells), &cells.sound);
    let p = f64::from(knob("P", 1.4));
    let data = cells!(|sound| power(sound, p));
    let Evidence { examples: painted, penalties, trust } = Evidence::new(&cells, &data, &guests, painting.strength as f32);

    let (mut examples, mut shares, mut seed) = (painted.clone(), Vec::new(), knob("SEED", 0.0) as u64);
    for (round, &(starts, iterations)) in rounds.iter().enumerate() {
        let iterations = (iterations as f32 * knob("IT", 1.0)) as usize;
        let odds = texture.classify(&examples).into_iter().zip(&penalties);
        let odds: Vec<Factor> = odds.map(|(p, penalty)| cells!(|p, penalty, trust| ln(p + 0.03) * trust - penalty)).collect();
        let best = largest(&odds);
        let weight = |(odds, allowed): (Factor, &Factor)| cells!(|odds, best, allowed| exp((odds - best).max(-10.0)) * allowed);
        let weights: Vec<Factor> = odds.into_iter().zip(&cells.allowed).map(weight).collect();
        let start = |seed: u64| {
            let mut plca = Plca::new(&data, &weights, knob("K", 10.0) as usize, &mut Random::new(seed));
            for _ in 0..iterations {
                context.check()?;
                plca.step();
                presence::steady(&mut plca.sources, &guests);
            }
            Ok(cells.shares(plca.models()))
        };
        let fits: Vec<Vec<Factor>> = (seed..seed + starts).into_par_iter().map(start).collect::<Result<_>>()?;
        let added = |all: Vec<Factor>, more: Vec<Factor>| all.into_iter().zip(more).map(|(a, b)| cells!(|a, b| a + b)).collect();
        (shares, seed) = (in_proportion(fits.into_iter().reduce(added).expect("there is a start")), seed + starts);
        if round + 1 < rounds.len() {
            let firm = in_proportion(shares.iter().map(|share| cells!(|share| share.mul_add(share, 1e-12))).collect());
            let kp = knob("KP", 0.5);
            let renewed = |(firm, painted): (Factor, &Factor)| {
                let found = with_unit_sum(cells!(|firm, data| firm * data));
                cells!(|found, painted| found * (1.0 - kp) + painted * kp)
            };
            examples = firm.into_iter().zip(&painted).map(renewed).collect();
        }
    }
    Ok(shares)
}

/// What the marks say before anything is fitted.
struct Evidence {
    /// For each source, the weight of each cell as an example of it.
    examples: Vec<Factor>,
    penalties: Vec<Factor>,
    /// The weight of texture in each cell.
    trust: Factor,
}

impl Evidence {
    fn new(cells: &Cells, data: &Factor, guests: &[Option<&Presence>], strength: f32) -> Self {
        let painted = sum(&cells.paint);
        let free = cells!(|painted| (-painted + 1.0).max(0.0));
        let marked: Vec<Factor> = cells.paint.iter().map(|paint| cells!(|paint, data| paint * data)).collect();
        let masses: Vec<f32> = marked.iter().map(Factor::total).collect();
        let host = guests.iter().position(Option::is_none).expect("there is a host");
        let others = guests.iter().flatten().filter(|guest| guest.has_paint()).count().max(1) as f32;
        let usual = (masses.iter().sum::<f32>() - masses[host]).max(0.0) / others + 1e-12;
        // The less paint the host has, the more all that is unpainted stands for it. So one small mark changes little.
        let bare = 1.0 / (1.0 + (masses[host] / usual / knob("C", 0.2)).powi(2));

        let (unheard, most) = (unheard(&marked), largest(&cells.paint));
        let (l, lu, bu, f1, bf) = (knob("L", 0.35), knob("LU", 0.12), knob("BU", 0.15), knob("F1", 0.3), knob("BF", 0.1));
        let penalty = |(own, guest): (&Factor, &Option<&Presence>)| {
            let Some(guest) = guest else {
                return cells!(|own, most| (most - own) * (strength * (bare * lu + (1.0 - bare) * l)));
            };
            let mut strange = unheard.clone();
            strange.map(|unheard, t| bare * bu + f1 * unheard + bf * guest.far[t]);
            cells!(|own, most, free, strange| (most - own).mul_add(strength * l, free * strange))
        };
        let mut examples: Vec<Factor> = marked.into_iter().map(with_unit_sum).collect();
        let (own, rest) = (&examples[host], with_unit_sum(cells!(|free, data| free * data)));
        examples[host] = cells!(|own, rest| own * (1.0 - bare) + rest * bare);
        let (ins, cg) = (knob("INS", 0.5), knob("CG", 0.2));
        let trust = cells!(|free| free.max(ins) * cg);
        Self { examples, penalties: cells.paint.iter().zip(guests).map(penalty).collect(), trust }
    }
}

/// Near 1 in the bands in which no source's marks have sound, and near 0 in the others.
fn unheard(marked: &[Factor]) -> Factor {
    let (bands, frames) = (marked[0].len, marked[0].rank);
    let heard = |marked: &Factor| {
        let spectrum = with_unit_sum(Factor::column(&marked.row_totals(), 1)).blurred(knob("FW", 4.0), 0.0);
        let spectrum = if marked.total() > 0.0 { spectrum } else { Factor::zeros(bands, 1) };
        cells!(|spectrum| spectrum / (spectrum + 0.3 / bands as f32))
    };
    let heard = largest(&marked.iter().map(heard).collect::<Vec<_>>());
    cells!(|heard| -heard + 1.0).select(&vec![0; frames])
}

/// Where there is nothing, all cells count alike.
fn with_unit_sum(plane: Factor) -> Factor {
    let gain = (plane.total() + 1e-15 * (plane.len * plane.rank) as f32).recip();
    cells!(|plane| (plane + 1e-15) * gain)
}
