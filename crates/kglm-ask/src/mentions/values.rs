//! Finds the entities and the attribute values that a question names.

use std::ops::Range;

use kglm_graph::{How, LinkOptions, Match, singular};
use oxrdf::Term;

use super::{Basis, Entity, Mentions, Sense};
use crate::Result;
use crate::meaning::Meaning;
use crate::question::{Part, Question};
use crate::search::cost;
use crate::vocabulary::Values;

/// The longest name looked for, and the longest looked for by near misses, in words.
const MAX_NAME_WORDS: usize = 14;
const MAX_NEAR_WORDS: usize = 4;
/// Enough for a name that every species or every country has its own of.
const MAX_MATCHES: usize = 100;
/// A word that is a part of more values than this doesn't pick one out.
const MAX_PARTIAL: usize = 2;
/// How near in meaning "French" has to be to "France", and "female" to the attribute that holds "F".
const DERIVED_SIMILARITY: f32 = 0.68;
const CODE_SIMILARITY: f32 = 0.4;

/// The cost of a match from the linker's score, where a label has 1 and an alias 0.9.
fn cost_of(score: f32) -> f32 {
    (1.0 - score) * 2.5
}

impl Mentions<'_> {
    fn is_word_span(&self, span: &Range<usize>) -> bool {
        let tokens = &self.question.tokens[span.clone()];
        tokens[0].part != Part::Mark
            && tokens[0].word != "'s"
            && (tokens[tokens.len() - 1].part != Part::Mark || tokens[tokens.len() - 1].word == ")")
    }

    pub(super) fn find_values(&mut self) -> Result<()> {
        let options = LinkOptions { loose: false, limit: MAX_MATCHES, ..LinkOptions::default() };
        let spans = self.spans(MAX_NAME_WORDS);
        self.graph
            .expect_names(spans.iter().filter(|span| self.is_word_span(span)).map(|span| self.question.slice(span)))?;
        for span in spans {
            if !self.is_word_span(&span) {
                continue;
            }
            let text = self.question.slice(&span).to_owned();
            let has = |part: Part| self.question.tokens[span.clone()].iter().any(|token| token.part == part);
            let capitalised = span.clone().any(|token| self.question.is_capitalised(token));
            let is_name_like = has(Part::Content) || capitalised;
            let is_term = self.all.iter().any(|other| other.span == span && other.cost < 0.2);
            // A word with a job in the sentence or the schema is seldom a name too, unless its capitals say so.
            let doubt = if capitalised || (is_name_like && !is_term) { 0.0 } else { cost::UNUSUAL * 2.0 };
            if is_name_like {
                let mut matches = self.graph.link_with(&text, &options)?.matches;
                // The linker runs words together, but "a new" is not "anew".
                let ends = [span.start, span.end - 1].map(|token| &self.question.tokens[token]);
                let has_ends = |name: Question| {
                    ends.iter().all(|end| end.part != Part::Function || name.plain().contains(&end.word.as_str()))
                };
                matches.retain(|found| span.len() == 1 || has_ends(Question::new(&found.matched)));
                self.add_matches(&span, &matches, doubt, Basis::Name)?;
            }
            let mut found: Vec<(usize, Vec<Term>, f32)> = Vec::new();
            for value in self.graph.find_values(&text)? {
                let kinds = self.vocabulary.kinds_holding(value.class.as_ref());
                for (index, attribute) in self.vocabulary.attributes.iter().enumerate() {
                    let kind = &self.vocabulary.kinds[attribute.kind];
                    let is_label = kind.labelled && kind.naming == Some(index);
                    if attribute.property != value.property || !kinds.contains(&attribute.kind) || is_label {
                        continue;
                    }
                    match found.iter_mut().find(|(other, ..)| *other == index) {
                        Some((_, terms, _)) => terms.push(value.value.clone().into()),
                        None => found.push((index, vec![value.value.clone().into()], cost_of(value.score))),
                    }
                }
            }
            for (attribute, terms, cost) in found {
                let is_key = if self.vocabulary.attributes[attribute].is_key { cost::TIE_BREAK } else { 0.0 };
                let is_small_number = self.vocabulary.attributes[attribute].is_numeric() && text.len() < 5;
                let is_near = |other: &Range<usize>| other.end + 1 >= span.start && other.start <= span.end;
                let is_introduced = self.all.iter().any(|other| {
                    other.sense == Sense::Attribute(attribute) && other.span != span && is_near(&other.span)
                });
                let doubt = if is_introduced { 0.0 } else { doubt };
                if !is_small_number {
                    self.push(
                        span.clone(),
                        Sense::Values(attribute, terms),
                        cost + doubt + is_key + cost::TIE_BREAK,
                        Basis::Name,
                    );
                }
            }
        }
        Ok(())
    }

    /// Matches of one kind that share a label are one sense: first those spelt as in the question, then all of them.
    fn add_matches(&mut self, span: &Range<usize>, matches: &[Match], doubt: f32, basis: Basis) -> Result<()> {
        let mut groups: Vec<(usize, Vec<&Match>)> = Vec::new();
        for found in matches.iter().filter(|found| found.kind == kglm_graph::Kind::Entity) {
            let mut kinds: Vec<usize> =
                found.types.iter().flat_map(|class| self.vocabulary.kinds_holding(Some(class))).collect();
            if kinds.is_empty() {
                self.add_link_value(span, found, doubt, basis)?;
                kinds = self.vocabulary.kinds_holding(None);
            }
            kinds.sort_unstable();
            kinds.dedup();
            for kind in kinds {
                let same = |group: &&mut (usize, Vec<&Match>)| {
                    group.0 == kind && group.1[0].label.eq_ignore_ascii_case(&found.label)
                };
                match groups.iter_mut().find(same) {
                    Some(group) => group.1.push(found),
                    None => groups.push((kind, vec![found])),
                }
            }
        }
        // A class with one relation is little more than a list of values. Its lack of rival relations must not win it a
        // name that a fuller class has too: "drugs for gout" are about the disease, not the side effect.
        let vocabulary = self.vocabulary;
        let relations = |kind: usize| vocabulary.hops(kind).len();
        let fuller = groups.iter().filter(|(kind, _)| relations(*kind) > 1 && !vocabulary.kinds[*kind].is_broad());
        let fuller_score = fuller.flat_map(|(_, group)| group).map(|found| found.score).fold(0.0, f32::max);
        for (rank, (kind, group)) in groups.into_iter().enumerate() {
            let entity =
                |found: &&Match| Entity { iri: found.iri.clone(), id: found.id.clone(), label: found.label.clone() };
            let best = group.iter().map(|found| found.score).fold(0.0, f32::max);
            let is_level = |score: f32| score > best - 0.005;
            let written = self.question.slice(span);
            let has_verbatim = group.iter().any(|found| found.matched == written);
            let is_closest =
                |found: &&&Match| if has_verbatim { found.matched == written } else { is_level(found.score) };
            let closest: Vec<Entity> = group.iter().filter(is_closest).map(entity).collect();
            let broad = if self.vocabulary.kinds[kind].is_broad() { cost::TIE_BREAK } else { 0.0 };
            let is_lesser = relations(kind) == 1 && is_level(fuller_score);
            let lesser = if is_lesser { cost::UNUSUAL } else { 0.0 };
            let cost = cost_of(best) + doubt + broad + lesser + 0.01 * rank.min(5) as f32;
            let basis = if group[0].how == How::Broader { Basis::Guess } else { basis };
            if closest.len() < group.len() {
                self.push(span.clone(), Sense::Entities(kind, group.iter().map(entity).collect()), cost + 0.2, basis);
            }
            self.push(span.clone(), Sense::Entities(kind, closest), cost, basis);
        }
        Ok(())
    }

    /// A thing with no class, such as a cross-reference, is a value of the attributes that point to it.
    fn add_link_value(&mut self, span: &Range<usize>, found: &Match, doubt: f32, basis: Basis) -> Result<()> {
        let term = Term::from(found.iri.clone());
        for (index, attribute) in self.vocabulary.attributes.iter().enumerate() {
            if attribute.values == Values::Link && self.graph.count(None, Some(&attribute.property), Some(&term))? > 0 {
                let cost = cost_of(found.score) + doubt + 2.0 * cost::TIE_BREAK;
                self.push(span.clone(), Sense::Values(index, vec![term.clone()]), cost, basis);
            }
        }
        Ok(())
    }

    /// Near misses, for phrases with a word that nothing else explains.
    pub(super) fn find_near_values(&mut self, meaning: Option<&Meaning>) -> Result<()> {
        let options = LinkOptions { limit: MAX_MATCHES, ..LinkOptions::default() };
        let is_open = |token: usize| self.is_unknown(token) || self.covering(token).all(|mention| mention.cost > 0.4);
        let is_content = |token: usize| self.question.tokens[token].part == Part::Content;
        let mut spans = self.spans(MAX_NEAR_WORDS);
        spans.retain(|span| is_content(span.start) && is_content(span.end - 1));
        spans.retain(|span| span.clone().any(|token| is_content(token) && is_open(token)));
        for span in spans {
            let text = self.question.slice(&span).to_owned();
            let is_everyday = span.len() == 1
                && !self.question.is_capitalised(span.start)
                && (self.question.is_verb(span.start) || meaning.is_some_and(|meaning| meaning.is_everyday(&text)));
            let mut matches = self.graph.link_with(&text, &options)?.matches;
            let is_sole = matches.iter().all(|found| found.label.eq_ignore_ascii_case(&matches[0].label));
            let has_digits = text.chars().any(|character| character.is_ascii_digit());
            matches.retain(|found| match found.how {
                How::Typo => !is_everyday && digits(&found.matched) == digits(&text),
                How::Part => !is_everyday && (is_sole || has_digits),
                How::Broader => true,
                _ => false,
            });
            self.add_matches(&span, &matches, 0.0, Basis::Guess)?;
            self.find_in_closed_lists(&span, meaning)?;
        }
        Ok(())
    }

    /// Where an attribute or a class has few values, a part of one, a derived form or a code can only mean that one.
    fn find_in_closed_lists(&mut self, span: &Range<usize>, meaning: Option<&Meaning>) -> Result<()> {
        let vocabulary = self.vocabulary;
        let words: Vec<String> = self.question.tokens[span.clone()].iter().map(|token| singular(&token.word)).collect();
        for (index, attribute) in vocabulary.attributes.iter().enumerate() {
            let kind = &vocabulary.kinds[attribute.kind];
            let is_closed = attribute.distinct <= attribute.sample.len() as u64;
            if !is_closed || !matches!(attribute.values, Values::Text | Values::Link) {
                continue;
            }
            let mut found = Vec::new();
            for (term, text) in &attribute.sample {
                found.extend(nearness(&words, text, &attribute.label, meaning)?.map(|cost| (term, text, cost)));
            }
            let best = found.iter().map(|(.., cost)| *cost).fold(f32::INFINITY, f32::min);
            found.retain(|(.., cost)| *cost == best);
            if found.len() > MAX_PARTIAL {
                continue;
            }
            let doubt = cost::UNUSUAL * (found.len() as f32 - 1.0);
            for (term, text, cost) in found {
                let entity = |(iri, label): &(oxrdf::NamedNode, String)| Entity {
                    iri: iri.clone(),
                    id: iri.as_str().to_owned(),
                    label: label.clone(),
                };
                let named: Vec<Entity> = kind.sample.iter().filter(|(_, name)| name == text).map(entity).collect();
                let sense = match kind.labelled && kind.naming == Some(index) && !named.is_empty() {
                    true => Sense::Entities(attribute.kind, named),
                    false => Sense::Values(index, vec![term.clone()]),
                };
                self.push(span.clone(), sense, cost + doubt, Basis::Guess);
            }
        }
        Ok(())
    }
}

fn digits(text: &str) -> String {
    text.chars().filter(char::is_ascii_digit).collect()
}

/// The cost of reading `words` as the value `text` of the attribute `label`.
fn nearness(words: &[String], text: &str, label: &str, meaning: Option<&Meaning>) -> Result<Option<f32>> {
    const MAX_VALUE_WORDS: usize = 4;
    let (value, phrase) = (text.trim().to_lowercase(), words.join(" "));
    if value.contains(words[0].as_str()) && phrase.len() >= 3 {
        let own: Vec<String> = Question::new(&value).plain().into_iter().map(singular).collect();
        if own.len() <= MAX_VALUE_WORDS && own.windows(words.len()).any(|window| window == words) {
            return Ok(Some(if own.ends_with(words) { 0.5 } else { 0.7 }));
        }
    }
    let Some(meaning) = meaning.filter(|_| !value.is_empty() && digits(&phrase).is_empty()) else { return Ok(None) };
    if value.len() == 1 {
        let is_code =
            words.len() == 1 && phrase.starts_with(&value) && meaning.between(&phrase, label)? >= CODE_SIMILARITY;
        return Ok(is_code.then_some(0.7));
    }
    let initials: String = words.iter().filter_map(|word| word.chars().next()).collect();
    let is_acronym = words.len() > 1 && value.len() <= initials.len() + 1 && value.starts_with(&initials);
    let is_shortened = phrase.len() >= 4 && value.starts_with(&phrase);
    let is_adjective = words.len() == 1
        && ["an", "ese", "ish", "ch", "ic", "i"].iter().any(|ending| phrase.ends_with(ending))
        && value.get(..2).is_some_and(|start| phrase.starts_with(start));
    let is_near =
        (is_acronym || is_shortened || is_adjective) && meaning.between(&phrase, &value)? >= DERIVED_SIMILARITY;
    Ok(is_near.then_some(0.6))
}
