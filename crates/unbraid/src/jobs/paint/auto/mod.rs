//! The default way from paint to shares. `docs/painting-method.md` gives the reasons for its steps.
//!
//! The [`texture`] of the painted cells gives every cell a weak penalty, and PLCA is fitted under that and the paint's
//! [`evidence`]. Its result joins the next round's examples of texture.

mod evidence;
mod insistence;
mod presence;
mod skirts;
mod texture;

use fearless_simd::prelude::*;
use rayon::prelude::*;

use self::evidence::{Evidence, with_unit_sum};
use self::insistence::Claims;
use self::presence::{Presence, Training};
use self::texture::Texture;
use super::cells::{BARRED, Cells, in_proportion, largest};
use super::{Grid, Painting};
use crate::factor::plca::Plca;
use crate::factor::{Factor, cells};
use crate::random::Random;
use crate::simd::{exp, ln, power};
use crate::{Context, Result};

/// The powers of the magnitude that are fitted, and that weigh the examples of texture.
const FITTED: f64 = 1.2;
const WEIGHTED: f64 = 1.5;
/// The shares are raised to this power at the end. That leaves less of a tone to be heard, at the same SDR.
const SHARPNESS: f64 = 1.6;
/// Texture never rules a source out: its probability counts as at least this.
const DOUBT: f32 = 0.03;

/// For each round: the starts whose shares are averaged, each source's components, and the iterations.
pub(super) type Rounds = &'static [(u64, usize, usize)];
pub(super) const PREVIEW: Rounds = &[(1, 8, 10)];
pub(super) const FINAL: Rounds = &[(2, 24, 20), (4, 24, 20)];

/// Each source's share.
pub(super) fn fit(
    mut cells: Cells,
    painting: &Painting,
    grid: Grid,
    rounds: Rounds,
    context: &Context,
) -> Result<Vec<Factor>> {
    let of = |(source, &reach)| Presence::new(&cells, source, reach, grid.times);
    let presences: Vec<Presence> = painting.sources.iter().enumerate().map(of).collect();
    // What is like no mark stays in the host: the first source, unless that alone has paint. The others are guests.
    let host = usize::from(presences[0].has_paint() && !presences[1..].iter().any(Presence::has_paint));
    let guests: Vec<_> = presences.iter().enumerate().map(|(source, own)| (source != host).then_some(own)).collect();
    for (allowed, guest) in cells.allowed.iter_mut().zip(&guests) {
        if let Some(frames) = guest.map(Presence::allowed) {
            allowed.map(|allowed, t| (allowed * frames[t]).max(BARRED));
        }
    }
    let (texture, sound) = (Texture::new(&cells), &cells.sound);
    let [data, weight] = [FITTED, WEIGHTED].map(|exponent| cells!(|sound| power(sound, exponent)));
    let Evidence { examples: painted, penalties, trust } =
        Evidence::new(&cells, &weight, &guests, painting.strength as f32);

    let (claims, mut shares, mut seed) = (Claims::new(painting, host, grid), Vec::new(), 0);
    for &(starts, components, iterations) in rounds {
        let odds = texture.classify(&examples(&painted, &shares, &weight)).into_iter().zip(&penalties);
        let odds: Vec<Factor> =
            odds.map(|(p, penalty)| cells!(|p, penalty, trust| ln(p + DOUBT) * trust - penalty)).collect();
        let best = largest(&odds);
        let of =
            |(odds, allowed): (Factor, &Factor)| cells!(|odds, best, allowed| exp((odds - best).max(-10.0)) * allowed);
        let weights: Vec<Factor> = odds.into_iter().zip(&cells.allowed).map(of).collect();
        let start = |seed: u64| {
            let random = &mut Random::new(seed);
            let mut plca = Plca::new(&data, &weights, components, random);
            for (source, Presence { solo, training, .. }) in presences.iter().enumerate() {
                let sizes = match training {
                    Training::None => continue,
                    Training::Steady if source != host => [1, components],
                    Training::Whole if source != host => [components; 2],
                    _ => [components / 2; 2],
                };
                plca.train(source, solo, sizes, iterations, random);
            }
            for _ in 0..iterations {
                context.check()?;
                plca.step();
                presence::settle(&mut plca.sources, &guests);
            }
            skirts::hand_over(&mut plca.sources, host, &cells.paint[host]);
            Ok(cells.shares(plca.models()))
        };
        let fits: Vec<Vec<Factor>> = (seed..seed + starts).into_par_iter().map(start).collect::<Result<_>>()?;
        let added = |all: Vec<Factor>, more: Vec<Factor>| {
            all.into_iter().zip(more).map(|(a, b)| cells!(|a, b| a + b)).collect()
        };
        (shares, seed) = (in_proportion(fits.into_iter().reduce(added).expect("there is a start")), seed + starts);
        claims.insist(&mut cells, &mut shares);
    }
    Ok(in_proportion(shares.iter().map(|share| cells!(|share| power(share + 1e-9, SHARPNESS))).collect()))
}

/// The `painted` examples, and in equal part the cells that a round before gave to each source.
fn examples(painted: &[Factor], shares: &[Factor], weight: &Factor) -> Vec<Factor> {
    if shares.is_empty() {
        return painted.to_vec();
    }
    let firm = in_proportion(shares.iter().map(|share| cells!(|share| share.mul_add(share, 1e-12))).collect());
    let both = |(firm, painted): (Factor, &Factor)| {
        let found = with_unit_sum(cells!(|firm, weight| firm * weight));
        cells!(|found, painted| (found + painted) * 0.5)
    };
    firm.into_iter().zip(painted).map(both).collect()
}
