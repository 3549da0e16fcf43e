//! A language model's query, priced by how much of the question it accounts for.

use kglm_sparql::{Query, Triple};
use oxrdf::{Term, Variable};
use spargebra::term::TermPattern;

use super::examples::{constants, term_for};
use super::{Candidate, Source, SourceName};
use crate::Result;
use crate::mentions::{Basis, Mention, Mentions, Sense};
use crate::question::Part;
use crate::question::cues::{Bound, Cue, Total, is_completed_later};
use crate::search::cost;
use crate::tuned::{Decoding, TunedModel};

/// Nothing vouches for the structure of a model's query, so a close reading by the search comes first.
const UNVOUCHED: f32 = 1.5;
/// Each name or value in the query that the question doesn't have.
const INVENTED: f32 = 1.0;
/// Each word that was linked by a guess. A guessed word in a guessed structure is no answer, unless the search agrees.
const GUESSED: f32 = cost::UNUSED;

impl Source for TunedModel {
    fn propose(&self, mentions: &Mentions) -> Result<Vec<Candidate>> {
        let written = self.write_about(&[mentions], &Decoding::default(), &mut |_| {})?;
        Ok(written
            .into_iter()
            .filter(|written| !written.sparql.is_empty())
            .map(|written| priced(written.sparql, mentions))
            .collect())
    }
}

pub(super) fn priced(sparql: String, mentions: &Mentions) -> Candidate {
    let Ok(query) = Query::parse_with(&sparql, &mentions.vocabulary.prefixes) else {
        // The check that every candidate goes through says what is wrong with it.
        return Candidate::new(SourceName::Model, sparql, UNVOUCHED, mentions, &[], &[]);
    };
    let constants = constants(&query);
    let question = &mentions.question;
    let (mut used, mut unused): (Vec<&Mention>, Vec<usize>) = Default::default();
    let mut token = 0;
    while token < question.len() {
        let here = mentions
            .all
            .iter()
            .filter(|mention| mention.span.start == token && is_reflected(mention, &query, &constants, mentions));
        match here.max_by(|a, b| a.span.end.cmp(&b.span.end).then(b.cost.total_cmp(&a.cost))) {
            Some(mention) => {
                used.push(mention);
                token = mention.span.end;
            }
            None => {
                let own = &question.tokens[token];
                let is_idle = is_completed_later(question, token) || mentions.vocabulary.own_names.contains(&own.word);
                let counts = mentions.covering(token).any(|mention| mention.sense == Sense::Cue(Cue::Count));
                unused.extend(((own.part == Part::Content && !is_idle) || counts).then_some(token));
                token += 1;
            }
        }
    }
    let is_asked = |term: &Term| {
        used.iter().any(|mention| term_for(&mention.sense, std::slice::from_ref(term), mentions.vocabulary).is_some())
    };
    let schema = mentions.graph.schema();
    let is_schema = |term: &Term| matches!(term, Term::NamedNode(iri) if schema.class(iri).is_some() || schema.property(iri).is_some());
    let invented: Vec<&Term> = constants.iter().filter(|term| !is_schema(term) && !is_asked(term)).collect();
    let is_wrong_form = matches!(query.algebra(), spargebra::Query::Ask { .. }) != question.is_yes_no();
    let cost = UNVOUCHED
        + used.iter().map(|mention| mention.cost).sum::<f32>()
        + cost::UNUSED * (unused.len() + usize::from(is_wrong_form)) as f32
        + GUESSED * used.iter().filter(|mention| mention.basis != Basis::Name).count() as f32
        + INVENTED * invented.len() as f32;
    let mut candidate = Candidate::new(SourceName::Model, query.text().to_owned(), cost, mentions, &used, &unused);
    let names: Vec<String> =
        invented.iter().map(|term| format!("“{}”", crate::english::term_text(mentions.graph, term))).collect();
    if !names.is_empty() {
        candidate.notes.push(format!("The model added {}, which the question doesn't mention.", names.join(", ")));
    }
    candidate
}

/// What is wrong with the shape of a model's query, if it can be no question's answer.
pub(crate) fn flaw(query: &Query) -> Option<&'static str> {
    let triples = query.triples();
    let mut code = kglm_sparql::tokens(query.text());
    code.retain(|token| token.is_code());
    let is_bound = |column: &Variable| {
        let name = column.to_string();
        triples.iter().any(|triple| !triple.tested && ends(triple).any(|end| end.to_string() == name))
            || code.windows(2).any(|pair| pair[0].is("AS") && pair[1].text == name)
    };
    if !query.columns().iter().all(is_bound) {
        return Some("selects a variable that nothing binds");
    }
    let mut reached: Vec<&TermPattern> = triples.iter().take(1).flat_map(ends).collect();
    let mut apart: Vec<&Triple> = triples.iter().collect();
    while let Some(next) = apart.iter().position(|triple| ends(triple).any(|end| reached.contains(&end))) {
        reached.extend(ends(apart.swap_remove(next)));
    }
    (!apart.is_empty()).then_some("has conditions that aren't joined to the rest")
}

/// Sharing a class doesn't join two things.
fn ends(triple: &Triple) -> impl Iterator<Item = &TermPattern> {
    std::iter::once(&triple.subject).chain(triple.class().is_none().then_some(&triple.object))
}

/// Whether the query has what a phrase calls for.
fn is_reflected(mention: &Mention, query: &Query, constants: &[Term], mentions: &Mentions) -> bool {
    let has = |words: &[&str]| kglm_sparql::tokens(query.text()).iter().any(|token| token.is_any(words));
    let has_number = |bound: &Bound| {
        let is_bound = |text: &str| {
            matches!(bound, Bound::Date(date) if text.starts_with(date))
                || text.parse().is_ok_and(|number| *bound == Bound::Number(number))
        };
        constants.iter().any(|term| is_bound(crate::answer::value(term)))
    };
    let vocabulary = mentions.vocabulary;
    match &mention.sense {
        Sense::Kind(kind) if term_for(&mention.sense, constants, vocabulary).is_none() => vocabulary
            .hops(*kind)
            .iter()
            .any(|hop| term_for(&Sense::Relation(hop.relation), constants, vocabulary).is_some()),
        Sense::Cue(Cue::Count) => has(&["COUNT"]),
        Sense::Cue(Cue::Not) => has(&["NOT", "MINUS", "!="]),
        Sense::Cue(Cue::Compare(bounds, _)) => bounds.iter().all(|(_, bound)| has_number(bound)),
        Sense::Cue(Cue::Total(total)) => has(&[if *total == Total::Sum { "SUM" } else { "AVG" }]),
        Sense::Cue(Cue::Extreme { .. } | Cue::Commonest { .. } | Cue::Top(_)) => has(&["LIMIT", "MAX", "MIN"]),
        Sense::Cue(Cue::Sort(_) | Cue::Direction { .. }) => has(&["ORDER"]),
        Sense::Cue(Cue::Each) => has(&["GROUP"]),
        Sense::Cue(Cue::Waive) => true,
        sense => term_for(sense, constants, vocabulary).is_some(),
    }
}

#[cfg(test)]
mod tests {
    use kglm_graph::Graph;

    use super::*;
    use crate::vocabulary::Vocabulary;

    #[test]
    fn a_query_has_to_bind_its_columns_and_hang_together() {
        let is_sound = |text: &str| flaw(&Query::parse(&format!("PREFIX : <urn:x:> {text}")).unwrap()).is_none();
        assert!(is_sound("SELECT ?b (COUNT(?a) AS ?n) { ?a :p ?c . ?b :q ?d . ?d :r ?c } GROUP BY ?b"));
        assert!(!is_sound("SELECT ?b { ?a :p ?c }"));
        assert!(!is_sound("SELECT ?b { ?a :p ?c FILTER NOT EXISTS { ?a :q ?b } }"));
        assert!(!is_sound("SELECT ?a { ?a a :Gene . ?b a :Gene ; :in :liver }"));
    }

    #[test]
    fn a_guessed_word_is_too_far_for_a_model_alone() {
        let graph = Graph::from_turtle("<urn:x:ann> a <urn:x:Cyclist> .").unwrap();
        let vocabulary = Vocabulary::new(&graph).unwrap();
        let is_far = |question: &str| {
            let mentions = Mentions::find(&graph, &vocabulary, None, question, &[]).unwrap();
            let candidate = priced("SELECT ?a { ?a a <urn:x:Cyclist> }".to_owned(), &mentions);
            assert!(candidate.unused.is_empty(), "{question}");
            candidate.is_far()
        };
        assert!(!is_far("list cyclists"));
        assert!(is_far("list cyclsits"));
    }
}
