//! The requests. `web/api.js` is their other end.

use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use http_body_util::{BodyExt, Limited};
use serde::Deserialize;
use unbraid_io::Problem;

use crate::assets;
use crate::edits::Edit;
use crate::export::Export;
use crate::guard::{self, Guard};
use crate::picture::View;
use crate::session::Session;
use crate::studio::Studio;

/// The most bytes of a request, and of a dropped file.
const LARGEST_REQUEST: usize = 1 << 20;
const LARGEST_FILE: usize = u32::MAX as usize;
/// A page that waits for news gets an answer after this long in any case.
const PATIENCE: Duration = Duration::from_secs(20);

type Shared = State<Arc<Studio>>;

pub fn router(studio: Arc<Studio>, guard: Arc<Guard>) -> Router {
    let at = |path: &str| format!("/{}/{path}", guard.token);
    Router::new()
        .route(&at(""), get(|| asset(Path("index.html".to_owned()))))
        .route(&at("{name}"), get(asset))
        .route(&at("api/state"), get(state))
        .route(&at("api/example"), post(example))
        .route(&at("api/open"), post(open))
        .route(&at("api/{session}/edit"), post(edit))
        .route(&at("api/{session}/export"), post(export))
        .route(&at("api/{session}/picture"), get(picture))
        .route(&at("api/{session}/sound"), get(sound))
        .route(&at("api/{session}/peaks"), get(peaks))
        .route(&at("api/{session}/marks"), get(marks))
        .layer(DefaultBodyLimit::max(LARGEST_REQUEST))
        .layer(middleware::from_fn_with_state(guard, guard::check))
        .with_state(studio)
}

/// Does work off the thread that answers. A failure becomes its message, with 409 if a file is in the way.
async fn answer<T: IntoResponse + Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> Response {
    match tokio::task::spawn_blocking(work).await.context("the editor failed").flatten() {
        Ok(answer) => answer.into_response(),
        Err(error) => {
            let exists = matches!(error.downcast_ref(), Some(unbraid_io::Error { problem: Problem::Exists, .. }));
            (if exists { StatusCode::CONFLICT } else { StatusCode::BAD_REQUEST }, format!("{error:#}")).into_response()
        }
    }
}

/// The same, for a request that is meant for one recording.
async fn answer_for<T: IntoResponse + Send + 'static>(
    State(studio): Shared,
    Path(id): Path<u64>,
    work: impl FnOnce(&Studio, &Session) -> anyhow::Result<T> + Send + 'static,
) -> Response {
    match studio.session().ok().filter(|session| session.id == id) {
        Some(session) => answer(move || work(&studio, &session)).await,
        None => (StatusCode::GONE, "another recording has been opened").into_response(),
    }
}

async fn asset(Path(name): Path<String>) -> Result<impl IntoResponse, StatusCode> {
    assets::find(&name).map(|(kind, text)| ([(header::CONTENT_TYPE, kind)], text)).ok_or(StatusCode::NOT_FOUND)
}

#[derive(Deserialize)]
struct Known {
    version: Option<u64>,
}

/// Waits until there is a newer state than the known one.
async fn state(State(studio): Shared, Query(known): Query<Known>) -> Response {
    let mut news = studio.bell.0.subscribe();
    let _ = tokio::time::timeout(PATIENCE, news.wait_for(|version| Some(*version) > known.version)).await;
    answer(move || Ok(Json(studio.json()))).await
}

async fn example(State(studio): Shared) -> Response {
    answer(move || studio.open_example().map(|()| Json(studio.json()))).await
}

#[derive(Deserialize)]
struct Dropped {
    name: String,
}

async fn open(State(studio): Shared, Query(dropped): Query<Dropped>, body: Body) -> Response {
    let received = async {
        let (mut file, mut body) = (tempfile::NamedTempFile::new()?, Limited::new(body, LARGEST_FILE));
        while let Some(frame) = body.frame().await {
            let frame =
                frame.ok().context("it did not arrive whole, or exceeds 4 GiB; open it with `unbraid edit FILE`")?;
            frame.data_ref().iter().try_for_each(|bytes| file.write_all(bytes))?;
        }
        anyhow::Ok(file)
    };
    let file = received.await.context("cannot take the file");
    answer(move || studio.open_dropped(&dropped.name, &file?).map(|()| Json(studio.json()))).await
}

async fn edit(studio: Shared, id: Path<u64>, Json(edit): Json<Edit>) -> Response {
    answer_for(studio, id, move |studio, session| {
        let done = session.edit(&edit);
        studio.bell.ring();
        done.map(|()| Json(studio.json()))
    })
    .await
}

async fn export(studio: Shared, id: Path<u64>, Json(export): Json<Export>) -> Response {
    answer_for(studio, id, move |studio, session| export.run(session, &studio.context).map(Json)).await
}

async fn picture(studio: Shared, id: Path<u64>, Query(view): Query<View>) -> Response {
    answer_for(studio, id, move |_, session| view.draw(session)).await
}

#[derive(Deserialize)]
struct Stretch {
    from: usize,
    to: usize,
    /// With commas between them.
    gains: String,
}

/// One channel after the other, as little-endian 32-bit floats.
async fn sound(studio: Shared, id: Path<u64>, Query(stretch): Query<Stretch>) -> Response {
    answer_for(studio, id, move |_, session| {
        let gains = stretch.gains.split_terminator(',').map(str::parse).collect::<Result<_, _>>()?;
        Ok(Vec::from_iter(session.sound(stretch.from..stretch.to, gains)?.iter().map(|sample| sample.to_le_bytes()))
            .into_flattened())
    })
    .await
}

async fn peaks(studio: Shared, id: Path<u64>) -> Response {
    answer_for(studio, id, |_, session| session.peaks().map(Json)).await
}

async fn marks(studio: Shared, id: Path<u64>) -> Response {
    answer_for(studio, id, |_, session| Ok(session.marks().to_bytes()?)).await
}
