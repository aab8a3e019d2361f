//! One whole separation of the search's range, from the mixture with or without its reverberation.

use std::ops::Range;

use super::blend::{self, Blend};
use super::{Job, Scale, Sources, heard_at, mask, reassign, search, soft, tails};
use crate::Result;
use crate::random::Random;
use crate::signal::Tiles;

/// How much is tried.
#[derive(Clone, Copy)]
pub(super) enum Effort<'a> {
    /// Everything, blindly or from rough estimates of all sources.
    Search(Option<&'a [Vec<f32>]>),
    /// A short fit from such estimates, at the windows that a search chose.
    Follow { hint: &'a [Vec<f32>], windows: &'a [f64], has_moved: bool },
}

/// What attempts have in common.
pub(super) struct Plan<'a> {
    pub job: &'a Job<'a>,
    pub scale: Scale,
    /// The mixture at the search's rate.
    pub wet: &'a [Vec<f32>],
    pub effort: Effort<'a>,
    /// The mask's seed, if there is to be one.
    pub mask: Option<u64>,
}

pub(super) struct Attempt {
    /// The sources at each microphone, with their reverberation.
    pub heard: Vec<Sources>,
    /// In milliseconds, rising.
    pub windows: Vec<f64>,
    /// What the sources and their tails failed to explain at the first of those microphones.
    pub unexplained: tails::Unexplained,
}

impl Plan<'_> {
    /// Separates `mixture`, in this span of the job's progress.
    pub fn attempt(&self, mixture: &[Vec<f32>], random: &mut Random, span: Range<f64>) -> Result<Attempt> {
        let &Self { job, scale, wet, .. } = self;
        let (stft, length, wanted) = (scale.stft(blend::WINDOW), wet[0].len(), (job.mics, job.sources));
        let found_at = span.start + 0.8 * (span.end - span.start);
        let stage = |name, steps| job.context.stage(name, steps, span.start..found_at);

        // For each microphone, the separations to blend.
        let (mut candidates, mut windows): (Vec<Vec<Sources>>, _) = (vec![Vec::new(); job.mics.len()], Vec::new());
        if job.sources > mixture.len() {
            let heard;
            (heard, windows) = soft::run(mixture, wanted, scale, random, &stage("clustering", soft::STEPS))?;
            candidates.iter_mut().zip(heard).for_each(|(all, sources)| all.push(sources));
        } else {
            for candidate in search::run(
                mixture,
                wanted,
                self.effort,
                scale,
                random,
                &stage("searching", search::steps(self.effort)),
            )? {
                windows.push(candidate.window());
                candidates.iter_mut().zip(candidate.heard).for_each(|(all, sources)| all.push(sources));
            }
        }

        let stage = job.context.stage("blending", job.mics.len(), found_at..span.end);
        let (mut heard, mut first) = (Vec::new(), None);
        for (candidates, mic) in candidates.into_iter().zip(job.mics) {
            let mut sources = self.combine(candidates);
            first.get_or_insert(tails::restore(&mut sources, &heard_at(mic, wet), &stft, job.sources < wet.len()));
            heard.push(stft.synthesise(&sources, length));
            stage.advance()?;
        }
        Ok(Attempt { heard, windows: rising(windows), unexplained: first.expect("there is a microphone") })
    }

    /// The blend of the candidates, in its own transform.
    fn combine(&self, candidates: Vec<Sources>) -> Tiles {
        let (stft, length) = (self.scale.stft(blend::WINDOW), self.wet[0].len());
        if let [only] = &candidates[..] {
            return stft.analyse(only);
        }
        let mut blend = Blend::of(&stft, candidates.into_iter(), None);
        if let Some(seed) = self.mask {
            let second_opinion = match self.effort {
                Effort::Follow { .. } => blend.sources.clone(),
                _ => stft.analyse(&reassign::run(stft.synthesise(&blend.sources, length), self.scale, seed)),
            };
            mask::by_doubt(&mut blend.sources, &blend.doubt, &second_opinion);
        }
        blend.sources
    }
}

impl Attempt {
    /// In each bin, the cleaner of this attempt and of one on the `wet` mixture. What this one left unexplained counts
    /// against it.
    pub fn or(mut self, mut wet: Self, scale: Scale) -> Self {
        let (stft, length) = (scale.stft(blend::WINDOW), wet.heard[0][0].len());
        let handicaps = self.unexplained.handicaps();
        search::order_by(&self.heard[0], &mut wet.heard);
        for (own, other) in self.heard.iter_mut().zip(wet.heard) {
            let blend = Blend::of(&stft, [std::mem::take(own), other].into_iter(), Some(&handicaps));
            *own = stft.synthesise(&blend.sources, length);
        }
        Self { windows: rising([self.windows, wet.windows].concat()), ..self }
    }
}

fn rising(mut windows: Vec<f64>) -> Vec<f64> {
    windows.sort_by(f64::total_cmp);
    windows.dedup();
    windows
}
