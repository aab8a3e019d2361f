//! Labelled pictures: what they share.

mod levels;
mod piano_roll;
mod spectrograms;

use std::error::Error;
use std::sync::LazyLock;

use plotters::coord::Shift;
use plotters::prelude::*;
use unbraid::ndarray::Array2;

pub use self::piano_roll::piano_roll;
pub use self::spectrograms::spectrograms;
use crate::Problem;

const SCALE_WIDTH: u32 = 90;
/// The levels that are shown, below the loudest point of a picture.
const RANGE_DB: f32 = 70.0;
const FONT: &str = "sans-serif";

/// A recording, and the one of its channels to draw.
pub type Channel<'a> = (&'a dyn unbraid::Input, usize);

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Drawn<T = ()> = Result<T, Box<dyn Error>>;

/// A PNG file with a key to the colours on the right, the time axis's name below, and the rest left to `draw`.
fn picture((width, height): (u32, u32), draw: impl FnOnce(&Area) -> Drawn) -> Result<Vec<u8>, Problem> {
    let encode = || -> Drawn<Vec<u8>> {
        plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).map_err(|_| "bad font")?;
        let mut pixels = vec![0; (3 * width * height) as usize];
        {
            let root = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
            root.fill(&WHITE)?;
            let (left, right) = root.split_horizontally(width - SCALE_WIDTH);
            let (left, bottom) = left.split_vertically(height - 30);
            bottom.draw_text("Time (s)", &(FONT, 17).into(), (width as i32 / 2 - 40, 2))?;
            draw(&left)?;
            scale(&right)?;
            root.present()?;
        }
        let mut bytes = Vec::new();
        let mut encoder = png::Encoder::new(&mut bytes, width, height);
        encoder.set_color(png::ColorType::Rgb);
        encoder.set_compression(png::Compression::Fast);
        encoder.write_header()?.write_image_data(&pixels)?;
        Ok(bytes)
    };
    encode().map_err(|error| Problem::Drawing(error.to_string()))
}

/// Draws a panel's title, and leaves room for its axes.
fn panel<'a, 'b>(area: &'b Area<'a>, title: &str) -> Drawn<ChartBuilder<'b, 'b, BitMapBackend<'a>>> {
    area.draw_text(title, &(FONT, 21).into(), (80, 10))?;
    let mut builder = ChartBuilder::on(area);
    builder.margin_top(34).margin_left(14).margin_right(16).x_label_area_size(26).y_label_area_size(66);
    Ok(builder)
}

fn seconds_label(seconds: &f64) -> String {
    format!("{}", (seconds * 1000.0).round() / 1000.0)
}

/// Fills each area with its levels, on one scale for all.
fn paint(plots: &[(Array2<f32>, Area)]) -> Drawn {
    let top = plots.iter().flat_map(|(levels, _)| levels).fold(f32::MIN, |top, &level| top.max(level));
    for (levels, plot) in plots {
        for ((x, y), level) in levels.indexed_iter() {
            plot.draw_pixel((x as i32, y as i32), &colour(level - top))?;
        }
    }
    Ok(())
}

fn colour(level: f32) -> RGBColor {
    // The library works out a spline for each call.
    static SHADES: LazyLock<[colorous::Color; 256]> =
        LazyLock::new(|| std::array::from_fn(|shade| colorous::MAGMA.eval_rational(shade, 256)));
    let (r, g, b) = SHADES[usize::from((255.5 + 255.0 * level / RANGE_DB) as u8)].into_tuple();
    RGBColor(r, g, b)
}

/// The key to the colours.
fn scale(area: &Area) -> Drawn {
    let mut chart = ChartBuilder::on(area)
        .margin_top(34)
        .margin_bottom(56)
        .margin_right(8)
        .right_y_label_area_size(64)
        .build_cartesian_2d(0.0..1.0, -RANGE_DB..0.0)?;
    let mut mesh = chart.configure_mesh();
    mesh.disable_mesh().label_style((FONT, 17)).axis_desc_style((FONT, 18)).y_desc("Level (dB)").y_labels(8);
    mesh.y_label_formatter(&|level| format!("{}", level.round() as i32)).draw()?;
    let bar = chart.plotting_area().strip_coord_spec();
    let (width, height) = bar.dim_in_pixel();
    for y in 0..height as i32 {
        bar.draw(&Rectangle::new(
            [(0, y), (width as i32, y + 1)],
            colour(-RANGE_DB * y as f32 / height as f32).filled(),
        ))?;
    }
    Ok(())
}
