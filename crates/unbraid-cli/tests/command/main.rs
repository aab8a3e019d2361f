//! The real binary, as users run it.

mod batch;
mod debleed;
mod extract;
mod files;
mod manual;
mod notes;
mod render;
mod separate;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::{TempDir, tempdir};
use unbraid::Audio;
use unbraid_io::{Format, Outputs, read};

/// A working folder that holds the bundled examples.
struct Desk(TempDir);

struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Self {
        let desk = Self(tempdir().unwrap());
        for name in [
            "meeting.flac",
            "meeting-truth.flac",
            "duet.flac",
            "duet-truth.flac",
            "duet.mid",
            "oboe.flac",
            "cello.flac",
            "interview.flac",
            "interview-truth.flac",
            "interview.flac.marks.json",
        ] {
            fs::copy(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../examples").join(name), desk.path(name)).unwrap();
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn audio(&self, name: &str) -> Audio {
        read(&self.path(name)).unwrap()
    }

    fn save(&self, name: &str, audio: &Audio) {
        let mut outputs = Outputs::new(self.0.path(), false, &[]).unwrap();
        outputs.add_audio(name, audio, Format::Float).unwrap();
        outputs.finish().unwrap();
    }

    fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_unbraid"));
        command.args(arguments.split_whitespace()).current_dir(self.0.path());
        command
    }

    fn run(&self, arguments: &str) -> Run {
        let output = self.command(arguments).output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { status: output.status.code().unwrap(), out, err }
    }

    /// The status and the standard output, with these bytes on standard input.
    fn pipe(&self, arguments: &str, bytes: &[u8]) -> (i32, Vec<u8>) {
        let mut child =
            self.command(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        // Odd pieces split the samples.
        let feed = move || bytes.chunks(4099).try_for_each(|piece| input.write_all(piece));
        let output = std::thread::scope(|scope| (scope.spawn(feed), child.wait_with_output().unwrap()).1);
        (output.status.code().unwrap(), output.stdout)
    }

    /// The sorted names in a folder.
    fn names(&self, folder: &str) -> Vec<String> {
        let mut names: Vec<_> = fs::read_dir(self.path(folder))
            .unwrap()
            .map(|entry| entry.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    fn json(&self, arguments: &str) -> Value {
        let run = self.run(&format!("{arguments} --json"));
        assert_eq!(run.status, 0, "{}", run.err);
        serde_json::from_str(&run.out).unwrap()
    }

    fn fails(&self, arguments: &str, status: i32, cause: &str) {
        let run = self.run(arguments);
        assert!(
            run.status == status && run.err.contains(cause) && run.out.is_empty(),
            "{arguments}: {} {}",
            run.status,
            run.err
        );
    }
}
