//! Queries from a model on a server, which is shown examples, links and the schema, and told what is wrong.

use std::collections::BTreeSet;

use kglm_graph::{SchemaLink, Target};
use kglm_lm::{Message, Server};
use kglm_sparql::{Query, tokens};
use oxrdf::{NamedNode, Term};

use super::tuned::priced;
use super::{Candidate, Source, Templates};
use crate::mentions::{Mentions, Sense};
use crate::ranking::check;
use crate::tuned::Nearest;
use crate::{Example, Result};

const INSTRUCTION: &str = "Write one SPARQL 1.1 query that answers the user's question. Select what is asked for \
                           first. Reply with the query alone, in a code block.";
const EXAMPLES: usize = 4;
const REPAIRS: usize = 2;
const REPLY_TOKENS: usize = 400;
/// For a server that doesn't say, and for one with room to spare: more of a schema seldom helps.
const CONTEXT_TOKENS: [usize; 2] = [4096, 16_384];
/// IRIs take many tokens.
const BYTES_PER_TOKEN: usize = 2;
const LEAST_PROMPT_BYTES: usize = 400;

pub(crate) struct Served<'a> {
    pub server: &'a Server,
    pub examples: &'a Templates,
}

impl Source for Served<'_> {
    fn propose(&self, mentions: &Mentions) -> Result<Vec<Candidate>> {
        let tokens = self.server.context_tokens().map_or(CONTEXT_TOKENS[0], |tokens| tokens.min(CONTEXT_TOKENS[1]));
        let mut room = tokens.saturating_sub(2 * REPLY_TOKENS) * BYTES_PER_TOKEN;
        let (mut candidates, mut correction) = (Vec::new(), Vec::new());
        while candidates.len() <= REPAIRS {
            kglm_graph::check_cancelled()?;
            let question = mentions.question.slice(&(0..mentions.question.len())).to_owned();
            let opening = [Message::System(self.briefing(mentions, &question, room)), Message::User(question)];
            let said = match self.server.say(&[&opening[..], &correction].concat(), REPLY_TOKENS) {
                Err(kglm_lm::Error::ServerFull(_)) if room > LEAST_PROMPT_BYTES => {
                    room /= 2;
                    continue;
                }
                said => said?,
            };
            // A query that was cut may parse, and lack its last condition.
            let query = if said.complete || said.text.matches("```").count() > 1 { query_in(&said.text) } else { "" };
            let candidate = priced(query.to_owned(), mentions);
            let fault = match check(mentions.graph, mentions.vocabulary, &candidate) {
                Err(_) if !said.complete => Some("It was too long, and was cut off".to_owned()),
                Err(fault) => Some(format!("It failed a check: {fault}")),
                Ok(_) => candidate.unused.first().map(|unused| format!("It makes no use of \"{unused}\"")),
            };
            candidates.push(candidate);
            let Some(fault) = fault else { break };
            correction = vec![Message::Assistant(said.text), Message::User(format!("{fault}. Write the query again."))];
        }
        Ok(candidates)
    }
}

impl Served<'_> {
    /// The links, then the nearest examples, then the schema outward from the links, while they fit in `room` bytes.
    fn briefing(&self, mentions: &Mentions, question: &str, room: usize) -> String {
        let (vocabulary, schema) = (mentions.vocabulary, mentions.graph.schema());
        let short = |iri: &NamedNode| vocabulary.prefixes.shorten(iri.as_str());
        let (mut links, mut classes) = (Vec::new(), BTreeSet::new());
        for mention in &mentions.all {
            let (kind, terms): (_, Vec<String>) = match &mention.sense {
                Sense::Entities(kind, entities) => {
                    (*kind, entities.iter().take(3).map(|own| short(&own.iri)).collect())
                }
                Sense::Values(attribute, terms) => {
                    let attribute = &vocabulary.attributes[*attribute];
                    (
                        attribute.kind,
                        terms
                            .iter()
                            .take(3)
                            .map(|term: &Term| format!("{} {term}", short(&attribute.property)))
                            .collect(),
                    )
                }
                Sense::Kind(kind) => (*kind, Vec::new()),
                Sense::Relation(relation) => (vocabulary.relations[*relation].subject, Vec::new()),
                Sense::Attribute(attribute) => (vocabulary.attributes[*attribute].kind, Vec::new()),
                Sense::Cue(_) => continue,
            };
            classes.extend(&vocabulary.kinds[kind].members);
            let (text, class) = (mentions.question.slice(&mention.span), &vocabulary.kinds[kind].label);
            links.extend((!terms.is_empty()).then(|| format!("\"{text}\" may be the {class} {}", terms.join(" or "))));
        }
        let examples: Vec<_> = self.examples.pairs().collect();
        let nearest =
            Nearest::new(examples.iter().map(|(question, _)| *question)).ranked(question).into_iter().take(EXAMPLES);
        let examples =
            nearest.map(|at| format!("{}\n```sparql\n{}\n```", examples[at].0, examples[at].1.text().trim()));

        let named =
            |iri: &NamedNode| match schema.label(iri).filter(|label| **label != kglm_graph::iri_words(iri.as_str())) {
                Some(label) => format!("{} ({label})", short(iri)),
                None => short(iri),
            };
        let mut uses: Vec<_> = schema
            .links
            .iter()
            .filter(|link| schema.property(&link.property).is_some_and(|own| !own.builtin))
            .collect();
        let touches = |link: &SchemaLink| {
            let from = link.subject.as_ref().is_some_and(|class| classes.contains(class));
            usize::from(from) + usize::from(matches!(&link.object, Target::Class(class) if classes.contains(class)))
        };
        uses.sort_by_key(|link| std::cmp::Reverse(touches(link)));
        let uses = uses.into_iter().map(|link| {
            let object =
                if let Target::Class(iri) | Target::Datatype(iri) = &link.object { named(iri) } else { "IRI".into() };
            format!("{} {} {object}", link.subject.as_ref().map_or("anything".into(), named), named(&link.property))
        });

        let mut text = INSTRUCTION.to_owned();
        let mut add = |title: &str, share: usize, items: &mut dyn Iterator<Item = String>| {
            let (start, end) = (text.len(), text.len() + room.saturating_sub(text.len()) / share);
            for item in items {
                if text.len() + title.len() + item.len() < end {
                    text.extend([if text.len() == start { title } else { "" }, "\n", &item]);
                }
            }
        };
        add("\n\nNames in the question:", 3, &mut links.into_iter());
        add("\n\nExamples:", 2, &mut examples.into_iter());
        add(
            "\n\nThe schema, as class, property and value. Its prefixes need no declaration:",
            1,
            &mut uses.into_iter(),
        );
        text
    }
}

/// The query in a reply, which may wrap it in a fence, tagged or not, or in prose.
fn query_in(reply: &str) -> &str {
    let reply = reply.rsplit("</think>").next().unwrap_or(reply);
    let fenced = reply.split("```").skip(1).step_by(2).find(|block| block.contains('{'));
    let text = fenced.unwrap_or(reply);
    // Prose has these words too, but not before a variable, a bracket or a prefix.
    let begins = |at: &usize| {
        let opening: Vec<_> = tokens(&text[*at..text.floor_char_boundary(at + 80)])
            .into_iter()
            .filter(|token| token.is_code())
            .take(2)
            .collect();
        let [first, second] = &opening[..] else { return false };
        let is_code = second.text.starts_with(['?', '$', '*', '(', '{', '<'])
            || (first.is("PREFIX") && second.text.ends_with(':'))
            || second.is_any(&["DISTINCT", "WHERE", "COUNT"]);
        first.is_any(&["PREFIX", "BASE", "SELECT", "ASK", "CONSTRUCT", "DESCRIBE", "INSERT", "DELETE"]) && is_code
    };
    let start = kglm_graph::word_spans(text).map(|word| word.start).find(begins).unwrap_or(0);
    let text = text[start..].trim();
    let Some(close) = text.rfind('}').filter(|_| fenced.is_none()) else { return text };
    let is_modifier = |line: &&str| {
        tokens(line)
            .iter()
            .find(|token| token.is_code())
            .is_none_or(|first| first.is_any(&["GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET"]))
    };
    let kept: usize = text[close + 1..].split_inclusive('\n').take_while(is_modifier).map(str::len).sum();
    text[..close + 1 + kept].trim()
}

/// What a server writes for a question with no graph to go by.
pub fn served_query(server: &Server, example: &Example, max_tokens: usize) -> Result<(String, bool)> {
    let said =
        server.say(&[Message::System(INSTRUCTION.into()), Message::User(example.question.clone())], max_tokens)?;
    let is_bare = Query::parse(&said.text).is_ok();
    Ok((if is_bare { said.text.trim() } else { query_in(&said.text) }.to_owned(), said.complete))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_query_is_found_in_fences_and_in_prose() {
        let query = "SELECT ?a { ?a ?b ?c }\nLIMIT 3";
        for (before, after) in [
            ("", ""),
            ("```sparql\n", "\n```"),
            ("Sure:\n```\n", "\n```\nIt lists {all}."),
            ("I'd select these, if you ask me: ", "\nThat is all."),
        ] {
            assert_eq!(super::query_in(&format!("{before}{query}{after}")), query);
        }
    }
}
