//! Makes the candidates: linear separations at several window lengths.
//!
//! A long window undoes more reverberation, but has few frames to learn from and many bins to put in order. So a
//! middling window goes first, and its masked result tells the next one when and where each source is active. The search
//! then moves to longer or shorter windows for as long as that gives cleaner sources.

use rayon::prelude::*;

use super::blend::{self, Blend};
use super::{Scale, Sources, mask, pauses};
use crate::context::Stage;
use crate::random::Random;
use crate::signal::{energy, sum_over};
use crate::spatial::{Band, Demixer, Directions, Guided, LowRank, PerBin, align, images, spare};
use crate::{Result, Stft, Update, pairing};

/// The windows that can be tried, in milliseconds.
const WINDOWS: [f64; 6] = [64.0, 128.0, 256.0, 512.0, 1024.0, 2048.0];
/// The place of the one to start from.
const MIDDLE: usize = 3;

/// A window is tried only if the recording gives it this many frames for each source.
const LEAST_FRAMES: f64 = 12.0;
/// A third, longer window needs this many, and the second must have left at most this share of the first one's overlap.
const LEAST_FRAMES_TO_CLIMB: f64 = 20.0;
const CLEAR_GAIN: f64 = 0.95;
/// The candidates that are kept.
const KEPT: usize = 3;

/// ILRMA's bases for each source. With the usual two, it undoes a good separation of music.
const BASES: usize = 12;
/// Iterations: of ICA in each bin, of the guided demixing, of the source model alone, and of ILRMA from either start.
const ICA: usize = 20;
const GUIDED: usize = 4;
const LEARNING: usize = 10;
const AFTER_ICA: usize = 25;
const AFTER_GUIDED: usize = 15;
/// The steps of the first window, and of a search over three. Most end after two.
pub(super) const FIRST_STEPS: usize = ICA + LEARNING + AFTER_ICA;
pub(super) const STEPS: usize = FIRST_STEPS + 2 * (GUIDED + LEARNING + AFTER_GUIDED);

/// A linear separation.
pub(super) struct Candidate {
    /// The sources at each microphone, in the same order in all candidates.
    pub heard: Vec<Sources>,
    /// A place in [`WINDOWS`].
    window: usize,
    overlap: f64,
}

impl Candidate {
    pub fn window(&self) -> f64 {
        WINDOWS[self.window]
    }
}

struct Search<'a> {
    mixture: &'a [Vec<f32>],
    mics: &'a [Vec<f32>],
    sources: usize,
    /// The samples outside the pauses.
    sounding: usize,
    scale: Scale,
    random: &'a mut Random,
    stage: &'a Stage<'a>,
    directions: Option<Directions>,
    /// Best first.
    candidates: Vec<Candidate>,
}

/// The fewest samples that can be searched.
pub(super) fn shortest(scale: Scale, channels: usize) -> usize {
    2 * channels * scale.size(WINDOWS[1])
}

/// The best candidates, best first. A `hint` is a rough estimate of all sources from elsewhere, to start from.
pub(super) fn run(
    mixture: &[Vec<f32>],
    (mics, sources): (&[Vec<f32>], usize),
    hint: Option<&Sources>,
    scale: Scale,
    random: &mut Random,
    stage: &Stage,
) -> Result<Vec<Candidate>> {
    let mut search = Search::new(mixture, (mics, sources), scale, random, stage);
    let first = search.first_window();
    let mut shorter = search.try_window(first, hint)?;
    let mut longer = search.try_guided(first + 1)?;
    if longer < CLEAR_GAIN * shorter && search.frames_per_source(first + 2) >= LEAST_FRAMES_TO_CLIMB {
        search.try_guided(first + 2)?;
    }
    for window in (0..first).rev() {
        if longer <= shorter {
            break;
        }
        (shorter, longer) = (search.try_guided(window)?, shorter);
    }
    Ok(search.candidates)
}

/// The sources at the first microphone, from one blind fit. Its window lies so many places after the search's first.
pub(super) fn blind(
    mixture: &[Vec<f32>],
    sources: usize,
    shift: isize,
    scale: Scale,
    random: &mut Random,
    stage: &Stage,
) -> Result<Sources> {
    let mics = [vec![1.0]];
    let mut search = Search::new(mixture, (&mics, sources), scale, random, stage);
    search.try_window(search.first_window().saturating_add_signed(shift), None)?;
    Ok(search.candidates.swap_remove(0).heard.swap_remove(0))
}

impl<'a> Search<'a> {
    fn new(
        mixture: &'a [Vec<f32>],
        (mics, sources): (&'a [Vec<f32>], usize),
        scale: Scale,
        random: &'a mut Random,
        stage: &'a Stage<'a>,
    ) -> Self {
        let short = scale.stft(WINDOWS[0]);
        let sounding = pauses::sounding(mixture, &short).len() * short.hop();
        Self { mixture, mics, sources, sounding, scale, random, stage, directions: None, candidates: Vec::new() }
    }

    fn frames_per_source(&self, window: usize) -> f64 {
        (4 * self.sounding) as f64 / (self.sources * self.scale.size(WINDOWS[window])) as f64
    }

    fn first_window(&self) -> usize {
        (0..=MIDDLE).rfind(|&window| self.frames_per_source(window + 1) >= LEAST_FRAMES).unwrap_or(0)
    }

    fn try_guided(&mut self, window: usize) -> Result<f64> {
        let guide = self.guide();
        self.try_window(window, Some(&guide))
    }

    /// Makes this window's candidates, blindly or from estimates of the sources, and returns their least overlap.
    fn try_window(&mut self, window: usize, guide: Option<&Sources>) -> Result<f64> {
        let (stft, stage) = (&self.scale.stft(WINDOWS[window]), self.stage);
        let spacing = self.scale.rate / stft.size() as f64;
        let frames = pauses::frames_to_fit(self.mixture, stft);
        let analyse = |signals: &[Vec<f32>]| stft.analyse_part(signals, 0..stft.bins(), &frames);
        let guide = guide.map(|guide| Guided::weights(analyse(guide)));
        let mut bands = Band::start(analyse(self.mixture));

        let (iterations, guided_overlap) = if let Some(mut weights) = guide {
            spare::begin(&mut bands, self.sources);
            // With two microphones, one sweep reaches the minimum.
            let sweeps = if self.mixture.len() == 2 { 1 } else { GUIDED };
            Demixer { bands: &mut bands, locals: &mut weights, model: &mut Guided, stage }
                .steer(Update::Ip2, sweeps)?;
            drop(weights);
            (AFTER_GUIDED, self.keep(bands.clone(), window, stft))
        } else {
            let locals = &mut vec![(); bands.len()];
            let ica = |bands: &mut [Band]| Demixer { bands, locals, model: &mut PerBin, stage }.steer(Update::Ip2, ICA);
            spare::within_principal(&mut bands, self.sources, ica)?;
            self.directions = Some(align(&mut bands, spacing, None));
            (AFTER_ICA, f64::INFINITY)
        };

        bands.par_iter_mut().for_each(Band::normalise);
        let (mut model, mut bases) = LowRank::quick(&bands, BASES, self.random);
        let mut demixer = Demixer { bands: &mut bands, locals: &mut bases, model: &mut model, stage };
        demixer.learn(LEARNING)?;
        demixer.iterate(Update::Ip2, iterations)?;
        self.directions = Some(align(&mut bands, spacing, self.directions.as_ref()));
        Ok(self.keep(bands, window, stft).min(guided_overlap))
    }

    /// The best estimate so far, masked.
    fn guide(&self) -> Sources {
        let stft = self.scale.stft(blend::WINDOW);
        let mut guide = match &self.candidates[..] {
            [only] => stft.analyse(&only.heard[0]),
            several => Blend::of(&stft, several.iter().map(|candidate| &candidate.heard[0]), None).sources,
        };
        mask::by_power(&mut guide, 0.7);
        stft.synthesise(&guide, self.mixture[0].len())
    }

    /// Adds the separation that `bands` give to the candidates, drops the worst, and returns the new one's overlap.
    fn keep(&mut self, mut bands: Vec<Band>, window: usize, stft: &Stft) -> f64 {
        let length = self.mixture[0].len();
        if bands[0].frames() < stft.frames(length) {
            bands.par_iter_mut().for_each(|band| band.outputs.values = Vec::new());
            bands.par_iter_mut().zip(stft.analyse(self.mixture).0).for_each(|(band, mixture)| band.demix(mixture));
        }
        let mut heard: Vec<Sources> = images(bands, self.mics).map(|images| stft.synthesise(&images, length)).collect();
        if let Some(best) = self.candidates.first() {
            let order = matching(&best.heard[0], &heard[0]);
            reorder(&mut heard, &order);
        }
        let overlap = blend::overlap(&self.scale.stft(blend::WINDOW), &heard[0]);
        let place = self.candidates.partition_point(|other| other.overlap <= overlap);
        self.candidates.insert(place, Candidate { heard, window, overlap });
        self.candidates.truncate(KEPT);
        overlap
    }
}

/// Puts the sources in this order at every microphone.
pub(super) fn reorder(heard: &mut [Sources], order: &[usize]) {
    for sources in heard {
        *sources = order.iter().map(|&source| std::mem::take(&mut sources[source])).collect();
    }
}

/// For each of the `known` sources, the one of `found` that is most like it.
pub(super) fn matching(known: &[Vec<f32>], found: &Sources) -> Vec<usize> {
    let likeness = |a: &[f32], b: &[f32]| sum_over(a, b, |x, y| x * y) / (energy(a) * energy(b)).sqrt();
    let table: Vec<f64> = known.par_iter().flat_map_iter(|a| found.iter().map(move |b| likeness(a, b))).collect();
    pairing::best(known.len(), &table)
}
