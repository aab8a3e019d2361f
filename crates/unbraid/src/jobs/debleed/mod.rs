//! Leaves each close microphone with its own source.

mod balance;
mod subtract;

use ndarray::{Array2, aview1};
use rayon::prelude::*;

use self::balance::Balance;
use self::subtract::Subtract;
use super::channels::Channels;
use super::quarter_hop;
use crate::signal::{Blocks, Joiner, Memory, digest};
use crate::simd::LANES;
use crate::spatial::bleed;
use crate::{Audio, Context, Doubt, Error, Input, Result, SetAside, Sink, Stft, Synced, Timing};

/// In milliseconds.
const WINDOW: f64 = 256.0;
/// The longest block and the overlap of two, in seconds. Each block is fitted on its own, so sources may move. Starting
/// from the last block's filters does worse, since their errors add up.
const BLOCK: [f64; 2] = [36.0, 2.0];
/// The seconds that the gains are judged on.
const SAMPLE: f64 = 60.0;
/// The frames of a filter in each round. The last covers a second.
const TAPS: [usize; 3] = [4, 8, 14];
/// Above this frequency rooms ring for less long, and the filters are shorter.
const TREBLE_HZ: f64 = 7000.0;
/// The most taps of all filters into one microphone.
const MOST_TAPS: usize = 42;
/// The least frames for each of them.
const FRAMES_PER_TAP: usize = 10;

/// What [`debleed`] found out. Channels are counted from 0, through all tracks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Debleeding {
    /// For each output, the level of what was removed, in decibels relative to its input.
    pub removed: Vec<f64>,
    /// Where each track lies in time.
    pub timings: Vec<Timing>,
    /// The channels that could not be used, and why. A copy or a mix-down loses what its parts lose.
    pub set_aside: Vec<SetAside>,
    /// Why the result is probably poor, if it is.
    pub doubts: Vec<Doubt>,
}

/// Removes from each close microphone the sound of the other microphones' sources. What stays has its level and timing.
///
/// With one input, each channel is a microphone and gives a mono output. With several, each input belongs to one source
/// and gives an output of its own shape; they may come from separate recorders, as for [`Synced`].
///
/// ```
/// use unbraid::{Audio, Context, ndarray::{Array2, array}};
///
/// // Two noises that take turns, each 10 dB weaker in the other's microphone.
/// let mut state = 1_u64;
/// let talk = |(who, n): (usize, usize)| {
///     state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
///     ((state >> 48) as f32 / 65536.0 - 0.5) * if (n / 6000 + who) % 2 == 0 { 0.01 } else { 1.0 }
/// };
/// let sources = Array2::from_shape_fn((2, 60_000), talk);
/// let mics = Audio::new(array![[1.0, 0.3], [0.3, 1.0]].dot(&sources), 8000)?;
///
/// let (tracks, _) = unbraid::debleed(&[&mics], &Context::default())?;
/// let error = &tracks[0].samples().row(0) - &sources.row(0);
/// assert!(error.dot(&error) < 0.003 * sources.row(0).dot(&sources.row(0)));
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn debleed(tracks: &[&dyn Input], context: &Context) -> Result<(Vec<Audio>, Debleeding)> {
    let mut memory = Memory::default();
    let report = debleed_into(tracks, &mut memory, context)?;
    Ok((memory.finish()?, report))
}

/// [`debleed`] into a sink. The memory does not grow with the recording's length.
pub fn debleed_into(tracks: &[&dyn Input], sink: &mut dyn Sink, context: &Context) -> Result<Debleeding> {
    let input = Synced::covering_all(tracks, &context.within(0.0..0.03))?;
    let (shape, stft) = (input.shape(), quarter_hop(WINDOW, input.shape().rate)?);
    context.install(|| {
        let channels = Channels::survey(&input, &context.within(0.03..0.1))?.with_parts_first()?;
        shape.check_length(FRAMES_PER_TAP * (channels.live.len() - 1) * stft.hop())?;
        let owner = |&channel: &usize| if tracks.len() == 1 { channel } else { input.track_of(channel) };
        let (levels, owners): (Vec<f64>, Vec<usize>) =
            channels.live.iter().map(|live| (channels.level(*live), owner(live))).unzip();
        let balance = Balance::of(&channels.normalised(&digest(&input, SAMPLE)?), &levels, &owners, shape.rate)?;
        if balance.others.iter().all(Vec::is_empty) {
            return Err(Error::NoCloseMics);
        }

        let [longest, overlap] = BLOCK.map(|seconds| shape.samples_in(seconds));
        let (blocks, mut subtract) =
            (Blocks::new(shape.samples, longest, overlap), Subtract::new(tracks, &input.clocks(), sink)?);
        let mut joiner = Joiner::new(&mut subtract, shape, 1, overlap)?;
        let stage = context.stage("cleaning", blocks.count(), 0.1..1.0);
        let clean = |index: usize| -> Result<_> {
            let bleed =
                bleed_of(channels.repaired(&input.read(blocks.range(index))?), &balance, (&stft, shape.rate), context)?;
            Ok((blocks.range(index).start, in_all_channels(&bleed, &channels, shape.channels)))
        };
        // One block is written while the next is cleaned.
        let mut done = Some(clean(0)?);
        for index in 1..=blocks.count() {
            let write = || done.take().map_or(Ok(()), |(start, bleed)| joiner.add(0, start, bleed));
            let (next, written) = rayon::join(|| (index < blocks.count()).then(|| clean(index)).transpose(), write);
            done = written.and(next)?;
            stage.advance()?;
        }
        joiner.finish()?;

        let alike = balance.alike.iter().map(|pair| Doubt::Alike(pair.map(|index| channels.live[index])));
        let doubts = channels.clipped().chain(alike).collect();
        Ok(Debleeding {
            removed: subtract.finish()?,
            timings: input.timings().to_vec(),
            set_aside: channels.set_aside.clone(),
            doubts,
        })
    })
}

/// The bleed in each normalised channel of a block.
fn bleed_of(
    mics: Vec<Vec<f32>>,
    balance: &Balance,
    (stft, rate): (&Stft, u32),
    context: &Context,
) -> Result<Vec<Vec<f32>>> {
    let (length, mut tiles) = (mics[0].len(), stft.analyse(&mics));
    let most = (MOST_TAPS.min(tiles.frames() / FRAMES_PER_TAP) / (mics.len() - 1)).max(2);
    drop(mics);
    tiles.0.par_iter_mut().enumerate().try_for_each(|(index, tile)| {
        let is_treble = (index * LANES) as f64 * stft.spacing(rate) > TREBLE_HZ;
        let taps = TAPS.map(|taps| if is_treble { taps * 2 / 5 } else { taps }.min(most));
        (0..tile.channels).for_each(|mic| tile.scale_row(mic, balance.gains[mic]));
        bleed::isolate(tile, &balance.others, &taps);
        (0..tile.channels).for_each(|mic| tile.scale_row(mic, balance.gains[mic].recip()));
        context.check()
    })?;
    Ok(stft.synthesise(&tiles, length))
}

/// From the normalised channels to all of the recording's, at their own levels.
fn in_all_channels(bleed: &[Vec<f32>], channels: &Channels, count: usize) -> Array2<f32> {
    let mut all = Array2::zeros((count, bleed[0].len()));
    all.outer_iter_mut().collect::<Vec<_>>().into_par_iter().enumerate().for_each(|(channel, mut row)| {
        let shares = channels.combinations(&[channel]).into_iter().flatten();
        for (part, share) in bleed.iter().zip(shares).filter(|&(_, share)| share != 0.0) {
            row.scaled_add(share * channels.level(channel) as f32, &aview1(part));
        }
    });
    all
}
