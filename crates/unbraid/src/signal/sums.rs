//! Sums over samples, in `f64`.

/// The sum of `term(x, y)` over two equally long signals. Eight running sums let the compiler use vectors.
pub(crate) fn sum_over(xs: &[f32], ys: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    let mut sums = [0.0; 8];
    let ((x_runs, x_rest), (y_runs, y_rest)) = (xs.as_chunks::<8>(), ys.as_chunks::<8>());
    crate::simd::vectorised!(_simd => {
        for (x, y) in x_runs.iter().zip(y_runs) {
            for i in 0..8 {
                sums[i] += term(x[i].into(), y[i].into());
            }
        }
    });
    sums.iter().sum::<f64>() + x_rest.iter().zip(y_rest).map(|(&x, &y)| term(x.into(), y.into())).sum::<f64>()
}

/// The sum of squares.
pub(crate) fn energy(samples: &[f32]) -> f64 {
    sum_over(samples, samples, |x, _| x * x)
}

/// Whether none is NaN or infinite.
pub(crate) fn all_finite(values: &[f32]) -> bool {
    // The bits of a magnitude sort as it does, with the infinity and NaN last.
    let peak = crate::simd::vectorised!(_simd => values.iter().fold(0, |peak, value| peak.max(value.abs().to_bits())));
    f32::from_bits(peak).is_finite()
}
