//! The fixed bases of the default method: the dictionaries on the pitch scale, and the notes that they lack.

use ndarray::Array2;

use super::super::{Job, dictionary::unit_sums};
use crate::Result;
use crate::factor::{Factor, rule::FLOOR};
use crate::signal::Bands;

/// Semitones by which spectra are moved, nearest first.
const STEPS: [i8; 6] = [-1, 1, -2, 2, -3, 3];
/// A moved spectrum is kept if its cosine to every spectrum from a smaller step is below this.
const NEW: f64 = 0.9;
/// The same, among those of one step.
const DISTINCT: f64 = 0.95;

/// What one fixed basis stands for.
#[derive(Clone, Copy)]
pub(super) struct Atom {
    pub sound: usize,
    /// How far it was moved from a spectrum that was heard.
    pub semitones: u8,
}

/// The fixed bases, sound by sound. Each sums to 1.
pub(super) struct Atoms {
    pub bases: Factor,
    pub atoms: Vec<Atom>,
}

impl Atoms {
    pub fn new(job: &Job, bands: &Bands) -> Result<Self> {
        let mut all = Self { bases: Factor::zeros(bands.len(), 0), atoms: Vec::new() };
        for (sound, dictionary) in job.dictionaries.iter().enumerate() {
            let heard = bands.pool(dictionary.spectra(&job.stft, job.shape.rate, bands.bins(), 1.0)?.view());
            let mut bases = Factor::from_array(heard.t());
            all.atoms.resize(all.bases.rank + bases.rank, Atom { sound, semitones: 0 });
            for step in STEPS {
                let moved = unit_sums(bands.transpose(heard.view(), step.into()));
                bases = bases.beside(&new_among(&moved, &bases));
                all.atoms.resize(all.bases.rank + bases.rank, Atom { sound, semitones: step.unsigned_abs() });
            }
            all.bases = all.bases.beside(&bases);
        }
        all.bases.map(|b, _| b.max(FLOOR));
        Ok(all)
    }

    /// The bases that were heard in a sample.
    pub fn heard(&self) -> Factor {
        self.bases.select(&(0..self.atoms.len()).filter(|&k| self.atoms[k].semitones == 0).collect::<Vec<_>>())
    }
}

/// The candidates that are unlike the known bases and each other. Moving noise, or a full scale, adds nothing.
fn new_among(candidates: &Array2<f32>, known: &Factor) -> Factor {
    let candidates = Factor::from_array(candidates.t());
    let units = candidates.clone().with_unit_norms();
    let (to_known, to_others) = (units.cross(&known.clone().with_unit_norms()), units.gram());
    // Of several alike, the sharpest is the held note, and the others are its smeared beginning and end.
    let (sharpness, mut order) = (candidates.sums(|b| b * b), (0..candidates.rank).collect::<Vec<_>>());
    order.sort_by(|&k, &l| sharpness[l].total_cmp(&sharpness[k]));
    let mut kept = Vec::new();
    for k in order {
        if to_known.row(k).iter().all(|&cosine| cosine < NEW) && kept.iter().all(|&l| to_others[(k, l)] < DISTINCT) {
            kept.push(k);
        }
    }
    candidates.select(&kept)
}
