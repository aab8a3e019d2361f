//! The one NMF kernel: numerator and denominator sums of a multiplicative update, for any divergence.
//!
//! The public functions work on one tile: `data[t]` and `bases[k]` have the tile's bins in their lanes, and
//! `activations[run * K + k]` has a run of frames in its lanes. Lanes past the last bin or frame must be positive, and
//! have no effect on the others.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Divergence;
use crate::simd::{LANES, Lanes, Real, Vector, in_groups, roomy, transpose};

/// Working memory for the rows of U and L in one square.
pub(super) type Terms<T> = [[Lanes<T>; LANES]; 2];

/// Adds `[sum_t h_kt U_ft, sum_t h_kt L_ft]` to `sums[k]`.
#[simd]
pub(crate) fn for_bases<S: Simd, T: Real, D: Divergence>(
    simd: S,
    divergence: D,
    data: &[Lanes<T>],
    bases: &[Lanes<T>],
    activations: &[Lanes<T>],
    sums: &mut [[Lanes<T>; 2]],
) {
    let mut terms = Terms::default();
    for (data, activations) in data.chunks(T::LANES).zip(activations.chunks_exact(bases.len())) {
        square(simd, divergence, data, bases, activations, &mut terms, sums);
    }
    if D::UNIT_LOWER {
        for (k, [_, denominator]) in sums.iter_mut().enumerate() {
            let mut sum = T::Vector::<S>::splat(simd, T::default());
            for (data, activations) in data.chunks(T::LANES).zip(activations.chunks_exact(bases.len())) {
                sum += activations[k].first(simd, data.len());
            }
            denominator.store(denominator.load(simd) + sum.reduce_sum());
        }
    }
}

/// Adds `[sum_f b_fk U_ft, sum_f b_fk L_ft]` over the first `bins` bins to `sums`, which is laid out like `activations`.
#[simd]
pub(crate) fn for_activations<S: Simd, T: Real, D: Divergence>(
    simd: S,
    divergence: D,
    data: &[Lanes<T>],
    bins: usize,
    bases: &[Lanes<T>],
    activations: &[Lanes<T>],
    sums: &mut [[Lanes<T>; 2]],
) {
    let (mut by_bin, mut terms) = ([Lanes::default(); LANES], Terms::default());
    let runs = activations.chunks_exact(bases.len()).zip(sums.chunks_exact_mut(bases.len()));
    for (data, (activations, sums)) in data.chunks(T::LANES).zip(runs) {
        transpose(simd, data, &mut by_bin);
        square(simd, divergence, &by_bin[..bins], activations, bases, &mut terms, sums);
    }
    if D::UNIT_LOWER {
        for (k, basis) in bases.iter().enumerate() {
            let sum = basis.first(simd, bins).reduce_sum();
            for [_, denominator] in sums[k..].iter_mut().step_by(bases.len()) {
                denominator.store(denominator.load(simd) + sum);
            }
        }
    }
}

/// [`for_bases`] for a model that supplies its own rows of U and L.
#[simd]
pub(crate) fn given_for_bases<S: Simd>(simd: S, terms: [&[Lanes]; 2], activations: &[Lanes], sums: &mut [[Lanes; 2]]) {
    let runs = terms[0].chunks(LANES).zip(terms[1].chunks(LANES));
    for ((upper, lower), activations) in runs.zip(activations.chunks_exact(sums.len())) {
        given_square(simd, [upper, lower], activations, sums);
    }
}

/// [`for_activations`] for a model that supplies its own rows of U and L.
#[simd]
pub(crate) fn given_for_activations<S: Simd>(
    simd: S,
    terms: [&[Lanes]; 2],
    bins: usize,
    bases: &[Lanes],
    sums: &mut [[Lanes; 2]],
) {
    let [mut upper_by_bin, mut lower_by_bin] = [[Lanes::default(); LANES]; 2];
    for ((upper, lower), sums) in
        terms[0].chunks(LANES).zip(terms[1].chunks(LANES)).zip(sums.chunks_exact_mut(bases.len()))
    {
        transpose(simd, upper, &mut upper_by_bin);
        transpose(simd, lower, &mut lower_by_bin);
        given_square(simd, [&upper_by_bin[..bins], &lower_by_bin[..bins]], bases, sums);
    }
}

#[inline(always)]
fn given_square<S: Simd>(simd: S, terms: [&[Lanes]; 2], other: &[Lanes], sums: &mut [[Lanes; 2]]) {
    if is_crowded::<S>(sums.len()) {
        return paired_product(simd, terms, other, sums);
    }
    in_groups!(S, terms[0].len().min(LANES), |start, GROUP| {
        let [mut upper, mut lower] = [[Vector::splat(simd, 0.0); GROUP]; 2];
        for i in 0..GROUP {
            (upper[i], lower[i]) = (terms[0][start + i].load(simd), terms[1][start + i].load(simd));
        }
        add_terms::<S, f32, GROUP>(simd, [upper, lower], other, start, sums);
    });
}

/// Sets `out[t] = map(sum_k b_fk h_kt)`.
#[inline(always)]
pub(crate) fn model<S: Simd, T: Real>(
    simd: S,
    bases: &[Lanes<T>],
    activations: &[Lanes<T>],
    out: &mut [Lanes<T>],
    map: impl Fn(T::Vector<S>) -> T::Vector<S>,
) {
    for (out, activations) in out.chunks_mut(T::LANES).zip(activations.chunks_exact(bases.len())) {
        in_groups!(S, out.len().min(T::LANES), wide, |start, GROUP| {
            let r = products::<S, T, GROUP>(simd, bases, activations, start);
            for i in 0..GROUP {
                out[start + i].store(map(r[i]));
            }
        });
    }
}

/// The sums for the factor `own`, which shares its lanes with `data`. Row i of `data` belongs to lane i of `other`.
/// With fewer `sums` than components, they belong to the last ones.
#[inline(always)]
pub(super) fn square<S: Simd, T: Real, D: Divergence>(
    simd: S,
    divergence: D,
    data: &[Lanes<T>],
    own: &[Lanes<T>],
    other: &[Lanes<T>],
    [upper, lower]: &mut Terms<T>,
    sums: &mut [[Lanes<T>; 2]],
) {
    let wanted = &other[other.len() - sums.len()..];
    if D::UNIT_LOWER || is_crowded::<S>(own.len()) {
        in_groups!(S, data.len().min(T::LANES), wide, |start, GROUP| {
            let r = products::<S, T, GROUP>(simd, own, other, start);
            for i in 0..GROUP {
                let terms = divergence.terms(data[start + i].load(simd), r[i]);
                upper[start + i].store(terms[0]);
                if !D::UNIT_LOWER {
                    lower[start + i].store(terms[1]);
                }
            }
        });
        if D::UNIT_LOWER {
            return product(simd, &upper[..data.len()], wanted, sums);
        }
        return paired_product(simd, [&upper[..data.len()], &lower[..data.len()]], wanted, sums);
    }
    in_groups!(S, data.len().min(T::LANES), |start, GROUP| {
        let mut upper = products::<S, T, GROUP>(simd, own, other, start);
        let mut lower = upper;
        for i in 0..GROUP {
            [upper[i], lower[i]] = divergence.terms(data[start + i].load(simd), upper[i]);
        }
        add_terms::<S, T, GROUP>(simd, [upper, lower], wanted, start, sums);
    });
}

/// Whether the registers hold the terms of too few rows to serve so many components. Then the terms stay in memory.
#[inline(always)]
fn is_crowded<S: Simd>(components: usize) -> bool {
    !roomy::<S>() && components >= 4
}

/// Adds `[sum_i U_i other[k][start + i], sum_i L_i other[k][start + i]]` to `sums[k]`.
#[inline(always)]
fn add_terms<S: Simd, T: Real, const GROUP: usize>(
    simd: S,
    [upper, lower]: [[T::Vector<S>; GROUP]; 2],
    other: &[Lanes<T>],
    start: usize,
    sums: &mut [[Lanes<T>; 2]],
) {
    for (other, [numerator, denominator]) in other.iter().zip(sums) {
        let (mut u, mut l) = (numerator.load(simd), denominator.load(simd));
        for i in 0..GROUP {
            u = upper[i].mul_add(other[start + i], u);
            l = lower[i].mul_add(other[start + i], l);
        }
        numerator.store(u);
        denominator.store(l);
    }
}

/// Adds `sum_i data[i] other[k][i]` to the numerator of `sums[k]`.
#[inline(always)]
pub(super) fn product<S: Simd, T: Real>(simd: S, data: &[Lanes<T>], other: &[Lanes<T>], sums: &mut [[Lanes<T>; 2]]) {
    in_groups!(S, sums.len(), wide, |start, GROUP| {
        let mut totals = [[T::Vector::<S>::splat(simd, T::zero()); GROUP]];
        add_products::<S, T, 1, GROUP>(simd, [data], &other[start..start + GROUP], &mut totals);
        for ([sum, _], total) in sums[start..start + GROUP].iter_mut().zip(totals[0]) {
            sum.store(sum.load(simd) + total);
        }
    });
}

/// Adds `sum_i terms[side][i] other[k][i]` to `sums[k][side]`.
#[inline(always)]
fn paired_product<S: Simd, T: Real>(simd: S, terms: [&[Lanes<T>]; 2], other: &[Lanes<T>], sums: &mut [[Lanes<T>; 2]]) {
    in_groups!(S, sums.len(), few, |start, GROUP| {
        let sums = &mut sums[start..start + GROUP];
        let mut totals = [[sums[0][0].load(simd); GROUP]; 2];
        for k in 0..GROUP {
            (totals[0][k], totals[1][k]) = (sums[k][0].load(simd), sums[k][1].load(simd));
        }
        add_products::<S, T, 2, GROUP>(simd, terms, &other[start..start + GROUP], &mut totals);
        for k in 0..GROUP {
            sums[k] = [Lanes::of(totals[0][k]), Lanes::of(totals[1][k])];
        }
    });
}

/// Adds `sum_i data[run][i] other[k][i]` to `totals[run][k]`, which stay in registers.
#[inline(always)]
pub(super) fn add_products<S: Simd, T: Real, const RUNS: usize, const GROUP: usize>(
    simd: S,
    data: [&[Lanes<T>]; RUNS],
    other: &[Lanes<T>],
    totals: &mut [[T::Vector<S>; GROUP]; RUNS],
) {
    for i in 0..data[0].len().min(T::LANES) {
        let mut rows = [totals[0][0]; RUNS];
        for run in 0..RUNS {
            rows[run] = data[run][i].load(simd);
        }
        for k in 0..GROUP {
            let entry = T::Vector::<S>::splat(simd, other[k][i]);
            for run in 0..RUNS {
                totals[run][k] = rows[run].mul_add(entry, totals[run][k]);
            }
        }
    }
}

/// `sum_k own[k] other[k][start + i]` for each i of a group.
#[inline(always)]
fn products<S: Simd, T: Real, const GROUP: usize>(
    simd: S,
    own: &[Lanes<T>],
    other: &[Lanes<T>],
    start: usize,
) -> [T::Vector<S>; GROUP] {
    let mut r = [T::Vector::<S>::splat(simd, T::default()); GROUP];
    for (own, other) in own.iter().zip(other) {
        let own = own.load(simd);
        for i in 0..GROUP {
            r[i] = own.mul_add(other[start + i], r[i]);
        }
    }
    r
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::factor::{ItakuraSaito, KullbackLeibler};
    use crate::random::Random;
    use crate::simd::vectorised;

    fn sums_equal_the_formula<T: Real>(divergence: impl Divergence, terms: fn(f64, f64) -> [f64; 2], tolerance: f64) {
        let mut random = Random::new(1);
        for (bins, frames, rank) in [(T::LANES, 32, 2), (1, 1, 1), (5, 43, 3), (T::LANES - 1, 15, 37)] {
            let runs = usize::div_ceil(frames, T::LANES);
            let [v, b, h] = [frames, rank, runs * rank].map(|count| random.factor::<T>(count));
            let (mut for_b, mut for_h) = (vec![Default::default(); b.len()], vec![Default::default(); h.len()]);
            vectorised!(simd => for_bases(simd, divergence, &v, &b, &h, &mut for_b));
            vectorised!(simd => for_activations(simd, divergence, &v, bins, &b, &h, &mut for_h));

            let b = |f: usize, k: usize| -> f64 { b[k][f].into() };
            let h = |k: usize, t: usize| -> f64 { h[t / T::LANES * rank + k][t % T::LANES].into() };
            let term = |side: usize, f: usize, t: usize| {
                let r: f64 = (0..rank).map(|k| b(f, k) * h(k, t)).sum();
                terms(v[t][f].into(), r)[side]
            };
            let close = |found: T, wanted: f64| assert!((found.into() / wanted - 1.0).abs() < tolerance);
            for (k, side) in (0..rank).flat_map(|k| [(k, 0), (k, 1)]) {
                for f in 0..bins {
                    close(for_b[k][side][f], (0..frames).map(|t| h(k, t) * term(side, f, t)).sum());
                }
                for t in 0..frames {
                    let found = for_h[t / T::LANES * rank + k][side][t % T::LANES];
                    close(found, (0..bins).map(|f| b(f, k) * term(side, f, t)).sum());
                }
            }
        }
    }

    #[test]
    fn sums_equal_the_formula_in_both_precisions() {
        let itakura_saito = ItakuraSaito { long_steps: false };
        sums_equal_the_formula::<f32>(itakura_saito, |v, r| [v / (r * r), 1.0 / r], 1e-5);
        sums_equal_the_formula::<f64>(itakura_saito, |v, r| [v / (r * r), 1.0 / r], 1e-13);
        sums_equal_the_formula::<f32>(KullbackLeibler, |v, r| [v / r, 1.0], 1e-5);
        sums_equal_the_formula::<f64>(KullbackLeibler, |v, r| [v / r, 1.0], 1e-13);
    }
}
