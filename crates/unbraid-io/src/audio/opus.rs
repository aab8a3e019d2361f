//! Opus, which the general decoder finds in its container but cannot decode (RFC 7845).

use opus_rs::multistream::{ChannelMappingTable, MultistreamDecoder};

use crate::Problem;

const RATE: u32 = 48_000;
/// The samples of the longest packet: 120 ms.
const LONGEST: usize = 5760;
/// For 3 to 8 surround channels, the stream's channel at each place of a WAV file.
const SURROUND: [&[usize]; 6] = [
    &[0, 2, 1],
    &[0, 1, 2, 3],
    &[0, 2, 1, 3, 4],
    &[0, 2, 1, 5, 3, 4],
    &[0, 2, 1, 6, 5, 3, 4],
    &[0, 2, 1, 7, 5, 6, 3, 4],
];

pub(super) struct Opus {
    decoder: MultistreamDecoder,
    channels: usize,
    gain: f32,
    /// The samples to skip.
    pub delay: u64,
}

impl Opus {
    pub fn new(head: &[u8]) -> Result<Self, Problem> {
        let damaged = |what: &str| Problem::Damaged(what.into());
        let (fixed, tail) = head.split_first_chunk::<19>().ok_or(damaged("its Opus header is too short"))?;
        // MP4 has version 0, and the other byte order.
        let number = |at: usize| {
            let bytes = [fixed[at], fixed[at + 1]];
            if fixed[8] == 0 { u16::from_be_bytes(bytes) } else { u16::from_le_bytes(bytes) }
        };
        let (channels, family) = (fixed[9], fixed[18]);
        let mut table = match (family, channels) {
            (0, 1 | 2) => Some(ChannelMappingTable {
                channels,
                stream_count: 1,
                coupled_count: channels - 1,
                mapping: (0..channels).collect(),
            }),
            _ => ChannelMappingTable::parse(family, channels, tail),
        }
        .ok_or(damaged("its Opus header has no channel map"))?;
        if let (1, 3..=8) = (family, channels) {
            table.mapping = SURROUND[usize::from(channels) - 3].iter().map(|&channel| table.mapping[channel]).collect();
        }
        Ok(Self {
            decoder: MultistreamDecoder::new(RATE as i32, table).map_err(damaged)?,
            channels: channels.into(),
            gain: 10f32.powf(f32::from(number(16) as i16) / (20.0 * 256.0)),
            delay: number(10).into(),
        })
    }

    /// Writes the interleaved samples of a packet, and returns the channels and the rate.
    pub fn decode(&mut self, packet: &[u8], samples: &mut Vec<f32>) -> Result<(usize, u32), Problem> {
        samples.resize(LONGEST * self.channels, 0.0);
        let count = self.decoder.decode(packet, LONGEST, samples).map_err(|what| Problem::Damaged(what.into()))?;
        samples.truncate(count * self.channels);
        samples.iter_mut().for_each(|sample| *sample *= self.gain);
        Ok((self.channels, RATE))
    }
}
