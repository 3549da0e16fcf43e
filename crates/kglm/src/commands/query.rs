use std::path::Path;

use anyhow::{Context, Result};
use kglm_graph::Results;
use kglm_sparql::{Prefixes, Query};
use oxrdf::Term;

use crate::graph_args::GraphArgs;
use crate::output::{self, Format, Output};
use crate::{Globals, Outcome};

#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  kglm query 'SELECT ?name { ?drug kg:treats [ rdfs:label \"asthma\" ] ; rdfs:label ?name }'"
)]
pub struct Args {
    /// A SPARQL query, a file that holds one, or - for standard input
    #[arg(value_name = "QUERY_OR_FILE")]
    query: String,
    #[command(flatten)]
    graph: GraphArgs,
}

pub fn run(args: Args, globals: &Globals) -> Result<Outcome> {
    // No query is a single word, so that is the name of a file, even of one that is missing.
    let is_file = Path::new(&args.query).is_file() || !args.query.contains([' ', '\n', '\t', '{', '<']);
    let is_file = is_file && !args.query.is_empty();
    let text = if is_file { kglm_files::read_to_string(&args.query)? } else { args.query.clone() };
    let graph = args.graph.open_for_queries()?;
    let prefixes: Prefixes = graph.prefixes().iter().cloned().collect();
    let query = Query::parse_with(&text, &prefixes);
    let query = if is_file { query.with_context(|| args.query.clone())? } else { query? };
    query.repairs().iter().for_each(output::note);

    let results = graph.query(query.algebra(), &args.graph.limits())?;
    match &results {
        _ if globals.format == Format::Json => output::json(&results)?,
        Results::Boolean(answer) => output::line(answer)?,
        Results::Table { variables, rows, .. } => {
            let mut out = Output::new(globals.format, variables.iter().map(|variable| variable.as_str()));
            for row in rows {
                out.row(row.iter().map(|term| term.as_ref().map_or_else(String::new, cell)))?;
            }
            out.finish()?;
        }
    }
    if results.is_partial() {
        output::warn_partial(results.rows().len(), args.graph.limits().rows);
    }
    Ok(Outcome::Done)
}

fn cell(term: &Term) -> String {
    match term {
        Term::NamedNode(iri) => iri.as_str().to_owned(),
        Term::Literal(literal) => literal.value().to_owned(),
        Term::BlankNode(node) => node.to_string(),
    }
}
