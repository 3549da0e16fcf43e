use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use axum::http::Uri;

use crate::service::ServiceArgs;
use crate::web::{self, Access, Site};
use crate::{Globals, Outcome, output};

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kglm serve --graph nodes.tsv --graph edges.tsv --feedback feedback.csv")]
pub struct Args {
    /// The port to listen on; 0 takes any free one
    #[arg(long, value_name = "N", default_value_t = 7474)]
    port: u16,
    /// The address to listen on; 0.0.0.0 lets other computers in
    #[arg(long, default_value = "127.0.0.1")]
    host: String,
    /// The address at which a proxy offers the server, such as https://example.org/kglm/
    #[arg(long, value_name = "URL")]
    public_url: Option<Uri>,
    /// A bearer token that every request must have; other users can see a flag, so prefer the variable
    #[arg(long, env = "KGLM_TOKEN", hide_env_values = true)]
    token: Option<String>,
    /// Keep users' verdicts and declined questions in this .csv; the rows that you approve become examples
    #[arg(long, value_name = "FILE")]
    feedback: Option<PathBuf>,
    /// The IRI by which TEXT2SPARQL clients name the graph; may be repeated
    #[arg(long, value_name = "IRI", default_value = "urn:kglm:default")]
    dataset: Vec<String>,
    #[command(flatten)]
    service: ServiceArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<Outcome> {
    let service = Arc::new(args.service.load(args.feedback, globals)?);
    let listener = std::net::TcpListener::bind((args.host.as_str(), args.port));
    let listener =
        listener.with_context(|| format!("can't listen on {}:{}; choose another --port", args.host, args.port))?;
    let (address, time_limit) = (listener.local_addr()?, service.time_limit());
    let access = Access::new(args.host, address.ip().is_loopback(), args.public_url, args.token)?;
    if !address.ip().is_loopback() && !access.has_token() {
        output::warn("anybody who can reach this computer can use the server; KGLM_TOKEN limits that");
    }
    let router = web::router(Site { service, access, datasets: args.dataset });
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    runtime.block_on(async {
        let (finish, give_up) = (stop_signal()?, stop_signal()?);
        let server = axum::serve(tokio::net::TcpListener::from_std(listener)?, router).with_graceful_shutdown(finish);
        output::note(format!("Serving at http://{address}/ until Ctrl-C."));
        // By then every request has had its time, and what is left is a client that never finishes.
        let too_long = async {
            give_up.await;
            tokio::time::sleep(time_limit.saturating_mul(2)).await;
        };
        tokio::select! { served = server => served, () = too_long => Ok(()) }
    })?;
    runtime.shutdown_background();
    Ok(Outcome::Done)
}

#[cfg(unix)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    Ok(async move {
        tokio::select! { _ = terminate.recv() => {}, _ = interrupt.recv() => {} }
    })
}

#[cfg(windows)]
fn stop_signal() -> std::io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
