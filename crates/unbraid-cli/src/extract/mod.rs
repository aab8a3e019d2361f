//! `unbraid extract`

mod arguments;
mod research;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use unbraid::{Dictionary, ExtractOptions, Input};
use unbraid_io::Names;

pub use self::arguments::Arguments;
pub use self::research::Research;
use crate::batch::{self, Work};
use crate::like;
use crate::recordings::{Joining, Recording};
use crate::task::{Outcome, PLOT, REST, Task};
use crate::terminal::{Host, Terminal};
use crate::words::{counted, describe};

pub fn run(arguments: &Arguments, host: Host) -> Result<Value> {
    let Arguments { inputs, like, task, .. } = arguments;
    let (settings, rest) = (arguments.research.settings(like.len())?, [task.format().file_name(REST)]);
    let mut terminal = Terminal::new(&arguments.terminal, host)?;
    let dictionaries = like::dictionaries(
        like,
        |samples, window| arguments.research.learning(&settings, samples, window),
        &mut terminal,
    )?;
    let names = [&Names::after(like, task.format(), &rest)[..], &rest].concat();
    batch::run(&Extract { arguments, settings, dictionaries, names }, (inputs, Joining::Never), like, task, terminal)
}

struct Extract<'a> {
    arguments: &'a Arguments,
    settings: ExtractOptions,
    dictionaries: Vec<Dictionary>,
    /// Of the sounds, then of the rest.
    names: Vec<String>,
}

impl Work for Extract<'_> {
    fn first_file(&self, _: &Recording) -> String {
        self.names[0].clone()
    }

    fn run(&self, task: &mut Task) -> Result<Outcome> {
        let (Self { arguments, names, .. }, paths, sounds) = (self, &task.recording.files, self.dictionaries.len());
        let (mut outputs, files) =
            task.begin(names.iter().map(String::as_str).chain(arguments.plot.then_some(PLOT)))?;
        let (input, mut tracks) = (&files[0] as &dyn Input, task.tracks(&outputs, &files));
        let done = unbraid::extract_into(input, &self.dictionaries, &self.settings, &mut tracks, task.context);
        done.with_context(|| format!("cannot extract from {}", paths[0].display()))?;

        let picture = arguments.plot.then(|| task.picture(input)).transpose()?;
        let written = task.add(&mut outputs, names.iter().cloned().zip(tracks.close()?).collect(), picture)?;
        task.commit(outputs, [&names[sounds], PLOT], &written)?;

        let (from, lines) = (describe(paths, input.shape()), written.lines(|_| String::new()));
        let summary =
            format!("Extracted {} from {from} in {:.2} s:\n{lines}", counted(sounds, "sound"), task.elapsed());
        let json = written.add_to(json!({"method": arguments.research.method_name()}), "sounds", sounds);
        Ok(task.outcome(summary, input.shape(), &[], json))
    }
}
