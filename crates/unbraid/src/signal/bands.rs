//! A frequency scale that follows pitch: single bins at the bottom, and bands of equal musical width above.

use ndarray::{Array2, ArrayView2, Zip};

/// Four bands to a semitone. That hides small differences of tuning, and still tells notes apart.
const RATIO: f64 = 1.014_545_334_937_523_7;

/// Each bin is shared between the two bands whose centres are nearest.
pub(crate) struct Bands {
    /// In bins.
    pub centres: Vec<f64>,
    /// For each bin, the band below it and the share of the one above.
    places: Vec<(usize, f32)>,
}

impl Bands {
    /// The bands of a spectrum of at least two bins.
    pub fn new(bins: usize) -> Self {
        Self::with_ratio(bins, RATIO)
    }

    /// One band for each bin.
    pub fn single(bins: usize) -> Self {
        Self::with_ratio(bins, 1.0)
    }

    fn with_ratio(bins: usize, ratio: f64) -> Self {
        let next = |&centre: &f64| (centre < (bins - 1) as f64).then(|| (centre * ratio).max(centre + 1.0));
        let mut bands = Self { centres: std::iter::successors(Some(0.0), next).collect(), places: Vec::new() };
        bands.places = (0..bins).map(|bin| bands.place(bin as f64)).collect();
        bands
    }

    pub fn len(&self) -> usize {
        self.centres.len()
    }

    pub fn bins(&self) -> usize {
        self.places.len()
    }

    /// The band below a bin, and the share of the one above.
    #[inline(always)]
    pub fn place_of(&self, bin: usize) -> (usize, f32) {
        self.places[bin]
    }

    fn place(&self, bin: f64) -> (usize, f32) {
        let band = self.centres.partition_point(|&centre| centre <= bin).clamp(1, self.len() - 1) - 1;
        (band, ((bin - self.centres[band]) / (self.centres[band + 1] - self.centres[band])).min(1.0) as f32)
    }

    /// From rows of bins to rows of bands. Bins above the last band are left out.
    pub fn pool(&self, spectra: ArrayView2<f32>) -> Array2<f32> {
        let mut pooled = Array2::zeros((spectra.nrows(), self.len()));
        let runs: Vec<_> = self.places.chunk_by(|a, b| a.0 == b.0).collect();
        Zip::from(pooled.rows_mut()).and(spectra.rows()).for_each(|mut pooled, spectrum| {
            let mut values = spectrum.iter();
            // The sums for the bins between two centres stay in registers.
            for run in &runs {
                let terms = run.iter().zip(&mut values);
                let (all, above) =
                    terms.fold((0.0, 0.0), |(all, above), (place, value)| (all + value, above + place.1 * value));
                pooled[run[0].0] += f32::max(all - above, 0.0);
                pooled[run[0].0 + 1] += above;
            }
        });
        pooled
    }

    /// From rows of bands back to rows of bins, with the same sums.
    pub fn spread(&self, pooled: ArrayView2<f32>) -> Array2<f32> {
        let density = &pooled / &self.pool(Array2::ones((1, self.bins())).view()).mapv(|width| width.max(1e-6));
        interpolate(density.view(), &self.places)
    }

    /// Rows of bands, as if played so many semitones higher.
    pub fn transpose(&self, pooled: ArrayView2<f32>, semitones: f64) -> Array2<f32> {
        self.sample(pooled, self.centres.iter().map(|centre| centre * (-semitones / 12.0).exp2()))
    }

    /// Rows of bands, read at these bins.
    pub fn sample(&self, pooled: ArrayView2<f32>, bins: impl Iterator<Item = f64>) -> Array2<f32> {
        interpolate(pooled, &bins.map(|bin| self.place(bin)).collect::<Vec<_>>())
    }
}

fn interpolate(rows: ArrayView2<f32>, places: &[(usize, f32)]) -> Array2<f32> {
    Array2::from_shape_fn((rows.nrows(), places.len()), |(row, column)| {
        let (band, share) = places[column];
        (1.0 - share) * rows[(row, band)] + share * rows[(row, band + 1)]
    })
}

/// Rows of bins that are `spacing` hertz apart, as `bins` bins that are `wanted` apart: zero above their own range.
///
/// A partial is about four bins wide, so the curve between bins is cubic (Catmull-Rom).
pub(crate) fn respace(spectra: ArrayView2<f32>, spacing: f64, bins: usize, wanted: f64) -> Array2<f32> {
    let last = spectra.ncols() - 1;
    Array2::from_shape_fn((spectra.nrows(), bins), |(row, bin)| {
        let place = bin as f64 * (wanted / spacing);
        let [a, b, c, d] = [0, 1, 2, 3].map(|i| spectra[(row, (place as usize + i).abs_diff(1).min(last))]);
        let x = place.fract() as f32;
        let value = b + 0.5 * x * (c - a + x * (2.0 * a - 5.0 * b + 4.0 * c - d + x * (3.0 * (b - c) + d - a)));
        if place > last as f64 { 0.0 } else { value.max(0.5 * b.min(c)) }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn peak(bins: usize, at: f64) -> Array2<f32> {
        Array2::from_shape_fn((1, bins), |(_, bin)| (-0.5 * (bin as f64 - at).powi(2)).exp() as f32)
    }

    #[test]
    fn pooling_and_spreading_keep_the_sum() {
        let (bands, spectrum) = (Bands::new(700), peak(700, 30.0) + peak(700, 500.5));
        let pooled = bands.pool(spectrum.view());
        assert!(pooled.ncols() < 240 && (pooled.sum() / spectrum.sum() - 1.0).abs() < 1e-5);
        assert!((bands.spread(pooled.view()).sum() / spectrum.sum() - 1.0).abs() < 1e-5);
    }

    #[test]
    fn a_peak_moves_with_pitch_and_stays_at_its_hertz() {
        let bands = Bands::new(700);
        let moved = bands.transpose(bands.pool(peak(700, 200.0).view()).view(), 12.0);
        let centre: f64 = moved.iter().zip(&bands.centres).map(|(&value, centre)| f64::from(value) * centre).sum();
        assert!((centre / f64::from(moved.sum()) - 400.0).abs() < 1.0);
        let respaced = respace(peak(100, 51.0).view(), 10.0, 200, 10.2);
        assert!((respaced - peak(200, 50.0)).iter().all(|error| error.abs() < 0.03));
    }
}
