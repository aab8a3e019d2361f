//! Finds the channels that carry something of their own, and brings them to a common level.

use std::fmt;

use rayon::prelude::*;

use crate::signal::{Levels, declip};
use crate::{Audio, Context, Doubt, Error, Input, MAX_CHANNELS, Mic, Result};

/// A channel this far below the loudest, in power, is silent: 80 dB.
const SILENT: f64 = 1e-8;
/// A channel is a copy or a mix-down if the others explain all but this share of its power: 60 dB. Microphones in a
/// room never come close, while a copy that was rounded to 16 bits passes.
const DEPENDENT: f64 = 1e-6;
/// The least share, in amplitude, of a part of a mix.
const PART: f64 = 0.01;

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
    measures: Levels,
    /// Each channel as a combination of the live ones, all at unit level.
    combinations: Vec<Vec<f64>>,
}

impl Channels {
    /// Takes the channels in order, and keeps each that the kept ones do not explain.
    pub fn survey(input: &dyn Input, context: &Context) -> Result<Self> {
        if input.shape().channels == 1 {
            return Err(Error::Mono);
        }
        Self::of(Levels::of(input, context)?)
    }

    pub fn of(measures: Levels) -> Result<Self> {
        let order = Vec::from_iter(0..measures.means.len());
        Self::in_order(measures, &order)
    }

    /// Sets aside the mix-downs themselves, also where they come before their parts. A part is a mix less the other
    /// parts.
    pub fn with_parts_first(mut self) -> Result<Self> {
        let mut order = Vec::from_iter(0..self.combinations.len());
        for _ in 0..order.len() {
            let mix_in = |shares: &Vec<f64>| {
                let mut added = (0..shares.len()).filter(|&index| shares[index] > PART);
                added.next().filter(|_| added.next().is_none() && shares.iter().any(|&share| share < -PART))
            };
            let Some(mix) = self.combinations.iter().find_map(mix_in).map(|index| self.live[index]) else { break };
            order.sort_by_key(|&channel| channel == mix);
            self = Self::in_order(self.measures, &order)?;
        }
        Ok(self)
    }

    fn in_order(measures: Levels, order: &[usize]) -> Result<Self> {
        let levels: Vec<f64> = (0..measures.means.len()).map(|channel| measures.level(channel)).collect();
        let loudest = levels.iter().copied().filter(|&level| level > 0.0).reduce(f64::max).ok_or(Error::Silent)?;

        let (mut live, mut set_aside, mut combinations) = (Vec::new(), Vec::new(), vec![Vec::new(); order.len()]);
        // The Cholesky factor of the live channels' correlations, row by row.
        let mut factor: Vec<Vec<f64>> = Vec::new();
        for &channel in order {
            if (levels[channel] / loudest).powi(2) < SILENT {
                set_aside.push(SetAside::Silent(channel));
                continue;
            }
            let correlation = |&other: &usize| measures.covariance(channel, other) / (levels[channel] * levels[other]);
            let mut row: Vec<f64> = live.iter().map(correlation).collect();
            for i in 0..row.len() {
                row[i] = (row[i] - (0..i).map(|k| factor[i][k] * row[k]).sum::<f64>()) / factor[i][i];
            }
            let unexplained = 1.0 - row.iter().map(|value| value * value).sum::<f64>();
            if unexplained < DEPENDENT {
                for i in (0..row.len()).rev() {
                    row[i] = (row[i] - (i + 1..row.len()).map(|k| factor[k][i] * row[k]).sum::<f64>()) / factor[i][i];
                }
                let on = live.iter().zip(&row).filter(|(_, share)| share.abs() > PART).map(|(&other, _)| other);
                set_aside.push(SetAside::Dependent { channel, on: on.collect() });
                combinations[channel] = row;
            } else if live.len() == MAX_CHANNELS {
                return Err(Error::TooManyChannels(levels.len()));
            } else {
                row.push(unexplained.sqrt());
                factor.push(row);
                combinations[channel] = (0..=live.len()).map(|i| f64::from(i == live.len())).collect();
                live.push(channel);
            }
        }
        match live.len() {
            _ if levels.len() == 1 => Err(Error::Mono),
            1 => Err(Error::OneUsableChannel(set_aside)),
            _ => Ok(Self { live, set_aside, measures, combinations }),
        }
    }

    /// The channels at which the sources are to be heard.
    pub fn chosen(&self, mic: Mic) -> Result<Vec<usize>> {
        let channels = self.combinations.len();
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
            let normalise = self.normaliser(channel);
            audio.channel(channel).iter().map(|&sample| normalise(sample)).collect()
        };
        self.live.par_iter().map(of).collect()
    }

    /// The same, with estimates of what clipping cut off.
    pub fn repaired(&self, audio: &Audio) -> Vec<Vec<f32>> {
        let mut channels = self.normalised(audio);
        for (samples, &channel) in channels.iter_mut().zip(&self.live) {
            let limits = self.measures.limits(channel).map(|limit| limit.map(self.normaliser(channel)));
            if limits != [None; 2] {
                declip(samples, limits, audio.rate());
            }
        }
        channels
    }

    fn normaliser(&self, channel: usize) -> impl Fn(f32) -> f32 + use<> {
        let (mean, gain) = (self.measures.means[channel], self.level(channel).recip());
        move |sample| ((f64::from(sample) - mean) * gain) as f32
    }

    /// The live channels that are clipped, and for what share of the time.
    pub fn clipped(&self) -> impl Iterator<Item = Doubt> {
        let shares = self.live.iter().map(|&channel| (channel, self.measures.clipped(channel)));
        shares.filter(|&(_, share)| share > 0.0).map(|(channel, share)| Doubt::Clipped { channel, share })
    }

    /// Those of these channels that are not silent, at unit level, as combinations of the normalised ones.
    pub fn combinations(&self, channels: &[usize]) -> Vec<Vec<f32>> {
        let sounding = channels.iter().filter(|&&channel| !self.is_silent(channel));
        sounding.map(|&channel| self.combinations[channel].iter().map(|&share| share as f32).collect()).collect()
    }

    /// The gain that undoes the normalisation of a channel.
    pub fn level(&self, channel: usize) -> f64 {
        self.measures.level(channel)
    }
}
