//! Harmonic spectra: making them, and measuring their pitch and tuning.

use std::f64::consts::TAU;

use ndarray::{Array2, ArrayView1};

use super::Note;

/// The width of a steady partial under a Hann window, as a standard deviation in bins.
const PARTIAL: f64 = 0.85;
/// The same for vibrato and intonation, as a share of the frequency: 12 cents.
const WAVER: f64 = 0.007;

/// For each pitch, a row of `bins` bins that are `spacing` hertz apart. Its partial h has the sum `h^-slope`.
pub(super) fn combs(
    pitches: &[u8],
    tuning: f64,
    (bins, spacing): (usize, f64),
    partials: usize,
    slope: f64,
) -> Array2<f32> {
    let mut combs = Array2::zeros((pitches.len(), bins));
    for (mut comb, &pitch) in combs.rows_mut().into_iter().zip(pitches) {
        let fundamental = Note::hertz(f64::from(pitch) + tuning) / spacing;
        for h in (1..=partials).map(|h| h as f64).take_while(|h| h * fundamental < bins as f64) {
            let (centre, width) = (h * fundamental, PARTIAL.hypot(WAVER * h * fundamental));
            for bin in (centre - 6.0 * width).ceil() as usize..bins.min((centre + 6.0 * width) as usize + 1) {
                comb[bin] +=
                    (h.powf(-slope) * PARTIAL / width * (-0.5 * ((bin as f64 - centre) / width).powi(2)).exp()) as f32;
            }
        }
    }
    combs
}

/// How many rows [`noises`] has.
pub(super) const NOISES: usize = SLOPES.len() + TRIANGLES;
const SLOPES: [f32; 4] = [1.0, 3.0, 8.0, 20.0];
const TRIANGLES: usize = 10;

/// Smooth rows for what is not a note: slopes from 0 Hz for rumble, and overlapping triangles.
pub(super) fn noises(bins: usize) -> Array2<f32> {
    Array2::from_shape_fn((NOISES, bins), |(k, bin)| match SLOPES.get(k) {
        Some(width) => (1.0 + (bin as f32 / width).powi(2)).recip(),
        None => (1.0 - ((bin * (TRIANGLES - 1)) as f32 / (bins - 1) as f32 - (k - SLOPES.len()) as f32).abs()).max(0.0),
    })
}

/// The mean distance in semitones from the spectral peaks to the keys, taken on the circle and weighted by magnitude.
pub(super) fn tuning(magnitudes: &Array2<f32>, spacing: f64) -> f64 {
    let (mut along, mut across) = (0.0, 0.0);
    let useful = (150.0 / spacing) as usize..((2500.0 / spacing) as usize).min(magnitudes.ncols() - 1);
    for frame in magnitudes.rows() {
        let least = 0.1 * frame.fold(0.0, |peak: f32, &magnitude| peak.max(magnitude));
        for bin in useful.clone() {
            let [below, peak, above] = [frame[bin - 1], frame[bin], frame[bin + 1]].map(f64::from);
            if peak > below.max(above).max(least.into()) {
                // Exact for a steady partial under a Hann window.
                let hertz = spacing * (bin as f64 + 2.0 * (above - below) / (below + 2.0 * peak + above));
                let (sin, cos) = (TAU * 12.0 * (hertz / 440.0).log2()).sin_cos();
                (along, across) = (along + peak * cos, across + peak * sin);
            }
        }
    }
    f64::atan2(across, along) / TAU
}

/// The key at which the first ten partials of a spectrum stand out most from the gaps between them.
pub(super) fn pitch_of(spectrum: ArrayView1<f32>, spacing: f64, tuning: f64) -> u8 {
    let roots = spectrum.mapv(|value| f64::from(value.max(0.0)).sqrt());
    let at = |hertz: f64| {
        let (bin, share) = ((hertz / spacing) as usize, (hertz / spacing).fract());
        roots.get(bin + 1).map_or(0.0, |above| roots[bin] + share * (above - roots[bin]))
    };
    let salience = |pitch: f64| {
        let f = Note::hertz(pitch + tuning);
        (1..=10)
            .map(f64::from)
            .map(|h| (at(h * f) - (at((h - 0.5) * f) + at((h + 0.5) * f)) / 2.0) / h.sqrt())
            .sum::<f64>()
    };
    let candidates = (33 * 8..=96 * 8).map(|eighths| f64::from(eighths) / 8.0).map(|pitch| (salience(pitch), pitch));
    candidates.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are candidates").1.round() as u8
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pitch_and_tuning_of_a_comb_are_found_again() {
        let pitches: Vec<u8> = (36..=93).collect();
        let spectra = combs(&pitches, -0.3, (1025, 7.8125), 4, 1.0);
        assert!((tuning(&spectra, 7.8125) + 0.3).abs() < 0.03);
        assert!(spectra.rows().into_iter().map(|spectrum| pitch_of(spectrum, 7.8125, -0.3)).eq(pitches));
    }
}
