//! `unbraid edit`

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use unbraid_editor::Editor;
use unbraid_io::MarksFile;

use crate::Usage;
use crate::terminal::{interruptible, print, tell};

/// Paint a sound out of a recording, in your browser
///
/// Serves the editor to this computer alone until you press Ctrl-C. Every mark is saved at once, beside the recording, and
/// is there again when you next open it.
#[derive(clap::Args)]
#[command(after_help = "Example:\n  unbraid edit interview.wav")]
pub struct Arguments {
    /// A recording or a marks file. Without one, the page offers drag and drop and an example
    file: Option<PathBuf>,
    /// Where to make the folder for exports, which is named after the recording
    #[arg(short, long, value_name = "DIR", default_value = "separated")]
    output: PathBuf,
    /// Keep the recording's marks in this file [default: FILE.marks.json]
    #[arg(long, value_name = "MARKS.json", requires = "file")]
    marks: Option<PathBuf>,
    /// Only print the address, and open no browser
    #[arg(long)]
    no_open: bool,
    /// Listen on this port [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    /// Separate on this many threads; the result is the same [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
}

pub fn run(Arguments { file, output, marks, no_open, port, threads }: &Arguments) -> Result<()> {
    if marks.as_ref().is_some_and(|marks| !MarksFile::is_named_so(marks)) {
        return Err(Usage("the name after --marks must end in .json".into()).into());
    }
    if marks.is_some() && file.as_deref().is_some_and(MarksFile::is_named_so) {
        return Err(Usage("--marks is for a recording; a marks file keeps its own marks".into()).into());
    }
    // On a pool of their own, the fits never hold up pictures and sound.
    let context = interruptible(Some(threads.map_or_else(std::thread::available_parallelism, Ok)?))?;
    let editor = Editor::bind(port.unwrap_or(0), output, context)?;
    if let Some(file) = file {
        editor.open(file, marks.as_deref())?;
    }
    tell("The editor is at this address until you press Ctrl-C:");
    print(&format!("{}\n", editor.address()))?;
    if !no_open && let Err(error) = open::that_detached(editor.invitation()) {
        tell(format_args!("note: no browser could be opened ({error}); open the address yourself"));
    }
    if let Some(marks) = editor.serve()? {
        tell(format_args!("The marks are in {}", marks.display()));
    }
    Ok(())
}
