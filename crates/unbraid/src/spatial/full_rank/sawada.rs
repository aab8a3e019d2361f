//! Full-rank multichannel NMF (Sawada, Kameoka, Araki and Ueda 2013).

use super::{Field, FullRank};
use crate::Result;
use crate::context::Stage;
use crate::simd::{Lanes, sum_in_order};
use crate::spatial::{Band, Bases, Ready, Rows, Variances};

/// The updates that need a pass over all bands each.
#[derive(Clone, Copy, PartialEq)]
enum Pass {
    /// b, and then h.
    Factors,
    Shares,
    Covariances,
}

impl FullRank {
    /// Updates b, h, z and G in turn. None raises the cost.
    pub fn iterate(&mut self, stage: &Stage) -> Result<()> {
        let sums = self.pass(Pass::Factors, self.variances.activation_sums(), stage)?;
        self.variances.update_activations(&sums, 0.5);
        if self.variances.shares.is_some() {
            let sums = self.pass(Pass::Shares, self.variances.share_sums(), stage)?;
            self.variances.update_shares(&sums, 0.5);
        }
        self.pass(Pass::Covariances, 0, stage).map(drop)
    }

    fn pass(&mut self, pass: Pass, length: usize, stage: &Stage) -> Result<Vec<Lanes>> {
        let (variances, size) = (&self.variances, self.variances.sources() * self.bands[0].frames());
        let visit = |rows: &mut Rows, band: &mut Band, (bases, field): &mut (Bases, Field), sums: &mut [Lanes]| {
            let Ok(()) = stage.check() else { return };
            let [scales, upper, lower, room] = rows.take([size, size, size, variances.room()]);
            variances.model(bases, scales);
            if pass == Pass::Covariances {
                field.update(&band.outputs, scales);
                return normalise(variances, bases, field);
            }
            field.terms(&band.outputs, scales, [upper, lower]);
            let terms = &Ready { terms: [upper, lower], first: 0, band };
            if pass == Pass::Shares {
                return variances.add_for_shares(bases, band.bins(), terms, sums);
            }
            variances.groups().for_each(|group| variances.update_bases(group, bases, terms, 0.5, room));
            variances.model(bases, scales);
            field.terms(&band.outputs, scales, [upper, lower]);
            variances.add_for_activations(
                0..variances.sources(),
                bases,
                &Ready { terms: [upper, lower], first: 0, band },
                sums,
            );
        };
        let sums = sum_in_order(&mut self.bands, &mut self.locals, 8 * size, length, Rows::default, visit);
        stage.check().map(|()| sums)
    }
}

/// Moves the scale of G into the bases. The paper forces `tr G = 1`, which shared bases cannot make up for, so sources
/// that share theirs only get a mean trace of one. That keeps the cost.
fn normalise(variances: &Variances, bases: &mut Bases, field: &mut Field) {
    for group in variances.groups() {
        let traces: Vec<Lanes> = group.clone().map(|n| field.trace(n)).collect();
        let mean = |lane: usize| traces.iter().map(|trace| trace[lane]).sum::<f32>() / traces.len() as f32;
        let mean = Lanes::from_fn(|lane| mean(lane).max(1e-30));
        variances.rescale(group.start, bases, &mean);
        group.for_each(|n| field.divide(n, &mean));
    }
}
