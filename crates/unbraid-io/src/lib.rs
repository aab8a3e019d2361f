//! Audio, dictionary, note and picture files for [`unbraid`].
//!
//! ```
//! use unbraid_io::Outputs;
//!
//! # let folder = tempfile::tempdir()?;
//! # let folder = folder.path();
//! let audio = unbraid::Audio::from_channels(vec![vec![0.25; 100]], 8000)?;
//! let mut outputs = Outputs::new(folder, false, &[])?;
//! outputs.add_wav("take.wav", &audio)?;
//! outputs.finish()?; // only now does the file appear
//!
//! assert_eq!(unbraid_io::read(&folder.join("take.wav"))?.audio, audio);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod dictionary;
mod error;
mod notes;
mod outputs;
mod plot;
mod read;
mod wav;

pub use dictionary::{dictionary_bytes, is_dictionary, read_dictionary};
pub use error::{Error, Problem, Result};
pub use notes::{notes_csv, notes_midi, read_midi};
pub use outputs::Outputs;
pub use plot::{piano_roll, spectrograms};
pub use read::{Recording, read};
