//! `unbraid separate`

mod arguments;
mod research;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use serde_json::json;
use unbraid::{Audio, MAX_CHANNELS, Separation};

pub use self::arguments::Arguments;
use crate::destination::{PLOT, Parts, REST, counted, describe};
use crate::terminal::Terminal;
use crate::{Usage, like};

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { inputs, like, destination, .. } = arguments;
    let mut settings = arguments.settings()?;
    let mut terminal = Terminal::new(&arguments.terminal)?;
    let (first, audio) = (&inputs[0], read(inputs, &mut terminal)?);
    settings.like = like::dictionaries(like, |_, window| Ok(arguments.learning(window)), &mut terminal)?;
    let numbered = (1..=MAX_CHANNELS).map(|source| format!("source-{source}.wav"));
    let usual: Vec<String> = numbered.chain([REST, PLOT].map(str::to_owned)).collect();
    let mut names = [&like::file_names(like, &usual), &usual[..MAX_CHANNELS]].concat();
    // How many files there will be may not be known yet. The first ones show a clash before the work is done.
    let certain = names[..settings.sources.unwrap_or(like.len().max(1))].iter().map(String::as_str);
    let outputs = destination.open(&[&inputs[..], like].concat(), certain.chain(arguments.plot.then_some(PLOT)))?;

    let separation = unbraid::separate(&audio, &settings, &terminal.context);
    let separation = separation.with_context(|| format!("cannot separate {}", first.display()))?;
    terminal.notes.extend(separation.set_aside.iter().map(|channel| format!("{channel}, so it was set aside")));
    let count = separation.sources.len();
    names.insert(count, REST.to_owned());
    let parts: Vec<_> = names.iter().zip(separation.sources.iter().chain(&separation.rest)).collect();
    let picture = arguments.plot.then(|| picture(first, &audio, &separation));
    let written = Parts::write(outputs, &parts, picture, &mut terminal)?;

    terminal.notes.extend(destination.stale(first, &usual, &written.paths()));
    let (input, sources, seconds) = (describe(first, &audio), counted(count, "source"), terminal.elapsed());
    let summary = format!("Separated {input} into {sources} in {seconds:.2} s:\n{}", written.lines());
    let report = json!({
        "inputs": inputs.iter().map(|input| input.to_string_lossy()).collect::<Vec<_>>(),
        "rate": audio.rate(),
        "channels": audio.channels(),
        "samples": audio.len(),
        "method": arguments.method_name(),
        "windows_ms": separation.windows,
        "mics": separation.mics.iter().map(|mic| mic + 1).collect::<Vec<_>>(),
    });
    terminal.report(&summary, written.add_to(report, "sources", count))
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

/// What [`Parts::write`] needs to draw the separation.
fn picture(input: &Path, audio: &Audio, separation: &Separation) -> (String, Audio, usize) {
    // With all microphones kept, the first may be a silent one.
    let mics = separation.mics.iter().enumerate();
    let mut sounding = mics.filter(|&(row, _)| separation.sources[0].channel(row).iter().any(|&sample| sample != 0.0));
    let (row, &mic) = sounding.next().unwrap_or((0, &separation.mics[0]));

    let name = input.file_name().unwrap_or_default().display();
    (format!("Input: {name}, microphone {}", mic + 1), audio.mono(mic), row)
}
