//! Synthetic sources and rooms.

use std::f64::consts::TAU;

use realfft::RealFftPlanner;
use unbraid::ndarray::{Array, Array2, Array3, Axis, Dimension, ShapeBuilder, Zip};
use unbraid::{Audio, Complex32, Context};

/// Uniform on [-0.5, 0.5): `noise` in `bench/references.py`.
pub struct Noise(pub u64);

impl Noise {
    pub fn next(&mut self) -> f32 {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 48) as f32 / 65536.0 - 0.5
    }

    pub fn between(&mut self, low: f64, high: f64) -> f64 {
        low + (high - low) * (f64::from(self.next()) + 0.5)
    }

    pub fn array<D: Dimension>(&mut self, shape: impl ShapeBuilder<Dim = D>) -> Array<f32, D> {
        Array::from_shape_simple_fn(shape, || self.next())
    }
}

pub fn complex_noise(shape: (usize, usize, usize)) -> Array3<Complex32> {
    Zip::from(&Noise(1).array(shape)).and(&Noise(2).array(shape)).map_collect(|&re, &im| Complex32::new(re, im))
}

/// Syllables of gliding pitch with breath noise, and gaps between them.
pub fn voice(seed: u64, length: usize, rate: u32) -> Vec<f32> {
    let (mut noise, rate) = (Noise(seed * 7919 + 1), f64::from(rate));
    let mut samples = Vec::new();
    while samples.len() < length {
        let (count, pitch, glide) =
            (rate * noise.between(0.08, 0.3), noise.between(90.0, 260.0), noise.between(-0.2, 0.2));
        let (level, mut phase, mut smooth) = (noise.between(0.2, 1.0), 0.0, 0.0);
        for n in 0..count as usize {
            let progress = n as f64 / count;
            phase = (phase + pitch * (1.0 + glide * progress) / rate) % 1.0;
            smooth += 0.5 * (phase - 0.5 - smooth);
            samples.push((level * (progress * TAU / 2.0).sin() * (smooth + 0.2 * f64::from(noise.next()))) as f32);
        }
        samples.resize(samples.len() + (rate * noise.between(0.0, 0.2)) as usize, 0.0);
    }
    samples.truncate(length);
    samples
}

pub fn voices(count: usize, seconds: f64, rate: u32) -> Vec<Vec<f32>> {
    (0..count as u64).map(|seed| voice(seed, (seconds * f64::from(rate)) as usize, rate)).collect()
}

fn convolve(signal: &[f32], filter: &[f32]) -> Vec<f32> {
    let (size, mut planner) = ((signal.len() + filter.len()).next_power_of_two(), RealFftPlanner::<f32>::new());
    let [a, b] = [signal, filter].map(|samples| {
        let (mut padded, mut spectrum) = (samples.to_vec(), vec![Complex32::ZERO; size / 2 + 1]);
        padded.resize(size, 0.0);
        planner.plan_fft_forward(size).process(&mut padded, &mut spectrum).unwrap();
        spectrum
    });
    let mut product: Vec<_> = a.iter().zip(b).map(|(a, b)| a * b / size as f32).collect();
    let mut result = vec![0.0; size];
    planner.plan_fft_inverse(size).process(&mut product, &mut result).unwrap();
    result[..signal.len()].to_vec()
}

/// Voices on a circle around a ring of microphones, in a room with decaying noise for reverberation.
pub struct Scene {
    pub mix: Audio,
    /// Shape (sources, microphones, samples).
    pub images: Array3<f32>,
    /// Each source at the first microphone, with only the first 30 ms of its room response.
    pub early: Array2<f32>,
}

impl Scene {
    pub fn new(count: usize, seconds: f64, rate: u32, reverberation: f64) -> Self {
        Self::with_mics(count, count, seconds, rate, reverberation)
    }

    pub fn with_mics(sources: usize, mics: usize, seconds: f64, rate: u32, reverberation: f64) -> Self {
        Self::of(&voices(sources, seconds, rate), mics, rate, reverberation)
    }

    pub fn of(dry: &[Vec<f32>], mics: usize, rate: u32, reverberation: f64) -> Self {
        let (hertz, mut noise, count) = (f64::from(rate), Noise(11), dry.len() as f64);
        // Two microphones cannot tell front from back.
        let step = if mics == 2 && dry.len() > 2 { 0.5 / (count - 0.74) } else { 1.0 / count };
        let filter = |(source, mic): (usize, usize)| {
            let (angle, taps) =
                (TAU * ((source as f64 + 0.13) * step - mic as f64 / mics as f64), reverberation * hertz);
            let tail = |n: usize| (noise.next() as f64 * 8.0 / taps.sqrt() * 1e-3f64.powf(n as f64 / taps)) as f32;
            let mut filter: Vec<f32> = (0..taps as usize).map(tail).collect();
            filter[(hertz * 4e-4 * (1.0 - angle.cos())) as usize] += 1.0;
            filter
        };
        let filters = Array2::from_shape_fn((dry.len(), mics), filter);
        Self::through(dry, &filters, rate, noise)
    }

    /// A line of microphones so close that no phase wraps, in a nearly dry room: what the methods that go by direction
    /// need.
    pub fn compact(sources: usize, mics: usize, seconds: f64, rate: u32) -> Self {
        let mut noise = Noise(11);
        let filter = |(source, mic): (usize, usize)| {
            let delay = 20.3 + 0.8 * mic as f64 * (2.0 * source as f64 / (sources - 1) as f64 - 1.0);
            let sinc = |x: f64| (x * TAU / 2.0).sin() / (x * TAU / 2.0) * (-x * x / 100.0).exp();
            (0..60).map(|n| sinc(f64::from(n) - delay) as f32 + 0.01 * noise.next()).collect()
        };
        let filters = Array2::from_shape_fn((sources, mics), filter);
        Self::through(&voices(sources, seconds, rate), &filters, rate, noise)
    }

    /// Each source with a microphone of its own, in which the others are later, weaker by `bleed` and reverberant.
    pub fn close(dry: &[Vec<f32>], rate: u32, bleed: f32) -> Self {
        let (mut noise, taps) = (Noise(11), rate as usize / 4);
        let filter = |(source, mic): (usize, usize)| {
            let tail =
                |n: usize| noise.next() * bleed * 8.0 / (taps as f32).sqrt() * 1e-3f32.powf(n as f32 / taps as f32);
            let mut filter: Vec<f32> = (0..taps).map(tail).collect();
            filter[source.abs_diff(mic) * rate as usize / 400] += if source == mic { 1.0 } else { bleed };
            filter
        };
        let filters = Array2::from_shape_fn((dry.len(), dry.len()), filter);
        Self::through(dry, &filters, rate, noise)
    }

    fn through(dry: &[Vec<f32>], filters: &Array2<Vec<f32>>, rate: u32, mut noise: Noise) -> Self {
        let ((sources, mics), length) = (filters.dim(), dry[0].len());
        let images = filters.indexed_iter().flat_map(|((source, _), filter)| convolve(&dry[source], filter));
        let images = Array3::from_shape_vec((sources, mics, length), images.collect()).unwrap();
        let early = dry
            .iter()
            .zip(filters.column(0))
            .flat_map(|(dry, all)| convolve(dry, &all[..all.len().min(rate as usize * 3 / 100)]));
        let early = Array2::from_shape_vec((sources, length), early.collect()).unwrap();
        let mix = images.sum_axis(Axis(0)) + noise.array((mics, length)) * 1e-3;
        Self { mix: Audio::new(mix, rate).unwrap(), images, early }
    }

    /// The least SDR improvement of any source, for mono estimates of what `mic` heard.
    pub fn worst_gain(&self, estimates: &[Audio], mic: usize) -> f64 {
        let mono =
            |image: unbraid::ndarray::ArrayView2<f32>| Audio::new(image.to_owned(), self.mix.rate()).unwrap().mono(mic);
        let truth: Vec<_> = self.images.outer_iter().map(mono).collect();
        let scores =
            unbraid::score(&truth, estimates, &crate::score::beside(&self.mix.mono(mic)), &Context::default()).unwrap();
        scores.iter().map(|score| score.improvement.unwrap().sdr).fold(f64::INFINITY, f64::min)
    }
}

/// The energy of `found - wanted` relative to that of `wanted`, in decibels.
pub fn error_db(found: &Array2<f32>, wanted: &Array2<f32>) -> f64 {
    let energy = |samples: &Array2<f32>| samples.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>();
    10.0 * (energy(&(found - wanted)) / energy(wanted)).log10()
}
