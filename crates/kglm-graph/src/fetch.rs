//! Public graphs that can be downloaded by name.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use kglm_files::{Error as FileError, Lines};
use kglm_http::Problem;

use crate::{Error, Result};

const ATTEMPTS: usize = 3;

pub struct Dataset {
    pub name: &'static str,
    pub licence: &'static str,
    source: &'static str,
    /// Each is a table of three columns.
    files: &'static [&'static str],
}

const DATASETS: [Dataset; 1] = [Dataset {
    name: "hetionet",
    licence: "Hetionet v1.0 (Himmelstein and others, 2017) is CC0, but its sources keep their own licences, and some \
              (DrugBank, SIDER) allow no commercial use. See https://github.com/hetio/hetionet#license",
    // Unlike raw.githubusercontent.com, this address leads on to files in Git LFS.
    source: "https://github.com/hetio/hetionet/raw/main/hetnet/tsv",
    files: &["hetionet-v1.0-nodes.tsv", "hetionet-v1.0-edges.sif.gz"],
}];

impl Dataset {
    pub fn named(name: &str) -> Result<&'static Self> {
        DATASETS
            .iter()
            .find(|own| own.name.eq_ignore_ascii_case(name))
            .ok_or_else(|| Error::UnknownDataset(name.into()))
    }

    fn folder(&self, cache: &Path) -> PathBuf {
        cache.join("data").join(self.name)
    }

    /// The files that [`fetch`](Self::fetch) left in a cache folder.
    pub(crate) fn files(&self, cache: &Path) -> Result<Vec<PathBuf>> {
        let files: Vec<_> = self.files.iter().map(|file| self.folder(cache).join(file)).collect();
        if files.iter().all(|file| file.is_file()) { Ok(files) } else { Err(Error::NotFetched(self.name)) }
    }

    /// Downloads what the cache lacks, from the official folder or from `mirror`. It resumes. `progress` is told a
    /// file's name, its bytes so far and its bytes in all.
    pub fn fetch(
        &self,
        cache: &Path,
        mirror: Option<&str>,
        progress: &mut dyn FnMut(&str, u64, u64),
    ) -> Result<Vec<PathBuf>> {
        let (folder, source) = (self.folder(cache), mirror.unwrap_or(self.source).trim_end_matches('/'));
        kglm_http::Client::new(source, "KGLM_ENDPOINT", 1)?;
        let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join(".lock")));
        let _lock = lock.and_then(|file| file.lock().map(|()| file)).map_err(|error| FileError::io(&folder, error))?;
        for name in self.files.iter().filter(|name| !folder.join(name).is_file()) {
            let (url, partial) = (format!("{source}/{name}"), folder.join(format!("{name}.part")));
            let failed = |problem| kglm_http::Error { url: url.clone(), problem };
            let mut download = || {
                kglm_http::download(kglm_http::agent().get(&url), &partial, &mut |done, all| progress(name, done, all))
            };
            let again = |earlier: std::result::Result<(), Problem>, _| match earlier {
                Err(Problem::Connection(_)) => download(),
                ended => ended,
            };
            (0..ATTEMPTS).fold(Err(Problem::Connection(String::new())), again).map_err(failed)?;
            if let Some(fault) = fault(&partial) {
                fs::remove_file(&partial).map_err(|error| FileError::io(&partial, error))?;
                return Err(failed(Problem::Reply(format!("{fault}; try again, or name another source"))).into());
            }
            fs::rename(&partial, folder.join(name)).map_err(|error| FileError::io(&partial, error))?;
        }
        self.files(cache)
    }
}

/// Reading to the end also checks gzip's own checksum.
fn fault(file: &Path) -> Option<String> {
    let mut start = Vec::new();
    let _: io::Result<_> = File::open(file).and_then(|file| file.take(64).read_to_end(&mut start));
    if start.starts_with(b"version https://git-lfs") {
        return Some("this is a Git LFS pointer, not the file".to_owned());
    }
    let mut rows = 0;
    for line in Lines::open(file).into_iter().flatten() {
        match line {
            Ok((_, line)) if line.split('\t').filter(|cell| !cell.is_empty()).count() == 3 => rows += 1,
            Ok((_, line)) if line.is_empty() => {}
            Ok((number, _)) => {
                return Some(format!("line {number} is no row of the table, so the file is cut or another"));
            }
            Err(error) => return Some(format!("the file is not whole ({})", error.problem)),
        }
    }
    (rows < 2).then(|| "the file is empty".to_owned())
}
