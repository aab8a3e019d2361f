//! Makes sure that every mark is heard.
//!
//! Paint is soft, so a confident model can overrule a whole mark, and corrections are made just where it is confident. So
//! each mark demands a share of its cells' power for its source. Painting over the same place again takes it all.

use ndarray::Array2;

use super::super::cells::Cells;
use super::super::{Grid, Mark, Painting};
use crate::factor::Factor;
use crate::simd::LANES;

/// The share that a guest's mark demands. It is small, since a rough one may cover louder speech.
const GUEST: f32 = 0.15;
/// That of a mark which gives sound back to the host.
const HOST: f32 = 0.6;
/// The penalty of the other sources under a mark that gets nothing, or that lies wholly on earlier ones of its source.
const PENALTY: f32 = 7.0;

/// A mark of paint.
struct Claim {
    source: usize,
    /// The band and frame of each cell in which it is firm.
    cells: Vec<(usize, usize)>,
    demand: f32,
    /// From 0 to 1: how far it is obeyed whatever it gets.
    strictness: f32,
}

pub(super) struct Claims(Vec<Claim>);

impl Claims {
    pub fn new(painting: &Painting, host: usize, grid: Grid) -> Self {
        // Each cell has the number of its last mark, from 1, and that mark's source.
        let mut claimed = Array2::from_elem((grid.times.len(), grid.frequencies.len()), (0, None));
        let claim = |(number, mark): (u16, &Mark)| {
            let &Mark::Paint { source, ref region, opacity } = mark else { return None };
            let (mut cells, mut again, own) = (Vec::new(), 0.0, source.map(|source| source as u8));
            grid.cover(region, &mut |t, f, share| {
                let last = &mut claimed[(t, f)];
                if share > 0.5 && last.0 != number {
                    again += f32::from(std::mem::replace(last, (number, own)).1 == own);
                    cells.push((f, t));
                }
            });
            let (demand, again) = (if source? == host { HOST } else { GUEST }, again / cells.len().max(1) as f32);
            Some(Claim {
                source: source?,
                cells,
                demand: opacity as f32 * demand,
                strictness: opacity as f32 * again.powi(4),
            })
        };
        Self((1..).zip(&painting.marks).filter_map(claim).collect())
    }

    /// Lowers the other sources' `shares`, and what they are allowed from now on, under each mark that gets too little.
    pub fn insist(&self, cells: &mut Cells, shares: &mut [Factor]) {
        for Claim { source, cells: own, demand, strictness } in &self.0 {
            let (paint, [mut got, mut all]) = (&cells.paint[*source], [0.0, 1e-12]);
            for &(f, t) in own {
                let (weight, total) = (
                    paint.get(f, t) * cells.sound.get(f, t).powi(2),
                    shares.iter().map(|share| share.get(f, t)).sum::<f32>(),
                );
                [got, all] = [got + weight * shares[*source].get(f, t) / total, all + weight];
            }
            let penalty = PENALTY * strictness.max(1.0 - got / all / demand);
            if penalty < 0.01 {
                continue;
            }
            for &(f, t) in own {
                let gain = (-penalty * paint.get(f, t)).exp();
                for other in (0..shares.len()).filter(|other| other != source) {
                    for plane in [&mut shares[other], &mut cells.allowed[other]] {
                        let cell = &mut plane.lanes[f / LANES * plane.rank + t][f % LANES];
                        *cell = (*cell * gain).max(super::BARRED);
                    }
                }
            }
        }
    }
}
