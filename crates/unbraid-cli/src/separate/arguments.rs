//! The arguments of `unbraid separate`, and the settings that they stand for.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;
use unbraid::matrix::{Ica, IcaRule};
use unbraid::{Analysis, Distribution, Ilrma, Iva, Method, Mic, SeparateOptions, Update, WindowShape};

use crate::destination::Destination;
use crate::options::{check_all_are_used, name, one_of, set, with_default};
use crate::{Usage, terminal};

/// Separate a recording from several microphones into one file for each source
///
/// Finds as many sources as the recording has microphones (2 to 16). It needs microphones that heard the same room at
/// the same time, and sources that stay in place. It cannot split a mixed song into vocals and drums.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  unbraid separate meeting.wav           writes separated/meeting/source-1.wav, source-2.wav, ...
  unbraid separate left.wav right.wav    takes two mono files as the microphones
  unbraid separate duet.flac --mic all   keeps each source in stereo")]
pub struct Arguments {
    /// One multichannel file, or one mono file for each microphone (WAV or FLAC)
    #[arg(required = true, value_name = "INPUT")]
    pub inputs: Vec<PathBuf>,
    #[command(flatten)]
    pub destination: Destination,
    /// Hear the sources at this microphone, or keep `all` channels [default: the first live one]
    #[arg(long, value_name = "N", value_parser = mic)]
    mic: Option<Mic>,
    /// Also draw the spectrograms of the input and the sources
    #[arg(long)]
    pub plot: bool,
    #[command(flatten)]
    pub terminal: terminal::Options,
    #[command(flatten)]
    research: Research,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Research options")]
struct Research {
    /// A named method is the published algorithm, with no search or mask added
    #[arg(long, value_enum, default_value_t = Name::Auto)]
    method: Name,
    /// auto: keep the outputs linear, with more crosstalk and fewer artefacts
    #[arg(long)]
    no_mask: bool,
    /// auto, ilrma, ica: choose the random start [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[arg(long, value_name = "K", help = with_default("ilrma: spectra for each source", Ilrma::default().bases))]
    bases: Option<usize>,
    /// iva: the source model [default: laplace]
    #[arg(long, value_parser = one_of(&[("laplace", Distribution::Laplace), ("gaussian", Distribution::Gaussian)]))]
    model: Option<Distribution>,
    /// ica: the algorithm [default: fastica]
    #[arg(long, value_parser = one_of(&[("fastica", IcaRule::FastTanh), ("fobi", IcaRule::Fobi), ("jade", IcaRule::Jade)]))]
    ica: Option<IcaRule>,
    /// ilrma, iva: the demixing rule [default: ip2]
    #[arg(long, value_parser = one_of(&[("ip", Update::Ip), ("ip2", Update::Ip2), ("iss", Update::Iss)]))]
    update: Option<Update>,
    #[arg(long, value_name = "N", help = with_default(
        "ilrma, iva, ica: the number of iterations",
        format!("{}, {} and at most {}", Ilrma::default().iterations, Iva::default().iterations, Ica::default().iterations),
    ))]
    iterations: Option<usize>,
    #[arg(long, value_name = "MS", help = with_default("ilrma, iva: the window in milliseconds", Analysis::default().window))]
    window: Option<f64>,
    #[arg(long, value_name = "SHARE", value_parser = share, help = with_default(
        "ilrma, iva: the step between frames as a share of the window, such as 1/2",
        Analysis::default().hop,
    ))]
    hop: Option<f64>,
    /// ilrma, iva: the window's taper [default: hann]
    #[arg(long, value_name = "SHAPE", value_parser = one_of(&[
        ("hann", WindowShape::Hann), ("hamming", WindowShape::Hamming), ("blackman", WindowShape::Blackman),
    ]))]
    window_shape: Option<WindowShape>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Name {
    /// Fit several windows, take the best at each frequency, and mask the crosstalk
    Auto,
    /// Independent low-rank matrix analysis
    Ilrma,
    /// Independent vector analysis (AuxIVA)
    Iva,
    /// Independent component analysis, for a mix without a room, such as panned stereo
    Ica,
}

impl Arguments {
    pub fn method_name(&self) -> String {
        name(&self.research.method)
    }

    pub fn settings(&self) -> Result<SeparateOptions, Usage> {
        self.research.check_all_are_used()?;
        let mut options = SeparateOptions::with_method(self.research.method());
        options.mic = self.mic.unwrap_or_default();
        options.check()?;
        Ok(options)
    }
}

impl Research {
    fn check_all_are_used(&self) -> Result<(), Usage> {
        let named = &[Name::Ilrma, Name::Iva][..];
        let options = [
            ("no-mask", self.no_mask, &[Name::Auto][..]),
            ("seed", self.seed.is_some(), &[Name::Auto, Name::Ilrma, Name::Ica]),
            ("ica", self.ica.is_some(), &[Name::Ica]),
            ("bases", self.bases.is_some(), &[Name::Ilrma]),
            ("model", self.model.is_some(), &[Name::Iva]),
            ("update", self.update.is_some(), named),
            ("iterations", self.iterations.is_some(), &[Name::Ilrma, Name::Iva, Name::Ica]),
            ("window", self.window.is_some(), named),
            ("hop", self.hop.is_some(), named),
            ("window-shape", self.window_shape.is_some(), named),
        ];
        check_all_are_used("method", &self.method, &options)
    }

    fn method(&self) -> Method {
        let mut analysis = Analysis::default();
        set(&mut analysis.window, self.window);
        set(&mut analysis.hop, self.hop);
        set(&mut analysis.shape, self.window_shape);
        match self.method {
            Name::Auto => Method::Auto { mask: !self.no_mask, seed: self.seed.unwrap_or_default() },
            Name::Ilrma => {
                let mut ilrma = Ilrma::default();
                set(&mut ilrma.bases, self.bases);
                set(&mut ilrma.update, self.update);
                set(&mut ilrma.iterations, self.iterations);
                set(&mut ilrma.seed, self.seed);
                Method::Ilrma(ilrma, analysis)
            }
            Name::Iva => {
                let mut iva = Iva::default();
                set(&mut iva.distribution, self.model);
                set(&mut iva.update, self.update);
                set(&mut iva.iterations, self.iterations);
                Method::Iva(iva, analysis)
            }
            Name::Ica => {
                let mut ica = Ica::default();
                set(&mut ica.rule, self.ica);
                set(&mut ica.iterations, self.iterations);
                set(&mut ica.seed, self.seed);
                Method::Ica(ica)
            }
        }
    }
}

fn mic(text: &str) -> Result<Mic, &'static str> {
    match text.parse::<NonZeroUsize>() {
        Ok(number) => Ok(Mic::Channel(number.get() - 1)),
        Err(_) if text == "all" => Ok(Mic::All),
        Err(_) => Err("give a channel's number, counted from 1, or `all`"),
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (top, bottom) = text.split_once('/').unwrap_or((text, "1"));
    let parts = top.parse::<f64>().ok().zip(bottom.parse::<f64>().ok());
    parts.map(|(top, bottom)| top / bottom).ok_or("give a share such as 0.25 or 1/4")
}
