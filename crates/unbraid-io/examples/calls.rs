//! Times one call of the engine on a recording in memory, and prints the least time of some runs as JSON.
//!
//! The benchmarks set Python's calls beside it: `calls FILE NAME RUNS`.

use std::error::Error;
use std::time::Instant;

use unbraid::{Context, Ilrma, Iva, Stft, WindowShape};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, name, runs] = &arguments[..] else { return Err("give a file, a call and a number of runs".into()) };
    let (audio, context) = (unbraid_io::read(file.as_ref())?, &Context::default());
    let stft = || Stft::new(1024, 256, WindowShape::Hann)?.forward(audio.samples(), context);
    let spectrogram = stft()?;
    let known = [unbraid::learn(std::slice::from_ref(&audio), &Default::default(), context)?];

    let mut least = f64::INFINITY;
    for _ in 0..runs.parse()? {
        let started = Instant::now();
        match name.as_str() {
            "separate" => drop(unbraid::separate(&audio, &Default::default(), context)?),
            "debleed" => drop(unbraid::debleed(&[&audio], context)?),
            "extract" => drop(unbraid::extract(&audio, &known, &Default::default(), context)?),
            "notes" => drop(unbraid::notes(&audio, &Default::default(), context)?),
            "stft" => drop(stft()?),
            "ilrma" => drop(Ilrma::default().fit(spectrogram.view(), &Default::default(), context)?),
            "auxiva" => drop(Iva::default().fit(spectrogram.view(), &Default::default(), context)?),
            _ => return Err(format!("there is no call named {name}").into()),
        }
        least = least.min(started.elapsed().as_secs_f64());
    }
    println!("{}", serde_json::json!({"seconds": least}));
    Ok(())
}
