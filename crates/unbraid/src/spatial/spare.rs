//! More microphones than sources.
//!
//! W stays square. Its rows after the sources' give the background: what is uncorrelated with all sources.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::band::identity;
use super::rules::background;
use super::{Band, Covariances, Places};
use crate::simd::{ComplexLanes, LANES, Lanes, Matrix, vectorised};

/// What to do with microphones beyond the number of sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Spare {
    /// Use them all, and take what is no source for steady noise (OverIVA; Scheibler and Ono 2019).
    #[default]
    Background,
    /// Keep only each bin's strongest principal components. It is faster, and can lose a quiet source.
    Principal,
}

/// The plain covariance of a band's outputs, as that of a background.
fn covariance(band: &Band) -> Covariances {
    let mut covariances = Covariances::new(band.channels(), band.sources);
    covariances.measure(band, &vec![Lanes::splat(1.0); band.outputs.values.len()]);
    covariances
}

/// Makes the outputs after the first `sources` the background of those.
pub(crate) fn constrain(bands: &mut [Band], sources: usize) {
    if sources < bands[0].channels() {
        bands.par_iter_mut().for_each(|band| settle(band, sources));
    }
}

/// [`constrain`] for one band. With no sources, it whitens.
pub(super) fn settle(band: &mut Band, sources: usize) {
    band.sources = sources;
    let (m, mut factor) = (band.channels(), band.demixing.clone());
    // The second round works on outputs that are nearly white, and removes the first one's rounding.
    for _ in 0..2 {
        let v = covariance(band);
        vectorised!(simd, CAP = m => background::settle::<_, CAP>(simd, &v, &mut factor));
        band.apply(&factor);
    }
}

/// Starts fresh bands from their strongest principal components, if they have channels to spare.
pub(crate) fn begin(bands: &mut [Band], sources: usize) {
    if sources < bands[0].channels() {
        to_principal(bands);
        constrain(bands, sources);
    }
}

/// Turns the outputs of fresh bands into their principal components, strongest first.
fn to_principal(bands: &mut [Band]) {
    bands.par_iter_mut().for_each(|band| {
        let m = band.channels();
        let v = covariance(band);
        let (values, mut vectors) = (&mut vec![Lanes::default(); m], identity(m, 1.0));
        vectorised!(simd, CAP = m => components::<_, CAP>(simd, &v, values, &mut vectors));
        band.apply(&vectors);
        let mut places = Places::default();
        for (lane, n) in ndarray::indices((LANES, m)) {
            let before = |j: &usize| values[*j][lane].total_cmp(&values[n][lane]).then(n.cmp(j)).is_gt();
            places[lane][n] = (0..m).filter(before).count();
        }
        band.permute(&places);
    });
}

#[simd]
fn components<S: Simd, const CAP: usize>(simd: S, v: &Covariances, values: &mut [Lanes], rows: &mut [ComplexLanes]) {
    let (found, mut vectors): (_, Matrix<S, CAP>) = v.of::<S, CAP>(simd, 0).eigen();
    for n in 0..vectors.size() {
        values[n].store(found[n]);
        for i in 0..vectors.size() {
            vectors[n][i] = vectors[n][i].conj();
        }
    }
    vectors.store(rows);
}

/// Runs `fit` on the `sources` strongest principal components of fresh bands, as if those were all their channels.
pub(crate) fn within_principal<T>(bands: &mut [Band], sources: usize, fit: impl FnOnce(&mut [Band]) -> T) -> T {
    if sources == bands[0].channels() {
        return fit(bands);
    }
    let mut reduced = reduce(bands, sources);
    let result = fit(&mut reduced.bands);
    widen(bands, &reduced.bands, reduced.gain);
    result
}

/// Fresh bands of fewer channels, and their [`Band::gain`].
pub(crate) struct Reduced {
    pub bands: Vec<Band>,
    pub gain: f32,
}

/// Turns fresh bands into their principal components, and returns the strongest `sources` of those.
pub(crate) fn reduce(bands: &mut [Band], sources: usize) -> Reduced {
    let gain = bands[0].gain();
    to_principal(bands);
    let reduce = |band: &Band| {
        let mut outputs = band.outputs.clone();
        outputs.keep(sources);
        outputs.values.shrink_to_fit();
        Band { demixing: identity(sources, gain), ..band.with_outputs(outputs) }
    };
    Reduced { bands: bands.par_iter().map(reduce).collect(), gain }
}

/// Gives bands the demixing that their [`reduce`]d forms have reached.
pub(crate) fn widen(bands: &mut [Band], reduced: &[Band], gain: f32) {
    let (m, sources) = (bands[0].channels(), reduced[0].channels());
    bands.par_iter_mut().zip(reduced).for_each(|(band, reduced)| {
        let mut factor = identity(m, 1.0);
        for (i, entry) in reduced.demixing.iter().enumerate() {
            factor[i / sources * m + i % sources] = ComplexLanes::from_fn(|lane| entry.get(lane) / gain);
        }
        band.apply(&factor);
    });
    constrain(bands, sources);
}
