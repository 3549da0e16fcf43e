//! SPARQL over the index.

mod budget;
mod dataset;
mod estimate;
mod plan;
mod results;

pub use results::Results;

use crate::{Error, Graph, Result};
use budget::Budget;
use dataset::Dataset;
use oxrdf::{Literal, NamedNode, Term, Triple, Variable};
use plan::Planner;
use spareval::{QueryEvaluationError, QueryEvaluator, QueryResults};
use spargebra::Query;
use std::sync::Arc;
use std::time::Duration;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Past this, the query fails with [`Error::TimedOut`].
    pub time: Duration,
    /// Past this, the results are cut and marked as partial.
    pub rows: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(30), rows: 100_000 }
    }
}

impl Graph {
    pub fn query(&self, query: &Query, limits: &Limits) -> Result<Results> {
        self.check_queryable()?;
        if let Some(endpoint) = self.endpoint() {
            return endpoint.query(query, limits);
        }
        let mut query = query.clone();
        let (Query::Select { pattern, .. }
        | Query::Construct { pattern, .. }
        | Query::Describe { pattern, .. }
        | Query::Ask { pattern, .. }) = &mut query;
        let mut planner = Planner::new(&self.index);
        planner.plan(pattern, &Default::default());

        let budget = Arc::new(Budget::new(limits.time, planner.sorts_ungrouped_rows));
        let shared = Arc::clone(&budget);
        let evaluator = QueryEvaluator::new()
            .with_custom_function(NamedNode::new_unchecked(plan::WITHIN_BUDGET), move |_| {
                Some(Literal::from(shared.step()).into())
            });
        let dataset = Dataset { store: self.index.store(), graphs: &self.index.metadata.graphs, budget: &budget };
        let results = evaluator.prepare(&query).execute(dataset).and_then(|results| collect(results, limits.rows));
        budget.check()?;
        results.map_err(|error| match error {
            QueryEvaluationError::UnsupportedService(service) => Error::Service(service.to_string()),
            error => Error::Query(error.to_string()),
        })
    }
}

type Row = std::result::Result<Vec<Option<Term>>, QueryEvaluationError>;

fn collect(results: QueryResults<'_>, limit: usize) -> std::result::Result<Results, QueryEvaluationError> {
    let table = |variables: Vec<Variable>, rows: &mut dyn Iterator<Item = Row>| {
        let mut rows = rows.take(limit.saturating_add(1)).collect::<std::result::Result<Vec<_>, _>>()?;
        let partial = rows.len() > limit;
        rows.truncate(limit);
        rows.iter_mut().for_each(|row| row.resize(variables.len(), None));
        Ok(Results::Table { variables, rows, partial })
    };
    match results {
        QueryResults::Boolean(answer) => Ok(Results::Boolean(answer)),
        QueryResults::Solutions(solutions) => {
            table(solutions.variables().to_vec(), &mut solutions.map(|solution| Ok(solution?.values().to_vec())))
        }
        QueryResults::Graph(triples) => {
            let row = |t: Triple| vec![Some(t.subject.into()), Some(t.predicate.into()), Some(t.object)];
            let variables = ["subject", "predicate", "object"].map(Variable::new_unchecked);
            table(variables.to_vec(), &mut triples.map(|triple| triple.map(row)))
        }
    }
}
