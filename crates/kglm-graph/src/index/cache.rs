//! Keeps an index for each list of source files, and rebuilds it when it is stale or damaged.

use super::Index;
use super::file::{self, Unusable};
use crate::sources::DEMO;
use crate::{OpenOptions, Result, Sources, load};
use sha2::{Digest, Sha256};
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};

pub struct Opened {
    pub index: Index,
    /// `None` if the index is in memory only.
    pub path: Option<PathBuf>,
    pub built: bool,
    pub warnings: Vec<String>,
}

impl Opened {
    pub fn in_memory(index: Index) -> Self {
        Self { index, path: None, built: true, warnings: Vec::new() }
    }
}

pub fn open(sources: &Sources, options: &OpenOptions<'_>) -> Result<Opened> {
    let progress = options.progress.filter(|_| *sources != Sources::demo()).unwrap_or(&|_| ());
    let build = |stamp| {
        let statements = load::read(sources, progress)?;
        progress("Building the index");
        super::build(statements, stamp)
    };
    let Some(stamp) = stamp(sources) else { return build(String::new()).map(Opened::in_memory) };
    let not_kept = |error| format!("the index was not kept, and will be built again next time: {error}");
    let path = match location(sources, options) {
        Ok(path) => path,
        Err(error) => return Ok(Opened { warnings: vec![not_kept(error)], ..Opened::in_memory(build(stamp)?) }),
    };

    let current = || if options.rebuild { Ok(None) } else { read_current(&path, &stamp) };
    let reuse = |index| Ok(Opened { index, path: Some(path.clone()), built: false, warnings: Vec::new() });
    if let Ok(Some(index)) = current() {
        return reuse(index);
    }
    let _lock = lock(&path, progress);
    let mut warnings = Vec::new();
    match current() {
        Ok(Some(index)) => return reuse(index),
        Err(Unusable::Damaged) => warnings.push(format!("the index {} was damaged, and was rebuilt", path.display())),
        Ok(None) | Err(Unusable::OtherVersion) => {}
    }
    let index = build(stamp)?;
    let written = kglm_files::write(&path, index.bytes());
    let path = written.is_ok().then_some(path);
    warnings.extend(written.err().map(not_kept));
    Ok(Opened { index, path, built: true, warnings })
}

fn read_current(path: &Path, stamp: &str) -> std::result::Result<Option<Index>, Unusable> {
    let Ok(file) = File::open(path) else { return Ok(None) };
    let index = Index::read(file::map(&file).map_err(|_| Unusable::Damaged)?)?;
    Ok((index.metadata.stamp == stamp).then_some(index))
}

/// The lock only saves a second process from repeating the work, since an index is put in place whole. So a file
/// system without locks is no error.
fn lock(index: &Path, progress: &dyn Fn(&str)) -> Option<File> {
    let file = File::create(index.with_extension("lock")).ok()?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        progress("Waiting for another process to index this graph");
        file.lock().ok()?;
    }
    Some(file)
}

/// The size and time of each file. `None` if there is nothing to keep an index for: a pipe, or only the demo.
fn stamp(sources: &Sources) -> Option<String> {
    let mut stamp = String::new();
    for source in sources.all() {
        if source == DEMO {
            return None;
        }
        let file = fs::metadata(source).ok().filter(|file| file.is_file() && source != "-")?;
        let modified = file.modified().ok()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
        stamp.push_str(&format!(" {}@{}", file.len(), modified.as_nanos()));
    }
    Some(stamp)
}

fn location(sources: &Sources, options: &OpenOptions<'_>) -> kglm_files::Result<PathBuf> {
    let folder = options.cache_folder()?.join("graphs");
    fs::create_dir_all(&folder).map_err(|error| kglm_files::Error::io(&folder, error))?;
    let Sources { graphs, aliases } = sources.absolute();
    let digest = Sha256::digest([graphs.join("\0"), aliases.join("\0")].join("\0\0"));
    let name: String = digest[..12].iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(folder.join(name).with_extension("index"))
}
