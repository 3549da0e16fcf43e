//! A query as it is sent: written anew from its tree, so that only what kglm has parsed as a read leaves it.

use oxrdf::vocab::xsd;
use oxrdf::{Literal, NamedNode, Variable};
use spargebra::Query;
use spargebra::algebra::{Expression, GraphPattern};
use spargebra::term::{TermPattern, TriplePattern};

use super::replies::Form;
use crate::{Error, Result};

/// Stands for `xsd:string`, which the tree can't tell from no datatype.
const STRING: &str = "urn:kglm:meta:string";

pub(super) struct Outgoing {
    pub text: String,
    /// Virtuoso holds `"x"` and `"x"^^xsd:string` apart, so for it the patterns accept both.
    pub text_for_virtuoso: String,
    pub form: Form,
    /// Whether a row computed from a part of the graph may be wrong, rather than only alone.
    pub needs_whole_graph: bool,
}

impl Outgoing {
    pub fn new(query: &Query, most_rows: usize) -> Result<Self> {
        let mut query = query.clone();
        let (mut is_ordered, mut needs_whole_graph) = (false, matches!(query, Query::Ask { .. }));
        visit(pattern_of(&mut query), &mut |pattern| {
            join_before_optionals(pattern);
            is_ordered |= matches!(pattern, GraphPattern::OrderBy { .. });
            needs_whole_graph |= matches!(pattern, GraphPattern::Group { .. } | GraphPattern::Minus { .. });
        });
        let form = match &mut query {
            Query::Ask { .. } => Form::Boolean,
            Query::Select { pattern, .. } => {
                let mut variables = Vec::new();
                pattern.on_in_scope_variable(|variable| variables.push(variable.clone()));
                // Virtuoso refuses to sort for a limit above its own.
                if !is_ordered && !matches!(pattern, GraphPattern::Slice { .. }) && most_rows < i32::MAX as usize {
                    *pattern = GraphPattern::Slice {
                        inner: Box::new(std::mem::take(pattern)),
                        start: 0,
                        length: Some(most_rows + 1),
                    };
                }
                Form::Table(variables, if let GraphPattern::Slice { length, .. } = pattern { *length } else { None })
            }
            _ => Form::Triples,
        };
        let text = query.to_string();
        // Virtuoso runs any SQL procedure that is named as a function, whatever the query's form.
        if text
            .replace("<bif:contains>", "")
            .to_lowercase()
            .split('<')
            .any(|iri| iri.starts_with("bif:") || iri.starts_with("sql:"))
        {
            return Err(Error::Query("it calls one of the server's own procedures, which could write".to_owned()));
        }
        let mut count = 0;
        visit(pattern_of(&mut query), &mut |pattern| accept_typed_strings(pattern, &mut count));
        let text_for_virtuoso = query.to_string().replace(&format!("^^<{STRING}>"), &format!("^^{}", xsd::STRING));
        Ok(Self {
            needs_whole_graph: needs_whole_graph || is_ordered || text.contains("NOT EXISTS"),
            text,
            text_for_virtuoso,
            form,
        })
    }
}

fn pattern_of(query: &mut Query) -> &mut GraphPattern {
    let (Query::Select { pattern, .. }
    | Query::Construct { pattern, .. }
    | Query::Describe { pattern, .. }
    | Query::Ask { pattern, .. }) = query;
    pattern
}

/// Triples that follow an OPTIONAL and don't depend on it go before it. Some engines would otherwise match them
/// against the whole graph.
fn join_before_optionals(pattern: &mut GraphPattern) {
    let GraphPattern::Join { left, right } = pattern else { return };
    let GraphPattern::Bgp { patterns: later } = &mut **right else { return };
    let (mut first, mut optional) = (&mut **left, Vec::new());
    while let GraphPattern::LeftJoin { left, right, expression: None } = first {
        right.on_in_scope_variable(|variable| optional.push(TermPattern::from(variable.clone())));
        if !matches!(**right, GraphPattern::Bgp { .. }) {
            return;
        }
        first = left;
    }
    let GraphPattern::Bgp { patterns: earlier } = first else { return };
    let has = |triples: &[TriplePattern], term: &TermPattern| {
        triples.iter().any(|own| [&own.subject, &own.predicate.clone().into(), &own.object].contains(&term))
    };
    if optional.iter().all(|variable| has(earlier, variable) || !has(later, variable)) {
        earlier.append(later);
        *pattern = std::mem::take(left);
    }
}

fn accept_typed_strings(pattern: &mut GraphPattern, count: &mut usize) {
    let GraphPattern::Bgp { patterns } = pattern else { return };
    let mut tests = Vec::new();
    for triple in patterns.iter_mut().filter(|triple| triple.predicate.to_string() != "<bif:contains>") {
        if let TermPattern::Literal(text) = &triple.object
            && text.datatype() == xsd::STRING
        {
            *count += 1;
            let variable = Variable::new_unchecked(format!("kglm_string_{count}"));
            let both = [text.clone(), Literal::new_typed_literal(text.value(), NamedNode::new_unchecked(STRING))];
            tests.push(Expression::In(Box::new(variable.clone().into()), both.map(Expression::from).to_vec()));
            triple.object = variable.into();
        }
    }
    if let Some(expr) = tests.into_iter().reduce(|a, b| Expression::And(Box::new(a), Box::new(b))) {
        *pattern = GraphPattern::Filter { expr, inner: Box::new(std::mem::take(pattern)) };
    }
}

/// Innermost first. What another service runs is left alone.
fn visit(pattern: &mut GraphPattern, change: &mut dyn FnMut(&mut GraphPattern)) {
    use GraphPattern::*;
    match pattern {
        Bgp { .. } | Path { .. } | Values { .. } | Service { .. } => {}
        Join { left, right }
        | LeftJoin { left, right, .. }
        | Lateral { left, right }
        | Union { left, right }
        | Minus { left, right } => {
            visit(left, change);
            visit(right, change);
        }
        Filter { inner, expr } => {
            visit(inner, change);
            visit_tests(expr, change);
        }
        Graph { inner, .. }
        | Extend { inner, .. }
        | OrderBy { inner, .. }
        | Project { inner, .. }
        | Distinct { inner }
        | Reduced { inner }
        | Slice { inner, .. }
        | Group { inner, .. } => visit(inner, change),
    }
    change(pattern);
}

fn visit_tests(expression: &mut Expression, change: &mut dyn FnMut(&mut GraphPattern)) {
    match expression {
        Expression::Exists(pattern) => visit(pattern, change),
        Expression::Not(inner) => visit_tests(inner, change),
        Expression::And(a, b) | Expression::Or(a, b) => [a, b].into_iter().for_each(|side| visit_tests(side, change)),
        _ => {}
    }
}
