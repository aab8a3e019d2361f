//! Tests of the engine through its public interface, on data that they make themselves.

mod catalogue;
mod covariances;
mod debleed;
mod extract;
mod family;
mod guidance;
mod layers;
mod linear;
mod literal;
mod long;
mod methods;
mod music;
mod nmf;
mod notes;
mod paint;
mod painted_mics;
mod scenes;
mod score;
mod separate;
mod shapes;
mod stft;
mod stream;

/// What `bench/references.py` recorded from ssspy, mir_eval and scikit-learn.
fn peers() -> serde_json::Value {
    serde_json::from_str(include_str!("../peers.json")).unwrap()
}
