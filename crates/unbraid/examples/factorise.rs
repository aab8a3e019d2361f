//! Runs NMF, or nonnegative ICA alone, on a matrix of raw `f32`, and prints the costs and the time as JSON.
//!
//! The benchmarks call it: `factorise FILE ROWS [NAME=VALUE...]`, with the names that `main` reads.

use std::collections::HashMap;
use std::error::Error;
use std::time::Instant;

use unbraid::Context;
use unbraid::matrix::{Given, Init, Loss, Nica, NicaRule, Nmf};
use unbraid::ndarray::Array2;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, rows, settings @ ..] = &arguments[..] else { return Err("give a file and its number of rows".into()) };
    let settings: HashMap<&str, &str> = settings.iter().filter_map(|setting| setting.split_once('=')).collect();
    let number = |name, default: f64| settings.get(name).map_or(Ok(default), |text| text.parse());

    let values: Vec<f32> = std::fs::read(file)?.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let rows: usize = rows.parse()?;
    let matrix = Array2::from_shape_vec((rows, values.len() / rows), values)?;

    let mut nica = Nica::default();
    nica.iterations = settings.get("rotations").map(|count| count.parse()).transpose()?;
    if let Some(step) = settings.get("step") {
        nica.rule = NicaRule::Gradient { step: step.parse()? };
    }
    let mut nmf = Nmf::new(number("components", 30.0)? as usize);
    let start = settings.get("init").unwrap_or(&"nica");
    nmf.init = Init::NAMES.iter().find(|(name, _)| name == start).ok_or(format!("there is no start called {start}"))?.1;
    if let Init::Nica(own) = &mut nmf.init {
        (own.rule, own.iterations) = (nica.rule, nica.iterations);
    }
    nmf.loss = Loss::Beta(number("beta", 1.0)?);
    nmf.iterations = number("iterations", 200.0)? as usize;
    nmf.cost_every = number("cost_every", 10.0)? as usize;
    nmf.seed = number("seed", 0.0)? as u64;
    nmf.tolerance = 0.0;
    nmf.extrapolate = number("plain", 0.0)? == 0.0;
    nmf.hals = nmf.extrapolate;

    let (context, started) = (Context::default(), Instant::now());
    let found = match number("nica_alone", 0.0)? {
        0.0 => nmf.fit(matrix.view(), &Given::default(), &context)?,
        _ => nica.fit(matrix.view(), nmf.components, &context)?,
    };
    println!("{}", serde_json::json!({"seconds": started.elapsed().as_secs_f64(), "cost": found.cost}));
    Ok(())
}
