//! What is known of a sound: the spectra that it is made of.

use ndarray::{Array2, ArrayView2};

use crate::jobs::matrix::check_components;
use crate::signal::respace;
use crate::{Audio, Error, Result, Stft};

/// The spectra of one sound, from [`learn`](crate::learn). It serves recordings of any rate, level and channel count.
#[derive(Clone, Debug, PartialEq)]
pub struct Dictionary {
    /// A row for each basis.
    spectra: Array2<f32>,
    rate: u32,
    window: f64,
    power: f64,
}

impl Dictionary {
    /// Takes nonnegative bases of shape `(bins, count)`, whose bins reach from 0 Hz to half the `rate`. They model
    /// `|x|^power`, from Hann windows of about `window` milliseconds. The scale of each does not matter.
    pub fn new(bases: ArrayView2<f32>, rate: u32, window: f64, power: f64) -> Result<Self> {
        check_analysis(window, power)?;
        check_components(bases.ncols())?;
        Audio::check_rate(rate)?;
        let bins = window / 1000.0 * f64::from(rate) / 2.0 + 1.0;
        Error::check_range(
            "the number of bins in the bases",
            bases.nrows() as f64,
            (0.8 * bins).floor(),
            (1.25 * bins).ceil(),
        )?;
        if let Some(((row, column), &value)) = bases.indexed_iter().find(|(_, b)| !(b.is_finite() && **b >= 0.0)) {
            return Err(Error::Entry {
                what: "the bases",
                wanted: "finite and nonnegative",
                row,
                column,
                value: value.into(),
            });
        }
        if bases.iter().all(|&b| b == 0.0) {
            return Err(Error::SilentSample);
        }
        Ok(Self { spectra: bases.t().as_standard_layout().into_owned(), rate, window, power })
    }

    /// The bases, of shape `(bins, count)`.
    pub fn bases(&self) -> ArrayView2<'_, f32> {
        self.spectra.t()
    }

    /// The sample rate of the sound, in hertz.
    pub fn rate(&self) -> u32 {
        self.rate
    }

    /// The window in milliseconds, before rounding to a fast FFT size.
    pub fn window(&self) -> f64 {
        self.window
    }

    /// 1 if the bases model magnitudes, 2 if powers.
    pub fn power(&self) -> f64 {
        self.power
    }

    /// A row for each basis, on the first `bins` bins of a transform at `rate`, for `|x|^power`. Each sums to 1. Bases
    /// that have next to nothing in those bins are left out.
    pub(in crate::jobs) fn spectra(&self, stft: &Stft, rate: u32, bins: usize, power: f64) -> Result<Array2<f32>> {
        let spacing = f64::from(self.rate) / (2 * (self.spectra.ncols() - 1)) as f64;
        let mut whole = self.spectra.clone();
        for mut row in whole.rows_mut() {
            let peak = row.fold(f32::MIN_POSITIVE, |peak, &b| peak.max(b));
            row.mapv_inplace(
                |b| if power == self.power { b / peak } else { (b / peak).powf((power / self.power) as f32) },
            );
        }
        let found = respace(whole.view(), spacing, bins, stft.spacing(rate));
        let kept: Vec<usize> = (0..found.nrows()).filter(|&k| found.row(k).sum() > 0.01 * whole.row(k).sum()).collect();
        if kept.is_empty() {
            return Err(Error::AboveRange { highest: bins as f64 * stft.spacing(rate) });
        }
        Ok(unit_sums(found.select(ndarray::Axis(0), &kept)))
    }
}

pub(super) fn check_analysis(window: f64, power: f64) -> Result<()> {
    Error::check_range("the window in milliseconds", window, 8.0, 1000.0)?;
    Error::check_range("the power", power, 0.5, 2.0)
}

/// With every row scaled to sum to 1.
pub(super) fn unit_sums(mut spectra: Array2<f32>) -> Array2<f32> {
    for mut row in spectra.rows_mut() {
        row /= row.sum().max(1e-30);
    }
    spectra
}
