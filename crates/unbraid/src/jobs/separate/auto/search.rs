//! Makes the candidates: linear separations at several window lengths.
//!
//! A long window undoes more reverberation, but has few frames to learn from and many bins to put in order. So a
//! middling window goes first, and its masked result tells the next one when and where each source is active. The
//! search then moves to longer or shorter windows for as long as that gives cleaner sources.

use rayon::prelude::*;

use super::attempt::Effort;
use super::blend::{self, Blend};
use super::{Scale, Sources, mask, pauses};
use crate::context::Stage;
use crate::random::Random;
use crate::signal::sum_over;
use crate::spatial::{Band, Care, Demixer, Directions, Guided, LowRank, PerBin, align, images, spare};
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
/// Iterations: of ICA in each bin, of the guided demixing, and of ILRMA after ICA.
const ICA: usize = 20;
const GUIDED: usize = 4;
const AFTER_ICA: usize = 25;
/// The steps of the first window, of a search over three, and of following. Most searches end after two.
pub(super) const FIRST_STEPS: usize = ICA + THOROUGH.learning + AFTER_ICA;
const STEPS: usize = FIRST_STEPS + 2 * (GUIDED + THOROUGH.learning + THOROUGH.after_guided);
const BRIEF_STEPS: usize = 2 * GUIDED + BRIEF.learning + BRIEF.after_guided;

/// How much work a window gets.
#[derive(Clone, Copy)]
struct Pace {
    /// The most frames to fit. More would add time and little else.
    frames: usize,
    /// Iterations: of the source model alone, and of ILRMA after the guided demixing.
    learning: usize,
    after_guided: usize,
    /// Whether the guided demixing is a candidate too.
    keeps_guided: bool,
}

const THOROUGH: Pace = Pace { frames: 1024, learning: 10, after_guided: 15, keeps_guided: true };
const BRIEF: Pace = Pace { frames: 384, learning: 5, after_guided: 4, keeps_guided: false };

pub(super) fn steps(effort: Effort) -> usize {
    if let Effort::Search(_) = effort { STEPS } else { BRIEF_STEPS }
}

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
    pace: Pace,
}

/// The fewest samples that can be searched.
pub(super) fn shortest(scale: Scale, channels: usize) -> usize {
    2 * channels * scale.size(WINDOWS[1])
}

/// The best candidates, best first.
pub(super) fn run(
    mixture: &[Vec<f32>],
    (mics, sources): (&[Vec<f32>], usize),
    effort: Effort,
    scale: Scale,
    random: &mut Random,
    stage: &Stage,
) -> Result<Vec<Candidate>> {
    let mut search = Search::new(mixture, (mics, sources), scale, random, stage);
    let hint = match effort {
        Effort::Search(hint) => hint,
        Effort::Follow { hint, windows, has_moved } => return search.follow(hint, windows, has_moved),
    };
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
        let sounding = pauses::samples(mixture, scale);
        Self {
            mixture,
            mics,
            sources,
            sounding,
            scale,
            random,
            stage,
            directions: None,
            candidates: Vec::new(),
            pace: THOROUGH,
        }
    }

    /// Short fits at two neighbouring windows, of which the longer is the longest of `windows` that there are frames
    /// for.
    fn follow(mut self, hint: &[Vec<f32>], windows: &[f64], has_moved: bool) -> Result<Vec<Candidate>> {
        let is_usable = |&window: &usize| {
            windows.last() >= Some(&WINDOWS[window]) && self.frames_per_source(window) >= LEAST_FRAMES
        };
        let longer = (1..WINDOWS.len()).rfind(is_usable).unwrap_or(1);
        self.pace = BRIEF;
        self.try_window(longer - 1, Some(hint))?;
        self.pace = if has_moved { BRIEF } else { Pace { after_guided: 0, ..BRIEF } };
        self.try_guided(longer)?;
        let order = matching(hint, &self.candidates[0].heard[0]);
        self.candidates.iter_mut().for_each(|candidate| reorder(&mut candidate.heard, &order));
        Ok(self.candidates)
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
    fn try_window(&mut self, window: usize, guide: Option<&[Vec<f32>]>) -> Result<f64> {
        let (stft, stage, pace) = (&self.scale.stft(WINDOWS[window]), self.stage, self.pace);
        let spacing = self.scale.rate / stft.size() as f64;
        let frames = pauses::frames_to_fit(self.mixture, stft, pace.frames);
        let analyse = |signals: &[Vec<f32>]| stft.analyse_part(signals, 0..stft.bins(), &frames);
        let care = if guide.is_some() { Care::LIGHT } else { Care::FULL };
        let guide = guide.map(|guide| Guided::weights(analyse(guide)));
        let mut bands = Band::start(analyse(self.mixture));

        let (iterations, guided_overlap) = if let Some(mut weights) = guide {
            spare::begin(&mut bands, self.sources);
            // With two microphones, one sweep reaches the minimum.
            let sweeps = if self.mixture.len() == 2 { 1 } else { GUIDED };
            Demixer { bands: &mut bands, locals: &mut weights, model: &mut Guided, stage }
                .steer(Update::Ip2, sweeps)?;
            drop(weights);
            match pace.after_guided {
                0 => return Ok(self.keep(bands, window, stft)),
                more if pace.keeps_guided => (more, self.keep(bands.clone(), window, stft)),
                more => (more, f64::INFINITY),
            }
        } else {
            let locals = &mut vec![(); bands.len()];
            let ica = |bands: &mut [Band]| Demixer { bands, locals, model: &mut PerBin, stage }.steer(Update::Ip2, ICA);
            spare::within_principal(&mut bands, self.sources, ica)?;
            self.directions = Some(align(&mut bands, spacing, None, care));
            (AFTER_ICA, f64::INFINITY)
        };

        bands.par_iter_mut().for_each(Band::normalise);
        let (mut model, mut bases) = LowRank::quick(&bands, BASES, self.random);
        let mut demixer = Demixer { bands: &mut bands, locals: &mut bases, model: &mut model, stage };
        demixer.learn(pace.learning)?;
        demixer.iterate(Update::Ip2, iterations)?;
        self.directions = Some(align(&mut bands, spacing, self.directions.as_ref(), care));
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
            order_by(&best.heard[0], &mut heard);
        }
        let overlap = blend::overlap(&self.scale.stft(blend::WINDOW), &heard[0]);
        let place = self.candidates.partition_point(|other| other.overlap <= overlap);
        self.candidates.insert(place, Candidate { heard, window, overlap });
        self.candidates.truncate(KEPT);
        overlap
    }
}

/// Puts first the sources that are most like the `known` ones, in their order.
pub(super) fn order_by(known: &[Vec<f32>], heard: &mut [Sources]) {
    if !known.is_empty() {
        let first = matching(known, &heard[0]);
        let others = (0..heard[0].len()).filter(|source| !first.contains(source));
        reorder(heard, &first.iter().copied().chain(others).collect::<Vec<_>>());
    }
}

/// Puts the sources in this order at every microphone.
pub(super) fn reorder(heard: &mut [Sources], order: &[usize]) {
    for sources in heard {
        *sources = order.iter().map(|&source| std::mem::take(&mut sources[source])).collect();
    }
}

/// For each of the `known` sources, the one of `found` that holds most of it.
///
/// The products are not normalised. Dividing by an output's energy favours a faint one when the source is known in only
/// a part of the time, and dividing by the source's lets a faint one displace a loud one.
pub(super) fn matching(known: &[Vec<f32>], found: &[Vec<f32>]) -> Vec<usize> {
    let shared = |a: &[f32], b: &[f32]| sum_over(a, b, |x, y| x * y);
    let table: Vec<f64> = known.par_iter().flat_map_iter(|a| found.iter().map(move |b| shared(a, b))).collect();
    pairing::best(known.len(), &table)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_source_that_is_known_in_part_matches_the_output_that_holds_it_and_not_its_shadow() {
        let (known, shadow, own) = (vec![1.0, 0.0], vec![0.2, 0.1], vec![0.8, 5.0]);
        assert_eq!(super::matching(&[known], &[shadow, own]), [1]);
    }

    #[test]
    fn a_shadow_does_not_displace_its_source() {
        let (known, found) = ([vec![1.0, 0.0], vec![0.1, 0.05]], [vec![1.0, 0.0], vec![0.0, 0.1]]);
        assert_eq!(super::matching(&known, &found), [0, 1]);
    }
}
