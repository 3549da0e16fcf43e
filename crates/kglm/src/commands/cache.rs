use std::fs;
use std::path::Path;

use indicatif::HumanBytes;
use serde_json::json;

use crate::output::{self, Output};
use crate::{Globals, Outcome};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
enum Part {
    /// Indexes of graphs
    Graphs,
    /// What was read from endpoints and Wikibases
    Servers,
    /// The judgements of `causal discover`
    Judgements,
    /// What `fetch` downloaded
    Data,
}

#[derive(clap::Args)]
#[command(after_help = "Example:\n  kglm cache --clear graphs")]
pub struct Args {
    /// Remove these parts, or with none named, all
    #[arg(long, value_name = "PART", num_args = 0..)]
    clear: Option<Vec<Part>>,
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<Outcome> {
    let cache = kglm_files::cache_folder()?;
    let (mut rows, mut parts, mut total) = (Vec::new(), serde_json::Map::new(), 0);
    for part in <Part as clap::ValueEnum>::value_variants() {
        let name = format!("{part:?}").to_lowercase();
        let folder = cache.join(&name);
        if folder.exists() && args.clear.as_ref().is_some_and(|named| named.is_empty() || named.contains(part)) {
            clear(&folder).map_err(|error| kglm_files::Error::io(&folder, error))?;
        }
        let bytes = if folder.exists() { kglm_files::folder_size(&folder)? } else { 0 };
        rows.push([folder.display().to_string(), HumanBytes(bytes).to_string()]);
        parts.insert(name, bytes.into());
        total += bytes;
    }
    let mut out = Output::new(globals.format, ["folder", "size"]);
    out.record(&json!({ "folder": cache.display().to_string(), "bytes": total, "parts": parts }), rows)?;
    out.finish()?;
    output::note("Models are in Hugging Face's cache, which other programs share: $HF_HOME, or ~/.cache/huggingface.");
    Ok(Outcome::Done)
}

/// Removes only what has kglm's names, since `KGLM_CACHE` may be a folder with a user's own `data` in it.
fn clear(folder: &Path) -> std::io::Result<()> {
    let is_hash = |name: &str| name.len() >= 24 && name.chars().all(|c| c.is_ascii_hexdigit());
    for entry in folder.read_dir()? {
        let (name, path) = entry.map(|entry| (entry.file_name().to_string_lossy().into_owned(), entry.path()))?;
        if name.split(['.', '-']).any(is_hash) || name.starts_with(".kglm-") || path.join(".lock").exists() {
            if path.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }?;
        }
    }
    Ok(())
}
