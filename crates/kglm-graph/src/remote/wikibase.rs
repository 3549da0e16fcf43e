//! Wikidata, or any Wikibase, through its API: search for a name, choose by the sentence, read one hop.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use kglm_http::{Client, Problem, Request};
use oxrdf::vocab::rdfs;
use oxrdf::{Literal, NamedNode, Triple};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::memo::Names;
use crate::link::spelling::{is_function_word, is_symbol};
use crate::{How, Kind, Link, LinkOptions, Match, OpenOptions, Result, allowance, words};

const WIKIDATA_API: &str = "https://www.wikidata.org/w/api.php";
const MAX_IDS: usize = 50;
const HITS: &str = "20";
/// A hit and a sentence that both have such words are about one field, even if they share none.
const LIFE_SCIENCE: &str = "antibody bacterium cancer carcinoma cell chemical compound disease disorder drug enzyme \
    expression gene hormone infection inhibitor kinase medication mutation patient protein receptor symptom syndrome \
    therapy tissue treatment tumor virus";
/// Items about Wikimedia's own pages and about papers carry the names of what they describe.
const NO_THINGS: [&str; 4] = ["wikimedia ", "scientific article", "scholarly article", "clinical trial"];

// What each sign is worth, beside 0.6 for the first hit and a little less for each later one.
const SHARED_WORD: f32 = 0.1;
const SAME_FIELD: f32 = 0.2;
const CLAIM: f32 = 0.3;

pub(crate) struct Wikibase {
    client: Client,
    folder: PathBuf,
    /// What its entities' IRIs begin with.
    namespace: String,
    time: Duration,
}

/// `Q42` or `P31`. One malformed id would fail a whole request.
fn is_id(text: &str) -> bool {
    text.strip_prefix(['Q', 'P'])
        .is_some_and(|number| !number.starts_with('0') && number.parse::<u32>().is_ok() && !number.starts_with('+'))
}

fn telling_words(text: &str) -> BTreeSet<String> {
    words::stems(text).into_iter().filter(|word| word.len() > 2 && !is_function_word(word)).collect()
}

impl Wikibase {
    pub(super) fn new(source: &str, cache: &Path, options: &OpenOptions<'_>) -> Result<Self> {
        let named = kglm_http::is_url(source).then(|| source.to_owned()).or(kglm_http::setting("KGLM_WIKIBASE_URL"));
        let url = named.as_deref().unwrap_or(WIKIDATA_API);
        let url =
            if url.ends_with(".php") { url.to_owned() } else { format!("{}/w/api.php", url.trim_end_matches('/')) };
        let host = url.split('/').nth(2).unwrap_or_default();
        let (client, namespace) = (Client::new(&url, "KGLM_WIKIBASE", 1)?, format!("http://{host}/entity/"));
        Ok(Self { client, folder: super::folder(cache, &url), namespace, time: options.time_limit() })
    }

    fn iri(&self, id: &str) -> NamedNode {
        NamedNode::new_unchecked(format!("{}{id}", self.namespace))
    }

    fn id<'a>(&self, iri: &'a NamedNode) -> Option<&'a str> {
        iri.as_str().strip_prefix(&self.namespace).filter(|id| is_id(id))
    }

    fn kept(&self, name: &str) -> Option<Value> {
        serde_json::from_slice(&std::fs::read(self.folder.join(name)).ok()?).ok()
    }

    /// Gives the reply's `field`.
    fn call(&self, form: &[(&str, &str)], field: &str) -> Result<Value> {
        allowance::spend_request()?;
        let form = [form, &[("format", "json")]].concat();
        let request = Request { path: "", accept: "application/json", form: &form, json: None, time: self.time };
        let reply = self.client.send(request, |reply| {
            let mut json: Value = reply.body.parse().unwrap_or_default();
            // Errors come with status 200. Only lag is worth another try.
            match json["error"]["code"].as_str() {
                Some("maxlag" | "ratelimited") => {
                    Err(Problem::Reply("the server lags, and takes no requests now; try again later".into()))
                }
                Some(code) => Ok(Err(format!(
                    "the API answered {code}: {}",
                    self.client.quote(json["error"]["info"].as_str().unwrap_or_default())
                ))),
                None if json.get(field).is_some() => Ok(Ok(json[field].take())),
                None => Err(Problem::Reply(
                    "the reply is cut off, or is not the JSON of a Wikibase's API; check the address".into(),
                )),
            }
        })?;
        Ok(reply.map_err(|message| self.client.error(Problem::Reply(message)))?)
    }

    fn search(&self, name: &str) -> Result<Value> {
        let file = format!("search-{:.24x}.json", Sha256::digest(name));
        if let Some(hits) = self.kept(&file) {
            return Ok(hits);
        }
        let hits = self
            .call(&[("action", "wbsearchentities"), ("search", name), ("language", "en"), ("limit", HITS)], "search")?;
        kglm_files::write(self.folder.join(file), hits.to_string())?;
        Ok(hits)
    }

    /// Each entity is kept on its own, so that what is asked again in other company needs no request.
    fn entities(&self, ids: &[&str], props: &str) -> Result<HashMap<String, Value>> {
        let file = |id: &str| format!("{id}-{props}.json").replace('|', "-");
        let mut found: HashMap<_, _> =
            ids.iter().filter_map(|id| Some(((*id).to_owned(), self.kept(&file(id))?))).collect();
        let missing: BTreeSet<&str> = ids.iter().copied().filter(|id| !found.contains_key(*id)).collect();
        for ids in Vec::from_iter(missing).chunks(MAX_IDS) {
            let form =
                [("action", "wbgetentities"), ("ids", &ids.join("|")), ("props", props), ("languages", "en|mul")];
            let entities = self.call(&form, "entities")?;
            for id in ids {
                kglm_files::write(self.folder.join(file(id)), entities[id].to_string())?;
                found.insert((*id).to_owned(), entities[id].clone());
            }
        }
        Ok(found)
    }

    fn labels(&self, ids: &[&str]) -> Result<HashMap<String, String>> {
        let label = |entity: &Value| {
            ["en", "mul"].iter().find_map(|code| entity["labels"][code]["value"].as_str().map(String::from))
        };
        Ok(self.entities(ids, "labels")?.into_iter().filter_map(|(id, entity)| Some((id, label(&entity)?))).collect())
    }

    pub(super) fn names_of<'a>(&self, nodes: impl IntoIterator<Item = &'a NamedNode>) -> Result<Vec<Names>> {
        let ids: Vec<_> = nodes.into_iter().filter_map(|node| self.id(node)).collect();
        let labels = self.labels(&ids)?;
        let triple = |id: &str| Some(Triple::new(self.iri(id), rdfs::LABEL, Literal::from(labels.get(id)?.as_str())));
        Ok(ids.iter().map(|id| Names(Arc::new(triple(id).into_iter().collect()))).collect())
    }

    /// The property and the item of each statement about each entity. External ids and other values are left out.
    fn claims(&self, ids: &[&str]) -> Result<HashMap<String, Vec<[String; 2]>>> {
        let claim = |statement: &Value| {
            let (snak, value) = (&statement["mainsnak"], &statement["mainsnak"]["datavalue"]["value"]);
            let item = value["numeric-id"]
                .as_u64()
                .map(|number| format!("Q{number}"))
                .or(value["id"].as_str().map(String::from))?;
            let property = snak["property"].as_str()?.to_owned();
            let is_wanted =
                value["entity-type"] == "item" && statement["rank"] != "deprecated" && is_id(&item) && is_id(&property);
            is_wanted.then_some([property, item])
        };
        let claims = |entity: &Value| {
            let statements =
                entity["claims"].as_object().into_iter().flat_map(|all| all.values().filter_map(Value::as_array));
            statements.flatten().filter_map(claim).collect()
        };
        Ok(self.entities(ids, "claims")?.into_iter().map(|(id, entity)| (id, claims(&entity))).collect())
    }

    /// Only to neighbours that have a label.
    pub(super) fn edges_of(&self, node: &NamedNode) -> Result<Vec<Triple>> {
        let claims: Vec<_> = self.claims(&Vec::from_iter(self.id(node)))?.into_values().flatten().collect();
        let labels = self.labels(&claims.iter().flatten().map(String::as_str).collect::<Vec<_>>())?;
        let is_thing = |item: &String| {
            labels
                .get(item)
                .is_some_and(|label| !["Category:", "Template:", "Portal:"].iter().any(|page| label.starts_with(page)))
        };
        Ok(claims
            .iter()
            .filter(|[_, item]| is_thing(item))
            .map(|[property, item]| Triple::new(node.clone(), self.iri(property), self.iri(item)))
            .collect())
    }

    /// The hits whose name is the one asked for, and not only begins with it, each with its description.
    fn hits(&self, name: &str) -> Result<Vec<(Match, String)>> {
        let found = |id: &str, label: &str, matched: &str, how| Match {
            id: id.to_owned(),
            label: label.to_owned(),
            type_label: None,
            score: 0.0,
            how,
            matched: matched.to_owned(),
            kind: Kind::Entity,
            iri: self.iri(id),
            types: Vec::new(),
            degree: 0,
        };
        if is_id(name) && name.starts_with('Q') {
            return Ok(self
                .labels(&[name])?
                .values()
                .map(|label| (found(name, label, name, How::Id), String::new()))
                .collect());
        }
        let is_same = |text: &&str| words::key(&words::stems(text)) == words::key(&words::stems(name));
        let hit = |hit: &Value| {
            let (id, about) =
                (hit["id"].as_str().filter(|id| is_id(id))?, hit["description"].as_str().unwrap_or_default());
            let names = [&hit["label"], &hit["match"]["text"]]
                .into_iter()
                .chain(hit["aliases"].as_array().into_iter().flatten());
            let matched = names.filter_map(Value::as_str).find(is_same)?;
            let label = hit["label"].as_str().unwrap_or(matched);
            let own = found(id, label, matched, if label == matched { How::Label } else { How::Alias });
            let own = Match { type_label: (!about.is_empty()).then(|| about.to_owned()), ..own };
            (!NO_THINGS.iter().any(|kind| about.to_lowercase().starts_with(kind)))
                .then(|| (own, format!("{label} {about}")))
        };
        let hits = if name.is_empty() { Value::Null } else { self.search(name)? };
        Ok(hits.as_array().into_iter().flatten().filter_map(hit).collect())
    }

    /// `other` is named along with it. With a sentence, an abbreviation that nothing there bears out is not linked.
    pub fn link(&self, name: &str, other: Option<&str>, options: &LinkOptions<'_>) -> Result<Link> {
        let (hits, others) =
            (self.hits(name.trim())?, other.map(|other| self.hits(other.trim())).transpose()?.unwrap_or_default());
        let around = format!("{} {}", options.context.unwrap_or_default(), other.unwrap_or_default());
        let around = &telling_words(&around) - &telling_words(name);
        let field = telling_words(LIFE_SCIENCE);
        let ids: Vec<_> = hits.iter().chain(&others).map(|(hit, _)| hit.id.as_str()).collect();
        let claims = if hits.len() > 1 && !others.is_empty() { self.claims(&ids)? } else { HashMap::new() };
        let states =
            |a: &Match, b: &Match| claims.get(&a.id).is_some_and(|own| own.iter().any(|[_, item]| *item == b.id));
        let in_field = !around.is_disjoint(&field)
            || others.first().is_some_and(|(_, about)| !telling_words(about).is_disjoint(&field));

        let needs_support = options.context.is_some() && is_symbol(name) && hits.len() > 1;
        let mut matches = Vec::new();
        for (rank, (hit, about)) in hits.iter().enumerate() {
            let about = telling_words(about);
            let support = SHARED_WORD * about.intersection(&around).take(3).count() as f32
                + SAME_FIELD * f32::from(u8::from(in_field && !about.is_disjoint(&field)))
                + CLAIM * f32::from(u8::from(others.iter().any(|(other, _)| states(hit, other) || states(other, hit))));
            if support > 0.0 || !needs_support {
                matches.push(Match { score: 0.6 - 0.005 * rank as f32 + support, ..hit.clone() });
            }
        }
        matches.sort_by(|a, b| b.score.total_cmp(&a.score));
        let ambiguous = matches!(&matches[..], [best, next, ..] if best.score - next.score < SHARED_WORD / 2.0);
        matches.truncate(options.limit);
        matches.iter_mut().for_each(|own| own.score = (own.score.min(1.0) * 100.0).round() / 100.0);
        Ok(Link { name: name.to_owned(), matches, ambiguous })
    }
}
