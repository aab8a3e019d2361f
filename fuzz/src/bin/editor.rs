//! An editor of this process answers every request, and its marks file stays readable.
//!
//! An input is a list of `[path, fields]`, of which the fields become the query or the body.
#![no_main]

use std::assert_matches;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::LazyLock;

use serde_json::{Value, json};
use tempfile::TempDir;
use unbraid_editor::Editor;
use unbraid_io::{Format, MarksFile, Outputs};

/// Its folder and its address.
static EDITOR: LazyLock<(TempDir, String)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let mut outputs = Outputs::new(folder.path(), false, &[]).unwrap();
    let file = outputs.add_audio("take.wav", &unbraid_fuzz::recording(), Format::Float).unwrap();
    outputs.finish().unwrap();
    let editor = Editor::bind(0, folder.path(), Default::default()).unwrap();
    editor.open(&file, None).unwrap();
    let address = editor.address();
    std::thread::spawn(|| editor.serve());
    (folder, address)
});

fn ask(path: &str, fields: &Value) {
    let (host, token) = EDITOR.1.trim_start_matches("http://").split_once('/').unwrap();
    let (verb, query, body) = match fields.as_object().filter(|_| !["edit", "export"].contains(&path)) {
        Some(fields) => {
            let pair = |(name, value): (&String, &Value)| format!("{name}={value}").replace('"', "").replace('+', "");
            ("GET", Vec::from_iter(fields.iter().map(pair)).join("&"), String::new())
        }
        None => ("POST", String::new(), fields.to_string()),
    };
    let headers = format!("Host: {host}\r\nConnection: close\r\nContent-Type: application/json");
    let start = format!("{verb} /{token}api/1/{path}?{query} HTTP/1.1");
    let (mut stream, mut answer) = (TcpStream::connect(host).unwrap(), Vec::new());
    // The server may answer a bad start and close before it has read the rest.
    let _ =
        stream.write_all(format!("{start}\r\n{headers}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes());
    let _ = stream.read_to_end(&mut answer);
    assert_matches!(answer.get(9), Some(b'2' | b'4'), "{}", String::from_utf8_lossy(&answer));
}

libfuzzer_sys::fuzz_mutator!(|bytes: &mut [u8], size: usize, most: usize, seed: u32| {
    unbraid_fuzz::mutate_json(bytes, size, most, seed)
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(requests) = serde_json::from_slice::<Vec<(String, Value)>>(bytes) else { return };
    ask("edit", &json!("clear"));
    ask("edit", &json!({"settings": {"method": "auto", "window": null, "strength": 1}}));
    requests.iter().filter(|(path, _)| path.chars().all(char::is_alphabetic)).for_each(|(path, own)| ask(path, own));
    let saved = MarksFile::beside(&EDITOR.0.path().join("take.wav"));
    assert!(!saved.exists() || MarksFile::read(&saved).is_ok());
});
