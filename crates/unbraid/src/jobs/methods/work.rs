//! One run of a method: what it was given, and what it records on the way.

use super::{Fit, Given, Solution};
use crate::context::Stage;
use crate::spatial::spare::{self, Reduced};
use crate::spatial::{Band, Demixer, SourceModel};
use crate::{Context, Error, Result, Spare, Update};

pub(in crate::jobs) struct Work<'a, 'b> {
    pub(super) given: &'a Given<'b>,
    pub(super) sources: usize,
    pub(super) context: &'a Context,
    pub(super) cost: Vec<f64>,
    /// Where the sources of a [`Fit`] are heard, if one is wanted. Recording takes time, but gives the same result.
    mic: Option<usize>,
    /// For an observer: the bands and the gain that the principal components in the loop came from.
    whole: Option<(Vec<Band>, f32)>,
}

impl<'a, 'b> Work<'a, 'b> {
    pub fn new(given: &'a Given<'b>, sources: usize, context: &'a Context) -> Self {
        Self { given, sources, context, cost: Vec::new(), mic: None, whole: None }
    }

    /// Makes it record the cost, for a fit that is heard at this channel.
    pub(super) fn recorded(self, mic: usize) -> Self {
        Self { mic: Some(mic), ..self }
    }

    pub(super) fn is_recorded(&self) -> bool {
        self.mic.is_some()
    }

    pub(super) fn mic(&self) -> usize {
        self.mic.unwrap_or(0)
    }

    pub(super) fn stage(&self, steps: usize) -> Stage<'a> {
        self.context.stage("separating", steps, 0.0..1.0)
    }

    pub(super) fn fit(&self, solution: Solution) -> Fit {
        Fit::new(solution, self.mic(), self.cost.clone())
    }

    /// Notes the cost after an iteration, and shows any observer the solution.
    pub(super) fn record(&mut self, cost: f64, solution: impl FnOnce(&Self) -> Solution) -> Result<()> {
        self.cost.push(cost);
        self.given.observer.map_or(Ok(()), |observe| observe(self.fit(solution(self))))
    }

    /// A copy of the loop's bands, with all the channels.
    pub(super) fn widened(&self, bands: &[Band]) -> Vec<Band> {
        let Some((mut whole, gain)) = self.whole.clone() else { return bands.to_vec() };
        spare::widen(&mut whole, bands, gain);
        whole
    }

    /// Runs the demixing loop.
    pub(super) fn iterate<M: SourceModel>(
        &mut self,
        demixer: &mut Demixer<M>,
        (update, iterations): (Update, usize),
        solution: impl Fn(Vec<Band>, &M, &[M::Local]) -> Solution,
    ) -> Result<()> {
        if self.given.observer.is_none() {
            return demixer.run(update, iterations, self.is_recorded()).map(|costs| self.cost.extend(costs));
        }
        (0..iterations).try_for_each(|_| {
            let cost = demixer.run(update, 1, true)?[0];
            self.record(cost, |work| solution(work.widened(demixer.bands), demixer.model, demixer.locals))
        })
    }

    /// Brings fresh bands to their first demixing, with or without spare microphones, and lets `fit` go on from there.
    pub(super) fn demix<T>(
        &mut self,
        bands: &mut [Band],
        spare: Spare,
        fit: impl FnOnce(&mut [Band], &mut Self) -> Result<T>,
    ) -> Result<T> {
        let is_reduced = self.sources < bands[0].channels() && spare == Spare::Principal;
        match (self.given.demixing, is_reduced) {
            (None, true) => {
                let Reduced { bands: mut reduced, gain } = spare::reduce(bands, self.sources);
                self.whole = self.given.observer.map(|_| (bands.to_vec(), gain));
                return fit(&mut reduced, self).inspect(|_| spare::widen(bands, &reduced, gain));
            }
            (None, false) => spare::begin(bands, self.sources),
            (Some(_), true) => {
                return Err(Error::Start("a demixing can go on with the background constraint, but not with PCA"));
            }
            (Some(_), false) => {
                self.given.load_demixing(bands, self.sources)?;
                spare::constrain(bands, self.sources);
            }
        }
        fit(bands, self)
    }
}
