//! The one demixing loop. FDICA, AuxIVA, ILRMA and FastMNMF are this loop with a [`SourceModel`] and an [`Update`].

use rayon::prelude::*;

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
    rows: Rows,
    covariances: Covariances,
    factor: Vec<ComplexLanes>,
}

impl<M: SourceModel> Demixer<'_, M> {
    /// Iterations of a source-model update followed by a sweep of `update`.
    ///
    /// Each sweep shares its pass over the data with the next iteration's model update.
    pub fn iterate(&mut self, update: Update, iterations: usize) -> Result<()> {
        if iterations > 0 {
            self.update_model(None);
        }
        for left in (0..iterations).rev() {
            if left > 0 {
                self.update_model(Some(update))
            } else {
                self.pass(Some(update), None)
            }
            self.stage.advance()?;
        }
        Ok(())
    }

    /// Sweeps of `update` alone.
    pub fn steer(&mut self, update: Update, iterations: usize) -> Result<()> {
        for _ in 0..iterations {
            self.pass(Some(update), None);
            self.stage.advance()?;
        }
        Ok(())
    }

    /// Iterations of the source model alone.
    pub fn learn(&mut self, iterations: usize) -> Result<()> {
        for _ in 0..iterations {
            self.update_model(None);
            self.stage.advance()?;
        }
        Ok(())
    }

    /// The model's cost less `T sum_f ln |det W_f|²`. With a background that is `ln det(W C W^H)` less a constant. No iteration raises it.
    pub fn cost(&self) -> f64 {
        let log_dets: Vec<f64> = self.bands.par_iter().map(|band| band.mixing().1.total(band.bins())).collect();
        self.model.cost(self.bands, self.locals) - self.bands[0].frames() as f64 * log_dets.iter().sum::<f64>()
    }

    /// All passes of the model, after a sweep of `update` if there is one.
    fn update_model(&mut self, mut update: Option<Update>) {
        for pass in 0..self.model.passes() {
            self.pass(update.take(), Some(pass));
        }
    }

    /// Visits every band once: a sweep of `update` if there is one, then a pass of the model if there is one.
    fn pass(&mut self, update: Option<Update>, learn: Option<usize>) {
        let (m, sources, frames) = (self.bands[0].channels(), self.bands[0].sources, self.bands[0].frames());
        let model = &*self.model;
        let scratch = || Scratch {
            weights: vec![Lanes::splat(1.0); m * frames],
            rows: Rows::default(),
            covariances: Covariances::new(m, sources),
            factor: vec![ComplexLanes::default(); m * m],
        };
        let visit = |scratch: &mut Scratch, band: &mut Band, local: &mut M::Local, sums: &mut [Lanes]| {
            if let Some(update) = update {
                model.weights(band, local, &mut scratch.weights[..sources * frames], &mut scratch.rows);
                scratch.covariances.measure(band, &scratch.weights);
                update.sweep(&scratch.covariances, &mut scratch.factor);
                band.apply(&scratch.factor);
            }
            if let Some(pass) = learn {
                model.observe(pass, band, local, sums, &mut scratch.rows);
            }
        };
        let length = learn.map_or(0, |pass| model.sums_length(pass));
        let sums = sum_in_order(self.bands, self.locals, m * frames, length, scratch, visit);
        if let Some(pass) = learn {
            self.model.finish(pass, &sums, Band::all_bins(self.bands));
        }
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
            let before = demixer.cost();
            demixer.steer(update, 1).unwrap();
            assert!(demixer.cost() < before, "{update:?}");
        }
    }

    #[test]
    fn sweeps_lower_the_costs_of_the_default_methods_inner_models() {
        assert_falls(PerBin, vec![(); 2]);
        assert_falls(Guided, Guided::weights(noise(2)));
    }
}
