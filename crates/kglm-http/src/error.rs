use std::time::Duration;

/// A failed request. It holds no credentials.
#[derive(Debug, thiserror::Error)]
#[error("{url}: {problem}")]
pub struct Error {
    pub url: String,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error("this is not a usable address; check how it is written")]
    Address,
    #[error(
        "an address is stored and shown, so it can't hold a password or a key; set {0}_TOKEN, or {0}_USER and {0}_PASSWORD"
    )]
    SecretInAddress(&'static str),
    #[error("the connection failed ({0}); check the address and the network")]
    Connection(String),
    #[error("no whole reply came within the time limit of {0:?}; try again, or raise the limit")]
    TimedOut(Duration),
    #[error("the server is busy (status {status}), and asks to be left for {wait:?}; try again then")]
    Busy { status: u16, wait: Duration },
    #[error("the server refused access (status {0}); set {1}_TOKEN, or {1}_USER and {1}_PASSWORD")]
    Refused(u16, &'static str),
    #[error("the server points to {0}, and nothing is sent there unasked; give that address if you trust it")]
    Moved(String),
    #[error("the server answered with status {status}: {message}")]
    Status { status: u16, message: String },
    /// The reply is not what such a server sends.
    #[error("{0}")]
    Reply(String),
    #[error("the file can't be written ({0}); check the cache folder and its disk")]
    Disk(std::io::Error),
}
