//! PLCA with painted posterior regularisation as Bryan and Mysore (2013) give it, with training regions.

use fearless_simd::prelude::*;

use super::cells::{Cells, largest};
use crate::factor::plca::Plca;
use crate::factor::{Factor, cells};
use crate::random::Random;
use crate::simd::exp;
use crate::{Context, Result};

const COMPONENTS: usize = 25;
pub(super) const ITERATIONS: usize = 50;

/// Each source's share. With `A_s = 3 a_s³` for its layer `a_s`, its penalty is `min(max_j A_j - A_s, 10)`.
pub(super) fn fit(cells: &Cells, strength: f32, iterations: usize, context: &Context) -> Result<Vec<Factor>> {
    let firmness: Vec<Factor> = cells.paint.iter().map(|a| cells!(|a| a * a * a * (3.0 * strength))).collect();
    let most = largest(&firmness);
    let weight =
        |(own, allowed): (&Factor, &Factor)| cells!(|own, most, allowed| exp((own - most).max(-10.0)) * allowed);
    let (weights, random): (Vec<_>, _) =
        (firmness.iter().zip(&cells.allowed).map(weight).collect(), &mut Random::new(0));
    let mut plca = Plca::new(&cells.sound, &weights, COMPONENTS, random);
    for (source, frames) in (0..weights.len()).map(|source| cells.layers.solo(source)).enumerate() {
        if !frames.is_empty() {
            plca.train(source, &frames, [COMPONENTS; 2], iterations, random);
        }
    }
    (0..iterations).try_for_each(|_| context.check().map(|()| plca.step()))?;
    Ok(cells.shares(plca.models()))
}
