//! From the files and folders on the command line to recordings, each with an output folder of its own.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use unbraid::{Context, Error, Input, SetAside};
use unbraid_io::{AudioFile, Names, Span, stem};
use walkdir::WalkDir;

use crate::Usage;

/// Within a folder, only files with these extensions are taken.
const EXTENSIONS: &str = "wav wave bwf rf64 flac aif aiff aifc caf mp3 m4a aac ogg oga opus mp4 m4v mov mkv mka webm";
/// The seconds that show whether a file is mono.
const PROBE: f64 = 20.0;

/// When several files are the tracks of one recording.
#[derive(Clone, Copy)]
pub enum Joining {
    Never,
    IfAllAreMono,
    IfAnyIsMono,
    Always,
}

pub struct Recording {
    pub files: Vec<PathBuf>,
    pub folder: PathBuf,
}

impl Recording {
    pub fn names(&self) -> Vec<String> {
        self.files.iter().map(|file| file.to_string_lossy().into_owned()).collect()
    }
}

impl Joining {
    fn joins(self, files: &[PathBuf], context: &Context) -> bool {
        let mut are_mono = files.iter().filter_map(|file| is_mono(file, context)).peekable();
        match self {
            _ if files.len() == 1 => false,
            Self::Never => false,
            Self::IfAllAreMono => are_mono.peek().is_some() && are_mono.all(|is_mono| is_mono),
            Self::IfAnyIsMono => are_mono.any(|is_mono| is_mono),
            Self::Always => true,
        }
    }
}

/// Whether a file begins with one channel, or with copies of one, as editors often export a mono track. A pipe cannot
/// be asked.
fn is_mono(path: &Path, context: &Context) -> Option<bool> {
    let (span, context) = (Span { start: 0.0, duration: Some(PROBE) }, &context.clone().with_progress(drop));
    let file = AudioFile::open(Some(path).filter(|path| path.is_file())?, span, context).ok()?;
    if file.shape().channels == 1 {
        return Some(true);
    }
    match unbraid::inspect(&file, context).ok()?.separable {
        Err(Error::Silent) => None,
        Err(Error::OneUsableChannel(others)) => {
            Some(others.iter().all(|other| matches!(other, SetAside::Dependent { .. })))
        }
        _ => Some(false),
    }
}

/// The files that were named may be one recording, and so may those of each folder. A folder's tree is repeated under
/// `output`.
pub fn find(inputs: &[PathBuf], joining: Joining, output: &Path, context: &Context) -> Result<Vec<Recording>> {
    if inputs.iter().filter(|input| input.as_os_str() == "-").count() > 1 {
        bail!(Usage("standard input can be read only once".into()));
    }
    let (folders, files): (Vec<_>, Vec<_>) = inputs.iter().cloned().partition(|input| input.is_dir());
    // Some files, where their recordings go, and where they go if they are one.
    let mut sets =
        Vec::from_iter(files.first().map(|first| stem(first).into()).map(|joined| (files, PathBuf::new(), joined)));
    for folder in &folders {
        for (within, files) in walk(folder, output)? {
            let is_top = within.as_os_str().is_empty();
            let joined = if is_top {
                folder.canonicalize()?.file_name().unwrap_or("recording".as_ref()).into()
            } else {
                within.clone()
            };
            sets.push((files, within, joined));
        }
    }
    let (mut recordings, mut taken) = (Vec::new(), Names::default());
    let mut add =
        |files, name: PathBuf| recordings.push(Recording { files, folder: output.join(taken.claim(name.into(), "")) });
    for (files, within, joined) in sets {
        if joining.joins(&files, context) {
            add(files, joined);
        } else {
            files.into_iter().for_each(|file| add(vec![file.clone()], within.join(stem(&file))));
        }
    }
    Ok(recordings)
}

/// The audio files under a folder, by their own folder's path within it. Hidden files and earlier outputs are left out.
fn walk(folder: &Path, output: &Path) -> Result<BTreeMap<PathBuf, Vec<PathBuf>>> {
    let (output, mut found) = (output.canonicalize().ok(), BTreeMap::<_, Vec<_>>::new());
    if output.is_some() && folder.canonicalize().ok() == output {
        bail!(Usage(format!("{} is both an input and the output folder; choose another with -o", folder.display())));
    }
    let is_wanted = |entry: &walkdir::DirEntry| {
        let is_output = entry.file_type().is_dir() && output.is_some() && entry.path().canonicalize().ok() == output;
        entry.depth() == 0 || !(entry.file_name().as_encoded_bytes().starts_with(b".") || is_output)
    };
    for entry in WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let path = entry?.into_path();
        let is_audio =
            path.extension().is_some_and(|own| EXTENSIONS.split(' ').any(|known| own.eq_ignore_ascii_case(known)));
        if is_audio && !path.is_dir() {
            found
                .entry(path.strip_prefix(folder)?.parent().unwrap_or(Path::new("")).to_owned())
                .or_default()
                .push(path);
        }
    }
    if found.is_empty() {
        bail!("{} holds no audio files", folder.display());
    }
    Ok(found)
}
