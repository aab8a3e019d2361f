//! Audio, dictionary, marks, note and picture files for [`unbraid`].
//!
//! ```
//! use unbraid_io::{Format, Outputs};
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let audio = unbraid::Audio::from_channels(vec![vec![0.25; 100]], 8000)?;
//! let mut outputs = Outputs::new(folder, false, &[])?;
//! outputs.add_audio("take.wav", &audio, Format::Float)?;
//! outputs.finish()?; // only now does the file appear
//!
//! assert_eq!(unbraid_io::read(&folder.join("take.wav"))?, audio);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A recording of any length goes from file to files in bounded memory:
//!
//! ```no_run
//! use std::path::Path;
//!
//! use unbraid_io::{AudioFile, Format, Outputs, Span, Tracks};
//!
//! let context = unbraid::Context::default();
//! let input = AudioFile::open(Path::new("meeting.m4a"), Span::default(), &context)?;
//! let mut outputs = Outputs::new(Path::new("meeting"), false, &[])?;
//! let mut tracks = Tracks::new(&outputs, Format::Flac24, Vec::new());
//! unbraid::separate_into(&input, &Default::default(), &mut tracks, &context)?;
//!
//! let names = (1..).map(|number| format!("{number}.flac"));
//! outputs.add_tracks(names.zip(tracks.close()?).collect(), Format::Flac24, &context)?;
//! outputs.finish()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod audio;
mod dictionary;
mod encode;
mod error;
mod marks;
mod names;
mod notes;
mod outputs;
mod plot;
mod tracks;

pub use audio::{AudioFile, Span, Stamp, read};
pub use dictionary::{dictionary_bytes, is_dictionary, read_dictionary};
pub use encode::Format;
pub use error::{Error, Problem, Result};
pub use marks::{MarksFile, Source};
pub use names::{Names, REMIX, stem};
pub use notes::{notes_csv, notes_midi, read_midi};
pub use outputs::Outputs;
pub use plot::{Channel, piano_roll, spectrograms};
pub use tracks::{Track, Tracks};

/// The whole of a file that is not audio.
fn bytes(path: &std::path::Path) -> std::result::Result<Vec<u8>, Problem> {
    audio::regular(path)?;
    Ok(std::fs::read(path)?)
}
