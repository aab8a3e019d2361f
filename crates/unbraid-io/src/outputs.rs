//! Writes a job's files so that each appears whole, and only once all are complete.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use tempfile::NamedTempFile;
use unbraid::{Audio, Context, Input, Sink};

use crate::{Format, Problem, Result, Stamp, Track, Tracks, encode};

const HIDDEN: [&str; 2] = [".unbraid-", ".part"];

/// A file under a hidden name, which goes when this does. It is locked, so that one left by a killed process can be
/// told apart.
pub(crate) struct Part(NamedTempFile);

impl Part {
    /// Opened like any new file, since tempfile's own would be readable by its owner alone.
    pub fn new(folder: &Path) -> std::io::Result<Self> {
        let file = tempfile::Builder::new()
            .prefix(HIDDEN[0])
            .suffix(HIDDEN[1])
            .make_in(folder, |path| File::create_new(path))?;
        // Where a shared lock cannot be had, neither can the one that `sweep` needs. Elsewhere, locks also bar writing.
        #[cfg(unix)]
        let _ = file.as_file().try_lock_shared();
        Ok(Self(file))
    }

    pub fn file(&self) -> std::io::Result<File> {
        self.0.as_file().try_clone()
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Removes what killed processes left in a folder. An empty file may be one that is about to be locked.
    #[cfg(unix)]
    fn sweep(folder: &Path) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let is_part =
                entry.file_name().to_str().is_some_and(|name| name.starts_with(HIDDEN[0]) && name.ends_with(HIDDEN[1]));
            let is_begun = || entry.metadata().is_ok_and(|metadata| metadata.is_file() && metadata.len() > 0);
            if is_part && is_begun() && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
                let _ = fs::remove_file(entry.path());
            }
        }
    }
}

/// The files that one job writes into one folder.
///
/// They stay under hidden names until [`Outputs::finish`]. Dropping this value instead removes them, and any folders
/// that were made for them.
pub struct Outputs {
    folder: PathBuf,
    overwrite: bool,
    inputs: Vec<PathBuf>,
    staged: Vec<(Part, PathBuf)>,
    /// Innermost first.
    made: Vec<PathBuf>,
}

impl Outputs {
    /// Makes the folder, and fails now if it cannot be written to. Existing files are replaced only if `overwrite` is
    /// set, and `inputs` never.
    pub fn new(folder: &Path, overwrite: bool, inputs: &[PathBuf]) -> Result<Self> {
        let folder = if folder.as_os_str().is_empty() { Path::new(".") } else { folder };
        let missing = folder.ancestors().take_while(|path| path.symlink_metadata().is_err());
        let outputs = Self {
            folder: folder.to_owned(),
            overwrite,
            inputs: inputs.iter().filter_map(|input| input.canonicalize().ok()).collect(),
            staged: Vec::new(),
            made: missing.map(Path::to_owned).collect(),
        };
        fs::create_dir_all(folder)
            .and_then(|()| Part::new(folder))
            .map_err(|error| Problem::Unwritable(error).at(folder))?;
        #[cfg(unix)]
        Part::sweep(folder);
        Ok(outputs)
    }

    /// The path that a file of this name would get, if it may be written. Call it before long work.
    pub fn check(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        let problem = match path.symlink_metadata() {
            _ if Path::new(name).file_name() != Some(name.as_ref()) => Problem::NotAName,
            Err(_) => return Ok(path),
            Ok(_) if path.canonicalize().is_ok_and(|path| self.inputs.contains(&path)) => Problem::IsInput,
            Ok(metadata) if metadata.is_dir() => Problem::NotAFile,
            Ok(_) if self.overwrite => return Ok(path),
            Ok(_) => Problem::Exists,
        };
        Err(problem.at(&path))
    }

    /// The folder.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Adds audio from memory, and returns the path that it will have.
    pub fn add_audio(&mut self, name: &str, audio: &Audio, format: Format) -> Result<PathBuf> {
        self.add_inputs(&[(name.to_owned(), audio)], format, &Context::default())?;
        Ok(self.folder.join(name))
    }

    /// Adds a copy of each input under its name, and returns the gain of [`Self::add_tracks`].
    pub fn add_inputs(&mut self, inputs: &[(String, &dyn Input)], format: Format, context: &Context) -> Result<f32> {
        let (mut floats, mut peak) = (Tracks::new(self, format, Vec::new()), 0.0);
        for (output, (name, input)) in inputs.iter().enumerate() {
            let (path, shape) = (self.check(name)?, input.shape());
            // Floats are written at once. Integers wait for the gain.
            let mut pass = || {
                shape.check()?;
                if format == Format::Float {
                    floats.open(shape)?;
                    return encode::each_block(*input, context, |block| Ok(floats.write(output, block)?));
                }
                format.check(shape)?;
                encode::each_block(*input, context, |block| {
                    peak = encode::peak(block, peak);
                    Ok(())
                })
            };
            pass().map_err(|problem| problem.at(&path))?;
        }
        if format == Format::Float {
            let names = inputs.iter().map(|(name, _)| name.clone());
            return self.add_tracks(names.zip(floats.close()?).collect(), format, context);
        }
        let gain = format.gain_for(peak);
        let convert =
            |(name, input): &(String, &dyn Input)| self.converted(name, (*input, None), format, gain, context);
        let staged = context.install(|| inputs.par_iter().map(convert).collect::<Result<Vec<_>>>())?;
        self.staged.extend(staged);
        Ok(gain)
    }

    /// Adds a job's audio under these names. Returns the gain that all of it was given so that no integer clips, which
    /// is at most 1.
    pub fn add_tracks(&mut self, tracks: Vec<(String, Track)>, format: Format, context: &Context) -> Result<f32> {
        let gain = format.gain_for(tracks.iter().map(|(_, track)| track.peak).fold(0.0, f32::max));
        let complete = |(name, track): (String, Track)| match format {
            Format::Float => Ok((track.part, self.check(&name)?)),
            _ => self.converted(&name, (&track.open()?, track.stamp.as_ref()), format, gain, context),
        };
        let staged = context.install(|| tracks.into_par_iter().map(complete).collect::<Result<Vec<_>>>())?;
        self.staged.extend(staged);
        Ok(gain)
    }

    /// A hidden file of integers, and the path that it will have.
    fn converted(
        &self,
        name: &str,
        audio: (&dyn Input, Option<&Stamp>),
        format: Format,
        gain: f32,
        context: &Context,
    ) -> Result<(Part, PathBuf)> {
        let path = self.check(name)?;
        let part = Part::new(&self.folder).map_err(|error| Problem::from(error).at(&path))?;
        format.convert(audio, gain, &part, context).map_err(|problem| problem.at(&path))?;
        Ok((part, path))
    }

    /// Adds a file with these contents, and returns the path that it will have.
    pub fn add_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.add_copy(name, bytes)
    }

    /// The same, with contents of any size.
    pub fn add_copy(&mut self, name: &str, mut bytes: impl Read) -> Result<PathBuf> {
        let path = self.check(name)?;
        let part = Part::new(&self.folder).and_then(|mut part| std::io::copy(&mut bytes, &mut part.0).map(|_| part));
        self.staged.push((part.map_err(|error| Problem::from(error).at(&path))?, path.clone()));
        Ok(path)
    }

    /// Gives every file its name. The first that was added comes last, so if it is there, all are.
    pub fn finish(mut self) -> Result<()> {
        for (Part(file), path) in self.staged.drain(..).rev() {
            // A file that was kept private stays so.
            if let Some(old) = path.metadata().ok().filter(|old| self.overwrite && old.is_file()) {
                let _ = file.as_file().set_permissions(old.permissions());
            }
            match if self.overwrite { file.persist(&path) } else { file.persist_noclobber(&path) } {
                Ok(_) => {}
                Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => return Err(Problem::Exists.at(&path)),
                Err(failed) => return Err(Problem::from(failed.error).at(&path)),
            }
        }
        Ok(())
    }
}

impl Drop for Outputs {
    fn drop(&mut self) {
        self.staged.clear();
        for folder in &self.made {
            // This fails, as it should, on a folder that holds anything.
            let _ = fs::remove_dir(folder);
        }
    }
}
