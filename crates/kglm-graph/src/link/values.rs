use super::exact::Finder;
use super::spelling::Spelling;
use crate::{Graph, Result, vocab};
use oxrdf::{Literal, NamedNode};
use std::collections::BTreeMap;

/// A string in the graph, and one place where it is held.
#[derive(Clone, Debug, PartialEq)]
pub struct ValueMatch {
    pub value: Literal,
    pub property: NamedNode,
    /// `None` for subjects with no class.
    pub class: Option<NamedNode>,
    /// How many instances of the class have this value.
    pub count: u64,
    pub score: f32,
}

impl Graph {
    /// The strings that are `text`, but for case, punctuation, accents and plurals. Best first, then commonest.
    pub fn find_values(&self, text: &str) -> Result<Vec<ValueMatch>> {
        if let Some(endpoint) = self.endpoint() {
            return self.excerpt_holding(endpoint, text)?.map_or(Ok(Vec::new()), |excerpt| excerpt.find_values(text));
        }
        let store = self.index.store();
        let is_data = |id| store.terms.iri(id).is_some_and(|iri| !vocab::is_builtin(iri));
        let mut matches = Vec::new();
        for (term, penalty) in Finder::new(&self.index)?.spelt_like(&Spelling::new(text.trim())) {
            let Some(value) = store.terms.text(term) else { continue };
            let mut counts = BTreeMap::<_, u64>::new();
            for &[property, subject] in store.by_object.get(term) {
                let classes = store.objects(subject, self.index.rdf_type);
                let is_vocabulary = self.index.predicate(subject).is_some() || self.index.instance_count(subject) > 0;
                let untyped = classes.clone().next().is_none().then_some(None);
                for class in classes.map(Some).chain(untyped).filter(|_| !is_vocabulary) {
                    *counts.entry((property, class)).or_default() += 1;
                }
            }
            counts.retain(|&(property, class), _| is_data(property) && class.is_none_or(is_data));
            matches.extend(counts.into_iter().filter_map(|((property, class), count)| {
                Some(ValueMatch {
                    value: value.into_owned(),
                    property: store.terms.node(property)?,
                    class: class.and_then(|class| store.terms.node(class)),
                    count,
                    score: 1.0 - penalty,
                })
            }));
        }
        let is_verbatim = |found: &ValueMatch| found.value.value() == text;
        matches.sort_by(|a, b| {
            b.score.total_cmp(&a.score).then(is_verbatim(b).cmp(&is_verbatim(a))).then(b.count.cmp(&a.count))
        });
        Ok(matches)
    }
}
