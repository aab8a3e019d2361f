//! Matching one set of signals to another.

/// For each row of `scores`, which has `rows` rows and at least as many columns, the column that it gets in the
/// one-to-one pairing with the largest sum. Infinite scores count as very large, and NaN as very small.
pub(crate) fn best(rows: usize, scores: &[f64]) -> Vec<usize> {
    const LARGE: f64 = 1e6;
    let scores = scores.iter().map(|score| if score.is_nan() { -LARGE } else { score.clamp(-LARGE, LARGE) }).collect();
    let columns = Vec::len(&scores) / rows;
    lsap::solve(rows, columns, &scores, true).expect("finite scores always have a best pairing").1
}
