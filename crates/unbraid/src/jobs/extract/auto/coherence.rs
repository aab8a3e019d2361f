//! The prior of the default method: each sound keeps to one lasting spectrum at a time.
//!
//! Left alone, a dictionary explains other sounds by adding up unrelated spectra. Let w be the shares of a sound's bases
//! in a frame and S their cosines. Its *coherence* `w' S w` is 1 for a single spectrum and small for such a sum. Adding
//! `w' S w - (S w)_k` to the denominators climbs it. That has a mean of zero under w, so it moves activation within a
//! sound, and none to the free bases, as a plain sparsity penalty would.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::atoms::Atom;
use crate::factor::{Factor, Penalised, Prior, Sums, continuity, sums};
use crate::simd::{Lanes, vectorised};

const STRENGTH: f64 = 0.5;
/// The strength grows over this many iterations, so that the data speaks first.
const RAMP: f64 = 30.0;
const CONTINUITY: f64 = 0.25;
/// What a moved spectrum costs beyond a heard one, for each semitone.
const COST_OF_MOVING: f32 = 0.025;

pub(super) struct Coherence {
    atoms: Vec<Atom>,
    /// Each sound's components, and their cosines.
    sounds: Vec<(Range<usize>, Factor)>,
    penalty: Option<Penalised>,
    iteration: usize,
}

impl Coherence {
    /// The first of `bases` belong to `atoms`.
    pub fn new(atoms: &[Atom], bases: &Factor, penalty: Option<Penalised>) -> Self {
        let mut prior = Self { atoms: atoms.to_vec(), sounds: Vec::new(), penalty, iteration: 0 };
        prior.compare(bases);
        prior
    }

    /// The sound of each fixed component.
    pub fn owners(&self) -> Vec<usize> {
        self.atoms.iter().map(|atom| atom.sound).collect()
    }

    /// Goes on with the listed atoms, which are now the first of `bases`.
    pub fn keep(&mut self, kept: &[usize], bases: &Factor) {
        self.atoms = kept.iter().map(|&k| self.atoms[k]).collect();
        self.compare(bases);
    }

    fn compare(&mut self, bases: &Factor) {
        self.sounds.clear();
        for atoms in self.atoms.chunk_by(|a, b| a.sound == b.sound) {
            let first = self.sounds.last().map_or(0, |(range, _)| range.end);
            let units = bases.select(&(first..first + atoms.len()).collect::<Vec<_>>()).with_unit_norms();
            self.sounds.push((first..first + atoms.len(), Factor::from_array(units.gram().view())));
        }
    }

    /// For each sound, its total activation, and its mean coherence weighted by that.
    pub fn measure(&self, activations: &Factor) -> Vec<(f64, f64)> {
        let of = |(range, cosines): &(Range<usize>, Factor)| {
            let (mut likeness, mut total, mut weighted) = (vec![Lanes::default(); range.len()], 0.0, 0.0);
            for (index, run) in activations.runs().enumerate() {
                let [level, coherence] = vectorised!(simd => in_run(simd, &run[range.clone()], cosines, &mut likeness));
                total += level.total(activations.rows_in(index));
                weighted += Lanes::from_fn(|lane| level[lane] * coherence[lane]).total(activations.rows_in(index));
            }
            (total, weighted / total)
        };
        self.sounds.iter().map(of).collect()
    }
}

impl Prior<f32> for Coherence {
    fn on_activations(&mut self, activations: &Factor, sums: &mut Sums) {
        let smooth = continuity::smoothed(activations);
        continuity::pull_towards(&smooth, activations, CONTINUITY, sums);
        let strength = (STRENGTH * (self.iteration as f64 / RAMP).min(1.0)) as f32;
        self.iteration += 1;
        let mut likeness = vec![Lanes::default(); self.atoms.len()];
        vectorised!(simd => {
            for (run, sums) in smooth.runs().zip(sums.chunks_exact_mut(smooth.rank)) {
                for (range, cosines) in &self.sounds {
                    let [_, coherence] = in_run(simd, &run[range.clone()], cosines, &mut likeness[range.clone()]);
                    for k in range.clone() {
                        let cost = (coherence.load(simd) - likeness[k].load(simd)) * strength;
                        let denominator = &mut sums[k][1];
                        denominator.store(denominator.load(simd) + cost + COST_OF_MOVING * f32::from(self.atoms[k].semitones));
                    }
                }
            }
        });
    }

    fn on_bases(&mut self, bases: &Factor, sums: &mut Sums) {
        self.penalty.iter_mut().for_each(|penalty| penalty.on_bases(bases, sums));
    }

    fn needs_unit_bases(&self) -> bool {
        true
    }
}

/// Sets `likeness` to `S w` for one run of frames, and returns the sum of the activations and `w' S w`.
#[simd]
fn in_run<S: Simd>(simd: S, activations: &[Lanes], cosines: &Factor, likeness: &mut [Lanes]) -> [Lanes; 2] {
    let [mut level, mut coherence] = [Lanes::<f32>::default(); 2];
    for h in activations {
        level.store(level.load(simd) + h.load(simd));
    }
    let inverse = level.load(simd).recip();
    sums::model(
        simd,
        activations,
        &cosines.lanes,
        likeness,
        #[inline(always)]
        |sum| sum * inverse,
    );
    for (h, likeness) in activations.iter().zip(&*likeness) {
        coherence.add_product::<S>(h.load(simd) * inverse, likeness.load(simd));
    }
    [level, coherence]
}
