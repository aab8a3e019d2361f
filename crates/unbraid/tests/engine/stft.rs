//! The short-time Fourier transform.

use std::f64::consts::TAU;

use num_complex::Complex64;
use unbraid::{Context, Error, Stft, WindowShape};

use crate::scenes::Noise;

#[test]
fn it_equals_the_literal_transform() {
    let samples = Noise(1).array((2, 150));
    for (size, hop, shape, terms) in [
        (64, 16, WindowShape::Hann, [0.5, 0.5, 0.0]),
        (45, 7, WindowShape::Hamming, [0.54, 0.46, 0.0]),
        (100, 50, WindowShape::Blackman, [0.42, 0.5, 0.08]),
    ] {
        for ((channel, f, t), found) in
            Stft::new(size, hop, shape).unwrap().forward(samples.view(), &Context::default()).unwrap().indexed_iter()
        {
            let term = |n: usize| {
                let phase = TAU * n as f64 / size as f64;
                let sample = samples.get((channel, (t * hop + n).wrapping_sub(size / 2))).copied().unwrap_or(0.0);
                let window = terms[0] - terms[1] * phase.cos() + terms[2] * (2.0 * phase).cos();
                Complex64::cis(-phase * f as f64) * window * f64::from(sample)
            };
            let wanted: Complex64 = (0..size).map(term).sum();
            assert!((Complex64::new(found.re.into(), found.im.into()) - wanted).norm() < 1e-5);
        }
    }
}

#[test]
fn it_reconstructs_every_sample_at_any_size_hop_and_length() {
    let mut noise = Noise(2);
    for case in 0..300 {
        let size = 2f64.powf(noise.between(1.0, 11.0)) as usize;
        let hop = ((size as f64 * noise.between(0.05, 0.6)) as usize).clamp(1, size / 2);
        let length = 2f64.powf(noise.between(0.0, 14.0)) as usize;
        let shape = [WindowShape::Hann, WindowShape::Hamming, WindowShape::Blackman][case % 3];
        let (stft, samples) = (Stft::new(size, hop, shape).unwrap(), noise.array((1 + case % 2, length)));
        let back = stft
            .inverse(stft.forward(samples.view(), &Context::default()).unwrap().view(), length, &Context::default())
            .unwrap();
        assert!((back - samples).iter().all(|error| error.abs() < 2e-6), "size {size}, hop {hop}, length {length}");
    }
}

#[test]
fn durations_round_to_the_nearest_fast_size() {
    let sizes =
        [(256.0, 16_000), (256.0, 48_000), (256.0, 44_100), (0.0, 8000)].map(|(ms, rate)| Stft::fast_size(ms, rate));
    assert_eq!(sizes, [4096, 12_288, 11_520, 4]);
}

#[test]
fn impossible_settings_and_shapes_are_errors() {
    for (size, hop) in [(0, 0), (1, 1), (64, 0), (64, 33), (usize::MAX, 1)] {
        assert!(Stft::new(size, hop, WindowShape::Hann).is_err());
    }
    let stft = Stft::new(64, 16, WindowShape::Hann).unwrap();
    let spectrogram = stft.forward(Noise(1).array((1, 100)).view(), &Context::default()).unwrap();
    assert_eq!(
        stft.inverse(spectrogram.view(), 200, &Context::default()).unwrap_err().to_string(),
        "the length is 200, but must be from 1 to 128"
    );
    assert!(stft.inverse(spectrogram.slice(unbraid::ndarray::s![..0, .., ..]), 100, &Context::default()).is_err());
}

#[test]
fn either_layout_gives_the_same_signal_and_a_nan_is_refused() {
    let (stft, context) = (Stft::new(64, 16, WindowShape::Hann).unwrap(), &Context::default());
    let mut samples = Noise(3).array((2, 9000));
    let mut x = stft.forward(samples.view(), context).unwrap();
    assert_eq!(stft.inverse(x.as_standard_layout().view(), 9000, context), stft.inverse(x.view(), 9000, context));
    (samples[(1, 8999)], x[(1, 7, 300)].im) = (f32::NAN, f32::INFINITY);
    assert_eq!(stft.forward(samples.view(), context), Err(Error::Samples));
    assert_eq!(stft.inverse(x.view(), 9000, context), Err(Error::Spectrogram));
}
