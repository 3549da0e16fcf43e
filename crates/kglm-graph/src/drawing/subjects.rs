//! Drawings of a graph's schema, and of what lies around a pair.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::Drawing;
use crate::{ContextOptions, Endpoint, Graph, Result, Schema, Structure, Target};

/// Beyond this many of the largest classes, a drawing shows nothing.
const MAX_CLASSES: usize = 40;
const PATHS: usize = 2;

impl Drawing {
    /// The largest classes with their counts, and an arrow for the relations from one to another.
    pub fn of_schema(schema: &Schema) -> Self {
        let mut drawing = Self::default();
        let classes = schema.classes.iter().filter(|class| !class.builtin && class.count > 0).take(MAX_CLASSES);
        let places: HashMap<_, _> = classes
            .map(|class| (&class.iri, drawing.node(&format!("{}\n{}", class.label, class.count), None)))
            .collect();
        let mut labels = BTreeMap::<_, Vec<String>>::new();
        for link in &schema.links {
            if let (Some(subject), Target::Class(object), Some(label)) =
                (&link.subject, &link.object, schema.label(&link.property))
                && let (Some(&from), Some(&to)) = (places.get(subject), places.get(object))
            {
                labels.entry((from, to)).or_default().push(format!("{label} {}", link.count));
            }
        }
        labels.into_iter().for_each(|((from, to), labels)| drawing.edge(from, to).label = labels.join("\n"));
        drawing
    }

    /// The pair's neighbours, common neighbours and paths. None if it has none.
    pub fn of_pair(graph: &Graph, first: &Endpoint, second: &Endpoint) -> Result<Option<Self>> {
        let mut drawing = Self::default();
        let mut places =
            HashMap::from([first, second].map(|end| (end.name.clone(), drawing.node(&end.name, Some("The pair")))));
        let mut drawn = BTreeSet::new();
        for (structure, limit, group) in [
            (Structure::CommonNeighbors, None, "Common neighbour"),
            (Structure::Metapaths, Some(PATHS), "On a path"),
            (Structure::Neighbors, None, "Neighbour"),
        ] {
            for edge in graph.context(first, second, &ContextOptions { limit, ..ContextOptions::new(structure) })?.edges
            {
                let [from, to] = [0, 2].map(|end| {
                    *places.entry(edge[end].clone()).or_insert_with(|| drawing.node(&edge[end], Some(group)))
                });
                if drawn.insert(edge.clone()) {
                    drawing.edge(from, to).label.clone_from(&edge[1]);
                }
            }
        }
        Ok((!drawn.is_empty()).then_some(drawing))
    }
}
