//! Requests to one server.

use std::io::Read;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use base64::Engine;
use ureq::http::{self, HeaderMap, Uri};

use crate::{Error, Problem, setting};

const MAX_REPLY_BYTES: u64 = 256 << 20;
/// Longer forms go by POST, since servers and proxies cut long addresses.
const MAX_ADDRESS_BYTES: usize = 2000;
const ATTEMPTS: u32 = 4;
const FIRST_PAUSE: Duration = Duration::from_millis(250);
const MAX_MESSAGE_CHARACTERS: usize = 300;
const SECRET_PARAMETERS: [&str; 4] = ["token", "key", "password", "secret"];

pub struct Client {
    url: String,
    /// How the names of its settings in the environment begin.
    settings: &'static str,
    authorization: Option<String>,
    secrets: Vec<String>,
    agent: ureq::Agent,
    /// How many more requests may be under way, and when the server wants the next at the earliest.
    turns: Mutex<(usize, Instant)>,
    freed: Condvar,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    /// What follows the server's address.
    pub path: &'a str,
    pub accept: &'a str,
    pub form: &'a [(&'a str, &'a str)],
    pub json: Option<&'a str>,
    /// For all attempts together.
    pub time: Duration,
}

pub struct Reply {
    pub status: u16,
    headers: HeaderMap,
    /// As much as arrived.
    pub body: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?.trim();
        let until =
            || Some(httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).unwrap_or_default());
        value.parse::<u32>().ok().map(|seconds| Duration::from_secs(seconds.into())).or_else(until)
    }

    fn is_busy(&self) -> bool {
        // QLever's 429 says that the query timed out, which it would do again.
        let timed_out = self.retry_after().is_none() && self.body.to_lowercase().contains("timed out");
        matches!(self.status, 502 | 503) || (self.status == 429 && !timed_out)
    }
}

impl Client {
    /// Credentials come from `{settings}_TOKEN`, or `{settings}_USER` and `{settings}_PASSWORD`.
    pub fn new(url: &str, settings: &'static str, at_once: usize) -> Result<Self, Error> {
        let (before, query) = url.split_once('?').unwrap_or((url, ""));
        let is_secret = |name: &str| SECRET_PARAMETERS.iter().any(|secret| name.to_lowercase().ends_with(secret));
        if before.split('/').nth(2).is_some_and(|host| host.contains('@'))
            || form_urlencoded::parse(query.as_bytes()).any(|(name, _)| is_secret(&name))
        {
            let url = before.rsplit('@').next().unwrap_or_default().to_owned();
            return Err(Error { url, problem: Problem::SecretInAddress(settings) });
        }
        if !url.parse::<Uri>().is_ok_and(|uri| uri.host().is_some() && crate::is_url(url)) {
            return Err(Error {
                url: before.rsplit('@').next().unwrap_or_default().to_owned(),
                problem: Problem::Address,
            });
        }
        let [token, user, password] = ["TOKEN", "USER", "PASSWORD"].map(|name| setting(&format!("{settings}_{name}")));
        let basic = user.map(|user| format!("{user}:{}", password.as_deref().unwrap_or_default()));
        let basic = basic.map(|pair| base64::engine::general_purpose::STANDARD.encode(pair));
        let bearer = token.as_ref().map(|token| format!("Bearer {token}"));
        Ok(Self {
            url: url.to_owned(),
            settings,
            authorization: bearer.or(basic.as_ref().map(|pair| format!("Basic {pair}"))),
            secrets: [token, password, basic].into_iter().flatten().collect(),
            agent: crate::agent(),
            turns: Mutex::new((at_once, Instant::now())),
            freed: Condvar::new(),
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn error(&self, problem: Problem) -> Error {
        Error { url: self.url.clone(), problem }
    }

    /// The start of what a server said, without any credentials that it repeated.
    pub fn quote(&self, text: &str) -> String {
        let text = self.secrets.iter().fold(text.to_owned(), |text, secret| text.replace(secret, "…"));
        let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
        words.take(MAX_MESSAGE_CHARACTERS).collect::<String>().trim_end().to_owned()
    }

    /// Sends a request until `read` accepts a reply with a status of success. A busy server, a broken connection, and
    /// a reply for which `read` gives a problem are tried again, while attempts and time last.
    pub fn send<T>(&self, request: Request, read: impl Fn(&Reply) -> Result<T, Problem>) -> Result<T, Error> {
        let lock = || self.turns.lock().unwrap_or_else(PoisonError::into_inner);
        self.freed.wait_while(lock(), |(free, _)| *free == 0).unwrap_or_else(PoisonError::into_inner).0 -= 1;
        let outcome = self.persist(request, read);
        lock().0 += 1;
        self.freed.notify_one();
        outcome.map_err(|problem| self.error(problem))
    }

    fn persist<T>(&self, request: Request, read: impl Fn(&Reply) -> Result<T, Problem>) -> Result<T, Problem> {
        let (start, lock) = (Instant::now(), || self.turns.lock().unwrap_or_else(PoisonError::into_inner));
        let left = || request.time.saturating_sub(start.elapsed());
        let mut address = self.url.clone() + request.path;
        let mut wait = lock().1.saturating_duration_since(start);
        let mut problem = Problem::Busy { status: 429, wait };
        for attempt in 0..ATTEMPTS {
            if wait >= left() {
                break;
            }
            std::thread::sleep(wait);
            wait = FIRST_PAUSE * 2u32.pow(attempt);
            problem = match self.exchange(&address, request, left()) {
                Err(ureq::Error::Timeout(_)) => return Err(Problem::TimedOut(request.time)),
                Err(ureq::Error::Io(cause)) => Problem::Connection(cause.to_string()),
                Err(cause) => Problem::Connection(self.quote(&cause.to_string())),
                Ok(reply) => {
                    if let Some(asked) = reply.retry_after() {
                        (wait, lock().1) = (asked, Instant::now() + asked);
                    }
                    match reply.status {
                        status if reply.is_busy() => Problem::Busy { status, wait },
                        200..=299 => match read(&reply) {
                            Ok(value) => return Ok(value),
                            Err(_) if left().is_zero() => return Err(Problem::TimedOut(request.time)),
                            Err(problem) => problem,
                        },
                        300..=399 => {
                            (address, wait) = (self.redirected(&reply)?, Duration::ZERO);
                            Problem::Moved(address.clone())
                        }
                        status @ (401 | 403) => return Err(Problem::Refused(status, self.settings)),
                        status => return Err(Problem::Status { status, message: self.quote(&reply.body) }),
                    }
                }
            };
        }
        Err(problem)
    }

    /// Only within the server that was named, as to the same address with a trailing slash.
    fn redirected(&self, reply: &Reply) -> Result<String, Problem> {
        let location = reply.header("location").unwrap_or_default().split('?').next().unwrap_or_default();
        let origin = |url: &str| url.split(['/', '?']).take(3).collect::<Vec<_>>().join("/");
        let own = origin(&self.url);
        let address = if location.starts_with('/') && !location.starts_with("//") {
            own.clone() + location
        } else {
            location.into()
        };
        if [own.replacen("http:", "https:", 1), own].contains(&origin(&address)) {
            Ok(address + self.url.find('?').map_or("", |at| &self.url[at..]))
        } else {
            Err(Problem::Moved(self.quote(location)))
        }
    }

    fn exchange(&self, address: &str, request: Request, time: Duration) -> Result<Reply, ureq::Error> {
        let form = form_urlencoded::Serializer::new(String::new()).extend_pairs(request.form).finish();
        let post = |kind: &str| http::Request::post(address).header("content-type", kind);
        let (mut builder, body) = match request.json {
            Some(json) => (post("application/json"), Some(json)),
            None if address.len() + form.len() > MAX_ADDRESS_BYTES => {
                (post("application/x-www-form-urlencoded"), Some(&*form))
            }
            None if form.is_empty() => (http::Request::get(address), None),
            None => {
                (http::Request::get(format!("{address}{}{form}", if address.contains('?') { '&' } else { '?' })), None)
            }
        };
        builder = builder.header("accept", request.accept);
        if let Some(authorization) = &self.authorization {
            builder = builder.header("authorization", authorization);
        }
        let (head, body) = match body {
            Some(body) => self.run(builder.body(body)?, time),
            None => self.run(builder.body(())?, time),
        }?
        .into_parts();
        let mut bytes = Vec::new();
        // What came before a failure is passed on: its reader knows whether that is of any use.
        let _ = body.into_reader().take(MAX_REPLY_BYTES).read_to_end(&mut bytes);
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, body: String::from_utf8_lossy(&bytes).into() })
    }

    fn run(
        &self,
        request: http::Request<impl ureq::AsSendBody>,
        time: Duration,
    ) -> Result<http::Response<ureq::Body>, ureq::Error> {
        let request = self.agent.configure_request(request).timeout_global(Some(time)).http_status_as_error(false);
        self.agent.run(request.max_redirects(0).build())
    }
}
