//! The command within another program, such as the Python package, so that both have the same options and checks.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, Command, CommandFactory, FromArgMatches};
use serde_json::Value;
use unbraid::Context;

pub use crate::batch::Failures;
pub use crate::extract::Research as Extracting;
pub use crate::learn::Research as Learning;
pub use crate::like::Sound;
pub use crate::notes::Research as Transcribing;
pub use crate::separate::Research as Separating;
use crate::{Arguments, Usage};

/// An option's value.
pub enum Setting {
    /// For `--name`, `--no-name` and `--name=BOOL`.
    Switch(bool),
    /// What would be typed.
    Text(OsString),
}

/// Options by their long names. A name may come more than once.
pub type Options = [(String, Setting)];

/// The command has no option of this name.
#[derive(Debug, thiserror::Error)]
#[error("there is no option --{0}")]
pub struct Unknown(String);

/// Runs a command that reads and writes files, and returns its JSON. It prints nothing.
///
/// A batch waits for the context's threads, so do not call this from one of them.
pub fn run(name: &str, inputs: &[PathBuf], options: &Options, context: &Context) -> anyhow::Result<Value> {
    let mut parser = Arguments::command().no_binary_name(true);
    let own = parser.find_subcommand(name).ok_or_else(|| Usage(format!("there is no command {name}")))?;
    let words = [vec![name.into()], words(own, options)?, vec!["--".into()], inputs.iter().map(Into::into).collect()];
    let matches = parser.try_get_matches_from_mut(words.concat()).map_err(usage)?;
    Arguments::from_arg_matches(&matches)?.command.run(Some(context))
}

/// Parses the research options of one command.
pub fn parse<T: Args>(options: &Options) -> anyhow::Result<T> {
    let parser = T::augment_args(Command::new("unbraid").no_binary_name(true));
    let words = words(&parser, options)?;
    Ok(T::from_arg_matches(&parser.try_get_matches_from(words).map_err(usage)?)?)
}

fn words(parser: &Command, options: &Options) -> anyhow::Result<Vec<OsString>> {
    let takes_value = |name: &str| {
        parser
            .get_arguments()
            .find(|option| option.get_long() == Some(name))
            .map(|option| option.get_action().takes_values())
    };
    let word = |(name, setting): &(String, Setting)| {
        Ok(match (setting, takes_value(name), takes_value(&format!("no-{name}"))) {
            (_, None, None) => anyhow::bail!(Unknown(name.clone())),
            (Setting::Text(text), Some(true), _) => {
                Some(OsString::from_iter([format!("--{name}=").into(), text.clone()]))
            }
            (Setting::Text(_), ..) => anyhow::bail!(Usage(format!("--{name} must be true or false"))),
            (Setting::Switch(on), Some(true), _) => Some(format!("--{name}={on}").into()),
            (Setting::Switch(on), Some(false), _) => on.then(|| format!("--{name}").into()),
            (Setting::Switch(on), None, _) => (!on).then(|| format!("--no-{name}").into()),
        })
    };
    options.iter().map(word).filter_map(Result::transpose).collect()
}

/// The parser's message as one line, without its advice on typing.
fn usage(error: clap::Error) -> Usage {
    let text = error.render().to_string();
    let cause = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
    Usage(cause.split_whitespace().collect::<Vec<_>>().join(" "))
}
