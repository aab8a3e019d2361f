//! Separates a recording by marks on its spectrogram.

mod auto;
mod cells;
mod corrections;
mod draft;
mod grid;
mod images;
mod layers;
mod marks;
mod plan;
mod published;
mod sound;
mod spectra;

use std::sync::Arc;

use rayon::prelude::*;

pub use self::draft::Draft;
pub use self::grid::Grid;
use self::images::{Images, Recipe};
pub use self::layers::Layers;
pub use self::marks::{Height, Mark, PaintMethod, Painting, Point, Reach, Region};
use self::spectra::{Layout, Recording, Spectra};
use super::check_memory;
use crate::signal::Memory;
use crate::{Audio, Context, Error, Input, Result, Shape, Sink};

/// Separates a recording into the sources of a painting. They have its rate, length, timing and channels, and add up to it.
///
/// ```
/// use unbraid::{Audio, Context, Mark, Painting, Region};
///
/// let tone = |hertz: f32, n: usize| 0.2 * (std::f32::consts::TAU * hertz * n as f32 / 8000.0).sin();
/// let beep = |n: usize| if (8000..16_000).contains(&n) { tone(1500.0, n) } else { 0.0 };
/// let mix = Audio::from_channels(vec![(0..24_000).map(|n| beep(n) + tone(200.0, n)).collect()], 8000)?;
///
/// let region = Region::Box { time: 0.9..2.1, frequency: 1300.0..1700.0 };
/// let painting = Painting::new(2, vec![Mark::Paint { source: Some(1), region, opacity: 1.0 }]);
/// let sources = unbraid::paint(&mix, &painting, &Context::default())?;
/// assert!((sources[1].channel(0)[12_001] - beep(12_001)).abs() < 0.01);
/// # Ok::<(), unbraid::Error>(())
/// ```
pub fn paint(input: &dyn Input, painting: &Painting, context: &Context) -> Result<Vec<Audio>> {
    let mut memory = Memory::default();
    Canvas::render(input, painting, None, &mut memory, context)?;
    memory.finish()
}

/// A recording that is painted again and again, as in an editor. Its drafts give the same samples as [`paint`].
pub struct Canvas<'a>(Recording<'a>);

impl<'a> Canvas<'a> {
    /// Reads through the recording once. Fails if it is silent.
    pub fn new(input: Arc<dyn Input + Send + 'a>, context: &Context) -> Result<Self> {
        input.shape().check()?;
        // A fit makes and drops many planes of some megabytes, and half its time went to getting their pages back from the
        // system. Once glibc has freed a block of this size, it keeps such memory. The block is never touched.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(31 << 20)));
        let recording = context.install(|| Recording::new(input, context))?;
        if recording.level > 0.0 { Ok(Self(recording)) } else { Err(Error::Silent) }
    }

    /// [`paint`] into a sink. With a gain for each source, it writes only their remix.
    pub fn render(
        input: &dyn Input,
        painting: &Painting,
        gains: Option<&[f32]>,
        sink: &mut dyn Sink,
        context: &Context,
    ) -> Result<()> {
        Canvas::check(input.shape(), painting)?;
        let begun = if painting.method.is_spatial() { 0.7 } else { 0.02 };
        let canvas = Canvas::new(Arc::new(input), &context.within(0.0..0.02))?;
        canvas.draft(painting, None, &context.within(0.02..begun))?.write(gains, sink, &context.within(begun..1.0))
    }

    /// The root mean square of a channel, on average.
    pub fn level(&self) -> f64 {
        self.0.level / (self.0.input.shape().channels as f64).sqrt()
    }

    /// Fails if a painting cannot be used on a recording of this shape.
    pub fn check(shape: Shape, painting: &Painting) -> Result<()> {
        shape.check()?;
        painting.check_for(shape.seconds())?;
        if painting.method.is_spatial() {
            return if shape.channels == 1 { Err(Error::Mono) } else { Recipe::of(painting).check(shape) };
        }
        // The published method holds some ten planes of all bins for each source, and the default one plane of bands.
        let (sources, rate) = (painting.sources.len() as f64, f64::from(shape.rate));
        let bands = 450.0 * 4000.0 / painting.window() / rate;
        check_memory(
            shape,
            if painting.method == PaintMethod::Plca { 80.0 * sources } else { 4.0 * bands * (2.0 * sources + 2.0) },
        )
    }

    /// Begins the work on a painting, and takes over all that still holds from the draft `before`. A method for several
    /// microphones separates them now.
    pub fn draft(&self, painting: &Painting, before: Option<&Draft<'a>>, context: &Context) -> Result<Draft<'a>> {
        let form = |painting: &Painting| (painting.window(), painting.method != PaintMethod::Plca);
        let (shape, (window, is_pooled)) = (self.0.input.shape(), form(painting));
        Self::check(shape, painting)?;
        let before = before.filter(|before| {
            Arc::ptr_eq(&before.mixture.recording.input, &self.0.input) && form(&before.painting) == form(painting)
        });
        let mixture = match before {
            Some(before) => before.mixture.clone(),
            None => Arc::new(Spectra::new(self.0.clone(), Arc::new(Layout::new(shape, window, is_pooled)?))),
        };
        context.install(|| {
            if !painting.method.is_spatial() {
                return Ok(Draft::new(mixture, None, painting.clone(), before));
            }
            let recipe = Recipe::of(painting);
            let images = match before.and_then(|before| before.images.clone()) {
                Some(images) if images.recipe == recipe => images,
                _ => Arc::new(Images::new(&mixture, recipe, context)?),
            };
            let resolved = corrections::resolved(painting, &images, context)?;
            Ok(Draft::new(mixture, Some(images), resolved, before))
        })
    }
}

impl Draft<'_> {
    /// Analyses the whole recording now, so that later drafts need not.
    pub fn prepare(&self, context: &Context) -> Result<()> {
        let slots = (0..self.layout().slots()).into_par_iter();
        context.install(|| slots.try_for_each(|slot| self.mixture.slot(slot, context).map(drop)))
    }
}
