//! One pass over the documents: sentences, mentions, pairs, judgements.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use super::edges::{Evidence, Ledger};
use super::journal::{Journal, Key};
use super::mentions::{Abbreviations, Finder, Mention};
use super::review::{Doubts, pair_key};
use super::{Citation, Counts, Discovery, Document, sentences};
use crate::classifier::{Stance, carries_list_on, stance};
use crate::event::Observer;
use crate::{Direction, Entity, Event, Instance, Judgement, Knowledge, Result};

const PAIRS_PER_BATCH: usize = 128;
/// Far beyond prose, but not beyond a table or a list of genes that lost its line breaks.
const MAX_SENTENCE_BYTES: usize = 10_000;
const MAX_MENTIONS: usize = 100;

pub(super) struct Reading<'a> {
    pub plan: &'a Discovery<'a>,
    pub finder: Finder<'a>,
    pub knowledge: Knowledge<'a>,
    pub journal: Journal,
    pub found: Found,
}

#[derive(Default)]
pub(super) struct Found {
    pub ledger: Ledger,
    pub doubts: Doubts,
    pub counts: Counts,
    seen: HashSet<Key>,
    waiting: Vec<(Instance, Origin)>,
}

struct Origin {
    variables: [usize; 2],
    citation: Citation,
    document_number: usize,
}

impl Reading<'_> {
    pub fn read(&mut self, document: &Document, observer: Observer) -> Result<()> {
        self.found.counts.documents += 1;
        document.warnings.iter().for_each(|warning| observer(Event::Warning(warning)));
        let (mut defined, mut mentioned) = (Abbreviations::new(), HashSet::new());
        for span in sentences::split(&document.text) {
            self.found.counts.sentences += 1;
            let sentence = &document.text[span.clone()];
            let mentions =
                (sentence.len() <= MAX_SENTENCE_BYTES).then(|| self.finder.find(document, &span, &mut defined));
            let Some(mentions) = mentions.transpose()?.filter(|mentions| mentions.len() <= MAX_MENTIONS) else {
                let limits = format!("over {MAX_SENTENCE_BYTES} bytes or {MAX_MENTIONS} mentions");
                observer(Event::Warning(&format!("{}: left out a sentence of {limits}", document.citation.document)));
                continue;
            };
            for (span, variable) in &mentions {
                self.finder.variables.note_name(*variable, &sentence[span.clone()]);
                let node = &mut self.finder.variables.nodes[*variable];
                node.mentions += 1;
                node.documents += usize::from(mentioned.insert(*variable));
            }
            for [a, b] in pairs(sentence, &mentions) {
                let is_listed = self.plan.classifier.sets_peers_aside() && share_a_list(sentence, &mentions, [a, b]);
                let (citation, document_number) = (document.citation.clone(), self.found.counts.documents);
                let mut instance = instance(sentence, [&a.0, &b.0]);
                instance.place.clone_from(&citation.document);
                self.consider(instance, Origin { variables: [a.1, b.1], citation, document_number }, is_listed);
                if self.found.waiting.len() >= self.plan.classifier.rows_at_once().unwrap_or(PAIRS_PER_BATCH) {
                    self.judge_waiting(observer)?;
                }
            }
        }
        Ok(())
    }

    fn consider(&mut self, instance: Instance, origin: Origin, is_listed: bool) {
        if !self.found.seen.insert(pair_key(&instance)) {
            return;
        }
        self.found.counts.pairs += 1;
        let (decision, stance) = (self.plan.reviews.decision(&instance), stance(&instance));
        if decision.map_or(stance == Stance::Asserts && !is_listed, |(causal, _)| causal) {
            return self.found.waiting.push((instance, origin));
        }
        if decision.is_none() {
            // Cues can be wrong too, so what they set aside fills any room that is left in the sheet.
            let unjudged = Judgement { causal: false, probability: 0.0, direction: None };
            self.found.doubts.offer(self.plan.review_size, &instance, unjudged, &origin.citation.document);
        }
        if stance == Stance::Denies && !is_listed {
            self.record(instance, origin, None, decision.is_some());
        }
    }

    pub fn judge_waiting(&mut self, observer: Observer) -> Result<()> {
        let (mut instances, origins): (Vec<_>, Vec<_>) = std::mem::take(&mut self.found.waiting).into_iter().unzip();
        let nodes = &self.finder.variables.nodes;
        let ids: Vec<_> = origins.iter().map(|origin| origin.variables.map(|at| nodes[at].id.as_deref())).collect();
        self.knowledge.add_by_ids(&mut instances, &ids)?;
        let Discovery { classifier, share, reviews, review_size, .. } = self.plan;
        let (judgements, new) = self.journal.recall_or(&instances, |new| classifier.judge(new, *share, observer))?;
        self.found.counts.judged += new;
        observer(Event::Judged(instances.len() - new));
        for ((instance, origin), judgement) in instances.into_iter().zip(origins).zip(judgements) {
            if let Some((_, given)) = reviews.decision(&instance) {
                let direction = match given.or(judgement.direction) {
                    None => classifier.directions(&[&instance])?.pop(),
                    known => known,
                };
                self.record(instance, origin, Some(Judgement { causal: true, probability: 1.0, direction }), true);
                continue;
            }
            self.found.doubts.offer(*review_size, &instance, judgement, &origin.citation.document);
            if judgement.causal {
                self.record(instance, origin, Some(judgement), false);
            }
        }
        Ok(())
    }

    /// No `support` is a denial.
    fn record(&mut self, instance: Instance, origin: Origin, support: Option<Judgement>, reviewed: bool) {
        let Origin { variables: [a, b], citation, document_number } = origin;
        let (direction, probability) = (support.and_then(|own| own.direction), support.map(|own| own.probability));
        let (sentence, context, supports) = (instance.text, instance.context, support.is_some());
        let evidence = Evidence { sentence, citation, supports, probability, reviewed, context, document_number };
        let pair = if direction == Some(Direction::Backward) { [b, a] } else { [a, b] };
        self.found.ledger.add(pair, direction.is_some(), evidence);
    }
}

/// For each two variables, their nearest mentions, though not across the colon of a heading or the seam of two
/// clauses if that can be helped.
fn pairs<'a>(sentence: &str, mentions: &'a [Mention]) -> impl Iterator<Item = [&'a Mention; 2]> + use<'a> {
    let distance = |[a, b]: &[&Mention; 2]| {
        let between = &sentence[a.0.end..b.0.start];
        (between.contains([':', ';']) || [",", ", and", ", but"].contains(&between.trim()), between.len())
    };
    let mut nearest = BTreeMap::new();
    for (at, a) in mentions.iter().enumerate() {
        for b in mentions[at + 1..].iter().filter(|b| b.1 != a.1) {
            let best = nearest.entry((a.1.min(b.1), a.1.max(b.1))).or_insert([a, b]);
            *best = std::cmp::min_by_key(*best, [a, b], distance);
        }
    }
    nearest.into_values()
}

/// "A and B" alone is no list, since it is how a sentence on their interaction begins.
fn share_a_list(sentence: &str, mentions: &[Mention], [a, b]: [&Mention; 2]) -> bool {
    let gap = |pair: &[Mention]| &sentence[pair[0].0.end..pair[1].0.start];
    let mut lists = mentions.chunk_by(|before, after| carries_list_on(&sentence[before.0.end..after.0.start]));
    lists.any(|list| list.contains(a) && list.contains(b) && (list.len() > 2 || gap(list).contains([',', '('])))
}

fn instance(sentence: &str, spans: [&Range<usize>; 2]) -> Instance {
    let squeezed = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let entities = spans.map(|span| {
        let (name, end) = (squeezed(&sentence[span.clone()]), squeezed(&sentence[..span.end]).len());
        Entity { span: end - name.len()..end, name }
    });
    Instance::unlabelled(squeezed(sentence), entities)
}
