//! `unbraid info`

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unbraid::{Error, Input, Inspection};

use crate::options::Excerpt;
use crate::task::Outcome;
use crate::terminal::{self, Host, Terminal, explain};
use crate::words::{describe, time};

/// Show a file's format and levels, and whether and how it can be separated
#[derive(clap::Args)]
pub struct Arguments {
    /// An audio or video file, or - for standard input
    #[arg(value_name = "FILE")]
    input: PathBuf,
    #[command(flatten)]
    excerpt: Excerpt,
    #[command(flatten)]
    terminal: terminal::Options,
}

pub fn run(Arguments { input, excerpt, terminal }: &Arguments, host: Host) -> Result<Value> {
    let terminal = Terminal::new(terminal, host)?;
    let (file, note) = terminal::open(input, excerpt.span(), &terminal.context)?;
    let found = unbraid::inspect(&file, &terminal.context).with_context(|| input.display().to_string())?;
    let (Inspection { peaks, levels, offsets, clipped, separable, .. }, shape) = (found, file.shape());
    let stamp = file.stamp().map(|stamp| stamp.time_reference());

    let mut summary = format!("{}\n{}, {} samples", describe(&[input], shape), file.format(), shape.samples);
    summary.extend(stamp.map(|samples| format!(", time stamp {}", time(samples as f64 / f64::from(shape.rate)))));
    summary += "\n\nChannel  Peak dBFS  RMS dBFS   Offset  Clipped\n";
    for channel in 0..shape.channels {
        let [peak, level] = [f64::from(peaks[channel]), levels[channel]].map(|value| 20.0 * value.log10());
        let (offset, clipped) = ((1e4 * offsets[channel]).round() / 1e4 + 0.0, 100.0 * clipped[channel]);
        writeln!(summary, "{:7}  {peak:9.1}  {level:8.1}  {offset:7.4}  {clipped:6.3}%", channel + 1)?;
    }
    let set_aside: Vec<String> = separable.iter().flatten().map(ToString::to_string).collect();
    let verdict = match &separable {
        Ok(_) => format!(
            "it has {} usable microphones; try `unbraid separate`, or `unbraid debleed` if each is close to its own source",
            shape.channels - set_aside.len()
        ),
        Err(error) => explain(&Error::clone(error).into()),
    };
    summary += "\n";
    set_aside.iter().try_for_each(|channel| writeln!(summary, "Set aside: {channel}"))?;
    writeln!(
        summary,
        "{}: {verdict}",
        if separable.is_ok() { "Can be separated" } else { "Cannot be separated blindly" }
    )?;
    let json = json!({
        "input": input.to_string_lossy(),
        "format": file.format(),
        "rate": shape.rate,
        "channels": shape.channels,
        "samples": shape.samples,
        "duration": shape.seconds(),
        "time_reference": stamp,
        "cut_short": file.is_cut_short(),
        "peaks": peaks,
        "rms": levels,
        "offsets": offsets,
        "clipped": clipped,
        "set_aside": set_aside,
        "separable": separable.is_ok(),
        "verdict": verdict,
    });
    terminal.answer(Outcome { summary, json, notes: note.into_iter().collect() })
}
