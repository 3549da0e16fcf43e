//! From a path to text.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use sha2::{Digest, Sha256};

use crate::{Error, Problem, Result};

/// The longest line or row: far above any real one, and low enough that a file with no line breaks is refused quickly.
pub const MAX_LINE_BYTES: usize = 16 << 20;
/// The most text that is held whole, counted after decompression.
pub const MAX_TEXT_BYTES: usize = 256 << 20;

/// Even N-Quads, which repeat long IRIs, pack to no less than a hundredth.
const MAX_EXPANSION: u64 = 200;
const UNCHECKED_BYTES: u64 = 32 << 20;
const BUFFER_BYTES: usize = 64 << 10;
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// Opens a text file as UTF-8 bytes. Invalid bytes are passed on, so that a parser can say where they are.
pub fn open(path: impl AsRef<Path>) -> Result<Box<dyn BufRead + Send>> {
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(open_bytes(path.as_ref())?);
    Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, text)))
}

pub(crate) fn open_bytes(path: &Path) -> Result<Box<dyn Read + Send>> {
    let failed = |error| Error::io(path, error);
    let source: Box<dyn Read + Send> =
        if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path).map_err(failed)?) };
    let mut source = BufReader::with_capacity(BUFFER_BYTES, source);
    let packed = source.fill_buf().map_err(failed)?.starts_with(&GZIP_MAGIC);
    Ok(if packed {
        Box::new(Unpacking { decoder: MultiGzDecoder::new(source.take(u64::MAX)), bytes: 0 })
    } else {
        Box::new(source)
    })
}

struct Unpacking<R> {
    decoder: MultiGzDecoder<io::Take<R>>,
    bytes: u64,
}

impl<R: BufRead> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.decoder.read(buffer)?;
        self.bytes += count as u64;
        let packed = u64::MAX - self.decoder.get_ref().limit();
        if self.bytes > UNCHECKED_BYTES && self.bytes / MAX_EXPANSION > packed {
            return Err(io::Error::other(format!(
                "it unpacks to more than {MAX_EXPANSION} times its size; if that is right, unpack it first"
            )));
        }
        Ok(count)
    }
}

pub(crate) fn read_whole(path: &Path, source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(MAX_TEXT_BYTES as u64 + 1).read_to_end(&mut bytes).map_err(|error| Error::io(path, error))?;
    if bytes.len() > MAX_TEXT_BYTES { Err(Error::new(path, None, Problem::TooLarge)) } else { Ok(bytes) }
}

/// Reads a text file of at most [`MAX_TEXT_BYTES`].
pub fn read_to_string(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    String::from_utf8(read_whole(path, open(path)?)?).map_err(|error| {
        let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
        Error::new(path, Some(1 + valid.iter().filter(|&&byte| byte == b'\n').count()), Problem::NotUtf8)
    })
}

/// The SHA-256 of a file's bytes, in hexadecimal.
pub fn sha256(path: impl AsRef<Path>) -> Result<String> {
    let mut hasher = Sha256::new();
    File::open(&path).and_then(|mut file| io::copy(&mut file, &mut hasher)).map_err(|error| Error::io(&path, error))?;
    Ok(format!("{:x}", hasher.finalize()))
}

/// The extension in lower case, ignoring `.gz`; empty if there is none.
pub fn extension(path: impl AsRef<Path>) -> String {
    let name = path.as_ref().file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    name.rsplit_once('.').map_or("", |(_, extension)| extension).to_owned()
}

/// The lines of a text file, each with its number and without its line ending.
pub struct Lines {
    path: PathBuf,
    source: Box<dyn BufRead + Send>,
    number: usize,
    after_return: bool,
}

impl Lines {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Ok(Self::new(path.as_ref(), open(&path)?))
    }

    pub(crate) fn new(path: &Path, source: Box<dyn BufRead + Send>) -> Self {
        Self { path: path.to_owned(), source, number: 0, after_return: false }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Reads the next line into `line`, reusing its memory, and gives its number.
    pub(crate) fn read_into(&mut self, line: &mut String) -> Result<Option<usize>> {
        line.clear();
        self.number += 1;
        let mut bytes = std::mem::take(line).into_bytes();
        let found = self.read_bytes(&mut bytes);
        let failed = |problem| Error::new(&self.path, Some(self.number), problem);
        if !found.map_err(failed)? {
            return Ok(None);
        }
        *line = String::from_utf8(bytes).map_err(|_| failed(Problem::NotUtf8))?;
        Ok(Some(self.number))
    }

    /// Reads up to LF, CRLF or a lone CR, which Excel for Mac writes. False at the end of the file.
    fn read_bytes(&mut self, line: &mut Vec<u8>) -> std::result::Result<bool, Problem> {
        loop {
            let buffer = self.source.fill_buf().map_err(Problem::Io)?;
            let Some(&first) = buffer.first() else { return Ok(!line.is_empty()) };
            let start = usize::from(std::mem::take(&mut self.after_return) && first == b'\n');
            let end = buffer[start..].iter().position(|byte| matches!(byte, b'\n' | b'\r')).map(|at| start + at);
            line.extend_from_slice(&buffer[start..end.unwrap_or(buffer.len())]);
            self.after_return = end.is_some_and(|end| buffer[end] == b'\r');
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.source.consume(used);
            if line.len() > MAX_LINE_BYTES {
                return Err(Problem::LineTooLong);
            }
            if end.is_some() {
                return Ok(true);
            }
        }
    }
}

impl Iterator for Lines {
    type Item = Result<(usize, String)>;

    fn next(&mut self) -> Option<Self::Item> {
        let mut line = String::new();
        self.read_into(&mut line).map(|number| number.map(|number| (number, line))).transpose()
    }
}
