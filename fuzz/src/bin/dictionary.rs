//! A dictionary is refused, or else it survives saving and extracts something finite.
#![no_main]

use serde_json::Value;
use unbraid_io::{dictionary_bytes, read_dictionary};

/// The file with one value changed in the JSON that its header holds as text.
fn with_other_facts(bytes: &[u8], random: &mut fastrand::Rng) -> Option<Vec<u8>> {
    let (length, rest) = bytes.split_first_chunk()?;
    let (header, values) = rest.split_at_checked(u64::from_le_bytes(*length) as usize)?;
    let mut header: Value = serde_json::from_slice(header).ok()?;
    let text = header.pointer_mut("/__metadata__/unbraid")?;
    let mut facts = serde_json::from_str(text.as_str()?).ok()?;
    unbraid_fuzz::change(&mut facts, random);
    *text = facts.to_string().into();
    let header = header.to_string();
    Some([&(header.len() as u64).to_le_bytes(), header.as_bytes(), values].concat())
}

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    let changed = with_other_facts(&bytes[..size], &mut fastrand::Rng::with_seed(seed.into()));
    match changed.filter(|changed| seed.is_multiple_of(4) && changed.len() <= most) {
        Some(changed) => {
            bytes[..changed.len()].copy_from_slice(&changed);
            changed.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(bytes, size, most),
    }
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |bytes: &[u8]| std::fs::write(&file, bytes).map(|()| read_dictionary(file.path())).unwrap();
    let Ok(dictionary) = read(bytes) else { return };
    assert_eq!(read(&dictionary_bytes(&dictionary)).unwrap().bases().dim(), dictionary.bases().dim());
    let found = unbraid::extract(&unbraid_fuzz::recording(), &[dictionary], &Default::default(), &Default::default());
    assert!(!matches!(found, Err(unbraid::Error::NotFinite { .. })));
});
