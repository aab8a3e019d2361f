//! Every published method in each of its forms.

use unbraid::ndarray::Array3;
use unbraid::{
    Analysis, Clustering, Complex32, Context, Distribution, EmMnmf, FastMnmf, Fdica, Fit, Given, Ilrma, Iva, Law,
    Method, Mnmf, Result, Solver, Spare, Start, Update,
};

/// Settings with some fields changed.
macro_rules! with {
    ($settings:expr $(, $field:ident = $value:expr)* $(,)?) => {{
        let mut settings = $settings;
        $(settings.$field = $value;)*
        settings
    }};
}
pub(crate) use with;

/// With a window of so many milliseconds, and so many iterations.
pub fn every_form(window: f64, iterations: usize) -> Vec<Method> {
    let analysis = with!(Analysis::default(), window = window);
    let (ilrma, iva) =
        (with!(Ilrma::default(), iterations = iterations), with!(Iva::default(), iterations = iterations));
    let student = with!(Ilrma::student(1.0), iterations = iterations);
    let (mnmf, em) =
        (with!(Mnmf::default(), iterations = iterations), with!(EmMnmf::default(), iterations = iterations));
    let ilrmas = [
        with!(ilrma.clone(), update = Update::Ipa),
        with!(ilrma.clone(), partitioned = true, start = Start::Iva),
        with!(ilrma.clone(), domain = 1.0, spare = Spare::Principal, update = Update::Iss),
        with!(ilrma.clone(), law = Law::Generalised(1.5), domain = 0.5, start = Start::Tempered),
        with!(ilrma, consistent = true),
        with!(student.clone(), partitioned = true, update = Update::Ip),
        with!(student.clone(), law = Law::Student(100.0), domain = 2.0, start = Start::Random),
        student,
    ];
    let fdica = |solver| Method::Fdica(with!(Fdica::default(), solver = solver, iterations = iterations), analysis);
    let mut methods = Vec::from(ilrmas.map(|ilrma| Method::Ilrma(ilrma, analysis)));
    methods.extend([
        Method::Iva(with!(iva.clone(), update = Update::Ipa), analysis),
        Method::Iva(with!(iva, distribution = Distribution::Gaussian, spare = Spare::Principal), analysis),
        fdica(Solver::Ratio),
        fdica(Solver::Envelope),
        fdica(Solver::Direction),
        Method::FastMnmf(with!(FastMnmf::default(), iterations = iterations), analysis),
        Method::Mnmf(with!(mnmf.clone(), start = Some(Start::Random)), analysis),
        Method::Mnmf(with!(mnmf.clone(), partitioned = false, start = Some(Start::Clustering)), analysis),
        Method::Mnmf(mnmf, analysis),
        Method::EmMnmf(with!(em.clone(), annealing = false, start = Start::Random), analysis),
        Method::EmMnmf(with!(em.clone(), injection = true), analysis),
        Method::EmMnmf(em, analysis),
        Method::Clustering(Clustering::default(), analysis),
    ]);
    methods
}

/// Whether it gives at most one source for each channel.
pub fn demixes(method: &Method) -> bool {
    matches!(method, Method::Ilrma(..) | Method::Iva(..) | Method::Fdica(..))
}

pub fn fit(method: &Method, x: &Array3<Complex32>, given: &Given) -> Result<Fit> {
    method.fit(x.view(), given, &Context::default())
}
