//! Synthetic instruments.

use std::f64::consts::TAU;

use unbraid::ndarray::{Array1, Array2, Axis};
use unbraid::{Audio, Note};

use crate::scenes::Noise;

/// The amplitude of each partial.
pub type Timbre = [f64; 6];
pub const HOLLOW: Timbre = [1.0, 0.05, 0.6, 0.04, 0.35, 0.02];
pub const BRIGHT: Timbre = [0.5, 1.0, 0.4, 0.6, 0.15, 0.3];
pub const REEDY: Timbre = [0.8, 1.0, 0.7, 0.3, 0.3, 0.1];
pub const SOFT: Timbre = [1.0, 0.45, 0.1, 0.03, 0.01, 0.0];

/// One note after another from 0.1 s, each `length` seconds long with a short gap at its end.
pub fn line(pitches: impl IntoIterator<Item = u8>, length: f64) -> Vec<Note> {
    let note = |(index, pitch): (usize, u8)| {
        let onset = 0.1 + index as f64 * length;
        Note { onset, offset: onset + length - 0.05, pitch, velocity: 100 }
    };
    pitches.into_iter().enumerate().map(note).collect()
}

/// Random notes from the octave above `lowest`.
pub fn tune(seed: u64, lowest: u8, length: f64, seconds: f64) -> Vec<Note> {
    let mut noise = Noise(seed);
    line((0..((seconds - 0.2) / length) as usize).map(|_| lowest + noise.between(0.0, 12.0) as u8), length)
}

/// One row of samples, over faint noise.
pub fn play(notes: &[Note], timbre: Timbre, seconds: f64, rate: u32) -> Array2<f32> {
    let (rate, mut samples): (_, Array1<f32>) =
        (f64::from(rate), Noise(5).array((seconds * f64::from(rate)) as usize) * 1e-4);
    for note in notes {
        let (hertz, gain) = (Note::hertz(note.pitch.into()), 0.1 * (f64::from(note.velocity) / 100.0).powi(2));
        for n in (note.onset * rate) as usize..samples.len().min((note.offset * rate) as usize) {
            let time = n as f64 / rate;
            let envelope = ((time - note.onset).min(note.offset - time) / 0.015).clamp(0.0, 1.0);
            let partials = timbre.iter().zip(1..).filter(|&(_, h)| f64::from(h) * hertz < rate / 2.0);
            let wave: f64 = partials.map(|(level, h)| level * (TAU * f64::from(h) * hertz * time).sin()).sum();
            samples[n] += (gain * envelope * wave) as f32;
        }
    }
    samples.insert_axis(Axis(0))
}

pub fn audio(samples: &Array2<f32>, rate: u32) -> Audio {
    Audio::new(samples.clone(), rate).unwrap()
}
