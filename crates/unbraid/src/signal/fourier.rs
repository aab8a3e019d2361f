//! The Fourier transform of a real frame, and its inverse. Neither is scaled.
//!
//! A frame of N samples is transformed as N/2 complex ones, and that spectrum Z is untangled. realfft does the same, but
//! its untangling has no vectors and takes as long as the transform.

use std::f64::consts::TAU;
use std::sync::Arc;

use bytemuck::cast_slice_mut;
use fearless_simd::{f64x8, prelude::*, u64x8};
use fearless_simd_macros::simd;
use num_complex::{Complex32, Complex64};
use rustfft::{Fft, FftPlanner};

use crate::simd::{LANES, Lanes, Vector, vectorised};

/// The complex numbers in a vector.
const BINS: usize = LANES / 2;

#[derive(Clone)]
pub(crate) struct Fourier {
    forward: Arc<dyn Fft<f32>>,
    inverse: Arc<dyn Fft<f32>>,
    /// For each vector of bins up to N/4: its first bin, and `t = -i exp(-2 pi i k / N)` as the pairs `(re, re)` and
    /// `(-im, im)`. The last vector overlaps the others. A frame that is odd or tiny has none, and is not halved.
    twiddles: Vec<(usize, [Lanes; 2])>,
    size: usize,
}

impl Fourier {
    pub fn new(size: usize) -> Self {
        let last = (size / 4 + 1).checked_sub(BINS).filter(|_| size.is_multiple_of(2));
        let twiddle = |first: usize| {
            let t: [_; BINS] = std::array::from_fn(|k| Complex64::cis(-TAU * (first + k) as f64 / size as f64));
            let signed = |lane: usize| [1.0, -1.0][lane % 2] * t[lane / 2].re as f32;
            (first, [Lanes::from_fn(|lane| t[lane / 2].im as f32), Lanes::from_fn(signed)])
        };
        let (mut planner, length) = (FftPlanner::new(), if last.is_some() { size / 2 } else { size });
        Self {
            forward: planner.plan_fft_forward(length),
            inverse: planner.plan_fft_inverse(length),
            twiddles: (0..last.unwrap_or(0)).step_by(BINS).chain(last).map(twiddle).collect(),
            size,
        }
    }

    /// The spectrum of some samples with zeros after them.
    pub fn spectrum(&self, samples: &[f32]) -> Vec<Complex32> {
        let (mut frame, mut spectrum) = (vec![0.0; self.size], vec![Complex32::ZERO; self.size / 2 + 1]);
        frame[..samples.len()].copy_from_slice(samples);
        self.forward(&mut frame, &mut spectrum, &mut self.scratch());
        spectrum
    }

    /// N times the frame of the lowest bins, with zeros above them.
    pub fn frame(&self, mut spectrum: Vec<Complex32>) -> Vec<f32> {
        let mut frame = vec![0.0; self.size];
        spectrum.resize(self.size / 2 + 1, Complex32::ZERO);
        self.inverse(&mut spectrum, &mut frame, &mut self.scratch());
        frame
    }

    /// Working memory for either direction.
    pub fn scratch(&self) -> Vec<Complex32> {
        let needed = |fft: &Arc<dyn Fft<f32>>| match self.twiddles[..] {
            [] => fft.len() + fft.get_inplace_scratch_len(),
            _ => fft.get_outofplace_scratch_len(),
        };
        vec![Complex32::ZERO; needed(&self.forward).max(needed(&self.inverse))]
    }

    /// Writes the `N/2 + 1` bins of a frame, which it spoils.
    pub fn forward(&self, frame: &mut [f32], spectrum: &mut [Complex32], scratch: &mut [Complex32]) {
        let length = self.forward.len();
        if self.twiddles.is_empty() {
            let (all, scratch) = scratch.split_at_mut(length);
            all.iter_mut().zip(&*frame).for_each(|(to, sample)| *to = sample.into());
            self.forward.process_with_scratch(all, scratch);
            spectrum.copy_from_slice(&all[..spectrum.len()]);
            return clear_edges(spectrum, frame.len());
        }
        self.forward.process_outofplace_with_scratch(cast_slice_mut(frame), &mut spectrum[..length], scratch);
        spectrum[length] = spectrum[0];
        vectorised!(simd => self.untangle(simd, cast_slice_mut(spectrum), [0.5, 0.5]));
    }

    /// Writes N times the frame of a spectrum, which it spoils.
    pub fn inverse(&self, spectrum: &mut [Complex32], frame: &mut [f32], scratch: &mut [Complex32]) {
        let length = self.inverse.len();
        clear_edges(spectrum, frame.len());
        if self.twiddles.is_empty() {
            let (all, scratch) = scratch.split_at_mut(length);
            all.iter_mut().rev().zip(&spectrum[1..]).for_each(|(to, bin)| *to = bin.conj());
            all[..spectrum.len()].copy_from_slice(spectrum);
            self.inverse.process_with_scratch(all, scratch);
            return frame.iter_mut().zip(all).for_each(|(to, sample)| *to = sample.re);
        }
        vectorised!(simd => self.untangle(simd, cast_slice_mut(spectrum), [1.0, -1.0]));
        self.inverse.process_outofplace_with_scratch(&mut spectrum[..length], cast_slice_mut(frame), scratch);
    }

    /// With `a = Z_k` and `b = conj Z_(N/2 - k)`, replaces a and b by `(a + b) / 2 ± t (a - b) / 2`. The `gains` belong to
    /// the real and to the imaginary part of t, and the first to `a + b` too: without the halves and with `conj t`, the
    /// step undoes itself.
    #[simd]
    fn untangle<S: Simd>(&self, simd: S, z: &mut [f32], gains: [f32; 2]) {
        let (last, others) = self.twiddles.split_last().expect("the frame is halved");
        let middle = untangled(simd, z, last, gains);
        for twiddle in others {
            store(untangled(simd, z, twiddle, gains), z, twiddle.0);
        }
        store(middle, z, last.0);
    }
}

/// Makes real the bins that are so for any real frame.
fn clear_edges(spectrum: &mut [Complex32], size: usize) {
    spectrum[0].im = 0.0;
    if size.is_multiple_of(2) {
        spectrum[size / 2].im = 0.0;
    }
}

/// A vector of bins, and its mirror image.
#[inline(always)]
fn untangled<S: Simd>(simd: S, z: &[f32], (first, t): &(usize, [Lanes; 2]), gains: [f32; 2]) -> [Vector<S>; 2] {
    let a = Vector::from_slice(simd, &z[2 * first..][..LANES]);
    let b = mirrored(Vector::from_slice(simd, &z[z.len() - 2 * first - LANES..][..LANES]));
    let (sum, difference) = ((a + b) * gains[0], a - b);
    let bits: u64x8<S> = difference.bitcast();
    let swapped: Vector<S> = ((bits << 32) | (bits >> 32)).bitcast();
    let turned = (difference * gains[0]).mul_add(t[0].load(simd), swapped * gains[1] * t[1].load(simd));
    [sum + turned, mirrored(sum - turned)]
}

/// The conjugates, in reverse order.
#[inline(always)]
fn mirrored<S: Simd>(bins: Vector<S>) -> Vector<S> {
    let (pairs, signs): (f64x8<S>, _) = (bins.bitcast(), [[1.0, -1.0]; BINS]);
    pairs.reverse().bitcast::<Vector<S>>() * Vector::from_slice(bins.token(), signs.as_flattened())
}

#[inline(always)]
fn store<S: Simd>([low, high]: [Vector<S>; 2], z: &mut [f32], first: usize) {
    let mirror = z.len() - 2 * first - LANES;
    low.store_slice(&mut z[2 * first..][..LANES]);
    high.store_slice(&mut z[mirror..][..LANES]);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    #[test]
    fn both_directions_equal_the_formula_at_every_small_size() {
        let mut random = Random::new(2);
        for size in (2..140).chain([250, 1024]) {
            let (fourier, samples) = (Fourier::new(size), Vec::from_iter((0..size).map(|_| random.uniform() - 0.5)));
            let mut spectrum = fourier.spectrum(&samples);
            for (k, found) in spectrum.iter().enumerate() {
                let term = |n: usize| Complex64::from_polar(samples[n].into(), -TAU * (k * n) as f64 / size as f64);
                let wanted: Complex64 = (0..size).map(term).sum();
                assert!((Complex64::new(found.re.into(), found.im.into()) - wanted).norm() < 1e-5, "bin {k} of {size}");
            }
            spectrum[0].im = 3.0;
            let frame = fourier.frame(spectrum);
            assert!(frame.iter().zip(&samples).all(|(found, x)| (found / size as f32 - x).abs() < 1e-6), "{size}");
        }
    }
}
