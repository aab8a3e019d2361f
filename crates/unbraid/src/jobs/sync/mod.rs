//! Joins the files of separate recorders into one recording.

mod drift;
mod offset;
mod places;

use ndarray::{Array2, ArrayViewMut2, Axis, s};
use rayon::prelude::*;

use self::places::{Place, places};
use crate::signal::{Clock, Resampler, energy};
use crate::{Context, Error, Input, Mic, Result, Shape};

/// The rate at which tracks are compared.
const RATE: u32 = 8000;
/// Tracks of one rate and clock that start within so many seconds come from one recorder. The rest is the sound's own
/// travel.
const ACOUSTIC: f64 = 0.03;

/// Where a track lies in time, relative to the track that sets the timeline.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// The seconds by which it began to record later.
    pub start: f64,
    /// The parts per million by which its clock runs faster.
    pub drift: f64,
    /// Whether it was found to share sound with another track. If not, it is taken to start with them.
    pub is_matched: bool,
}

/// Tracks from separate recorders as the channels of one recording.
///
/// They may differ in length and rate, in start by up to a minute, and in clock by up to 200 parts per million. Start
/// and clock are found from the sound that they share. Tracks from one recorder stay exactly as they are.
pub struct Synced<'a> {
    tracks: Vec<Retimed<'a>>,
    timings: Vec<Timing>,
    /// The track that sets the timeline.
    reference: usize,
}

/// A track on another timeline, which is silent where the track did not record.
struct Retimed<'a> {
    input: &'a dyn Input,
    resampler: Resampler,
    shape: Shape,
}

impl<'a> Synced<'a> {
    /// Puts the tracks on the timeline of the one that has this microphone, counted through all their channels.
    pub fn new(tracks: &[&'a dyn Input], mic: Mic, context: &Context) -> Result<Self> {
        let places = context.install(|| places(tracks, context))?;
        let reference = match mic {
            Mic::Channel(channel) => owner(tracks.iter().copied(), channel),
            _ => places.iter().position(|place| place.is_matched).unwrap_or(0),
        };
        Ok(Self::on(tracks, &places, reference, 0..tracks[reference].shape().samples as i64))
    }

    /// On the clock of the first track with the highest rate, from the earliest start to the latest end.
    pub(crate) fn covering_all(tracks: &[&'a dyn Input], context: &Context) -> Result<Self> {
        let places = context.install(|| places(tracks, context))?;
        let reference =
            (0..tracks.len()).rev().max_by_key(|&track| tracks[track].shape().rate).expect("there are tracks");
        let edges = |(track, Place { clock, .. }): (&&dyn Input, &Place)| {
            [0.0, track.shape().samples as f64]
                .map(|n| places[reference].clock.at(clock.inverse().at(n)).round() as i64)
        };
        let (start, end) = tracks
            .iter()
            .zip(&places)
            .map(edges)
            .fold((0, 0), |(start, end), [from, to]| (from.min(start), to.max(end)));
        Ok(Self::on(tracks, &places, reference, start..end))
    }

    /// The timeline is a range of the reference's samples.
    fn on(tracks: &[&'a dyn Input], places: &[Place], reference: usize, range: std::ops::Range<i64>) -> Self {
        let (Shape { rate, .. }, base) = (tracks[reference].shape(), places[reference].clock);
        let retimed = |(&input, place): (&&'a dyn Input, &Place)| {
            let (own, step) = (input.shape(), place.clock.step / base.step);
            let mut clock = Clock { offset: place.clock.offset - step * base.offset, step };
            if step == 1.0 {
                clock.offset = if clock.offset.abs() < ACOUSTIC * f64::from(rate) { 0.0 } else { clock.offset.round() };
            }
            let timing = Timing {
                start: clock.inverse().offset / f64::from(rate) + 0.0,
                drift: 1e6 * (step * f64::from(rate) / f64::from(own.rate) - 1.0),
                is_matched: place.is_matched,
            };
            clock.offset = clock.at(range.start as f64);
            (Retimed::new(input, clock, (range.end - range.start) as usize, rate), timing)
        };
        let (tracks, timings) = tracks.iter().zip(places).map(retimed).unzip();
        Self { tracks, timings, reference }
    }

    /// Where each track lies.
    pub fn timings(&self) -> &[Timing] {
        &self.timings
    }

    /// The track whose timeline this has.
    pub fn reference(&self) -> usize {
        self.reference
    }

    pub(crate) fn track_of(&self, channel: usize) -> usize {
        owner(self.tracks.iter().map(|track| track.input), channel)
    }

    /// For each track, the place of this recording's samples on it.
    pub(crate) fn clocks(&self) -> Vec<Clock> {
        self.tracks.iter().map(|track| track.resampler.clock).collect()
    }
}

/// The track that has a channel, or else the last.
fn owner<'a>(tracks: impl ExactSizeIterator<Item = &'a dyn Input>, channel: usize) -> usize {
    let (last, mut end) = (tracks.len() - 1, 0);
    let mut ends = tracks.map(|track| {
        end += track.shape().channels;
        end
    });
    ends.position(|end| channel < end).unwrap_or(last)
}

/// So many seconds of a track's strongest channel at [`RATE`], from a time on that may lie outside it.
fn listen(track: &dyn Input, from: f64, seconds: f64) -> Result<Vec<f32>> {
    let (rate, samples) = (f64::from(track.shape().rate), (seconds * f64::from(RATE)) as usize);
    let slow =
        Retimed::new(track, Clock { offset: from * rate, step: rate / f64::from(RATE) }, samples, RATE).read_all();
    // A NaN is left for the job to find, which can say where it is.
    let audio = match slow {
        Err(Error::NotFinite { .. } | Error::Empty) => return Ok(vec![0.0; samples.max(1)]),
        other => other?,
    };
    let energies = audio.iter().map(|channel| (channel, energy(channel)));
    let (strongest, energy) = energies.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is a channel");
    let gain = (samples as f64 / energy.max(1e-60)).sqrt();
    Ok(strongest.iter().map(|&sample| (f64::from(sample) * gain) as f32).collect())
}

impl<'a> Retimed<'a> {
    fn new(input: &'a dyn Input, clock: Clock, samples: usize, rate: u32) -> Self {
        Self {
            input,
            resampler: Resampler::new(clock),
            shape: Shape { channels: input.shape().channels, samples, rate },
        }
    }
}

impl Input for Retimed<'_> {
    fn shape(&self) -> Shape {
        self.shape
    }

    fn fill(&self, start: usize, mut block: ArrayViewMut2<f32>) -> Result<()> {
        const PIECE: usize = 1 << 14;
        let pieces: Vec<_> = (start..).step_by(PIECE).zip(block.axis_chunks_iter_mut(Axis(1), PIECE)).collect();
        pieces.into_par_iter().try_for_each(|(start, mut piece)| {
            let reach = self.resampler.reach(start..start + piece.ncols());
            if self.resampler.is_shift() {
                return self.input.fill_padded(reach.start, piece);
            }
            if reach.end <= 0 || reach.start >= self.input.shape().samples as i64 {
                piece.fill(0.0);
                return Ok(());
            }
            let mut source = Array2::zeros((self.shape.channels, (reach.end - reach.start) as usize));
            self.input.fill_padded(reach.start, source.view_mut())?;
            for (source, out) in source.rows().into_iter().zip(piece.rows_mut()) {
                self.resampler.run(
                    source.to_slice().expect("a whole row"),
                    start,
                    out.into_slice().expect("rows are contiguous"),
                );
            }
            Ok(())
        })
    }
}

impl Input for Synced<'_> {
    fn shape(&self) -> Shape {
        Shape { channels: self.tracks.iter().map(|track| track.shape.channels).sum(), ..self.tracks[0].shape }
    }

    fn fill(&self, start: usize, mut block: ArrayViewMut2<f32>) -> Result<()> {
        let mut first = 0;
        self.tracks.iter().try_for_each(|track| {
            first += track.shape.channels;
            track.fill(start, block.slice_mut(s![first - track.shape.channels..first, ..]))
        })
    }
}
