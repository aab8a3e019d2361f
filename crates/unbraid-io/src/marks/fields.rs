//! Takes the fields of a JSON object that someone typed, and says which one is wrong.

use std::ops::Range;

use serde_json::{Map, Value};
use unbraid::{Point, Region};

use crate::Problem;

pub(super) type Parsed<T> = Result<T, Problem>;

pub(super) struct Fields<'a> {
    /// Such as `mark 3: `.
    place: String,
    object: &'a Map<String, Value>,
    asked: Vec<&'static str>,
}

impl<'a> Fields<'a> {
    pub fn new(value: &'a Value, place: String) -> Parsed<Self> {
        let Some(object) = value.as_object() else {
            return Err(Problem::Marks(format!(
                "{place}expected fields between {{ and }}, but found {}",
                quoted(value)
            )));
        };
        Ok(Self { place, object, asked: Vec::new() })
    }

    /// The field, if it is there. `read` gives nothing unless the value is what is `wanted`.
    pub fn optional<T>(
        &mut self,
        name: &'static str,
        wanted: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Parsed<Option<T>> {
        self.asked.push(name);
        let of =
            |value| read(value).ok_or_else(|| self.fault(format!("`{name}` must be {wanted}, not {}", quoted(value))));
        self.object.get(name).filter(|value| !value.is_null()).map(of).transpose()
    }

    pub fn required<T>(
        &mut self,
        name: &'static str,
        wanted: &str,
        read: impl Fn(&'a Value) -> Option<T>,
    ) -> Parsed<T> {
        self.optional(name, wanted, read)?
            .ok_or_else(|| self.fault(format!("`{name}` is missing; it must be {wanted}")))
    }

    pub fn number(&mut self, name: &'static str) -> Parsed<Option<f64>> {
        self.optional(name, "a number", Value::as_f64)
    }

    /// One of some named choices.
    pub fn choice<T: Copy>(&mut self, name: &'static str, choices: &[(&str, T)]) -> Parsed<Option<T>> {
        let find = |value: &Value| choices.iter().find(|(name, _)| value == name).map(|&(_, choice)| choice);
        self.optional(name, &one_of(choices.iter().map(|(name, _)| *name)), find)
    }

    /// Without the field, the range is all there is.
    pub fn range(&mut self, name: &'static str, unit: &str) -> Parsed<Range<f64>> {
        Ok(self.optional(name, &format!("[from, to] in {unit}"), pair)?.map_or(Region::ALL, |[from, to]| from..to))
    }

    pub fn points(&mut self) -> Parsed<Vec<Point>> {
        self.required("points", "a list of [seconds, hertz]", |value| value.as_array()?.iter().map(pair).collect())
    }

    /// Fails if there is a field that nobody asked for, which is most likely misspelt.
    pub fn finish(self) -> Parsed<()> {
        let Some(name) = self.object.keys().find(|name| !self.asked.contains(&name.as_str())) else { return Ok(()) };
        Err(self.fault(format!(
            "there is no field {}; the fields here are {}",
            quoted(&name.as_str().into()),
            self.asked.join(", ")
        )))
    }

    pub fn fault(&self, problem: String) -> Problem {
        Problem::Marks(format!("{}{problem}", self.place))
    }
}

pub(super) fn pair(value: &Value) -> Option<[f64; 2]> {
    let [first, second] = &value.as_array()?[..] else { return None };
    Some([first.as_f64()?, second.as_f64()?])
}

pub(super) fn one_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    format!("one of {}", names.map(|name| Value::from(name).to_string()).collect::<Vec<_>>().join(", "))
}

/// The start of a value as JSON, in which no control character can reach a terminal.
fn quoted(value: &Value) -> String {
    let text = value.to_string();
    text.char_indices().nth(60).map_or_else(|| text.clone(), |(end, _)| format!("{}...", &text[..end]))
}
