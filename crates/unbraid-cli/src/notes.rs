//! `unbraid notes`

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use serde_json::json;
use unbraid::matrix::IcaRule;
use unbraid::{Known, Note, NoteMethod, NoteOptions};

use crate::Usage;
use crate::destination::{Destination, Written, counted, describe, liveliest};
use crate::learn::read_sample;
use crate::options::{check_all_are_used, name, one_of};
use crate::terminal::{self, Terminal};

const FILES: [&str; 3] = ["notes.csv", "notes.mid", "notes.png"];

/// Find the notes of a recording: a list, a MIDI file and a piano roll
///
/// It works on one to about four voices of pitched instruments, and does not need to know how many notes there are.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid notes tune.wav           writes separated/tune/notes.csv, notes.mid and notes.png
  unbraid notes tune.wav --stems   also writes the sound of each pitch, such as 060-C4.wav")]
pub struct Arguments {
    /// The recording (WAV or FLAC)
    #[arg(value_name = "FILE")]
    input: PathBuf,
    /// Learn the sound of each note from a recording of the instrument playing them one by one
    #[arg(long, value_name = "SCALE", conflicts_with = "score")]
    like: Option<PathBuf>,
    /// Learn the sound of each note from a MIDI file that is in time with the recording, or with a part of it
    #[arg(long, value_name = "MIDI")]
    score: Option<PathBuf>,
    /// Also write the sound of each pitch, and the rest
    #[arg(long)]
    stems: bool,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    terminal: terminal::Options,
    #[command(flatten)]
    research: Research,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Research options")]
struct Research {
    /// How the spectrogram is factorised
    #[arg(long, value_enum, default_value_t = Name::Nmf)]
    method: Name,
    /// plain-nmf, ica, pca: the number of components [default: as many as hold 98% of the energy]
    #[arg(long, value_name = "K", conflicts_with_all = ["like", "score"])]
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

impl Arguments {
    fn settings<'a>(&self) -> Result<NoteOptions<'a>, Usage> {
        let Research { method, components, ica } = self.research;
        let informed = &[Name::Nmf, Name::PlainNmf, Name::Pca][..];
        let given = [
            ("components", components.is_some(), &[Name::PlainNmf, Name::Ica, Name::Pca][..]),
            ("ica", ica.is_some(), &[Name::Ica]),
            ("like", self.like.is_some(), informed),
            ("score", self.score.is_some(), informed),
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

fn stem_name(pitch: Option<u8>) -> String {
    pitch.map_or("rest.wav".to_owned(), |pitch| format!("{pitch:03}-{}.wav", Note::name(pitch)))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { input, like, score, destination, .. } = arguments;
    let mut settings = arguments.settings()?;
    let mut terminal = Terminal::new(&arguments.terminal)?;
    let audio = terminal.read(input)?;
    if let Some(path) = like.as_ref().filter(|path| unbraid_io::is_dictionary(path)) {
        bail!("{}: a dictionary does not say which note is which; give the recording of the scale", path.display());
    }
    let scale = like.as_ref().map(|path| read_sample(path, &mut terminal)).transpose()?;
    let written_notes = score.as_deref().map(unbraid_io::read_midi).transpose()?;
    settings.known = scale.as_ref().map(Known::Scale).or(written_notes.as_deref().map(Known::Score));
    let inputs: Vec<PathBuf> = [input].into_iter().chain(like).chain(score).cloned().collect();
    let mut outputs = destination.open(&inputs, FILES)?;

    let cannot = || format!("cannot find the notes of {}", input.display());
    let found = unbraid::notes(&audio, &settings, &terminal.context).with_context(cannot)?;
    let title = format!("{}: {}", input.file_name().unwrap_or_default().display(), counted(found.notes.len(), "note"));
    let picture = unbraid_io::piano_roll(&title, &audio.mono(liveliest(&audio)), &found.notes)?;
    let contents = [unbraid_io::notes_csv(&found.notes).into_bytes(), unbraid_io::notes_midi(&found.notes), picture];
    let files = FILES
        .iter()
        .zip(contents)
        .map(|(name, bytes)| outputs.add_bytes(name, &bytes))
        .collect::<Result<Vec<_>, _>>()?;
    let mut stems = Vec::new();
    if arguments.stems {
        let all = unbraid::stems(&audio, &found.notes, &terminal.context).with_context(cannot)?;
        let count = all.len() as f64;
        for stem in all {
            terminal.advance("writing", stems.len() as f64 / count)?;
            let stem = stem?;
            stems.push(Written::add(&mut outputs, &stem_name(stem.pitch), &stem.audio)?);
        }
    }
    terminal.commit(outputs)?;

    let possible = (0..128).map(Some).map(stem_name);
    terminal.notes.extend(destination.stale(
        input,
        possible,
        &stems.iter().map(|stem| &*stem.path).collect::<Vec<_>>(),
    ));
    if found.notes.is_empty() {
        terminal.notes.push("nothing in the recording has a steady pitch".to_owned());
    } else if found.tuning.abs() > 35.0 {
        let tuning = found.tuning;
        terminal.notes.push(format!(
            "the recording is tuned {tuning:+.0} cents from A = 440 Hz, so every note may be meant a semitone away"
        ));
    }
    let (count, within) = (counted(found.notes.len(), "note"), describe(input, &audio));
    let mut summary = format!("Found {count} in {within} in {:.2} s:\n", terminal.elapsed());
    summary.extend(files.iter().map(|file| format!("  {}\n", file.display())).chain([Written::lines(&stems)]));
    let note = |note: &Note| json!({"onset": note.onset, "offset": note.offset, "pitch": note.pitch, "velocity": note.velocity});
    let report = json!({
        "input": input.to_string_lossy(),
        "rate": audio.rate(),
        "channels": audio.channels(),
        "samples": audio.len(),
        "method": name(&arguments.research.method),
        "tuning_cents": found.tuning,
        "transcription": found.notes.iter().map(note).collect::<Vec<_>>(),
        "files": files.iter().map(|file| file.to_string_lossy()).collect::<Vec<_>>(),
        "stems": stems.iter().map(Written::json).collect::<Vec<_>>(),
    });
    terminal.report(&summary, report)
}
