//! Marks files: a painting as JSON. `docs/marks.md` describes the format.

mod fields;
mod tools;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use unbraid::{PaintMethod, Painting, Reach};

use self::fields::{Fields, Parsed};
use crate::{Problem, Result};

const VERSION: u64 = 1;
const METHODS: [(&str, PaintMethod); 4] = [
    ("auto", PaintMethod::Auto),
    ("plca", PaintMethod::Plca),
    ("blind", PaintMethod::Blind),
    ("ilrma", PaintMethod::Ilrma),
];
const REACHES: [(&str, Reach); 3] =
    [("alike", Reach::Alike), ("marks", Reach::Marks), ("everywhere", Reach::Everywhere)];
const LONGEST_NAME: usize = 100;

/// What a marks file holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MarksFile {
    /// The recording, relative to the marks file.
    pub audio: String,
    /// One for each of the painting's sources.
    pub sources: Vec<Source>,
    /// What the result depends on.
    pub painting: Painting,
}

/// How a source is named, shown and heard in a remix. None of it changes the source's own file.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Source {
    /// Any text.
    pub name: String,
    /// Red, green and blue.
    pub colour: Option<[u8; 3]>,
    /// In decibels, from -60 to 20.
    pub gain: f64,
    /// Whether the remix leaves it out.
    pub is_muted: bool,
}

impl MarksFile {
    /// The largest file that is read or written.
    pub const MAX_BYTES: usize = 64 << 20;

    /// Reads and checks a file.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            check_size(path.metadata()?.len())?;
            Self::from_bytes(&crate::bytes(path)?)
        };
        read().map_err(|problem| problem.at(path))
    }

    /// The same from a file's contents: UTF-8, or UTF-16 with a byte order mark.
    pub fn from_bytes(bytes: &[u8]) -> std::result::Result<Self, Problem> {
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(bytes);
        if is_malformed {
            return Err(Problem::Marks("this is not a marks file, or its text is not UTF-8; save it as UTF-8".into()));
        }
        Self::from_json(
            &serde_json::from_str(&text).map_err(|error| Problem::Marks(format!("this is not valid JSON: {error}")))?,
        )
    }

    /// The same from its JSON.
    pub fn from_json(json: &Value) -> std::result::Result<Self, Problem> {
        let mut fields = Fields::new(json, String::new())?;
        let version =
            fields.required("version", "1", |value| value.as_f64().filter(|v| *v >= 1.0 && v.fract() == 0.0))?;
        if version > VERSION as f64 {
            return Err(Problem::Newer { what: "marks file", version, known: VERSION });
        }
        let audio =
            fields.required("audio", "the recording's path", |value| value.as_str().filter(|path| !path.is_empty()))?;
        let listed = fields.required("sources", "a list of names", Value::as_array)?;
        let mut painting = Painting::new(listed.len(), Vec::new());
        painting.method = fields.choice("method", &METHODS)?.unwrap_or(painting.method);
        painting.window = fields.number("window")?;
        painting.strength = fields.number("strength")?.unwrap_or(painting.strength);
        let marks = fields.required("marks", "a list of marks", Value::as_array)?;
        fields.finish()?;
        painting.check()?;

        let mut sources: Vec<Source> = Vec::new();
        for (value, reach) in listed.iter().zip(&mut painting.sources) {
            let source;
            (source, *reach) = parse_source(value, &sources)?;
            sources.push(source);
        }
        painting.marks =
            marks.iter().enumerate().map(|(index, mark)| tools::parse(mark, index, &sources)).collect::<Parsed<_>>()?;
        painting.check()?;
        Ok(Self { audio: audio.to_owned(), sources, painting })
    }

    /// Its JSON, without the marks. Every source and setting is spelt out.
    pub fn header(&self) -> Value {
        let source = |(source, reach): (&Source, &Reach)| {
            let colour = source.colour.map(|[red, green, blue]| format!("#{red:02x}{green:02x}{blue:02x}"));
            json!({"name": source.name, "colour": colour, "gain": source.gain, "muted": source.is_muted, "reach": name_of(reach, &REACHES)})
        };
        let Painting { sources, method, window, strength, .. } = &self.painting;
        json!({
            "version": VERSION,
            "audio": self.audio,
            "method": name_of(method, &METHODS),
            "window": window,
            "strength": strength,
            "sources": self.sources.iter().zip(sources).map(source).collect::<Value>(),
        })
    }

    /// Its JSON. Fails if there is a mark that the format has no tool for.
    pub fn to_json(&self) -> std::result::Result<Value, Problem> {
        let mark = |(index, mark)| {
            tools::json(mark, &self.sources)
                .ok_or_else(|| Problem::Marks(format!("mark {}: no tool makes such a mark", index + 1)))
        };
        let mut json = self.header();
        json["marks"] = self.painting.marks.iter().enumerate().map(mark).collect::<Parsed<_>>()?;
        Ok(json)
    }

    /// The contents of its file, with a line for each source and mark.
    pub fn to_bytes(&self) -> std::result::Result<Vec<u8>, Problem> {
        let field = |(name, value): (&String, &Value)| match value.as_array().filter(|list| !list.is_empty()) {
            Some(list) => format!(
                "  \"{name}\": [\n    {}\n  ]",
                Vec::from_iter(list.iter().map(Value::to_string)).join(",\n    ")
            ),
            None => format!("  \"{name}\": {value}"),
        };
        let text = format!(
            "{{\n{}\n}}\n",
            Vec::from_iter(self.to_json()?.as_object().into_iter().flatten().map(field)).join(",\n")
        );
        check_size(text.len() as u64).map(|()| text.into_bytes())
    }

    /// The recording's path, if this is the file at `path`.
    pub fn audio_path(&self, path: &Path) -> PathBuf {
        path.parent().unwrap_or(path).join(&self.audio)
    }

    /// The file in which the editor keeps a recording's marks, such as `talk.wav.marks.json`.
    pub fn beside(audio: &Path) -> PathBuf {
        audio.with_added_extension("marks.json")
    }

    /// Whether a file is meant to be a marks file and not audio.
    pub fn is_named_so(path: &Path) -> bool {
        path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("json"))
    }
}

impl Source {
    /// What its samples are multiplied by in the remix.
    pub fn factor(&self) -> f32 {
        if self.is_muted { 0.0 } else { 10f64.powf(self.gain / 20.0) as f32 }
    }
}

/// A name, or an object with one.
fn parse_source(value: &Value, earlier: &[Source]) -> Parsed<(Source, Reach)> {
    let object = if value.is_object() { value.clone() } else { json!({"name": value}) };
    let mut fields = Fields::new(&object, format!("source {}: ", earlier.len() + 1))?;
    let is_name = |name: &&str| !name.trim().is_empty() && name.chars().count() <= LONGEST_NAME;
    let name = fields
        .required("name", &format!("text of 1 to {LONGEST_NAME} characters"), |value| value.as_str().filter(is_name))?;
    if let Some(other) = earlier.iter().position(|source| source.name == name) {
        return Err(fields.fault(format!("`name` must differ from that of source {}", other + 1)));
    }
    let colour = |value: &Value| {
        let digits = value
            .as_str()?
            .strip_prefix('#')
            .filter(|hex| hex.len() == 6 && hex.bytes().all(|b| b.is_ascii_hexdigit()))?;
        u32::from_str_radix(digits, 16).ok()?.to_be_bytes()[1..].try_into().ok()
    };
    let gain = |value: &Value| value.as_f64().filter(|gain| (-60.0..=20.0).contains(gain));
    let source = Source {
        name: name.to_owned(),
        colour: fields.optional("colour", "like \"#e69f00\"", colour)?,
        gain: fields.optional("gain", "from -60 to 20 decibels", gain)?.unwrap_or(0.0),
        is_muted: fields.optional("muted", "true or false", Value::as_bool)?.unwrap_or(false),
    };
    let reach = fields.choice("reach", &REACHES)?.unwrap_or_default();
    fields.finish().map(|()| (source, reach))
}

fn name_of<T: PartialEq>(choice: &T, names: &[(&'static str, T)]) -> &'static str {
    names.iter().find(|(_, other)| other == choice).expect("every choice has a name").0
}

fn check_size(bytes: u64) -> Parsed<()> {
    let problem = || Problem::Marks(format!("a marks file can have at most {} MiB", MarksFile::MAX_BYTES >> 20));
    if bytes > MarksFile::MAX_BYTES as u64 { Err(problem()) } else { Ok(()) }
}
