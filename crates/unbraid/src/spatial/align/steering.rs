//! Estimates the sources' directions from the mixing vectors of all bins.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::directions::Path;
use super::{Directions, Outputs, Table};
use crate::signal::Fourier;
use crate::simd::{Complex, ComplexLanes, LANES, Lanes, Vector, vectorised};

/// The longest delay between two microphones, in seconds: five metres.
const MAX_DELAY: f64 = 0.015;

/// The direction of each output in each bin.
pub(super) struct Steering {
    pub channels: usize,
    pub sources: usize,
    /// Hertz between bins.
    pub spacing: f32,
    /// `a_n[m]` in each band.
    pub vectors: Vec<Vec<ComplexLanes>>,
    /// How much each bin counts: less where it is weak, since noise has no direction.
    weights: Vec<Lanes>,
    fourier: Fourier,
    /// [`MAX_DELAY`] in samples of that transform.
    reach: isize,
}

impl Steering {
    pub fn new(bands: &[Outputs], spacing: f64) -> Self {
        let mut levels: Vec<f32> = bands.iter().flat_map(|band| band.level[..band.bins].iter().copied()).collect();
        let rank = levels.len() * 9 / 10;
        let loud = levels.select_nth_unstable_by(rank, f32::total_cmp).1.max(f32::MIN_POSITIVE);
        let weights = |band: &Outputs| Lanes::from_fn(|lane| (band.level[lane] / loud).min(1.0).sqrt().sqrt());
        // Twice the resolution of the audio's own samples.
        let size = (4 * LANES * (bands.len() - 1).max(1)).next_power_of_two();
        Self {
            channels: bands[0].vectors.len() / bands[0].sources,
            sources: bands[0].sources,
            spacing: spacing as f32,
            vectors: bands.iter().map(|band| band.vectors.clone()).collect(),
            weights: bands.iter().map(weights).collect(),
            fourier: Fourier::new(size),
            reach: ((MAX_DELAY * spacing * size as f64) as isize).clamp(1, size as isize / 2 - 2),
        }
    }

    /// Finds the sources, whatever the order of the outputs.
    ///
    /// Summed over a bin's outputs, the cross-spectrum of two microphones does not depend on that order, and its
    /// transform peaks at each source's delay. Those peaks, for a few pairs of microphones, each start an alternation
    /// between pairing outputs with sources and fitting the paths. The best fit wins.
    pub fn search(&self) -> Directions {
        let starts: Vec<usize> = (1..self.channels).rev().step_by(self.channels.div_ceil(4)).collect();
        let refine = |&mic: &usize| {
            let mut beliefs = self.by_delay(mic);
            let mut found = (0.0, Directions(Vec::new()));
            for _ in 0..2 {
                let directions = self.fit(&beliefs);
                let likeness = directions.likeness(self);
                beliefs = likeness.iter().map(|table| table.soften(12.0)).collect();
                found = (self.agreement(&likeness, &beliefs), directions);
            }
            found
        };
        let fits: Vec<_> = starts.par_iter().map(refine).collect();
        fits.into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are starts").1
    }

    /// The peaks of the cross-correlation whose spectrum has `cross(band)` in each band, highest first. Each gain is
    /// the peak's sign, which is negative for an inverted microphone.
    fn peaks(&self, cross: impl Fn(usize) -> ComplexLanes) -> Vec<Path> {
        let weighted = |(index, weights): (usize, &Lanes)| -> [_; LANES] {
            let cross = cross(index);
            std::array::from_fn(|lane| cross.get(lane) * weights[lane])
        };
        let lags = self.fourier.frame(Vec::from_iter(self.weights.iter().enumerate().map(weighted)).into_flattened());
        let at = |lag: isize| lags[lag.rem_euclid(lags.len() as isize) as usize];
        let mut peaks: Vec<isize> = (-self.reach..=self.reach).collect();
        peaks.retain(|&lag| at(lag).abs() >= at(lag - 1).abs().max(at(lag + 1).abs()));
        peaks.sort_by(|&a, &b| at(b).abs().total_cmp(&at(a).abs()));
        peaks.resize(self.sources, 0);
        let path = |lag: isize| {
            // The top of the parabola through three lags.
            let offset = 0.5 * (at(lag - 1) - at(lag + 1)) / (at(lag - 1) - 2.0 * at(lag) + at(lag + 1));
            let delay = lag as f32 + if offset.abs() < 1.0 { offset } else { 0.0 };
            Path { gain: at(lag).signum(), delay: delay / (self.spacing * lags.len() as f32) }
        };
        peaks.into_iter().map(path).collect()
    }

    /// Beliefs from the highest peaks between `mic` and the first microphone.
    fn by_delay(&self, mic: usize) -> Vec<Table> {
        let (m, n) = (self.channels, self.sources);
        let all = vec![Lanes::splat(1.0); n];
        let mut paths = vec![Path { gain: 0.0, delay: 0.0 }; n * m];
        let peaks = self.peaks(|band| vectorised!(simd => cross(simd, &self.vectors[band], m, mic, all.iter())));
        for (paths, peak) in paths.chunks_exact_mut(m).zip(peaks) {
            (paths[0].gain, paths[mic]) = (1.0, peak);
        }
        Directions(paths).likeness(self).iter().map(|table| table.soften(2.0 * n as f32)).collect()
    }

    /// Beliefs that number the sources by their gain at the first microphone.
    pub fn by_gain(&self) -> Vec<Table> {
        let (m, n) = (self.channels, self.sources);
        let of_band = |a: &Vec<ComplexLanes>| {
            let mut scores = Table::zeros(n);
            for (output, source) in ndarray::indices((n, n)) {
                scores[(output, source)] = Lanes::from_fn(|lane| a[output * m].get(lane).norm_sqr() * source as f32);
            }
            scores.soften(100.0)
        };
        self.vectors.iter().map(of_band).collect()
    }

    /// Each source's paths, from the outputs that are believed to be that source.
    pub fn fit(&self, beliefs: &[Table]) -> Directions {
        let (m, n) = (self.channels, self.sources);
        let of_source = |source| {
            let shares = |table: &Table, output| Lanes::from_fn(|lane| table[(output, source)][lane] + 1.0 / n as f32);
            let shares: Vec<Lanes> = beliefs.iter().flat_map(|table| (0..n).map(move |j| shares(table, j))).collect();
            let path = |mic| {
                let cross = |band: usize| vectorised!(simd => cross(simd, &self.vectors[band], m, mic, shares[band * n..].iter()));
                let path = if mic == 0 { Path { gain: 1.0, delay: 0.0 } } else { self.peaks(cross)[0] };
                Path { gain: path.gain * vectorised!(simd => self.power(simd, mic, &shares)).sqrt(), ..path }
            };
            let paths: Vec<Path> = (0..m).map(path).collect();
            let norm = paths.iter().map(|path| path.gain * path.gain).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
            paths.into_iter().map(move |path| Path { gain: path.gain / norm, ..path })
        };
        Directions((0..n).flat_map(of_source).collect())
    }

    /// The weighted sum of `shares_n |a_n[mic]|²`.
    #[simd]
    fn power<S: Simd>(&self, simd: S, mic: usize, shares: &[Lanes]) -> f32 {
        let (m, mut sum) = (self.channels, Vector::splat(simd, 0.0));
        for ((a, weight), shares) in self.vectors.iter().zip(&self.weights).zip(shares.chunks_exact(self.sources)) {
            for n in 0..self.sources {
                sum += a[n * m + mic].load(simd).power() * shares[n].load(simd) * weight.load(simd);
            }
        }
        sum.reduce_sum().max(0.0)
    }

    /// The weighted likeness that the beliefs expect.
    fn agreement(&self, likeness: &[Table], beliefs: &[Table]) -> f64 {
        let (m, mut sum) = (self.sources, Lanes::<f32>::default());
        vectorised!(simd => {
            for ((likeness, beliefs), weight) in likeness.iter().zip(beliefs).zip(&self.weights) {
                for pair in ndarray::indices((m, m)) {
                    sum.add_product((beliefs[pair].load(simd) + 1.0 / m as f32) * likeness[pair].load(simd), weight.load(simd));
                }
            }
        });
        sum.total(LANES)
    }
}

/// `sum_n shares_n a_n[mic] conj(a_n[0])`
#[inline(always)]
fn cross<'a, S: Simd>(
    simd: S,
    a: &[ComplexLanes],
    channels: usize,
    mic: usize,
    shares: impl Iterator<Item = &'a Lanes>,
) -> ComplexLanes {
    let (mut sum, mut out) = (Complex::splat(simd, 0.0), ComplexLanes::default());
    for (a, share) in a.chunks_exact(channels).zip(shares) {
        sum = sum.plus(a[mic].load(simd) * share.load(simd), a[0].load(simd).conj());
    }
    out.store(sum);
    out
}
