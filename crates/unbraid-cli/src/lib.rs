//! The `unbraid` command: arguments, progress and messages.

mod destination;
mod extract;
mod learn;
mod like;
mod notes;
mod options;
mod score;
mod separate;
mod terminal;

use std::ffi::OsString;

use clap::{CommandFactory, Parser, Subcommand};

use crate::terminal::Terminal;

/// Pulls a recording apart into its sources, with no trained network.
#[derive(Parser)]
#[command(name = "unbraid", version, max_term_width = 100)]
#[command(
    after_help = "Start with:\n  unbraid separate meeting.wav\n  unbraid extract duet.wav --like oboe.wav\n  unbraid notes tune.wav"
)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Separate(separate::Arguments),
    Extract(extract::Arguments),
    Learn(learn::Arguments),
    Notes(notes::Arguments),
    Score(score::Arguments),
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
        Ok(Command::Notes(arguments)) => ("notes", notes::run(&arguments)),
        Ok(Command::Score(arguments)) => ("score", score::run(&arguments)),
        Err(error) => return report(&error),
    };
    let Err(error) = outcome else { return 0 };
    if let Some(Usage(message)) = error.downcast_ref() {
        let mut command = Arguments::command();
        command.build();
        let command = command.find_subcommand_mut(name).expect("it has just run");
        return report(&command.error(clap::error::ErrorKind::ValueValidation, message));
    }
    if error.downcast_ref() == Some(&unbraid::Error::Cancelled) {
        Terminal::tell("interrupted; nothing was written");
        return 130;
    }
    let exists = matches!(error.downcast_ref(), Some(unbraid_io::Error { problem: unbraid_io::Problem::Exists, .. }));
    let advice = match error.downcast_ref() {
        Some(unbraid::Error::Mono | unbraid::Error::OneUsableChannel(_)) => {
            "; with a sample of one sound, try `unbraid extract`"
        }
        _ if exists => "; pass --force to replace it, or choose another place with -o",
        _ => "",
    };
    Terminal::tell(format_args!("error: {error:#}{advice}"));
    1
}

fn report(error: &clap::Error) -> u8 {
    // With nowhere to print to, the status still tells.
    let _ = error.print();
    error.exit_code() as u8
}
