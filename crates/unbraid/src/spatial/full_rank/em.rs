//! Multichannel NMF by expectation-maximisation (Ozerov and Févotte 2010).

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::{Field, FullRank, Want};
use crate::Result;
use crate::context::Stage;
use crate::factor::rule::FLOOR;
use crate::random::Random;
use crate::signal::Tile;
use crate::simd::{
    Cholesky, Complex, ComplexLanes, Lanes, MAX_CHANNELS, Matrix, Vector, Wide, sum_in_order, vectorised,
};
use crate::spatial::variances::Terms;
use crate::spatial::{Band, Bases, Ready, Rows, Variances};

/// Injected noise is cut at random places from a store of this many vectors, since drawing it would take most of the time.
const STORE: usize = 4096;

/// `x = A s + noise`, so that `G_n = a_n a_n^H`.
#[derive(Clone)]
pub(crate) struct Em {
    pub model: FullRank,
    /// For each band, the columns of A with unit norm, in the order (source, microphone).
    pub mixing: Vec<Vec<ComplexLanes>>,
    /// Complex Gaussian noise of unit variance to inject, if that is wanted.
    noise: Vec<ComplexLanes>,
}

impl Em {
    pub fn new(
        bands: Vec<Band>,
        mixing: Vec<Vec<ComplexLanes>>,
        (variances, bases): (Variances, Vec<Bases>),
        injection: Option<&mut Random>,
    ) -> Self {
        let fields = bands.iter().zip(&mixing).map(|(band, mixing)| Field::along(band, mixing, 0.0));
        let locals = bases.into_iter().zip(fields).collect();
        let noise = injection.map(|random| random.complex(STORE + bands[0].frames())).unwrap_or_default();
        Self { model: FullRank { bands, locals, variances }, mixing, noise }
    }

    /// One iteration, at a noise level that is the share `progress` of the way from 20 dB below each bin's power to its floor.
    /// A moves little while the noise is weak, hence that annealing. Only a fixed level keeps the cost from rising.
    pub fn iterate(&mut self, progress: f32, random: &mut Random, stage: &Stage) -> Result<()> {
        let FullRank { bands, locals, variances } = &mut self.model;
        let (channels, size) = (bands[0].channels(), variances.sources() * bands[0].frames());
        let mut cuts = || (0..channels).map(|_| (random.uniform() * STORE as f32) as usize).collect::<Vec<_>>();
        let mut locals: Vec<_> = locals.iter_mut().zip(&mut self.mixing).map(|local| (local, cuts())).collect();
        // The sums for h, then `sum_f b / b'` for each basis.
        let (for_activations, rank) = (variances.activation_sums(), variances.ranks.iter().sum::<usize>());
        let sums = sum_in_order(
            bands,
            &mut locals,
            8 * size,
            for_activations + rank,
            Rows::default,
            |rows, band, local, sums| {
                let ((((bases, field), mixing), cuts), Ok(())) = (local, stage.check()) else { return };
                let deviation = |lane: usize| {
                    let (start, end) =
                        ((band.level[lane] / 100.0).max(band.floor[lane]).sqrt(), band.floor[lane].sqrt());
                    band.gain() * ((1.0 - progress) * start + progress * end)
                };
                let deviation = Lanes::from_fn(deviation);
                (field.noise, field.floor) = (Lanes::from_fn(|lane| deviation[lane].powi(2)), Lanes::default());
                let noisy = (!self.noise.is_empty()).then(|| inject(&band.outputs, &self.noise, cuts, &deviation));

                let [scales, upper, lower] = rows.take([size; 3]);
                variances.model(bases, scales);
                let norms =
                    update_mixing(field, noisy.as_ref().unwrap_or(&band.outputs), scales, [upper, lower], mixing);
                *field = Field { noise: field.noise, floor: field.floor, ..Field::along(band, mixing, 0.0) };
                let (terms, (sums, ratios)) =
                    (&Ready { terms: [upper, lower], first: 0, band }, sums.split_at_mut(for_activations));
                for (n, norm) in norms.iter().enumerate() {
                    let (for_bases, place) = (variances.sums_for_bases(n, bases, terms), variances.place(n));
                    let (b, ratios) = (&mut bases[place.clone()], &mut ratios[place]);
                    let weighted = vectorised!(simd => update_bases(simd, band, b, &for_bases, ratios));
                    terms.for_activations(n, &weighted, &[], variances.sums_of(n, sums));
                    variances.rescale(n, bases, norm);
                }
            },
        );
        stage.check().map(|()| update_activations(variances, &sums, Band::all_bins(bands)))
    }
}

fn inject(x: &Tile, noise: &[ComplexLanes], cuts: &[usize], deviation: &Lanes) -> Tile {
    let mut noisy = x.clone();
    vectorised!(simd => {
        for (channel, &cut) in cuts.iter().enumerate() {
            for (value, noise) in noisy.row_mut(channel).iter_mut().zip(&noise[cut..]) {
                value.store(value.load(simd).plus_scaled(noise.load(simd), deviation.load(simd)));
            }
        }
    });
    noisy
}

/// The E step, and `A = R_xs R_ss^-1`. Returns the squared norms that the columns of A were divided by.
fn update_mixing(
    field: &Field,
    x: &Tile,
    scales: &[Lanes],
    terms: [&mut [Lanes]; 2],
    mixing: &mut [ComplexLanes],
) -> Vec<Lanes> {
    let (sources, [upper, lower]) = (field.sources(), terms);
    let mut norms = vec![Lanes::default(); sources];
    for half in 0..2 {
        let [mut wide, mut cross, mut second] =
            [mixing.len(), mixing.len(), sources * sources].map(|length| vec![ComplexLanes::<f64>::default(); length]);
        vectorised!(simd => wide.iter_mut().zip(&*mixing).for_each(|(wide, entry)| wide.store(entry.half(simd, half))));
        let want = Want::Expectation { mixing: &wide, terms: [upper, lower], cross: &mut cross, second: &mut second };
        field.scan(x, scales, half, want);
        vectorised!(simd => solve(simd, half, &cross, &second, mixing, &mut norms));
    }
    norms
}

#[simd]
fn solve<S: Simd>(
    simd: S,
    half: usize,
    cross: &[ComplexLanes<f64>],
    second: &[ComplexLanes<f64>],
    mixing: &mut [ComplexLanes],
    norms: &mut [Lanes],
) {
    let (sources, m) = (norms.len(), mixing.len() / norms.len());
    let factor = Cholesky::new(Matrix::<S, MAX_CHANNELS, f64>::load(simd, sources, second));
    let mut rows = vec![[Complex::splat(simd, 0.0); MAX_CHANNELS]; m];
    for (i, row) in rows.iter_mut().enumerate() {
        for n in 0..sources {
            row[n] = cross[n * m + i].load(simd);
        }
        *row = factor.backward(factor.forward(*row));
    }
    for n in 0..sources {
        let mut norm = Wide::splat(simd, 0.0);
        for row in &rows {
            norm += row[n].power();
        }
        // A silent bin keeps its direction.
        let heard = norm.simd_gt(1e-20);
        for (entry, row) in mixing[n * m..].iter_mut().zip(&rows) {
            entry.set_half(half, row[n].conj().scaled(norm.sqrt().recip()).or(entry.half(simd, half), heard));
        }
        norms[n].set_half(half, norm);
    }
}

/// `b' = b (1 + b mean_t h ζ)`, with `ζ = |q|² - Ψ`. Adds `b / b'` to `ratios`, and returns `b² / b'`.
#[simd]
fn update_bases<S: Simd>(
    simd: S,
    band: &Band,
    bases: &mut [Lanes],
    sums: &[[Lanes; 2]],
    ratios: &mut [Lanes],
) -> Bases {
    let mut weighted = bases.to_vec();
    for (k, [upper, lower]) in sums.iter().enumerate() {
        let step = bases[k].load(simd) / band.frames() as f32;
        let growth = posterior(step * upper.load(simd), Vector::splat(simd, 1.0), step * lower.load(simd));
        weighted[k].store(bases[k].load(simd) / growth);
        bases[k].store(bases[k].load(simd) * growth);
        ratios[k].add_product(Lanes::<f32>::of(growth.recip()).first(simd, band.bins()), 1.0);
    }
    weighted
}

/// `h' = h mean_f (b / b') (1 + b h ζ)`
fn update_activations(variances: &mut Variances, sums: &[Lanes], bins: usize) {
    let (sums, ratios) = sums.split_at(variances.activation_sums());
    let mut sums = sums.as_chunks::<2>().0.iter();
    for n in 0..variances.sources() {
        let ratios: Vec<f32> = ratios[variances.place(n)].iter().map(|ratio| ratio.iter().sum()).collect();
        vectorised!(simd => {
            for ((h, &ratio), [upper, lower]) in variances.activations[n].iter_mut().zip(ratios.iter().cycle()).zip(&mut sums) {
                let old = h.load(simd);
                let growth = posterior(old * upper.load(simd), Vector::splat(simd, ratio), old * lower.load(simd));
                h.store((old * growth / bins as f32).max(FLOOR));
            }
        });
    }
}

/// A posterior power: that of the mean, and a prior variance less what the data explains, which rounding must not wipe out.
#[inline(always)]
fn posterior<S: Simd>(mean: Vector<S>, prior: Vector<S>, explained: Vector<S>) -> Vector<S> {
    mean + (prior - explained).max(prior * f32::EPSILON)
}
