//! Reads the user's files as RDF statements.

mod aliases;
mod attributes;
mod hetionet;
mod rdf;
mod statements;
mod tables;

pub use statements::Statements;

use crate::sources::DEMO;
use crate::{Error, Result, Sources};
use kglm_files::Table;
use oxrdfio::RdfFormat;
use tables::Tables;

const DEMO_NODES: &str = include_str!("../../demo/nodes.tsv");
const DEMO_EDGES: &str = include_str!("../../demo/edges.tsv");
const DEMO_ALIASES: &str = include_str!("../../demo/aliases.tsv");

pub fn read(sources: &Sources, progress: &dyn Fn(&str)) -> Result<Statements> {
    check(sources)?;
    let mut statements = Statements::default();
    let mut tables = Tables::default();
    // Aliases are read last, when the nodes that they name are known.
    let mut alias_tables = Vec::new();
    for source in &sources.graphs {
        if source == DEMO {
            for text in [DEMO_NODES, DEMO_EDGES] {
                tables.read(Table::from_text(DEMO, text, &tables::columns())?, &mut statements)?;
            }
            alias_tables.push(Table::from_text(DEMO, DEMO_ALIASES, &aliases::columns())?);
            continue;
        }
        progress(&format!("Reading {source}"));
        let before = statements.triples.len();
        if let Some(format) = rdf::format_of(source) {
            rdf::read(source, kglm_files::open(source)?, format, &mut statements)?;
        } else {
            let table = tables::open(source)?;
            if aliases::is_alias_table(&table) && !tables::is_graph_table(&table) {
                alias_tables.push(table);
                continue;
            }
            tables.read(table, &mut statements)?;
        }
        if statements.triples.len() == before {
            statements.warnings.push(format!("{source} holds no nodes, edges or triples"));
        }
    }
    tables.finish(&mut statements);
    for source in &sources.aliases {
        progress(&format!("Reading {source}"));
        alias_tables.push(aliases::open(source, &aliases::columns())?);
    }
    aliases::read(alias_tables, &mut statements)?;
    Ok(statements)
}

pub fn read_turtle(text: &str) -> Result<Statements> {
    let mut statements = Statements::default();
    rdf::read("the Turtle text", text.as_bytes(), RdfFormat::Turtle, &mut statements)?;
    Ok(statements)
}

/// Finds a mistyped name before the files ahead of it take their time.
fn check(sources: &Sources) -> Result<()> {
    if sources.graphs.is_empty() {
        return Err(Error::NoGraph);
    }
    for source in sources.all().filter(|source| ![DEMO, "-"].contains(source)) {
        let is_address = source.starts_with("www.")
            || source.split(['/', '\\']).next().is_some_and(|host| host.len() > 2 && host.contains(':'));
        if is_address && !std::path::Path::new(source).exists() {
            return Err(kglm_files::Error::invalid(source, None, "an address begins with http:// or https://").into());
        }
        std::fs::metadata(source).map_err(|error| kglm_files::Error::io(source, error))?;
    }
    Ok(())
}
