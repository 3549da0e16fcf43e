use std::path::{Path, PathBuf};

use kglm_ask::score::Prediction;
use kglm_ask::tuned::{Decoding, Provenance, TunedModel, copy_nearest};
use kglm_ask::{Asker, Example, Examples};
use kglm_graph::Limits;
use kglm_lm::Server;

use super::augment::teacher;
use crate::progress::{self, Progress};
use crate::{Globals, Outcome, graph_args, output};

#[derive(clap::Args)]
pub struct Args {
    /// The questions, with or without their queries
    #[arg(long, value_name = "PAIRS")]
    data: PathBuf,
    /// A folder that `train` wrote, any decoder's hub id or folder, or a server's URL
    #[arg(long, required_unless_present = "copy_from")]
    model: Option<String>,
    /// The baseline with no model: copy the query of the most similar question in these pairs
    #[arg(long, value_name = "PAIRS", conflicts_with = "model")]
    copy_from: Option<PathBuf>,
    /// Where the predictions go, as JSON Lines
    #[arg(short, long, value_name = "PREDICTIONS.jsonl")]
    output: PathBuf,
    /// Let the model write anything, not only queries that fit the grammar and the schema
    #[arg(long)]
    no_grammar: bool,
    /// Don't guess ahead from the training queries
    #[arg(long)]
    no_drafts: bool,
    /// The most tokens to write for one question
    #[arg(long, value_name = "N", default_value_t = Decoding::default().max_tokens)]
    max_tokens: usize,
}

pub fn run(args: Args, globals: &Globals) -> anyhow::Result<Outcome> {
    let questions = Examples::read_questions(&args.data)?;
    super::warn_all(&questions.warnings);
    let predictions = match &args.copy_from {
        Some(pairs) => copy_nearest(&super::read_examples(pairs, None)?.examples, &questions.examples),
        None if args.model.as_deref().is_some_and(Server::is_named_by) => {
            return from_server(
                &Server::connect(&args.model.unwrap_or_default())?,
                &questions.examples,
                args.max_tokens,
                &args.output,
            );
        }
        None => {
            let name = args.model.unwrap_or_default();
            let model = TunedModel::load(&name, &globals.load_options(), &mut progress::downloads())?;
            let asker = match Provenance::read(&name)?.filter(|_| model.needs_links()) {
                Some(Provenance { sources, examples }) => Some(teacher(
                    Some(graph_args::open(&sources, Default::default())?),
                    Limits::default(),
                    examples.as_deref(),
                )?),
                None => None,
            };
            let decoding = Decoding { grammar: !args.no_grammar, drafts: !args.no_drafts, max_tokens: args.max_tokens };
            predict(&model, asker.as_ref(), &questions.examples, &decoding)?
        }
    };
    super::write_lines(&args.output, &predictions)?;
    Ok(Outcome::Done)
}

/// The rows that were finished are written even if the server then fails.
fn from_server(server: &Server, pairs: &[Example], max_tokens: usize, file: &Path) -> anyhow::Result<Outcome> {
    let (mut predictions, mut bar) = (Vec::new(), Progress::new("Writing queries", Some(pairs.len() as u64)));
    let outcome = pairs.chunks(server.at_once()).try_for_each(|pairs| {
        std::thread::scope(|scope| {
            let asked: Vec<_> = pairs
                .iter()
                .map(|pair| scope.spawn(move || kglm_ask::served_query(server, pair, max_tokens)))
                .collect();
            for (pair, thread) in pairs.iter().zip(asked) {
                let (query, is_complete) = thread.join().expect("a request doesn't panic")?;
                if !is_complete {
                    output::warn(format_args!("the query for {} was cut at the limit of tokens", pair.id));
                }
                predictions.push(Prediction::new(pair, query));
                bar.advance(1);
            }
            anyhow::Ok(())
        })
    });
    if outcome.is_ok() || !predictions.is_empty() {
        super::write_lines(file, &predictions)?;
    }
    outcome.map(|()| Outcome::Done)
}

/// `asker` links the questions, for a model that needs that.
pub fn predict(
    model: &TunedModel,
    asker: Option<&Asker>,
    pairs: &[Example],
    decoding: &Decoding,
) -> anyhow::Result<Vec<Prediction>> {
    let questions: Vec<_> = pairs.iter().map(|pair| pair.question.as_str()).collect();
    let mut bar = Progress::new("Writing queries", Some(pairs.len() as u64));
    let finished = &mut |done: usize| bar.set(done as u64, pairs.len() as u64);
    let written = match asker {
        Some(asker) => asker.write_queries(model, &questions, decoding, finished)?,
        None => model.write(&questions, decoding, finished)?,
    };
    let cut = written.iter().filter(|query| !query.complete).count();
    if cut > 0 {
        output::warn(format_args!("{cut} of {} queries were cut at the limit of tokens", pairs.len()));
    }
    Ok(pairs.iter().zip(written).map(|(pair, query)| Prediction::new(pair, query.sparql)).collect())
}
