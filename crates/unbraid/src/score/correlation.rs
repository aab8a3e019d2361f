//! Correlations at lags below [`TAPS`], summed over blocks that stay in the cache.

use num_complex::Complex64;
use rayon::prelude::*;
use realfft::RealFftPlanner;

use super::TAPS;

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
    /// The energy of each signal.
    pub energies: Vec<f64>,
}

impl Correlations {
    pub fn measure(references: &[&[f32]], signals: &[&[f32]]) -> Self {
        let all = [references, signals].concat();
        let mut planner = RealFftPlanner::<f64>::new();
        let (forward, inverse) = (planner.plan_fft_forward(SIZE), planner.plan_fft_inverse(SIZE));
        let starts: Vec<usize> = (0..all[0].len()).step_by(BLOCK).collect();
        let bins = forward.complex_len();

        let of_group = |starts: &[usize]| {
            let (mut frame, mut scratch) = (forward.make_input_vec(), forward.make_scratch_vec());
            let mut transform = |samples: &[f32], spectrum: &mut [Complex64], span: usize| {
                let count = span.min(samples.len());
                frame.iter_mut().zip(&samples[..count]).for_each(|(to, &from)| *to = from.into());
                frame[count..].fill(0.0);
                forward.process_with_scratch(&mut frame, spectrum, &mut scratch).expect("the buffers fit the plan");
            };
            let (mut x, mut ys) = (forward.make_output_vec(), vec![Complex64::ZERO; all.len() * bins]);
            let mut sums = vec![Complex64::ZERO; references.len() * ys.len()];
            for &start in starts {
                all.iter()
                    .zip(ys.chunks_exact_mut(bins))
                    .for_each(|(samples, y)| transform(&samples[start..], y, SIZE));
                for (reference, sums) in references.iter().zip(sums.chunks_exact_mut(ys.len())) {
                    transform(&reference[start..], &mut x, BLOCK);
                    crate::simd::vectorised!(_simd => {
                        for (sums, y) in sums.chunks_exact_mut(bins).zip(ys.chunks_exact(bins)) {
                            for ((sum, x), y) in sums.iter_mut().zip(&x).zip(y) {
                                *sum += x.conj() * y;
                            }
                        }
                    });
                }
            }
            sums
        };
        let groups: Vec<_> = starts.par_chunks(starts.len().div_ceil(GROUPS)).map(of_group).collect();

        let of_pair = |pair: usize| {
            let (mut spectrum, mut lags) = (inverse.make_input_vec(), inverse.make_output_vec());
            for group in &groups {
                spectrum.iter_mut().zip(&group[pair * bins..]).for_each(|(sum, term)| *sum += term / SIZE as f64);
            }
            inverse.process(&mut spectrum, &mut lags).expect("products of real edge bins are real");
            lags.into_iter().take(TAPS)
        };
        Self {
            lags: (0..references.len() * all.len()).into_par_iter().flat_map_iter(of_pair).collect(),
            references: references.len(),
            energies: signals.par_iter().map(|samples| crate::signal::energy(samples)).collect(),
        }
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
        &self.lags[(x * (self.references + self.energies.len()) + y) * TAPS..][..TAPS]
    }
}
