//! What the page can ask to have changed. Sources, settings and marks have the JSON of a marks file, and pass its checks.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use unbraid::Mark;
use unbraid_io::MarksFile;

/// Okabe and Ito's colours, which people with any common kind of colour blindness can tell apart, and a grey.
const COLOURS: [[u8; 3]; 8] = [
    [0x56, 0xb4, 0xe9],
    [0xe6, 0x9f, 0x00],
    [0x00, 0x9e, 0x73],
    [0xcc, 0x79, 0xa7],
    [0xf0, 0xe4, 0x42],
    [0xd5, 0x5e, 0x00],
    [0x00, 0x72, 0xb2],
    [0xbb, 0xbb, 0xbb],
];

/// Sources go by name, since another tab may have changed their places.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Edit {
    Mark(Value),
    Clear,
    AddSource,
    RemoveSource(String),
    Source(String, Map<String, Value>),
    Settings(Map<String, Value>),
    Undo,
    Redo,
}

/// A painting in which whatever is painted on `Remove` falls silent.
pub fn blank(audio: &str) -> Result<MarksFile> {
    let sources = json!(["Keep", {"name": "Remove", "muted": true}]);
    Ok(MarksFile::from_json(&json!({"version": 1, "audio": audio, "sources": sources, "marks": []}))?)
}

/// Gives each source that has no colour one that is free.
pub fn coloured(mut marks: MarksFile) -> MarksFile {
    for index in 0..marks.sources.len() {
        let free = COLOURS.into_iter().find(|&colour| marks.sources.iter().all(|source| source.colour != Some(colour)));
        marks.sources[index].colour = marks.sources[index].colour.or(free);
    }
    marks
}

/// Without a history, such as after reopening, undoing takes back the last mark.
pub fn applied(edit: &Edit, old: &MarksFile) -> Result<MarksFile> {
    let (mut json, mut marks) = (old.header(), old.painting.marks.clone());
    let place = |name: &str| old.sources.iter().position(|source| source.name == name).context("that source is gone");
    json["marks"] = json!([]);
    match edit {
        Edit::Mark(mark) => json["marks"] = json!([mark]),
        Edit::Clear => marks.clear(),
        Edit::Undo => drop(marks.pop()),
        Edit::Redo => {}
        Edit::AddSource => {
            let name =
                (old.sources.len() + 1..).map(|number| format!("Source {number}")).find(|name| place(name).is_err());
            json["sources"].as_array_mut().expect("they are a list").push(json!(name));
        }
        Edit::RemoveSource(name) => {
            let gone = place(name)?;
            json["sources"].as_array_mut().expect("they are a list").remove(gone);
            marks.retain_mut(|mark| !mark.sources_mut().contains(&gone));
            marks.iter_mut().flat_map(Mark::sources_mut).for_each(|source| *source -= usize::from(*source > gone));
        }
        Edit::Source(name, fields) => {
            json["sources"][place(name)?].as_object_mut().expect("it has fields").extend(fields.clone())
        }
        Edit::Settings(fields) => {
            let is_setting = |name: &String| ["method", "window", "strength"].contains(&name.as_str());
            ensure!(fields.keys().all(is_setting), "the settings are method, window and strength");
            json.as_object_mut().expect("it has fields").extend(fields.clone());
        }
    }
    let mut new = MarksFile::from_json(&json)?;
    if !new.painting.method.is_spatial() {
        marks.retain(|mark| !matches!(mark, Mark::Swap { .. }));
    }
    new.painting.marks.splice(..0, marks);
    Ok(coloured(new))
}
