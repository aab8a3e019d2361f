//! `unbraid separate`

mod arguments;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result, bail};
use serde_json::json;
use unbraid::{Audio, MAX_CHANNELS, Separation};
use unbraid_io::Outputs;

pub use self::arguments::Arguments;
use crate::Usage;
use crate::terminal::Terminal;

const PLOT: &str = "spectrograms.png";

fn file_name(source: usize) -> String {
    format!("source-{}.wav", source + 1)
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let started = Instant::now();
    let settings = arguments.settings()?;
    let mut terminal = Terminal::new(&arguments.terminal)?;
    let first = &arguments.inputs[0];
    let audio = read(&arguments.inputs, &mut terminal)?;

    let folder = arguments.output.join(folder_name(first));
    let mut outputs = Outputs::new(&folder, arguments.force, &arguments.inputs)?;
    for name in (0..audio.channels()).map(file_name).chain(arguments.plot.then(|| PLOT.to_owned())) {
        outputs.check(&name)?;
    }

    let separation = unbraid::separate(&audio, &settings, &terminal.context);
    let separation = separation.with_context(|| format!("cannot separate {}", first.display()))?;
    terminal.notes.extend(separation.set_aside.iter().map(|channel| format!("{channel}, so it was set aside")));

    let mut files = Vec::new();
    for (index, source) in separation.sources.iter().enumerate() {
        terminal.advance("writing", 1.0)?;
        files.push(outputs.add_wav(&file_name(index), source)?);
    }
    let plot = arguments.plot.then(|| draw(first, &audio, &separation)).transpose()?;
    let plot = plot.map(|picture| outputs.add_bytes(PLOT, &picture)).transpose()?;
    terminal.advance("writing", 1.0)?;
    outputs.finish()?;

    let others = (files.len()..MAX_CHANNELS).map(file_name).chain(plot.is_none().then(|| PLOT.to_owned()));
    for stale in others.map(|name| folder.join(name)).filter(|path| path.exists()) {
        terminal.notes.push(format!("{} is left from an earlier run", stale.display()));
    }
    let report = Report { arguments, audio: &audio, separation, files, plot, seconds: started.elapsed().as_secs_f64() };
    let result = match (terminal.json, terminal.quiet) {
        (true, _) => report.json(&terminal.notes),
        (_, true) => String::new(),
        _ => report.summary(),
    };
    terminal.finish(&result)
}

/// One multichannel file, or mono files joined into one recording.
fn read(paths: &[PathBuf], terminal: &mut Terminal) -> Result<Audio> {
    if let [path] = paths {
        return terminal.read(path);
    }
    let tracks = paths.iter().map(|path| terminal.read(path)).collect::<Result<Vec<_>>>()?;
    let describe = |track: &Audio| format!("{} samples at {} Hz", track.len(), track.rate());
    for (path, track) in paths.iter().zip(&tracks) {
        if track.channels() > 1 {
            let (path, channels) = (path.display(), track.channels());
            bail!(Usage(format!(
                "several inputs must be the mono tracks of one recording, but {path} has {channels} channels; \
                 separate each recording on its own"
            )));
        }
        if (track.len(), track.rate()) != (tracks[0].len(), tracks[0].rate()) {
            let (first, other) = (paths[0].display(), path.display());
            bail!(
                "{first} has {}, but {other} has {}; the tracks must come from one recorder",
                describe(&tracks[0]),
                describe(track)
            );
        }
    }
    let rate = tracks[0].rate();
    let channels = tracks.into_iter().map(|track| track.into_samples().into_raw_vec_and_offset().0);
    Ok(Audio::from_channels(channels.collect(), rate)?)
}

/// The input's name without its extension, unless that would be `.` or `..` and so lead out of the output folder.
fn folder_name(input: &Path) -> &Path {
    let stem = input.file_stem().filter(|stem| Path::new(stem).file_name().is_some());
    Path::new(stem.or(input.file_name()).expect("a file that was read has a name"))
}

fn draw(input: &Path, audio: &Audio, separation: &Separation) -> Result<Vec<u8>> {
    // With all microphones kept, the first may be a silent one.
    let mics = separation.mics.iter().enumerate();
    let mut sounding = mics.filter(|&(row, _)| separation.sources[0].channel(row).iter().any(|&sample| sample != 0.0));
    let (row, &mic) = sounding.next().unwrap_or((0, &separation.mics[0]));

    let name = input.file_name().unwrap_or_default().display();
    let mut panels = vec![(format!("Input: {name}, microphone {}", mic + 1), audio.mono(mic))];
    for (index, source) in separation.sources.iter().enumerate() {
        panels.push((file_name(index), source.mono(row)));
    }
    Ok(unbraid_io::spectrograms(&panels.iter().map(|(title, audio)| (&title[..], audio)).collect::<Vec<_>>())?)
}

/// What was written where.
struct Report<'a> {
    arguments: &'a Arguments,
    audio: &'a Audio,
    separation: Separation,
    files: Vec<PathBuf>,
    plot: Option<PathBuf>,
    seconds: f64,
}

impl Report<'_> {
    fn summary(&self) -> String {
        let (input, audio) = (self.arguments.inputs[0].display(), self.audio);
        let mut text = format!(
            "Separated {input} ({:.1} s, {} channels, {} Hz) into {} sources in {:.2} s:\n",
            audio.seconds(),
            audio.channels(),
            audio.rate(),
            self.files.len(),
            self.seconds
        );
        for (file, source) in self.files.iter().zip(&self.separation.sources) {
            let _ = writeln!(text, "  {}  {:6.1} dBFS", file.display(), source.level());
        }
        text.extend(self.plot.iter().map(|plot| format!("  {}\n", plot.display())));
        text
    }

    fn json(&self, notes: &[String]) -> String {
        let source =
            |(file, source): (&PathBuf, &Audio)| json!({"file": file.to_string_lossy(), "level_db": source.level()});
        let report = json!({
            "inputs": self.arguments.inputs.iter().map(|input| input.to_string_lossy()).collect::<Vec<_>>(),
            "rate": self.audio.rate(),
            "channels": self.audio.channels(),
            "samples": self.audio.len(),
            "method": self.arguments.method_name(),
            "windows_ms": self.separation.windows,
            "mics": self.separation.mics.iter().map(|mic| mic + 1).collect::<Vec<_>>(),
            "sources": self.files.iter().zip(&self.separation.sources).map(source).collect::<Vec<_>>(),
            "plot": self.plot.as_ref().map(|plot| plot.to_string_lossy()),
            "notes": notes,
            "seconds": self.seconds,
        });
        format!("{report:#}\n")
    }
}
