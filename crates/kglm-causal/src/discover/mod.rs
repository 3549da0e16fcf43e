//! From documents to a causal graph, with the evidence for each edge.

mod abbreviations;
mod analysis;
mod demands;
mod documents;
mod edges;
mod export;
mod journal;
mod mentions;
mod reading;
mod review;
mod sentences;
mod truth;
mod variables;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use kglm_graph::Graph;
use serde::Serialize;

use crate::event::Observer;
use crate::{Classifier, Error, Event, Knowledge, LinkCounts, Result, Settings, Share};
pub use analysis::{Dropped, Effect};
pub use demands::{Arrow, Demands, read_arrows};
pub use documents::{Citation, Document};
pub use edges::{Edge, Evidence};
pub use export::Format;
use journal::Journal;
use mentions::Finder;
use reading::Reading;
pub use review::Reviews;
pub use truth::{Agreement, TruthScore};
pub use variables::{Node, Variables};

/// Of the JSON that a run writes.
const VERSION: u32 = 1;

/// A plan for reading documents. [`Discovery::new`] gives the usual one.
#[non_exhaustive]
pub struct Discovery<'a> {
    pub classifier: &'a Classifier,
    /// The classifier's, unless another context is wanted.
    pub settings: Settings,
    /// Gives context, and the variables if none are listed.
    pub graph: Option<&'a Graph>,
    pub variables: Option<Variables>,
    /// The types of the variables that are found; none means all.
    pub types: Vec<String>,
    pub share: Share,
    pub demands: Demands,
    pub reviews: Reviews,
    /// How many judgements are offered for review.
    pub review_size: usize,
    pub truth: Option<Vec<Arrow>>,
    /// A folder in which to keep judgements for the next run.
    pub cache: Option<PathBuf>,
    /// The files that will be written, which are no documents even if they lie among them.
    pub outputs: Vec<PathBuf>,
}

#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct CausalGraph {
    version: u32,
    /// The variables that have an edge.
    pub nodes: Vec<Node>,
    /// The likeliest first.
    pub edges: Vec<Edge>,
    /// The shortest cycle through each edge that lies on one, up to 1,000.
    pub cycles: Vec<Vec<String>>,
    pub opposed: Vec<Arrow>,
    pub dropped: Vec<Dropped>,
    pub effect: Option<Effect>,
    pub score: Option<TruthScore>,
    pub counts: Counts,
    pub method: Provenance,
    #[serde(skip)]
    variables: Vec<Node>,
    #[serde(skip)]
    doubts: review::Doubts,
}

#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Counts {
    pub documents: usize,
    /// Files, articles or rows that were left out, with a warning each.
    pub unreadable: usize,
    pub sentences: usize,
    /// Each once, however often its sentence is repeated.
    pub pairs: usize,
    /// The pairs that no earlier run had judged.
    #[serde(skip)]
    pub judged: usize,
    pub links: Option<LinkCounts>,
}

/// What a paper's methods section needs.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Provenance {
    kglm: &'static str,
    model: String,
    /// Of the trained folder.
    model_sha256: String,
    settings: serde_json::Value,
    share: Share,
    types: Vec<String>,
    demands: Demands,
    /// The SHA-256 of each file that was read.
    inputs: BTreeMap<String, String>,
}

impl<'a> Discovery<'a> {
    pub fn new(classifier: &'a Classifier, graph: Option<&'a Graph>) -> Self {
        Self {
            classifier,
            settings: classifier.settings().clone(),
            graph,
            variables: None,
            types: Vec::new(),
            share: classifier.share(),
            demands: Demands::default(),
            reviews: Reviews::default(),
            review_size: 100,
            truth: None,
            cache: None,
            outputs: Vec::new(),
        }
    }

    /// Reads files and folders. A document that can't be read is a warning, and the rest go on.
    pub fn read_files(&self, paths: &[PathBuf], observer: Observer) -> Result<CausalGraph> {
        let outputs: Vec<_> = self.outputs.iter().filter_map(|file| file.canonicalize().ok()).collect();
        let is_output = |file: &PathBuf| file.canonicalize().is_ok_and(|file| outputs.contains(&file));
        if let Some(both) = paths.iter().find(|path| is_output(path)) {
            return Err(Error::Setting(format!("{} would be overwritten; name another output", both.display())));
        }
        let mut files = documents::files(paths)?;
        files.retain(|file| !is_output(file));
        let mut reading = self.begin()?;
        for file in &files {
            documents::read(file, &mut |document| match document {
                Ok(document) => reading.read(&document, observer),
                Err(error) => {
                    reading.found.counts.unreadable += 1;
                    observer(Event::Warning(&format!("left out {error}")));
                    Ok(())
                }
            })?;
        }
        let mut graph = self.finish(reading, observer)?;
        files.iter().for_each(|file| graph.record_input(file));
        Ok(graph)
    }

    pub fn read(&self, documents: &[Document], observer: Observer) -> Result<CausalGraph> {
        let mut reading = self.begin()?;
        documents.iter().try_for_each(|document| reading.read(document, observer))?;
        self.finish(reading, observer)
    }

    fn begin(&self) -> Result<Reading<'_>> {
        // A slip is better found before the hours of judging than after.
        self.variables.as_ref().map_or_else(|| self.demands.check(), |all| self.demands.resolved(all).map(drop))?;
        let journal = self.cache.as_deref().map(|cache| Journal::open(cache, self.classifier, self.share));
        Ok(Reading {
            plan: self,
            finder: Finder {
                variables: self.variables.clone().unwrap_or_default(),
                is_listed: self.variables.is_some(),
                graph: self.graph,
                types: &self.types,
                annotated: HashMap::new(),
            },
            knowledge: Knowledge::new(self.graph, &self.settings)?,
            journal: journal.transpose()?.unwrap_or_default(),
            found: reading::Found::default(),
        })
    }

    fn finish(&self, mut reading: Reading, observer: Observer) -> Result<CausalGraph> {
        reading.judge_waiting(observer)?;
        let Reading { finder: Finder { variables, .. }, knowledge, found, .. } = reading;
        self.check_found(&variables, &found.counts, observer)?;
        let demands = self.demands.resolved(&variables)?;
        let (edges, dropped) = analysis::obey(found.ledger.into_edges(&variables.nodes), &demands);
        let directed = analysis::directed(&edges);
        let joined: HashSet<_> = edges.iter().flat_map(|edge| [&edge.source, &edge.target]).collect();
        let cycles = analysis::cycles(&directed);
        if cycles.len() == analysis::MAX_CYCLES {
            observer(Event::Warning(&format!("only the first {} cycles are listed", cycles.len())));
        }
        Ok(CausalGraph {
            version: VERSION,
            nodes: variables.nodes.iter().filter(|node| joined.contains(&node.name)).cloned().collect(),
            cycles,
            opposed: analysis::opposed(&directed),
            effect: demands.effect.as_ref().map(|arrow| analysis::effect(&directed, arrow)),
            score: self.truth.as_ref().map(|truth| truth::score(&edges, truth, &variables)),
            edges,
            dropped,
            counts: Counts { links: knowledge.counts(), ..found.counts },
            method: Provenance {
                kglm: env!("CARGO_PKG_VERSION"),
                model: self.settings.model().to_owned(),
                model_sha256: self.classifier.fingerprint()?,
                settings: serde_json::json!(self.settings),
                share: self.share,
                types: self.types.clone(),
                demands,
                inputs: BTreeMap::new(),
            },
            variables: variables
                .nodes
                .into_iter()
                .filter(|node| self.variables.is_some() || node.mentions > 0)
                .collect(),
            doubts: found.doubts,
        })
    }

    fn check_found(&self, variables: &Variables, counts: &Counts, observer: Observer) -> Result<()> {
        let kinds: std::collections::BTreeSet<_> =
            variables.nodes.iter().filter_map(|node| node.kind.as_deref()).collect();
        let is_found = |wanted: &&String| kinds.iter().any(|kind| kind.eq_ignore_ascii_case(wanted));
        if counts.documents == 0 {
            Err(Error::Data("no document could be read; each file was left out, or has no rows".into()))
        } else if variables.nodes.is_empty() && self.graph.is_none() {
            Err(Error::Setting("there are no variables; list them with --variables, or find them with --graph".into()))
        } else {
            let found = Vec::from_iter(kinds.iter().copied()).join(", ");
            for wanted in self.types.iter().filter(|wanted| !is_found(wanted)) {
                observer(Event::Warning(&format!(
                    "nothing of the type {wanted} is mentioned; the types found are: {found}"
                )));
            }
            let unseen: Vec<_> =
                variables.nodes.iter().filter(|node| self.variables.is_some() && node.mentions == 0).collect();
            if let Some(first) = unseen.first() {
                let (count, all) = (unseen.len(), variables.nodes.len());
                observer(Event::Warning(&format!(
                    "{count} of {all} variables were never found, such as \"{}\"",
                    first.name
                )));
            }
            Ok(())
        }
    }
}

impl CausalGraph {
    /// Notes a file's hash among the inputs, if it is a file that can be read again.
    pub fn record_input(&mut self, path: &Path) {
        if let Some(hash) = path.is_file().then(|| kglm_files::sha256(path).ok()).flatten() {
            self.method.inputs.insert(path.display().to_string(), hash);
        }
    }

    /// The sheet of the least certain judgements. What a person has written in an earlier one stays.
    pub fn write_review_sheet(&self, path: &Path) -> Result<()> {
        self.doubts.write(path)
    }

    /// Every variable with its counts and link, as a table that [`Variables::read`] takes back.
    pub fn write_mentions(&self, path: &Path) -> Result<()> {
        let mut nodes: Vec<_> = self.variables.iter().collect();
        nodes.sort_by_key(|node| std::cmp::Reverse(node.mentions));
        // A name that meant two things in two documents can't stand for either in a list.
        let mut holders = HashMap::<&String, usize>::new();
        for name in nodes.iter().flat_map(|node| node.synonyms.iter().chain([&node.name])) {
            *holders.entry(name).or_default() += 1;
        }
        // Each name is among its own synonyms, so that it is still found after its row is renamed.
        let rows = nodes.iter().map(|node| {
            let synonyms: Vec<_> =
                node.synonyms.iter().filter(|name| holders[name] == 1).chain([&node.name]).cloned().collect();
            let [kind, id] = [&node.kind, &node.id].map(|cell| cell.clone().unwrap_or_default());
            vec![node.name.clone(), synonyms.join("|"), kind, id, node.mentions.to_string(), node.documents.to_string()]
        });
        let header = ["name", "synonyms", "type", "id", "mentions", "documents"].map(String::from).to_vec();
        Ok(kglm_files::write_table(path, &[header].into_iter().chain(rows).collect::<Vec<_>>())?)
    }
}
