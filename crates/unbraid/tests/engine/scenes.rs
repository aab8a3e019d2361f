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
}

impl Scene {
    pub fn new(count: usize, seconds: f64, rate: u32, reverberation: f64) -> Self {
        let (length, hertz, mut noise) = ((seconds * f64::from(rate)) as usize, f64::from(rate), Noise(11));
        let mut images = Array3::zeros((count, count, length));
        for source in 0..count {
            let dry = voice(source as u64, length, rate);
            for mic in 0..count {
                let angle = TAU * (source as f64 + 0.13 - mic as f64) / count as f64;
                let taps = reverberation * hertz;
                let tail = |n: usize| (noise.next() as f64 * 8.0 / taps.sqrt() * 1e-3f64.powf(n as f64 / taps)) as f32;
                let mut filter: Vec<f32> = (0..taps as usize).map(tail).collect();
                filter[(hertz * 4e-4 * (1.0 - angle.cos())) as usize] += 1.0;
                images.slice_mut(unbraid::ndarray::s![source, mic, ..]).assign(&Array::from(convolve(&dry, &filter)));
            }
        }
        let mix = images.sum_axis(Axis(0)) + noise.array((count, length)) * 1e-3;
        Self { mix: Audio::new(mix, rate).unwrap(), images }
    }

    /// The least SDR improvement of any source, for mono estimates of what `mic` heard.
    pub fn worst_gain(&self, estimates: &[Audio], mic: usize) -> f64 {
        let mono =
            |image: unbraid::ndarray::ArrayView2<f32>| Audio::new(image.to_owned(), self.mix.rate()).unwrap().mono(mic);
        let truth: Vec<_> = self.images.outer_iter().map(mono).collect();
        let scores = unbraid::score(&truth, estimates, Some(&self.mix.mono(mic)), &Context::default()).unwrap();
        scores.iter().map(|score| score.improvement.unwrap().sdr).fold(f64::INFINITY, f64::min)
    }
}

/// The energy of `found - wanted` relative to that of `wanted`, in decibels.
pub fn error_db(found: &Array2<f32>, wanted: &Array2<f32>) -> f64 {
    let energy = |samples: &Array2<f32>| samples.iter().map(|&x| f64::from(x).powi(2)).sum::<f64>();
    10.0 * (energy(&(found - wanted)) / energy(wanted)).log10()
}
