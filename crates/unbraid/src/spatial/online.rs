//! Online AuxIVA (Taniguchi, Ono, Kawamura and Sagayama 2014): one sweep for each frame, on covariances that forget.
//! ```text
//! p_nf = ||a_n||² |y_nf|² / level_f          r_nf = sqrt((mean_f p_nf + 0.001) (p_nf + 0.001))
//! V_nf = alpha V_nf + (1 - alpha) (y y^H + eps W W^H) / r_nf
//! ```
//! The paper's r is the mean over the bins alone, which leaves whole ranges of bins swapped. Here each bin also has a
//! say of its own, and its outputs change places when they rise and fall with another output's other bins. As
//! elsewhere, V is kept for the outputs `y = W x`, so it turns with W.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::band::identity;
use super::{Covariances, Update};
use crate::signal::{Tile, Tiles};
use crate::simd::{Complex, ComplexLanes, LANES, Lanes, MAX_CHANNELS, Matrix, Vector, vectorised};

/// The start counts as so many frames.
const PRIOR: usize = 8;
/// A frame this far below the usual power is a pause, in which nothing is learnt or forgotten: 35 dB.
const PAUSE: f64 = 3e-4;
/// In a pause, the usual power falls by this share of what it otherwise forgets.
const FADING: f64 = 0.1;

/// A demixing that learns as it goes.
pub(crate) struct Online {
    states: Vec<State>,
    covariances: Covariances,
    factor: Vec<ComplexLanes>,
    /// The frames that are remembered, and those that have been learnt from.
    memory: usize,
    frames: usize,
    /// The usual power of a frame.
    usual: f64,
    mask: f32,
}

/// Of one tile. Matrices are stored row by row.
struct State {
    demixing: Vec<ComplexLanes>,
    mixing: Vec<ComplexLanes>,
    /// `V_n` for each n.
    weighted: Vec<ComplexLanes>,
    /// The running mean of `|x|²`.
    level: Lanes,
    /// For each output: p, its share of the power less that share's running mean, and that mean.
    outputs: Vec<[Lanes; 3]>,
    /// The running mean of such a share times that of each output over all bins.
    agreement: Vec<Lanes>,
}

/// What all bins of a frame have in common.
struct Frame {
    /// `1 - alpha`
    fresh: f32,
    /// The mean of the levels.
    level: f32,
    /// For each output, the means over the bins of p and of the centred share.
    means: [[f32; 2]; MAX_CHANNELS],
}

impl Online {
    /// `mask` is the strength of the power mask on the outputs.
    pub fn new(channels: usize, bins: usize, memory: usize, mask: f32) -> Self {
        let state = |_| State {
            demixing: identity(channels, 1.0),
            mixing: identity(channels, 1.0),
            weighted: vec![ComplexLanes::default(); channels.pow(3)],
            level: Lanes::default(),
            outputs: vec![Default::default(); channels],
            agreement: vec![Lanes::default(); channels * channels],
        };
        let (states, covariances) =
            ((0..bins.div_ceil(LANES)).map(state).collect(), Covariances::new(channels, channels));
        Self { states, covariances, factor: identity(channels, 1.0), memory, frames: 0, usual: 0.0, mask }
    }

    /// Learns from a frame, and replaces it by the sources as the first microphone hears them.
    pub fn step(&mut self, frame: &mut Tiles) {
        let m = frame.channels();
        let of_tile = |tile: &Tile| {
            tile.values.iter().map(|x| (0..LANES).map(|lane| x.get(lane).norm_sqr()).sum::<f32>()).sum::<f32>()
        };
        let power = frame.0.iter().map(|tile| f64::from(of_tile(tile))).sum::<f64>() / (m * frame.bins()) as f64;
        let fresh = 1.0 / self.memory.min(self.frames + PRIOR) as f64;
        if power > PAUSE * self.usual && power > 1e-24 {
            if power * PAUSE > self.usual * 1e4 {
                // What came before was not sound beside this.
                self.start(power as f32, m);
            }
            (self.usual, self.frames) = (self.usual + fresh * (power - self.usual), self.frames + 1);
            self.learn(frame, fresh as f32);
        } else if power > 0.0 {
            self.usual *= 1.0 - FADING * fresh;
        }
        for (state, tile) in self.states.iter().zip(&mut frame.0) {
            vectorised!(simd, CAP = m => state.separate::<_, CAP>(simd, tile, self.mask));
        }
    }

    fn start(&mut self, power: f32, m: usize) {
        (self.usual, self.frames) = (power.into(), 0);
        self.states.iter_mut().for_each(|state| state.start(power, m));
    }

    fn learn(&mut self, tiles: &Tiles, fresh: f32) {
        let (m, mut total) = (tiles.channels(), 0.0);
        let mut frame = Frame { fresh, level: self.usual as f32, means: [[0.0; 2]; MAX_CHANNELS] };
        for (state, tile) in self.states.iter_mut().zip(&tiles.0) {
            total += vectorised!(simd, CAP = m => state.measure::<_, CAP>(simd, tile, &mut frame));
        }
        frame.means.as_flattened_mut().iter_mut().for_each(|sum| *sum /= total);
        for (state, tile) in self.states.iter_mut().zip(&tiles.0) {
            vectorised!(simd, CAP = m => state.remember::<_, CAP>(simd, tile, &frame, &mut self.covariances));
            Update::Ip.sweep(&self.covariances, &mut self.factor);
            if !vectorised!(simd, CAP = m => state.turn::<_, CAP>(simd, m, &self.factor)) {
                state.start(frame.level, m);
            }
            if self.frames > 2 * PRIOR {
                state.reorder(m);
            }
        }
    }
}

impl State {
    fn start(&mut self, power: f32, m: usize) {
        let diagonal = |entries: &mut [ComplexLanes], value: f32| {
            for (index, entry) in entries.iter_mut().enumerate() {
                *entry = ComplexLanes::splat(if (index % (m * m)).is_multiple_of(m + 1) { value } else { 0.0 }.into());
            }
        };
        diagonal(&mut self.demixing, power.sqrt().recip());
        diagonal(&mut self.mixing, power.sqrt());
        diagonal(&mut self.weighted, 1e-4);
        self.level = Lanes::splat(1e-3 * power);
        self.outputs.fill(Default::default());
        self.agreement.fill(Lanes::default());
    }

    /// Adds to the frame's means, and returns the weight of these bins in them. Nearly empty bins have little.
    #[simd]
    fn measure<S: Simd, const CAP: usize>(&mut self, simd: S, tile: &Tile, frame: &mut Frame) -> f32 {
        let (w, x) = self.load::<S, CAP>(simd, tile);
        let (m, y, zero) = (w.size(), w.apply(&x), Vector::splat(simd, 0.0));
        let level =
            (w.inner(&x, &x).re * (1.0 / m as f32) - self.level.load(simd)).mul_add(frame.fresh, self.level.load(simd));
        self.level.store(level.max(1e-12 * frame.level));
        let (scale, mut powers, mut total) =
            ((level + 1e-3 * frame.level).recip(), [zero; CAP], level * 0.01 + 1e-12 * frame.level);
        for n in 0..m {
            for i in 0..m {
                powers[n] = self.mixing[i * m + n].load(simd).power().mul_add(y[n].power(), powers[n]);
            }
            total += powers[n];
        }
        let weight = level * scale;
        for (n, [p, centred, mean]) in self.outputs.iter_mut().enumerate() {
            p.store(powers[n] / self.level.load(simd));
            centred.store(powers[n] / total - mean.load(simd));
            mean.add_product(centred.load(simd), frame.fresh);
            frame.means[n][0] += (powers[n] * scale).reduce_sum();
            frame.means[n][1] += (centred.load(simd) * weight).reduce_sum();
        }
        weight.reduce_sum()
    }

    #[simd]
    fn remember<S: Simd, const CAP: usize>(
        &mut self,
        simd: S,
        tile: &Tile,
        frame: &Frame,
        covariances: &mut Covariances,
    ) {
        let (w, x) = self.load::<S, CAP>(simd, tile);
        let (m, y, floor) = (w.size(), w.apply(&x), (self.level.load(simd) + 1e-5 * frame.level) * 1e-6);
        let (mut new, kept) = (w, Vector::splat(simd, 1.0 - frame.fresh));
        for (i, j) in ndarray::indices((m, m)) {
            new[i][j] = (y[i] * y[j].conj()).plus_scaled(w.inner(&w[j], &w[i]), floor);
        }
        for (n, [p, centred, _]) in self.outputs.iter().enumerate() {
            let phi = ((p.load(simd) + 1e-3) * (frame.means[n][0] + 1e-3)).sqrt().recip() * frame.fresh;
            let mut v = Matrix::<S, CAP>::load(simd, m, &self.weighted[n * m * m..]);
            for (i, j) in ndarray::indices((m, m)) {
                v[i][j] = (v[i][j] * kept).plus_scaled(new[i][j], phi);
            }
            v.store(&mut self.weighted[n * m * m..]);
            covariances.set(n, &v, 256);
            for (agreement, [_, mean]) in self.agreement[n * m..][..m].iter_mut().zip(&frame.means) {
                agreement.store(centred.load(simd).mul_add(frame.fresh * mean, agreement.load(simd) * kept));
            }
        }
    }

    /// Replaces W by `factor W`. Returns whether that is still finite.
    #[simd]
    fn turn<S: Simd, const CAP: usize>(&mut self, simd: S, m: usize, factor: &[ComplexLanes]) -> bool {
        let factor = Matrix::<S, CAP>::load(simd, m, factor);
        for entries in self.weighted.chunks_exact_mut(m * m) {
            factor.times(&Matrix::load(simd, m, entries)).times(&factor.adjoint()).store(entries);
        }
        let w = factor.times(&Matrix::load(simd, m, &self.demixing));
        let (a, log_det) = w.inverse();
        w.store(&mut self.demixing);
        a.store(&mut self.mixing);
        (log_det + a.inner(&a[0], &a[0]).re * 0.0).reduce_sum().is_finite()
    }

    /// In each bin, exchanges the outputs that would agree better with the other bins that way round.
    fn reorder(&mut self, m: usize) {
        for (a, b) in (0..m).flat_map(|a| (0..a).map(move |b| (a, b))) {
            for lane in 0..LANES {
                let agreement = |own: usize, all: usize| self.agreement[own * m + all][lane];
                if agreement(a, b) + agreement(b, a) > agreement(a, a) + agreement(b, b) {
                    self.exchange(m, [a, b], lane);
                }
            }
        }
    }

    fn exchange(&mut self, m: usize, [a, b]: [usize; 2], lane: usize) {
        // Exchanges a and b in the subscript whose steps are `stride` entries long.
        let swap = |entries: &mut [ComplexLanes], stride: usize| {
            for first in (0..entries.len()).filter(|index| index / stride % m == b) {
                let values = [first, first + (a - b) * stride].map(|index| entries[index].get(lane));
                entries[first].set(lane, values[1]);
                entries[first + (a - b) * stride].set(lane, values[0]);
            }
        };
        swap(&mut self.demixing, m);
        swap(&mut self.mixing, 1);
        [1, m, m * m].into_iter().for_each(|stride| swap(&mut self.weighted, stride));
        (self.outputs[a][2][lane], self.outputs[b][2][lane]) = (self.outputs[b][2][lane], self.outputs[a][2][lane]);
        for (i, j) in (0..m).map(|all| (a * m + all, b * m + all)) {
            (self.agreement[i][lane], self.agreement[j][lane]) = (self.agreement[j][lane], self.agreement[i][lane]);
        }
    }

    /// Back-projection, and then a step of `mask` towards each source's share of the power.
    #[simd]
    fn separate<S: Simd, const CAP: usize>(&self, simd: S, tile: &mut Tile, mask: f32) {
        let (w, x) = self.load::<S, CAP>(simd, tile);
        let (mut y, mut total) = (w.apply(&x), Vector::splat(simd, f32::MIN_POSITIVE));
        for n in 0..w.size() {
            y[n] = y[n] * self.mixing[n].load(simd);
            total += y[n].power();
        }
        for n in 0..w.size() {
            tile.values[n]
                .store((y[n] * Vector::splat(simd, 1.0 - mask)).plus_scaled(x[0], y[n].power() / total * mask));
        }
    }

    #[inline(always)]
    fn load<S: Simd, const CAP: usize>(&self, simd: S, tile: &Tile) -> (Matrix<S, CAP>, [Complex<S>; CAP]) {
        let w = Matrix::<S, CAP>::load(simd, tile.channels, &self.demixing);
        let mut x = w[0];
        for i in 0..w.size() {
            x[i] = tile.values[i].load(simd);
        }
        (w, x)
    }
}
