//! Which cells of a grid a region covers.

use std::ops::Range;

use super::marks::{Height, Point, Region};

/// A brush is at full opacity within this share of its radius.
const CORE: f64 = 0.6;
/// Lower frequencies lie here on a logarithmic axis.
const LOWEST_HZ: f64 = 1.0;

/// The centres of some cells, be they frames and bands or pixels. Both lists rise, and neither is empty.
#[derive(Clone, Copy, Debug)]
pub struct Grid<'a> {
    /// In seconds. There may be gaps.
    pub times: &'a [f64],
    /// The seconds of one cell.
    pub step: f64,
    /// In hertz.
    pub frequencies: &'a [f64],
}

impl Grid<'_> {
    /// The frames in a range of time. Whatever is narrower than a cell still gets one.
    pub(super) fn frames(&self, time: &Range<f64>) -> Range<usize> {
        within(self.times, time, self.step)
    }

    /// The same for frequency.
    pub(super) fn bands(&self, frequency: &Range<f64>) -> Range<usize> {
        within(self.frequencies, frequency, self.spacing(frequency.start))
    }

    /// The hertz between the cells around a frequency.
    fn spacing(&self, hertz: f64) -> f64 {
        let above = self.frequencies.partition_point(|&centre| centre < hertz).max(1).min(self.frequencies.len() - 1);
        self.frequencies[above] - self.frequencies[above.saturating_sub(1)]
    }

    /// Calls `cover(frame, band, share)` for the cells of a region, perhaps more than once. The largest share counts.
    pub(super) fn cover(&self, region: &Region, cover: &mut impl FnMut(usize, usize, f32)) {
        match region {
            Region::Box { time, frequency } => {
                let bands = self.bands(frequency);
                self.frames(time).for_each(|t| bands.clone().for_each(|f| cover(t, f, 1.0)));
            }
            Region::Lasso { points } => self.fill(points, cover),
            Region::Stroke { points, seconds, height, harmonics } => {
                let ends = points.iter().zip(points.iter().skip(1).chain(points.last().filter(|_| points.len() == 1)));
                for (&from, &to) in ends {
                    for harmonic in 1..=*harmonics {
                        self.sweep([from, to], (*seconds, *height), harmonic as f64, cover);
                    }
                }
            }
        }
    }

    /// By the even-odd rule, a frame at a time.
    fn fill(&self, points: &[Point], cover: &mut impl FnMut(usize, usize, f32)) {
        let mut crossings = vec![Vec::new(); self.times.len()];
        for (a, b) in points.iter().zip(points.iter().cycle().skip(1)) {
            for t in within(self.times, &(a[0].min(b[0])..a[0].max(b[0])), 0.0) {
                crossings[t].push(a[1] + (b[1] - a[1]) * (self.times[t] - a[0]) / (b[0] - a[0]));
            }
        }
        for (t, crossings) in crossings.iter_mut().enumerate() {
            crossings.sort_by(f64::total_cmp);
            let inside = crossings.as_chunks().0.iter().flat_map(|&[low, high]| self.bands(&(low..high)));
            inside.for_each(|f| cover(t, f, 1.0));
        }
    }

    /// One harmonic of a brush's way between two points.
    fn sweep(
        &self,
        [from, to]: [Point; 2],
        (seconds, height): (f64, Height),
        harmonic: f64,
        cover: &mut impl FnMut(usize, usize, f32),
    ) {
        let seconds = seconds.max(self.step);
        let frames = within(self.times, &(from[0].min(to[0]) - seconds..from[0].max(to[0]) + seconds), 0.0);
        if frames.is_empty() {
            return;
        }
        let middle = (harmonic * (from[1] + to[1]) / 2.0).max(LOWEST_HZ);
        let least = self.spacing(middle);
        // In these units the brush is a unit circle.
        let (is_linear, radius) = match height {
            Height::Hertz(hertz) => (true, hertz.max(least)),
            Height::Octaves(octaves) => (false, (octaves / harmonic).max((1.0 + least / middle).log2())),
        };
        let level = |hertz: f64| if is_linear { hertz } else { hertz.max(LOWEST_HZ).log2() } / radius;
        let hertz = |level: f64| if is_linear { level * radius } else { (level * radius).exp2() };
        let [a, b] = [from, to].map(|point| [point[0] / seconds, level(harmonic * point[1])]);
        let bands = within(self.frequencies, &(hertz(a[1].min(b[1]) - 1.0)..hertz(a[1].max(b[1]) + 1.0)), 0.0);
        let way = [b[0] - a[0], b[1] - a[1]];
        let inverse = (way[0] * way[0] + way[1] * way[1] + 1e-12).recip();
        for f in bands {
            let y = level(self.frequencies[f]) - a[1];
            for t in frames.clone() {
                let x = self.times[t] / seconds - a[0];
                let along = ((x * way[0] + y * way[1]) * inverse).clamp(0.0, 1.0);
                let square = (x - along * way[0]).powi(2) + (y - along * way[1]).powi(2);
                if square < 1.0 {
                    let depth = ((1.0 - square.sqrt()) / (1.0 - CORE)).min(1.0) as f32;
                    cover(t, f, depth * depth * (3.0 - 2.0 * depth));
                }
            }
        }
    }
}

/// The centres in a range, which is first widened to `least`.
fn within(centres: &[f64], range: &Range<f64>, least: f64) -> Range<usize> {
    let more = (least - (range.end - range.start)).max(0.0) / 2.0;
    let [start, end] =
        [range.start - more, range.end + more].map(|edge| centres.partition_point(|&centre| centre < edge));
    start..end
}
