//! Sums over tiles that do not depend on the number of threads.

use rayon::prelude::*;

use super::{Lanes, Real, vectorised};

/// Visits each tile with its parameters, and returns the `length` vectors that the visits have added up.
///
/// The tiles are cut into chunks by their number and their `size` in vectors alone, and the chunks' sums are added in
/// order. `scratch` makes working memory for a thread.
pub(crate) fn sum_in_order<A: Send, B: Send, W, T: Real>(
    tiles: &mut [A],
    parameters: &mut [B],
    size: usize,
    length: usize,
    scratch: impl Fn() -> W + Send + Sync,
    visit: impl Fn(&mut W, &mut A, &mut B, &mut [Lanes<T>]) + Send + Sync,
) -> Vec<Lanes<T>> {
    let chunk = (tiles.len() / 32).max(1024usize.div_ceil(size));
    let of_chunk = |scratch: &mut W, (tiles, parameters): (&mut [A], &mut [B])| {
        let mut sums = vec![Lanes::default(); length];
        tiles.iter_mut().zip(parameters).for_each(|(tile, parameters)| visit(scratch, tile, parameters, &mut sums));
        sums
    };
    let chunks = tiles.par_chunks_mut(chunk).zip(parameters.par_chunks_mut(chunk));
    let mut parts = chunks.map_init(scratch, of_chunk).collect::<Vec<_>>().into_iter();
    let mut sums = parts.next().expect("there is a tile");
    vectorised!(simd => {
        for part in parts {
            for (sum, term) in sums.iter_mut().zip(&part) {
                sum.store(sum.load(simd) + term.load(simd));
            }
        }
    });
    sums
}
