//! One whole separation of the search's range, from the mixture with or without its reverberation.

use std::ops::Range;

use super::blend::{self, Blend};
use super::{Job, Scale, Sources, mask, reassign, search, soft, tails};
use crate::Result;
use crate::random::Random;
use crate::signal::Tiles;

/// What attempts have in common.
pub(super) struct Plan<'a> {
    pub job: &'a Job<'a>,
    pub scale: Scale,
    /// The mixture at the search's rate.
    pub wet: &'a [Vec<f32>],
    /// Rough estimates of all sources, to start from.
    pub hint: Option<&'a Sources>,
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
        let (stft, length, wanted) = (scale.stft(blend::WINDOW), wet[0].len(), (&job.mics[..], job.sources));
        let found_at = span.start + 0.8 * (span.end - span.start);
        let stage = |name, steps| job.context.stage(name, steps, job.span(span.start..found_at));

        // For each microphone, the separations to blend.
        let (mut candidates, mut windows): (Vec<Vec<Sources>>, _) = (vec![Vec::new(); job.mics.len()], Vec::new());
        if job.sources > mixture.len() {
            let heard;
            (heard, windows) = soft::run(mixture, wanted, scale, random, &stage("clustering", soft::STEPS))?;
            candidates.iter_mut().zip(heard).for_each(|(all, sources)| all.push(sources));
        } else {
            for candidate in search::run(mixture, wanted, self.hint, scale, random, &stage("searching", search::STEPS))?
            {
                windows.push(candidate.window());
                candidates.iter_mut().zip(candidate.heard).for_each(|(all, sources)| all.push(sources));
            }
        }
        windows.sort_by(f64::total_cmp);
        windows.dedup();

        let stage = job.context.stage("blending", job.mics.len(), job.span(found_at..span.end));
        let (mut heard, mut first) = (Vec::new(), None);
        for (candidates, mic) in candidates.into_iter().zip(&job.mics) {
            let mut sources = self.combine(candidates);
            let sample = |n: usize| wet.iter().zip(mic).map(|(channel, share)| channel[n] * share).sum();
            let mic: Vec<f32> = (0..length).map(sample).collect();
            first.get_or_insert(tails::restore(&mut sources, &mic, &stft, job.sources < wet.len()));
            heard.push(stft.synthesise(&sources, length));
            stage.advance()?;
        }
        Ok(Attempt { heard, windows, unexplained: first.expect("there is a microphone") })
    }

    /// The blend of the candidates, in its own transform.
    fn combine(&self, candidates: Vec<Sources>) -> Tiles {
        let (stft, length) = (self.scale.stft(blend::WINDOW), self.wet[0].len());
        if let [only] = &candidates[..] {
            return stft.analyse(only);
        }
        let mut blend = Blend::of(&stft, candidates.into_iter(), None);
        if let Some(seed) = self.mask {
            let second_opinion = reassign::run(stft.synthesise(&blend.sources, length), self.scale, seed);
            mask::by_doubt(&mut blend.sources, &blend.doubt, &stft.analyse(&second_opinion));
        }
        blend.sources
    }
}

impl Attempt {
    /// In each bin, the cleaner of this attempt and of one on the `wet` mixture. What this one left unexplained counts against it.
    pub fn or(mut self, mut wet: Self, scale: Scale) -> Self {
        let (stft, length) = (scale.stft(blend::WINDOW), wet.heard[0][0].len());
        let order = search::matching(&self.heard[0], &wet.heard[0]);
        search::reorder(&mut wet.heard, &order);
        for (own, other) in self.heard.iter_mut().zip(wet.heard) {
            let blend = Blend::of(&stft, [std::mem::take(own), other].into_iter(), Some(&self.unexplained.handicaps()));
            *own = stft.synthesise(&blend.sources, length);
        }
        self.windows.extend(wet.windows);
        self.windows.sort_by(f64::total_cmp);
        self.windows.dedup();
        self
    }
}
