import asyncio
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import KGLM, ROOT, free_port, running, serving
from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from playwright.sync_api import expect

SCRIPT = "<script>alert(1)</script>"
QUICK_MODEL = ["--causal-model", ROOT / "crates/kglm-causal/tests/fixtures/classifier-v1"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "nodes.tsv").write_text(f"id\tname\tkind\nx1\t{SCRIPT}\tDrug\nx2\t=1+1\tDrug\nx3\tgout\tSide Effect\n")
    (folder / "edges.tsv").write_text(
        "source\trelation\ttarget\nx1\ttreats\tdisease:gout\nx2\ttreats\tdisease:gout\nx1\tcauses\tx3\n"
    )
    graphs = ["--graph", "demo", "--graph", folder / "nodes.tsv", "--graph", folder / "edges.tsv", "--embedder", "none"]
    with serving(*graphs, "--feedback", folder / "feedback.csv") as (url, _):
        yield url, folder


@pytest.fixture
def tab(page):
    tab, problems = page(viewport={"width": 1100, "height": 760}), []
    tab.on("dialog", problems.append)
    tab.on("pageerror", problems.append)
    tab.on("request", lambda request: request.url.startswith(("http://127.0.0.1", "blob:")) or problems.append(request))
    yield tab
    tab.close()
    assert not problems


def ask(tab, question):
    tab.get_by_label("Ask the graph").fill(question)
    tab.keyboard.press("Enter")


def test_an_answer_is_text_and_can_be_sorted_saved_edited_and_judged(site, tab):
    url, folder = site
    tab.goto(url)
    tab.get_by_label("Ask the graph").fill("which drugs treat epil")
    expect(tab.locator("#completions option").first).to_have_attribute("value", "which drugs treat epilepsy")
    ask(tab, "which drugs treat gout")
    expect(tab.locator("#answer tbody")).to_contain_text(SCRIPT)
    for _ in range(2):
        tab.locator("#answer th button").first.click()
    assert tab.locator("#answer td").first.inner_text() > "a"
    with tab.expect_download() as download:
        tab.get_by_text("Download CSV").click()
    assert '"\'=1+1"' in download.value.path().read_text()
    tab.get_by_text("This is right").click()
    expect(tab.get_by_text("Thank you")).to_be_visible()
    assert ",right,which drugs treat gout," in (folder / "feedback.csv").read_text()

    tab.reload()
    tab.get_by_text("The query", exact=True).click()
    tab.screenshot(path=folder / "ask.png")
    for query, shown in [("DELETE WHERE { ?s ?p ?o }", "DELETE"), ("SELECT (6 * 7 AS ?n) {}", "42")]:
        tab.get_by_label("SPARQL query").fill(query)
        tab.get_by_text("Run this query").click()
        expect(tab.locator("#answer .problem, #answer td").last).to_contain_text(shown)


def test_a_link_is_corrected_with_a_click(site, tab):
    tab.goto(f"{site[0]}/#ask?q=drugs+related+to+gout")
    tab.get_by_title("Choose another meaning").click()
    tab.get_by_text("gout (Side Effect)").click()
    expect(tab.locator("#answer .card")).to_contain_text("cause")
    assert "pin.gout=x3" in tab.url


def test_a_decline_says_why_and_offers_questions_on_a_dark_phone(site, tab):
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.emulate_media(color_scheme="dark")
    tab.goto(site[0])
    ask(tab, "what does aspirin cost in Peru")
    expect(tab.locator(".problem")).to_contain_text("Peru")
    tab.screenshot(path=site[1] / "decline.png")
    tab.locator("#answer button.chip").last.click()
    expect(tab.locator("#answer td").first).to_be_visible()
    for view in ("Ask", "Causal", "Graph"):
        tab.get_by_role("link", name=view, exact=True).click()
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    assert ",declined,what does aspirin cost in Peru," in (site[1] / "feedback.csv").read_text()


def test_the_causal_and_graph_views(site, tab):
    tab.goto(f"{site[0]}/#causal")
    tab.get_by_role("button", name="Judge").click()
    expect(tab.locator("#judgement strong")).to_have_text("Causal: prednisone → obesity")
    expect(tab.locator("#judgement pre")).to_contain_text("[prednisone] causes [obesity]")
    assert tab.locator("#judgement .node").count() > 2
    tab.get_by_role("button", name="Draw").click()
    tab.get_by_role("button", name="obesity → hypertension").click()
    expect(tab.locator("#causes blockquote")).to_contain_text("Hypertension is also caused by obesity")
    tab.screenshot(path=site[1] / "causal.png", full_page=True)
    tab.get_by_role("link", name="Graph").click()
    expect(tab.locator("#schema svg")).to_contain_text("Disease")
    tab.screenshot(path=site[1] / "graph.png")


@pytest.mark.parametrize("stripped", ["/", ""])
def test_behind_nginx_under_a_path_with_a_token(tmp_path, tab, stripped):
    port = free_port()
    public = f"http://127.0.0.1:{port}/tools/kglm/"
    with serving("--public-url", public, "--token", "sesame") as (url, _):
        temporary = "".join(
            f"{kind}_temp_path {tmp_path}; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        )
        (tmp_path / "nginx.conf").write_text(f"""daemon off; master_process off; pid {tmp_path}/pid; events {{}}
            http {{ access_log off; {temporary} server {{ listen 127.0.0.1:{port};
            location /tools/kglm/ {{ proxy_pass {url}{stripped}; }} }} }}""")
        with running(["nginx", "-e", "stderr", "-c", tmp_path / "nginx.conf"], f"{public}api/health"):
            tab.goto(f"{public}#ask?q=which+drugs+treat+gout")
            tab.get_by_label("needs a token").fill("sesame")
            tab.keyboard.press("Enter")
            expect(tab.locator("#answer tbody")).to_contain_text("allopurinol")


def test_the_text2sparql_client(tmp_path):
    questions = {"dataset": {"id": "urn:demo"}, "questions": [{"question": {"en": "which drugs treat gout"}}]}
    (tmp_path / "questions.yml").write_text(json.dumps(questions))
    with serving("--dataset", "urn:demo") as (url, _):
        subprocess.run(
            ["text2sparql", "ask", "questions.yml", url, "-r", "0", "-o", "out.json"], cwd=tmp_path, check=True
        )
    [answer] = json.loads((tmp_path / "out.json").read_text())
    run = subprocess.run(
        [KGLM, "query", answer["query"], "--format", "csv"], capture_output=True, text=True, check=True
    )
    assert run.stdout.splitlines()[1:] == ["urn:kglm:node:drug:allopurinol"]


def test_the_mcp_client_calls_every_tool():
    calls = {
        "ask": ({"question": "which drugs treat gout"}, "allopurinol"),
        "link": ({"name": "HER2"}, "ERBB2"),
        "schema": ({}, "treats"),
        "check": ({"sparql": "SELECT ?d { ?d kg:treets ?x }"}, "did you mean kg:treats"),
        "query": ({"sparql": "SELECT (6 * 7 AS ?n) {}"}, "42"),
        "context": ({"e1": "HER2", "e2": "breast cancer", "structure": "common-neighbors"}, "trastuzumab"),
        "judge": ({"sentence": "<e1>ant</e1> causes <e2>dog</e2>"}, '"causal":true'),
    }

    async def use():
        server = StdioServerParameters(command=KGLM, args=["mcp", *map(str, QUICK_MODEL)])
        async with stdio_client(server) as streams, ClientSession(*streams) as session:
            await session.initialize()
            assert {tool.name for tool in (await session.list_tools()).tools} == set(calls)
            for name, (arguments, expected) in calls.items():
                result = await session.call_tool(name, arguments)
                assert not result.is_error and expected in result.content[0].text
            assert (await session.call_tool("query", {"sparql": "DROP ALL"})).is_error

    # Playwright's event loop may be running in this thread.
    ThreadPoolExecutor().submit(asyncio.run, use()).result()


def test_schemathesis_finds_no_server_error(tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    with serving(*QUICK_MODEL, "--feedback", tmp_path / "feedback.csv") as (url, _):
        command = ["schemathesis", "run", f"{url}/api/openapi.json", "--checks", checks, "-n", "25", "--seed", "1"]
        run = subprocess.run(command, cwd=tmp_path, check=False, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
