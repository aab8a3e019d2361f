//! The page's files, built into the program.

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../web/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files![
    "index.html" "editor.css" "icon.svg" "icons.svg"
    "api.js" "axes.js" "dom.js" "export.js" "gestures.js" "lanes.js" "main.js" "overview.js" "player.js" "shortcuts.js"
    "sources.js" "store.js" "toolbar.js" "tools.js" "transport.js" "view.js" "welcome.js"
];

/// A recording to try the editor on, and its name.
pub const EXAMPLE: (&str, &[u8]) = ("example.flac", include_bytes!("../../../examples/interview.flac"));

/// A file's media type and text.
pub fn find(name: &str) -> Option<(&'static str, &'static str)> {
    let kind = match name.rsplit_once('.')?.1 {
        "html" => "text/html; charset=utf-8",
        "css" => "text/css; charset=utf-8",
        "svg" => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    FILES.iter().find(|(own, _)| *own == name).map(|(_, text)| (kind, *text))
}
