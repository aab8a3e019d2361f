//! The research options of `unbraid separate`, and the method that they stand for.

use clap::ValueEnum;
use unbraid::matrix::{Ica, IcaRule};
use unbraid::{
    Analysis, Clustering, Distribution, EmMnmf, FastMnmf, Fdica, Ilrma, Iva, Law, LearnOptions, Method, Mnmf, Solver,
    Spare, Start, Update, WindowShape,
};

use crate::Usage;
use crate::options::{check_all_are_used, one_of, set, with_default};

#[derive(clap::Args)]
#[allow(missing_docs, reason = "clap would take it for the command's own")]
#[command(next_help_heading = "Research options")]
pub struct Research {
    /// A named method is the published algorithm, with no search or mask added
    #[arg(long, value_enum, default_value_t = Name::Auto)]
    pub(super) method: Name,
    /// auto: skip the mask, for more crosstalk and fewer artefacts
    #[arg(long)]
    no_mask: bool,
    /// Choose the random start [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[arg(long, value_name = "N", help = with_default("The number of iterations", format!(
        "ilrma, t-ilrma {}; iva {}; fdica {}; fastmnmf {}; mnmf {}; em-mnmf {}; ica at most {}",
        Ilrma::default().iterations, Iva::default().iterations, Fdica::default().iterations, FastMnmf::default().iterations,
        Mnmf::default().iterations, EmMnmf::default().iterations, Ica::default().iterations,
    )))]
    iterations: Option<usize>,
    #[arg(long, value_name = "K", help = with_default("Spectra for each source", format!(
        "ilrma, t-ilrma {}; fastmnmf {}; mnmf {}; em-mnmf {}",
        Ilrma::default().bases, FastMnmf::default().bases, Mnmf::default().bases, EmMnmf::default().bases,
    )))]
    bases: Option<usize>,
    /// Pool the bases of all sources and learn whose each is [default: ilrma, t-ilrma false; mnmf true]
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    partition: Option<bool>,
    /// Where the first values come from [default: t-ilrma tempered; mnmf ilrma; em-mnmf, and more sources than
    /// microphones, clustering; otherwise random]
    #[arg(long, value_parser = one_of(&[
        ("random", Start::Random), ("iva", Start::Iva), ("tempered", Start::Tempered), ("ilrma", Start::Ilrma),
        ("clustering", Start::Clustering),
    ]))]
    init: Option<Start>,
    /// The demixing rule [default: ip2]
    #[arg(long, value_parser = one_of(&[("ip", Update::Ip), ("ip2", Update::Ip2), ("iss", Update::Iss), ("ipa", Update::Ipa)]))]
    update: Option<Update>,
    /// ilrma, t-ilrma, iva, fdica: use spare microphones as a background, or reduce them by PCA [default: background]
    #[arg(long, value_parser = one_of(&[("background", Spare::Background), ("pca", Spare::Principal)]))]
    spare: Option<Spare>,
    #[arg(long, help = with_default("t-ilrma: the degrees of freedom; 1 is Cauchy, and inf is Gaussian", Ilrma::NU))]
    nu: Option<f64>,
    /// ilrma, t-ilrma: the power of the magnitudes that has low rank [default: 2 and 1]
    #[arg(long, value_name = "P")]
    domain: Option<f64>,
    /// ilrma: use the generalised Gaussian of this shape; 1 is Laplace [default: 2]
    #[arg(long, value_name = "BETA")]
    shape: Option<f64>,
    /// ilrma, t-ilrma: fit the bases to spectrograms that a waveform can have
    #[arg(long)]
    consistent: bool,
    /// iva: the source model [default: laplace]
    #[arg(long, value_parser = one_of(&[("laplace", Distribution::Laplace), ("gaussian", Distribution::Gaussian)]))]
    model: Option<Distribution>,
    /// fdica: the permutation solver [default: ratio]
    #[arg(long, value_parser = one_of(&[("ratio", Solver::Ratio), ("envelope", Solver::Envelope), ("direction", Solver::Direction)]))]
    solver: Option<Solver>,
    /// ica: the algorithm [default: fastica]
    #[arg(long, value_parser = one_of(&[("fastica", IcaRule::FastTanh), ("fobi", IcaRule::Fobi), ("jade", IcaRule::Jade)]))]
    ica: Option<IcaRule>,
    /// em-mnmf: add noise to the data while annealing
    #[arg(long)]
    inject_noise: bool,
    /// em-mnmf: keep the model's noise at one level, so that the cost cannot rise
    #[arg(long)]
    no_annealing: bool,
    /// cluster: the longest distance from the first microphone to another [default: measured]
    #[arg(long, value_name = "METRES")]
    spacing: Option<f64>,
    #[arg(long, value_name = "MS", help = with_default("The window in milliseconds", Analysis::default().window))]
    window: Option<f64>,
    #[arg(long, value_name = "SHARE", value_parser = share, help = with_default(
        "The step between frames as a share of the window, such as 1/2",
        Analysis::default().hop,
    ))]
    hop: Option<f64>,
    /// The window's taper [default: hann]
    #[arg(long, value_name = "SHAPE", value_parser = one_of(&WindowShape::NAMES))]
    window_shape: Option<WindowShape>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Name {
    /// Fit several windows, take the best at each frequency, and mask the crosstalk
    Auto,
    /// Independent low-rank matrix analysis
    Ilrma,
    /// ILRMA with Student's t
    TIlrma,
    /// Independent vector analysis (AuxIVA)
    Iva,
    /// Independent component analysis in each bin, and a permutation solver
    Fdica,
    /// Independent component analysis, for a mix without a room, such as panned stereo
    Ica,
    /// Multichannel NMF with jointly diagonal covariances (FastMNMF2)
    Fastmnmf,
    /// Multichannel NMF with full-rank covariances
    Mnmf,
    /// Multichannel NMF by expectation-maximisation
    EmMnmf,
    /// Directional clustering, with a binary mask
    Cluster,
}

impl Research {
    fn check_all_are_used(&self) -> Result<(), Usage> {
        use Name::*;
        let but = |left_out: &[Name]| {
            Name::value_variants().iter().copied().filter(|name| !left_out.contains(name)).collect::<Vec<_>>()
        };
        let (spectral, low_rank) = (&but(&[Auto, Ica])[..], &[Ilrma, TIlrma, Fastmnmf, Mnmf, EmMnmf][..]);
        let options = [
            ("no-mask", self.no_mask, &[Auto][..]),
            ("seed", self.seed.is_some(), &but(&[Iva, Fdica])),
            ("iterations", self.iterations.is_some(), &but(&[Auto, Cluster])),
            ("bases", self.bases.is_some(), low_rank),
            ("partition", self.partition.is_some(), &[Ilrma, TIlrma, Mnmf]),
            ("init", self.init.is_some(), low_rank),
            ("update", self.update.is_some(), &[Ilrma, TIlrma, Iva, Fdica, Fastmnmf]),
            ("spare", self.spare.is_some(), &[Ilrma, TIlrma, Iva, Fdica]),
            ("nu", self.nu.is_some(), &[TIlrma]),
            ("domain", self.domain.is_some(), &[Ilrma, TIlrma]),
            ("shape", self.shape.is_some(), &[Ilrma]),
            ("consistent", self.consistent, &[Ilrma, TIlrma]),
            ("model", self.model.is_some(), &[Iva]),
            ("solver", self.solver.is_some(), &[Fdica]),
            ("ica", self.ica.is_some(), &[Ica]),
            ("inject-noise", self.inject_noise, &[EmMnmf]),
            ("no-annealing", self.no_annealing, &[EmMnmf]),
            ("spacing", self.spacing.is_some(), &[Cluster]),
            ("window", self.window.is_some(), spectral),
            ("hop", self.hop.is_some(), spectral),
            ("window-shape", self.window_shape.is_some(), spectral),
        ];
        check_all_are_used("method", &self.method, &options)
    }

    /// How to learn from samples, beside dictionaries of a `known` window.
    pub fn learning(&self, known: Option<f64>) -> LearnOptions {
        let mut learning = LearnOptions::default();
        match self.method {
            Name::Auto => set(&mut learning.window, known),
            _ => learning = LearnOptions::for_ilrma(&self.analysis()),
        }
        learning
    }

    fn analysis(&self) -> Analysis {
        let mut analysis = Analysis::default();
        set(&mut analysis.window, self.window);
        set(&mut analysis.hop, self.hop);
        set(&mut analysis.shape, self.window_shape);
        analysis
    }

    /// Fails if it ignores an option that was given.
    pub fn method(&self) -> Result<Method, Usage> {
        /// Settings with each listed field replaced by the option of the same name, if that was given.
        macro_rules! with {
            ($settings:expr; $($field:ident $(= $value:expr)?),*) => {{
                let mut settings = $settings;
                $(set(&mut settings.$field, with!(@ $field $($value)?));)*
                settings
            }};
            (@ $field:ident) => { self.$field };
            (@ $field:ident $value:expr) => { $value };
        }
        self.check_all_are_used()?;
        let analysis = self.analysis();
        Ok(match self.method {
            Name::Auto => Method::Auto { mask: !self.no_mask, seed: self.seed.unwrap_or_default() },
            Name::Ilrma | Name::TIlrma => {
                let is_student = self.method == Name::TIlrma;
                let ilrma = with!(
                    if is_student { Ilrma::student(self.nu.unwrap_or(Ilrma::NU)) } else { Ilrma::default() };
                    bases, partitioned = self.partition, law = self.shape.map(Law::Generalised), domain,
                    consistent = Some(self.consistent), start = self.init, update, iterations, spare, seed
                );
                Method::Ilrma(ilrma, analysis)
            }
            Name::Iva => {
                Method::Iva(with!(Iva::default(); distribution = self.model, update, iterations, spare), analysis)
            }
            Name::Fdica => Method::Fdica(with!(Fdica::default(); solver, update, iterations, spare), analysis),
            Name::Ica => Method::Ica(with!(Ica::default(); rule = self.ica, iterations, seed)),
            Name::Fastmnmf => Method::FastMnmf(
                with!(FastMnmf::default(); bases, start = Some(self.init), update, iterations, seed),
                analysis,
            ),
            Name::Mnmf => Method::Mnmf(
                with!(Mnmf::default(); bases, partitioned = self.partition, start = Some(self.init), iterations, seed),
                analysis,
            ),
            Name::EmMnmf => Method::EmMnmf(
                with!(EmMnmf::default(); bases, start = self.init, annealing = Some(!self.no_annealing), injection = Some(self.inject_noise), iterations, seed),
                analysis,
            ),
            Name::Cluster => {
                Method::Clustering(with!(Clustering::default(); spacing = Some(self.spacing), seed), analysis)
            }
        })
    }
}

fn share(text: &str) -> Result<f64, &'static str> {
    let (top, bottom) = text.split_once('/').unwrap_or((text, "1"));
    let parts = top.parse::<f64>().ok().zip(bottom.parse::<f64>().ok());
    parts.map(|(top, bottom)| top / bottom).ok_or("give a share such as 0.25 or 1/4")
}
