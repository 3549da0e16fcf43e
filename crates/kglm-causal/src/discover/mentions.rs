//! Which variables each sentence of a document mentions.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

use kglm_graph::{Graph, word_spans};

use super::abbreviations::definitions;
use super::documents::Document;
use super::variables::Variables;
use crate::Result;

/// A longer abbreviation that the graph knows is believed even where the graph lacks its long form.
const MAX_DOUBTED_LETTERS: usize = 3;

pub(super) type Mention = (Range<usize>, usize);

pub(super) struct Finder<'a> {
    pub variables: Variables,
    /// Whether the user listed the variables, so that no others are added.
    pub is_listed: bool,
    pub graph: Option<&'a Graph>,
    /// The types wanted, or none for all.
    pub types: &'a [String],
    pub annotated: HashMap<String, usize>,
}

/// What each abbreviation in a document stands for; `None` for something that is no variable.
pub(super) type Abbreviations = HashMap<String, Option<usize>>;

/// A mention before its variable is made, so that one which loses to a longer one leaves no trace.
enum Found {
    Known(usize),
    New { name: String, id: Option<String>, kind: Option<String> },
}

impl Finder<'_> {
    /// In order, without overlaps, and with spans counted from the sentence's start.
    pub fn find(
        &mut self,
        document: &Document,
        at: &Range<usize>,
        defined: &mut Abbreviations,
    ) -> Result<Vec<Mention>> {
        let sentence = &document.text[at.clone()];
        let mut found = self.candidates(document, at)?;
        for definition in definitions(sentence) {
            let short = &sentence[definition.short.clone()];
            let is_long_form =
                |span: &Range<usize>| span.end == definition.long.end && span.start <= definition.long.start;
            let long = found.iter().filter(|(span, _)| is_long_form(span)).min_by_key(|(span, _)| span.start);
            if let Some((_, long)) = long {
                defined.insert(short.to_owned(), Some(self.variable(long)));
            } else if !self.is_listed && document.annotations.is_empty() {
                if short.len() <= MAX_DOUBTED_LETTERS {
                    defined.insert(short.to_owned(), None);
                } else if found.iter().any(|(span, _)| *span == definition.short) {
                    found.retain(|(span, _)| !definition.long.contains(&span.start));
                }
            }
        }
        found.retain(|(span, _)| !defined.contains_key(&sentence[span.clone()]));
        let (starts, ends): (HashSet<_>, HashSet<_>) = word_spans(sentence).map(|word| (word.start, word.end)).unzip();
        for (short, variable) in defined.iter().filter_map(|(short, variable)| Some((short, (*variable)?))) {
            let spans = sentence.match_indices(short).map(|(start, _)| start..start + short.len());
            let whole = spans.filter(|span| starts.contains(&span.start) && ends.contains(&span.end));
            found.extend(whole.map(|span| (span, Found::Known(variable))));
        }

        found.sort_by_key(|(span, _)| (Reverse(span.len()), span.start));
        let mut kept: Vec<Mention> = Vec::new();
        for (span, found) in &found {
            if kept.iter().all(|(other, _)| other.end <= span.start || span.end <= other.start) {
                kept.push((span.clone(), self.variable(found)));
            }
        }
        kept.retain(|(_, variable)| self.is_listed || self.is_wanted(*variable));
        kept.sort_by_key(|(span, _)| span.start);
        Ok(kept)
    }

    fn candidates(&self, document: &Document, at: &Range<usize>) -> Result<Vec<(Range<usize>, Found)>> {
        let sentence = &document.text[at.clone()];
        Ok(match self.graph {
            _ if self.is_listed => {
                self.variables.find(sentence).into_iter().map(|(span, known)| (span, Found::Known(known))).collect()
            }
            Some(graph) if document.annotations.is_empty() => {
                let linked = graph.find_mentions(sentence)?.into_iter();
                linked
                    .map(|(span, to)| (span, Found::New { name: to.label, id: Some(to.id), kind: to.type_label }))
                    .collect()
            }
            _ => {
                let inside =
                    document.annotations.iter().filter(|own| at.start <= own.span.start && own.span.end <= at.end);
                let found = inside.map(|own| {
                    let (name, kind) = (document.text[own.span.clone()].to_owned(), Some(own.kind.clone()));
                    (own.span.start - at.start..own.span.end - at.start, Found::New { name, id: own.id.clone(), kind })
                });
                found.collect()
            }
        })
    }

    /// Things of one name are one variable, and so are names with one id.
    fn variable(&mut self, found: &Found) -> usize {
        match found {
            Found::Known(variable) => *variable,
            Found::New { name, id, kind } => {
                let identity = format!("{kind:?} {}", id.as_ref().unwrap_or(name));
                *self.annotated.entry(identity).or_insert_with(|| {
                    let variable = self.variables.named(name);
                    let node = &mut self.variables.nodes[variable];
                    if node.kind.is_none() {
                        (node.id, node.kind) = (id.clone(), kind.clone());
                    }
                    variable
                })
            }
        }
    }

    fn is_wanted(&self, variable: usize) -> bool {
        let kind = self.variables.nodes[variable].kind.as_deref().unwrap_or_default();
        self.types.is_empty() || self.types.iter().any(|wanted| wanted.eq_ignore_ascii_case(kind))
    }
}
