//! `unbraid notes`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};
use unbraid::matrix::IcaRule;
use unbraid::{Input, Known, Note, NoteMethod, NoteOptions};
use unbraid_io::Format;

use crate::Usage;
use crate::batch::{self, Work};
use crate::learn::read_sample;
use crate::options::{check_all_are_used, name, one_of};
use crate::recordings::{Joining, Recording};
use crate::task::{self, Outcome, Parts, REST, Task, Written, liveliest};
use crate::terminal::{self, Host, Terminal};
use crate::words::{counted, describe};

const FILES: [&str; 3] = ["notes.csv", "notes.mid", "notes.png"];

/// Find the notes of a recording: a list, a MIDI file and a piano roll
///
/// It works on one to about four voices of pitched instruments, and does not need to know how many notes there are.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid notes tune.wav           writes separated/tune/notes.csv, notes.mid and notes.png
  unbraid notes tune.wav --stems   also writes the sound of each pitch, such as 060-C4.wav")]
pub struct Arguments {
    /// The recording. Several files, or a folder, are a batch
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// Learn the sound of each note from a recording of the instrument playing them one by one
    #[arg(long, value_name = "SCALE", conflicts_with_all = ["score", "components"])]
    like: Option<PathBuf>,
    /// Learn the sound of each note from a MIDI file that is in time with the recording, or with a part of it
    #[arg(long, value_name = "MIDI", conflicts_with = "components")]
    score: Option<PathBuf>,
    /// Also write the sound of each pitch, and the rest
    #[arg(long)]
    stems: bool,
    #[command(flatten)]
    task: task::Options,
    #[command(flatten)]
    terminal: terminal::Options,
    #[command(flatten)]
    research: Research,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Research options")]
#[allow(missing_docs, reason = "clap would take it for the command's own")]
pub struct Research {
    /// How the spectrogram is factorised
    #[arg(long, value_enum, default_value_t = Name::Nmf)]
    method: Name,
    /// plain-nmf, ica, pca: the number of components [default: as many as hold 98% of the energy]
    #[arg(long, value_name = "K")]
    components: Option<usize>,
    /// ica: the algorithm [default: fastica]
    #[arg(long, value_parser = one_of(&[
        ("fastica", IcaRule::FastSkew), ("fastica-tanh", IcaRule::FastTanh), ("fobi", IcaRule::Fobi), ("jade", IcaRule::Jade),
    ]))]
    ica: Option<IcaRule>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Name {
    /// NMF with a harmonic basis for every key
    Nmf,
    /// NMF with no knowledge of pitch
    PlainNmf,
    /// Independent components
    Ica,
    /// Principal components, or the projection on known notes
    Pca,
}

impl Research {
    /// The settings, but for the known notes, which will come from a scale (`like`) or a `score`.
    pub fn settings<'a>(&self, like: bool, score: bool) -> Result<NoteOptions<'a>, Usage> {
        let Research { method, components, ica } = *self;
        let informed = &[Name::Nmf, Name::PlainNmf, Name::Pca][..];
        let given = [
            ("components", components.is_some(), &[Name::PlainNmf, Name::Ica, Name::Pca][..]),
            ("ica", ica.is_some(), &[Name::Ica]),
            ("like", like, informed),
            ("score", score, informed),
        ];
        check_all_are_used("method", &method, &given)?;
        let mut options = NoteOptions::default();
        options.components = components;
        options.method = match method {
            Name::Nmf => NoteMethod::Nmf,
            Name::PlainNmf => NoteMethod::PlainNmf,
            Name::Ica => NoteMethod::Ica(ica.unwrap_or(IcaRule::FastSkew)),
            Name::Pca => NoteMethod::Pca,
        };
        options.check()?;
        Ok(options)
    }
}

fn stem_name(pitch: Option<u8>, format: Format) -> String {
    format.file_name(&pitch.map_or(REST.to_owned(), |pitch| format!("{pitch:03}-{}", Note::name(pitch))))
}

pub fn run(arguments: &Arguments, host: Host) -> Result<Value> {
    let Arguments { inputs, like, score, task, .. } = arguments;
    let mut settings = arguments.research.settings(like.is_some(), score.is_some())?;
    if task.files.format.is_some() && !arguments.stems {
        bail!(Usage("--format has no effect without --stems".into()));
    }
    let mut terminal = Terminal::new(&arguments.terminal, host)?;
    if let Some(path) = like.as_ref().filter(|path| unbraid_io::is_dictionary(path)) {
        bail!("{}: a dictionary does not say which note is which; give the recording of the scale", path.display());
    }
    let scale = like.as_ref().map(|path| read_sample(path, Default::default(), &mut terminal)).transpose()?;
    let (mut written_notes, start) =
        (score.as_deref().map(unbraid_io::read_midi).transpose()?, task.excerpt.span().start);
    written_notes
        .iter_mut()
        .flatten()
        .for_each(|note| (note.onset, note.offset) = (note.onset - start, note.offset - start));
    settings.known = scale.as_ref().map(Known::Scale).or(written_notes.as_deref().map(Known::Score));
    let others: Vec<PathBuf> = like.iter().chain(score).cloned().collect();
    batch::run(&Notes { arguments, settings }, (inputs, Joining::Never), &others, task, terminal)
}

struct Notes<'a> {
    arguments: &'a Arguments,
    settings: NoteOptions<'a>,
}

impl Work for Notes<'_> {
    fn first_file(&self, _: &Recording) -> String {
        FILES[0].to_owned()
    }

    fn run(&self, task: &mut Task) -> Result<Outcome> {
        let ((mut outputs, inputs), paths, format) = (task.begin(FILES)?, &task.recording.files, task.options.format());
        let (input, cannot) = (&inputs[0] as &dyn Input, || format!("cannot find the notes of {}", paths[0].display()));
        let found = unbraid::notes(input, &self.settings, task.context).with_context(cannot)?;
        let count = counted(found.notes.len(), "note");
        let title = format!("{}: {count}", paths[0].file_name().unwrap_or_default().display());
        let channel = (input, liveliest(input, task.context)?);
        let picture = task.context.install(|| unbraid_io::piano_roll(&title, channel, &found.notes))?;
        let contents =
            [unbraid_io::notes_csv(&found.notes).into_bytes(), unbraid_io::notes_midi(&found.notes), picture];
        let files = FILES.iter().zip(contents).map(|(name, bytes)| outputs.add_bytes(name, &bytes));
        let (files, mut stems) = (files.collect::<Result<Vec<_>, _>>()?, Parts::default());
        if self.arguments.stems {
            let mut tracks = task.tracks(&outputs, &inputs);
            let pitches = unbraid::stems_into(input, &found.notes, &mut tracks, task.context).with_context(cannot)?;
            let names = pitches.into_iter().map(Some).chain([None]).map(|pitch| stem_name(pitch, format));
            stems = task.add(&mut outputs, names.zip(tracks.close()?).collect(), None)?;
        }
        task.commit(outputs, (0..128).map(|pitch| stem_name(Some(pitch), format)), &stems)?;

        if found.notes.is_empty() {
            task.notes.push("nothing in the recording has a steady pitch".to_owned());
        } else if found.tuning.abs() > 35.0 {
            let tuning = found.tuning;
            task.notes.push(format!(
                "the recording is tuned {tuning:+.0} cents from A = 440 Hz, so every note may be meant a semitone away"
            ));
        }
        let mut summary = format!("Found {count} in {} in {:.2} s:\n", describe(paths, input.shape()), task.elapsed());
        summary
            .extend(files.iter().map(|file| format!("  {}\n", file.display())).chain([stems.lines(|_| String::new())]));
        let note = |note: &Note| json!({"onset": note.onset, "offset": note.offset, "pitch": note.pitch, "velocity": note.velocity});
        let json = json!({
            "method": name(&self.arguments.research.method),
            "tuning_cents": found.tuning,
            "transcription": found.notes.iter().map(note).collect::<Vec<_>>(),
            "files": files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
            "stems": stems.files.iter().map(Written::json).collect::<Vec<_>>(),
        });
        Ok(task.outcome(summary, input.shape(), &[], json))
    }
}
