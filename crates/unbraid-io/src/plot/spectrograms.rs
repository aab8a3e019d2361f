//! Spectrograms above one another.

use plotters::prelude::*;
use unbraid::Shape;

use super::{Area, Channel, Drawn, FONT, levels::levels, paint, panel, picture, seconds_label};
use crate::Problem;

const WIDTH: u32 = 1200;
const PANEL_HEIGHT: u32 = 250;
const LOWEST_HZ: f64 = 50.0;

/// A PNG picture with one titled spectrogram for each channel, on a common scale of levels.
pub fn spectrograms(panels: &[(&str, Channel)]) -> Result<Vec<u8>, Problem> {
    picture((WIDTH, PANEL_HEIGHT * panels.len() as u32 + 30), |area| {
        let areas = area.split_evenly((panels.len(), 1));
        let plots = areas.iter().zip(panels).map(|(area, &(title, channel))| {
            let shape = channel.0.shape();
            let plot = axes(area, title, shape)?;
            Ok((levels(channel, 64.0, LOWEST_HZ..f64::from(shape.rate) / 2.0, plot.dim_in_pixel())?, plot))
        });
        paint(&plots.collect::<Drawn<Vec<_>>>()?)
    })
}

/// Draws a panel's title and axes, and returns the area inside them.
fn axes<'a>(area: &Area<'a>, title: &str, shape: Shape) -> Drawn<Area<'a>> {
    let highest = f64::from(shape.rate) / 2.0;
    let ticks =
        (2..6).flat_map(|power| [1.0, 2.0, 5.0].map(|digit| digit * 10f64.powi(power))).filter(|&hz| hz < highest);
    let mut chart = panel(area, title)?
        .build_cartesian_2d(0.0..shape.seconds(), (LOWEST_HZ..highest).log_scale().with_key_points(ticks.collect()))?;
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style((FONT, 17))
        .axis_desc_style((FONT, 17))
        .y_desc("Frequency (Hz)")
        .x_label_formatter(&seconds_label)
        .y_label_formatter(&|hz| if *hz < 1000.0 { format!("{hz:.0}") } else { format!("{:.0}k", hz / 1000.0) })
        .draw()?;
    Ok(chart.plotting_area().strip_coord_spec())
}
