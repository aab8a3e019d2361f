//! Names for outputs, which neither collide nor leave their folder.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::{Format, Source};

/// The stem of a remix's file.
pub const REMIX: &str = "remix";
/// In bytes. It leaves room for a number and an extension.
const LONGEST: usize = 200;

/// A file's name without its extension, unless that would be `.` or `..` and so lead elsewhere.
pub fn stem(path: &Path) -> OsString {
    let stem = path.file_stem().filter(|stem| Path::new(stem).file_name().is_some()).or(path.file_name());
    stem.filter(|_| path.as_os_str() != "-").unwrap_or("stdin".as_ref()).to_owned()
}

/// Names that are in use. They collide even if they differ in case, as they do on some disks.
#[derive(Default)]
pub struct Names(HashSet<String>);

impl Names {
    /// The stem and the ending, with a number between them if that is taken.
    pub fn claim(&mut self, stem: OsString, ending: &str) -> OsString {
        let numbered = |number: usize| {
            let mut name = stem.clone();
            name.push(if number == 1 { ending.to_owned() } else { format!("-{number}{ending}") });
            name
        };
        (1..)
            .map(numbered)
            .find(|name| self.0.insert(name.to_string_lossy().to_lowercase()))
            .expect("numbers do not end")
    }

    /// A file named after each of these, and none named like those that are `taken`.
    pub fn after(files: &[PathBuf], format: Format, taken: &[String]) -> Vec<String> {
        let mut names = Self(taken.iter().map(|name| name.to_lowercase()).collect());
        files.iter().map(|file| names.claim(stem(file), &format.file_name("")).to_string_lossy().into_owned()).collect()
    }

    /// A file named after each source. What a file name cannot hold on some system becomes `_`.
    pub fn of_sources(sources: &[Source], format: Format) -> Vec<String> {
        Self::of_texts(sources.iter().map(|source| &source.name[..]), format)
    }

    /// The same for any names.
    pub fn of_texts<'a>(texts: impl IntoIterator<Item = &'a str>, format: Format) -> Vec<String> {
        let mut names = Self::default();
        let claim = |text| names.claim(Self::safe(text).into(), &format.file_name("")).to_string_lossy().into_owned();
        texts.into_iter().map(claim).collect()
    }

    /// Any text as the name of a visible file.
    pub fn safe(text: &str) -> String {
        let name = text.trim().replace(|c: char| c.is_control() || r#"/\:*?"<>|"#.contains(c), "_");
        let name = &name[..name.floor_char_boundary(LONGEST)];
        // Windows takes these for devices, whatever follows the dot.
        let first = name.split('.').next().unwrap_or_default().to_ascii_lowercase();
        let is_numbered = first.len() == 4 && matches!(first.trim_end_matches(char::is_numeric), "com" | "lpt");
        let is_taken = is_numbered || matches!(&first[..], "" | "con" | "prn" | "aux" | "nul");
        format!("{}{name}", if is_taken { "_" } else { "" })
    }

    /// The output folder's name for a marks file: `talk` for `talk.json` and for `talk.wav.marks.json`.
    pub fn of_painting(marks: &Path) -> OsString {
        let name = PathBuf::from(stem(marks));
        if name.extension().is_some_and(|extension| extension == "marks") {
            stem(stem(&name).as_ref())
        } else {
            name.into()
        }
    }
}
