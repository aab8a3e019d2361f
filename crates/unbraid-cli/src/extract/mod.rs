//! `unbraid extract`

mod arguments;

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;
use unbraid::{Dictionary, ExtractOptions};

pub use self::arguments::Arguments;
use crate::destination::{PLOT, Written, add_plot, counted, describe, liveliest};
use crate::learn::read_sample;
use crate::terminal::Terminal;

const REST: &str = "rest.wav";

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { input, like, destination, .. } = arguments;
    let settings = arguments.settings()?;
    let mut terminal = Terminal::new(&arguments.terminal)?;
    let audio = terminal.read(input)?;
    let dictionaries = dictionaries(arguments, &settings, &mut terminal)?;
    let mut names = file_names(like);
    names.push(REST.to_owned());
    let wanted = names.iter().map(String::as_str).chain(arguments.plot.then_some(PLOT));
    let mut outputs = destination.open(&[std::slice::from_ref(input), like].concat(), wanted)?;

    let found = unbraid::extract(&audio, &dictionaries, &settings, &terminal.context);
    let found = found.with_context(|| format!("cannot extract from {}", input.display()))?;
    let parts: Vec<_> = names.iter().zip(found.sounds.iter().chain(&found.rest)).collect();
    let mut files = Vec::new();
    for (name, part) in &parts {
        terminal.advance("writing", 1.0)?;
        files.push(Written::add(&mut outputs, name, part)?);
    }
    let plot = arguments.plot.then(|| {
        let channel = liveliest(&audio);
        let mut panels =
            vec![(format!("Input: {}", input.file_name().unwrap_or_default().display()), audio.mono(channel))];
        panels.extend(parts.iter().map(|&(name, part)| (name.clone(), part.mono(channel))));
        add_plot(&mut outputs, &panels)
    });
    let plot = plot.transpose()?;
    terminal.commit(outputs)?;

    let written: Vec<_> = files.iter().map(|file| &*file.path).chain(plot.as_deref()).collect();
    terminal.notes.extend(destination.stale(input, [REST, PLOT], &written));
    let (sounds, from) = (counted(like.len(), "sound"), describe(input, &audio));
    let mut summary =
        format!("Extracted {sounds} from {from} in {:.2} s:\n{}", terminal.elapsed(), Written::lines(&files));
    summary.extend(plot.iter().map(|plot| format!("  {}\n", plot.display())));
    let report = json!({
        "input": input.to_string_lossy(),
        "rate": audio.rate(),
        "channels": audio.channels(),
        "samples": audio.len(),
        "method": arguments.method_name(),
        "sounds": files[..like.len()].iter().map(Written::json).collect::<Vec<_>>(),
        "rest": files.get(like.len()).map(Written::json),
        "plot": plot.as_ref().map(|plot| plot.to_string_lossy()),
    });
    terminal.report(&summary, report)
}

/// Reads those that are files, and learns the others with the same window.
fn dictionaries(arguments: &Arguments, settings: &ExtractOptions, terminal: &mut Terminal) -> Result<Vec<Dictionary>> {
    let read = |path: &PathBuf| unbraid_io::is_dictionary(path).then(|| unbraid_io::read_dictionary(path)).transpose();
    let saved = arguments.like.iter().map(read).collect::<Result<Vec<_>, _>>()?;
    let (samples, window) =
        (saved.iter().filter(|saved| saved.is_none()).count(), saved.iter().flatten().map(Dictionary::window).next());
    let learning = arguments.learning(settings, samples, window)?;
    let complete = |(saved, path): (Option<Dictionary>, &PathBuf)| match saved {
        Some(dictionary) => Ok(dictionary),
        None => Ok(unbraid::learn(&[read_sample(path, terminal)?], &learning, &terminal.context)?),
    };
    saved.into_iter().zip(&arguments.like).map(complete).collect()
}

/// Each sound's file is named after its sample. Names that would collide, even only in case, get a number.
fn file_names(samples: &[PathBuf]) -> Vec<String> {
    let mut names = vec![REST.to_owned()];
    for sample in samples {
        let stem = sample.file_stem().unwrap_or_default().to_string_lossy();
        let mut candidates =
            (1..).map(|number| if number == 1 { format!("{stem}.wav") } else { format!("{stem}-{number}.wav") });
        let name = candidates.find(|name| names.iter().all(|taken| taken.to_lowercase() != name.to_lowercase()));
        names.extend(name);
    }
    names.split_off(1)
}
