//! What an endpoint holds, as a VoID file in the cache: from its own VoID, or else from bounded samples.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::PathBuf;

use oxrdf::NamedNode;

use super::endpoint::{Endpoint, Row, node, number, spaced, triple};
use crate::index::Index;
use crate::vocab::{self, VOID, VOID_EXT};
use crate::{Error, OpenOptions, Result, Schema};

/// The class of the properties that are stored both ways.
pub(crate) const SYMMETRIC: &str = "urn:kglm:meta:StoredBothWays";
const MAX_CLASSES: usize = 200;
/// How many statements of type are read to find the classes and count their instances.
const TYPES_SCANNED: u64 = 1_000_000;
/// How many instances of a class are read, and how many if that takes too long.
const INSTANCES: [u64; 2] = [10_000, 100];
const TRIPLES_PER_INSTANCE: u64 = 100;
/// Levels of classes above the populated ones.
const ANCESTORS: usize = 6;
/// What Virtuoso keeps about itself beside the data.
const SERVERS_OWN: [&str; 2] = ["http://www.openlinksw.com/", "http://www.w3.org/ns/ldp#"];

/// A property of a class, the class or the datatype of its objects, and its triples, subjects and objects.
struct Use {
    property: NamedNode,
    class: Option<NamedNode>,
    datatype: Option<NamedNode>,
    counts: [u64; 3],
}

/// Each class with its instances and what they have.
type Classes = BTreeMap<NamedNode, (u64, Vec<Use>)>;

/// `own` indexes the user's files, whose VoID, if they have one, is taken in place of the endpoint's.
pub(super) fn file(endpoint: &Endpoint, own: Option<Index>, options: &OpenOptions<'_>) -> Result<PathBuf> {
    let given = own.map(|index| crate::schema::extract(&index, true)).filter(|schema| !schema.links.is_empty());
    let path = endpoint.folder.join(if given.is_some() { "terms.ttl" } else { "schema.ttl" });
    if path.is_file() {
        return Ok(path);
    }
    options.tell(&format!("Reading the schema of {}", endpoint.url()));
    let (mut text, mut terms) = (format!("@prefix void: <{VOID}> .\n"), BTreeSet::new());
    if let Some(Schema { classes, properties, .. }) = given {
        terms.extend(
            classes.into_iter().map(|class| class.iri).chain(properties.into_iter().map(|property| property.iri)),
        );
    } else {
        let mut classes = stated(endpoint)?;
        if classes.is_empty() {
            classes = sampled(endpoint, options)?;
            for property in symmetric(endpoint, &classes)? {
                let _ = writeln!(text, "{property} a <{SYMMETRIC}> .");
            }
        }
        for (class, (instances, uses)) in classes {
            text += &void(&class, instances, &uses);
            terms.extend(uses.into_iter().map(|own| own.property).chain([class]));
        }
    }
    kglm_files::write(&path, text + &ontology(endpoint, terms)?)?;
    Ok(path)
}

fn void(class: &NamedNode, instances: u64, uses: &[Use]) -> String {
    let partition = |Use { property, class, datatype, counts: [triples, subjects, objects] }: &Use| {
        let class = class.iter().map(|class| format!("void:classPartition [ void:class {class} ]"));
        let datatype =
            datatype.iter().map(|iri| format!("<{VOID_EXT}datatypePartition> [ <{VOID_EXT}datatype> {iri} ]"));
        format!(
            "; void:propertyPartition [ void:property {property} ; void:triples {triples} ; void:distinctSubjects \
             {subjects} ; void:distinctObjects {objects} ; {} ]\n",
            spaced(class.chain(datatype), " ; ")
        )
    };
    format!("[] void:class {class} ; void:entities {instances}\n{}.\n", spaced(uses.iter().map(partition), ""))
}

fn whole(endpoint: &Endpoint, query: &str) -> Result<Vec<Row>> {
    let (rows, is_whole) = endpoint.select(query)?;
    if is_whole { Ok(rows) } else { Err(endpoint.cut_short()) }
}

fn used(row: &[Option<oxrdf::Term>]) -> Option<Use> {
    let property = node(&row[0]).filter(|property| *property != vocab::TYPE)?;
    Some(Use { property, class: node(&row[1]), datatype: node(&row[2]), counts: [3, 4, 5].map(|at| number(&row[at])) })
}

/// The endpoint's own VoID, in its default graph or any other.
fn stated(endpoint: &Endpoint) -> Result<Classes> {
    let counts = "OPTIONAL { ?use void:triples ?t } OPTIONAL { ?use void:distinctSubjects ?s } OPTIONAL { ?use void:distinctObjects ?o }";
    let partitions = format!(
        "?part void:class ?c ; void:propertyPartition ?use . ?use void:property ?p \
         OPTIONAL {{ ?use void:classPartition ?to . ?to void:class ?class }} \
         OPTIONAL {{ ?use <{VOID_EXT}datatypePartition> ?as . ?as <{VOID_EXT}datatype> ?datatype }}"
    );
    let linksets = "?use void:linkPredicate ?p ; void:subjectsTarget ?part ; void:objectsTarget ?to . ?part void:class ?c . ?to void:class ?class";
    let mut classes = Classes::new();
    for pattern in [&partitions, linksets] {
        let pattern = format!("{pattern} {counts} OPTIONAL {{ ?part void:entities ?n }}");
        let query = format!(
            "PREFIX void: <{VOID}> SELECT DISTINCT ?p ?class ?datatype ?t ?s ?o ?c ?n {{ {{ {pattern} }} UNION {{ GRAPH ?g {{ {pattern} }} }} }}"
        );
        let rows = match whole(endpoint, &query) {
            Err(Error::Query(_) | Error::TimedOut(_)) => return Ok(Classes::new()),
            rows => rows?,
        };
        for (class, row) in rows.iter().filter_map(|row| Some((node(&row[6])?, row))) {
            let (instances, uses) = classes.entry(class).or_default();
            *instances = number(&row[7]).max(*instances).max(1);
            uses.extend(used(row));
        }
    }
    Ok(classes)
}

fn sampled(endpoint: &Endpoint, options: &OpenOptions<'_>) -> Result<Classes> {
    let is_data = |class: &NamedNode| {
        !vocab::is_builtin(class.as_str()) && !SERVERS_OWN.iter().any(|own| class.as_str().starts_with(own))
    };
    let query = format!(
        "SELECT ?c (COUNT(*) AS ?n) {{ SELECT ?c {{ ?s a ?c }} LIMIT {TYPES_SCANNED} }} GROUP BY ?c ORDER BY DESC(?n) LIMIT {}",
        2 * MAX_CLASSES
    );
    let counted = whole(endpoint, &query)?;
    let saw_all = counted.iter().map(|row| number(&row[1])).sum::<u64>() < TYPES_SCANNED;
    let mut waiting: Vec<_> = counted.iter().rev().filter_map(|row| Some((node(&row[0])?, number(&row[1])))).collect();
    let mut classes = Classes::new();
    // On a huge graph the first types are of a few classes, and the others are reached by their links.
    while let Some((class, mut instances)) = waiting.pop() {
        if classes.contains_key(&class) || !is_data(&class) {
            continue;
        } else if classes.len() == MAX_CLASSES {
            options.tell(&format!(
                "Only {MAX_CLASSES} classes were sampled; a VoID file as a second --graph describes all"
            ));
            break;
        }
        if !saw_all {
            instances = instances.max(endpoint.count(
                None,
                Some(&oxrdf::vocab::rdf::TYPE.into()),
                Some(&class.clone().into()),
            )?);
        }
        let uses = match sample(endpoint, &class, instances, INSTANCES[0]) {
            Err(Error::TimedOut(_)) => sample(endpoint, &class, instances, INSTANCES[1]),
            uses => uses,
        }?;
        waiting.splice(..0, uses.iter().filter_map(|own| Some((own.class.clone()?, 1))));
        classes.insert(class, (instances, uses));
    }
    Ok(classes)
}

fn sample(endpoint: &Endpoint, class: &NamedNode, instances: u64, size: u64) -> Result<Vec<Use>> {
    let subjects = if instances > size {
        format!("{{ SELECT ?x {{ ?x a {class} }} LIMIT {size} }}")
    } else {
        format!("?x a {class} .")
    };
    let query = format!(
        "SELECT ?p ?class ?datatype (COUNT(*) AS ?t) (COUNT(DISTINCT ?x) AS ?s) (COUNT(DISTINCT ?y) AS ?o) {{ \
           {{ SELECT ?x ?p ?y ?class {{ {subjects} ?x ?p ?y OPTIONAL {{ ?y a ?class }} }} LIMIT {} }} \
           BIND(IF(isLiteral(?y), IF(LANG(?y) = '', DATATYPE(?y), <{}>), '') AS ?datatype) \
         }} GROUP BY ?p ?class ?datatype",
        size * TRIPLES_PER_INSTANCE,
        oxrdf::vocab::rdf::LANG_STRING.as_str()
    );
    let scale = |mut own: Use| {
        let [triples, subjects, objects] = own.counts;
        let scaled = |count: u64| (count as f64 * (instances as f64 / size as f64).max(1.0)) as u64;
        // Values that repeat within the sample are taken to be all that there are.
        own.counts = [scaled(triples), scaled(subjects), if objects * 2 > triples { scaled(objects) } else { objects }];
        own
    };
    Ok(whole(endpoint, &query)?.iter().filter_map(|row| used(row)).map(scale).collect())
}

fn symmetric(endpoint: &Endpoint, classes: &Classes) -> Result<BTreeSet<NamedNode>> {
    let loops =
        classes.iter().flat_map(|(class, (_, uses))| uses.iter().filter(move |own| own.class.as_ref() == Some(class)));
    let mut found = BTreeSet::new();
    for property in loops.map(|own| &own.property).collect::<BTreeSet<_>>() {
        let one_way = format!(
            "SELECT ?s {{ {{ SELECT ?s ?o {{ ?s {property} ?o }} LIMIT 200 }} FILTER NOT EXISTS {{ ?o {property} ?s }} }} LIMIT 1"
        );
        found.extend(whole(endpoint, &one_way)?.is_empty().then(|| property.clone()));
    }
    Ok(found)
}

/// The names and relations of classes and properties, and of the classes above them.
fn ontology(endpoint: &Endpoint, mut seen: BTreeSet<NamedNode>) -> Result<String> {
    let about = [vocab::COMMENT, vocab::SUBCLASS_OF, vocab::DOMAIN, vocab::RANGE, vocab::INVERSE_OF];
    let wanted = spaced(about.iter().chain(&vocab::LABELS).chain(&vocab::ALIASES).map(|iri| format!("<{iri}>")), ", ");
    let query = |terms: &[NamedNode]| {
        format!(
            "SELECT DISTINCT ?s ?p ?o {{ VALUES ?s {{ {} }} ?s ?p ?o FILTER(?p IN ({wanted}) && !isBlank(?o)) }}",
            spaced(terms, " ")
        )
    };
    let (mut text, mut terms) = (String::new(), Vec::from_iter(seen.iter().cloned()));
    for _ in 0..ANCESTORS {
        let triples = endpoint.triples_for(&std::mem::take(&mut terms), 100, &query)?;
        text.extend(triples.iter().map(|triple| format!("{triple} .\n")));
        let parents = triples.into_iter().filter(|triple| triple.predicate == vocab::SUBCLASS_OF);
        terms.extend(
            parents
                .filter_map(|triple| NamedNode::try_from(triple.object).ok())
                .filter(|parent| seen.insert(parent.clone())),
        );
    }
    Ok(text)
}

/// Endpoints serve their examples in a graph named after their address, or after their host.
pub(super) fn examples(endpoint: &Endpoint) -> Result<Option<PathBuf>> {
    let path = endpoint.folder.join("example.ttl");
    if !path.is_file() {
        let url = endpoint.url().split('?').next().unwrap_or_default().trim_end_matches('/');
        let graphs: BTreeSet<_> = [url.to_owned(), spaced(url.split('/').take(3), "/")].into();
        let part = |base: &String| {
            Some(format!(
                "{{ GRAPH {} {{ ?s ?p ?o }} }}",
                NamedNode::new(format!("{base}/.well-known/sparql-examples")).ok()?
            ))
        };
        let rows = match whole(
            endpoint,
            &format!("SELECT DISTINCT ?s ?p ?o {{ {} }}", spaced(graphs.iter().filter_map(part), " UNION ")),
        ) {
            // Some endpoints have no named graphs, and say so.
            Err(Error::Query(_)) => Vec::new(),
            rows => rows?,
        };
        let lines: BTreeSet<String> =
            rows.into_iter().filter_map(triple).map(|triple| format!("{triple} .\n")).collect();
        kglm_files::write(&path, spaced(lines, ""))?;
    }
    Ok(path.metadata().is_ok_and(|file| file.len() > 0).then_some(path))
}
