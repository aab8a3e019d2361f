//! The one demixing loop. FDICA, AuxIVA, ILRMA and FastMNMF are this loop with a [`SourceModel`] and an [`Update`].

use super::models::Visit;
use super::{Band, Covariances, Rows, SourceModel, Update};
use crate::Result;
use crate::context::Stage;
use crate::simd::{ComplexLanes, Lanes, sum_in_order};

/// A source model at work on a range of bins. Both continue from whatever state they are in.
pub(crate) struct Demixer<'a, M: SourceModel> {
    pub bands: &'a mut [Band],
    /// One for each band.
    pub locals: &'a mut [M::Local],
    pub model: &'a mut M,
    /// Advanced by one step in each iteration.
    pub stage: &'a Stage<'a>,
}

/// What one thread needs for one band at a time.
struct Scratch {
    weights: Vec<Lanes>,
    rows: [Rows; 2],
    covariances: Covariances,
    factor: Vec<ComplexLanes>,
}

impl<M: SourceModel> Demixer<'_, M> {
    /// Iterations of a source-model update followed by a sweep of `update`.
    ///
    /// Each sweep shares its pass over the data with the next iteration's model update.
    pub fn iterate(&mut self, update: Update, iterations: usize) -> Result<()> {
        self.run(update, iterations, false).map(drop)
    }

    /// The same, and if they are `measured`, the [`Self::cost`] after each.
    pub fn run(&mut self, update: Update, iterations: usize, measured: bool) -> Result<Vec<f64>> {
        if iterations > 0 {
            self.update_model(None, false)?;
        }
        let mut costs = Vec::new();
        for left in (0..iterations).rev() {
            costs.extend(match left {
                0 => self.pass(Some(update), None, measured)?,
                _ => self.update_model(Some(update), measured)?,
            });
            self.stage.advance()?;
        }
        Ok(costs)
    }

    /// Sweeps of `update` alone.
    pub fn steer(&mut self, update: Update, iterations: usize) -> Result<()> {
        (0..iterations).try_for_each(|_| self.pass(Some(update), None, false).and_then(|_| self.stage.advance()))
    }

    /// Iterations of the source model alone.
    pub fn learn(&mut self, iterations: usize) -> Result<()> {
        (0..iterations).try_for_each(|_| self.update_model(None, false).and_then(|_| self.stage.advance()))
    }

    /// The model's cost less `T sum_f ln |det W_f|²`. With a background that is `ln det(W C W^H)` less a constant. No iteration raises it.
    pub fn cost(&mut self) -> Result<f64> {
        Ok(self.pass(None, None, true)?.expect("it was measured"))
    }

    /// All passes of the model, after a sweep of `update` if there is one.
    fn update_model(&mut self, update: Option<Update>, measured: bool) -> Result<Option<f64>> {
        let cost = self.pass(update, Some(0), measured)?;
        (1..self.model.passes()).try_for_each(|pass| self.pass(None, Some(pass), false).map(drop))?;
        Ok(cost)
    }

    /// Visits every band once, for whichever are wanted: a sweep of `update`, then the cost, then a pass of the model.
    fn pass(&mut self, update: Option<Update>, learn: Option<usize>, measured: bool) -> Result<Option<f64>> {
        let (m, sources, frames) = (self.bands[0].channels(), self.bands[0].sources, self.bands[0].frames());
        let (model, stage, learn) = (&*self.model, self.stage, learn.or((measured && M::SHARES_COST).then_some(0)));
        let scratch = || Scratch {
            weights: vec![Lanes::splat(1.0); m * frames],
            rows: Default::default(),
            covariances: Covariances::new(m, sources),
            factor: vec![ComplexLanes::default(); m * m],
        };
        let visit = |scratch: &mut Scratch, band: &mut Band, own: &mut (&mut M::Local, f64), sums: &mut [Lanes]| {
            let ((local, cost), Ok(())) = (own, stage.check()) else { return };
            if let Some(update) = update {
                model.weights(band, local, &mut scratch.weights[..sources * frames], &mut scratch.rows[0]);
                scratch.covariances.measure(band, &scratch.weights);
                update.sweep(&scratch.covariances, &mut scratch.factor);
                band.apply(&scratch.factor);
            }
            let visit = Visit { band, weights: update.map(|_| &scratch.weights[..sources * frames]) };
            if measured {
                *cost = model.cost(visit, local, &mut scratch.rows) - frames as f64 * band.log_det();
            }
            if let Some(pass) = learn {
                model.observe(pass, visit, local, sums, &mut scratch.rows[0]);
            }
        };
        let length = learn.map_or(0, |pass| model.sums_length(pass));
        let mut own: Vec<_> = self.locals.iter_mut().map(|local| (local, 0.0)).collect();
        let sums = sum_in_order(self.bands, &mut own, m * frames, length, scratch, visit);
        stage.check()?;
        if let Some(pass) = learn {
            self.model.finish(pass, &sums);
        }
        Ok(measured.then(|| own.iter().map(|(_, cost)| cost).sum::<f64>() + self.model.shared_cost()))
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;
    use num_complex::Complex32;

    use super::*;
    use crate::Context;
    use crate::random::Random;
    use crate::signal::Tiles;
    use crate::spatial::{Guided, PerBin};

    fn noise(seed: u64) -> Tiles {
        let mut random = Random::new(seed);
        let value = || Complex32::new(random.uniform() - 0.5, random.uniform() - 0.5) * random.uniform();
        Tiles::from_array(Array3::from_shape_simple_fn((3, 20, 50), value).view())
    }

    fn assert_falls<M: SourceModel>(mut model: M, mut locals: Vec<M::Local>) {
        let (context, bands) = (Context::default(), &mut Band::start(noise(1)));
        let stage = &context.stage("testing", 1, 0.0..1.0);
        let mut demixer = Demixer { bands, locals: &mut locals, model: &mut model, stage };
        for update in [Update::Iss, Update::Ip, Update::Ip2, Update::Ipa] {
            let before = demixer.cost().unwrap();
            demixer.steer(update, 1).unwrap();
            assert!(demixer.cost().unwrap() < before, "{update:?}");
        }
    }

    #[test]
    fn sweeps_lower_the_costs_of_the_default_methods_inner_models() {
        assert_falls(PerBin, vec![(); 2]);
        assert_falls(Guided, Guided::weights(noise(2)));
    }
}
