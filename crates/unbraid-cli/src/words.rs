//! Numbers and recordings in messages.

use std::path::Path;

use unbraid::Shape;

/// Such as `1 note` or `2 notes`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Such as `3.0 s`, `2:05` or `1:02:05`.
pub fn time(seconds: f64) -> String {
    match seconds.round() as u64 {
        ..60 => format!("{seconds:.1} s"),
        whole @ ..3600 => format!("{}:{:02}", whole / 60, whole % 60),
        whole => format!("{}:{:02}:{:02}", whole / 3600, whole / 60 % 60, whole % 60),
    }
}

/// Such as `talk.wav (3.0 s, 2 channels, 48000 Hz)`.
pub fn describe(files: &[impl AsRef<Path>], shape: Shape) -> String {
    let others =
        if files.len() > 1 { format!(" and {}", counted(files.len() - 1, "other track")) } else { String::new() };
    let (first, channels) = (files[0].as_ref().display(), counted(shape.channels, "channel"));
    format!("{first}{others} ({}, {channels}, {} Hz)", time(shape.seconds()), shape.rate)
}
