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
use super::{Found, Job, Scale, Sources, blend, heard_at, pauses, search, treble};
use crate::Result;
use crate::jobs::separate::known;
use crate::random::Random;
use crate::signal::energy;

/// The seconds that two blocks share.
pub(in crate::jobs::separate) const OVERLAP: f64 = 1.0;
/// The seconds after a block that are looked at too, so that a move near its end is seen. The block may grow to meet
/// it.
pub(in crate::jobs::separate) const LOOK_AHEAD: f64 = 10.0;

/// A block this far below the recording's mean power teaches nothing: 35 dB.
const FAINT: f64 = 3e-4;
/// A source is rare in a block that has less than so many times its reminder's energy. After a move it takes less,
/// since the reminder may hold the old place.
const RARE: [f64; 2] = [1.0, 0.2];
/// A block with so many times the sound of the last search is searched again.
const RICHER: f64 = 3.0;
/// So is one in which the share of the onsets that are no known source's rises by the first of these, and doubles or
/// rises by the second.
const NEWCOMER: [f64; 2] = [0.02, 0.05];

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
    /// Its samples outside the pauses.
    sounding: usize,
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
        let cut = end_at_move(job, &wet)?;
        let length = cut.unwrap_or(offered);
        let narrow = length.div_ceil(scale.step);
        wet.iter_mut().for_each(|channel| channel.truncate(narrow));
        let is_faint = wet.iter().map(|channel| energy(channel)).sum::<f64>() < FAINT * (wet.len() * narrow) as f64;
        let sounding = pauses::samples(&wet, scale);

        let (mut rough, mut must_search) = (Vec::new(), true);
        if let Some(view) = self.tracker.as_ref().map(|tracker| tracker.view(&wet)) {
            let usual = self.searched.background;
            let has_newcomer = self.heard < job.sources
                && view.onsets().share_from(self.heard) > usual + NEWCOMER[0] + usual.min(NEWCOMER[1]);
            must_search = !is_faint && (has_newcomer || sounding as f64 > RICHER * self.searched.sounding as f64);
            rough = view.estimates(&job.mics[0], narrow);
        }
        // A newcomer leaks into every estimate, so those cannot say who is rare.
        let is_rare =
            |source: usize, reminded: f64| energy(&rough[source]) < RARE[usize::from(self.has_moved)] * reminded;
        let lead = self.reminders.lead(wet.len(), scale, |source, reminded| must_search || is_rare(source, reminded));
        let led = lead.before((job.mixture, wet), rough, length, scale);
        let (is_last, job) = (length == job.shape.samples, &job.on(&led.mixture));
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

    /// A block's sources, and their estimates at the search's rate. A search notes the block's `sounding` samples.
    fn blind(&mut self, job: &Job, led: &Led, sounding: Option<usize>) -> Result<(Found, Sources)> {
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
    fn search(&mut self, job: &Job, led: &Led, sounding: usize, random: &mut Random) -> Result<Option<Attempt>> {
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
