//! Downloads the files of one commit of one repository: resumable, checked, and one process at a time.

use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use kglm_http::Problem;
use kglm_http::ureq::http::Response;
use kglm_http::ureq::typestate::WithoutBody;
use kglm_http::ureq::{self, Agent, Body, RequestBuilder};
use serde::Deserialize;

use super::{Download, Hub, HubError, is_plain_name, is_repository_id};

#[derive(Default, Deserialize)]
struct Listing {
    /// Differs from the name asked for when the repository has moved.
    id: String,
    sha: String,
    siblings: Vec<Sibling>,
}

#[derive(Deserialize)]
struct Sibling {
    rfilename: String,
}

pub(super) struct Client<'a> {
    hub: &'a Hub,
    model: &'a str,
    /// The repository's folder name in the cache.
    repository: &'a str,
    agent: Agent,
    listing: Listing,
}

impl<'a> Client<'a> {
    pub fn connect(hub: &'a Hub, model: &'a str, repository: &'a str) -> Result<Self, HubError> {
        let agent = kglm_http::agent();
        let mut client = Self { hub, model, repository, agent, listing: Listing::default() };
        let mut reply = client.send(client.agent.get(format!("{}/api/models/{model}/revision/main", hub.endpoint)))?;
        let body = reply.body_mut().read_to_vec().map_err(|cause| client.failed(cause))?;
        client.listing = serde_json::from_slice(&body)
            .ok()
            .filter(|listing: &Listing| is_repository_id(&listing.id) && is_plain_name(&listing.sha))
            .ok_or_else(|| client.failed("the reply is not a model's list of files"))?;
        Ok(client)
    }

    pub fn has(&self, file: &str) -> bool {
        self.listing.siblings.iter().any(|sibling| sibling.rfilename == file)
    }

    pub fn commit(&self) -> &str {
        &self.listing.sha
    }

    pub fn snapshot(&self) -> PathBuf {
        self.hub.cache.join(self.repository).join("snapshots").join(self.commit())
    }

    /// Puts `file` in the snapshot, as a link to a blob named by its hash.
    pub fn fetch(&self, file: &str, progress: &mut dyn FnMut(Download)) -> Result<(), HubError> {
        let target = self.snapshot().join(file);
        if target.is_file() {
            return Ok(());
        }
        let url = format!("{}/{}/resolve/{}/{file}", self.hub.endpoint, self.listing.id, self.commit());
        let head = self.send(self.agent.head(&url).config().max_redirects(0).build())?;
        let hash = header(&head, "x-linked-etag")
            .or_else(|| header(&head, "etag"))
            .map(|tag| tag.trim_start_matches("W/").trim_matches('"'))
            .filter(|hash| is_plain_name(hash))
            .ok_or_else(|| self.failed(format!("{file} has no usable ETag")))?;

        let blobs = self.hub.cache.join(self.repository).join("blobs");
        let locks = self.hub.cache.join(".locks").join(self.repository);
        for folder in [&blobs, &locks, &self.snapshot()] {
            fs::create_dir_all(folder).map_err(unwritable(folder))?;
        }
        let lock_path = locks.join(format!("{hash}.lock"));
        let lock = File::create(&lock_path).map_err(unwritable(&lock_path))?;
        lock.lock().map_err(unwritable(&lock_path))?;
        if target.is_file() {
            return Ok(());
        }

        let blob = blobs.join(hash);
        if !blob.is_file() {
            let partial = blobs.join(format!("{hash}.incomplete"));
            self.download(&url, &partial, &mut |done, total| progress(Download { file, done, total }))?;
            // The hub names large files by their SHA-256, and small ones by git's hash.
            if hash.len() == 64 && kglm_files::sha256(&partial).map_err(|cause| self.failed(cause))? != hash {
                fs::remove_file(&partial).map_err(unwritable(&partial))?;
                return Err(self.failed(format!("{file} arrived damaged")));
            }
            fs::rename(&partial, &blob).map_err(unwritable(&blob))?;
        }
        link(&blob, hash, &target).map_err(unwritable(&target))
    }

    fn download(&self, url: &str, partial: &Path, progress: &mut dyn FnMut(u64, u64)) -> Result<(), HubError> {
        kglm_http::download(self.authorized(self.agent.get(url)), partial, progress).map_err(|problem| match problem {
            Problem::Disk(cause) => unwritable(partial)(cause),
            Problem::Connection(cause) => self.failed(cause),
            problem => self.failed(problem),
        })
    }

    fn authorized(&self, request: RequestBuilder<WithoutBody>) -> RequestBuilder<WithoutBody> {
        self.hub.token.iter().fold(request, |request, token| request.header("Authorization", format!("Bearer {token}")))
    }

    fn send(&self, request: RequestBuilder<WithoutBody>) -> Result<Response<Body>, HubError> {
        self.authorized(request).call().map_err(|cause| match cause {
            // The hub answers 401 for a repository that doesn't exist, so as not to reveal private ones.
            ureq::Error::StatusCode(status @ (401 | 403 | 404)) => {
                HubError::Unknown { model: self.model.into(), endpoint: self.hub.endpoint.clone(), status }
            }
            ureq::Error::Io(cause) => self.failed(cause),
            cause => self.failed(cause),
        })
    }

    fn failed(&self, cause: impl Display) -> HubError {
        HubError::Network { model: self.model.into(), endpoint: self.hub.endpoint.clone(), cause: cause.to_string() }
    }
}

fn header<'a>(reply: &'a Response<Body>, name: &str) -> Option<&'a str> {
    reply.headers().get(name)?.to_str().ok()
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> HubError {
    move |cause| HubError::Cache { path: path.into(), cause }
}

#[cfg(unix)]
fn link(_blob: &Path, hash: &str, target: &Path) -> io::Result<()> {
    if target.is_symlink() {
        fs::remove_file(target)?;
    }
    std::os::unix::fs::symlink(Path::new("../../blobs").join(hash), target)
}

/// Symbolic links need a privilege on Windows, so the file itself goes in the snapshot, as it does from Python.
#[cfg(not(unix))]
fn link(blob: &Path, _hash: &str, target: &Path) -> io::Result<()> {
    fs::rename(blob, target)
}
