//! Labelled spectrograms.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;
use unbraid::ndarray::{Array1, Array2, Axis};
use unbraid::{Audio, Stft, WindowShape};

use crate::Problem;

const WIDTH: u32 = 1200;
const PANEL_HEIGHT: u32 = 250;
const SCALE_WIDTH: u32 = 90;
/// The levels that are shown, below the loudest point of all panels.
const RANGE_DB: f32 = 70.0;
const LOWEST_HZ: f64 = 50.0;
/// Columns that are analysed at once.
const BLOCK: usize = 64;
const FONT: &str = "sans-serif";

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;

/// A PNG picture with one titled spectrogram for each signal's first channel, on a common scale of levels.
pub fn spectrograms(panels: &[(&str, &Audio)]) -> Result<Vec<u8>, Problem> {
    draw(panels).map_err(|error| Problem::Drawing(error.to_string()))
}

fn draw(panels: &[(&str, &Audio)]) -> Result<Vec<u8>, Box<dyn Error>> {
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular()).map_err(|_| "bad font")?;
    let height = PANEL_HEIGHT * panels.len() as u32 + 30;
    let mut pixels = vec![0; (3 * WIDTH * height) as usize];
    {
        let root = BitMapBackend::with_buffer(&mut pixels, (WIDTH, height)).into_drawing_area();
        root.fill(&WHITE)?;
        let (left, right) = root.split_horizontally(WIDTH - SCALE_WIDTH);
        let (left, bottom) = left.split_vertically(height - 30);
        bottom.draw_text("Time (s)", &(FONT, 17).into(), (560, 2))?;
        let areas = left.split_evenly((panels.len(), 1));
        let plots = areas.iter().zip(panels).map(|(area, (title, audio))| {
            let plot = axes(area, title, audio)?;
            Ok((levels(audio, plot.dim_in_pixel())?, plot))
        });
        let plots = plots.collect::<Result<Vec<_>, Box<dyn Error>>>()?;
        let top = plots.iter().flat_map(|(levels, _)| levels).fold(f32::MIN, |top, &level| top.max(level));
        for (levels, plot) in &plots {
            for ((x, y), level) in levels.indexed_iter() {
                plot.draw_pixel((x as i32, y as i32), &colour(level - top))?;
            }
        }
        scale(&right)?;
        root.present()?;
    }
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, WIDTH, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.write_header()?.write_image_data(&pixels)?;
    Ok(bytes)
}

fn colour(level: f32) -> RGBColor {
    let (r, g, b) = colorous::MAGMA.eval_continuous(f64::from(1.0 + level / RANGE_DB).max(0.0)).into_tuple();
    RGBColor(r, g, b)
}

/// Draws a panel's title and axes, and returns the area inside them.
fn axes<'a>(area: &Area<'a>, title: &str, audio: &Audio) -> Result<Area<'a>, Box<dyn Error>> {
    area.draw_text(title, &(FONT, 21).into(), (80, 10))?;
    let highest = f64::from(audio.rate()) / 2.0;
    let ticks =
        (2..6).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power))).filter(|&hz| hz < highest);
    let mut chart = ChartBuilder::on(area)
        .margin_top(34)
        .margin_left(14)
        .margin_right(16)
        .x_label_area_size(26)
        .y_label_area_size(66)
        .build_cartesian_2d(0.0..audio.seconds(), (LOWEST_HZ..highest).log_scale().with_key_points(ticks.collect()))?;
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style((FONT, 17))
        .axis_desc_style((FONT, 17))
        .y_desc("Frequency (Hz)")
        .x_label_formatter(&|seconds| format!("{}", (seconds * 1000.0).round() / 1000.0))
        .y_label_formatter(&|hz| if *hz < 1000.0 { format!("{hz:.0}") } else { format!("{:.0}k", hz / 1000.0) })
        .draw()?;
    Ok(chart.plotting_area().strip_coord_spec())
}

/// The key to the colours.
fn scale(area: &Area) -> Result<(), Box<dyn Error>> {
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

/// The level in decibels at each pixel (x, y), from one 64 ms frame for each column.
fn levels(audio: &Audio, (width, height): (u32, u32)) -> unbraid::Result<Array2<f32>> {
    let (width, height, size) = (width as usize, height as usize, Stft::fast_size(64.0, audio.rate()));
    let (stft, samples) = (Stft::new(size, size / 2, WindowShape::Hann)?, audio.channel(0));
    let (lowest, highest) = (LOWEST_HZ * size as f64 / f64::from(audio.rate()), (size / 2) as f64);
    let edges: Vec<f64> = (0..=height).map(|y| highest * (lowest / highest).powf(y as f64 / height as f64)).collect();
    let mut levels = Array2::zeros((width, height));
    for (first, mut block) in (0..).step_by(BLOCK).zip(levels.axis_chunks_iter_mut(Axis(0), BLOCK)) {
        // With the columns' excerpts laid end to end, every second frame is one of them, however long the audio is.
        let excerpt = |x: usize| {
            let start = ((2 * x + 1) * samples.len() / (2 * width)).wrapping_sub(size / 2);
            (0..size).map(move |n| samples.get(start.wrapping_add(n)).copied().unwrap_or(0.0))
        };
        let excerpts = Array1::from_iter((first..first + BLOCK).flat_map(excerpt));
        let spectrogram = stft.forward(excerpts.view().insert_axis(Axis(0)))?;
        for ((x, y), level) in block.indexed_iter_mut() {
            let magnitude = |bin: usize| f64::from(spectrogram[(0, bin, 2 * x + 1)].norm());
            // A row shows the strongest bin within it, or the slope between two bins where it is narrower than one.
            let (low, high) = (edges[y + 1], edges[y]);
            let between = magnitude(low as usize) * (1.0 - low.fract()) + magnitude(low.ceil() as usize) * low.fract();
            let strongest = (low.ceil() as usize..=high as usize).map(magnitude).fold(between, f64::max);
            *level = 20.0 * (strongest + 1e-30).log10() as f32;
        }
    }
    Ok(levels)
}
