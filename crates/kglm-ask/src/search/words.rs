//! What it means to pass over a word.

use super::draft::{Draft, Use};
use super::{Search, cost};
use crate::mentions::{Basis, Mention, Sense};
use crate::question::cues::{Cue, is_completed_later};
use crate::question::{Part, words};

/// For each kind of quantity, the spellings of each unit.
const UNITS: [&[&str]; 3] = [
    &[
        "km kilometre kilometer",
        "m metre meter",
        "cm centimetre centimeter",
        "mm millimetre millimeter",
        "mi mile",
        "ft foot",
        "inch",
    ],
    &["kg kilogram", "g gram", "mg milligram", "lb lbs pound", "tonne"],
    &["ms millisecond", "sec second", "minute", "hour", "day", "week"],
];

/// The kind of quantity, and the unit among that kind's.
fn unit(word: &str) -> Option<(usize, usize)> {
    let word = kglm_graph::singular(&word.to_lowercase());
    let find = |(kind, units): (usize, &&[&str])| {
        Some((kind, units.iter().position(|names| names.split(' ').any(|name| name == word))?))
    };
    UNITS.iter().enumerate().find_map(find)
}

impl Search<'_> {
    pub(super) fn skip(self, mut draft: Draft, token: usize) -> Draft {
        let question = &self.mentions.question;
        let any = |test: &dyn Fn(&Mention) -> bool| self.mentions.covering(token).any(test);
        let is_term = any(&|mention| {
            mention.basis == Basis::Name && mention.cost < 0.35 && !matches!(mention.sense, Sense::Cue(_))
        });
        let is_cue = any(&|mention| matches!(mention.sense, Sense::Cue(ref cue) if *cue != Cue::Waive));
        let is_asking = question.question_word() == Some(token);
        let next_is_word = question.tokens.get(token + 1).is_some_and(|next| next.part == Part::Content);
        let cost = match (question.tokens[token].part, question.word(token)) {
            (Part::Light, _) if any(&|mention| mention.sense == Sense::Cue(Cue::Count) && mention.span.len() > 1) => {
                None
            }
            (_, "when") if is_asking => None,
            (_, "how") if (next_is_word && !is_cue) || question.word(token + 1) == "much" => Some(0.0),
            (_, "only") if question.word(token + 1) == "the" => Some(0.0),
            (_, "each" | "every") if question.is_universal(token) => None,
            (_, "each" | "per" | "every") => Some(cost::SKIPPED_LIGHT),
            (_, "where") if is_asking && is_term => Some(cost::UNUSUAL),
            (Part::Function, _) if is_term && question.is_capitalised(token) => Some(cost::UNLIKELY),
            (Part::Mark | Part::Function, _) => Some(0.0),
            (Part::Light, _) => Some(if is_term || is_cue { cost::SKIPPED_LIGHT } else { 0.0 }),
            (Part::Content, _) if is_completed_later(question, token) => Some(0.0),
            (Part::Content, word) if !is_term && self.mentions.vocabulary.own_names.iter().any(|name| name == word) => {
                Some(0.0)
            }
            (Part::Content, _) if question.is_request(token) && self.orders() => Some(0.0),
            (Part::Content, "order" | "sort" | "sorted" | "ordered" | "ranked") if self.orders() => Some(0.0),
            (Part::Content, _)
                if !is_cue && !is_term && (question.is_verb(token) || self.follows_number(&draft, token)) =>
            {
                draft.absorbed.push(token);
                Some(cost::ABSORBED)
            }
            (Part::Content, _) => None,
        };
        if cost.is_none() {
            draft.unused.push(token);
        }
        draft.costing(cost.unwrap_or(cost::UNUSED))
    }

    fn orders(self) -> bool {
        self.mentions
            .all
            .iter()
            .any(|mention| matches!(mention.sense, Sense::Cue(Cue::Direction { .. } | Cue::Sort(_))))
    }

    fn follows_number(self, draft: &Draft, token: usize) -> bool {
        draft.marks.iter().any(|mark| {
            let is_comparison = matches!(self.sense(mark), Sense::Cue(Cue::Compare(..)));
            is_comparison && matches!(mark.usage, Use::On(_)) && self.mention(mark).span.end == token
        })
    }

    /// What an unknown verb or unit is taken to say. None if all that is near it has a name that says something else.
    pub(super) fn absorption(self, draft: &Draft, token: usize) -> Option<String> {
        let question = &self.mentions.question;
        let vocabulary = self.mentions.vocabulary;
        let word = question.slice(&(token..token + 1));
        if self.follows_number(draft, token) && !question.is_verb(token) {
            let labels = draft.marks.iter().filter_map(|mark| match self.sense(mark) {
                Sense::Attribute(attribute) => Some(&vocabulary.attributes[*attribute].label),
                _ => None,
            });
            // With no attribute named, as in "longer than", any that holds numbers may be meant.
            let mut labels: Vec<_> = labels.collect();
            if labels.is_empty() {
                labels.extend(vocabulary.attributes.iter().filter(|own| own.is_numeric()).map(|own| &own.label));
            }
            let stated: Vec<_> = labels.iter().flat_map(|label| label.split(' ')).filter_map(unit).collect();
            if let Some(asked) = unit(word).filter(|asked| stated.iter().any(|own| own.0 == asked.0)) {
                return stated.contains(&asked).then(|| format!("The graph's numbers are in “{word}”."));
            }
            return Some(format!("The graph's numbers were taken to be in “{word}”; it doesn't state their unit."));
        }
        let placed = || draft.marks.iter().filter(|mark| !matches!(mark.usage, Use::Free | Use::Reference));
        let before =
            placed().filter(|mark| self.mention(mark).span.end <= token).max_by_key(|mark| self.mention(mark).span.end);
        let after = placed()
            .filter(|mark| self.mention(mark).span.start > token)
            .min_by_key(|mark| self.mention(mark).span.start);
        let attribute = after.and_then(|mark| match (self.sense(mark), mark.usage) {
            (Sense::Values(attribute, _), _) if before.is_none_or(|before| before.node == mark.node) => {
                let is_naming = vocabulary.kinds[draft.nodes[mark.node].kind].naming == Some(*attribute);
                Some(*attribute).filter(|_| !is_naming && words::is_preposition(question.word(token + 1)))
            }
            (Sense::Cue(Cue::Compare(..)), Use::On(Some(attribute))) => Some(attribute)
                .filter(|attribute| vocabulary.attributes[*attribute].names[0].is_only(&["year", "date"])),
            _ => None,
        });
        let dated = || {
            let is_bare = |attribute: usize| vocabulary.attributes[attribute].names[0].is_only(&["year", "date"]);
            placed().filter_map(|mark| self.attribute_of(mark)).find(|attribute| is_bare(*attribute))
        };
        let touches = |edge: usize, from: usize| {
            [before, after].into_iter().flatten().any(|mark| mark.node == edge || mark.node == from)
        };
        let edge = draft.nodes.iter().enumerate().find_map(|(edge, node)| {
            let (from, hop) = node.edge?;
            let is_nameless = vocabulary.relations[hop.relation].names.is_empty();
            (is_nameless && touches(edge, from))
                .then(|| (&vocabulary.kinds[draft.nodes[from].kind].label, &vocabulary.kinds[node.kind].label))
        });
        let taken_as = match (attribute, edge) {
            (None, Some((a, b))) => format!("the link between {a} and {b}"),
            _ => format!("part of the condition on {}", vocabulary.attributes[attribute.or_else(dated)?].label),
        };
        Some(format!("The graph has no word “{word}”; it was taken as {taken_as}."))
    }
}
