//! Why a separation is probably poor.

use std::fmt;

/// A reason to expect a poor result. Channels are counted from 0 here, and from 1 in the text.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Doubt {
    /// A channel lies at its limit for this share of the time.
    #[allow(missing_docs)]
    Clipped { channel: usize, share: f64 },
    /// The recording lasts so many seconds, which is little to learn so many sources from.
    #[allow(missing_docs)]
    Short { seconds: f64, sources: usize },
    /// Only so many sources were heard, so the other outputs hold what is left.
    #[allow(missing_docs)]
    FewerSources { heard: usize, outputs: usize },
    /// There are more sources than usable microphones.
    #[allow(missing_docs)]
    FewerMics { mics: usize, sources: usize },
    /// The outputs still have much in common.
    Overlapping,
    /// Two close microphones hear the same mix, so neither was cleaned of the other.
    Alike([usize; 2]),
}

impl Doubt {
    /// A name for programs, such as `"clipped"`.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Clipped { .. } => "clipped",
            Self::Short { .. } => "short",
            Self::FewerSources { .. } => "fewer-sources",
            Self::FewerMics { .. } => "fewer-mics",
            Self::Overlapping => "overlapping",
            Self::Alike(_) => "alike",
        }
    }
}

impl fmt::Display for Doubt {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Clipped { channel, share } => {
                write!(f, "channel {} is clipped for {:.3}% of the time, which distorts every source", channel + 1, 100.0 * share)
            }
            Self::Short { seconds, sources } => {
                write!(f, "{seconds:.1} s is little to learn {sources} sources from; a longer recording separates better")
            }
            Self::FewerSources { heard, outputs } => {
                let sources = if heard == 1 { "one source was".into() } else { format!("{heard} sources were") };
                write!(f, "only {sources} heard, for {outputs} outputs; sources in one direction count as one")
            }
            Self::FewerMics { mics, sources } => {
                write!(f, "{mics} microphones cannot cancel {} other sources, so more of them is left", sources - 1)
            }
            Self::Alike([a, b]) => {
                write!(f, "channels {} and {} hear the same mix, so neither was cleaned of the other", a + 1, b + 1)
            }
            Self::Overlapping => f.write_str(
                "the outputs still have much in common: the room may be very reverberant, the sources close together or \
                 moving, or there may be more of them",
            ),
        }
    }
}
