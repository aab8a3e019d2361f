//! Search once, then follow: the default separator on one block after another.
//!
//! The [`tracker`] gives rough estimates of the next block, which start its fit and keep its sources in order. A block
//! ends where a source [`moves`]. [`reminders`] hold the place of the sources that are silent.

mod moves;
mod reminders;
mod tracker;

use self::reminders::{Led, Reminders};
use self::tracker::Tracker;
use super::attempt::{Attempt, Effort};
use super::{Found, Job, Scale, Sources, blend, heard_at, search, treble};
use crate::Result;
use crate::jobs::separate::known;
use crate::random::Random;
use crate::signal::energy;
use crate::spatial::Onsets;

/// The seconds that two blocks share.
pub(in crate::jobs::separate) const OVERLAP: f64 = 1.0;
/// The seconds after a block that are looked at too, so that a move near its end is seen. The block may grow to meet
/// it.
pub(in crate::jobs::separate) const LOOK_AHEAD: f64 = 10.0;

/// What lies this far below the recording's mean power is no sound: 30 dB. A block with fewer seconds of sound than this is faint,
/// and teaches nothing.
const FAINT: f64 = 1e-3;
const LITTLE: f64 = 2.5;
/// A source is rare in a block that has less than so many times its reminder's energy. After a move it takes less,
/// since the reminder may hold the old place.
const RARE: [f64; 2] = [0.8, 0.12];
/// A block with so many times the sound of the last search is searched again.
const RICHER: f64 = 3.0;
/// So is one in which the share of the onsets that is no known source's rises by this.
const NEWCOMER: f64 = 0.04;

/// What is known after the blocks so far.
#[derive(Default)]
pub(in crate::jobs::separate) struct Follower {
    mask: bool,
    seed: u64,
    reminders: Reminders,
    /// There is none with more sources than microphones.
    tracker: Option<Tracker>,
    searched: Searched,
    /// Whether the last block ended at a move.
    has_moved: bool,
    /// How many sources have been heard.
    pub heard: usize,
}

/// What the last search found.
#[derive(Default)]
struct Searched {
    windows: Vec<f64>,
    /// Its seconds of sound.
    sounding: f64,
    /// The share of the onsets that were no source's.
    background: f64,
}

/// A block's result.
pub(in crate::jobs::separate) struct Step {
    pub found: Found,
    /// The samples that it covers.
    pub length: usize,
    /// Whether it begins with a move.
    pub has_moved: bool,
    /// The sources' [`blend::overlap`], unless the block is faint.
    pub overlap: Option<f64>,
}

impl Follower {
    pub fn new(mask: bool, seed: u64) -> Self {
        Self { mask, seed, ..Self::default() }
    }

    /// Separates the job's mixture up to its first move, or else its first `offered` samples.
    pub fn next(&mut self, job: &Job, offered: usize) -> Result<Step> {
        let scale = Scale::of(job);
        let mut wet = treble::remove(job.mixture, scale).into_owned();
        let cut = end_at_move(&job.with_sources(if self.heard > 0 { self.heard } else { job.sources }), &wet)?;
        let length = cut.unwrap_or(offered);
        let narrow = length.div_ceil(scale.step);
        wet.iter_mut().for_each(|channel| channel.truncate(narrow));
        let (sounding, is_last) = (sounding(&wet, scale), length == job.shape.samples);
        let is_faint = sounding < LITTLE && !(is_last && self.heard == 0);

        // A search goes by the reminders alone, since a newcomer is in every estimate.
        let (mut rough, mut present, mut must_search) = (Vec::new(), Vec::new(), true);
        if let Some(view) = self.tracker.as_ref().map(|tracker| tracker.view(&wet)) {
            let onsets = view.onsets();
            let has_newcomer =
                onsets.share_from(self.heard) > self.searched.background + NEWCOMER && self.heard < job.sources;
            must_search = !is_faint && (has_newcomer || sounding > RICHER * self.searched.sounding);
            if !must_search {
                rough = view.estimates(&job.mics[0], narrow);
            }
            // While an output is free, a newcomer that went unnoticed must not pass for a source that is silent.
            if !must_search && self.heard == job.sources {
                present = self.present(&rough, &onsets);
            }
        }
        let lead = self.reminders.lead(wet.len(), scale, &present);
        let led = lead.before((job.mixture, wet), rough, length, scale);
        let job = &job.on(&led.mixture);
        let (found, estimates) = if job.like.is_empty() {
            self.blind(job, &led, must_search.then_some(sounding))?
        } else {
            self.with_known(job, &led)?
        };

        let own: Vec<&[f32]> = estimates.iter().map(|source| &source[led.lead..]).collect();
        let has_moved = std::mem::replace(&mut self.has_moved, cut.is_some()) && own.len() == self.heard;
        if !is_faint {
            self.heard = own.len();
        }
        if !is_faint && !is_last {
            let mixture: Vec<&[f32]> = led.mixture.iter().map(|channel| &channel[led.lead * scale.step..]).collect();
            self.reminders.update(&mixture, &own, scale);
            let can_track = own.len() <= mixture.len() && job.like.is_empty();
            self.tracker = can_track.then(|| Tracker::learn(&led.wet, &estimates, job)).transpose()?;
        }
        let overlap = (!is_faint && own.len() > 1).then(|| blend::overlap(&scale.stft(blend::WINDOW), &own));
        Ok(Step { found: found.without_first(led.lead * scale.step), length, has_moved, overlap })
    }

    /// The sources that need no reminder. One that is silent can seem loud by what leaks into its estimate, but the onsets still show
    /// how many there are.
    fn present(&self, rough: &Sources, onsets: &Onsets) -> Vec<usize> {
        let energies: Vec<f64> = rough.iter().map(|source| energy(source)).collect();
        let strength = |source: usize| energies[source] / self.reminders.energy(source);
        let mut present: Vec<usize> =
            (0..rough.len()).filter(|&source| strength(source) >= RARE[usize::from(self.has_moved)]).collect();
        present.sort_by(|&a, &b| strength(b).total_cmp(&strength(a)));
        present.truncate(onsets.sources(&energies));
        present
    }

    /// A block's sources, and their estimates at the search's rate. A search notes the block's `sounding` seconds.
    fn blind(&mut self, job: &Job, led: &Led, sounding: Option<f64>) -> Result<(Found, Sources)> {
        let random = &mut Random::new(self.seed);
        let attempt = match sounding {
            Some(sounding) => self.search(job, led, sounding, random)?,
            None if self.heard == 1 && job.sources > 1 => None,
            None => {
                let (windows, has_moved) = (&self.searched.windows, self.has_moved);
                Some(self.fit(
                    &job.with_sources(self.heard),
                    led,
                    Effort::Follow { hint: &led.estimates, windows, has_moved },
                    random,
                )?)
            }
        };
        let Some(attempt) = attempt else {
            // A lone source is all that the microphones hear.
            let heard = job.mics.iter().map(|mic| vec![heard_at(mic, job.mixture)]).collect();
            return Ok((
                Found { heard, windows: Vec::new(), leaves_rest: false },
                vec![heard_at(&job.mics[0], &led.wet)],
            ));
        };
        let estimates = attempt.heard[0].clone();
        Ok((super::complete(&job.with_sources(estimates.len()), attempt, self.mask, random)?, estimates))
    }

    fn fit(&self, job: &Job, led: &Led, effort: Effort, random: &mut Random) -> Result<Attempt> {
        super::fit(job, &led.wet, effort, self.mask.then_some(self.seed), random)
    }

    /// A blind search, with the known sources first. While two outputs turn out to hold one source, it is repeated with
    /// fewer. If that leaves one, there is nothing to separate.
    fn search(&mut self, job: &Job, led: &Led, sounding: f64, random: &mut Random) -> Result<Option<Attempt>> {
        let onsets = |estimates: &Sources| {
            Tracker::learn(&led.wet, estimates, job).map(|tracker| tracker.view(&led.wet).onsets())
        };
        let mut sources = job.sources;
        while sources > 1 || job.sources == 1 {
            let mut attempt = self.fit(&job.with_sources(sources), led, Effort::Search(None), random)?;
            search::order_by(&led.estimates, &mut attempt.heard);
            if sources > led.wet.len() {
                return Ok(Some(attempt));
            }
            let (onsets, energies) =
                (onsets(&attempt.heard[0])?, Vec::from_iter(attempt.heard[0].iter().map(|source| energy(source))));
            let heard = onsets.sources(&energies).max(self.heard);
            if heard == sources {
                self.searched =
                    Searched { windows: attempt.windows.clone(), sounding, background: onsets.share_from(sources) };
                return Ok(Some(attempt));
            }
            sources = heard;
        }
        let background = onsets(&vec![heard_at(&job.mics[0], &led.wet)])?.share_from(1);
        self.searched = Searched { windows: Vec::new(), sounding, background };
        Ok(None)
    }

    /// A separation in which the dictionaries name their sources and the reminders the others, and its estimates.
    fn with_known(&self, job: &Job, led: &Led) -> Result<(Found, Sources)> {
        let (mut found, named) = (known::run(job, self.mask, self.seed)?, job.like.len());
        let mut estimates = [treble::remove(&found.heard[0], Scale::of(job)).into_owned()];
        if led.estimates.len() > named {
            let others = search::matching(&led.estimates[named..], &estimates[0][named..]);
            let order: Vec<usize> = (0..named).chain(others.into_iter().map(|other| other + named)).collect();
            search::reorder(&mut found.heard, &order);
            search::reorder(&mut estimates, &order);
        }
        let [estimates] = estimates;
        Ok((found, estimates))
    }
}

/// The samples up to the first move, and half an overlap.
fn end_at_move(job: &Job, wet: &[Vec<f32>]) -> Result<Option<usize>> {
    let scale = Scale::of(job);
    let end = moves::first(wet, job)?.map(|moved| moved * scale.step + job.shape.samples_in(OVERLAP / 2.0));
    let least = scale.step * search::shortest(scale, wet.len());
    Ok(end.filter(|&end| end >= least && end + least <= job.shape.samples))
}

/// The seconds of a block that are not faint.
fn sounding(wet: &[Vec<f32>], scale: Scale) -> f64 {
    let piece = scale.size(64.0);
    let power = |index: usize| {
        wet.iter().map(|channel| energy(&channel[index * piece..][..piece])).sum::<f64>() / (wet.len() * piece) as f64
    };
    ((0..wet[0].len() / piece).filter(|&index| power(index) > FAINT).count() * piece) as f64 / scale.rate
}
