//! The textbook ways to find notes (Raj 2012): factorise the magnitudes, then name each component's pitch.

use ndarray::Array2;

use super::segment::COMPRESSION;
use super::{Envelopes, Heard, NoteMethod, NoteOptions, Spectra, combs};
use crate::factor::ica::MOST_FOR_JADE;
use crate::factor::{Data, Svd};
use crate::jobs::matrix::{Given, Ica, Nmf, Pca, activations_for};
use crate::{Context, Result};

/// The share of the energy that the components hold, unless their number is given.
const EXPLAINED: f64 = 0.98;

pub(super) fn envelopes(
    heard: &Heard,
    options: &NoteOptions,
    known: Option<&Spectra>,
    context: &Context,
) -> Result<Envelopes> {
    let magnitudes = heard.magnitudes();
    let v = magnitudes.t();
    let (bases, activations, owners) = if let Some(Spectra { pitches, rows }) = known {
        let activations = if options.method == NoteMethod::Pca {
            activations_for(v, rows.t(), context)?
        } else {
            let fixed: Vec<usize> = (0..pitches.len()).collect();
            Nmf::new(fixed.len())
                .fit(v, &Given { bases: Some(rows.t()), activations: None, fixed: &fixed }, context)?
                .activations
        };
        (rows.t().to_owned(), activations, pitches.clone())
    } else {
        let count = options.components.map_or_else(|| enough(Data::new(v).normalised(0.0), context), Ok)?;
        let found = match options.method {
            NoteMethod::Pca => Pca::OrthonormalBases.fit(v, count, context)?,
            NoteMethod::Ica(rule) => Ica { rule, ..Ica::default() }.fit(v, count, context)?,
            _ => Nmf::new(count).fit(v, &Given::default(), context)?,
        };
        let owners = found
            .bases
            .columns()
            .into_iter()
            .map(|basis| combs::pitch_of(basis, heard.spacing(), heard.tuning))
            .collect();
        (found.bases, found.activations, owners)
    };

    let mut pitches: Vec<u8> = owners.clone();
    pitches.sort_unstable();
    pitches.dedup();
    let mut levels = Array2::zeros((pitches.len(), heard.frames()));
    for (k, pitch) in owners.iter().enumerate() {
        let norm = bases.column(k).iter().map(|b| b.max(0.0).powi(2)).sum::<f32>().sqrt();
        let row = pitches.binary_search(pitch).expect("it is one of them");
        levels.row_mut(row).scaled_add(norm, &activations.row(k).mapv(|h| h.max(0.0)));
    }
    // Independent components do not come down to zero between their notes.
    let threshold = if let NoteMethod::Ica(_) = options.method { 0.35 } else { 0.22 };
    Ok(Envelopes {
        pitches,
        levels: levels.powf(COMPRESSION),
        attacks: None,
        noise: vec![0.0; heard.frames()],
        threshold,
    })
}

/// The fewest principal components that hold nearly all the energy.
fn enough(data: Data, context: &Context) -> Result<usize> {
    let (values, mut left) =
        (Svd::rough(data, MOST_FOR_JADE, &context.aside())?.values, EXPLAINED * data.mean_of(|v| v * v));
    let needed = |value: &&f64| {
        let needed = left > 0.0;
        left -= *value * *value / (data.rows * data.columns) as f64;
        needed
    };
    Ok(values.iter().take_while(needed).count().max(1))
}
