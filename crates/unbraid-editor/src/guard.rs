//! Keeps out everyone but the user's own page.
//!
//! Every path begins with a token that is drawn for each run. The Host header defeats DNS rebinding, and the Origin header
//! a page elsewhere that has learnt the token.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use axum::extract::{Request, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};

const HEADERS: [(&str, &str); 5] = [
    ("cache-control", "no-store"),
    ("content-security-policy", "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

pub struct Guard {
    port: u16,
    pub token: String,
    invitation: String,
    was_invited: AtomicBool,
}

impl Guard {
    pub fn new(port: u16) -> anyhow::Result<Self> {
        let secret = || anyhow::Ok(format!("{:016x}{:016x}", getrandom::u64()?, getrandom::u64()?));
        Ok(Self { port, token: secret()?, invitation: secret()?, was_invited: AtomicBool::new(false) })
    }

    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    pub fn invitation(&self) -> String {
        format!("http://127.0.0.1:{}/{}", self.port, self.invitation)
    }

    /// The port may differ from the server's own, as it does through a tunnel.
    fn admits(request: &Request) -> bool {
        let text = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
        let host = text(header::HOST).unwrap_or_default();
        let name = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(host, |(name, _)| name);
        matches!(name, "127.0.0.1" | "localhost")
            && text(header::ORIGIN).is_none_or(|origin| origin == format!("http://{host}"))
    }
}

/// Takes as long wherever the first difference lies.
fn are_equal(a: &str, b: &str) -> bool {
    a.len() == b.len() && a.bytes().zip(b.bytes()).fold(0, |differences, (a, b)| differences | (a ^ b)) == 0
}

pub async fn check(State(guard): State<Arc<Guard>>, request: Request, next: Next) -> Response {
    let (path, page) = (request.uri().path(), || Redirect::to(&format!("/{}/", guard.token)).into_response());
    let (first, rest) =
        path.get(1..).map_or(("", None), |path| path.split_once('/').map_or((path, None), |(a, b)| (a, Some(b))));
    let mut response = if !Guard::admits(&request) {
        (StatusCode::FORBIDDEN, "This editor answers only its own page, at 127.0.0.1 or localhost.").into_response()
    } else if are_equal(first, &guard.token) {
        if rest.is_some() { next.run(request).await } else { page() }
    } else if are_equal(first, &guard.invitation) && !guard.was_invited.swap(true, Relaxed) {
        page()
    } else {
        (StatusCode::FORBIDDEN, "Open the whole address that `unbraid edit` printed. It changes with every run.")
            .into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
