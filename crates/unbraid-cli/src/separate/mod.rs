//! `unbraid separate`

mod arguments;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use unbraid::{Audio, MAX_CHANNELS, Separation};

pub use self::arguments::Arguments;
use crate::Usage;
use crate::destination::{PLOT, Written, add_plot, describe};
use crate::terminal::Terminal;

fn file_name(source: usize) -> String {
    format!("source-{}.wav", source + 1)
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { inputs, destination, .. } = arguments;
    let settings = arguments.settings()?;
    let mut terminal = Terminal::new(&arguments.terminal)?;
    let (first, audio) = (&inputs[0], read(inputs, &mut terminal)?);
    let names = |sources: usize, plot: bool| (0..sources).map(file_name).chain(plot.then(|| PLOT.to_owned()));
    let mut outputs = destination.open(inputs, names(audio.channels(), arguments.plot))?;

    let separation = unbraid::separate(&audio, &settings, &terminal.context);
    let separation = separation.with_context(|| format!("cannot separate {}", first.display()))?;
    terminal.notes.extend(separation.set_aside.iter().map(|channel| format!("{channel}, so it was set aside")));

    let mut files = Vec::new();
    for (index, source) in separation.sources.iter().enumerate() {
        terminal.advance("writing", 1.0)?;
        files.push(Written::add(&mut outputs, &file_name(index), source)?);
    }
    let plot = arguments.plot.then(|| add_plot(&mut outputs, &panels(first, &audio, &separation))).transpose()?;
    terminal.commit(outputs)?;

    let written: Vec<_> = files.iter().map(|file| &*file.path).chain(plot.as_deref()).collect();
    terminal.notes.extend(destination.stale(first, names(MAX_CHANNELS, true), &written));
    let (input, count, seconds) = (describe(first, &audio), files.len(), terminal.elapsed());
    let mut summary = format!("Separated {input} into {count} sources in {seconds:.2} s:\n{}", Written::lines(&files));
    summary.extend(plot.iter().map(|plot| format!("  {}\n", plot.display())));
    let report = json!({
        "inputs": inputs.iter().map(|input| input.to_string_lossy()).collect::<Vec<_>>(),
        "rate": audio.rate(),
        "channels": audio.channels(),
        "samples": audio.len(),
        "method": arguments.method_name(),
        "windows_ms": separation.windows,
        "mics": separation.mics.iter().map(|mic| mic + 1).collect::<Vec<_>>(),
        "sources": files.iter().map(Written::json).collect::<Vec<_>>(),
        "plot": plot.as_ref().map(|plot| plot.to_string_lossy()),
    });
    terminal.report(&summary, report)
}

/// One multichannel file, or mono files joined into one recording.
fn read(paths: &[PathBuf], terminal: &mut Terminal) -> Result<Audio> {
    if let [path] = paths {
        return terminal.read(path);
    }
    let tracks = paths.iter().map(|path| terminal.read(path)).collect::<Result<Vec<_>>>()?;
    let describe = |track: &Audio| format!("{} samples at {} Hz", track.len(), track.rate());
    for (path, track) in paths.iter().zip(&tracks) {
        if track.channels() > 1 {
            let (path, channels) = (path.display(), track.channels());
            bail!(Usage(format!(
                "several inputs must be the mono tracks of one recording, but {path} has {channels} channels; \
                 separate each recording on its own"
            )));
        }
        if (track.len(), track.rate()) != (tracks[0].len(), tracks[0].rate()) {
            let (first, other) = (paths[0].display(), path.display());
            bail!(
                "{first} has {}, but {other} has {}; the tracks must come from one recorder",
                describe(&tracks[0]),
                describe(track)
            );
        }
    }
    let rate = tracks[0].rate();
    let channels = tracks.into_iter().map(|track| track.into_samples().into_raw_vec_and_offset().0);
    Ok(Audio::from_channels(channels.collect(), rate)?)
}

fn panels(input: &Path, audio: &Audio, separation: &Separation) -> Vec<(String, Audio)> {
    // With all microphones kept, the first may be a silent one.
    let mics = separation.mics.iter().enumerate();
    let mut sounding = mics.filter(|&(row, _)| separation.sources[0].channel(row).iter().any(|&sample| sample != 0.0));
    let (row, &mic) = sounding.next().unwrap_or((0, &separation.mics[0]));

    let name = input.file_name().unwrap_or_default().display();
    let mut panels = vec![(format!("Input: {name}, microphone {}", mic + 1), audio.mono(mic))];
    for (index, source) in separation.sources.iter().enumerate() {
        panels.push((file_name(index), source.mono(row)));
    }
    panels
}
