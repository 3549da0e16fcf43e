//! Writing that a kill or a full disk can't leave half done.

use std::fs;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Result};

/// A buffered file that takes its name only on [`commit`](Self::commit). Dropped, it leaves what was there before.
pub struct AtomicFile {
    path: PathBuf,
    draft: BufWriter<NamedTempFile>,
}

impl AtomicFile {
    /// Makes any missing folders on the way.
    pub fn create(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let failed = |error| Error::io(path, error);
        // Renaming would replace a device or a pipe instead of writing to it.
        if fs::metadata(path).is_ok_and(|existing| !existing.is_file()) {
            return Err(Error::invalid(path, None, "this is not a regular file; give the name of a file to write"));
        }
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        fs::create_dir_all(folder).map_err(failed)?;
        // Opened here so that it gets a new file's usual permissions, not a temporary file's private ones.
        let draft = tempfile::Builder::new()
            .prefix(".kglm-")
            .make_in(folder, |draft| fs::File::create_new(draft))
            .map_err(failed)?;
        Ok(Self { path: path.to_owned(), draft: BufWriter::with_capacity(256 << 10, draft) })
    }

    pub fn commit(self) -> Result<()> {
        let failed = |error| Error::io(&self.path, error);
        let draft = self.draft.into_inner().map_err(|error| failed(error.into_error()))?;
        draft.as_file().sync_all().map_err(failed)?;
        draft.persist(&self.path).map_err(|error| failed(error.error))?;
        Ok(())
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}

impl Seek for AtomicFile {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.draft.seek(position)
    }
}

/// Writes a file whole or not at all.
pub fn write(path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut file = AtomicFile::create(&path)?;
    file.write_all(contents.as_ref()).map_err(|error| Error::io(&path, error))?;
    file.commit()
}
