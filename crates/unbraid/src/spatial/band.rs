//! The state of a separation in one tile of bins.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::signal::{Tile, Tiles};
use crate::simd::{Complex, ComplexLanes, LANES, Lanes, MAX_CHANNELS, Matrix, Vector, vectorised};

/// See [`Band::floor`].
const FLOOR: f32 = 1e-7;

/// A permutation for each bin of a band.
pub(crate) type Places = [[usize; MAX_CHANNELS]; LANES];

/// The outputs `y = W x` of a tile, kept in the place of x, and the matrices W that made them.
#[derive(Clone)]
pub(crate) struct Band {
    pub outputs: Tile,
    /// W, row by row.
    pub demixing: Vec<ComplexLanes>,
    /// The first so many outputs are sources. Any others are the background, which [`super::spare`] explains.
    pub sources: usize,
    /// `eps_f`. Every `x x^H` counts as `x x^H + eps_f I`, as if white sensor noise lay 70 dB below the bin's mean
    /// power. That keeps costs bounded and covariances regular on silence and on dead or copied channels.
    pub floor: Lanes,
    /// The mean of `|x|²` over channels and frames.
    pub level: Lanes,
}

impl Band {
    /// Starts every tile of a mixture at `W = I / rms`, so that the outputs have unit mean power.
    pub fn start(mixture: Tiles) -> Vec<Self> {
        let (m, bins) = (mixture.channels(), mixture.bins());
        let levels: Vec<Lanes> = mixture.0.par_iter().map(|tile| vectorised!(simd => level(simd, tile))).collect();
        let mean = (levels.iter().map(|level| level.total(level.len())).sum::<f64>() / bins as f64) as f32;
        let mean = if mean > 0.0 { mean } else { 1.0 };
        let scale = mean.sqrt().recip();
        let demixing = identity(m, scale);
        let band = |(mut outputs, level): (Tile, Lanes)| {
            outputs.scale(scale);
            let floor = Lanes::from_fn(|lane| FLOOR * (level[lane] + 1e-5 * mean));
            Self { outputs, demixing: demixing.clone(), sources: m, floor, level }
        };
        mixture.0.into_par_iter().zip(levels).map(band).collect()
    }

    /// The bins of all bands.
    pub fn all_bins(bands: &[Self]) -> usize {
        bands.iter().map(Self::bins).sum()
    }

    /// A fresh band with this one's gain and floor, whose mixture is `outputs`.
    pub fn with_outputs(&self, outputs: Tile) -> Self {
        let sources = outputs.channels;
        Self { outputs, demixing: identity(sources, self.gain()), sources, floor: self.floor, level: self.level }
    }

    pub fn channels(&self) -> usize {
        self.outputs.channels
    }

    pub fn frames(&self) -> usize {
        self.outputs.frames
    }

    pub fn bins(&self) -> usize {
        self.outputs.bins
    }

    /// What the mixture was multiplied by, while the band is fresh: before anything was applied to it.
    pub fn gain(&self) -> f32 {
        self.demixing[0].re[0]
    }

    /// Replaces W by `factor W`.
    pub fn apply(&mut self, factor: &[ComplexLanes]) {
        self.outputs.transform(factor);
        let (m, w) = (self.channels(), &mut self.demixing);
        vectorised!(simd, CAP = m => Matrix::<_, CAP>::load(simd, m, factor).times(&Matrix::load(simd, m, w)).store(w));
    }

    /// In each bin, moves output n to the place `places[lane][n]`.
    pub fn permute(&mut self, places: &Places) {
        let m = self.channels();
        let mut permutation = vec![ComplexLanes::default(); m * m];
        let mut moved = false;
        for (lane, output) in ndarray::indices((LANES, m)) {
            let place = if output < self.sources { places[lane][output] } else { output };
            permutation[place * m + output].re[lane] = 1.0;
            moved |= place != output;
        }
        if moved {
            self.apply(&permutation);
        }
    }

    /// Multiplies the first outputs, and their rows of W, by these factors.
    pub fn rescale(&mut self, factors: impl IntoIterator<Item = ComplexLanes>) {
        let m = self.channels();
        let mut diagonal = identity(m, 1.0);
        diagonal.iter_mut().step_by(m + 1).zip(factors).for_each(|(entry, factor)| *entry = factor);
        self.apply(&diagonal);
    }

    /// Replaces the outputs by those that W gives for other frames.
    pub fn demix(&mut self, mixture: Tile) {
        self.outputs = mixture;
        self.outputs.transform(&self.demixing);
    }

    /// `||a_n||²` for each source: what its output's power must be multiplied by to be its power at the microphones.
    pub fn gains(&self) -> Vec<Lanes> {
        let (mut gains, mixing) = (vec![Lanes::default(); self.channels()], self.mixing());
        vectorised!(simd => {
            for row in mixing.chunks_exact(gains.len()) {
                for (gain, entry) in gains.iter_mut().zip(row) {
                    gain.add_product(entry.load(simd).power(), 1.0);
                }
            }
        });
        gains
    }

    /// Scales the outputs so that together they have about unit power, in the proportions that the microphones hear.
    pub fn normalise(&mut self) {
        let floor = self.floor;
        let factor = |gain: &Lanes| ComplexLanes::from_fn(|lane| (gain[lane] / floor[lane] * FLOOR).sqrt().into());
        self.rescale(self.gains()[..self.sources].iter().map(factor));
    }

    /// All outputs, at the level at which the microphones hear them.
    pub fn heard(&self) -> Tile {
        let mut outputs = self.outputs.clone();
        for (row, gain) in outputs.values.chunks_exact_mut(self.frames()).zip(self.gains()) {
            vectorised!(simd => {
                let gain = gain.load(simd).sqrt();
                for value in row {
                    value.store(value.load(simd) * gain);
                }
            });
        }
        outputs
    }

    /// Writes `P_nt = |y_nt|² + eps ||w_n||²` of one source.
    pub fn power(&self, source: usize, power: &mut [Lanes]) {
        vectorised!(simd => self.power_with(simd, source, power));
    }

    #[simd]
    fn power_with<S: Simd>(&self, simd: S, source: usize, power: &mut [Lanes]) {
        let mut noise = Vector::splat(simd, 0.0);
        for entry in &self.demixing[source * self.channels()..][..self.channels()] {
            noise += entry.load(simd).power() * self.floor.load(simd);
        }
        for (power, y) in power.iter_mut().zip(self.outputs.row(source)) {
            let Complex { re, im } = y.load(simd);
            power.store(re.mul_add(re, im.mul_add(im, noise)));
        }
    }

    /// Writes P of as many outputs as `powers` has rows.
    pub fn powers(&self, powers: &mut [Lanes]) {
        powers.chunks_exact_mut(self.frames()).enumerate().for_each(|(output, power)| self.power(output, power));
    }

    /// The columns of A that belong to the sources, times `gain(source, lane)`, in the order (source, microphone).
    pub fn columns(&self, gain: impl Fn(usize, usize) -> f32) -> Vec<ComplexLanes> {
        let (m, mixing) = (self.channels(), self.mixing());
        let entry = |i: usize| ComplexLanes::from_fn(|lane| mixing[i % m * m + i / m].get(lane) * gain(i / m, lane));
        (0..self.sources * m).map(entry).collect()
    }

    /// [`Self::columns`] with unit norm.
    pub fn directions(&self) -> Vec<ComplexLanes> {
        let gains = self.gains();
        self.columns(|source, lane| (gains[source][lane] + f32::MIN_POSITIVE).sqrt().recip())
    }

    /// `A = W^-1`, row by row.
    pub fn mixing(&self) -> Vec<ComplexLanes> {
        let (m, mut mixing) = (self.channels(), self.demixing.clone());
        vectorised!(simd, CAP = m => invert::<_, CAP>(simd, m, &mut mixing));
        mixing
    }

    /// `sum_f ln |det W_f|²`
    pub fn log_det(&self) -> f64 {
        let m = self.channels();
        vectorised!(simd, CAP = m => log_det::<_, CAP>(simd, m, &self.demixing)).total(self.bins())
    }

    /// `c · a_n` for each output: its gain at the microphone that is the combination `c` of the channels.
    pub fn gains_at(&self, mic: &[f32]) -> Vec<ComplexLanes> {
        let (mut gains, mixing) = (vec![ComplexLanes::default(); self.channels()], self.mixing());
        vectorised!(simd => {
            for (row, &share) in mixing.chunks_exact(gains.len()).zip(mic) {
                for (gain, entry) in gains.iter_mut().zip(row) {
                    gain.store(gain.load(simd) + entry.load(simd) * Vector::splat(simd, share));
                }
            }
        });
        gains
    }

    /// Back-projection (Murata, Ikeda and Ziehe 2001): each source as it was heard at a microphone.
    pub fn project(mut self, mic: &[f32]) -> Tile {
        let gains = self.gains_at(mic);
        self.outputs.keep(self.sources);
        vectorised!(simd => {
            for n in 0..self.sources {
                for value in self.outputs.row_mut(n) {
                    value.store(value.load(simd) * gains[n].load(simd));
                }
            }
        });
        self.outputs
    }
}

/// `scale I`, row by row.
pub(super) fn identity(size: usize, scale: f32) -> Vec<ComplexLanes> {
    let entry = |index: usize| ComplexLanes::splat(if index.is_multiple_of(size + 1) { scale } else { 0.0 }.into());
    (0..size * size).map(entry).collect()
}

/// The images of the sources at each microphone in turn. See [`Band::project`].
pub(crate) fn images(bands: Vec<Band>, mics: &[Vec<f32>]) -> impl Iterator<Item = Tiles> {
    let project =
        |(bands, mic): (Vec<Band>, &Vec<f32>)| Tiles(bands.into_par_iter().map(|band| band.project(mic)).collect());
    std::iter::repeat_n(bands, mics.len()).zip(mics).map(project)
}

#[simd]
fn level<S: Simd>(simd: S, tile: &Tile) -> Lanes {
    let mut sum = Vector::splat(simd, 0.0);
    for value in &tile.values {
        sum += value.load(simd).power();
    }
    Lanes::of(sum / tile.values.len() as f32)
}

#[simd]
fn invert<S: Simd, const CAP: usize>(simd: S, size: usize, entries: &mut [ComplexLanes]) {
    Matrix::<S, CAP>::load(simd, size, entries).inverse().0.store(entries);
}

#[simd]
fn log_det<S: Simd, const CAP: usize>(simd: S, size: usize, entries: &[ComplexLanes]) -> Lanes {
    Lanes::of(Matrix::<S, CAP>::load(simd, size, entries).log_det())
}
