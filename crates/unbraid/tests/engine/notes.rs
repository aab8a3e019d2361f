//! Finding notes, on synthetic instruments.

use std::assert_matches;

use unbraid::matrix::IcaRule;
use unbraid::ndarray::{Array2, array};
use unbraid::{Audio, Context, Error, Known, Note, NoteMethod, NoteOptions, Transcription};

use crate::catalogue::with;
use crate::long::Watched;
use crate::music::{BRIGHT, HOLLOW, REEDY, SOFT, audio, line, play, tune};
use crate::scenes::{Noise, error_db};

const RATE: u32 = 8000;
const METHODS: [NoteMethod; 5] = [
    NoteMethod::Nmf,
    NoteMethod::PlainNmf,
    NoteMethod::Pca,
    NoteMethod::Ica(IcaRule::FastSkew),
    NoteMethod::Ica(IcaRule::Jade),
];

fn try_find(audio: &Audio, method: NoteMethod, known: Option<Known>) -> unbraid::Result<Transcription> {
    let mut options = NoteOptions::default();
    (options.method, options.known) = (method, known);
    unbraid::notes(audio, &options, &Context::default())
}

fn find(samples: &Array2<f32>, rate: u32) -> Transcription {
    try_find(&audio(samples, rate), NoteMethod::Nmf, None).unwrap()
}

/// The F-measure, for the right pitch and an onset within 60 ms.
fn agreement(found: &[Note], truth: &[Note]) -> f64 {
    let hit = |wanted: &&Note| {
        found.iter().any(|note| note.pitch == wanted.pitch && (note.onset - wanted.onset).abs() < 0.06)
    };
    2.0 * truth.iter().filter(hit).count() as f64 / (found.len() + truth.len()) as f64
}

#[test]
fn a_melody_is_found_with_its_repeats_lengths_and_loudness_at_any_rate() {
    let mut truth = line([36, 48, 60, 60, 60, 72, 84, 67], 0.4);
    truth[7].velocity = 50;
    for rate in [8000, 44_100] {
        let found = find(&array![[0.0], [1e-12]].dot(&play(&truth, REEDY, 3.5, rate)), rate).notes;
        assert_eq!(agreement(&found, &truth), 1.0, "{found:?}");
        assert!(found.iter().zip(&truth).all(|(note, wanted)| (note.offset - wanted.offset).abs() < 0.08), "{found:?}");
        assert!((0.4..0.6).contains(&(f64::from(found[7].velocity) / f64::from(found[2].velocity))), "{found:?}");
    }
}

#[test]
fn two_voices_are_found_across_blocks_on_any_number_of_threads() {
    let (high, low) = (tune(1, 67, 0.35, 28.0), tune(2, 48, 0.6, 28.0));
    let mix = play(&high, SOFT, 28.0, RATE) + play(&low, HOLLOW, 28.0, RATE);
    let found = find(&mix, RATE);
    assert!(agreement(&found.notes, &[high, low].concat()) > 0.93);
    let context = Context::default().with_threads(3.try_into().unwrap()).unwrap();
    assert_eq!(unbraid::notes(&audio(&mix, RATE), &NoteOptions::default(), &context).unwrap(), found);
}

#[test]
fn a_long_recording_is_read_in_sections_and_no_note_is_lost_or_doubled_between_them() {
    let mut truth = tune(3, 62, 0.4, 130.0);
    truth.retain(|note| !(10.0..30.0).contains(&note.onset));
    let held = Note { onset: 38.0, offset: 52.0, pitch: 45, velocity: 100 };
    truth.push(held);
    let input = Watched::new(audio(&play(&truth, REEDY, 130.0, RATE), RATE));
    for known in [None, Some(Known::Score(&truth[100..]))] {
        let found =
            unbraid::notes(&input, &with!(NoteOptions::default(), known = known), &Context::default()).unwrap().notes;
        assert!(agreement(&found, &truth) > 0.95, "{}", agreement(&found, &truth));
        let low: Vec<_> = found.iter().filter(|note| note.pitch == held.pitch).collect();
        assert!(low.len() == 1 && (low[0].offset - held.offset).abs() < 0.2, "{low:?}");
    }
    assert!(input.longest_read() <= 60.0);
}

#[test]
fn a_strong_second_partial_is_no_note() {
    let truth = line([72, 69, 74, 71], 0.4);
    assert_eq!(agreement(&find(&play(&truth, BRIGHT, 2.0, RATE), RATE).notes, &truth), 1.0);
}

#[test]
fn another_tuning_is_measured_and_allowed_for() {
    let truth = tune(3, 57, 0.4, 4.0);
    // Played back 40 cents flat.
    let found = find(&play(&truth, HOLLOW, 4.0, RATE), 7817);
    assert!((found.tuning + 40.0).abs() < 3.0);
    assert!(found.notes.iter().map(|note| note.pitch).eq(truth.iter().map(|note| note.pitch)));
}

#[test]
fn noise_and_rumble_have_no_notes() {
    let (hiss, mut sum) = (Noise(1).array((1, 40_000)), 0.0);
    let rumble = hiss.mapv(|x| {
        sum = 0.99 * sum + x;
        sum
    });
    assert_eq!((find(&hiss, RATE).notes, find(&rumble, RATE).notes), (vec![], vec![]));
}

#[test]
fn every_method_finds_a_melody_blindly_and_from_known_notes() {
    let truth = line([60, 64, 67, 62, 65, 60, 69, 64, 62, 67, 69, 65], 0.4);
    let (tune, scale) =
        (audio(&play(&truth, SOFT, 6.5, RATE), RATE), audio(&play(&line(58..72, 0.3), SOFT, 4.5, 12_000), 12_000));
    for method in METHODS {
        let blind = agreement(&try_find(&tune, method, None).unwrap().notes, &truth);
        // Principal components are mixtures of notes.
        assert!(blind > if method == NoteMethod::Pca { 0.3 } else { 0.9 }, "{method:?}: {blind}");
        for known in [Known::Scale(&scale), Known::Score(&truth[..7])] {
            match try_find(&tune, method, Some(known)) {
                Ok(found) => assert_eq!(agreement(&found.notes, &truth), 1.0, "{method:?}"),
                Err(error) => assert_matches!((method, error), (NoteMethod::Ica(_), Error::Settings(_))),
            }
        }
    }
}

#[test]
fn a_known_sound_settles_the_octave() {
    let (truth, hidden) = (line([50, 55, 53, 57], 0.5), [0.02, 1.0, 0.02, 0.5, 0.02, 0.3]);
    let tune = audio(&play(&truth, hidden, 2.3, RATE), RATE);
    let score = |known| agreement(&try_find(&tune, NoteMethod::Nmf, known).unwrap().notes, &truth);
    assert!(score(Some(Known::Score(&truth))) > score(None) + 0.3);
}

#[test]
fn stems_hold_each_pitch_and_add_up() {
    let parts = [line([57, 0, 57], 0.6), line([0, 62, 62, 62], 0.45)].map(|mut notes| {
        notes.retain(|note| note.pitch > 0);
        array![[1.0], [0.5]].dot(&play(&notes, REEDY, 2.2, RATE))
    });
    let mix = &parts[0] + &parts[1];
    let stems = unbraid::stems(&audio(&mix, RATE), &find(&mix, RATE).notes, &Context::default()).unwrap();
    let (pitches, sounds): (Vec<_>, Vec<_>) =
        stems.into_iter().map(|stem| (stem.pitch, stem.audio.into_samples())).unzip();
    assert_eq!(pitches, [Some(57), Some(62), None]);
    assert!(error_db(&sounds[0], &parts[0]) < -10.0 && error_db(&sounds[1], &parts[1]) < -10.0);
    assert!(error_db(&(&sounds[0] + &sounds[1] + &sounds[2]), &mix) < -120.0);
}

#[test]
fn a_late_note_reaches_its_stem_when_the_window_is_no_multiple_of_eight() {
    let (notes, rate) = ([Note { onset: 100.0, offset: 100.5, pitch: 60, velocity: 100 }], 7000);
    let sound = play(&notes, REEDY, 101.0, rate);
    let stem = unbraid::stems(&audio(&sound, rate), &notes, &Context::default()).unwrap().remove(0);
    let error = error_db(&stem.audio.into_samples(), &sound);
    assert!(error < -15.0, "{error}");
}

#[test]
fn awkward_recordings_give_notes_within_their_time_or_a_cause() {
    let click = Array2::from_shape_fn((1, 3000), |(_, n)| f32::from(n == 2999));
    let late = play(&[Note { onset: 14.0, offset: 15.0, pitch: 60, velocity: 90 }], SOFT, 14.3, RATE)
        .mapv(|x| (x * 100.0).round());
    for (samples, rate) in [(array![[1.0, -1.0]], 96_000), (click, 1000), (late, RATE)] {
        let sound = audio(&samples, rate);
        for method in METHODS {
            match try_find(&sound, method, None) {
                Ok(found) => {
                    assert!(found.notes.iter().all(|note| note.onset < note.offset && note.offset <= sound.seconds()));
                    let stems = unbraid::stems(&sound, &found.notes, &Context::default()).unwrap();
                    assert!(stems.iter().all(|stem| stem.audio.len() == sound.len()));
                }
                Err(error) => assert_matches!(error, Error::TooManyComponents { .. }, "{error}"),
            }
        }
    }
    let (sound, silence) =
        (audio(&play(&line([60], 1.0), SOFT, 1.0, RATE), RATE), audio(&Array2::zeros((1, 99)), RATE));
    assert_eq!(try_find(&silence, NoteMethod::Nmf, None), Err(Error::Silent));
    assert_eq!(try_find(&sound, NoteMethod::Nmf, Some(Known::Scale(&silence))), Err(Error::SilentSample));
    let beyond = [Note { onset: 5.0, offset: f64::INFINITY, pitch: 60, velocity: 1 }];
    assert_eq!(try_find(&sound, NoteMethod::Pca, Some(Known::Score(&beyond))), Err(Error::NoKnownNotes("the score")));
}
