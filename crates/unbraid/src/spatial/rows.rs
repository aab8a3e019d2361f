//! Working memory of one thread.

use crate::simd::Lanes;

/// Rows of vectors that are reused from band to band.
#[derive(Default)]
pub(crate) struct Rows(Vec<Lanes>);

impl Rows {
    /// Slices of these lengths, which hold whatever was last written there.
    pub fn take<const COUNT: usize>(&mut self, lengths: [usize; COUNT]) -> [&mut [Lanes]; COUNT] {
        self.0.resize(self.0.len().max(lengths.iter().sum()), Lanes::default());
        let mut left = &mut self.0[..];
        lengths.map(|length| left.split_off_mut(..length).expect("sized to fit"))
    }
}
