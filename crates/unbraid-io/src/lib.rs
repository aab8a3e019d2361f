//! Audio and picture files for [`unbraid`].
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

mod error;
mod outputs;
mod plot;
mod read;
mod wav;

pub use error::{Error, Problem, Result};
pub use outputs::Outputs;
pub use plot::spectrograms;
pub use read::{Recording, read};
