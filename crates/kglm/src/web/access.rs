//! Who may use the server.

use std::net::IpAddr;

use anyhow::ensure;
use axum::extract::Request;
use axum::http::uri::{Authority, Uri};
use axum::http::{HeaderMap, HeaderValue, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use sha2::{Digest, Sha256};

use super::Shared;
use crate::service::Failure;

const HEADERS: [(header::HeaderName, &str); 4] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; img-src data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::CACHE_CONTROL, "no-cache"),
];

pub struct Access {
    /// The address or name that it listens on.
    host: String,
    is_loopback: bool,
    public: Option<Uri>,
    token: Option<String>,
}

impl Access {
    pub fn new(host: String, is_loopback: bool, public: Option<Uri>, token: Option<String>) -> anyhow::Result<Self> {
        let is_plain = |url: &Uri| url.path().chars().all(|c| c.is_ascii_alphanumeric() || "/-_.~".contains(c));
        let is_usable = |url: &Uri| url.scheme().is_some() && url.query().is_none() && is_plain(url);
        ensure!(
            public.as_ref().is_none_or(is_usable),
            "--public-url must be an address such as https://example.org/kglm/"
        );
        ensure!(
            token.as_ref().is_none_or(|token| !token.trim().is_empty()),
            "the token is empty; give one, or leave it unset"
        );
        Ok(Self { host, is_loopback, public, token })
    }

    /// The path that a proxy serves it under, with no slash at its end.
    pub fn path(&self) -> &str {
        self.public.as_ref().map_or("", |url| url.path().trim_end_matches('/'))
    }

    pub fn has_token(&self) -> bool {
        self.token.is_some()
    }

    pub fn check_token(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let given = text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
        let given = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map_or("", |(_, token)| token);
        // Hashes are compared, so that the time taken says nothing of the token.
        let is_right =
            self.token.as_ref().is_none_or(|token| Sha256::digest(token.trim()) == Sha256::digest(given.trim()));
        is_right
            .then_some(())
            .ok_or_else(|| Failure::new(401, "this server needs its token, as Authorization: Bearer TOKEN"))
    }

    /// Another site's name may point here (DNS rebinding), and its pages may send requests here.
    fn check_origin(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let host = text(headers, header::HOST).and_then(|host| host.parse::<Authority>().ok());
        let public = self.public.as_ref().and_then(Uri::authority);
        let is_own = |host: &Authority| match host.host().trim_matches(['[', ']']).parse::<IpAddr>() {
            _ if public.is_some_and(|public| public.host().eq_ignore_ascii_case(host.host())) => true,
            Ok(address) => address.is_loopback() || !self.is_loopback,
            Err(_) => ["localhost", &self.host].iter().any(|name| name.eq_ignore_ascii_case(host.host())),
        };
        let is_same = |origin: &HeaderValue| {
            let origin = Uri::try_from(origin.as_bytes()).ok().filter(|origin| origin.scheme().is_some());
            origin.is_some_and(|origin| {
                [host.as_ref(), public].into_iter().flatten().any(|own| origin.authority() == Some(own))
            })
        };
        if !host.as_ref().is_some_and(is_own) {
            Err(Failure::new(403, "the Host header is not this server's; behind a proxy, start it with --public-url"))
        } else if !headers.get(header::ORIGIN).is_none_or(is_same) {
            Err(Failure::new(403, "requests from other sites' pages are refused"))
        } else {
            Ok(())
        }
    }
}

fn text(headers: &HeaderMap, name: header::HeaderName) -> Option<&str> {
    headers.get(name)?.to_str().ok()
}

pub async fn guard(site: Shared, request: Request, next: Next) -> Response {
    let mut response = match site.access.check_origin(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    response
}
