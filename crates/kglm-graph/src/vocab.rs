//! The IRIs that mean something to kglm.

use crate::words::iri_words;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

pub const TYPE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
pub const FIRST: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#first";
pub const REST: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#rest";
pub const LABEL: &str = "http://www.w3.org/2000/01/rdf-schema#label";
pub const COMMENT: &str = "http://www.w3.org/2000/01/rdf-schema#comment";
pub const SEE_ALSO: &str = "http://www.w3.org/2000/01/rdf-schema#seeAlso";
pub const SUBCLASS_OF: &str = "http://www.w3.org/2000/01/rdf-schema#subClassOf";
pub const DOMAIN: &str = "http://www.w3.org/2000/01/rdf-schema#domain";
pub const RANGE: &str = "http://www.w3.org/2000/01/rdf-schema#range";
pub const LITERAL: &str = "http://www.w3.org/2000/01/rdf-schema#Literal";
pub const INVERSE_OF: &str = "http://www.w3.org/2002/07/owl#inverseOf";
pub const UNION_OF: &str = "http://www.w3.org/2002/07/owl#unionOf";
pub const DATATYPE_PROPERTY: &str = "http://www.w3.org/2002/07/owl#DatatypeProperty";
pub const ALT_LABEL: &str = "http://www.w3.org/2004/02/skos/core#altLabel";
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema#";
pub const VOID: &str = "http://rdfs.org/ns/void#";
pub const VOID_EXT: &str = "http://ldf.fi/void-ext#";

/// Where the nodes of tables, and their classes and properties, get their IRIs.
pub const NODES: &str = "urn:kglm:node:";
pub const SCHEMA: &str = "urn:kglm:schema:";
/// Holds the name of something narrower than the node, such as a subtype of a disease.
pub const NARROWER_NAME: &str = "urn:kglm:meta:narrowerName";

pub const CLASS_TYPES: [&str; 2] =
    ["http://www.w3.org/2002/07/owl#Class", "http://www.w3.org/2000/01/rdf-schema#Class"];
pub const PROPERTY_TYPES: [&str; 4] = [
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#Property",
    "http://www.w3.org/2002/07/owl#ObjectProperty",
    "http://www.w3.org/2002/07/owl#AnnotationProperty",
    DATATYPE_PROPERTY,
];

/// Best first.
pub const LABELS: [&str; 7] = [
    "http://www.w3.org/2004/02/skos/core#prefLabel",
    LABEL,
    "https://schema.org/name",
    "http://schema.org/name",
    "http://xmlns.com/foaf/0.1/name",
    "http://purl.org/dc/terms/title",
    "http://purl.org/dc/elements/1.1/title",
];
pub const ALIASES: [&str; 8] = [
    ALT_LABEL,
    "http://www.w3.org/2004/02/skos/core#hiddenLabel",
    "https://schema.org/alternateName",
    "http://schema.org/alternateName",
    "http://purl.org/dc/terms/alternative",
    "http://www.ebi.ac.uk/efo/alternative_term",
    "http://www.geneontology.org/formats/oboInOwl#hasExactSynonym",
    "http://www.geneontology.org/formats/oboInOwl#hasRelatedSynonym",
];
const NARROWER_NAMES: [&str; 2] = [NARROWER_NAME, "http://www.geneontology.org/formats/oboInOwl#hasNarrowSynonym"];
const IDENTIFIERS: [&str; 6] = [
    "http://purl.org/dc/terms/identifier",
    "http://purl.org/dc/elements/1.1/identifier",
    "https://schema.org/identifier",
    "http://schema.org/identifier",
    "http://www.w3.org/2004/02/skos/core#notation",
    "http://www.geneontology.org/formats/oboInOwl#id",
];
const BUILTIN_NAMESPACES: [&str; 9] = [
    "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "http://www.w3.org/2000/01/rdf-schema#",
    "http://www.w3.org/2002/07/owl#",
    "http://www.w3.org/ns/shacl#",
    "http://www.w3.org/ns/sparql-service-description#",
    "urn:kglm:meta:",
    XSD,
    VOID,
    VOID_EXT,
];

/// How a property's values name their subject.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Label,
    /// An attribute such as `scientificName`, which names its subject without being a standard label.
    Name,
    Alias,
    Narrower,
    Identifier,
}

pub fn role(property: &str) -> Option<Role> {
    let listed: [(&[&str], Role); 4] = [
        (&LABELS, Role::Label),
        (&ALIASES, Role::Alias),
        (&NARROWER_NAMES, Role::Narrower),
        (&IDENTIFIERS, Role::Identifier),
    ];
    let found = listed.into_iter().find(|(properties, _)| properties.contains(&property));
    found.map(|(_, role)| role).or_else(|| names_its_subject(property).then_some(Role::Name))
}

/// Orders the properties of one role, best first.
pub fn preference(property: &str) -> (Option<usize>, usize) {
    (LABELS.iter().position(|label| *label == property), property.len())
}

/// True of `name`, `commonName` and `album#album_title`, but not of `singer#song_name`, which names something else.
fn names_its_subject(property: &str) -> bool {
    const QUALIFIERS: [&str; 8] = ["has", "common", "scientific", "full", "preferred", "official", "display", "short"];
    let words = iri_words(property);
    let mut words = words.rsplit(' ');
    let namespace = property[..property.len() - local_name(property).len()].to_lowercase();
    let owner = namespace.trim_end_matches(['#', '/']).rsplit('/').next().unwrap_or_default();
    !is_builtin(property)
        && matches!(words.next(), Some("name" | "title" | "label" | "symbol"))
        && words.all(|word| QUALIFIERS.contains(&word) || owner.contains(word))
}

/// Whether a term describes ontologies and datasets, rather than the things that a graph is about.
pub fn is_builtin(iri: &str) -> bool {
    let is_other_name = ALIASES.contains(&iri) || NARROWER_NAMES.contains(&iri);
    let is_for_data = [LABEL, COMMENT, SEE_ALSO].contains(&iri);
    is_other_name || (!is_for_data && BUILTIN_NAMESPACES.iter().any(|namespace| iri.starts_with(namespace)))
}

/// The last part of an IRI. For a table's node, `Gene::2064`, that is `2064`.
pub fn local_name(iri: &str) -> &str {
    if let Some(id) = iri.strip_prefix(NODES) {
        return id.rsplit("::").next().unwrap_or(id);
    }
    let iri = iri.trim_end_matches(['/', '#']);
    let start = iri.rfind(['/', '#']).or_else(|| iri.rfind(':')).map_or(0, |at| at + 1);
    &iri[start..]
}

pub fn unescape(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().into_owned()
}

/// The IRI for a name in a table. A web address stands for itself, so that tables can add to RDF.
pub fn mint(namespace: &str, name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b':').remove(b'_').remove(b'-').remove(b'.');
    if is_web_address(name) { name.to_owned() } else { format!("{namespace}{}", utf8_percent_encode(name, ESCAPED)) }
}

pub fn is_web_address(text: &str) -> bool {
    (text.starts_with("http://") || text.starts_with("https://")) && oxrdf::NamedNodeRef::new(text).is_ok()
}

/// What the user knows a node by: its id in their table, or else its IRI.
pub fn public_id(iri: &str) -> String {
    iri.strip_prefix(NODES).map_or_else(|| iri.to_owned(), unescape)
}

/// The IRIs that an id could stand for: itself, a table's node, or a prefixed name.
pub fn expansions(id: &str, prefixes: &[(String, String)]) -> Vec<String> {
    let mut iris = vec![mint(NODES, id), id.trim_start_matches('<').trim_end_matches('>').to_owned()];
    if let Some((prefix, local)) = id.split_once(':') {
        let namespaces = prefixes.iter().filter(|(name, _)| name == prefix);
        iris.extend(namespaces.map(|(_, namespace)| format!("{namespace}{local}")));
    }
    iris
}
