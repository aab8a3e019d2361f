//! Correlations at lags below [`TAPS`], summed over blocks that stay in the cache.

use ndarray::{Array2, Axis};
use num_complex::Complex64;
use rayon::prelude::*;
use realfft::RealFftPlanner;

use super::TAPS;
use crate::signal::energy;
use crate::{Context, Input, Result, Shape};

/// The size of the transform. Each block of a reference meets the same block of a signal and [`TAPS`] samples more.
const SIZE: usize = 4096;
const BLOCK: usize = SIZE - TAPS;
/// The blocks are summed in this many fixed groups, so that threads cannot change the result.
const GROUPS: usize = 8;

/// `corr(x, y)[d] = sum_n x[n] y[n + d]` of each reference x with each reference and each signal y.
pub(super) struct Correlations {
    /// In the order (x, y, d), with the references first among y.
    lags: Vec<f64>,
    references: usize,
    /// The energy of each reference and then of each signal.
    energies: Vec<f64>,
}

impl Correlations {
    /// The channels of the first `truth` inputs are the references, and those of the others the signals. All have one shape.
    pub fn measure(inputs: &[&dyn Input], truth: usize, context: &Context) -> Result<Self> {
        let Shape { channels, samples: length, .. } = inputs[0].shape();
        let (references, all) = (truth * channels, inputs.len() * channels);
        let mut planner = RealFftPlanner::<f64>::new();
        let (forward, inverse) = (planner.plan_fft_forward(SIZE), planner.plan_fft_inverse(SIZE));
        let starts: Vec<usize> = (0..length).step_by(BLOCK).collect();
        let (bins, stage) = (forward.complex_len(), context.stage("scoring", starts.len(), 0.0..0.9));

        let of_group = |starts: &[usize]| {
            let (mut frame, mut scratch) = (forward.make_input_vec(), forward.make_scratch_vec());
            let mut transform = |samples: &[f32], spectrum: &mut [Complex64]| {
                frame.iter_mut().zip(samples).for_each(|(to, &from)| *to = from.into());
                frame[samples.len()..].fill(0.0);
                forward.process_with_scratch(&mut frame, spectrum, &mut scratch).expect("the buffers fit the plan");
            };
            let (mut x, mut ys) = (forward.make_output_vec(), vec![Complex64::ZERO; all * bins]);
            let (mut sums, mut energies) = (vec![Complex64::ZERO; references * ys.len()], vec![0.0; all]);
            let mut block = Array2::zeros((all, SIZE));
            for &start in starts {
                for (input, rows) in inputs.iter().zip(block.axis_chunks_iter_mut(Axis(0), channels)) {
                    input.fill_padded(start as i64, rows)?;
                }
                let rows = block.as_slice().expect("standard layout").as_chunks::<SIZE>().0.iter();
                for ((samples, y), sum) in rows.clone().zip(ys.chunks_exact_mut(bins)).zip(&mut energies) {
                    *sum += energy(&samples[..BLOCK]);
                    transform(samples, y);
                }
                for (reference, sums) in rows.zip(sums.chunks_exact_mut(ys.len())) {
                    transform(&reference[..BLOCK], &mut x);
                    crate::simd::vectorised!(_simd => {
                        for (sums, y) in sums.chunks_exact_mut(bins).zip(ys.chunks_exact(bins)) {
                            for ((sum, x), y) in sums.iter_mut().zip(&x).zip(y) {
                                *sum += x.conj() * y;
                            }
                        }
                    });
                }
                stage.advance()?;
            }
            Ok((sums, energies))
        };
        let groups: Vec<_> = starts.par_chunks(starts.len().div_ceil(GROUPS)).map(of_group).collect::<Result<_>>()?;

        let of_pair = |pair: usize| {
            let (mut spectrum, mut lags) = (inverse.make_input_vec(), inverse.make_output_vec());
            for (group, _) in &groups {
                spectrum.iter_mut().zip(&group[pair * bins..]).for_each(|(sum, term)| *sum += term / SIZE as f64);
            }
            // The edge bins are real, unless a signal is not finite. Its energy tells that.
            let _ = inverse.process(&mut spectrum, &mut lags);
            lags.into_iter().take(TAPS)
        };
        Ok(Self {
            lags: (0..references * all).into_par_iter().flat_map_iter(of_pair).collect(),
            references,
            energies: (0..all).map(|row| groups.iter().map(|(_, energies)| energies[row]).sum()).collect(),
        })
    }

    /// The energy of each reference, and that of each signal.
    pub fn energies(&self) -> (&[f64], &[f64]) {
        self.energies.split_at(self.references)
    }

    /// `corr(reference i, reference j)[lag]`, for lags of either sign.
    pub fn among(&self, i: usize, j: usize, lag: isize) -> f64 {
        if lag >= 0 { self.pair(i, j)[lag.unsigned_abs()] } else { self.pair(j, i)[lag.unsigned_abs()] }
    }

    /// `corr(reference, signal)`
    pub fn with_signal(&self, reference: usize, signal: usize) -> &[f64] {
        self.pair(reference, self.references + signal)
    }

    fn pair(&self, x: usize, y: usize) -> &[f64] {
        &self.lags[(x * self.energies.len() + y) * TAPS..][..TAPS]
    }
}
