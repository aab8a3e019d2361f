//! The low-rank variances of ILRMA and multichannel NMF, and their multiplicative updates.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Band;
use crate::factor::{Divergence, rule, sums};
use crate::random::Random;
use crate::simd::{LANES, Lanes, vectorised};

/// A numerator and a denominator.
type Pair = [Lanes; 2];
/// The bases of one band: K vectors for each source in turn, or K in all with a partitioning function.
pub(crate) type Bases = Vec<Lanes>;

/// `r_nft = sum_k b_nfk h_nkt`, or with a partitioning function `r_nft = sum_k z_nk b_fk h_kt`. Each band has its own b.
///
/// The papers rescale b against h after each iteration. That changes neither r nor any later update, so it is left out.
#[derive(Clone)]
pub(crate) struct Variances {
    /// K of each source.
    pub ranks: Vec<usize>,
    /// For each source, or once with a partitioning function: K vectors for each run of frames.
    pub activations: Vec<Vec<Lanes>>,
    /// z, as a row for each source. Its columns sum to one.
    pub shares: Option<Vec<Vec<f32>>>,
    /// The first so many sources keep their bases.
    pub known: usize,
}

/// Where the U and L of an update come from. Each method adds to the `sums` of source n, whose factors are b and h.
pub(crate) trait Terms {
    fn for_bases(&self, n: usize, b: &[Lanes], h: &[Lanes], sums: &mut [Pair]);
    fn for_activations(&self, n: usize, b: &[Lanes], h: &[Lanes], sums: &mut [Pair]);
}

/// The terms of a divergence between each source's row of `data` and its own r. The rows begin with source `first`.
pub(crate) struct Own<'a, D> {
    pub divergence: D,
    pub data: &'a [Lanes],
    pub first: usize,
    pub band: &'a Band,
}

impl<D> Own<'_, D> {
    fn row(&self, n: usize) -> &[Lanes] {
        &self.data[(n - self.first) * self.band.frames()..][..self.band.frames()]
    }
}

impl<D: Divergence> Terms for Own<'_, D> {
    fn for_bases(&self, n: usize, b: &[Lanes], h: &[Lanes], sums: &mut [Pair]) {
        vectorised!(simd => sums::for_bases(simd, self.divergence, self.row(n), b, h, sums));
    }

    fn for_activations(&self, n: usize, b: &[Lanes], h: &[Lanes], sums: &mut [Pair]) {
        vectorised!(simd => sums::for_activations(simd, self.divergence, self.row(n), self.band.bins(), b, h, sums));
    }
}

/// U and L as rows of frames for each source from `first` on, where a model has them at hand.
pub(crate) struct Ready<'a> {
    pub terms: [&'a [Lanes]; 2],
    pub first: usize,
    pub band: &'a Band,
}

impl Ready<'_> {
    fn rows(&self, n: usize) -> [&[Lanes]; 2] {
        self.terms.map(|rows| &rows[(n - self.first) * self.band.frames()..][..self.band.frames()])
    }
}

impl Terms for Ready<'_> {
    fn for_bases(&self, n: usize, _: &[Lanes], h: &[Lanes], sums: &mut [Pair]) {
        vectorised!(simd => sums::given_for_bases(simd, self.rows(n), h, sums));
    }

    fn for_activations(&self, n: usize, b: &[Lanes], _: &[Lanes], sums: &mut [Pair]) {
        vectorised!(simd => sums::given_for_activations(simd, self.rows(n), self.band.bins(), b, sums));
    }
}

impl Variances {
    /// Random factors for sources of these ranks, and each band's bases. With a partitioning function the ranks are equal.
    pub fn random(bands: &[Band], ranks: Vec<usize>, partitioned: bool, random: &mut Random) -> (Self, Vec<Bases>) {
        let (own, runs) = (&ranks[..if partitioned { 1 } else { ranks.len() }], bands[0].frames().div_ceil(LANES));
        let activations = own.iter().map(|rank| random.factor(runs * rank)).collect();
        let bases = bands.iter().map(|_| random.factor(own.iter().sum())).collect();
        let mut variances = Self { ranks, activations, shares: None, known: 0 };
        if partitioned {
            variances.draw_shares(0.01, 0.99, random);
        }
        (variances, bases)
    }

    /// Draws z uniformly from `least` to `least + span`, and scales its columns to sum to one.
    pub fn draw_shares(&mut self, least: f32, span: f32, random: &mut Random) {
        let row = |&rank: &usize| (0..rank).map(|_| least + span * random.uniform()).collect();
        let mut shares: Vec<Vec<f32>> = self.ranks.iter().map(row).collect();
        (0..self.ranks[0]).for_each(|k| _ = unit_column(&mut shares, k));
        self.shares = Some(shares);
    }

    pub fn sources(&self) -> usize {
        self.ranks.len()
    }

    /// The runs of sources that share bases.
    pub fn groups(&self) -> impl Iterator<Item = Range<usize>> + use<> {
        let size = if self.shares.is_some() { self.sources() } else { 1 };
        (0..self.sources()).step_by(size).map(move |first| first..first + size)
    }

    /// Where a source's bases are among a band's.
    pub fn place(&self, n: usize) -> Range<usize> {
        let start = if self.shares.is_some() { 0 } else { self.ranks[..n].iter().sum() };
        start..start + self.ranks[n]
    }

    /// Which of the activations are a source's.
    fn owner(&self, n: usize) -> usize {
        n.min(self.activations.len() - 1)
    }

    /// A source's b, with z folded in, and its h.
    pub fn factors<'a>(&'a self, n: usize, bases: &'a [Lanes]) -> (Cow<'a, [Lanes]>, &'a [Lanes]) {
        let (mut b, h) = (Cow::Borrowed(&bases[self.place(n)]), &self.activations[self.owner(n)]);
        if let Some(shares) = &self.shares {
            let b = b.to_mut();
            vectorised!(simd => {
                for (basis, &share) in b.iter_mut().zip(&shares[n]) {
                    basis.store((basis.load(simd) * share).max(rule::FLOOR));
                }
            });
        }
        (b, h)
    }

    /// Writes r in one band, a row for each source.
    pub fn model(&self, bases: &[Lanes], rows: &mut [Lanes]) {
        for (n, row) in rows.chunks_exact_mut(rows.len() / self.sources()).enumerate() {
            let (b, h) = self.factors(n, bases);
            vectorised!(simd => product(simd, &b, h, row));
        }
    }

    /// `[sum_t h U, sum_t h L]` for each basis of a source.
    pub fn sums_for_bases(&self, n: usize, bases: &[Lanes], terms: &dyn Terms) -> Vec<Pair> {
        let ((b, h), mut sums) = (self.factors(n, bases), vec![Pair::default(); self.ranks[n]]);
        terms.for_bases(n, &b, h, &mut sums);
        sums
    }

    /// The working memory that [`Self::update_bases`] needs.
    pub fn room(&self) -> usize {
        2 * self.ranks.iter().max().expect("there are sources")
    }

    /// Updates the bases of one of the [`Self::groups`] in one band.
    pub fn update_bases(
        &self,
        group: Range<usize>,
        bases: &mut [Lanes],
        terms: &dyn Terms,
        exponent: f64,
        room: &mut [Lanes],
    ) {
        let (first, place) = (group.start, self.place(group.start));
        if first < self.known {
            return;
        }
        let sums = &mut room.as_chunks_mut().0[..place.len()];
        sums.fill(Pair::default());
        match &self.shares {
            None => terms.for_bases(first, &bases[place.clone()], &self.activations[first], sums),
            Some(shares) => {
                for n in group {
                    let shares: Vec<Lanes> = shares[n].iter().map(|&share| Lanes::splat(share)).collect();
                    add_products(sums, &self.sums_for_bases(n, bases, terms), &shares, LANES);
                }
            }
        }
        vectorised!(simd => rule::multiply(simd, exponent, &mut bases[place], sums));
    }

    /// The vectors that [`Self::add_for_activations`] adds to.
    pub fn activation_sums(&self) -> usize {
        2 * self.activations.iter().map(Vec::len).sum::<usize>()
    }

    /// The part of those sums that belongs to a source.
    pub fn sums_of<'a>(&self, n: usize, sums: &'a mut [Lanes]) -> &'a mut [Pair] {
        let start: usize = self.activations[..self.owner(n)].iter().map(Vec::len).sum();
        &mut sums.as_chunks_mut().0[start..][..self.activations[self.owner(n)].len()]
    }

    /// Adds one band's `[sum_f b U, sum_f b L]` for some sources.
    pub fn add_for_activations(&self, sources: Range<usize>, bases: &[Lanes], terms: &dyn Terms, sums: &mut [Lanes]) {
        for n in sources {
            let (b, h) = self.factors(n, bases);
            terms.for_activations(n, &b, h, self.sums_of(n, sums));
        }
    }

    pub fn update_activations(&mut self, sums: &[Lanes], exponent: f64) {
        let mut sums = sums.as_chunks().0;
        for h in &mut self.activations {
            let own = sums.split_off(..h.len()).expect("there are sums for all");
            vectorised!(simd => rule::multiply(simd, exponent, h, own));
        }
    }

    /// The vectors that [`Self::add_for_shares`] adds to.
    pub fn share_sums(&self) -> usize {
        2 * self.ranks.iter().sum::<usize>()
    }

    /// Adds `[sum_t b h U, sum_t b h L]` in the first `bins` bins of a band.
    pub fn add_for_shares(&self, bases: &[Lanes], bins: usize, terms: &dyn Terms, sums: &mut [Lanes]) {
        for (n, sums) in sums.as_chunks_mut().0.chunks_exact_mut(bases.len()).enumerate() {
            add_products(sums, &self.sums_for_bases(n, bases, terms), bases, bins);
        }
    }

    /// Updates z. Its columns are then scaled to sum to one, and h the other way, which keeps r and so the descent.
    pub fn update_shares(&mut self, sums: &[Lanes], exponent: f64) {
        let Some(shares) = &mut self.shares else { return };
        for (share, [upper, lower]) in shares.iter_mut().flatten().zip(sums.as_chunks().0) {
            let ratio = upper.total(LANES) / lower.total(LANES).max(f64::MIN_POSITIVE);
            *share = (*share * ratio.powf(exponent) as f32).max(rule::FLOOR);
        }
        let totals: Vec<f32> = (0..self.ranks[0]).map(|k| unit_column(shares, k)).collect();
        for (h, total) in self.activations[0].iter_mut().zip(totals.iter().cycle()) {
            *h = Lanes::from_fn(|lane| (h[lane] * total).max(rule::FLOOR));
        }
    }

    /// Multiplies r of one of the [`Self::groups`] by a gain for each bin of a band.
    pub fn rescale(&self, n: usize, bases: &mut [Lanes], gains: &Lanes) {
        for basis in &mut bases[self.place(n)] {
            *basis = Lanes::from_fn(|lane| (basis[lane] * gains[lane]).max(rule::FLOOR));
        }
    }
}

/// Scales column k to sum to one, and returns what it summed to.
fn unit_column(shares: &mut [Vec<f32>], k: usize) -> f32 {
    let total: f32 = shares.iter().map(|row| row[k]).sum();
    shares.iter_mut().for_each(|row| row[k] /= total);
    total
}

/// Adds the first `bins` lanes of `factors[k] sums[k]` to `totals[k]`.
fn add_products(totals: &mut [Pair], sums: &[Pair], factors: &[Lanes], bins: usize) {
    vectorised!(simd => {
        for ((totals, sums), factor) in totals.iter_mut().zip(sums).zip(factors) {
            for side in 0..2 {
                totals[side].add_product(sums[side].first(simd, bins), factor.load(simd));
            }
        }
    });
}

#[simd]
fn product<S: Simd>(simd: S, bases: &[Lanes], activations: &[Lanes], row: &mut [Lanes]) {
    sums::model(simd, bases, activations, row, std::convert::identity);
}
