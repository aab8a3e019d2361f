//! What the fuzz targets share.

use fastrand::Rng;
use serde_json::Value;
use unbraid::Audio;
use unbraid::ndarray::Array2;

const NUMBERS: [f64; 14] = [0.0, 1.0, 2.0, 0.1, 0.5, 64.0, 4e3, 1e6, 4294967296.0, 1e19, 1e38, 1e308, 1e-40, 5e-324];

/// Half a second of noise that swells, in stereo.
pub fn recording() -> Audio {
    let mut random = Rng::with_seed(0);
    let sample = |(channel, n): (usize, usize)| (random.f32() - 0.5) * (n % (900 + 400 * channel)) as f32 / 2000.0;
    Audio::new(Array2::from_shape_fn((2, 4000), sample), 8000).expect("it is good audio")
}

/// Mostly changes one value of a JSON text, since few changes of bytes would get past its parser.
pub fn mutate_json(bytes: &mut [u8], size: usize, most: usize, seed: u32) -> usize {
    let random = &mut Rng::with_seed(seed.into());
    let changed = serde_json::from_slice(&bytes[..size]).ok().filter(|_| random.u8(..4) > 0).map(|mut json| {
        change(&mut json, random);
        json.to_string()
    });
    match changed.filter(|text| text.len() <= most) {
        Some(text) => {
            bytes[..text.len()].copy_from_slice(text.as_bytes());
            text.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, most),
    }
}

/// Repeats or drops an entry, or makes a number extreme.
pub fn change(json: &mut Value, random: &mut Rng) {
    match json {
        Value::Array(list) if !list.is_empty() => {
            let place = random.usize(..list.len());
            match random.u8(..8) {
                0 => list.push(list[place].clone()),
                1 => drop(list.remove(place)),
                _ => change(&mut list[place], random),
            }
        }
        Value::Object(fields) => random.choice(fields.values_mut()).into_iter().for_each(|value| change(value, random)),
        Value::Number(number) => {
            let (old, other) = (number.as_f64().unwrap_or_default(), NUMBERS[random.usize(..NUMBERS.len())]);
            let new = [other, other, -other, old * other, old + other, old * 2.0 * random.f64()][random.usize(..6)];
            *json = if new as u64 as f64 == new { (new as u64).into() } else { new.into() };
        }
        Value::Bool(flag) => *flag ^= true,
        _ => {}
    }
}
