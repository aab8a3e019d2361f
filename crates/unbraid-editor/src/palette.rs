//! The colours of a lane. Brightness is level, and hue is the source.

use unbraid::Layers;
use unbraid::ndarray::{Array2, ArrayView2, Zip};
use unbraid_io::Source;

const BACKGROUND: [f32; 3] = [8.0, 10.0, 15.0];
/// Paint has its outline at this opacity.
const EDGE: f32 = 0.04;

pub struct Palette {
    colours: Vec<[f32; 3]>,
    /// The source that is shown, or else the mixture.
    lane: Option<usize>,
    /// The brightness that a doubling adds.
    slope: f32,
}

/// Pixels of shape `(columns, rows)`, from the bottom. Each is red, green, blue and alpha, from its lowest byte.
type Pixels = Array2<u32>;

impl Palette {
    /// `range` is the decibels from black to white.
    pub fn new(sources: &[Source], lane: Option<usize>, range: f32) -> Self {
        let colours: Vec<_> = sources.iter().map(|source| source.colour.unwrap_or_default().map(f32::from)).collect();
        // A page may still ask for a source that has just been removed.
        Self { lane: lane.map(|lane| lane.min(colours.len() - 1)), colours, slope: 6.02 / range }
    }

    /// A magnitude of 1 is white.
    pub fn shaded(&self, magnitudes: ArrayView2<f32>, shares: impl Fn(usize) -> Array2<f32>) -> Pixels {
        if let Some(lane) = self.lane {
            let colour = self.colours[lane];
            return Zip::from(magnitudes)
                .and(&shares(lane))
                .map_collect(|all, share| self.shade(all * share.max(0.0), colour));
        }
        // The first source has what the others leave.
        let mut hues = self.colours[0].map(|own| Array2::from_elem(magnitudes.dim(), own));
        for (source, colour) in self.colours.iter().enumerate().skip(1) {
            let shares = shares(source);
            (0..3).for_each(|i| hues[i].scaled_add(colour[i] - self.colours[0][i], &shares));
        }
        let [red, green, blue] = &hues;
        Zip::from(magnitudes)
            .and(red)
            .and(green)
            .and(blue)
            .map_collect(|&all, &red, &green, &blue| self.shade(all, [red, green, blue]))
    }

    /// From the background, through the colour, to near white.
    #[inline(always)]
    fn shade(&self, magnitude: f32, colour: [f32; 3]) -> u32 {
        // A float's bits are within 0.05 of its logarithm, which no eye can tell from it here.
        let octaves = (magnitude.to_bits() as i32) as f32 / (1 << 23) as f32 - 126.957;
        let level = (1.0 + self.slope * octaves).clamp(0.0, 1.0);
        let (rise, glow) = ((level * (1.0 / 0.72)).min(1.0), (level - 0.66).max(0.0) * (0.9 / 0.34));
        packed(mixed(mixed(BACKGROUND, colour, rise * rise), [255.0; 3], glow))
    }

    /// Adds a wash of each source's colour with a firm outline, and hatching where a source is barred. The layers have a
    /// column more on either side.
    pub fn add_paint(&self, pixels: &mut Pixels, Layers { paint, barred, .. }: &Layers) {
        let (fill, outline) = if self.lane.is_some() { (0.05, 0.3) } else { (0.16, 0.95) };
        for (source, &colour) in self.colours.iter().enumerate() {
            let is_hatched = self.lane.is_none_or(|lane| lane == source);
            for (x, column) in (1..).zip(pixels.rows_mut()) {
                let [left, own, right, barred] =
                    [(paint, x - 1), (paint, x), (paint, x + 1), (barred, x)].map(|(layer, x)| {
                        layer.slice(unbraid::ndarray::s![source, x, ..]).to_slice().expect("columns are contiguous")
                    });
                for (y, pixel) in column.into_iter().enumerate() {
                    let alpha = if own[y] > EDGE {
                        let around = [left[y], right[y], own[y.saturating_sub(1)], own[(y + 1).min(own.len() - 1)]];
                        if around.iter().any(|other| *other <= EDGE) { outline } else { fill * own[y] }
                    } else if barred[y] > 0.0 && is_hatched && (x + y + 2 * source) % 16 == 0 {
                        0.5 * barred[y]
                    } else {
                        continue;
                    };
                    let [red, green, blue, _] = pixel.to_le_bytes().map(f32::from);
                    *pixel = packed(mixed([red, green, blue], colour, alpha));
                }
            }
        }
    }
}

#[inline(always)]
fn mixed(from: [f32; 3], to: [f32; 3], share: f32) -> [f32; 3] {
    [0, 1, 2].map(|i| from[i] + share * (to[i] - from[i]))
}

/// Adding 2²³ leaves a rounded number in a float's lowest bits. Unlike a cast, the compiler does that to many at once.
#[inline(always)]
fn packed(colour: [f32; 3]) -> u32 {
    let [red, green, blue] = colour.map(|value| (value.clamp(0.0, 255.0) + 8_388_608.0).to_bits() & 0xff);
    red | green << 8 | blue << 16 | 0xff << 24
}
