//! BSS Eval and SI-SDR.

use unbraid::ndarray::{Array2, Array3, array};
use unbraid::{Audio, Context, Error, Score, Signal, score};

use crate::scenes::Noise;

fn signals(array: &Array3<f32>) -> Vec<Audio> {
    array.outer_iter().map(|samples| Audio::new(samples.to_owned(), 16_000).unwrap()).collect()
}

/// As in `bench/references.py`.
fn case(channels: usize) -> (Array3<f32>, Array3<f32>) {
    let shape = (3, channels, 6000);
    let rolled = |array: &Array3<f32>, sources: usize, delay: usize| {
        Array3::from_shape_fn(shape, |(j, c, n)| array[((j + sources) % 3, c, (n + 6000 - delay) % 6000)])
    };
    let white = Noise(5).array(shape);
    let truth = rolled(&white, 0, 1) + white;
    let estimates = rolled(&truth, 1, 0) + rolled(&truth, 1, 9) / 4.0 + &truth / 8.0 + Noise(6).array(shape) / 16.0;
    (truth, estimates)
}

pub fn beside(mix: &Audio) -> unbraid::ScoreOptions<'_> {
    let mut options = unbraid::ScoreOptions::default();
    options.mix = Some(mix);
    options
}

#[test]
fn figures_and_pairing_equal_mir_eval() {
    for channels in [1, 2] {
        let (truth, estimates) = case(channels);
        let scores = score(&signals(&truth), &signals(&estimates), &Default::default(), &Context::default()).unwrap();
        for (name, wanted) in crate::peers()[format!("score {channels}")].as_object().unwrap() {
            for (source, score) in scores.iter().enumerate() {
                let Score { sdr, sir, sar, isr, .. } = *score;
                let figures =
                    [("sdr", sdr), ("sir", sir), ("sar", sar), ("isr", isr), ("estimate", score.estimate as f64)];
                let found = figures.iter().find(|(key, _)| key == name).unwrap().1;
                assert!((found - wanted[source].as_f64().unwrap()).abs() < 1e-5, "{name}: {found} for {wanted}");
            }
        }
    }
}

#[test]
fn si_sdr_and_improvement_follow_their_definitions() {
    let (truth, estimates) = case(1);
    let mix = Audio::new(truth.sum_axis(unbraid::ndarray::Axis(0)), 16_000).unwrap();
    let (truth, estimates) = (signals(&truth), signals(&estimates));
    let si_sdr = |truth: &Audio, estimate: &Audio| {
        let [s, e] = [truth, estimate].map(|audio| audio.samples().row(0).mapv(f64::from));
        let target = &s * (s.dot(&e) / s.dot(&s));
        10.0 * (target.pow2().sum() / (&e - &target).pow2().sum()).log10()
    };
    let before =
        score(&truth, &[mix.clone(), mix.clone(), mix.clone()], &Default::default(), &Context::default()).unwrap();
    for (source, found) in score(&truth, &estimates, &beside(&mix), &Context::default()).unwrap().iter().enumerate() {
        let (wanted, gain) = (si_sdr(&truth[source], &estimates[found.estimate]), found.improvement.unwrap());
        assert!((found.si_sdr - wanted).abs() < 1e-9);
        assert!((gain.si_sdr - (wanted - si_sdr(&truth[source], &mix))).abs() < 1e-9);
        assert!((gain.sdr - (found.sdr - before[source].sdr)).abs() < 1e-9);
        assert!((gain.sir - (found.sir - before[source].sir)).abs() < 1e-9);
    }
}

#[test]
fn panned_sources_score_like_their_mono_forms() {
    // Their Gram matrix is singular, and one channel of the last source is silent.
    let (truth, estimates) = case(1);
    let pans = array![[1.0, 0.5], [0.25, 1.0], [1.0, 0.0]];
    let panned = Array3::from_shape_fn((3, 2, 6000), |(j, c, n)| pans[(j, c)] * truth[(j, 0, n)]);
    let doubled = estimates.broadcast((3, 2, 6000)).unwrap().to_owned();
    let stereo = score(&signals(&panned), &signals(&doubled), &Default::default(), &Context::default()).unwrap();
    for (stereo, mono) in stereo
        .iter()
        .zip(score(&signals(&truth), &signals(&estimates), &Default::default(), &Context::default()).unwrap())
    {
        assert!((stereo.sir - mono.sir).abs() < 1e-4 && (stereo.sar - mono.sar).abs() < 1e-4, "{stereo:?} {mono:?}");
    }
}

#[test]
fn perfect_short_and_spare_estimates_give_no_nan() {
    for length in [1, 100, 6000] {
        let all = signals(&(Noise(1).array((3, 1, length)) + 0.01));
        for score in score(&all[1..], &all, &beside(&all[0]), &Context::default()).unwrap() {
            assert!(score.sdr > 80.0 && score.si_sdr > 80.0, "{length}: {score:?}");
            let gain = score.improvement.unwrap();
            assert!(![score.sir, score.sar, score.isr, gain.sdr, gain.sir, gain.si_sdr].iter().any(|x| x.is_nan()));
        }
    }
}

#[test]
fn unlike_and_silent_signals_are_named() {
    let good = signals(&case(1).0);
    let error = |odd: Array2<f32>, rate| {
        let estimates = [good[0].clone(), Audio::new(odd, rate).unwrap(), good[2].clone()];
        score(&good, &estimates, &Default::default(), &Context::default()).unwrap_err()
    };
    assert_eq!(error(Array2::zeros((1, 6000)), 16_000), Error::SilentSignal(Signal::Estimate(1)));
    assert_eq!(
        error(Array2::ones((1, 5999)), 16_000).to_string(),
        "estimate 2 has 5999 samples, but true source 1 has 6000"
    );
    assert!(error(Array2::ones((1, 6000)), 8000).to_string().contains("8000 samples per second"));
    let too_few = score(&good, &good[..2], &Default::default(), &Context::default());
    assert_eq!(too_few, Err(Error::TooFewEstimates { sources: 3, estimates: 2 }));
}
