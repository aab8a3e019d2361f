//! The spectrum of each note, from a recording whose notes are known.

use ndarray::{Array2, Axis};

use super::{Heard, Known, Note, combs, harmonic, segment};
use crate::jobs::matrix::bases_for;
use crate::signal::respace;
use crate::{Context, Error, Result};

/// A row of bins for each pitch.
pub(super) struct Spectra {
    pub pitches: Vec<u8>,
    pub rows: Array2<f32>,
}

impl Spectra {
    /// The spectra on the bins of `heard`, and at its tuning.
    pub fn learn(known: Known, heard: &Heard, context: &Context) -> Result<Self> {
        match known {
            Known::Score(notes) => Self::from_score(heard, notes, context)?.ok_or(Error::NoKnownNotes("the score")),
            Known::Scale(audio) => {
                let scale = Heard::new(audio)
                    .map_err(|error| if error == Error::Silent { Error::SilentSample } else { error })?;
                let envelopes = harmonic::Model::new(&scale, None)?.envelopes(&scale.excerpt, context)?;
                let notes = segment::notes(segment::find(&envelopes, 0.0), scale.step(), audio.seconds());
                let found = Self::from_score(&scale, &notes, context)?.ok_or(Error::NoKnownNotes("the scale"))?;
                let spacing = scale.spacing() * ((heard.tuning - scale.tuning) / 12.0).exp2();
                Ok(Self { rows: respace(found.rows.view(), spacing, heard.bins, heard.spacing()), ..found })
            }
        }
    }

    /// `B = V pinv(H)`, where H is the piano roll. Frames outside the score's notes have no effect on that.
    fn from_score(heard: &Heard, notes: &[Note], context: &Context) -> Result<Option<Self>> {
        let pitches = heard.pitches();
        let roll = roll(notes, &pitches, heard.frames(), heard.step(), [0.0, 0.0]);
        let played: Vec<usize> = (0..pitches.len()).filter(|&k| roll.row(k).sum() > 0.0).collect();
        if played.is_empty() {
            return Ok(None);
        }
        let bases = bases_for(heard.magnitudes().t(), roll.select(Axis(0), &played).view(), context)?;
        let rows = bases.t().as_standard_layout().mapv(|b| b.max(0.0));
        Ok(Some(Self { pitches: played.into_iter().map(|k| pitches[k]).collect(), rows }))
    }

    /// The spectra with only their own partials. Least squares also gives a note some of those that sounded with it.
    pub fn partials(&self, heard: &Heard) -> Array2<f32> {
        let places = combs::combs(&self.pitches, heard.tuning, (heard.bins, heard.spacing()), usize::MAX, 0.0);
        places.mapv(|nearness| (20.0 * nearness).min(1.0)) * &self.rows
    }
}

/// A row of frames for each pitch: 1 from `before` seconds ahead of each of its notes until `after` seconds past it.
pub(super) fn roll(notes: &[Note], pitches: &[u8], frames: usize, step: f64, [before, after]: [f64; 2]) -> Array2<f32> {
    let mut roll = Array2::zeros((pitches.len(), frames));
    for note in notes {
        let frame = |seconds: f64| ((seconds / step).round() as usize).min(frames);
        if let Some(k) = pitches.iter().position(|&pitch| pitch == note.pitch) {
            (frame(note.onset - before)..frame(note.offset + after)).for_each(|t| roll[(k, t)] = 1.0);
        }
    }
    roll
}
