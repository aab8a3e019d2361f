//! Tests of the engine through its public interface, on data that they make themselves.

mod literal;
mod methods;
mod scenes;
mod score;
mod separate;
mod stft;

/// What `bench/references.py` recorded from ssspy and mir_eval.
fn peers() -> serde_json::Value {
    serde_json::from_str(include_str!("../peers.json")).unwrap()
}
