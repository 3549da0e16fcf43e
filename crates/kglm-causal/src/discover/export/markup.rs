//! The formats in XML and HTML.

use std::collections::HashMap;

use kglm_graph::{Drawing, xml_text};
use serde_json::json;

use crate::discover::{CausalGraph, Edge};

const KEYS: &str = r#"<key id="name" for="node" attr.name="name" attr.type="string"/>
<key id="type" for="node" attr.name="type" attr.type="string"/>
<key id="mentions" for="node" attr.name="mentions" attr.type="int"/>
<key id="probability" for="edge" attr.name="probability" attr.type="double"/>
<key id="documents" for="edge" attr.name="documents" attr.type="int"/>
<key id="oriented" for="edge" attr.name="oriented" attr.type="boolean"/>
<key id="evidence" for="edge" attr.name="evidence" attr.type="string"/>
<key id="contradictions" for="edge" attr.name="contradictions" attr.type="string"/>"#;

impl CausalGraph {
    /// A script that defines `explore(element, graph, svg)`, and its styles.
    pub const EXPLORER: [&'static str; 2] = [include_str!("explorer.js"), include_str!("explorer.css")];

    pub(super) fn graphml(&self) -> String {
        let data = |pairs: &[(&str, String)]| -> String {
            pairs.iter().map(|(key, value)| format!("<data key=\"{key}\">{}</data>", xml_text(value))).collect()
        };
        let nodes = self.nodes.iter().map(|node| {
            let own = [
                ("name", node.name.clone()),
                ("type", node.kind.clone().unwrap_or_default()),
                ("mentions", node.mentions.to_string()),
            ];
            format!("<node id=\"{}\">{}</node>\n", xml_text(&node.name), data(&own))
        });
        let edges = self.edges.iter().map(|edge| {
            let own = [
                ("probability", edge.probability.to_string()),
                ("documents", edge.documents.to_string()),
                ("oriented", edge.directed.to_string()),
                ("evidence", sentences(edge, true)),
                ("contradictions", sentences(edge, false)),
            ];
            format!(
                "<edge source=\"{}\" target=\"{}\">{}</edge>\n",
                xml_text(&edge.source),
                xml_text(&edge.target),
                data(&own)
            )
        });
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<graphml xmlns=\"http://graphml.graphdrawing.org/xmlns\">\n\
             {KEYS}\n<graph edgedefault=\"directed\">\n{}</graph>\n</graphml>\n",
            nodes.chain(edges).collect::<String>()
        )
    }

    /// Its edges are numbered as in [`edges`](Self::edges).
    pub fn svg(&self) -> String {
        let mut drawing = Drawing::default();
        let places: HashMap<_, _> =
            self.nodes.iter().map(|node| (&node.name, drawing.node(&node.name, node.kind.as_deref()))).collect();
        for edge in &self.edges {
            let arrow = drawing.edge(places[&edge.source], places[&edge.target]);
            (arrow.weight, arrow.directed) = (edge.probability, edge.directed);
            arrow.dashed = edge.evidence.iter().any(|evidence| !evidence.supports);
        }
        drawing.svg()
    }

    pub(super) fn html(&self) -> String {
        // Without "<", nothing in the data can end its element.
        let data = json!([{ "edges": self.edges }, self.svg()]).to_string().replace('<', "\\u003c");
        let [script, style] = Self::EXPLORER;
        format!(
            r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'">
<title>Causal graph</title>
<style>
:root {{ color-scheme: light dark; font: 16px/1.45 system-ui, sans-serif; }}
h1 {{ font-size: 1.25rem; margin: 0.5rem 0; }}
{style}</style>
<h1>Causal graph of {} documents</h1>
<main></main>
<script type="application/json" id="data">{data}</script>
<script>
{script}
explore(document.querySelector("main"), ...JSON.parse(document.getElementById("data").textContent));
</script>
</html>
"#,
            self.counts.documents
        )
    }
}

fn sentences(edge: &Edge, supports: bool) -> String {
    let own = edge.evidence.iter().filter(|evidence| evidence.supports == supports);
    own.map(|evidence| format!("{} [{}]", evidence.sentence, evidence.citation.document)).collect::<Vec<_>>().join("\n")
}
