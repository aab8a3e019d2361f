//! `unbraid learn`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};
use unbraid::matrix::Init;
use unbraid::{Audio, LearnOptions};
use unbraid_io::{Outputs, Span};

use crate::Usage;
use crate::options::Excerpt;
use crate::options::{check_all_are_used, one_of, set, with_default};
use crate::task::Outcome;
use crate::terminal::{self, Host, Terminal};
use crate::words::counted;

/// Learn what one instrument, voice or noise sounds like, and save that for `extract`
///
/// The samples should hold that sound alone. They may differ in rate, level and channels, and may have pauses.
#[derive(clap::Args)]
#[command(after_help = "Example:
  unbraid learn scale.wav tune.wav -o oboe.safetensors
  unbraid extract duet.wav --like oboe.safetensors")]
pub struct Arguments {
    /// Recordings of the sound
    #[arg(required = true, value_name = "SAMPLE")]
    samples: Vec<PathBuf>,
    /// The dictionary to write, such as oboe.safetensors
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Replace the dictionary if it already exists
    #[arg(short, long)]
    force: bool,
    #[command(flatten)]
    excerpt: Excerpt,
    #[command(flatten)]
    terminal: terminal::Options,
    #[command(flatten)]
    research: Research,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Research options")]
#[allow(missing_docs, reason = "clap would take it for the command's own")]
pub struct Research {
    /// How the spectra are found
    #[arg(long, value_enum, default_value_t = Name::Clusters)]
    method: Name,
    #[arg(long, value_name = "K", help = defaults("The most spectra", |options| options.bases as f64))]
    bases: Option<usize>,
    #[arg(long, value_name = "MS", help = defaults("The window in milliseconds", |options| options.window))]
    window: Option<f64>,
    /// Model magnitudes (1) or powers (2) [default: 1]
    #[arg(long, value_name = "P")]
    power: Option<f64>,
    /// Choose whatever is random [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// nmf: the divergence, such as 0 (Itakura-Saito), 1 (Kullback-Leibler) or 2 (Euclidean) [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    beta: Option<f64>,
    /// nmf: where the fit begins [default: kmeans]
    #[arg(long, value_parser = one_of(&Init::NAMES))]
    init: Option<Init>,
    /// nmf: the number of plain multiplicative updates [default: 30]
    #[arg(long, value_name = "N")]
    iterations: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Name {
    /// The means of clusters of frames, which suit the default extraction
    Clusters,
    /// The bases of NMF, which suit snmf and psnmf
    Nmf,
}

fn defaults(help: &str, setting: fn(&LearnOptions) -> f64) -> String {
    with_default(
        help,
        format!("{}, or {} for nmf", setting(&LearnOptions::default()), setting(&LearnOptions::published(1.0))),
    )
}

impl Research {
    /// Fails if the method ignores an option that was given.
    pub fn settings(&self) -> Result<LearnOptions, Usage> {
        let nmf = &[Name::Nmf][..];
        let given = [
            ("beta", self.beta.is_some(), nmf),
            ("init", self.init.is_some(), nmf),
            ("iterations", self.iterations.is_some(), nmf),
        ];
        check_all_are_used("method", &self.method, &given)?;
        let mut options = match self.method {
            Name::Clusters => LearnOptions::default(),
            Name::Nmf => LearnOptions::published(self.beta.unwrap_or(1.0)),
        };
        set(&mut options.bases, self.bases);
        set(&mut options.window, self.window);
        set(&mut options.power, self.power);
        set(&mut options.seed, self.seed);
        if let Some(nmf) = &mut options.nmf {
            set(&mut nmf.init, self.init);
            set(&mut nmf.iterations, self.iterations);
        }
        options.check()?;
        Ok(options)
    }
}

pub fn run(arguments: &Arguments, host: Host) -> Result<Value> {
    let Arguments { samples: paths, output, .. } = arguments;
    let settings = arguments.research.settings()?;
    let is_folder = output.is_dir() || output.to_string_lossy().ends_with(std::path::is_separator);
    let name = output.file_name().and_then(|name| name.to_str()).filter(|_| !is_folder);
    let name = name.ok_or_else(|| Usage("-o must name the file to write, such as oboe.safetensors".to_owned()))?;
    let mut terminal = Terminal::new(&arguments.terminal, host)?;
    let samples = paths
        .iter()
        .map(|path| read_sample(path, arguments.excerpt.span(), &mut terminal))
        .collect::<Result<Vec<_>>>()?;
    let mut outputs = Outputs::new(output.parent().unwrap_or(Path::new("")), arguments.force, paths)?;
    outputs.check(name)?;

    let dictionary = unbraid::learn(&samples, &settings, &terminal.context)?;
    let file = outputs.add_bytes(name, &unbraid_io::dictionary_bytes(&dictionary))?;
    terminal.context.check()?;
    outputs.finish()?;

    let (bases, seconds) = (dictionary.bases().ncols(), samples.iter().map(Audio::seconds).sum::<f64>());
    let summary = format!(
        "Learned {bases} spectra from {} ({seconds:.1} s) in {:.2} s:\n  {}\n",
        counted(paths.len(), "sample"),
        terminal.elapsed(),
        file.display()
    );
    let report = json!({
        "inputs": paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "file": file.to_string_lossy(),
        "bases": bases,
        "rate": dictionary.rate(),
        "window_ms": dictionary.window(),
    });
    terminal.report(Outcome { summary, json: report, notes: Vec::new() })
}

/// Reads a sample, and names it if it is silent.
pub fn read_sample(path: &Path, span: Span, terminal: &mut Terminal) -> Result<Audio> {
    let sample = terminal.read(path, span)?;
    if sample.is_silent() {
        return Err(unbraid::Error::SilentSample).with_context(|| path.display().to_string());
    }
    Ok(sample)
}
