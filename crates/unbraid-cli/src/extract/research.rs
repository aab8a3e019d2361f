//! The research options of `unbraid extract`, and the settings that they stand for.

use clap::ValueEnum;
use unbraid::{ExtractMethod, ExtractOptions, LearnOptions, Penalty, Supervised};

use crate::Usage;
use crate::options::{check_all_are_used, name, set, with_default};

#[derive(clap::Args)]
#[command(next_help_heading = "Research options")]
#[allow(missing_docs, reason = "clap would take it for the command's own")]
pub struct Research {
    /// A named method is the published algorithm
    #[arg(long, value_enum, default_value_t = Name::Auto)]
    method: Name,
    /// Spectra that learn the rest from the recording; 0 shares it all among the sounds [default: as needed]
    #[arg(long, value_name = "K")]
    free: Option<usize>,
    /// The most spectra to learn from each sample [default: as in `unbraid learn`]
    #[arg(long, value_name = "K")]
    bases: Option<usize>,
    /// The window in milliseconds [default: that of the dictionaries, or as in `unbraid learn`]
    #[arg(long, value_name = "MS")]
    window: Option<f64>,
    /// Choose the random starts [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// snmf, psnmf: the divergence, such as 0 (Itakura-Saito), 1 (Kullback-Leibler) or 2 (Euclidean) [default: 1]
    #[arg(long, allow_negative_numbers = true)]
    beta: Option<f64>,
    #[arg(long, value_name = "N", help = with_default("snmf, psnmf: the number of iterations", Supervised::default().iterations))]
    iterations: Option<usize>,
    /// psnmf: what keeps the free spectra away from the sample's [default: orthogonality]
    #[arg(long, value_enum)]
    penalty: Option<Kind>,
    /// psnmf: the penalty's weight [default: 0.3, or 0.005 for a --penalty-beta up to 1.5]
    #[arg(long, value_name = "MU")]
    weight: Option<f64>,
    /// psnmf, divergence: the divergence between spectra [default: 2]
    #[arg(long, value_name = "BETA", allow_negative_numbers = true)]
    penalty_beta: Option<f64>,
    /// psnmf, divergence: how far apart spectra may be and still be pushed [default: 1]
    #[arg(long, value_name = "LAMBDA")]
    sensitivity: Option<f64>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Name {
    /// Add the notes that the sample lacks, prefer one lasting note at a time, and adapt to the recording
    Auto,
    /// Supervised NMF
    Snmf,
    /// Penalised supervised NMF
    Psnmf,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Orthogonality,
    Divergence,
}

impl Research {
    pub(super) fn method_name(&self) -> String {
        name(&self.method)
    }

    /// The settings for so many sounds.
    pub fn settings(&self, sounds: usize) -> Result<ExtractOptions, Usage> {
        let mut options = ExtractOptions::default();
        (options.method, options.free) = (self.method()?, self.free);
        set(&mut options.seed, self.seed);
        options.check(sounds)?;
        Ok(options)
    }

    /// How to learn from the `samples` that are audio, beside a dictionary with the window `known`.
    pub fn learning(
        &self,
        options: &ExtractOptions,
        samples: usize,
        known: Option<f64>,
    ) -> Result<LearnOptions, Usage> {
        let Research { bases, window, .. } = *self;
        if samples == 0 && bases.is_some() || known.is_some() && window.is_some() {
            return Err(Usage("a dictionary keeps the --bases and --window that it was learned with".to_owned()));
        }
        let mut learning = options.learning();
        set(&mut learning.bases, bases);
        set(&mut learning.window, window.or(known));
        learning.check()?;
        Ok(learning)
    }

    fn method(&self) -> Result<ExtractMethod, Usage> {
        let (named, penalised) = (&[Name::Snmf, Name::Psnmf][..], &[Name::Psnmf][..]);
        let of_divergence =
            [("penalty-beta", self.penalty_beta.is_some()), ("sensitivity", self.sensitivity.is_some())];
        let given = [
            ("beta", self.beta.is_some(), named),
            ("iterations", self.iterations.is_some(), named),
            ("penalty", self.penalty.is_some(), penalised),
            ("weight", self.weight.is_some(), penalised),
        ];
        check_all_are_used("method", &self.method, &given)?;
        check_all_are_used("method", &self.method, &of_divergence.map(|(option, given)| (option, given, penalised)))?;
        let (kind, divergence) = (self.penalty.unwrap_or(Kind::Orthogonality), &[Kind::Divergence][..]);
        check_all_are_used("penalty", &kind, &of_divergence.map(|(option, given)| (option, given, divergence)))?;
        if self.method == Name::Auto {
            return Ok(ExtractMethod::Auto);
        }
        let mut supervised = Supervised::default();
        set(&mut supervised.beta, self.beta);
        set(&mut supervised.iterations, self.iterations);
        supervised.penalty = (self.method == Name::Psnmf).then(|| self.penalty(kind));
        Ok(ExtractMethod::Supervised(supervised))
    }

    fn penalty(&self, kind: Kind) -> Penalty {
        let mut penalty = match kind {
            Kind::Orthogonality => Penalty::ORTHOGONALITY,
            Kind::Divergence => Penalty::maximum_divergence(self.penalty_beta.unwrap_or(2.0)),
        };
        if let Penalty::Orthogonality { weight } | Penalty::MaximumDivergence { weight, .. } = &mut penalty {
            set(weight, self.weight);
        }
        if let Penalty::MaximumDivergence { sensitivity, .. } = &mut penalty {
            set(sensitivity, self.sensitivity);
        }
        penalty
    }
}
