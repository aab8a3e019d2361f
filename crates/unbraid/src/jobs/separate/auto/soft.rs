//! Separation by soft clustering of directions, which needs no microphone for each source.
//!
//! Each bin is clustered on its own and the bins are put in one order. From then on, a point's prior comes from outside its
//! bin: first from the bins around it, then from the result so far, seen through other windows.

use fearless_simd::prelude::*;
use rayon::prelude::*;

use super::{Scale, Sources, pauses};
use crate::Result;
use crate::context::Stage;
use crate::random::Random;
use crate::signal::{Tile, Tiles};
use crate::simd::{LANES, Lanes, to_shares, vectorised};
use crate::spatial::{Angular, Band, Care, order};

/// The windows whose results are averaged, in milliseconds.
const WINDOWS: [f64; 4] = [64.0, 128.0, 256.0, 512.0];
/// The blind fit takes the longest of the first three that has this many frames for each source.
const LEAST_FRAMES: usize = 16;
/// Steps: in each bin alone, with the prior of the bins around, and with that of a guide.
const BLIND: usize = 25;
const POOLED: usize = 15;
const GUIDED: usize = 3;
pub(super) const STEPS: usize = 2 * POOLED + WINDOWS.len();
/// How far the bins around reach on either side, in hertz.
const REACH: f64 = 500.0;
/// What every source's prior is raised by, so that the directions can overrule it.
const DOUBT: f32 = 0.03;

/// The sources at each microphone, and the windows that they come from.
pub(super) fn run(
    mixture: &[Vec<f32>],
    (mics, sources): (&[Vec<f32>], usize),
    scale: Scale,
    random: &mut Random,
    stage: &Stage,
) -> Result<(Vec<Sources>, Vec<f64>)> {
    let has_frames = |window: &f64| pauses::sounding(mixture, &scale.stft(*window)).len() >= LEAST_FRAMES * sources;
    let stft = scale.stft(WINDOWS[..3].iter().copied().rfind(has_frames).unwrap_or(WINDOWS[0]));
    let mut bands = blind(Band::start(stft.analyse(mixture)), sources, random, stage)?;

    let spacing = scale.rate / stft.size() as f64;
    let (places, _) = order(&bands.par_iter().map(Angular::outputs).collect::<Vec<_>>(), spacing, None, Care::FULL);
    bands.par_iter_mut().zip(places).for_each(|(band, places)| band.permute(&places));
    for _ in 0..POOLED {
        pool(&mut bands, (REACH / spacing / LANES as f64).round() as usize);
        stage.advance()?;
    }
    let guide =
        stft.synthesise(&Tiles(bands.into_par_iter().map(|band| band.filter(&mics[0])).collect()), mixture[0].len());
    refine(mixture, mics, &guide, scale, stage)
}

/// Improves estimates of the sources by what their directions say.
pub(super) fn refine(
    mixture: &[Vec<f32>],
    mics: &[Vec<f32>],
    guide: &Sources,
    scale: Scale,
    stage: &Stage,
) -> Result<(Vec<Sources>, Vec<f64>)> {
    let length = mixture[0].len();
    let usable = WINDOWS.iter().filter(|&&window| scale.stft(window).frames(length) >= LEAST_FRAMES * guide.len() / 2);
    let windows = &WINDOWS[..usable.count().max(1)];
    let mut means = vec![vec![vec![0.0; length]; guide.len()]; mics.len()];
    for &window in windows {
        let stft = scale.stft(window);
        let fit = |(band, guide): (Band, Tile)| guided(band, shares(&guide), mics);
        let images = Band::start(stft.analyse(mixture)).into_par_iter().zip(stft.analyse(guide).0).map(fit).collect();
        for (mean, images) in means.iter_mut().zip(by_mic(images)) {
            for (mean, samples) in mean.iter_mut().zip(stft.synthesise(&images, length)) {
                mean.iter_mut().zip(samples).for_each(|(mean, sample)| *mean += sample / windows.len() as f32);
            }
        }
        stage.advance()?;
    }
    Ok((means, windows.to_vec()))
}

/// The sources at each microphone, where `below` has them in lower bins. Each frame's prior is their shares there.
pub(super) fn follow(bands: Vec<Band>, below: &Tiles, mics: &[Vec<f32>]) -> Vec<Tiles> {
    let sums: Vec<Vec<f32>> = below.0.par_iter().map(|tile| over_bins(&shares(tile), tile.bins)).collect();
    let start = mean_shares(&sums, 1e-6);
    by_mic(bands.into_par_iter().map(|band| guided(band, start.clone(), mics)).collect())
}

fn blind(bands: Vec<Band>, sources: usize, random: &mut Random, stage: &Stage) -> Result<Vec<Angular>> {
    let start: Vec<Lanes> = (0..sources * bands[0].frames()).map(|_| Lanes::splat(random.uniform().powi(4))).collect();
    let period = bands.len().div_ceil(POOLED);
    let fit = |(index, band): (usize, Band)| {
        let (mut band, mut prior) = (Angular::new(band, start.clone()), vec![Lanes::splat(1.0); start.len()]);
        for _ in 0..BLIND {
            band.step(&prior);
            band.mean_shares(&mut prior);
        }
        if index % period == 0 { stage.advance().map(|()| band) } else { Ok(band) }
    };
    bands.into_par_iter().enumerate().map(fit).collect()
}

/// A step in which each point's prior is the sources' mean share in its frame, over `reach` bands on either side.
fn pool(bands: &mut [Angular], reach: usize) {
    let sums: Vec<Vec<f32>> = bands.par_iter().map(|band| over_bins(&band.shares, band.bins())).collect();
    bands.par_iter_mut().enumerate().for_each(|(index, band)| {
        band.step(&mean_shares(&sums[index.saturating_sub(reach)..sums.len().min(index + reach + 1)], DOUBT / 3.0));
    });
}

/// Fits a band from these shares, with their roots as the prior. Returns the sources at each microphone.
fn guided(band: Band, shares: Vec<Lanes>, mics: &[Vec<f32>]) -> Vec<Tile> {
    let mut prior = shares.clone();
    vectorised!(simd => {
        for prior in &mut prior {
            prior.store(prior.load(simd).sqrt() + DOUBT);
        }
    });
    let mut band = Angular::new(band, shares);
    (0..GUIDED).for_each(|_| band.step(&prior));
    mics.iter().map(|mic| band.filter(mic)).collect()
}

fn by_mic(by_band: Vec<Vec<Tile>>) -> Vec<Tiles> {
    let mut by_mic = vec![Tiles(Vec::new()); by_band[0].len()];
    for tiles in by_band {
        by_mic.iter_mut().zip(tiles).for_each(|(all, tile)| all.0.push(tile));
    }
    by_mic
}

/// Each source's share of the power at each point.
fn shares(sources: &Tile) -> Vec<Lanes> {
    let mut powers = sources.powers();
    vectorised!(simd => to_shares(simd, &mut powers, sources.frames, 1e-6));
    powers
}

fn over_bins(shares: &[Lanes], bins: usize) -> Vec<f32> {
    let mut sums = vec![0.0; shares.len()];
    vectorised!(simd => {
        for (sum, share) in sums.iter_mut().zip(shares) {
            *sum = share.first(simd, bins).reduce_sum();
        }
    });
    sums
}

/// The mean over the bins of some bands, raised by `least`, for every bin of another.
fn mean_shares(sums: &[Vec<f32>], least: f32) -> Vec<Lanes> {
    let mut means = vec![least; sums[0].len()];
    for of_band in sums {
        means.iter_mut().zip(of_band).for_each(|(mean, sum)| *mean += sum / (LANES * sums.len()) as f32);
    }
    means.into_iter().map(Lanes::splat).collect()
}
