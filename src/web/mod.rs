//! The operator's console. It has its own threads and reads the store like any other command, so
//! pages and the scheduler never hold each other up.

mod actions;
mod api;
mod authentication;
mod console;
mod fields;
mod links;
mod log;
mod pages;
mod proposal;
mod reply;
mod rows;
mod timeline;

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use axum::http::header::CONTENT_TYPE;
use axum::routing::{MethodRouter, get};
use axum::{Router, middleware};

pub use authentication::{Authentication, random_word};
use reply::{action, document, page};

use self::console::Console;
use crate::platform::resources::STACK;
use crate::report::Commands;

const STYLE: &str = include_str!("assets/console.css");
/// Each request at work has a database open, and the steps need descriptors too.
const WORKERS: usize = 6;

fn asset(kind: &'static str, text: &'static str) -> MethodRouter<Arc<Console>> {
    get(move || async move { ([(CONTENT_TYPE, kind)], text) })
}

fn routes() -> Router<Arc<Console>> {
    Router::new()
        .route("/", page(pages::incidents))
        .route("/runs", page(pages::runs))
        .route("/runs/{run}", page(pages::run))
        .route("/runs/{run}/step", page(pages::step))
        .route("/runs/{run}/log", page(log::download))
        .route("/runs/{run}/signal", action(actions::signal))
        .route("/runs/{run}/cancel", page(pages::cancel).merge(action(actions::cancel)))
        .route("/retry", page(pages::plan).merge(action(actions::retry)))
        .route("/api/incidents", document(api::incidents))
        .route("/api/runs", document(api::runs))
        .route("/api/runs/{run}", document(api::run))
        .route("/api/runs/{run}/plan", document(api::plan))
        .route("/console.css", asset("text/css; charset=utf-8", STYLE))
        .route("/console.js", asset("text/javascript", include_str!("assets/console.js")))
        .route("/icon.svg", asset("image/svg+xml", include_str!("assets/icon.svg")))
        .fallback(page(|_| Err(reply::missing("there is no such page"))))
}

/// Serves until the process ends.
pub fn serve(
    listener: TcpListener,
    authentication: Authentication,
    state_dir: &Path,
    commands: Commands,
) -> Result<()> {
    let app = routes()
        .with_state(Arc::new(Console { state_dir: state_dir.into(), commands }))
        .layer(middleware::from_fn_with_state(Arc::new(authentication), authentication::guard));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .max_blocking_threads(WORKERS)
        .thread_stack_size(STACK)
        // A restart draws idempotency keys, and each thread has its own generator.
        .on_thread_start(|| getrandom::u64().into_iter().for_each(fastrand::seed))
        .build()?;
    listener.set_nonblocking(true)?;
    std::thread::Builder::new().name("console".into()).spawn(move || {
        runtime.block_on(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, app).await
        })
    })?;
    Ok(())
}
