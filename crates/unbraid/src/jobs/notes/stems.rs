//! The sound of each pitch, by NMF whose activations may sound only during that pitch's notes.

use ndarray::{Array2, Axis, concatenate};

use super::combs::NOISES;
use super::{Heard, Note, combs, known::roll};
use crate::factor::{Data, Factor, Factors, Loss, Multiplicative, rule::FLOOR};
use crate::jobs::{check_memory, masks, quarter_hop};
use crate::signal::Excerpt;
use crate::{Audio, Context, Result, Stft};

/// How long before a note and after it its pitch may sound, in seconds.
const MARGINS: [f64; 2] = [0.1, 0.4];
const ITERATIONS: usize = 30;

/// One pitch's audio, with the recording's rate, length, timing and channels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stem {
    /// The MIDI number, or none for what belongs to no note.
    pub pitch: Option<u8>,
    /// The sound.
    pub audio: Audio,
}

/// The stems from the lowest pitch up, and last the rest. They add up to the recording, and are made one at a time.
pub struct Stems {
    excerpt: Excerpt,
    stft: Stft,
    /// The noises, then the pitches.
    factors: Factors,
    pitches: Vec<u8>,
    done: usize,
    /// What no stem has taken yet.
    left: Option<Array2<f32>>,
    rate: u32,
    context: Context,
}

/// Splits a recording by the pitches of its notes, such as those that [`notes`](crate::notes) found.
pub fn stems(audio: &Audio, notes: &[Note], context: &Context) -> Result<Stems> {
    check_memory(audio, 24.0 + 20.0 * audio.channels() as f64)?;
    context.install(|| {
        let (heard, stft) = (Heard::new(audio)?, quarter_hop(super::WINDOW_MS, audio.rate())?);
        let mut pitches: Vec<u8> = notes.iter().map(|note| note.pitch).collect();
        pitches.sort_unstable();
        pitches.dedup();
        let magnitudes = heard.excerpt.magnitudes(&stft, stft.bins());
        let (data, (frames, bins)) = (Data::new(magnitudes.t()).normalised(1e-6), magnitudes.dim());

        let combs = combs::combs(&pitches, heard.tuning, (bins, heard.spacing()), usize::MAX, 1.0) + 1e-4;
        let bases = Factor::from_array(concatenate![Axis(0), combs::noises(bins), combs].t()).with_unit_sums();
        let roll = roll(notes, &pitches, frames, stft.hop() as f64 / f64::from(audio.rate()), MARGINS);
        let gates = Factor::from_array(concatenate![Axis(0), Array2::ones((NOISES, frames)), roll].t());
        let mut activations = data.t().times(&bases);
        activations.zip(&gates, |h, gate| (h * gate).max(FLOOR));
        let mut fit = Multiplicative::new(data, Loss::KULLBACK_LEIBLER, Factors { bases, activations }, NOISES, false);
        let stage = context.stage("splitting", ITERATIONS, 0.0..1.0);
        for _ in 0..ITERATIONS {
            stage.advance()?;
            fit.step(&mut ());
            fit.factors.activations.zip(&gates, |h, gate| (h * gate).max(FLOOR));
        }
        let (left, rate, context) = (Some(audio.samples().to_owned()), audio.rate(), context.clone());
        Ok(Stems { excerpt: heard.excerpt, stft, factors: fit.factors, pitches, done: 0, left, rate, context })
    })
}

impl Iterator for Stems {
    type Item = Result<Stem>;

    fn next(&mut self) -> Option<Self::Item> {
        let Some(&pitch) = self.pitches.get(self.done) else {
            return Some(Audio::new(self.left.take()?, self.rate).map(|audio| Stem { pitch: None, audio }));
        };
        let own = NOISES + self.done;
        let others: Vec<usize> = (0..self.factors.bases.rank).filter(|&k| k != own).collect();
        let parts = [&self.factors.select(&[own]), &self.factors.select(&others)];
        let channels = self.context.install(|| masks::first_part(&self.excerpt, &self.stft, &parts, 1.0));
        self.done += 1;
        Some(Audio::from_channels(channels, self.rate).map(|audio| {
            self.left.iter_mut().for_each(|left| *left -= &audio.samples());
            Stem { pitch: Some(pitch), audio }
        }))
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let count = self.pitches.len() - self.done + usize::from(self.left.is_some());
        (count, Some(count))
    }
}

impl ExactSizeIterator for Stems {}
