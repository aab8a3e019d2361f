//! `unbraid stream`

use std::io::{ErrorKind, IsTerminal, Read, Write};

use anyhow::{Result, bail};
use unbraid::{Stream, StreamOptions};

use crate::Usage;
use crate::options::{set, with_default};

/// Separate live, from standard input to standard output
///
/// Both carry interleaved 32-bit little-endian floats. There is a source for each channel, and sample n of the output
/// belongs to sample n of the input. It comes one window later.
#[derive(clap::Args)]
#[command(after_help = "Example:
  ffmpeg -i talk.wav -f f32le -ar 48000 -ac 2 - |
    unbraid stream --rate 48000 --channels 2 |
    ffmpeg -f f32le -ar 48000 -ac 2 -i - sources.wav")]
pub struct Arguments {
    /// Samples per second
    #[arg(long, value_name = "HZ")]
    rate: u32,
    /// The number of microphones
    #[arg(long, value_name = "N")]
    channels: usize,
    #[arg(long, value_name = "MS", help = with_default("The window and so the delay; a longer one undoes more of the room", StreamOptions::default().window))]
    window: Option<f64>,
    #[arg(long, value_name = "SECONDS", help = with_default("How much sound is remembered; with less, a move is followed sooner", StreamOptions::default().memory))]
    memory: Option<f64>,
    /// Leave more crosstalk and fewer artefacts
    #[arg(long)]
    no_mask: bool,
    /// Do not state the delay
    #[arg(short, long)]
    quiet: bool,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let (&Arguments { rate, channels, .. }, mut options) = (arguments, StreamOptions::default());
    set(&mut options.window, arguments.window);
    set(&mut options.memory, arguments.memory);
    options.mask = !arguments.no_mask;
    let stream = Stream::new(rate, channels, &options).map_err(Usage::from)?;
    if std::io::stdin().is_terminal() || std::io::stdout().is_terminal() {
        bail!(Usage("samples must be piped in and out; see the example in --help".into()));
    }
    if !arguments.quiet {
        let (delay, milliseconds) = (stream.delay(), 1000.0 * stream.delay() as f64 / f64::from(rate));
        crate::terminal::tell(format_args!(
            "separating {channels} channels, with a delay of {milliseconds:.0} ms ({delay} samples)"
        ));
    }
    match pipe(stream, channels) {
        Err(error)
            if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) =>
        {
            Ok(())
        }
        other => other,
    }
}

/// Passes on at once whatever has come. The output leaves out the first delay, and silence pushes out the last.
fn pipe(mut stream: Stream, channels: usize) -> Result<()> {
    let (mut input, mut output) = (std::io::stdin().lock(), std::io::stdout().lock());
    let (lag, mut samples) = (stream.delay() * channels, Vec::new());
    let mut to_skip = 4 * lag;
    let mut pass = |bytes: &mut [u8]| -> Result<()> {
        samples.clear();
        samples.extend(bytes.as_chunks().0.iter().map(|bytes| f32::from_le_bytes(*bytes)));
        stream.process(&mut samples)?;
        bytes.as_chunks_mut().0.iter_mut().zip(&samples).for_each(|(bytes, sample)| *bytes = sample.to_le_bytes());
        let skipped = to_skip.min(bytes.len());
        to_skip -= skipped;
        Ok(output.write_all(&bytes[skipped..]).and_then(|()| output.flush())?)
    };
    let (mut bytes, mut held) = (vec![0; 1 << 16], 0);
    while let count @ 1.. = input.read(&mut bytes[held..])? {
        let whole = (held + count) / (4 * channels) * 4 * channels;
        pass(&mut bytes[..whole])?;
        bytes.copy_within(whole..held + count, 0);
        held = held + count - whole;
    }
    pass(&mut vec![0; 4 * lag])?;
    if held > 0 {
        bail!(
            "the input ends part way through a sample of {channels} channels; check --channels, and that it is f32le"
        );
    }
    Ok(())
}
