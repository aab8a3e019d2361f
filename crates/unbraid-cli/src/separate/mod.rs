//! `unbraid separate`

mod arguments;
mod research;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unbraid::{Input, MAX_CHANNELS, Report, SeparateOptions, Synced};
use unbraid_io::Channel;
use unbraid_io::Names;

pub use self::arguments::Arguments;
pub use self::research::Research;
use crate::batch::{self, Work};
use crate::like;
use crate::recordings::{Joining, Recording};
use crate::task::{Outcome, PLOT, REST, Task};
use crate::terminal::{Host, Terminal};
use crate::words::{counted, describe, time};

/// The moves that a note lists.
const LISTED: usize = 5;

pub fn run(arguments: &Arguments, host: Host) -> Result<Value> {
    let Arguments { inputs, like, task, .. } = arguments;
    let (mut settings, format) = (arguments.settings()?, task.format());
    let mut terminal = Terminal::new(&arguments.terminal, host)?;
    settings.like = like::dictionaries(like, |_, window| Ok(arguments.research.learning(window)), &mut terminal)?;
    let numbered = (1..=MAX_CHANNELS).map(|source| format.file_name(&format!("source-{source}")));
    let usual: Vec<String> = numbered.chain([format.file_name(REST), PLOT.to_owned()]).collect();
    let names = [&Names::after(like, format, &usual), &usual[..MAX_CHANNELS]].concat();
    let joining = if arguments.join { Joining::Always } else { Joining::IfAllAreMono };
    batch::run(&Separate { arguments, settings, names, usual }, (inputs, joining), like, task, terminal)
}

struct Separate<'a> {
    arguments: &'a Arguments,
    settings: SeparateOptions,
    /// Of as many sources as there can be.
    names: Vec<String>,
    /// The numbered sources, the rest and the plot.
    usual: Vec<String>,
}

impl Work for Separate<'_> {
    fn first_file(&self, _: &Recording) -> String {
        self.names[0].clone()
    }

    fn run(&self, task: &mut Task) -> Result<Outcome> {
        let (Self { arguments, settings, names, usual }, paths) = (self, &task.recording.files);
        // How many files there will be may not be known yet. The first ones show a clash before the work is done.
        let certain = names[..settings.sources.unwrap_or(settings.like.len().max(1))].iter().map(String::as_str);
        let (mut outputs, files) = task.begin(certain.chain(arguments.plot.then_some(PLOT)))?;
        let cannot = || format!("cannot separate {}", paths[0].display());
        let inputs = Vec::from_iter(files.iter().map(|file| file as &dyn Input));
        let input =
            Synced::new(&inputs, settings.mic, &task.context.clone().with_progress(drop)).with_context(cannot)?;
        let mut tracks = task.tracks(&outputs, &files[input.reference()..][..1]);
        let report = unbraid::separate_into(&input, settings, &mut tracks, task.context).with_context(cannot)?;

        let timings = task.note_inputs(&report.set_aside, input.timings());
        task.notes.extend(moves(&report.moves));
        let (count, mut tracks) = (report.order.len(), tracks.close()?.into_iter().map(Some).collect::<Vec<_>>());
        let places =
            report.order.iter().copied().zip(names).chain(report.has_rest.then_some((count, &usual[MAX_CHANNELS])));
        let named = places.filter_map(|(output, name)| Some((name.clone(), tracks[output].take()?))).collect();
        let written =
            task.add(&mut outputs, named, arguments.plot.then(|| picture(task.recording, &input, &report)))?;
        task.commit(outputs, usual, &written)?;

        let (from, lines) = (describe(paths, input.shape()), written.lines(|_| String::new()));
        let summary =
            format!("Separated {from} into {} in {:.2} s:\n{lines}", counted(count, "source"), task.elapsed());
        let json = json!({
            "method": arguments.method_name(),
            "windows_ms": report.windows,
            "mics": report.mics.iter().map(|mic| mic + 1).collect::<Vec<_>>(),
            "moves": report.moves,
            "timings": timings,
        });
        Ok(task.outcome(summary, input.shape(), &report.doubts, written.add_to(json, "sources", count)))
    }
}

fn moves(seconds: &[f64]) -> Option<String> {
    let times: Vec<String> = seconds.iter().take(LISTED).map(|&seconds| time(seconds)).collect();
    let more = if seconds.len() > LISTED { format!(" and {} more", seconds.len() - LISTED) } else { String::new() };
    (!seconds.is_empty()).then(|| format!("followed a change of place at {}{more}", times.join(", ")))
}

/// What [`Task::add`] needs to draw the separation.
fn picture<'a>(recording: &Recording, input: &'a dyn Input, report: &Report) -> (Vec<(String, Channel<'a>)>, usize) {
    // With all microphones kept, the first may be a silent one.
    let row =
        report.mics.iter().position(|&mic| !report.set_aside.contains(&unbraid::SetAside::Silent(mic))).unwrap_or(0);
    let (name, mic) = (recording.files[0].file_name().unwrap_or_default().display(), report.mics[row]);
    (vec![(format!("Input: {name}, microphone {}", mic + 1), (input, mic))], row)
}
