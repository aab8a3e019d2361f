//! Turning options into the engine's settings.

use std::fmt::Display;

use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use unbraid_io::Span;

use crate::Usage;

#[derive(Default, clap::Args)]
pub struct Excerpt {
    /// Begin so far into each input, in seconds or as MM:SS or H:MM:SS
    #[arg(long, value_name = "TIME", value_parser = seconds)]
    start: Option<f64>,
    /// Take at most this much
    #[arg(long, value_name = "TIME", value_parser = |text: &str| seconds(text).and_then(|time| if time > 0.0 { Ok(time) } else { Err("it must be more than 0") }))]
    duration: Option<f64>,
}

impl Excerpt {
    pub fn span(&self) -> Span {
        Span { start: self.start.unwrap_or(0.0), duration: self.duration }
    }
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    let field = |field: &str| field.parse::<f64>().ok().filter(|value| (0.0..1e9).contains(value));
    let total = text.splitn(3, ':').try_fold(0.0, |total, text| Some(60.0 * total + field(text)?));
    total.ok_or("give seconds such as 90.5, or a time such as 1:30 or 1:02:30")
}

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
