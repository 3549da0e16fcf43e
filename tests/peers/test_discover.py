import json
import random
import re
import subprocess

import networkx
import numpy
import pytest
from causallearn.search.ConstraintBased.PC import pc
from causallearn.utils.PCUtils.BackgroundKnowledge import BackgroundKnowledge
from conftest import DATA, ROOT, kglm

AWKWARD = 'a "</script><script>alert(1)</script>" & \\ b'


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    (folder / "extra.txt").write_text(f"Obesity causes {AWKWARD}.")
    names = [
        "obesity",
        "hypertension",
        "heart failure",
        "kidney damage",
        "prednisone",
        "migraine",
        "neuropathy",
        AWKWARD,
    ]
    (folder / "variables.txt").write_text("\n".join(names))
    outputs = [part for ending in ("json", "graphml", "dot", "html") for part in ("-o", f"causes.{ending}")]
    demands = ["--require", f"obesity->{AWKWARD}", "--require", "heart failure->migraine"]
    kglm("causal", "discover", "demo", "extra.txt", "--variables", "variables.txt", *outputs, *demands, cwd=folder)
    return folder, json.loads((folder / "causes.json").read_text())


def arrows(graph):
    return {(edge["source"], edge["target"]) for edge in graph["edges"]}


def test_the_demo_has_its_causes_and_not_what_is_denied_or_asked(demo):
    found = arrows(demo[1])
    assert {("obesity", "hypertension"), ("hypertension", "heart failure"), ("prednisone", "obesity")} <= found
    assert not {("obesity", "migraine"), ("prednisone", "neuropathy")} & found


def test_networkx_and_graphviz_read_the_same_edges(demo):
    folder, graph = demo
    assert set(networkx.read_graphml(folder / "causes.graphml").edges) == arrows(graph)
    drawn = subprocess.run(["dot", "-Tsvg", folder / "causes.dot"], check=True, capture_output=True, text=True).stdout
    assert drawn.count('class="edge"') == len(graph["edges"]) and "<script" not in drawn


def test_causal_learns_pc_obeys_the_knowledge(demo):
    edges = json.loads((demo[0] / "causes.knowledge.json").read_text())
    knowledge = BackgroundKnowledge()
    for cause, effect in edges["required"]:
        knowledge.add_required_by_pattern(re.escape(cause) + "$", re.escape(effect) + "$")
    for cause, effect in edges["forbidden"]:
        knowledge.add_forbidden_by_pattern(re.escape(cause) + "$", re.escape(effect) + "$")
    noise = numpy.random.default_rng(0).normal(size=(500, 2))
    data, names = noise.cumsum(axis=1), ["migraine", "heart failure"]
    # Two variables alone can't be oriented by data.
    assert pc(data, node_names=names, show_progress=False).G.graph.tolist() == [[0, -1], [-1, 0]]
    assert pc(data, node_names=names, background_knowledge=knowledge, show_progress=False).G.graph.tolist() == [
        [0, 1],
        [-1, 0],
    ]


def test_the_page_filters_and_shows_sentences_as_text(demo, page):
    folder, graph = demo
    tab, problems = page(), []
    tab.on("dialog", problems.append)
    tab.on("pageerror", problems.append)
    tab.goto((folder / "causes.html").as_uri())
    assert tab.locator(".edge:visible").count() == len(graph["edges"])
    at = next(at for at, edge in enumerate(graph["edges"]) if edge["target"] == "heart failure")
    tab.locator(".edge").nth(at).click()
    assert graph["edges"][at]["evidence"][0]["sentence"] in tab.inner_text("aside section")
    tab.get_by_role("button", name="</script>").click()
    assert AWKWARD in tab.inner_text("aside h2")
    tab.get_by_label("Threshold").fill("1")
    assert tab.locator(".edge:visible").count() == 2 and not problems


def test_two_hundred_nodes_dont_overlap_in_the_browser(tmp_path, page):
    lines = (DATA / "hetionet/hetionet-v1.0-nodes.tsv").read_text().splitlines()
    choose = random.Random(0)
    names = choose.sample(
        sorted({line.split("\t")[1].lower() for line in lines if line.endswith("\tSide Effect")}), 200
    )
    pairs = [(names[at], names[choose.randrange(at)]) for at in [*range(1, 200), *range(1, 200, 3)]]
    (tmp_path / "edges.tsv").write_text("source\ttarget\n" + "".join(f"{a}\t{b}\n" for a, b in pairs))
    (tmp_path / "names.txt").write_text("\n".join(names))
    model = ROOT / "crates/kglm-causal/tests/fixtures/classifier-v1"
    kglm(
        "causal",
        "discover",
        "demo",
        "--model",
        model,
        "--variables",
        "names.txt",
        "--require",
        "edges.tsv",
        "--acyclic",
        "-o",
        "big.html",
        cwd=tmp_path,
    )
    tab = page(viewport={"width": 1500, "height": 950})
    tab.goto((tmp_path / "big.html").as_uri())
    boxes = tab.eval_on_selector_all(".node", "all => all.map(node => node.getBoundingClientRect().toJSON())")
    tab.screenshot(path=tmp_path / "big.png")

    def overlap(a, b):
        return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]

    assert len(boxes) == 200 and not any(overlap(a, b) for at, a in enumerate(boxes) for b in boxes[:at])
