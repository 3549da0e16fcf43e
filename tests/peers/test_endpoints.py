import csv
import json
import re

import pytest
from conftest import BGEE, DATA, free_port, kglm, oxigraph, rows, virtuoso

SEEDS = ["--examples", DATA / "bgee/seeds.json"]


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    with virtuoso(tmp_path_factory.mktemp("v"), BGEE) as first, oxigraph(tmp_path_factory.mktemp("o"), BGEE) as second:
        yield {"virtuoso": first, "oxigraph": second}


@pytest.fixture(params=["virtuoso", "oxigraph"])
def url(request, servers):
    return servers[request.param]


def f1(graph):
    run = kglm("sparql", "eval", "--graph", graph, *SEEDS, "--questions", DATA / "bgee/questions.jsonl")
    return float(re.search(r"F1 (\d\.\d+)", run.stderr)[1])


@pytest.fixture(scope="module")
def local_f1():
    return f1(BGEE)


def test_ask_scores_as_on_the_local_graph(url, local_f1):
    unindexed = f1(url)
    kglm("index", "--graph", url)
    indexed = f1(url)
    print(f"F1: local {local_f1}, exact look-ups {unindexed}, indexed {indexed}")
    assert local_f1 > 0.7 and indexed >= local_f1 - 0.05 and unindexed >= local_f1 - 0.1


@pytest.mark.parametrize("structure", ["neighbors", "common-neighbors"])
def test_context_agrees_with_the_local_graph(url, structure):
    pair = ["context", "APOC1", "TP53", "--structure", structure, "--limit", 10000]
    [remote], [local] = (rows(*pair, "--graph", graph) for graph in (url, BGEE))
    assert remote["total"] == local["total"] > 0 and sorted(remote["items"]) == sorted(local["items"])


def test_a_metapath_is_one_that_the_local_graph_has(url):
    pair = ["context", "APOC1", "TP53", "--structure", "metapaths", "--max-hops", 2]
    [remote], [local] = rows(*pair, "--graph", url), rows(*pair, "--graph", BGEE, "--limit", 1000)
    assert remote["items"] and set(remote["items"]) <= set(local["items"])


def test_augment_agrees_with_the_local_graph(url, tmp_path):
    def pairs(graph):
        amounts = ["--properties", 2, "--neighbors", 1, "--swaps", 2, "--rewordings", 1]
        kglm("sparql", "augment", "--graph", graph, *SEEDS, *amounts, "-o", tmp_path / "pairs.jsonl")
        return [json.loads(line) for line in (tmp_path / "pairs.jsonl").open()]

    local, remote = pairs(BGEE), pairs(url)
    shared = [pair for pair in remote if pair in local]
    print(f"{len(shared)} pairs shared, of {len(local)} local and {len(remote)} remote")
    # Swapped entities are drawn from a sample on an endpoint, so those may be others.
    assert {pair["seed"] for pair in remote} == {pair["seed"] for pair in local} and len(shared) > len(local) / 2 > 20
    assert not rows("sparql", "check", "--examples", tmp_path / "pairs.jsonl", "--graph", BGEE)


def test_virtuosos_cap_is_partial(servers):
    for query, partial in [("SELECT * { ?s ?p ?o }", True), ("SELECT * { ?s ?p ?o } LIMIT 10000", False)]:
        [result] = rows("query", query, "--graph", servers["virtuoso"])
        assert (len(result["results"]["bindings"]), result.get("partial", False)) == (10000, partial)
    too_far = kglm(
        "query", "SELECT ?s { ?s ?p ?o } ORDER BY ?s LIMIT 20000", "--graph", servers["virtuoso"], status=[2]
    )
    assert "sorts at most 10,000 rows" in too_far.stderr


def test_a_federated_example_answers_with_its_entity_swapped(servers, tmp_path):
    prefixes = "PREFIX : <urn:lab:> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#>"
    [found] = rows("link", "APOC1", "--graph", BGEE, "--limit", 1)
    [other] = rows("link", "TP53", "--graph", BGEE, "--limit", 1)
    (tmp_path / "lab.ttl").write_text(
        f"""{prefixes} :a a :Assay ; rdfs:label "lipid panel" ; :measures <{found["matches"][0]["iri"]}> .
        :b a :Assay ; rdfs:label "comet test" ; :measures <{other["matches"][0]["iri"]}> ."""
    )
    query = f"""{prefixes} SELECT ?symbol {{ ?assay rdfs:label "lipid panel" ; :measures ?gene .
        SERVICE <{servers["oxigraph"]}> {{ ?gene a <http://purl.org/net/orth#Gene> ; rdfs:label ?symbol }} }}"""
    (tmp_path / "examples.json").write_text(json.dumps([{"question": "symbol behind lipid panel", "sparql": query}]))
    with virtuoso(tmp_path, tmp_path / "lab.ttl") as url:
        [answer] = rows("ask", "symbol behind comet test", "--graph", url, "--examples", tmp_path / "examples.json")
    assert [row["symbol"]["value"] for row in answer["results"]["results"]["bindings"]] == ["TP53"]


def test_index_gets_all_of_hetionets_labels_through_the_cap(tmp_path):
    with (DATA / "hetionet/hetionet-v1.0-nodes.tsv").open() as file:
        nodes = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    # Typed strings are what Virtuoso holds apart from plain ones.
    label, string = "<http://www.w3.org/2000/01/rdf-schema#label>", "<http://www.w3.org/2001/XMLSchema#string>"
    lines = (
        f"<urn:n:{at}> a <urn:k:{node['kind'].replace(' ', '')}> ; {label} {json.dumps(node['name'])}^^{string} .\n"
        for at, node in enumerate(nodes)
    )
    (tmp_path / "nodes.ttl").write_text("".join(lines))
    with virtuoso(tmp_path, tmp_path / "nodes.ttl") as url:
        [summary] = rows("index", "--graph", url)
        [typed] = rows("query", f'SELECT ?s {{ ?s {label} "ERBB2" }}', "--graph", url)
    assert summary["names"] == len(nodes) == 47031 and len(typed["results"]["bindings"]) == 1
    # The server has stopped.
    assert rows("link", "trastuzumab emtansine", "metfromin", "--graph", url)[1]["matches"][0]["label"] == "Metformin"


def test_void_and_examples_come_from_the_endpoint(tmp_path):
    port = free_port()
    url = f"http://127.0.0.1:{port}/query"
    (tmp_path / "data.trig").write_text(f"""
        PREFIX : <urn:lab:> PREFIX rdfs: <http://www.w3.org/2000/01/rdf-schema#> PREFIX void: <http://rdfs.org/ns/void#>
        :a a :Assay ; rdfs:label "comet test" ; :price 12 .
        <{url}/.well-known/void> {{ [] void:class :Assay ; void:entities 4321 ; void:propertyPartition
            [ void:property :price ; void:triples 1234 ], [ void:property rdfs:label ; void:triples 4321 ] }}
        <{url}/.well-known/sparql-examples> {{ :one rdfs:comment "what is the damage" ;
            <http://www.w3.org/ns/shacl#select> "SELECT ?price {{ ?assay <urn:lab:price> ?price }}" }}""")
    with oxigraph(tmp_path / "store", tmp_path / "data.trig", port=port):
        assert [row["triples"] for row in rows("index", "--schema", "--graph", url)] == [4321, 1234]
        [answer] = rows("ask", "what is the damage", "--graph", url)
    assert answer["source"] == "example" and answer["results"]["results"]["bindings"][0]["price"]["value"] == "12"
