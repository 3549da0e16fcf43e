use oxrdf::vocab::xsd;
use oxrdf::{Term, Variable};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value, json};

/// What a query returned. It serialises as SPARQL 1.1 JSON results, with `"partial": true` added if it was cut.
#[derive(Clone, Debug, PartialEq)]
pub enum Results {
    Boolean(bool),
    /// The triples of CONSTRUCT and DESCRIBE come as the columns `subject`, `predicate` and `object`.
    Table {
        variables: Vec<Variable>,
        rows: Vec<Vec<Option<Term>>>,
        /// There were more rows than the limit.
        partial: bool,
    },
}

impl Results {
    pub fn is_partial(&self) -> bool {
        matches!(self, Self::Table { partial: true, .. })
    }

    pub fn variables(&self) -> &[Variable] {
        match self {
            Self::Boolean(_) => &[],
            Self::Table { variables, .. } => variables,
        }
    }

    /// The IRIs in the rows, with repeats.
    pub fn nodes(&self) -> impl Iterator<Item = &oxrdf::NamedNode> {
        self.rows().iter().flatten().flatten().filter_map(crate::describe::as_node)
    }

    pub fn rows(&self) -> &[Vec<Option<Term>>] {
        match self {
            Self::Boolean(_) => &[],
            Self::Table { rows, .. } => rows,
        }
    }
}

impl Serialize for Results {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if let Self::Boolean(answer) = self {
            return json!({ "head": {}, "boolean": answer }).serialize(serializer);
        }
        let names: Vec<_> = self.variables().iter().map(Variable::as_str).collect();
        let binding = |row: &Vec<Option<Term>>| {
            let bound = names.iter().zip(row).filter_map(|(name, term)| Some(((*name).to_owned(), term.as_ref()?)));
            Value::Object(bound.map(|(name, term)| (name, term_json(term))).collect::<Map<_, _>>())
        };
        let mut results = json!({ "head": { "vars": names }, "results": {} });
        results["results"]["bindings"] = self.rows().iter().map(binding).collect();
        if self.is_partial() {
            results["partial"] = true.into();
        }
        results.serialize(serializer)
    }
}

fn term_json(term: &Term) -> Value {
    match term {
        Term::NamedNode(iri) => json!({ "type": "uri", "value": iri.as_str() }),
        Term::BlankNode(node) => json!({ "type": "bnode", "value": node.as_str() }),
        Term::Literal(literal) => {
            let mut value = json!({ "type": "literal", "value": literal.value() });
            match literal.language() {
                Some(language) => value["xml:lang"] = language.into(),
                None if literal.datatype() != xsd::STRING => value["datatype"] = literal.datatype().as_str().into(),
                None => {}
            }
            value
        }
    }
}
