//! Search once, then follow: the default separator on one block after another.
//!
//! The [`tracker`] gives rough estimates of the next block, which start its fit and keep its sources in order. A block ends where a
//! source [`moves`]. [`reminders`] hold the place of the sources that are silent.

mod moves;
mod reminders;
mod tracker;

use self::reminders::{Lead, Reminders};
use self::tracker::Tracker;
use super::attempt::{Attempt, Effort};
use super::{Found, Job, Scale, Sources, blend, heard_at, pauses, search, treble};
use crate::Result;
use crate::context::Stage;
use crate::jobs::separate::known;
use crate::random::Random;
use crate::signal::energy;

/// The seconds that two blocks share.
pub(in crate::jobs::separate) const OVERLAP: f64 = 1.0;
/// The seconds after a block that are looked at too, so that a move near its end is seen.
pub(in crate::jobs::separate) const LOOK_AHEAD: f64 = moves::MARGIN + OVERLAP;

/// A block this far below the recording's mean power teaches nothing: 35 dB.
const FAINT: f64 = 3e-4;
/// A source is rare in a block that has less than so many times its reminder's energy. After a move it takes less, since the
/// reminder may hold the old place.
const RARE: [f64; 2] = [1.0, 0.2];
/// A block with so many times the sound of the last search is searched again.
const RICHER: f64 = 3.0;

/// What is known after the blocks so far.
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
    /// The samples that it covers, which are fewer than were offered if a source moved or entered.
    pub length: usize,
    /// Whether it begins with a move.
    pub has_moved: bool,
    /// The sources' [`blend::overlap`], unless the block is faint.
    pub overlap: Option<f64>,
}

/// A block with its reminders in front.
struct Led {
    mixture: Vec<Vec<f32>>,
    /// At the search's rate, as are the estimates.
    wet: Vec<Vec<f32>>,
    /// Of the sources that are known so far.
    estimates: Sources,
    /// The reminders' samples at the search's rate.
    lead: usize,
}

impl Follower {
    pub fn new(mask: bool, seed: u64) -> Self {
        Self {
            mask,
            seed,
            reminders: Reminders::default(),
            tracker: None,
            searched: Default::default(),
            has_moved: false,
            heard: 0,
        }
    }

    /// Separates up to `offered` samples of the job's mixture. Any after those are only looked at.
    pub fn next(&mut self, job: &Job, offered: usize) -> Result<Step> {
        let (scale, quiet, random) = (Scale::of(job), job.context.unreported(), &mut Random::new(self.seed));
        let is_last = offered == job.shape.samples;
        let (mut wet, unseen) =
            (treble::remove(job.mixture, scale).into_owned(), &quiet.stage("following", 1, 0.0..1.0));
        let end = moves::first(&wet, job.sources, scale, unseen)?
            .map(|moved| moved * scale.step + job.shape.samples_in(OVERLAP / 2.0));
        let length = end
            .filter(|&end| end >= scale.step * search::shortest(scale, wet.len()))
            .map_or(offered, |end| end.min(offered));
        let narrow = length.div_ceil(scale.step);
        wet.iter_mut().for_each(|channel| channel.truncate(narrow));
        let is_faint = wet.iter().map(|channel| energy(channel)).sum::<f64>() < FAINT * (wet.len() * narrow) as f64;
        let sounding = pauses::samples(&wet, scale);

        let (mut rough, mut must_search) = (Vec::new(), true);
        if let Some(view) = self.tracker.as_ref().map(|tracker| tracker.view(&wet)) {
            let has_newcomer = self.heard < job.sources
                && view.onsets().share_from(self.heard) > 2.0 * self.searched.background + 0.02;
            must_search = !is_faint && (has_newcomer || sounding as f64 > RICHER * self.searched.sounding as f64);
            rough = view.estimates(&job.mics[0], narrow);
        }
        let rare = RARE[usize::from(self.has_moved)];
        let is_wanted =
            |source: usize, reminded: f64| rough.get(source).is_none_or(|rough| energy(rough) < rare * reminded);
        let led = Led::new(self.reminders.lead(wet.len(), scale, is_wanted), (job.mixture, wet), rough, length, scale);

        let mut job = job.on(&led.mixture);
        let attempt = match () {
            () if !job.like.is_empty() => None,
            () if must_search => self.search(&job, &led, sounding, (random, unseen))?,
            () if self.heard == 1 && job.sources > 1 => None,
            () => {
                let effort =
                    Effort::Follow { hint: &led.estimates, windows: &self.searched.windows, has_moved: self.has_moved };
                Some(super::fit(
                    &job.with_sources(self.heard),
                    &led.wet,
                    effort,
                    self.mask.then_some(self.seed),
                    random,
                )?)
            }
        };
        let (found, estimates) = match attempt {
            Some(attempt) => {
                let estimates = attempt.heard[0].clone();
                (super::complete(&job.with_sources(estimates.len()), attempt, self.mask, random)?, estimates)
            }
            None if job.like.is_empty() => (lone(&job), vec![heard_at(&job.mics[0], &led.wet)]),
            None => self.with_known(&job, &led)?,
        };
        job.sources = estimates.len();

        let own: Vec<&[f32]> = estimates.iter().map(|source| &source[led.lead..]).collect();
        let has_moved = std::mem::replace(&mut self.has_moved, length < offered) && job.sources == self.heard;
        if !is_faint {
            self.heard = job.sources;
            if !is_last || length < offered {
                self.reminders.update(
                    &led.mixture.iter().map(|channel| &channel[led.lead * scale.step..]).collect::<Vec<_>>(),
                    &own,
                    scale,
                );
                let can_track = job.sources <= led.wet.len() && job.like.is_empty();
                self.tracker = can_track.then(|| Tracker::learn(&led.wet, &estimates, scale, unseen)).transpose()?;
            }
        }
        let overlap = (!is_faint && job.sources > 1).then(|| blend::overlap(&scale.stft(blend::WINDOW), &own));
        Ok(Step { found: found.without_first(led.lead * scale.step), length, has_moved, overlap })
    }

    /// A blind search, with the known sources first. While two outputs turn out to hold one source, it is repeated with fewer. If
    /// that leaves one, there is nothing to separate.
    fn search(
        &mut self,
        job: &Job,
        led: &Led,
        sounding: usize,
        (random, unseen): (&mut Random, &Stage),
    ) -> Result<Option<Attempt>> {
        let onsets = |estimates: &Sources| {
            Tracker::learn(&led.wet, estimates, Scale::of(job), unseen).map(|tracker| tracker.view(&led.wet).onsets())
        };
        let mut sources = job.sources;
        while sources > 1 || job.sources == 1 {
            let mut attempt = super::fit(
                &job.with_sources(sources),
                &led.wet,
                Effort::Search(None),
                self.mask.then_some(self.seed),
                random,
            )?;
            search::order_by(&led.estimates, &mut attempt.heard);
            if sources > led.wet.len() {
                return Ok(Some(attempt));
            }
            let onsets = onsets(&attempt.heard[0])?;
            let heard = onsets.sources(sources).max(self.heard);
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

/// A lone source is all that the microphones hear.
fn lone(job: &Job) -> Found {
    Found {
        heard: job.mics.iter().map(|mic| vec![heard_at(mic, job.mixture)]).collect(),
        windows: Vec::new(),
        leaves_rest: false,
    }
}

impl Led {
    /// The first `length` samples of a mixture, given at the recording's and at the search's rate.
    fn new(
        lead: Lead,
        (mixture, wet): (&[Vec<f32>], Vec<Vec<f32>>),
        rough: Sources,
        length: usize,
        scale: Scale,
    ) -> Self {
        let narrow = length.div_ceil(scale.step);
        let joined = |lead: &[Vec<f32>], own: &[Vec<f32>], length: usize| -> Vec<Vec<f32>> {
            let of = |(index, lead): (usize, &Vec<f32>)| {
                let mut all = [&lead[..], own.get(index).map_or(&[][..], |own| &own[..length])].concat();
                all.resize(lead.len() + length, 0.0);
                all
            };
            lead.iter().enumerate().map(of).collect()
        };
        Self {
            mixture: joined(&lead.mixture, mixture, length),
            wet: joined(&treble::remove(&lead.mixture, scale), &wet, narrow),
            estimates: joined(&lead.estimates, &rough, narrow),
            lead: lead.mixture[0].len() / scale.step,
        }
    }
}
