use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;

use ureq::RequestBuilder;
use ureq::typestate::WithoutBody;

use crate::Problem;

/// Appends to `partial` whatever it still lacks of a file. `progress` is told the bytes so far and in all.
pub fn download(
    mut request: RequestBuilder<WithoutBody>,
    partial: &Path,
    progress: &mut dyn FnMut(u64, u64),
) -> Result<(), Problem> {
    let mut output = File::options().create(true).append(true).open(partial).map_err(Problem::Disk)?;
    // The last byte is asked for again, since a range that starts at the end of a file is an error.
    let kept = output.metadata().map_err(Problem::Disk)?.len().saturating_sub(1);
    if kept > 0 {
        request = request.header("Range", format!("bytes={kept}-"));
    }
    let reply = request.call().map_err(|cause| match cause {
        ureq::Error::StatusCode(status) => Problem::Status { status, message: "it didn't give the file".to_owned() },
        ureq::Error::Io(cause) => Problem::Connection(cause.to_string()),
        cause => Problem::Connection(cause.to_string()),
    })?;
    let mut done = if reply.status() == 206 { kept } else { 0 };
    output.set_len(done).map_err(Problem::Disk)?;
    let total = done + reply.body().content_length().unwrap_or(0);
    let mut body = reply.into_body().into_reader();
    let mut buffer = vec![0; 1 << 18];
    loop {
        progress(done, total.max(done));
        let count = body.read(&mut buffer).map_err(|cause| Problem::Connection(cause.to_string()))?;
        if count == 0 {
            return output.sync_all().map_err(Problem::Disk);
        }
        output.write_all(&buffer[..count]).map_err(Problem::Disk)?;
        done += count as u64;
    }
}
