//! Everything that each phrase of a question may stand for. Phrases overlap; the sources of candidates choose.

mod guesses;
mod values;

use std::ops::Range;

use kglm_graph::Graph;
use oxrdf::{NamedNode, Term};

use crate::Result;
use crate::answer::{Linked, Pin, Role};
use crate::meaning::Meaning;
use crate::question::cues::{self, Cue, Scale};
use crate::question::{Part, Question, Token};
use crate::search::cost;
use crate::vocabulary::Vocabulary;
use crate::vocabulary::names::Name;

/// The longest name of a class or a property that is looked for, in words.
const MAX_TERM_WORDS: usize = 6;
/// Senses of one phrase kept beyond its best, by cost.
const SENSE_MARGIN: f32 = 1.0;
const MAX_SENSES: usize = 24;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entity {
    pub iri: NamedNode,
    pub id: String,
    pub label: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Sense {
    Kind(usize),
    Relation(usize),
    Attribute(usize),
    /// Things of one kind that share a name.
    Entities(usize, Vec<Entity>),
    /// Spellings of one value of an attribute.
    Values(usize, Vec<Term>),
    Cue(Cue),
}

impl Sense {
    pub fn is_value(&self) -> bool {
        matches!(self, Self::Entities(..) | Self::Values(..))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(crate) enum Basis {
    /// The graph, its aliases or its examples use these words.
    Name,
    /// Near in spelling or in meaning.
    Guess,
    /// Believable only where a relation that the question names leads to the same class.
    WeakGuess,
}

#[derive(Clone, Debug)]
pub(crate) struct Mention {
    pub span: Range<usize>,
    pub sense: Sense,
    pub cost: f32,
    pub basis: Basis,
}

/// A question with all that it may mention.
pub(crate) struct Mentions<'a> {
    pub graph: &'a Graph,
    pub vocabulary: &'a Vocabulary,
    pub question: Question,
    pub all: Vec<Mention>,
}

impl<'a> Mentions<'a> {
    pub fn none(graph: &'a Graph, vocabulary: &'a Vocabulary, text: &str) -> Self {
        Self { graph, vocabulary, question: Question::new(text), all: Vec::new() }
    }

    pub fn find(
        graph: &'a Graph,
        vocabulary: &'a Vocabulary,
        meaning: Option<&Meaning>,
        text: &str,
        pins: &[Pin],
    ) -> Result<Self> {
        kglm_graph::check_cancelled()?;
        let mut mentions = Self::none(graph, vocabulary, text);
        for (span, cue) in cues::find(&mentions.question) {
            mentions.push(span, Sense::Cue(cue), 0.0, Basis::Name);
        }
        mentions.find_terms(None);
        mentions.find_values()?;
        mentions.prefer_exact_names();
        let is_misspelt = |token: usize| {
            mentions.is_unknown(token)
                && !meaning.is_some_and(|meaning| meaning.is_everyday(mentions.question.word(token)))
        };
        let misspelt: Vec<usize> = (0..mentions.question.len()).filter(|token| is_misspelt(*token)).collect();
        mentions.find_terms(Some(&misspelt));
        mentions.find_near_values(meaning)?;
        mentions.guess_terms(meaning)?;
        mentions.apply(pins);
        mentions.prune();
        Ok(mentions)
    }

    fn push(&mut self, span: Range<usize>, sense: Sense, cost: f32, basis: Basis) {
        let mention = Mention { span, sense, cost: cost + cost::PHRASE, basis };
        match self.all.iter_mut().find(|other| other.span == mention.span && other.sense == mention.sense) {
            Some(other) if other.cost > mention.cost => *other = mention,
            Some(_) => {}
            None => self.all.push(mention),
        }
    }

    pub fn covering(&self, token: usize) -> impl Iterator<Item = &Mention> {
        self.all.iter().filter(move |mention| mention.span.contains(&token))
    }

    /// Whether a word has to be used, and the graph has no name that holds it.
    pub fn is_unknown(&self, token: usize) -> bool {
        let Token { part, word, .. } = &self.question.tokens[token];
        let explains = |mention: &Mention| mention.basis == Basis::Name && mention.sense != Sense::Cue(Cue::Waive);
        *part == Part::Content && !self.covering(token).any(explains) && !self.vocabulary.own_names.contains(word)
    }

    /// Runs of up to `words` tokens.
    fn spans(&self, words: usize) -> Vec<Range<usize>> {
        let length = self.question.len();
        (0..length).flat_map(|start| (start + 1..=length.min(start + words)).map(move |end| start..end)).collect()
    }

    /// The classes and properties, each with its names.
    fn terms(&self) -> impl Iterator<Item = (Sense, &'a [Name])> + use<'a> {
        let vocabulary = self.vocabulary;
        let kinds = vocabulary.kinds.iter().enumerate().map(|(index, kind)| (Sense::Kind(index), &kind.names[..]));
        let relations =
            vocabulary.relations.iter().enumerate().map(|(index, each)| (Sense::Relation(index), &each.names[..]));
        let attributes =
            vocabulary.attributes.iter().enumerate().map(|(index, each)| (Sense::Attribute(index), &each.names[..]));
        kinds.chain(relations).chain(attributes)
    }

    /// Matches the names of classes and properties: as written, or with a typo in one of the `misspelt` tokens.
    fn find_terms(&mut self, misspelt: Option<&[usize]>) {
        let typos = misspelt.is_some();
        for span in self.spans(MAX_TERM_WORDS) {
            let tokens = &self.question.tokens[span.clone()];
            let is_word = |token: &Token| matches!(token.part, Part::Content | Part::Light);
            let (first, last) = (&tokens[0], &tokens[tokens.len() - 1]);
            // In "do you see" and "rank them" the verb is said to us, and names nothing.
            let is_request = span.len() == 1 && self.question.is_request(span.start);
            if is_request
                || !is_word(first)
                || !is_word(last)
                || misspelt.is_some_and(|tokens| !tokens.iter().any(|token| span.contains(token)))
            {
                continue;
            }
            let mut found = Vec::new();
            for (sense, names) in self.terms() {
                let cost = |name: &Name| {
                    let keeps_head = matches!(sense, Sense::Kind(_)) && name.ends_with(&last.word);
                    Some(name.cost(tokens, typos)? * if keeps_head && !typos { 0.5 } else { 1.0 })
                };
                let is_copied_key =
                    matches!(sense, Sense::Attribute(index) if self.vocabulary.attributes[index].is_copy);
                // A table called "has X" holds links to X; it is not X.
                let is_link_table = matches!(sense, Sense::Kind(_)) && names[0].text.starts_with("has ");
                let extra = if is_copied_key || is_link_table { cost::UNUSUAL * 2.0 } else { 0.0 };
                found.extend(names.iter().filter_map(cost).min_by(f32::total_cmp).map(|cost| (sense, cost + extra)));
            }
            let has_exact = found.iter().any(|(_, cost)| *cost == 0.0);
            for (sense, cost) in found {
                let outshone = if has_exact && cost > 0.3 { cost::UNUSUAL } else { 0.0 };
                self.push(span.clone(), sense, cost + outshone, if typos { Basis::Guess } else { Basis::Name });
            }
        }
    }

    /// A whole name outranks a loose match with a term, and a whole term outranks its own pieces.
    fn prefer_exact_names(&mut self) {
        let exact: Vec<Mention> =
            self.all.iter().filter(|mention| mention.cost < cost::PHRASE + 0.1).cloned().collect();
        let is_term = |sense: &Sense| matches!(sense, Sense::Kind(_) | Sense::Relation(_) | Sense::Attribute(_));
        self.all.retain(|mention| {
            let holds = |whole: &Mention| whole.span.start <= mention.span.start && mention.span.end <= whole.span.end;
            let outranks = |whole: &Mention| match whole.sense.is_value() {
                true => whole.span == mention.span && mention.cost > 0.3,
                false => whole.sense == mention.sense && holds(whole) && whole.span != mention.span,
            };
            !is_term(&mention.sense) || !exact.iter().any(outranks)
        });
    }

    /// Leaves a pinned name only the thing that it is pinned to.
    fn apply(&mut self, pins: &[Pin]) {
        for pin in pins {
            let name = Question::new(&pin.name);
            for Mention { span, sense, cost, .. } in &mut self.all {
                let is_pinned = Question::new(self.question.slice(span)).plain() == name.plain();
                if let (true, Sense::Entities(_, entities)) = (is_pinned, &mut *sense) {
                    entities.retain(|entity| entity.id == pin.id || entity.iri.as_str() == pin.id);
                    *cost = if entities.is_empty() { f32::INFINITY } else { 0.0 };
                } else if is_pinned {
                    *cost = f32::INFINITY;
                }
            }
        }
        self.all.retain(|mention| mention.cost.is_finite());
    }

    fn prune(&mut self) {
        self.all.sort_by(|a, b| {
            (a.span.start, a.span.end).cmp(&(b.span.start, b.span.end)).then(a.cost.total_cmp(&b.cost))
        });
        let keep = |senses: &[Mention]| {
            let is_cue = |mention: &Mention| matches!(mention.sense, Sense::Cue(_));
            let best = senses.iter().find(|mention| !is_cue(mention)).map_or(0.0, |mention| mention.cost);
            senses
                .iter()
                .filter(|mention| mention.cost <= best + SENSE_MARGIN)
                .take(MAX_SENSES)
                .cloned()
                .collect::<Vec<_>>()
        };
        self.all = self.all.chunk_by(|a, b| a.span == b.span).flat_map(keep).collect();
    }

    /// The attributes that a cue measures when none is named, with their costs: age for "youngest", a year for "in 1980".
    pub fn implied(&self, cue: &Cue) -> Vec<(usize, f32)> {
        let (scale, is_time, ranks) = match cue {
            Cue::Compare(bounds, scale) => (*scale, bounds[0].1.is_time(), bounds[0].1 == cues::Bound::Other),
            Cue::Extreme { scale, .. } => (*scale, false, true),
            _ => return Vec::new(),
        };
        let cost = |attribute: &crate::vocabulary::Attribute| {
            let named = |word: &str| attribute.names.iter().any(|name| name.has(word));
            let is_bare = attribute.names[0].is_only(&["year", "date"]);
            let time = attribute.is_time.then_some(if is_bare { 0.3 } else { 0.45 });
            match scale {
                Scale::Age if named("age") => Some(0.1),
                Scale::Age if ranks => time.map(|cost| if named("birth") { 0.2 } else { cost }),
                Scale::Time if is_time || ranks => time,
                Scale::Quantity if is_time => time,
                Scale::Of(nouns) => nouns.split(' ').position(named).map(|rank| 0.15 + 0.05 * rank as f32),
                _ => None,
            }
        };
        let ordered = self.vocabulary.attributes.iter().enumerate().filter(|(_, attribute)| attribute.is_ordered());
        ordered.filter_map(|(index, attribute)| Some((index, cost(attribute)?))).collect()
    }

    /// What a phrase was taken to mean, for the user.
    pub fn linked(&self, mention: &Mention) -> Option<Linked> {
        let Vocabulary { kinds, relations, attributes, .. } = self.vocabulary;
        let property =
            |label: &str, iri: &NamedNode| (Role::Property, label.to_owned(), None, vec![iri.as_str().to_owned()]);
        let (role, label, class, ids) = match &mention.sense {
            Sense::Kind(kind) => {
                let ids = kinds[*kind].class.iter().map(|class| class.as_str().to_owned()).collect();
                (Role::Class, kinds[*kind].label.clone(), None, ids)
            }
            Sense::Relation(index) => property(&relations[*index].label, &relations[*index].property),
            Sense::Attribute(index) => property(&attributes[*index].label, &attributes[*index].property),
            Sense::Entities(kind, entities) => {
                let ids = entities.iter().map(|entity| entity.id.clone()).collect();
                (Role::Entity, entities[0].label.clone(), Some(kinds[*kind].label.clone()), ids)
            }
            Sense::Values(attribute, terms) => {
                let label = crate::english::term_text(self.graph, &terms[0]);
                (Role::Value, label, Some(attributes[*attribute].label.clone()), Vec::new())
            }
            Sense::Cue(_) => return None,
        };
        let text = self.question.slice(&mention.span).to_owned();
        Some(Linked { text, role, label, class, ids, guessed: mention.basis != Basis::Name })
    }

    /// Says so if the name in `mention` fits other things as well as it fits this one.
    pub fn ambiguity(&self, mention: &Mention) -> Option<String> {
        const SHOWN: usize = 4;
        let Sense::Entities(kind, chosen) = &mention.sense else { return None };
        let label = |kind: usize| &self.vocabulary.kinds[kind].label;
        let mut others = Vec::new();
        for other in self.all.iter().filter(|other| other.span == mention.span && other.cost < mention.cost + 0.2) {
            if let Sense::Entities(kind, entities) = &other.sense {
                let new = entities.iter().filter(|entity| !chosen.contains(entity));
                others.extend(new.map(|entity| format!("the {} {} ({})", label(*kind), entity.label, entity.id)));
            }
        }
        let name = self.question.slice(&mention.span);
        let read_as = match chosen.as_slice() {
            [_] if others.is_empty() => return None,
            [one] => format!("“{name}” was read as the {} {} ({})", label(*kind), one.label, one.id),
            all => format!("“{name}” is the name of {} things, and any of them counts", all.len()),
        };
        others.truncate(SHOWN);
        let also = if others.is_empty() { String::new() } else { format!("; it may also be {}", others.join(", or ")) };
        Some(format!("{read_as}{also}. Pin the name to an id to choose."))
    }
}
