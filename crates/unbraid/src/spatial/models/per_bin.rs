//! The source model of frequency-domain ICA (Smaragdis 1998; Ono and Miyabe 2010).

use fearless_simd::prelude::*;

use super::{SourceModel, Term, Visit, sum_of_terms};
use crate::simd::{Lanes, Vector, vectorised};
use crate::spatial::{Band, Rows};

/// Every point is Laplace and independent of all others: `phi = 1 / sqrt(P)`, at a cost of `2 sum sqrt(P)`.
///
/// Nothing links the bins, so each ends with its sources in an order of its own.
pub(crate) struct PerBin;

impl SourceModel for PerBin {
    type Local = ();

    fn weights(&self, band: &Band, _: &(), weights: &mut [Lanes], _: &mut Rows) {
        band.powers(weights);
        vectorised!(simd => {
            for weight in weights {
                weight.store(weight.load(simd).sqrt().recip());
            }
        });
    }

    fn cost(&self, visit: Visit, local: &(), rows: &mut [Rows; 2]) -> f64 {
        sum_of_terms(self, visit, local, rows, Self)
    }
}

impl Term for PerBin {
    #[inline(always)]
    fn of<S: Simd>(&self, power: Vector<S>, _: Vector<S>) -> Vector<S> {
        power.sqrt() * 2.0
    }
}
