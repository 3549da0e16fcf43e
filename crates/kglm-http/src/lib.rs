//! Requests to the servers that a user names: time limits, retries, credentials and resumable downloads.

mod client;
mod download;
mod error;

use std::sync::Arc;
use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};

pub use client::{Client, Reply, Request};
pub use download::download;
pub use error::{Error, Problem};
pub use ureq;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// Long, because a mirror may fetch a whole file before it sends the first byte.
const STALL_TIMEOUT: Duration = Duration::from_secs(300);

pub fn is_url(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| ["http", "https"].iter().any(|web| scheme.eq_ignore_ascii_case(web)))
}

/// An agent that says who it is, with `KGLM_CONTACT` if that is set, as public services ask.
pub fn agent() -> ureq::Agent {
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but builds in seconds")]
    let tls = TlsConfig::builder()
        .root_certs(RootCerts::PlatformVerifier)
        .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
    let contact = setting("KGLM_CONTACT").unwrap_or_else(|| "a knowledge graph client; no contact given".to_owned());
    ureq::Agent::config_builder()
        .tls_config(tls.build())
        .user_agent(format!("kglm/{} ({contact})", env!("CARGO_PKG_VERSION")))
        .timeout_resolve(Some(CONNECT_TIMEOUT))
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_per_read(Some(STALL_TIMEOUT))
        // Large files come from another host, which must not see a token.
        .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
        .build()
        .new_agent()
}

/// A variable of the environment, unless it is empty.
pub fn setting(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}
