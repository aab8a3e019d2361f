//! A few seconds in which each source was last heard well.
//!
//! They go in front of a block in which that source is rare. Every step of the separation then meets all sources, so
//! none takes over a silent one's output.

use super::super::{Scale, Sources, treble};
use crate::signal::{energy, fade_in};

/// A reminder is so many pieces of so many seconds.
const PIECES: usize = 16;
const PIECE: f64 = 0.25;
/// A newer reminder must have these shares of the best so far: of its source's energy, and of that source's share of
/// all.
const WORTHY: [f64; 2] = [0.4, 0.5];

struct Reminder {
    /// At the recording's rate.
    mixture: Vec<Vec<f32>>,
    /// Of all sources that were known then, at the search's rate.
    estimates: Sources,
    energy: f64,
    /// The most energy and the largest share that this source's reminders have had.
    best: [f64; 2],
}

#[derive(Default)]
pub(super) struct Reminders(Vec<Reminder>);

/// Reminders laid end to end.
pub(super) struct Lead {
    mixture: Vec<Vec<f32>>,
    estimates: Sources,
}

/// A block with its reminders in front.
pub(super) struct Led {
    pub mixture: Vec<Vec<f32>>,
    /// At the search's rate, as are the estimates.
    pub wet: Vec<Vec<f32>>,
    /// Of the sources that are known so far.
    pub estimates: Sources,
    /// The reminders' samples at the search's rate.
    pub lead: usize,
}

impl Reminders {
    /// Takes from a block the stretches in which each source stands out most.
    pub fn update(&mut self, mixture: &[&[f32]], estimates: &[&[f32]], scale: Scale) {
        let piece = (PIECE * scale.rate) as usize;
        let pieces = mixture[0].len() / (piece * scale.step);
        let energies: Vec<Vec<f64>> =
            estimates.iter().map(|source| source.chunks(piece).take(pieces).map(energy).collect()).collect();
        let totals: Vec<f64> =
            (0..pieces).map(|index| energies.iter().map(|source| source[index]).sum::<f64>() + 1e-30).collect();
        let size = PIECES.min(pieces);
        for (source, own) in energies.iter().enumerate() {
            let merit = |first: &usize| {
                (*first..first + size).map(|i| own[i].sqrt() * (own[i] / totals[i]).powi(2)).sum::<f64>()
            };
            let first = (0..=pieces - size).max_by(|a, b| merit(a).total_cmp(&merit(b))).expect("there is a stretch");
            let [energy, total] = [own, &totals].map(|energies| energies[first..first + size].iter().sum::<f64>());
            let (marks, best) = ([energy, energy / total], self.0.get(source).map_or([0.0; 2], |old| old.best));
            if source < self.0.len() && (0..2).any(|i| marks[i] < WORTHY[i] * best[i]) {
                continue;
            }
            let cut = |signals: &[&[f32]], step: usize| {
                signals
                    .iter()
                    .map(|signal| faded(&signal[first * piece * step..(first + size) * piece * step]))
                    .collect()
            };
            let best = [0, 1].map(|i| best[i].max(marks[i]));
            let reminder = Reminder { mixture: cut(mixture, scale.step), estimates: cut(estimates, 1), energy, best };
            if source < self.0.len() { self.0[source] = reminder } else { self.0.push(reminder) }
        }
    }

    /// What a source has in its own reminder.
    pub fn energy(&self, source: usize) -> f64 {
        self.0[source].energy
    }

    /// The reminders of all sources but those that are `present`.
    pub fn lead(&self, channels: usize, scale: Scale, present: &[usize]) -> Lead {
        let mut lead = Lead { mixture: vec![Vec::new(); channels], estimates: vec![Vec::new(); self.0.len()] };
        for (_, reminder) in self.0.iter().enumerate().filter(|(source, _)| !present.contains(source)) {
            // A pause keeps one stretch from seeming to be the reverberation of another.
            let length = lead.estimates[0].len() + reminder.estimates[0].len() + (PIECE * scale.rate) as usize;
            for (all, own, step) in
                [(&mut lead.mixture, &reminder.mixture, scale.step), (&mut lead.estimates, &reminder.estimates, 1)]
            {
                all.iter_mut().zip(own).for_each(|(all, own)| all.extend(own));
                all.iter_mut().for_each(|all| all.resize(length * step, 0.0));
            }
        }
        lead
    }
}

impl Lead {
    /// With the first `length` samples of a mixture, given at the recording's and at the search's rate, and any rough
    /// estimates.
    pub fn before(
        self,
        (mixture, wet): (&[Vec<f32>], Vec<Vec<f32>>),
        rough: Sources,
        length: usize,
        scale: Scale,
    ) -> Led {
        let joined = |lead: &[Vec<f32>], own: &[Vec<f32>], length: usize| -> Vec<Vec<f32>> {
            let of = |(index, lead): (usize, &Vec<f32>)| {
                let mut all = [&lead[..], own.get(index).map_or(&[][..], |own| &own[..length])].concat();
                all.resize(lead.len() + length, 0.0);
                all
            };
            lead.iter().enumerate().map(of).collect()
        };
        Led {
            mixture: joined(&self.mixture, mixture, length),
            wet: joined(&treble::remove(&self.mixture, scale), &wet, wet[0].len()),
            estimates: joined(&self.estimates, &rough, wet[0].len()),
            lead: self.mixture[0].len() / scale.step,
        }
    }
}

fn faded(samples: &[f32]) -> Vec<f32> {
    let (mut samples, edge) = (samples.to_vec(), samples.len() / 20);
    for _ in 0..2 {
        samples[..edge].iter_mut().enumerate().for_each(|(step, sample)| *sample *= fade_in(step, edge));
        samples.reverse();
    }
    samples
}
