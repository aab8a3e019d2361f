//! Overlapping blocks of a long signal, whose results are cross-faded.

use std::ops::Range;

/// Equally long blocks. Neighbours share `overlap` steps, be they samples or frames.
pub(crate) struct Blocks {
    length: usize,
    count: usize,
    overlap: usize,
}

impl Blocks {
    /// As few blocks as are at most `longest`, which must be four times the overlap.
    pub fn new(length: usize, longest: usize, overlap: usize) -> Self {
        Self { length, count: length.saturating_sub(overlap).div_ceil(longest - overlap).max(1), overlap }
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn range(&self, index: usize) -> Range<usize> {
        let start = |index: usize| index * self.length.saturating_sub(self.overlap) / self.count;
        start(index)..(start(index + 1) + self.overlap).min(self.length)
    }

    /// Adds a block's result to the whole. The weights of all blocks sum to 1 everywhere.
    pub fn add(&self, index: usize, result: impl IntoIterator<Item = f32>, whole: &mut [f32]) {
        let part = &mut whole[self.range(index)];
        let length = part.len();
        for (step, (sum, value)) in part.iter_mut().zip(result).enumerate() {
            *sum += value * cross_fade([index, self.count], [step, length], self.overlap);
        }
    }
}

/// The weight of a step in one of `count` blocks. It fades towards each neighbour.
pub(crate) fn cross_fade([index, count]: [usize; 2], [step, length]: [usize; 2], overlap: usize) -> f32 {
    match step {
        _ if index > 0 && step < overlap => fade_in(step, overlap),
        _ if index + 1 < count && step + overlap >= length => 1.0 - fade_in(step + overlap - length, overlap),
        _ => 1.0,
    }
}

/// The weight of a step within an overlap. The edges of a block are its least reliable part, so the fade is flat at
/// both ends.
pub(crate) fn fade_in(step: usize, overlap: usize) -> f32 {
    (std::f32::consts::FRAC_PI_2 * (step as f32 + 0.5) / overlap as f32).sin().powi(2)
}

#[cfg(test)]
mod tests {
    #[test]
    fn blocks_add_up_to_the_whole() {
        for length in 1..300 {
            let (blocks, mut whole) = (super::Blocks::new(length, 40, 10), vec![0.0; length]);
            for index in 0..blocks.count() {
                assert!(blocks.range(index).len() <= 40);
                blocks.add(index, blocks.range(index).map(|step| step as f32), &mut whole);
            }
            assert!(whole.iter().enumerate().all(|(step, sum)| (sum - step as f32).abs() < 1e-4));
        }
    }
}
