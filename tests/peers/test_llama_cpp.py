import json
import subprocess
import sys
from contextlib import contextmanager

import pytest
from conftest import ROOT, free_port, kglm, rows, running


@contextmanager
def llama_server(model, folder):
    subprocess.run(
        [sys.executable, ROOT / "scripts/to_gguf.py", model, folder / "model.gguf", "--type", "f32"], check=True
    )
    port = free_port()
    command = ["llama-server", "-m", folder / "model.gguf", "--host", "127.0.0.1", "--port", port, "-c", 1200, "-np", 1]
    # A small model rambles, and this build of llama.cpp is slow.
    with running([*command, "--n-predict", 60], f"http://127.0.0.1:{port}/health"):
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def smollm(tmp_path_factory):
    with llama_server("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path_factory.mktemp("smollm")) as url:
        yield url


def test_ask_weighs_the_servers_queries_and_stays_right(smollm):
    [answer] = rows("ask", "which drugs treat gout", "--model", smollm, "--explain")
    assert "allopurinol" in answer["labels"].values()
    assert any(candidate["source"] == "model" for candidate in answer["candidates"])


def test_causal_reads_log_probabilities_and_demonstrations_move_them(smollm, tmp_path):
    (tmp_path / "pairs.tsv").write_text(
        "sentence\n<e1>Frost</e1> caused the <e2>cracks</e2>.\n<e1>Tea</e1> is near the <e2>jam</e2>.\n"
    )
    kglm(
        "causal",
        "train",
        "--data",
        "demo",
        "--shots",
        1,
        "--calibrate",
        "false",
        "--model",
        smollm,
        "-o",
        tmp_path / "model",
    )
    found = []
    for model in (smollm, tmp_path / "model"):
        run = kglm("causal", "predict", "--data", tmp_path / "pairs.tsv", "--model", model, "--format", "json")
        assert "no log-probabilities" not in run.stderr
        found += [json.loads(line)["probability"] for line in run.stdout.splitlines()]
    assert len(set(found)) == 4 and all(0 < probability < 1 for probability in found)


def test_it_serves_a_model_that_kglm_tuned(tmp_path):
    pairs = [
        {"question": f"zorp the {kind}", "sparql": f"SELECT ?x {{ ?x a <urn:{kind}> }}"} for kind in ("cat", "dog")
    ]
    data, tuned = tmp_path / "pairs.jsonl", tmp_path / "tuned"
    data.write_text("".join(json.dumps(pair) + "\n" for pair in pairs))
    kglm("sparql", "train", "--data", data, "--target", "sparql", "--epochs", 20, "-o", tuned)
    with llama_server(tuned, tmp_path) as url:
        kglm("sparql", "generate", "--data", data, "--model", url, "--max-tokens", 60, "-o", tmp_path / "served.jsonl")
    [score] = rows("sparql", "score", "--predictions", tmp_path / "served.jsonl")
    assert score["exact"] == 1
