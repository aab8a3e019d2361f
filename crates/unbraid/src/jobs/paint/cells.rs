//! A block's sound and paint, laid out for a fit.

use fearless_simd::prelude::*;
use ndarray::{Array3, ArrayView2};

use super::Layers;
use super::spectra::Magnitudes;
use crate::factor::plca::OFFSET;
use crate::factor::{Factor, cells};

/// A barred source keeps this weight, so that a cell from which all are barred is still shared out.
pub(super) const BARRED: f32 = 1e-6;

/// Each plane has a row for each band, and a column for each frame.
pub(super) struct Cells<'a> {
    /// With a mean of 1.
    pub sound: Factor,
    /// From -1 on the right to 1 on the left.
    pub balance: Option<Factor>,
    pub paint: Vec<Factor>,
    /// 1, unless the source is barred.
    pub allowed: Vec<Factor>,
    pub layers: &'a Layers,
}

impl<'a> Cells<'a> {
    pub fn new(magnitudes: &Magnitudes, layers: &'a Layers) -> Self {
        let sum = Factor::from_frames(magnitudes.sum.view());
        let gain = magnitudes.sum.len() as f32 / sum.total().max(1e-15);
        let sound = cells!(|sum| sum.mul_add(gain, OFFSET));
        let side = magnitudes.side.as_ref().map(|side| Factor::from_frames(side.view()));
        let planes = |layers: &Array3<f32>| {
            layers.outer_iter().map(|layer: ArrayView2<f32>| Factor::from_frames(layer)).collect::<Vec<_>>()
        };
        Self {
            balance: side.map(|side| cells!(|side, sound| side * gain / sound)),
            sound,
            paint: planes(&layers.paint),
            allowed: planes(&layers.barred)
                .into_iter()
                .map(|barred| cells!(|barred| (-barred + 1.0).max(BARRED)))
                .collect(),
            layers,
        }
    }

    /// Each source's share in each cell, given their models.
    pub fn shares(&self, models: Vec<Factor>) -> Vec<Factor> {
        let of = |(model, allowed): (Factor, &Factor)| cells!(|model, allowed| (model + 1e-12) * allowed);
        in_proportion(models.into_iter().zip(&self.allowed).map(of).collect())
    }
}

/// Positive planes, scaled to sum to 1 in each cell.
pub(super) fn in_proportion(planes: Vec<Factor>) -> Vec<Factor> {
    let total = sum(&planes);
    planes.into_iter().map(|plane| cells!(|plane, total| plane / total)).collect()
}

pub(super) fn sum(planes: &[Factor]) -> Factor {
    planes[1..].iter().fold(planes[0].clone(), |total, plane| cells!(|total, plane| total + plane))
}

/// The largest of some planes in each cell.
pub(super) fn largest(planes: &[Factor]) -> Factor {
    planes[1..].iter().fold(planes[0].clone(), |most, plane| cells!(|most, plane| most.max(plane)))
}
