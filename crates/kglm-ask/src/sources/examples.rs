//! Runs an example's query for its own question, and for a rewording of it with other names, numbers or an attribute.

use std::collections::BTreeSet;
use std::ops::Range;

use kglm_sparql::Query;
use oxrdf::vocab::xsd;
use oxrdf::{Literal, Term};

use super::{Candidate, Source, SourceName};
use crate::Result;
use crate::mentions::{Mention, Mentions, Sense};
use crate::question::cues::{Bound, Cue};
use crate::question::{Part, Question};
use crate::search::cost;
use crate::vocabulary::Vocabulary;

/// Below that of any other reading.
const OWN_QUESTION: f32 = -2.0;
/// Partial matches followed at once.
const MAX_MATCHES: usize = 16;

/// A phrase of an example's question.
enum Phrase {
    /// A word that the graph has no meaning for, by its stem. A rewording has it too.
    Word(String),
    /// A rewording has a phrase with the same sense, unless it only gives the class of the name beside it.
    Same { sense: Sense, optional: bool },
    /// The stems after "regardless of".
    Waived(BTreeSet<String>),
    /// It stands for this term of the query, and a phrase of the same type can take its place.
    Slot(Sense, Term),
}

struct Template {
    id: String,
    question: Question,
    query: Query,
    phrases: Vec<Phrase>,
}

#[derive(Default)]
pub(crate) struct Templates(Vec<Template>);

/// A template's first phrases, found in a question.
#[derive(Clone, Default)]
struct Match<'a> {
    used: Vec<&'a Mention>,
    spans: Vec<Range<usize>>,
    swaps: Vec<(Term, Term)>,
    cost: f32,
}

/// The IRIs and literals that a query's text holds.
pub(crate) fn constants(query: &Query) -> Vec<Term> {
    let triples = query.triples();
    let ends = triples
        .iter()
        .flat_map(|triple| [&triple.subject, &triple.object])
        .filter_map(|term| Term::try_from(term.clone()).ok());
    let properties = triples.iter().flat_map(|triple| triple.properties()).map(|property| property.clone().into());
    ends.filter(|term| !term.is_blank_node())
        .chain(properties)
        .chain(crate::english::other_constants(query.algebra()))
        .collect()
}

/// The term among `constants` that a sense stands for.
pub(crate) fn term_for(sense: &Sense, constants: &[Term], vocabulary: &Vocabulary) -> Option<Term> {
    let fits = |term: &&Term| match (sense, term) {
        (Sense::Entities(_, entities), Term::NamedNode(iri)) => entities.iter().any(|entity| entity.iri == *iri),
        (Sense::Entities(_, entities), Term::Literal(literal)) => {
            entities.iter().any(|entity| entity.label == literal.value())
        }
        (Sense::Values(_, terms), term) => terms.contains(term),
        (Sense::Cue(Cue::Compare(bounds, _)), Term::Literal(literal)) => {
            literal.value().parse().is_ok_and(|number| bounds.len() == 1 && bounds[0].1 == Bound::Number(number))
        }
        (Sense::Attribute(index), Term::NamedNode(iri)) => vocabulary.attributes[*index].property == *iri,
        (Sense::Relation(index), Term::NamedNode(iri)) => vocabulary.relations[*index].property == *iri,
        (Sense::Kind(index), Term::NamedNode(iri)) => vocabulary.kinds[*index].class.as_ref() == Some(iri),
        _ => false,
    };
    constants.iter().find(fits).cloned()
}

/// Whether a word or a sense decides the meaning of a question without being a name or a term.
fn is_structural(question: &Question, token: usize) -> bool {
    question.tokens[token].part == Part::Content || matches!(question.word(token), "or" | "each" | "per" | "when")
}

impl Templates {
    pub fn pairs(&self) -> impl Iterator<Item = (&str, &Query)> {
        self.questions().zip(self.0.iter().map(|template| &template.query))
    }

    pub fn add(&mut self, id: &str, mentions: &Mentions, query: Query) {
        let constants = constants(&query);
        let question = &mentions.question;
        let mut phrases = Vec::new();
        let mut token = 0;
        while token < question.len() {
            let term = |mention: &Mention| term_for(&mention.sense, &constants, mentions.vocabulary);
            let matters = |mention: &&Mention| {
                let has_content = mention.span.clone().any(|token| is_structural(question, token));
                mention.span.start == token
                    && (has_content
                        || mention.sense == Sense::Cue(Cue::Count)
                        || (term(mention).is_some() && question.tokens[token].part == Part::Light))
            };
            let merit = |mention: &Mention| (mention.span.end, term(mention).is_some());
            let best = mentions
                .all
                .iter()
                .filter(matters)
                .max_by(|a, b| merit(a).cmp(&merit(b)).then(b.cost.total_cmp(&a.cost)));
            let Some(best) = best else {
                let is_own_name = mentions.vocabulary.own_names.contains(&question.tokens[token].word);
                phrases.extend(
                    (is_structural(question, token) && !is_own_name)
                        .then(|| Phrase::Word(question.tokens[token].stem.clone())),
                );
                token += 1;
                continue;
            };
            if best.sense == Sense::Cue(Cue::Waive) {
                // What is waived shapes the example's query, so a rewording has to waive the same things.
                let waived = best.span.clone().skip(2).filter(|&token| is_structural(question, token));
                phrases.push(Phrase::Waived(waived.map(|token| question.tokens[token].stem.clone()).collect()));
                token = best.span.end;
                continue;
            }
            let is_beside_name = |kind: usize| {
                let touches = |other: &Mention| other.span.end == best.span.start || other.span.start == best.span.end;
                mentions
                    .all
                    .iter()
                    .any(|other| touches(other) && matches!(other.sense, Sense::Entities(own, _) if own == kind))
            };
            phrases.push(match (&best.sense, term(best)) {
                (Sense::Kind(kind), _) => Phrase::Same { sense: best.sense.clone(), optional: is_beside_name(*kind) },
                (Sense::Relation(_), _) | (_, None) => Phrase::Same { sense: best.sense.clone(), optional: false },
                (sense, Some(term)) => Phrase::Slot(sense.clone(), term),
            });
            token = best.span.end;
        }
        self.0.push(Template { id: id.to_owned(), question: question.clone(), query, phrases });
    }

    pub fn questions(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|template| template.question.text.as_str())
    }
}

impl Source for Templates {
    fn propose(&self, mentions: &Mentions) -> Result<Vec<Candidate>> {
        let mut candidates = Vec::new();
        for template in &self.0 {
            let matches = template.matches(mentions)?;
            // Capitals can tell two names apart, so they only don't matter where the names link alike.
            let is_own = template.question.plain() == mentions.question.plain()
                && matches.first().is_none_or(|best| best.swaps.iter().all(|(old, new)| old == new));
            let own = is_own.then(|| Match {
                used: matches.first().map_or_else(Vec::new, |best| best.used.clone()),
                cost: OWN_QUESTION,
                ..Match::default()
            });
            for found in own.into_iter().chain(matches).take(if is_own { 1 } else { 3 }) {
                let Some(query) = swapped(&template.query, &found.swaps) else { continue };
                let mut candidate = Candidate::new(
                    SourceName::Example,
                    query.text().to_owned(),
                    found.cost,
                    mentions,
                    &found.used,
                    &[],
                );
                candidate
                    .notes
                    .push(format!("The query comes from example {}, “{}”", template.id, template.question.text));
                candidates.push(candidate);
            }
        }
        Ok(candidates)
    }
}

/// Goes by way of placeholders, so that two terms can trade places.
fn swapped(query: &Query, swaps: &[(Term, Term)]) -> Option<Query> {
    let swaps: Vec<_> = swaps.iter().filter(|(old, new)| old != new).collect();
    let placeholder = |index: usize| Term::from(oxrdf::NamedNode::new_unchecked(format!("urn:kglm:slot:{index}")));
    let mut query = query.clone();
    for (index, (old, _)) in swaps.iter().enumerate() {
        query = query.replace_term(old, &placeholder(index)).ok()?;
    }
    swaps
        .iter()
        .enumerate()
        .try_fold(query, |query, (index, (_, new))| query.replace_term(&placeholder(index), new).ok())
}

impl Template {
    /// The ways in which a question says all that this one does and nothing more, best first.
    fn matches<'a>(&self, mentions: &'a Mentions) -> Result<Vec<Match<'a>>> {
        let question = &mentions.question;
        if question.is_yes_no() != self.question.is_yes_no() {
            return Ok(Vec::new());
        }
        let mut matches = vec![Match::default()];
        for phrase in &self.phrases {
            let mut next = Vec::new();
            for found in &matches {
                extend(found, phrase, mentions, &mut next)?;
            }
            next.sort_by(|a, b| a.cost.total_cmp(&b.cost));
            next.truncate(MAX_MATCHES);
            matches = next;
        }
        let needs_a_phrase = |token: usize| {
            let is_term = |mention: &Mention| {
                mention.cost <= cost::PHRASE && !matches!(mention.sense, Sense::Cue(ref cue) if *cue != Cue::Count)
            };
            let is_own_name = mentions.vocabulary.own_names.contains(&question.tokens[token].word);
            (is_structural(question, token) && !is_own_name)
                || (question.tokens[token].part == Part::Light && mentions.covering(token).any(is_term))
        };
        matches.retain(|found| {
            let is_covered = |token: usize| found.spans.iter().any(|span| span.contains(&token));
            (0..question.len()).all(|token| is_covered(token) || !needs_a_phrase(token))
                && self.keeps_roles(found, mentions)
        });
        Ok(matches)
    }

    /// Reordering phrases can change what is asked for, or who does what to whom.
    fn keeps_roles(&self, found: &Match, mentions: &Mentions) -> bool {
        let vocabulary = mentions.vocabulary;
        let in_order = |test: &dyn Fn(&Sense) -> bool| {
            found.used.iter().filter(|mention| test(&mention.sense)).is_sorted_by_key(|mention| mention.span.start)
        };
        let nouns =
            || found.used.iter().filter(|mention| matches!(mention.sense, Sense::Kind(_) | Sense::Attribute(_)));
        let same_head = nouns().next().is_none_or(|head| nouns().all(|other| other.span.start >= head.span.start));
        let relations: Vec<_> = found
            .used
            .iter()
            .filter_map(|mention| {
                if let Sense::Relation(index) = mention.sense { Some(&vocabulary.relations[index]) } else { None }
            })
            .collect();
        let is_reversible = relations.iter().any(|relation| relation.subject == relation.object && !relation.symmetric);
        let has_operator = found
            .used
            .iter()
            .any(|mention| matches!(&mention.sense, Sense::Cue(cue) if !matches!(cue, Cue::Count | Cue::Waive)));
        let same_voice = ["by", "of"]
            .iter()
            .all(|word| self.question.plain().contains(word) == mentions.question.plain().contains(word));
        let order_matters = is_reversible || has_operator || relations.len() > 1;
        same_head && (!order_matters || in_order(&|_| true)) && (!is_reversible || same_voice)
    }
}

fn extend<'a>(found: &Match<'a>, phrase: &Phrase, mentions: &'a Mentions, next: &mut Vec<Match<'a>>) -> Result<()> {
    let is_free =
        |span: &Range<usize>| found.spans.iter().all(|taken| taken.end <= span.start || span.end <= taken.start);
    let with = |mention: &'a Mention, swap: Option<(Term, Term)>| {
        let mut found = found.clone();
        // Like slots are filled in the question's order.
        let out_of_order = found.spans.iter().filter(|span| span.start > mention.span.start).count();
        found.cost += mention.cost + 0.01 * out_of_order as f32;
        found.used.push(mention);
        found.spans.push(mention.span.clone());
        found.swaps.extend(swap);
        found
    };
    let free = mentions.all.iter().filter(|mention| is_free(&mention.span));
    match phrase {
        Phrase::Word(stem) => {
            let token = (0..mentions.question.len())
                .find(|&token| mentions.question.tokens[token].stem == *stem && is_free(&(token..token + 1)));
            next.extend(token.map(|token| {
                let mut found = found.clone();
                found.spans.push(token..token + 1);
                found
            }));
        }
        Phrase::Waived(stems) => {
            let question = &mentions.question;
            let waived = |span: &Range<usize>| -> BTreeSet<String> {
                span.clone()
                    .skip(2)
                    .filter(|&token| is_structural(question, token))
                    .map(|token| question.tokens[token].stem.clone())
                    .collect()
            };
            let same =
                free.filter(|mention| mention.sense == Sense::Cue(Cue::Waive) && waived(&mention.span) == *stems);
            next.extend(same.map(|mention| with(mention, None)));
        }
        Phrase::Same { sense, optional } => {
            next.extend(free.filter(|mention| mention.sense == *sense).map(|mention| with(mention, None)));
            next.extend(optional.then(|| found.clone()));
        }
        Phrase::Slot(sense, old) => {
            for mention in free {
                let new = replacement(sense, old, &mention.sense, mentions)?;
                let is_consistent =
                    |new: &Term| found.swaps.iter().all(|(other, earlier)| other != old || earlier == new);
                next.extend(new.filter(is_consistent).map(|new| with(mention, Some((old.clone(), new)))));
            }
        }
    }
    Ok(())
}

/// What takes the place of `old`, which stood for `sense`, in a query about `other`.
fn replacement(sense: &Sense, old: &Term, other: &Sense, mentions: &Mentions) -> Result<Option<Term>> {
    let Vocabulary { kinds, attributes, .. } = mentions.vocabulary;
    Ok(match (sense, other, old) {
        _ if sense == other => Some(old.clone()),
        (Sense::Entities(a, _), Sense::Entities(b, entities), Term::NamedNode(_)) if a == b && entities.len() == 1 => {
            Some(entities[0].iri.clone().into())
        }
        (Sense::Entities(a, _), Sense::Entities(b, entities), Term::Literal(old)) if a == b => {
            let label = &entities[0].label;
            let new = old.language().map_or_else(
                || Literal::new_simple_literal(label),
                |tag| Literal::new_language_tagged_literal_unchecked(label, tag),
            );
            // A label can stand for the things only if it is theirs alone.
            let property = kinds[*a].naming.map(|naming| &attributes[naming].property);
            let holders = mentions.graph.count(None, property, Some(&new.clone().into()))?;
            (holders == entities.len() as u64).then(|| new.into())
        }
        (Sense::Values(a, _), Sense::Values(b, terms), _) if a == b && terms.len() == 1 => Some(terms[0].clone()),
        (Sense::Attribute(a), Sense::Attribute(b), _) => {
            let (a, b) = (&attributes[*a], &attributes[*b]);
            let is_label = kinds[a.kind].naming.is_some_and(|naming| attributes[naming].property == a.property);
            (a.kind == b.kind && a.values == b.values && !is_label).then(|| b.property.clone().into())
        }
        (Sense::Cue(Cue::Compare(a, a_scale)), Sense::Cue(Cue::Compare(b, b_scale)), Term::Literal(old)) => match b
            .as_slice()
        {
            [(comparison, Bound::Number(number))] if *comparison == a[0].0 && a_scale == b_scale => {
                let datatype =
                    if old.datatype() == xsd::INTEGER && number.fract() != 0.0 { xsd::DECIMAL } else { old.datatype() };
                Some(Literal::new_typed_literal(number.to_string(), datatype).into())
            }
            _ => None,
        },
        _ => None,
    })
}
