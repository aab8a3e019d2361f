//! Writes the sources or their remix, as `unbraid render` does.

use anyhow::{Context as _, Result};
use serde::Deserialize;
use serde_json::{Value, json};
use unbraid::Context;
use unbraid_io::{Format, Names, Outputs, REMIX, Tracks};

use crate::session::Session;

#[derive(Deserialize)]
pub struct Export {
    format: String,
    /// With these, only the remix is written.
    gains: Option<Vec<f32>>,
    /// Whether files of the same names may be replaced.
    replace: bool,
}

impl Export {
    pub fn run(&self, session: &Session, context: &Context) -> Result<Value> {
        let (marks, format) = (session.marks(), Format::NAMES.iter().find(|(name, _)| *name == self.format));
        let format = format.context("there is no such format")?.1;
        let names = if self.gains.is_some() {
            vec![format.file_name(REMIX)]
        } else {
            Names::of_sources(&marks.sources, format)
        };
        let mut outputs =
            Outputs::new(&session.folder, self.replace, &[session.audio_path.clone(), session.marks_path.clone()])?;
        let files = names
            .iter()
            .map(|name| Ok(outputs.check(name)?.to_string_lossy().into_owned()))
            .collect::<Result<Vec<_>>>()?;

        let mut tracks = Tracks::new(&outputs, format, vec![session.audio.stamp().cloned()]);
        let draft = session.canvas.draft(&marks.painting, session.worker.draft().as_deref(), context)?;
        draft.write(self.gains.as_deref(), &mut tracks, context)?;
        let gain = outputs.add_tracks(names.into_iter().zip(tracks.close()?).collect(), format, context)?;
        outputs.finish()?;
        Ok(json!({"files": files, "gain": 20.0 * gain.log10()}))
    }
}
