//! Notes drawn over the spectrogram.

use plotters::prelude::*;
use unbraid::Note;

use super::{Channel, FONT, levels::levels, paint, panel, picture, seconds_label};
use crate::Problem;

const PIXELS_IN_A_SECOND: f64 = 40.0;
const PIXELS_IN_A_SEMITONE: u32 = 13;
/// It stands out from every colour of the spectrogram, also without colour vision.
const OUTLINE: RGBColor = RGBColor(90, 245, 255);

/// A PNG picture of a channel's spectrogram on a scale of keys, with a box around each note.
pub fn piano_roll(title: &str, channel: Channel, notes: &[Note]) -> Result<Vec<u8>, Problem> {
    let pitches = notes.iter().map(|note| u32::from(note.pitch));
    // An octave above the notes shows their second partials.
    let (low, high) = (pitches.clone().min().unwrap_or(48).saturating_sub(4), pitches.max().unwrap_or(72) + 14);
    let low = low.min(high.saturating_sub(36));
    let hertz = Note::hertz(f64::from(low) - 0.5)..Note::hertz(f64::from(high) + 0.5);
    let width = (PIXELS_IN_A_SECOND * channel.0.shape().seconds()).clamp(1200.0, 8000.0) as u32;
    picture((width, PIXELS_IN_A_SEMITONE * (high - low + 1) + 90), |area| {
        let named = (low..=high).filter(|key| [0, 4, 7].contains(&(key % 12))).map(|key| Note::hertz(key.into()));
        let mut chart = panel(area, title)?.build_cartesian_2d(
            0.0..channel.0.shape().seconds(),
            hertz.clone().log_scale().with_key_points(named.collect()),
        )?;
        chart
            .configure_mesh()
            .disable_mesh()
            .label_style((FONT, 17))
            .axis_desc_style((FONT, 17))
            .y_desc("Pitch")
            .x_labels(width as usize / 100)
            .x_label_formatter(&seconds_label)
            .y_label_formatter(&|hertz| Note::name((12.0 * (hertz / Note::hertz(0.0)).log2()).round() as u8))
            .draw()?;
        let plot = chart.plotting_area().strip_coord_spec();
        paint(&[(levels(channel, 128.0, hertz, plot.dim_in_pixel())?, plot)])?;
        for (colour, width) in [(BLACK, 4), (OUTLINE, 2)] {
            chart.draw_series(notes.iter().map(|note| {
                let [top, bottom] = [0.5, -0.5].map(|edge| Note::hertz(f64::from(note.pitch) + edge));
                Rectangle::new([(note.onset, top), (note.offset, bottom)], colour.stroke_width(width))
            }))?;
        }
        Ok(())
    })
}
