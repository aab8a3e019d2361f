//! The drift of two clocks, and their exact offset.
//!
//! A drift ε turns the phase of the cross-spectrum g in proportion to time and frequency. The estimate is the ε that
//! makes it most coherent again (Wang and Doclo 2016), which needs no knowledge of where the sources are:
//! ```text
//! coherence(ε) = sum_f |sum_t g_ft exp(2 pi i f ε t)|²
//! ```

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use num_complex::Complex32;
use rayon::prelude::*;

use super::offset::{MOST_DRIFT, PLACES};
use super::{ACOUSTIC, RATE, listen};
use crate::signal::{Clock, Fourier, Tile};
use crate::simd::{Complex, ComplexLanes, LANES, Vector, vectorised};
use crate::{Input, Result, Stft, WindowShape};

/// The seconds of one probe.
const PROBE: f64 = 40.0;
const SIZE: usize = 2048;
/// The steps of the two searches.
const STEPS: [f64; 2] = [2e-6, 1e-7];
/// A smaller drift than this cannot be told from none.
const LEAST: f64 = 1.5e-7;
/// Tracks that start together are likely to have one clock, and a source that moves looks like a small drift. So theirs
/// counts only if it raises the coherence by this factor, or adds up to so many seconds.
const BETTER: f64 = 1.1;
const SLIP: f64 = 0.01;

/// The clock from the first track's seconds to the second's, where it is about `offset` ahead at the time `centre`.
pub(super) fn refine(first: &dyn Input, second: &dyn Input, centre: f64, offset: f64) -> Result<Clock> {
    let shared = (-offset).max(0.0)..first.shape().seconds().min(second.shape().seconds() - offset);
    let length = PROBE.min(shared.end - shared.start);
    let probe = |at: f64, offset: f64| {
        Cross::of([listen(first, at - length / 2.0, length)?, listen(second, at + offset - length / 2.0, length)?])
    };
    let mut probes = vec![probe(centre, offset)?];
    let rough = best(&probes, 0.0, MOST_DRIFT, STEPS[0]);
    let offset = offset + probes[0].delay(rough);
    let room = shared.end - shared.start - length;
    for place in PLACES.iter().filter(|_| room > 2.0 * PROBE) {
        let at = shared.start + length / 2.0 + place * room;
        probes.push(probe(at, offset + rough * (at - centre))?);
    }
    let drift = best(&probes, rough, 2.0 * STEPS[0], STEPS[1]);
    let is_better = coherence(&probes, drift) > BETTER * coherence(&probes, 0.0);
    let counts = is_better || offset.abs() > ACOUSTIC || drift.abs() * room > SLIP;
    let drift = if counts && drift.abs() > LEAST { drift } else { 0.0 };
    Ok(Clock { offset: offset - drift * centre, step: 1.0 + drift })
}

fn best(probes: &[Cross], around: f64, reach: f64, step: f64) -> f64 {
    let count = (reach / step).round() as i32;
    let tried = (-count..=count)
        .into_par_iter()
        .map(|index| around + f64::from(index) * step)
        .map(|drift| (coherence(probes, drift), drift));
    tried.collect::<Vec<_>>().into_iter().max_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a step").1
}

fn coherence(probes: &[Cross], drift: f64) -> f64 {
    probes.iter().flat_map(|probe| probe.sums(drift)).map(|sum| f64::from(sum.norm_sqr())).sum()
}

/// g, with about unit size where both tracks have sound.
struct Cross(Vec<Tile>);

impl Cross {
    fn of(tracks: [Vec<f32>; 2]) -> Result<Self> {
        let mut tiles = Stft::new(SIZE, SIZE / 2, WindowShape::Hann)?.analyse(&tracks).0;
        tiles.pop();
        tiles.par_iter_mut().for_each(|tile| vectorised!(simd => cross(simd, tile)));
        Ok(Self(tiles))
    }

    /// The sum over the frames in each bin, with the drift undone about the middle one.
    fn sums(&self, drift: f64) -> impl Iterator<Item = Complex32> {
        self.0.iter().enumerate().flat_map(move |(index, tile)| {
            let turn = |frames: f64| {
                ComplexLanes::from_fn(|lane| {
                    Complex32::cis((TAU * (index * LANES + lane) as f64 * drift * frames / 2.0) as f32)
                })
            };
            let sums =
                vectorised!(simd => turned_sum(simd, &tile.values, &turn(1.0), &turn(-(tile.frames as f64) / 2.0)));
            (0..LANES).map(move |lane| sums.get(lane))
        })
    }

    /// The seconds by which the second track still lags, at the middle frame.
    fn delay(&self, drift: f64) -> f64 {
        let mut spectrum: Vec<Complex32> = self.sums(drift).collect();
        spectrum[0] = Complex32::ZERO;
        let correlation = Fourier::new(SIZE).frame(spectrum);
        let peak = (0..SIZE)
            .rev()
            .max_by(|&a, &b| correlation[a].abs().total_cmp(&correlation[b].abs()))
            .expect("there are lags");
        (((peak + SIZE / 2) % SIZE) as f64 - (SIZE / 2) as f64) / f64::from(RATE)
    }
}

#[simd]
fn cross<S: Simd>(simd: S, tile: &mut Tile) {
    let (frames, mut mean) = (tile.frames, Vector::splat(simd, 1e-12));
    for t in 0..frames {
        let product = tile.values[frames + t].load(simd) * tile.values[t].load(simd).conj();
        mean = product.power().sqrt().mul_add(1.0 / frames as f32, mean);
        tile.values[t].store(product);
    }
    tile.keep(1);
    for value in &mut tile.values {
        value.store(value.load(simd) * mean.mul_add(0.1, value.load(simd).power().sqrt()).recip());
    }
}

/// `start sum_t g_t step^t`, by Horner's rule.
#[simd]
fn turned_sum<S: Simd>(simd: S, values: &[ComplexLanes], step: &ComplexLanes, start: &ComplexLanes) -> ComplexLanes {
    let (mut sum, mut out) = (Complex::splat(simd, 0.0), ComplexLanes::default());
    for value in values.iter().rev() {
        sum = value.load(simd).plus(sum, step.load(simd));
    }
    out.store(sum * start.load(simd));
    out
}
