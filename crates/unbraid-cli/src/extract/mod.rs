//! `unbraid extract`

mod arguments;

use anyhow::{Context, Result};
use serde_json::json;

pub use self::arguments::Arguments;
use crate::destination::{PLOT, Parts, REST, counted, describe, liveliest};
use crate::like;
use crate::terminal::Terminal;

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { input, like, destination, .. } = arguments;
    let settings = arguments.settings()?;
    let mut terminal = Terminal::new(&arguments.terminal)?;
    let audio = terminal.read(input)?;
    let dictionaries =
        like::dictionaries(like, |samples, window| arguments.learning(&settings, samples, window), &mut terminal)?;
    let mut names = like::file_names(like, &[REST.to_owned()]);
    names.push(REST.to_owned());
    let wanted = names.iter().map(String::as_str).chain(arguments.plot.then_some(PLOT));
    let outputs = destination.open(&[std::slice::from_ref(input), like].concat(), wanted)?;

    let found = unbraid::extract(&audio, &dictionaries, &settings, &terminal.context);
    let found = found.with_context(|| format!("cannot extract from {}", input.display()))?;
    let parts: Vec<_> = names.iter().zip(found.sounds.iter().chain(&found.rest)).collect();
    let title = format!("Input: {}", input.file_name().unwrap_or_default().display());
    let picture = arguments.plot.then(|| liveliest(&audio)).map(|channel| (title, audio.mono(channel), channel));
    let written = Parts::write(outputs, &parts, picture, &mut terminal)?;

    terminal.notes.extend(destination.stale(input, [REST, PLOT], &written.paths()));
    let (sounds, from) = (counted(like.len(), "sound"), describe(input, &audio));
    let summary = format!("Extracted {sounds} from {from} in {:.2} s:\n{}", terminal.elapsed(), written.lines());
    let report = json!({
        "input": input.to_string_lossy(),
        "rate": audio.rate(),
        "channels": audio.channels(),
        "samples": audio.len(),
        "method": arguments.method_name(),
    });
    terminal.report(&summary, written.add_to(report, "sounds", like.len()))
}
