//! Writes a job's files so that each appears whole, and only once all are complete.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use unbraid::Audio;

use crate::{Problem, Result, wav};

/// The files that one job writes into one folder.
///
/// They stay under hidden names until [`Outputs::finish`]. Dropping this value instead removes them, and any folders
/// that were made for them.
pub struct Outputs {
    folder: PathBuf,
    overwrite: bool,
    inputs: Vec<PathBuf>,
    staged: Vec<(NamedTempFile, PathBuf)>,
    /// Innermost first.
    made: Vec<PathBuf>,
}

impl Outputs {
    /// Makes the folder, and fails now if it cannot be written to. Existing files are replaced only if `overwrite` is
    /// set, and `inputs` never.
    pub fn new(folder: &Path, overwrite: bool, inputs: &[PathBuf]) -> Result<Self> {
        let missing = folder.ancestors().take_while(|path| path.symlink_metadata().is_err());
        let outputs = Self {
            folder: folder.to_owned(),
            overwrite,
            inputs: inputs.iter().filter_map(|input| input.canonicalize().ok()).collect(),
            staged: Vec::new(),
            made: missing.map(Path::to_owned).collect(),
        };
        fs::create_dir_all(folder)
            .and_then(|()| outputs.temporary())
            .map_err(|error| Problem::from(error).at(folder))?;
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

    /// Adds a 32-bit float WAV file, and returns the path that it will have.
    pub fn add_wav(&mut self, name: &str, audio: &Audio) -> Result<PathBuf> {
        self.add(name, |file| wav::write(file, audio))
    }

    /// Adds a file with these contents, and returns the path that it will have.
    pub fn add_bytes(&mut self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        self.add(name, |mut file| Ok(file.write_all(bytes)?))
    }

    /// Gives every file its name.
    pub fn finish(mut self) -> Result<()> {
        for (file, path) in self.staged.drain(..) {
            match if self.overwrite { file.persist(&path) } else { file.persist_noclobber(&path) } {
                Ok(_) => {}
                Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => return Err(Problem::Exists.at(&path)),
                Err(failed) => return Err(Problem::from(failed.error).at(&path)),
            }
        }
        Ok(())
    }

    fn add(&mut self, name: &str, write: impl FnOnce(&File) -> std::result::Result<(), Problem>) -> Result<PathBuf> {
        let path = self.check(name)?;
        let file = self.temporary().map_err(|error| Problem::from(error).at(&path))?;
        write(file.as_file()).map_err(|problem| problem.at(&path))?;
        self.staged.push((file, path.clone()));
        Ok(path)
    }

    /// Opened like any new file, since tempfile's own would be readable by its owner alone.
    fn temporary(&self) -> std::io::Result<NamedTempFile> {
        tempfile::Builder::new()
            .prefix(".unbraid-")
            .suffix(".part")
            .make_in(&self.folder, |path| File::create_new(path))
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
