//! A marks file is refused, or else it survives saving and gives sources that add up to the recording.
#![no_main]

use unbraid_io::MarksFile;

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    unbraid_fuzz::mutate_json(bytes, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(marks) = MarksFile::from_bytes(bytes) else { return };
    assert_eq!(MarksFile::from_bytes(&marks.to_bytes().unwrap()).unwrap(), marks);
    let recording = unbraid_fuzz::recording();
    let Ok(sources) = unbraid::paint(&recording, &marks.painting, &Default::default()) else { return };
    let left = sources.iter().fold(recording.into_samples(), |left, source| left - source.samples());
    assert!(left.iter().all(|sample| sample.abs() < 1e-3));
});
