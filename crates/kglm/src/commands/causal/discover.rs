use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kglm_causal::discover::{Arrow, CausalGraph, Demands, Discovery, Format, Reviews, Variables, read_arrows};
use kglm_causal::{Contexts, Share};

use super::judge::{Judge, JudgeArgs};
use super::reporter::reporter;
use crate::Globals;
use crate::graph_args::GraphArgs;
use crate::output::{self, Output};

/// How many cycles or dropped edges are named on the terminal; the JSON has all.
const SHOWN: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// Text or Markdown files, folders, tables with a text column, PubMed or PubTator exports, or "demo"
    #[arg(required = true)]
    documents: Vec<PathBuf>,
    /// Where to write the graph: .json, .csv, .graphml, .dot, .dagitty, .svg or .html; may be repeated
    #[arg(short, long, value_name = "FILE", required = true)]
    output: Vec<PathBuf>,
    /// A name a line, or a table with name and synonyms [default: what the graph or PubTator names]
    #[arg(long, value_name = "FILE")]
    variables: Option<PathBuf>,
    /// Find only variables of these types, such as Gene,Disease
    #[arg(long, value_delimiter = ',', conflicts_with = "variables")]
    types: Vec<String>,
    /// How many of the pairs that share a sentence are causal, such as 20% [default: as many as in training]
    #[arg(long)]
    share: Option<Share>,
    /// More labelled sheets that override the model. The one beside the output is always read
    #[arg(long, value_name = "FILE")]
    review: Vec<PathBuf>,
    /// How many doubtful judgements to offer for review
    #[arg(long, value_name = "N", default_value_t = 100, hide_short_help = true)]
    review_size: usize,
    /// A known graph to score against: a table with source and target
    #[arg(long, value_name = "FILE")]
    truth: Option<String>,
    #[command(flatten)]
    graph: GraphArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    demands: DemandArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The final graph")]
struct DemandArgs {
    /// Leave out edges less likely than this
    #[arg(long, value_name = "P", default_value_t = 0.0, value_parser = probability)]
    threshold: f64,
    /// Leave out edges that fewer documents support
    #[arg(long, value_name = "N", default_value_t = 1)]
    min_documents: usize,
    /// Break every cycle, by dropping the weakest edges
    #[arg(long)]
    acyclic: bool,
    /// An edge that must be there, as "A->B", or a table of them; may be repeated
    #[arg(long, value_name = "EDGE")]
    require: Vec<String>,
    /// An edge that must not be there, in the same way
    #[arg(long, value_name = "EDGE")]
    forbid: Vec<String>,
    /// List the confounders and mediators between this variable and --outcome
    #[arg(long, value_name = "NAME", requires = "outcome")]
    exposure: Option<String>,
    /// The variable that --exposure may affect
    #[arg(long, value_name = "NAME", requires = "exposure")]
    outcome: Option<String>,
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("expected a number from 0 to 1")
}

impl DemandArgs {
    fn read(self) -> Result<Demands> {
        let arrows = |given: &[String]| given.iter().map(|one| read_arrows(one)).collect::<Result<Vec<_>, _>>();
        Ok(Demands {
            threshold: self.threshold,
            min_documents: self.min_documents,
            acyclic: self.acyclic,
            required: arrows(&self.require)?.concat(),
            forbidden: arrows(&self.forbid)?.concat(),
            effect: self.exposure.zip(self.outcome).map(Arrow::from),
        })
    }
}

pub fn run(args: Args, globals: &Globals) -> Result<()> {
    args.output.iter().try_for_each(|file| Format::of(file).map(drop))?;
    let [sheet, mentions, knowledge] =
        ["review.csv", "mentions.csv", "knowledge.json"].map(|ending| args.output[0].with_extension(ending));
    let sheets: Vec<_> = sheet.exists().then(|| sheet.clone()).into_iter().chain(args.review).collect();
    let mut reviews = Reviews::default();
    for file in &sheets {
        reviews.read(file)?.iter().for_each(output::warn);
    }
    let variables = args.variables.as_deref().map(Variables::read).transpose()?;
    variables.iter().flat_map(|variables| &variables.warnings).for_each(output::warn);
    let given = args.graph.sources();
    let named = [&given.graphs, &given.aliases, &args.demands.require, &args.demands.forbid]
        .into_iter()
        .flatten()
        .chain(&args.truth);
    let inputs: Vec<PathBuf> = named
        .map(PathBuf::from)
        .chain(args.variables.clone())
        .chain(sheets.clone())
        .filter(|file| file.is_file())
        .collect();
    let is_input = |file: &&PathBuf| inputs.iter().any(|input| input.canonicalize().ok() == file.canonicalize().ok());
    if let Some(file) = args.output.iter().find(is_input) {
        bail!("{} would be overwritten; name another output", file.display());
    }
    let (demands, truth) = (args.demands.read()?, args.truth.as_deref().map(read_arrows).transpose()?);

    let Judge { classifier, settings, sources } = args.judge.load(&args.graph, globals)?;
    let needs_graph = !sources.is_empty() && (variables.is_none() || matches!(settings.contexts, Contexts::Graph(_)));
    let graph = needs_graph.then(|| args.graph.open_sources(&sources)).transpose()?;
    let mut plan = Discovery::new(&classifier, graph.as_ref());
    (plan.settings, plan.variables, plan.types) = (settings, variables, args.types);
    (plan.demands, plan.reviews, plan.review_size, plan.truth) = (demands, reviews, args.review_size, truth);
    plan.share = args.share.unwrap_or(plan.share);
    plan.cache = Some(kglm_files::cache_folder()?);
    plan.outputs = args.output.iter().chain([&sheet, &mentions, &knowledge]).cloned().collect();
    let mut found = plan.read_files(&args.documents, &mut reporter("Reading"))?;
    classifier.warnings().iter().for_each(output::warn);

    sources.graphs.iter().chain(&sources.aliases).for_each(|file| found.record_input(Path::new(file)));
    inputs.iter().for_each(|file| found.record_input(file));
    args.output.iter().try_for_each(|file| found.write(file))?;
    found.write_review_sheet(&sheet)?;
    found.write_knowledge(&knowledge)?;
    // The table that the user pruned and passed back is theirs now.
    if !is_input(&&mentions) {
        found.write_mentions(&mentions)?;
    }

    let mut out = Output::new(globals.format, ["source", "target", "probability", "documents", "contradictions"]);
    for edge in &found.edges {
        let denials = edge.evidence.iter().filter(|evidence| !evidence.supports).count();
        let numbers = [format!("{:.2}", edge.probability), edge.documents.to_string(), denials.to_string()];
        out.record(edge, [[&edge.source, &edge.target].into_iter().chain(&numbers)])?;
    }
    summarise(&found);
    output::note(format!("To correct the model, fill in the labels in {} and run this again.", sheet.display()));
    out.finish()
}

fn summarise(found: &CausalGraph) {
    let counts = &found.counts;
    output::note(format!(
        "Edges: {}. Documents: {} read, {} left out. Sentences: {}. Pairs: {}, of which {} were newly judged.",
        found.edges.len(),
        counts.documents,
        counts.unreadable,
        counts.sentences,
        counts.pairs,
        counts.judged
    ));
    counts.links.inspect(|links| output::note(links));
    if found.edges.iter().any(|edge| !edge.directed) {
        output::warn("this classifier can't tell cause from effect, so source and target may be either way round");
    }
    let list = |title: &str, items: Vec<String>| {
        let more = if items.len() > SHOWN { format!("; and {} more", items.len() - SHOWN) } else { String::new() };
        if !items.is_empty() {
            output::note(format!("{title}: {}{more}", items[..items.len().min(SHOWN)].join("; ")));
        }
    };
    list("Opposed", found.opposed.iter().map(|pair| pair.join(" <-> ")).collect());
    list("Cycles", found.cycles.iter().map(|cycle| format!("{} -> {}", cycle.join(" -> "), cycle[0])).collect());
    list(
        "Dropped",
        found
            .dropped
            .iter()
            .map(|own| format!("{} -> {} ({})", own.edge.source, own.edge.target, own.reason))
            .collect(),
    );
    if let Some(effect) = &found.effect {
        for (title, names) in [("confounders", &effect.confounders), ("mediators", &effect.mediators)] {
            output::note(format!(
                "Candidate {title}: {}",
                if names.is_empty() { "none".to_owned() } else { names.join("; ") }
            ));
        }
    }
    if let Some(score) = &found.score {
        for (title, own) in [("Directed", score.directed), ("Undirected", score.undirected)] {
            output::note(format!(
                "{title}: precision {:.3}, recall {:.3}, F1 {:.3}",
                own.precision, own.recall, own.f1
            ));
        }
        output::note(format!("Structural Hamming distance: {}", score.shd));
        list("In the truth, but not among the variables", score.unknown.iter().cloned().collect());
    }
}
