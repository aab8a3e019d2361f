//! One pass over a recording: the offset, range and level of each channel, and how the channels correlate.

use ndarray::Array2;

use super::{Audio, Input, scan, sum_over};
use crate::{Context, Result};

/// Samples of each channel that are measured at once.
const PIECE: usize = 1 << 15;

/// What the channels of a recording measure.
#[derive(Clone, Debug)]
pub(crate) struct Levels {
    samples: f64,
    pub means: Vec<f64>,
    /// Sums of products about the means, in the lower triangle.
    moments: Array2<f64>,
    /// Each channel's lowest and highest value.
    pub extremes: Vec<[Extreme; 2]>,
}

/// A value that no sample passes, how many have it, and how many of those follow another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extreme {
    pub value: f32,
    count: usize,
    repeats: usize,
}

impl Levels {
    pub fn of(input: &dyn Input, context: &Context) -> Result<Self> {
        input.shape().check()?;
        let stage = context.stage("measuring", input.shape().samples.div_ceil(PIECE), 0.0..1.0);
        let mut total: Option<Self> = None;
        let take = |piece: Self| {
            total = Some(total.take().into_iter().fold(piece, Self::merged));
            stage.advance()
        };
        scan(input, PIECE, |_, audio| Ok(Self::of_piece(&audio)), take)?;
        Ok(total.expect("there are samples"))
    }

    fn of_piece(audio: &Audio) -> Self {
        let (rows, samples) = (Vec::from_iter(audio.iter()), audio.len() as f64);
        let means: Vec<f64> = rows.iter().map(|row| sum_over(row, row, |x, _| x) / samples).collect();
        let moment = |(i, j): (usize, usize)| {
            if j <= i { sum_over(rows[i], rows[j], |x, y| (x - means[i]) * (y - means[j])) } else { 0.0 }
        };
        let extremes = |row: &&[f32]| {
            crate::simd::vectorised!(_simd => {
                let (mut low, mut high) = (f32::MAX, f32::MIN);
                for &sample in *row {
                    (low, high) = (low.min(sample), high.max(sample));
                }
                let mut extremes = [low, high].map(|value| Extreme { value, count: 0, repeats: 0 });
                for Extreme { value, count, repeats } in &mut extremes {
                    let mut counts = [u32::from(row[0] == *value), 0];
                    for (before, sample) in row.iter().zip(&row[1..]) {
                        counts[0] += u32::from(sample == value);
                        counts[1] += u32::from((sample == value) & (before == value));
                    }
                    (*count, *repeats) = (counts[0] as usize, counts[1] as usize);
                }
                extremes
            })
        };
        let moments = Array2::from_shape_fn((rows.len(), rows.len()), moment);
        Self { samples, means, moments, extremes: rows.iter().map(extremes).collect() }
    }

    /// The measures of two pieces together (Chan, Golub and LeVeque 1979).
    fn merged(mut self, other: Self) -> Self {
        let steps: Vec<f64> = other.means.iter().zip(&self.means).map(|(to, from)| to - from).collect();
        let share = other.samples / (self.samples + other.samples);
        for ((i, j), moment) in self.moments.indexed_iter_mut() {
            *moment += other.moments[(i, j)] + steps[i] * steps[j] * self.samples * share;
        }
        self.means.iter_mut().zip(steps).for_each(|(mean, step)| *mean += share * step);
        self.samples += other.samples;
        for (own, other) in self.extremes.iter_mut().zip(other.extremes) {
            for ((own, other), outwards) in own.iter_mut().zip(other).zip([-1.0, 1.0]) {
                if other.value == own.value {
                    (own.count, own.repeats) = (own.count + other.count, own.repeats + other.repeats);
                } else if outwards * other.value > outwards * own.value {
                    *own = other;
                }
            }
        }
        self
    }

    pub fn covariance(&self, i: usize, j: usize) -> f64 {
        self.moments[(i.max(j), i.min(j))] / self.samples
    }

    /// The root mean square about the mean. What varies by less than the rounding of its own offset is a constant, and
    /// has 0.
    pub fn level(&self, channel: usize) -> f64 {
        Some(self.covariance(channel, channel).sqrt())
            .filter(|&level| level > 1e-7 * self.means[channel].abs())
            .unwrap_or(0.0)
    }

    pub fn is_silent(&self) -> bool {
        (0..self.means.len()).all(|channel| self.level(channel) == 0.0)
    }

    /// The values at which a channel was clipped, below and above. Unclipped sound does not stay at its very peak.
    pub fn limits(&self, channel: usize) -> [Option<f32>; 2] {
        let is_limit = |extreme: &Extreme| {
            // A square wave does, but that is its level.
            let height = (f64::from(extreme.value) - self.means[channel]).abs();
            extreme.repeats >= 4 && extreme.repeats as f64 > 1e-6 * self.samples && height > 1.5 * self.level(channel)
        };
        self.extremes[channel].map(|extreme| is_limit(&extreme).then_some(extreme.value))
    }

    /// The share of a channel's samples that lie at its limits.
    pub fn clipped(&self, channel: usize) -> f64 {
        let limits = self.extremes[channel].iter().zip(self.limits(channel)).filter(|(_, limit)| limit.is_some());
        limits.map(|(extreme, _)| extreme.count).sum::<usize>() as f64 / self.samples
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn pieces_add_up_to_the_whole() {
        let mut random = Random::new(1);
        let sample = |(channel, n)| (random.uniform() + n as f32 * 1e-5 * channel as f32).min(1.8);
        let audio = Audio::new(Array2::from_shape_fn((3, 3 * PIECE + 5), sample), 8000).unwrap();
        let found = Levels::of(&audio, &crate::Context::default()).unwrap();
        let wanted = Levels::of_piece(&audio);
        for (i, j) in ndarray::indices((3, 3)) {
            assert!((found.covariance(i, j) - wanted.covariance(i, j)).abs() < 1e-10);
            assert_eq!(found.extremes[i].map(|e| (e.value, e.count)), wanted.extremes[i].map(|e| (e.value, e.count)));
        }
        assert_eq!(
            [0, 1].map(|channel| found.limits(channel).map(|limit| limit.is_some())),
            [[false; 2], [false, true]]
        );
    }
}
