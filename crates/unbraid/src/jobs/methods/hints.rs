//! User-guided ILRMA (after Mitsui et al. 2017).

use std::ops::Range;

use super::Given;
use crate::random::Random;
use crate::simd::LANES;
use crate::spatial::{Band, Bases, Places, Variances};
use crate::{Error, Result};

/// The first iterations, in which a silence is enforced.
pub(super) const SILENCED: usize = 20;

/// What a listener knows about a separation. The cost can rise while a hint takes effect.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hint {
    /// Two sources have changed places in a range of bins. It continues a fit, so give that fit's demixing, bases and
    /// activations with it.
    Swap {
        /// Counted from 0.
        sources: [usize; 2],
        /// The bins that are wrong.
        bins: Range<usize>,
    },
    /// A source pauses in a range of frames. The output of that number then is the source that pauses there. It needs a
    /// fresh start, since a bad solution would stay bad.
    Silent {
        /// Counted from 0.
        source: usize,
        /// Only frames that lie wholly inside the pause, after its reverberation has died away.
        frames: Range<usize>,
    },
}

pub(super) fn check(given: &Given, bands: &[Band], count: usize) -> Result<()> {
    let inside = |range: &Range<usize>, length: usize| !range.is_empty() && range.end <= length;
    for hint in given.hints {
        let fault = match hint {
            &Hint::Swap { sources: [a, b], .. } if a == b || a.max(b) >= count => "a swap needs two of the sources",
            Hint::Swap { sources, .. } if sources.iter().any(|&n| n < given.known.len()) => {
                "known sounds cannot be swapped"
            }
            Hint::Swap { bins, .. } if !inside(bins, Band::all_bins(bands)) => {
                "a swap needs some of the spectrogram's bins"
            }
            Hint::Swap { .. } if given.demixing.is_none() || given.bases.is_none() => {
                "a swap needs the demixing and the bases of the fit that it corrects"
            }
            &Hint::Silent { source, .. } if source >= count => "a silence needs one of the sources",
            Hint::Silent { frames, .. } if !inside(frames, bands[0].frames()) => {
                "a silence needs some of the spectrogram's frames"
            }
            &Hint::Silent { source, .. } if (0..bands[0].frames()).all(|t| is_silent(given.hints, source, t)) => {
                "a source cannot be silent throughout"
            }
            Hint::Silent { .. } if given.demixing.is_some() => "a silence needs a fresh start, without a demixing",
            _ => continue,
        };
        return Err(Error::Start(fault));
    }
    Ok(())
}

/// Exchanges the rows of W and the bases, and redraws the activations. Otherwise the old model would pull the bins back.
pub(super) fn swap(
    hints: &[Hint],
    bands: &mut [Band],
    variances: &mut Variances,
    bases: &mut [Bases],
    random: &mut Random,
) {
    for hint in hints {
        let &Hint::Swap { sources: [a, b], ref bins } = hint else { continue };
        for (index, (band, bases)) in bands.iter_mut().zip(&mut *bases).enumerate() {
            let mut places: Places = [std::array::from_fn(|output| output); LANES];
            for lane in (0..LANES).filter(|lane| bins.contains(&(index * LANES + lane))) {
                places[lane].swap(a, b);
                for (k, l) in variances.place(a).zip(variances.place(b)) {
                    (bases[k][lane], bases[l][lane]) = (bases[l][lane], bases[k][lane]);
                }
            }
            band.permute(&places);
        }
        for n in [a, b] {
            variances.activations[n] = random.factor(variances.activations[n].len());
        }
    }
}

pub(super) fn has_silence(hints: &[Hint]) -> bool {
    hints.iter().any(|hint| matches!(hint, Hint::Silent { .. }))
}

fn is_silent(hints: &[Hint], n: usize, t: usize) -> bool {
    hints.iter().any(|hint| matches!(hint, Hint::Silent { source, frames } if *source == n && frames.contains(&t)))
}

/// Sets each activation in the silent frames 40 dB below its mean in the others.
pub(super) fn silence(hints: &[Hint], variances: &mut Variances, frames: usize) {
    for (n, (h, &rank)) in variances.activations.iter_mut().zip(&variances.ranks).enumerate() {
        let (silent, sounding): (Vec<usize>, Vec<usize>) = (0..frames).partition(|&t| is_silent(hints, n, t));
        for k in 0..rank {
            let mean = sounding.iter().map(|t| h[t / LANES * rank + k][t % LANES]).sum::<f32>() / sounding.len() as f32;
            silent.iter().for_each(|t| h[t / LANES * rank + k][t % LANES] = 1e-4 * mean);
        }
    }
}
