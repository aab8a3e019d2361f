//! `unbraid score`

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value, json};
use unbraid::{Audio, Error, Input, Score, ScoreOptions, Signal};

use crate::task::Outcome;
use crate::terminal::{self, Host, Terminal};

/// Measure separated sources against the true ones (BSS Eval and SI-SDR)
///
/// Each true source is paired with an estimate so that the mean SIR is highest. All figures are in decibels, and higher
/// is better. SDR counts everything that is wrong, SIR what is left of the other sources, SAR the artefacts, and ISR
/// how much the source itself was changed. SI-SDR is an SDR that forgives only a change of gain.
#[derive(clap::Args)]
#[command(after_help = "Example:
  unbraid score --truth a.wav b.wav --estimate separated/meeting/*.wav --mix meeting.wav")]
pub struct Arguments {
    /// The true sources: one file for each, or one file with a channel for each
    #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
    truth: Vec<PathBuf>,
    /// The separated sources, in any order: one file for each, or one file with a channel for each
    #[arg(long, required = true, num_args = 1.., value_name = "FILE")]
    estimate: Vec<PathBuf>,
    /// The mixture, to show the improvement over it
    #[arg(long, value_name = "FILE")]
    mix: Option<PathBuf>,
    /// The channel of the mixture that mono sources were heard at [default: 1]
    #[arg(long, value_name = "N", requires = "mix")]
    mic: Option<NonZeroUsize>,
    /// Take a lone multichannel file as one source, not as one source for each channel
    #[arg(long)]
    images: bool,
    #[command(flatten)]
    terminal: terminal::Options,
}

/// Signals, with the names to show for them.
type Named = (Vec<String>, Vec<Audio>);

pub fn run(arguments: &Arguments, host: Host) -> Result<Value> {
    let mut terminal = Terminal::new(&arguments.terminal, host)?;
    let (truth_names, truth) = read(&arguments.truth, arguments.images, &mut terminal)?;
    let (names, estimates) = read(&arguments.estimate, arguments.images, &mut terminal)?;
    let mix =
        arguments.mix.as_deref().map(|path| read_mix(path, arguments.mic, &truth[0], &mut terminal)).transpose()?;

    let mut options = ScoreOptions::default();
    options.mix = mix.as_ref().map(|mix| mix as &dyn Input);
    let scores = unbraid::score(&truth, &estimates, &options, &terminal.context).map_err(|error| match error {
        Error::Unlike { signal, .. } | Error::SilentSignal(signal) => anyhow!(error).context(match signal {
            Signal::Truth(index) => truth_names[index].clone(),
            Signal::Estimate(index) => names[index].clone(),
            Signal::Mix => arguments.mix.as_deref().unwrap_or(Path::new("")).display().to_string(),
        }),
        error => error.into(),
    })?;

    let rows = scores.iter().zip(&truth_names).map(|(score, truth)| Row {
        truth,
        estimate: &names[score.estimate],
        figures: figures(score),
    });
    let rows: Vec<Row> = rows.collect();
    let mean = |column: usize| rows.iter().map(|row| row.figures[column]).sum::<f64>() / rows.len() as f64;
    let mean = Row { truth: "mean", estimate: "", figures: (0..rows[0].figures.len()).map(mean).collect() };
    terminal.answer(Outcome { summary: as_table(&rows, &mean), json: as_json(&rows, &mean), notes: Vec::new() })
}

fn read(paths: &[PathBuf], images: bool, terminal: &mut Terminal) -> Result<Named> {
    let mut signals = Named::default();
    for path in paths {
        let audio = terminal.read(path, Default::default())?;
        if paths.len() > 1 || images || audio.channels() == 1 {
            signals.extend([(path.display().to_string(), audio)]);
        } else {
            signals.extend((0..audio.channels()).map(|c| (format!("{}:{}", path.display(), c + 1), audio.mono(c))));
        }
    }
    Ok(signals)
}

fn read_mix(path: &Path, mic: Option<NonZeroUsize>, truth: &Audio, terminal: &mut Terminal) -> Result<Audio> {
    let mix = terminal.read(path, Default::default())?;
    if truth.channels() > 1 {
        ensure!(mic.is_none(), crate::Usage("--mic has no effect on sources with several channels".into()));
        return Ok(mix);
    }
    let mic = mic.map_or(0, |number| number.get() - 1);
    let missing = Error::NoSuchMic { mic, channels: mix.channels() };
    (mic < mix.channels()).then(|| mix.mono(mic)).ok_or(missing).with_context(|| path.display().to_string())
}

/// Each figure's heading in the table and key in JSON. The last three need a mixture.
const COLUMNS: [(&str, &str); 8] = [
    ("SDR", "sdr"),
    ("SIR", "sir"),
    ("SAR", "sar"),
    ("ISR", "isr"),
    ("SI-SDR", "si_sdr"),
    ("SDRi", "sdr_improvement"),
    ("SIRi", "sir_improvement"),
    ("SI-SDRi", "si_sdr_improvement"),
];

struct Row<'a> {
    truth: &'a str,
    estimate: &'a str,
    figures: Vec<f64>,
}

/// In the order of [`COLUMNS`]. JSON has no infinity, so a perfect figure is held at 300 dB.
fn figures(score: &Score) -> Vec<f64> {
    let gains = score.improvement.iter().flat_map(|gain| [gain.sdr, gain.sir, gain.si_sdr]);
    let all = [score.sdr, score.sir, score.sar, score.isr, score.si_sdr].into_iter().chain(gains);
    all.map(|figure| figure.clamp(-300.0, 300.0)).collect()
}

fn as_table(rows: &[Row], mean: &Row) -> String {
    let width = |heading: &str, of: fn(&Row) -> usize| rows.iter().map(of).fold(heading.len(), usize::max);
    let left = width("truth", |row| row.truth.chars().count());
    let right = width("estimate", |row| row.estimate.chars().count());
    let headings: String = COLUMNS[..mean.figures.len()].iter().map(|(heading, _)| format!(" {heading:>7}")).collect();
    let line = |row: &Row| {
        let figures: String = row.figures.iter().map(|figure| format!(" {figure:7.2}")).collect();
        format!("{:left$}  {:right$}{figures}\n", row.truth, row.estimate)
    };
    format!(
        "{:left$}  {:right$}{headings}\n{}",
        "truth",
        "estimate",
        rows.iter().chain([mean]).map(line).collect::<String>()
    )
}

fn as_json(rows: &[Row], mean: &Row) -> Value {
    let figures = |row: &Row| -> Map<String, Value> {
        COLUMNS.iter().zip(&row.figures).map(|((_, key), figure)| (key.to_string(), json!(figure))).collect()
    };
    let source = |row: &Row| -> Map<String, Value> {
        let names = [("truth".into(), json!(row.truth)), ("estimate".into(), json!(row.estimate))];
        names.into_iter().chain(figures(row)).collect()
    };
    json!({"sources": rows.iter().map(source).collect::<Vec<_>>(), "mean": figures(mean)})
}
