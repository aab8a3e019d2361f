//! The `unbraid` command: arguments, progress and messages.

mod batch;
mod debleed;
mod edit;
pub mod embedded;
mod extract;
mod info;
mod learn;
mod like;
mod manual;
mod notes;
mod options;
mod recordings;
mod render;
mod score;
mod separate;
mod stream;
mod task;
mod terminal;
mod words;

use std::ffi::OsString;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use serde_json::Value;

use crate::terminal::{Host, explain, tell};

/// Pulls a recording apart into its sources, with no trained network.
#[derive(Parser)]
#[command(name = "unbraid", version, max_term_width = 100)]
#[command(
    after_help = "Start with:\n  unbraid separate meeting.wav\n  unbraid debleed ana.wav ben.wav\n  unbraid extract duet.wav --like oboe.wav\n  unbraid edit interview.wav\n  unbraid notes tune.wav"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Separate(separate::Arguments),
    Debleed(debleed::Arguments),
    Extract(extract::Arguments),
    Learn(learn::Arguments),
    Edit(edit::Arguments),
    Render(render::Arguments),
    Notes(notes::Arguments),
    Stream(stream::Arguments),
    Score(score::Arguments),
    Info(info::Arguments),
    Completions(manual::Completions),
    Manual(manual::Manual),
}

impl Command {
    fn run(&self, host: Host) -> anyhow::Result<Value> {
        match self {
            Self::Separate(arguments) => separate::run(arguments, host),
            Self::Debleed(arguments) => debleed::run(arguments, host),
            Self::Extract(arguments) => extract::run(arguments, host),
            Self::Learn(arguments) => learn::run(arguments, host),
            Self::Edit(arguments) => edit::run(arguments).map(|()| Value::Null),
            Self::Render(arguments) => render::run(arguments, host),
            Self::Notes(arguments) => notes::run(arguments, host),
            Self::Stream(arguments) => stream::run(arguments).map(|()| Value::Null),
            Self::Score(arguments) => score::run(arguments, host),
            Self::Info(arguments) => info::run(arguments, host),
            Self::Completions(asked) => asked.run(Arguments::command()).map(|()| Value::Null),
            Self::Manual(asked) => asked.run(Arguments::command()).map(|()| Value::Null),
        }
    }
}

/// A mistake in the arguments.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

impl From<unbraid::Error> for Usage {
    fn from(error: unbraid::Error) -> Self {
        Self(error.to_string())
    }
}

/// Runs the command with these arguments, of which the first is the program's name, and returns its exit status: 0 on
/// success, 1 on failure, 2 on wrong usage and 130 when interrupted.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let mut parser = Arguments::command();
    let parsed = parser.try_get_matches_from_mut(arguments);
    let (Arguments { command }, matches) =
        match parsed.and_then(|found| Ok((Arguments::from_arg_matches(&found)?, found))) {
            Ok(parsed) => parsed,
            Err(error) => return report(&error),
        };
    let Err(error) = command.run(None) else { return 0 };
    if let Some(Usage(message)) = error.downcast_ref() {
        let parser =
            matches.subcommand_name().and_then(|name| parser.find_subcommand_mut(name)).expect("it has just run");
        return report(&parser.error(clap::error::ErrorKind::ValueValidation, message));
    }
    let problem = error.downcast_ref::<unbraid_io::Error>().map(|error| &error.problem);
    let cause = if let Some(unbraid_io::Problem::Audio(cause)) = problem { Some(cause) } else { error.downcast_ref() };
    if cause == Some(&unbraid::Error::Cancelled) {
        tell("interrupted; nothing unfinished was written");
        return 130;
    }
    tell(format_args!("error: {}", explain(&error)));
    1
}

fn report(error: &clap::Error) -> u8 {
    // With nowhere to print to, the status still tells.
    let _ = error.print();
    error.exit_code() as u8
}
