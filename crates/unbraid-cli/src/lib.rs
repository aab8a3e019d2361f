//! The `unbraid` command: arguments, progress and messages.

mod batch;
mod debleed;
mod edit;
mod extract;
mod info;
mod learn;
mod like;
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

use clap::{CommandFactory, Parser, Subcommand};

use crate::terminal::{explain, tell};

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
}

/// A mistake on the command line that the parser cannot see.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

impl From<unbraid::Error> for Usage {
    fn from(error: unbraid::Error) -> Self {
        Self(error.to_string())
    }
}

/// Runs the command with these arguments, of which the first is the program's name, and returns its exit status: 0 on
/// success, 1 on failure, 2 on wrong usage and 130 when interrupted.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let (name, outcome) = match Arguments::try_parse_from(arguments).map(|arguments| arguments.command) {
        Ok(Command::Separate(arguments)) => ("separate", separate::run(&arguments)),
        Ok(Command::Extract(arguments)) => ("extract", extract::run(&arguments)),
        Ok(Command::Learn(arguments)) => ("learn", learn::run(&arguments)),
        Ok(Command::Edit(arguments)) => ("edit", edit::run(&arguments)),
        Ok(Command::Render(arguments)) => ("render", render::run(&arguments)),
        Ok(Command::Notes(arguments)) => ("notes", notes::run(&arguments)),
        Ok(Command::Score(arguments)) => ("score", score::run(&arguments)),
        Ok(Command::Debleed(arguments)) => ("debleed", debleed::run(&arguments)),
        Ok(Command::Stream(arguments)) => ("stream", stream::run(&arguments)),
        Ok(Command::Info(arguments)) => ("info", info::run(&arguments)),
        Err(error) => return report(&error),
    };
    let Err(error) = outcome else { return 0 };
    if let Some(Usage(message)) = error.downcast_ref() {
        let mut command = Arguments::command();
        command.build();
        let command = command.find_subcommand_mut(name).expect("it has just run");
        return report(&command.error(clap::error::ErrorKind::ValueValidation, message));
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
