//! What alignment needs to know of a band.

use crate::simd::{ComplexLanes, Lanes, vectorised};
use crate::spatial::Band;

/// The outputs of one band, in each bin's own order. There may be more or fewer than microphones.
pub(crate) struct Outputs {
    /// `E_nt`, each output's power at the microphones, as a row of frames.
    pub powers: Vec<Lanes>,
    /// Each output's direction with unit norm, in the order (output, microphone).
    pub vectors: Vec<ComplexLanes>,
    /// See [`Band::level`].
    pub level: Lanes,
    pub sources: usize,
    pub bins: usize,
}

impl Outputs {
    /// With `E_nt = ||a_n||² P_nt`.
    pub fn of(band: &Band) -> Self {
        let mut powers = vec![Lanes::default(); band.sources * band.frames()];
        band.powers(&mut powers);
        for (row, gain) in powers.chunks_exact_mut(band.frames()).zip(band.gains()) {
            vectorised!(simd => {
                for power in row {
                    power.store(power.load(simd) * gain.load(simd));
                }
            });
        }
        Self { powers, vectors: band.directions(), level: band.level, sources: band.sources, bins: band.bins() }
    }

    pub fn frames(&self) -> usize {
        self.powers.len() / self.sources
    }
}
