//! Folders: the cache, and what lies under one.

use std::path::{Path, PathBuf};
use std::{env, fs};

use walkdir::WalkDir;

use crate::{Error, Result};

/// The folder that `KGLM_CACHE` names, or else `kglm` in the platform's cache folder. It is made if missing.
pub fn cache_folder() -> Result<PathBuf> {
    let folder = match env::var_os("KGLM_CACHE").filter(|folder| !folder.is_empty()) {
        Some(folder) => PathBuf::from(folder),
        None => dirs::cache_dir().ok_or_else(|| Error::invalid("KGLM_CACHE", None, "set it to a folder"))?.join("kglm"),
    };
    fs::create_dir_all(&folder).map_err(|error| {
        Error::invalid(&folder, None, format!("can't make the cache folder ({error}); set KGLM_CACHE to another"))
    })?;
    Ok(folder)
}

/// The files under a folder, at any depth and in order of name, but for hidden ones.
pub fn files_under(folder: impl AsRef<Path>) -> Result<Vec<PathBuf>> {
    let is_shown =
        |entry: &walkdir::DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with('.');
    let entries = WalkDir::new(&folder).sort_by_file_name().into_iter().filter_entry(is_shown);
    let paths =
        entries.map(|entry| entry.map(walkdir::DirEntry::into_path).map_err(|error| Error::io(&folder, error.into())));
    paths.filter(|path| !path.as_ref().is_ok_and(|path| path.is_dir())).collect()
}

/// The bytes in a folder's files, at any depth. A file that goes meanwhile counts for nothing.
pub fn folder_size(folder: impl AsRef<Path>) -> Result<u64> {
    Ok(files_under(folder)?.iter().filter_map(|file| fs::symlink_metadata(file).ok()).map(|file| file.len()).sum())
}
