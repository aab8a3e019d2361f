//! Makes sure that every mark is heard.
//!
//! Paint is soft, so a confident model can overrule a whole mark, and corrections are made just where it is confident. So
//! each mark demands a share of its cells' power for its source. Painting over the same place again demands more.

use ndarray::Array3;

use super::super::cells::Cells;
use super::super::{Grid, Mark, Painting};
use crate::factor::Factor;
use crate::simd::LANES;

/// The share that a guest's mark demands. It is small, since a rough one may cover louder speech.
const GUEST: f32 = 0.15;
/// That of a mark which gives sound back to the host, and of one that lies wholly on earlier marks of its source.
const HOST: f32 = 0.6;
const AGAIN: f32 = 0.95;
/// The penalty of the other sources under a mark that gets nothing.
const PENALTY: f32 = 7.0;

/// A mark of paint.
struct Claim {
    source: usize,
    /// The band and frame of each cell in which it is firm.
    cells: Vec<(usize, usize)>,
    demand: f32,
}

pub(super) struct Claims(Vec<Claim>);

impl Claims {
    pub fn new(painting: &Painting, host: usize, grid: Grid) -> Self {
        let mut claimed = Array3::from_elem((painting.sources.len(), grid.times.len(), grid.frequencies.len()), 0_u16);
        // Each cell has the number of its source's last mark there, from 1.
        let claim = |(number, mark): (u16, &Mark)| {
            let Mark::Paint { source: Some(source), region, opacity } = mark else { return None };
            let (mut cells, mut again) = (Vec::new(), 0.0);
            grid.cover(region, &mut |t, f, share| {
                let last = &mut claimed[(*source, t, f)];
                if share > 0.5 && *last != number {
                    again += f32::from(std::mem::replace(last, number) > 0);
                    cells.push((f, t));
                }
            });
            let again = again / cells.len().max(1) as f32;
            let first = if *source == host { HOST } else { GUEST };
            let demand = *opacity as f32 * (first + again.powi(4) * (AGAIN - first));
            Some(Claim { source: *source, cells, demand })
        };
        Self((1..).zip(&painting.marks).filter_map(claim).collect())
    }

    /// Lowers the other sources' `shares`, and what they are allowed from now on, under each mark that gets too little.
    pub fn insist(&self, cells: &mut Cells, shares: &mut [Factor]) {
        for Claim { source, cells: own, demand } in &self.0 {
            let (paint, [mut got, mut all]) = (&cells.paint[*source], [0.0, 1e-12]);
            for &(f, t) in own {
                let (weight, total) = (
                    paint.get(f, t) * cells.sound.get(f, t).powi(2),
                    shares.iter().map(|share| share.get(f, t)).sum::<f32>(),
                );
                [got, all] = [got + weight * shares[*source].get(f, t) / total, all + weight];
            }
            if got >= demand * all {
                continue;
            }
            let penalty = PENALTY * (1.0 - got / all / demand);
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
