//! Finds the channels that carry something of their own, and brings them to a common level.

use std::fmt;

use rayon::prelude::*;

use super::Mic;
use crate::signal::sum_over;
use crate::{Audio, Error, MAX_CHANNELS, Result};

/// A channel this far below the loudest, in power, is silent: 80 dB.
const SILENT: f64 = 1e-8;
/// A channel is a copy or a mix-down if the others explain all but this share of its power: 60 dB. Microphones in a
/// room never come close, while a copy that was rounded to 16 bits passes.
const DEPENDENT: f64 = 1e-6;

/// A channel that separation cannot use. Channels are counted from 0 here, and from 1 in the text.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SetAside {
    /// It holds no sound.
    Silent(usize),
    /// It is a scaled copy of an earlier channel, or a mix of several.
    Dependent {
        /// The channel that was set aside.
        channel: usize,
        /// The channels that it is made of.
        on: Vec<usize>,
    },
}

impl fmt::Display for SetAside {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Silent(channel) => write!(f, "channel {} is silent", channel + 1),
            Self::Dependent { channel, on } => {
                let names: Vec<_> = on.iter().map(|other| (other + 1).to_string()).collect();
                match &names[..] {
                    [other] => write!(f, "channels {other} and {} carry the same signal", channel + 1),
                    _ => write!(f, "channel {} is a mix of channels {}", channel + 1, names.join(" and ")),
                }
            }
        }
    }
}

/// What the channels of a recording hold.
pub(super) struct Channels {
    /// The channels to separate.
    pub live: Vec<usize>,
    pub set_aside: Vec<SetAside>,
    means: Vec<f64>,
    /// Each channel's root mean square about its mean.
    levels: Vec<f64>,
    /// Each channel as a combination of the live ones, all at unit level.
    combinations: Vec<Vec<f64>>,
}

impl Channels {
    /// Takes the channels in order, and keeps each that the kept ones do not explain.
    pub fn survey(audio: &Audio) -> Result<Self> {
        if audio.channels() == 1 {
            return Err(Error::Mono);
        }
        let rows: Vec<&[f32]> = audio.iter().collect();
        let length = audio.len() as f64;
        let means: Vec<f64> = rows.par_iter().map(|row| sum_over(row, row, |x, _| x) / length).collect();
        let covariance =
            |i: usize, j: usize| sum_over(rows[i], rows[j], |x, y| (x - means[i]) * (y - means[j])) / length;
        let levels: Vec<f64> = (0..rows.len()).into_par_iter().map(|i| covariance(i, i).sqrt()).collect();
        // What varies by less than the rounding of its own offset is a constant.
        let varies = |channel: usize| levels[channel] > 1e-7 * means[channel].abs();
        let loudest =
            (0..rows.len()).filter(|&channel| varies(channel)).map(|channel| levels[channel]).reduce(f64::max);
        let loudest = loudest.ok_or(Error::Silent)?;

        let (mut live, mut set_aside, mut combinations) = (Vec::new(), Vec::new(), Vec::new());
        // The Cholesky factor of the live channels' correlations, row by row.
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for channel in 0..rows.len() {
            if !varies(channel) || (levels[channel] / loudest).powi(2) < SILENT {
                set_aside.push(SetAside::Silent(channel));
                combinations.push(Vec::new());
                continue;
            }
            let correlation = |&other: &usize| covariance(channel, other) / (levels[channel] * levels[other]);
            let mut row: Vec<f64> = live.par_iter().map(correlation).collect();
            for i in 0..row.len() {
                row[i] = (row[i] - (0..i).map(|k| factor[i][k] * row[k]).sum::<f64>()) / factor[i][i];
            }
            let unexplained = 1.0 - row.iter().map(|value| value * value).sum::<f64>();
            if unexplained < DEPENDENT {
                for i in (0..row.len()).rev() {
                    row[i] = (row[i] - (i + 1..row.len()).map(|k| factor[k][i] * row[k]).sum::<f64>()) / factor[i][i];
                }
                let on = live.iter().zip(&row).filter(|(_, share)| share.abs() > 0.01).map(|(&other, _)| other);
                set_aside.push(SetAside::Dependent { channel, on: on.collect() });
                combinations.push(row);
            } else if live.len() == MAX_CHANNELS {
                return Err(Error::TooManyChannels(rows.len()));
            } else {
                row.push(unexplained.sqrt());
                factor.push(row);
                combinations.push((0..=live.len()).map(|i| f64::from(i == live.len())).collect());
                live.push(channel);
            }
        }
        if live.len() < 2 {
            return Err(Error::OneUsableChannel(set_aside));
        }
        Ok(Self { live, set_aside, means, levels, combinations })
    }

    /// The channels at which the sources are to be heard.
    pub fn chosen(&self, mic: Mic) -> Result<Vec<usize>> {
        let channels = self.levels.len();
        match mic {
            Mic::FirstLive => Ok(vec![self.live[0]]),
            Mic::All => Ok((0..channels).collect()),
            Mic::Channel(mic) if mic >= channels => Err(Error::NoSuchMic { mic, channels }),
            Mic::Channel(mic) if self.is_silent(mic) => Err(Error::SilentMic(mic)),
            Mic::Channel(mic) => Ok(vec![mic]),
        }
    }

    pub fn is_silent(&self, channel: usize) -> bool {
        self.combinations[channel].is_empty()
    }

    /// The live channels without their offsets, each at unit level, so that neither gain nor offset changes a result.
    pub fn normalised(&self, audio: &Audio) -> Vec<Vec<f32>> {
        let of = |&channel: &usize| {
            let (mean, gain) = (self.means[channel], self.levels[channel].recip());
            audio.channel(channel).iter().map(|&sample| ((f64::from(sample) - mean) * gain) as f32).collect()
        };
        self.live.par_iter().map(of).collect()
    }

    /// A channel at unit level, as a combination of the normalised ones.
    pub fn combination(&self, channel: usize) -> Vec<f32> {
        self.combinations[channel].iter().map(|&share| share as f32).collect()
    }

    /// The gain that undoes the normalisation of a channel.
    pub fn level(&self, channel: usize) -> f64 {
        self.levels[channel]
    }
}
