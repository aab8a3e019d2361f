//! Directional clustering (Araki, Sawada, Mukai and Makino 2007): each point of the spectrogram goes to one source.
//!
//! A point's feature is `o[m] = (|x_m| / ||x||) exp(i arg(x_m conj x_1) / κ_f)`. With `κ_f = 4 f d / c` for microphones d
//! apart, that is the same at all frequencies for one direction, until the phase wraps at `κ = 2`.

use ndarray::{Array1, Array2, ArrayView1, Axis};
use num_complex::Complex32;
use rayon::prelude::*;

use super::Band;
use crate::random::Random;
use crate::signal::{Fourier, Tile, Tiles};
use crate::simd::{ComplexLanes, LANES, MAX_CHANNELS};
use crate::{Context, Result};

/// The centroids are fitted to at most so many points, evenly spread.
const MOST_POINTS: usize = 16_384;
const RUNS: usize = 5;
const MOST_PASSES: usize = 50;
/// A point below this share of its bin's mean power is not trained on.
const QUIET: f32 = 1e-3;

type Feature = [Complex32; MAX_CHANNELS];

/// A source for each point, and the direction that each source's centroid implies.
pub(crate) struct Clusters {
    /// For each band and frame, the source of each bin.
    pub owners: Vec<Vec<[u8; LANES]>>,
    /// For each band, unit vectors in the order (source, microphone).
    pub vectors: Vec<Vec<ComplexLanes>>,
    /// The k-means error after each pass of the best run.
    pub errors: Vec<f64>,
}

impl Clusters {
    /// Clusters fresh bands. `κ = slope bin`, and the bins up to `lowest` are not trained on.
    pub fn find(
        bands: &[Band],
        sources: usize,
        slope: f32,
        lowest: usize,
        random: &mut Random,
        context: &Context,
    ) -> Result<Self> {
        let (m, points) = (bands[0].channels(), training_points(bands, slope, lowest));
        let mut draw = || (random.uniform() * points.nrows() as f32) as usize % points.nrows();
        let starts: Vec<Vec<usize>> = (0..RUNS).map(|_| (0..sources).map(|_| draw()).collect()).collect();
        let runs: Vec<_> = starts.par_iter().map(|start| k_means(&points, points.select(Axis(0), start))).collect();
        let last = |errors: &[f64]| errors[errors.len() - 1];
        let (centroids, errors) = runs.into_iter().min_by(|a, b| last(&a.1).total_cmp(&last(&b.1))).expect("it ran");
        let centroids: Vec<&[Complex32]> =
            centroids.as_slice().expect("standard layout").chunks(2 * m).map(bytemuck::cast_slice).collect();
        let of_band = |(index, band): (usize, &Band)| {
            context.check().map(|()| assign(band, &centroids, |lane| slope * (index * LANES + lane) as f32))
        };
        let (owners, vectors) = bands.par_iter().enumerate().map(of_band).collect::<Result<_>>()?;
        Ok(Self { owners, vectors, errors })
    }

    /// Each source's points at a microphone.
    pub fn images(&self, bands: &[Band], mic: &[f32]) -> Tiles {
        let of_band = |(band, owners): (&Band, &Vec<[u8; LANES]>)| {
            let mut images = Tile::zeros(self.vectors[0].len() / band.channels(), band.bins(), band.frames());
            for (t, lane) in ndarray::indices((band.frames(), band.bins())) {
                let heard: Complex32 =
                    mic.iter().enumerate().map(|(m, share)| band.outputs.row(m)[t].get(lane) * share).sum();
                images.row_mut(owners[t][lane].into())[t].set(lane, heard / band.gain());
            }
            images
        };
        Tiles(bands.par_iter().zip(&self.owners).map(of_band).collect())
    }
}

/// The slope of κ for the longest delay that the recording shows between the first microphone and another.
///
/// That is the outermost lag at which a cross-correlation, with every point weighted alike, reaches 0.3 of its peak.
pub(crate) fn measure_slope(bands: &[Band]) -> f32 {
    let (m, size) = (bands[0].channels(), (8 * LANES * bands.len()).next_power_of_two());
    let fourier = Fourier::new(size);
    let longest = |mic: usize| {
        let mut spectrum = vec![Complex32::ZERO; LANES * bands.len()];
        spectrum.par_chunks_mut(LANES).zip(bands).for_each(|(sums, band)| {
            for (first, other) in band.outputs.row(0).iter().zip(band.outputs.row(mic)) {
                for (lane, sum) in sums.iter_mut().enumerate().take(LANES) {
                    let (first, other) = (first.get(lane), other.get(lane));
                    *sum += other * first.conj() / (first.norm_sqr() + other.norm_sqr() + 1e-20);
                }
            }
        });
        spectrum[0] = Complex32::ZERO;
        let lags = fourier.frame(spectrum);
        let peak = lags.iter().fold(0.0, |peak: f32, value| peak.max(value.abs()));
        let high = |&lag: &usize| lags[lag].abs().max(lags[size - lag].abs()) > 0.3 * peak;
        (1..size / 8).rfind(high).unwrap_or(1)
    };
    4.0 * (1..m).map(longest).max().expect("there are two channels") as f32 / size as f32
}

fn point(band: &Band, t: usize, lane: usize) -> Feature {
    let mut x = [Complex32::ZERO; MAX_CHANNELS];
    (0..band.channels()).for_each(|m| x[m] = band.outputs.row(m)[t].get(lane));
    x
}

fn power(x: &[Complex32]) -> f32 {
    x.iter().map(Complex32::norm_sqr).sum()
}

/// Multiplies every phase after the first channel's by a factor, and scales to unit norm.
fn stretch(x: &mut [Complex32], factor: f32) {
    let (scale, first) = ((power(x) + f32::MIN_POSITIVE).sqrt().recip(), x[0].conj());
    x[0] = (x[0].norm_sqr().sqrt() * scale).into();
    for value in &mut x[1..] {
        *value = Complex32::from_polar(value.norm_sqr().sqrt() * scale, (*value * first).arg() * factor);
    }
}

/// The features to train on, as rows of real and imaginary parts. Silence gives one row of zeros.
fn training_points(bands: &[Band], slope: f32, lowest: usize) -> Array2<f32> {
    let (m, frames, bins) = (bands[0].channels(), bands[0].frames(), Band::all_bins(bands));
    let end = ((2.0 / slope).ceil() as usize).max(2).min(bins);
    let first = (lowest + 1).min(end / 2).max(1).min(end);
    let (total, mut values) = ((end - first) * frames, Vec::new());
    let count = total.min(MOST_POINTS);
    for index in (0..count).map(|index| index * total / count) {
        let (f, t) = (first + index / frames, index % frames);
        let (band, lane) = (&bands[f / LANES], f % LANES);
        let x = &mut point(band, t, lane)[..m];
        if power(x) > QUIET * m as f32 * band.level[lane] * band.gain() * band.gain() {
            stretch(x, (slope * f as f32).recip());
            values.extend_from_slice(bytemuck::cast_slice(x));
        }
    }
    values.resize(values.len().max(2 * m), 0.0);
    Array2::from_shape_vec((values.len() / (2 * m), 2 * m), values).expect("whole rows")
}

/// Lloyd's algorithm. An empty cluster moves to the worst-fitted point. Returns the centroids and each pass's error.
fn k_means(points: &Array2<f32>, mut centroids: Array2<f32>) -> (Array2<f32>, Vec<f64>) {
    let (mut labels, mut errors) = (Vec::new(), Vec::new());
    let norms = points.map_axis(Axis(1), |point| point.dot(&point));
    while errors.len() < MOST_PASSES {
        let offsets: Array1<f32> = centroids.map_axis(Axis(1), |centroid| centroid.dot(&centroid));
        let nearest = |(products, norm): (ArrayView1<f32>, &f32)| {
            let distances = products.iter().zip(&offsets).map(|(product, offset)| norm + offset - 2.0 * product);
            distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are sources")
        };
        let (found, mut distances): (Vec<usize>, Vec<f32>) =
            points.dot(&centroids.t()).rows().into_iter().zip(&norms).map(nearest).unzip();
        errors.push(distances.iter().copied().map(f64::from).sum());
        if found == labels {
            break;
        }
        labels = found;
        let members = Array2::from_shape_fn((centroids.nrows(), labels.len()), |(n, i)| f32::from(labels[i] == n));
        let counts = members.sum_axis(Axis(1));
        centroids = members.dot(points) / counts.view().insert_axis(Axis(1));
        for n in (0..counts.len()).filter(|&n| counts[n] == 0.0) {
            let worst = (0..labels.len()).max_by(|&a, &b| distances[a].total_cmp(&distances[b])).expect("points");
            centroids.row_mut(n).assign(&points.row(worst));
            distances[worst] = 0.0;
        }
    }
    (centroids.as_standard_layout().into_owned(), errors)
}

/// Gives each point to the nearest centroid, or where the phase can wrap, to the direction that is most like it.
fn assign(
    band: &Band,
    centroids: &[&[Complex32]],
    kappa: impl Fn(usize) -> f32,
) -> (Vec<[u8; LANES]>, Vec<ComplexLanes>) {
    let m = band.channels();
    let (mut owners, mut vectors) =
        (vec![[0; LANES]; band.frames()], vec![ComplexLanes::default(); centroids.len() * m]);
    for lane in 0..LANES {
        let mut directions = centroids.concat();
        for direction in directions.chunks_exact_mut(m) {
            direction[0] += 1e-10;
            stretch(direction, kappa(lane));
        }
        vectors.iter_mut().zip(&directions).for_each(|(vector, &entry)| vector.set(lane, entry));
        let regular = kappa(lane) > 0.0 && kappa(lane) < 2.0;
        for (t, owners) in owners.iter_mut().enumerate() {
            let x = &mut point(band, t, lane)[..m];
            if regular {
                stretch(x, kappa(lane).recip());
            }
            let merit = |n: usize| match regular {
                true => -x.iter().zip(centroids[n]).map(|(x, c)| (x - c).norm_sqr()).sum::<f32>(),
                false => x.iter().zip(&directions[n * m..]).map(|(x, a)| x * a.conj()).sum::<Complex32>().norm_sqr(),
            };
            let merits = (0..centroids.len()).map(merit).enumerate();
            owners[lane] = merits.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are sources").0 as u8;
        }
    }
    (owners, vectors)
}
