//! One mark as JSON.

use std::ops::Range;

use serde_json::{Value, json};
use unbraid::{Height, Mark, Region};

use super::Source;
use super::fields::{Fields, Parsed, one_of, pair};

const TOOLS: [&str; 8] = ["box", "brush", "harmonic", "lasso", "erase", "solo", "silent", "swap"];

/// `index` is the mark's place in its list.
pub(super) fn parse(value: &Value, index: usize, sources: &[Source]) -> Parsed<Mark> {
    let mut fields = Fields::new(value, format!("mark {}: ", index + 1))?;
    let tool =
        fields.required("tool", &one_of(TOOLS.into_iter()), |value| TOOLS.into_iter().find(|tool| value == tool))?;
    let known = one_of(sources.iter().map(|source| source.name.as_str()));
    let find = |name: &Value| sources.iter().position(|source| *name == source.name);
    let mark = match tool {
        "solo" | "silent" => {
            let source = fields.required("source", &known, find)?;
            let [from, to] = fields.required("time", "[from, to] in seconds", pair)?;
            if tool == "solo" { Mark::Solo { source, time: from..to } } else { Mark::Silent { source, time: from..to } }
        }
        "swap" => {
            let both = |names: &Value| names.as_array()?.iter().map(find).collect::<Option<Vec<_>>>()?.try_into().ok();
            let sources = fields.required("sources", &format!("two names, each {known}"), both)?;
            Mark::Swap {
                sources,
                time: fields.range("time", "seconds")?,
                frequency: fields.range("frequency", "hertz")?,
            }
        }
        _ => Mark::Paint {
            source: (tool != "erase").then(|| fields.required("source", &known, find)).transpose()?,
            region: region(tool, &mut fields)?,
            opacity: fields.number("opacity")?.unwrap_or(1.0),
        },
    };
    fields.finish().map(|()| mark)
}

fn region(tool: &str, fields: &mut Fields) -> Parsed<Region> {
    if tool == "box" {
        return Ok(Region::Box {
            time: fields.range("time", "seconds")?,
            frequency: fields.range("frequency", "hertz")?,
        });
    }
    let points = fields.points()?;
    if tool == "lasso" {
        return Ok(Region::Lasso { points });
    }
    let seconds = fields.required("seconds", "the brush's radius in time", Value::as_f64)?;
    let height = match (fields.number("hertz")?, fields.number("octaves")?) {
        (Some(hertz), None) => Height::Hertz(hertz),
        (None, Some(octaves)) => Height::Octaves(octaves),
        _ => return Err(fields.fault("give the brush's radius in frequency as either `hertz` or `octaves`".into())),
    };
    let whole = |value: &Value| value.as_f64().filter(|count| count.fract() == 0.0).map(|count| count as usize);
    let harmonics = if tool == "harmonic" { fields.required("harmonics", "a whole number", whole)? } else { 1 };
    Ok(Region::Stroke { points, seconds, height, harmonics })
}

/// Nothing, if no tool makes such a mark.
pub(super) fn json(mark: &Mark, sources: &[Source]) -> Option<Value> {
    let name = |source: &usize| sources.get(*source).map(|source| &source.name);
    let range = |range: &Range<f64>| (*range != Region::ALL).then_some([range.start, range.end.min(f64::MAX)]);
    let span = |time: &Range<f64>| [time.start, time.end.min(f64::MAX)];
    let mut json = match mark {
        Mark::Solo { source, time } => json!({"tool": "solo", "source": name(source)?, "time": span(time)}),
        Mark::Silent { source, time } => json!({"tool": "silent", "source": name(source)?, "time": span(time)}),
        Mark::Swap { sources: [a, b], time, frequency } => {
            json!({"tool": "swap", "sources": [name(a)?, name(b)?], "time": range(time), "frequency": range(frequency)})
        }
        Mark::Paint { source, region, opacity } => match (source.as_ref().map(name), region) {
            (Some(source), Region::Box { time, frequency }) => {
                json!({"tool": "box", "source": source?, "time": range(time), "frequency": range(frequency), "opacity": opacity})
            }
            (Some(source), Region::Lasso { points }) => {
                json!({"tool": "lasso", "source": source?, "opacity": opacity, "points": points})
            }
            (source, Region::Stroke { points, seconds, height, harmonics }) => {
                let tool = match (source, harmonics) {
                    (None, 1) => "erase",
                    (Some(Some(_)), 1) => "brush",
                    (Some(Some(_)), _) => "harmonic",
                    _ => return None,
                };
                let (unit, radius) = match height {
                    Height::Hertz(hertz) => ("hertz", hertz),
                    Height::Octaves(octaves) => ("octaves", octaves),
                };
                let harmonics = (*harmonics > 1).then_some(harmonics);
                json!({
                    "tool": tool, "source": source, "harmonics": harmonics, "opacity": opacity, "seconds": seconds, unit: radius,
                    "points": points,
                })
            }
            _ => return None,
        },
        _ => return None,
    };
    json.as_object_mut()?.retain(|_, value| !value.is_null());
    Some(json)
}
