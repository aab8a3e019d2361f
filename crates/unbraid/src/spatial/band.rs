//! The state of a separation in one tile of bins.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::signal::{Tile, Tiles};
use crate::simd::{Complex, ComplexLanes, Lanes, Matrix, Vector, vectorised};

/// See [`Band::floor`].
const FLOOR: f32 = 1e-7;

/// The outputs `y = W x` of a tile, kept in the place of x, and the matrices W that made them.
#[derive(Clone)]
pub(crate) struct Band {
    pub outputs: Tile,
    /// W, row by row.
    pub demixing: Vec<ComplexLanes>,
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
        let entry = |index: usize| ComplexLanes::splat(if index.is_multiple_of(m + 1) { scale } else { 0.0 }.into());
        let demixing: Vec<_> = (0..m * m).map(entry).collect();
        let band = |(mut outputs, level): (Tile, Lanes)| {
            outputs.scale(scale);
            let floor = Lanes::from_fn(|lane| FLOOR * (level[lane] + 1e-5 * mean));
            Self { outputs, demixing: demixing.clone(), floor, level }
        };
        mixture.0.into_par_iter().zip(levels).map(band).collect()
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

    /// Replaces W by `factor W`.
    pub fn apply(&mut self, factor: &[ComplexLanes]) {
        self.outputs.transform(factor);
        let (m, w) = (self.channels(), &mut self.demixing);
        vectorised!(simd, CAP = m => Matrix::<_, CAP>::load(simd, m, factor).times(&Matrix::load(simd, m, w)).store(w));
    }

    /// Replaces the outputs by those that W gives for other frames.
    pub fn demix(&mut self, mixture: Tile) {
        self.outputs = mixture;
        self.outputs.transform(&self.demixing);
    }

    /// `||a_n||²` for each source: what its output's power must be multiplied by to be its power at the microphones.
    pub fn gains(&self) -> Vec<Lanes> {
        let (mut gains, (mixing, _)) = (vec![Lanes::default(); self.channels()], self.mixing());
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
        let m = self.channels();
        let mut factor = vec![ComplexLanes::default(); m * m];
        for (n, gain) in self.gains().iter().enumerate() {
            factor[n * m + n].re = Lanes::from_fn(|lane| (gain[lane] / self.floor[lane] * FLOOR).sqrt());
        }
        self.apply(&factor);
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

    /// `A = W^-1` row by row, and `ln |det W|²`.
    pub fn mixing(&self) -> (Vec<ComplexLanes>, Lanes) {
        let mut mixing = self.demixing.clone();
        let m = self.channels();
        let log_det = vectorised!(simd, CAP = m => invert::<_, CAP>(simd, m, &mut mixing));
        (mixing, log_det)
    }

    /// Back-projection (Murata, Ikeda and Ziehe 2001): `(c · a_n) y_n`, each source as it was heard at the microphone
    /// that is the combination `c` of the channels.
    pub fn project(mut self, mic: &[f32]) -> Tile {
        let (m, (mixing, _)) = (self.channels(), self.mixing());
        vectorised!(simd => {
            for n in 0..m {
                let mut gain = Complex::splat(simd, 0.0);
                for (channel, &share) in mic.iter().enumerate() {
                    gain = gain + mixing[channel * m + n].load(simd) * Vector::splat(simd, share);
                }
                for value in self.outputs.row_mut(n) {
                    value.store(value.load(simd) * gain);
                }
            }
        });
        self.outputs
    }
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
fn invert<S: Simd, const CAP: usize>(simd: S, size: usize, entries: &mut [ComplexLanes]) -> Lanes {
    let (inverse, log_det) = Matrix::<S, CAP>::load(simd, size, entries).inverse();
    inverse.store(entries);
    Lanes::of(log_det)
}
