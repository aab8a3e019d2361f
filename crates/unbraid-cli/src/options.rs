//! Turning options into the engine's settings.

use std::fmt::Display;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::Usage;

pub fn set<T>(setting: &mut T, given: Option<T>) {
    if let Some(value) = given {
        *setting = value;
    }
}

pub fn with_default(help: &str, default: impl Display) -> String {
    format!("{help} [default: {default}]")
}

/// Parses one of the engine's enums by name.
pub fn one_of<T: Copy + Send + Sync>(choices: &'static [(&str, T)]) -> impl TypedValueParser<Value = T> {
    let names = PossibleValuesParser::new(choices.iter().map(|(name, _)| name));
    names.map(|given| choices.iter().find(|(name, _)| *name == given).expect("only these names pass").1)
}

/// A choice as the user types it.
pub fn name(choice: &impl ValueEnum) -> String {
    choice.to_possible_value().expect("no choice is hidden").get_name().to_owned()
}

/// Fails if an option was given that the choice under `--chooser` ignores. Each is its name, whether it was given, and
/// the choices that use it.
pub fn check_all_are_used<T: ValueEnum + PartialEq>(
    chooser: &str,
    choice: &T,
    options: &[(&str, bool, &[T])],
) -> Result<(), Usage> {
    let ignored = options.iter().find(|(_, given, users)| *given && !users.contains(choice));
    let Some((option, _, users)) = ignored else { return Ok(()) };
    let (choice, others) = (name(choice), users.iter().map(name).collect::<Vec<_>>().join(" or "));
    Err(Usage(format!("--{option} has no effect with --{chooser} {choice}; it needs --{chooser} {others}")))
}
