//! A painting: sources, and marks that say what belongs to them. Times are in seconds and frequencies in hertz.

use std::ops::Range;

use crate::{Error, Result};

/// A time and a frequency.
pub type Point = [f64; 2];

/// What to separate, and how. The result depends on this alone, and not on the edits that led to it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Painting {
    /// How far the paint of each source carries. What is like no mark stays in the first source.
    pub sources: Vec<Reach>,
    /// Later marks cover earlier ones.
    pub marks: Vec<Mark>,
    /// The algorithm.
    pub method: PaintMethod,
    /// In milliseconds, from 16 to 500. A short window suits clicks, and a long one tones. The default is 128, and 64 for
    /// [`PaintMethod::Plca`].
    pub window: Option<f64>,
    /// How strictly paint is obeyed, from 0.25 to 16. At the default of 1, a rough mark leaves what is plainly another
    /// source's.
    pub strength: f64,
}

/// How far from its marks a source is looked for. Only [`PaintMethod::Auto`] tells these apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reach {
    /// Only at the times of its marks.
    Marks,
    /// Also wherever the sound is clearly like them.
    #[default]
    Alike,
    /// Throughout, however faint it is.
    Everywhere,
}

/// What turns marks into a separation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PaintMethod {
    /// PLCA, helped by the texture of the painted sound.
    #[default]
    Auto,
    /// The published PLCA with posterior regularisation (Bryan and Mysore 2013), on the whole recording at once.
    Plca,
    /// The default blind separation of several microphones, which the marks then correct.
    Blind,
    /// User-guided ILRMA: silences and swaps steer the fit, and paint corrects its result.
    Ilrma,
}

/// One statement about the recording. Sources are counted from 0.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields mean")]
pub enum Mark {
    /// The region belongs to the source. Its layer `a` becomes `o + (1 - o) a` and every other `(1 - o) a`, where o is the
    /// opacity. Without a source it erases.
    Paint { source: Option<usize>, region: Region, opacity: f64 },
    /// Only this source sounds at this time: a training region.
    Solo { source: usize, time: Range<f64> },
    /// The source does not sound at this time.
    Silent { source: usize, time: Range<f64> },
    /// Two outputs of a separation from several microphones have changed places here.
    Swap { sources: [usize; 2], time: Range<f64>, frequency: Range<f64> },
}

/// A part of the spectrogram.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant says what its fields mean")]
pub enum Region {
    /// A rectangle. A range may end at infinity.
    Box { time: Range<f64>, frequency: Range<f64> },
    /// The trace of a soft elliptic brush with radii of so many `seconds` and of `height`. It is repeated at the multiples
    /// of its frequency up to `harmonics`, with the same height in hertz.
    Stroke { points: Vec<Point>, seconds: f64, height: Height, harmonics: usize },
    /// The inside of a polygon.
    Lasso { points: Vec<Point> },
}

/// A brush's radius in frequency.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Height {
    /// The same at all frequencies.
    Hertz(f64),
    /// The same on a logarithmic axis.
    Octaves(f64),
}

/// A field's name, and what is wrong with it.
type Fault = (&'static str, String);

impl Painting {
    /// The most sources. The least is two.
    pub const MAX_SOURCES: usize = 8;
    /// The most marks.
    pub const MAX_MARKS: usize = 10_000;
    /// The most points of one mark.
    pub const MAX_POINTS: usize = 5000;
    /// The most harmonics of a stroke.
    pub const MAX_HARMONICS: usize = 64;

    /// So many sources with these marks, and the default settings.
    pub fn new(sources: usize, marks: Vec<Mark>) -> Self {
        Self { sources: vec![Reach::default(); sources], marks, method: PaintMethod::Auto, window: None, strength: 1.0 }
    }

    /// Fails if a setting or a mark cannot be used. [`paint`](crate::paint) checks this too.
    pub fn check(&self) -> Result<()> {
        Error::check_range("the number of sources", self.sources.len() as f64, 2.0, Self::MAX_SOURCES as f64)?;
        Error::check_range("the number of marks", self.marks.len() as f64, 0.0, Self::MAX_MARKS as f64)?;
        Error::check_range("the window in milliseconds", self.window(), 16.0, 500.0)?;
        Error::check_range("the strength", self.strength, 0.25, 16.0)?;
        self.marks.iter().enumerate().try_for_each(|(index, mark)| {
            mark.check(self).map_err(|(field, problem)| Error::Mark { index, field, problem })
        })
    }

    /// [`Self::check`], and that every mark begins within a recording of this duration.
    pub fn check_for(&self, seconds: f64) -> Result<()> {
        self.check()?;
        let Some(index) = self.marks.iter().position(|mark| mark.time().start > seconds) else { return Ok(()) };
        let has_points =
            matches!(&self.marks[index], Mark::Paint { region, .. } if !matches!(region, Region::Box { .. }));
        let problem = format!("must begin within the recording, which lasts {seconds:.3} s");
        Err(Error::Mark { index, field: if has_points { "points" } else { "time" }, problem })
    }

    pub(super) fn window(&self) -> f64 {
        self.window.unwrap_or(if self.method == PaintMethod::Plca { 64.0 } else { 128.0 })
    }
}

impl PaintMethod {
    /// Whether it starts from a separation of several microphones.
    pub fn is_spatial(self) -> bool {
        matches!(self, Self::Blind | Self::Ilrma)
    }
}

impl Mark {
    /// The sources that it names.
    pub fn sources_mut(&mut self) -> &mut [usize] {
        match self {
            Self::Paint { source, .. } => source.as_mut_slice(),
            Self::Solo { source, .. } | Self::Silent { source, .. } => std::slice::from_mut(source),
            Self::Swap { sources, .. } => sources,
        }
    }

    /// The seconds that it covers.
    pub fn time(&self) -> Range<f64> {
        let around = |points: &[Point], radius: f64| {
            let times = points.iter().map(|point| point[0]);
            times.clone().fold(f64::INFINITY, f64::min) - radius..times.fold(0.0, f64::max) + radius
        };
        match self {
            Self::Paint { region: Region::Stroke { points, seconds, .. }, .. } => around(points, *seconds),
            Self::Paint { region: Region::Lasso { points }, .. } => around(points, 0.0),
            Self::Paint { region: Region::Box { time, .. }, .. }
            | Self::Solo { time, .. }
            | Self::Silent { time, .. }
            | Self::Swap { time, .. } => time.clone(),
        }
    }

    fn check(&self, painting: &Painting) -> std::result::Result<(), Fault> {
        let known = |source: &usize| require(*source < painting.sources.len(), "source", "must be one of the sources");
        match self {
            Self::Paint { source, region, opacity } => {
                source.iter().try_for_each(known)?;
                require((0.0..=1.0).contains(opacity), "opacity", "must be from 0 to 1")?;
                region.check()
            }
            Self::Solo { source, time } | Self::Silent { source, time } => known(source).and(rises("time", time)),
            Self::Swap { sources, time, frequency } => {
                require(painting.method.is_spatial(), "tool", "can be swap only with the method blind or ilrma")?;
                require(sources[0] != sources[1], "sources", "must be two different sources")?;
                sources.iter().try_for_each(known).and(rises("time", time)).and(rises("frequency", frequency))
            }
        }
    }
}

impl Region {
    /// Every time, or every frequency.
    pub const ALL: Range<f64> = 0.0..f64::INFINITY;

    fn check(&self) -> std::result::Result<(), Fault> {
        let are_points = |points: &[Point], least: usize| {
            let count = format!("must be from {least} to {} points", Painting::MAX_POINTS);
            require((least..=Painting::MAX_POINTS).contains(&points.len()), "points", &count)?;
            let is_valid = points.as_flattened().iter().all(|value| (0.0..1e9).contains(value));
            require(is_valid, "points", "must be times and frequencies from 0 to 1e9")
        };
        let is_radius = |field, radius: f64, most: f64| {
            require(radius > 0.0 && radius <= most, field, &format!("must be more than 0, and at most {most}"))
        };
        match self {
            Self::Box { time, frequency } => rises("time", time).and(rises("frequency", frequency)),
            Self::Lasso { points } => are_points(points, 3),
            Self::Stroke { points, seconds, height, harmonics } => {
                are_points(points, 1).and(is_radius("seconds", *seconds, 1e5))?;
                let count = format!("must be from 1 to {}", Painting::MAX_HARMONICS);
                require((1..=Painting::MAX_HARMONICS).contains(harmonics), "harmonics", &count)?;
                match *height {
                    Height::Hertz(hertz) => is_radius("hertz", hertz, 1e6),
                    Height::Octaves(octaves) => is_radius("octaves", octaves, 20.0),
                }
            }
        }
    }
}

fn require(holds: bool, field: &'static str, problem: &str) -> std::result::Result<(), Fault> {
    holds.ok_or_else(|| (field, problem.to_owned()))
}

fn rises(field: &'static str, range: &Range<f64>) -> std::result::Result<(), Fault> {
    let problem = format!("must start at 0 or more and end after its start, but is [{}, {}]", range.start, range.end);
    require(range.start >= 0.0 && range.start < range.end, field, &problem)
}
