//! Copies of an endpoint's names, a file for each class, made page by page.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use oxrdf::{Literal, NamedNode};
use sha2::{Digest, Sha256};

use super::endpoint::{Endpoint, spaced};
use crate::{Class, Error, OpenOptions, Result, Schema, vocab};

const PAGE: usize = 5000;
/// A larger class is copied only if it is named.
const MAX_INSTANCES_UNASKED: u64 = 500_000;
/// A comment that ends each whole page, with the last instance in it.
const AFTER: &str = "# after ";

/// Makes the copies that `options` ask for. Gives all that there are, and whether they cover every class with names.
pub(super) fn copies(endpoint: &Endpoint, schema: &Schema, options: &OpenOptions<'_>) -> Result<(Vec<PathBuf>, bool)> {
    let path = |class: &Class| endpoint.folder.join(format!("names-{:.16x}.nt", Sha256::digest(class.iri.as_str())));
    let has_names =
        |class: &&Class| schema.links_from(&class.iri).any(|link| vocab::role(link.property.as_str()).is_some());
    let named: Vec<&Class> = schema.classes.iter().filter(|class| !class.builtin).filter(has_names).collect();
    let mut chosen = Vec::new();
    for name in options.copy_names.into_iter().flatten() {
        let is_meant = |class: &&Class| class.iri == name.as_str() || class.label.eq_ignore_ascii_case(name);
        let unknown = || Error::UnknownClass(name.clone(), spaced(named.iter().map(|class| &class.label), ", "));
        chosen.push(schema.classes.iter().find(is_meant).ok_or_else(unknown)?);
    }
    if options.copy_names.is_some_and(<[_]>::is_empty) {
        let large;
        (chosen, large) = named.iter().partition::<Vec<&Class>, _>(|class| class.count <= MAX_INSTANCES_UNASKED);
        large.iter().for_each(|class| {
            options.tell(&format!("Left out the class {}, which is large; --class names it", class.label))
        });
    }
    for class in chosen {
        copy(endpoint, class, &path(class), options)?;
    }
    let files = schema.classes.iter().map(path).filter(|file| file.is_file()).collect();
    Ok((files, !named.is_empty() && named.iter().all(|class| path(class).is_file())))
}

/// Pages follow the last instance instead of an offset, which Virtuoso limits, and go on until one is empty, so that
/// no cap on rows can end them early.
fn copy(endpoint: &Endpoint, class: &Class, path: &Path, options: &OpenOptions<'_>) -> Result<()> {
    let partial = path.with_extension("part");
    let failed = |error| kglm_files::Error::io(&partial, error);
    if path.is_file() {
        return Ok(());
    }
    fs::create_dir_all(&endpoint.folder).map_err(failed)?;
    let mut file = File::options().create(true).read(true).append(true).open(&partial).map_err(failed)?;
    file.lock().map_err(failed)?;
    if path.is_file() {
        return Ok(());
    }
    let (mut last, whole_bytes) = resume(&file).map_err(failed)?;
    file.set_len(whole_bytes).map_err(failed)?;
    for page in 1.. {
        options.tell(&format!("Copying the names of {}, page {page}", class.label));
        let (iri, after) = (&class.iri, Literal::from(last));
        let query = format!(
            "SELECT DISTINCT ?s {{ ?s a {iri} FILTER(isIRI(?s) && STR(?s) > {after}) }} ORDER BY STR(?s) LIMIT {PAGE}"
        );
        let nodes: Vec<NamedNode> = endpoint
            .select(&query)?
            .0
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(|term| term.try_into().ok())
            .collect();
        let Some(end) = nodes.last().filter(|end| end.as_str() != after.value()) else { break };
        last = end.as_str().to_owned();
        let lines: String = endpoint.naming_triples(&nodes)?.iter().map(|triple| format!("{triple} .\n")).collect();
        file.write_all(format!("{lines}{AFTER}{}\n", serde_json::json!(last)).as_bytes()).map_err(failed)?;
    }
    Ok(file.sync_all().and_then(|()| fs::rename(&partial, path)).map_err(failed)?)
}

/// The last instance of the last whole page, and where that page ends.
fn resume(file: &File) -> std::io::Result<(String, u64)> {
    let (mut reader, mut line, mut bytes, mut found) = (BufReader::new(file), Vec::new(), 0, (String::new(), 0));
    while reader.read_until(b'\n', &mut line)? > 0 {
        bytes += line.len() as u64;
        let marker = line.strip_prefix(AFTER.as_bytes()).filter(|rest| rest.ends_with(b"\n"));
        if let Some(Ok(last)) = marker.map(serde_json::from_slice) {
            found = (last, bytes);
        }
        line.clear();
    }
    Ok(found)
}
