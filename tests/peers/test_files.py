"""Files as people save them, limits, kills and full disks, with the real program."""

import csv
import gzip
import io
import json
import os
import signal
import subprocess
import time
import zipfile

import openpyxl
import pytest
from conftest import HETIONET, KGLM, ROOT, free_port, kglm, rows, running

MODEL = ROOT / "crates/kglm-causal/tests/fixtures/classifier-v1"
TINY = ROOT / "crates/kglm-lm/tests/fixtures/models/roberta"
SENTENCE = 'A 5" ant causes Sjögren, 犬 and dog'
DISCOVER = ["causal", "discover", "--model", MODEL, "-o", "out.json"]

# Each reader's table, and a command that shows what it read from the file at "@".
READERS = {
    "pairs": (
        [["sentence", "e1", "e2"], [SENTENCE, "ant", "犬"], ["bee near Sjögren", "bee", "Sjögren"]],
        ["causal", "predict", "--model", MODEL, "--data", "@"],
    ),
    "labelled": (
        [
            ["sentence", "label"],
            *([f'<e1>é{n}</e1> {["causes", "near"][n % 2]} a 5" <e2>b</e2>', "10"[n % 2]] for n in range(8)),
        ],
        ["causal", "eval", "--method", "tf-idf", "--folds", 2, "--data", "@"],
    ),
    "questions": (
        [["id", "question"], ["é", "which drugs treat gout"], ["b", 'what is a 5" 犬']],
        ["ask", "--questions", "@"],
    ),
    "examples": (
        [["question", "sparql"], ["zorp é", 'SELECT ?d { ?d rdfs:label "gout" }'], ["blip", "ASK {}"]],
        ["ask", "zorp é", "--examples", "@"],
    ),
    "nodes": (
        [["id", "name", "kind"], ["n1", "Sjögren", "Disease"], ["n2", '5" 犬, big', "Dog"]],
        ["query", "SELECT ?l { ?s rdfs:label ?l } ORDER BY ?l", "--graph", "@"],
    ),
    "edges": (
        [["source", "relation", "target"], ["Sjögren", "bites", "犬"], ['5" ant', "bites", "犬"]],
        ["query", "SELECT * { ?s kg:bites ?o } ORDER BY ?s", "--graph", "@"],
    ),
    "aliases": (
        [["id", "alias"], ["disease:gout", "痛風"], ["disease:asthma", "asthmé"]],
        ["link", "痛風", "asthmé", "--graph", "demo", "--aliases", "@"],
    ),
    "documents": (
        [["id", "text"], ["é", SENTENCE], ["b", "dog causes ant"]],
        [*DISCOVER, "@", "--variables", "names.txt"],
    ),
    "variables": (
        [["name", "synonyms"], ["insect", "ant|bee"], ["Sjögren", "犬"]],
        [*DISCOVER, "text.txt", "--variables", "@"],
    ),
}


def text(table, **options):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n", **options}).writerows(table)
    return out.getvalue()


def workbook(table):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for row in table:
        book.active.append(row)
    book.save(out)
    return out.getvalue()


FORMS = {
    "tabs with a stray quote.tsv": lambda table: "".join("\t".join(row) + "\n" for row in table),
    "semicolons.csv": lambda table: text(table, delimiter=";"),
    "byte-order mark.csv": lambda table: "\ufeff" + text(table),
    "crlf.csv": lambda table: text(table, lineterminator="\r\n"),
    "case and order.csv": lambda table: text(
        [[name.upper() for name in table[0][::-1]], *(row[::-1] for row in table[1:])]
    ),
    "empty rows.csv": lambda table: text([table[0], [], table[1], [""] * len(table[0]), *table[2:], []]),
    "title.csv": lambda table: text([["Table 1, from the lab"], [], *table]),
    "line breaks.csv": lambda table: text(
        [[cell.replace(" causes ", "\ncauses ").replace("rp é", "rp\né") for cell in row] for row in table]
    ),
    "workbook.xlsx": workbook,
    "packed.csv.gz": lambda table: gzip.compress(text(table).encode()),
    "-": text,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("reader", READERS)
def test_every_form_reads_as_the_clean_file(reader, form, tmp_path):
    table, command = READERS[reader]
    (tmp_path / "names.txt").write_text("ant\ndog\n犬\n")
    (tmp_path / "text.txt").write_text(SENTENCE)

    def result(name, content):
        if name != "-":
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        found = rows(
            *(name if part == "@" else part for part in command), cwd=tmp_path, input=content if name == "-" else ""
        )
        # `predict` hands the sentence's column back as it was written.
        return [{key: value for key, value in row.items() if key.lower() != "sentence"} for row in found]

    clean = result("clean.csv", text(table))
    assert clean and result(form, FORMS[form](table)) == clean


def test_a_gene_that_became_a_date_gets_a_warning(tmp_path):
    (tmp_path / "edges.csv").write_text("source,relation,target\nTP53,binds,2-Sep\n")
    assert 'line 2: "2-Sep" is a date' in kglm("index", "--graph", tmp_path / "edges.csv").stderr


def huge_workbook():
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book, book.open("sheet.xml", "w") as sheet:
        for _ in range(1025):
            sheet.write(bytes(1 << 20))
    return out.getvalue()


DEEP = 200_000


@pytest.mark.parametrize(
    ("name", "content", "command", "message"),
    [
        ("line.tsv", lambda: b"a" * (17 << 20), ["index", "--graph"], "limit of 16 MB"),
        ("bomb.nt.gz", lambda: gzip.compress(b"\n" * (64 << 20)), ["index", "--graph"], "200 times its size"),
        ("bomb.xlsx", huge_workbook, ["index", "--graph"], "unpacks to more"),
        ("deep.rq", lambda: b"ASK " + b"{" * DEEP + b"}" * DEEP, ["query"], "levels of brackets"),
        ("deep.json", lambda: b"[" * DEEP + b"]" * DEEP, ["ask", "x", "--examples"], "recursion limit"),
        ("deep.yaml", lambda: b"- " * 2000 + b"a", ["ask", "x", "--examples"], "recursion limit"),
        ("deep.jsonld", lambda: b'{"urn:a":' * DEEP + b"1" + b"}" * DEEP, ["index", "--graph"], "deep.jsonld"),
        ("deep.xml", lambda: b"<a>" * DEEP + b"</a>" * DEEP, ["causal", "eval", "--data"], "nested deeper"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_input_past_a_limit_is_refused(name, content, command, message, tmp_path):
    (tmp_path / name).write_bytes(content())
    assert message in kglm(*command, tmp_path / name, status=[2]).stderr


def kill_when(command, has_begun):
    process = subprocess.Popen([KGLM, *map(str, command)], stderr=subprocess.DEVNULL)
    while not has_begun():
        assert process.poll() is None, "it ended before it could be killed"
        time.sleep(0.001)
    process.kill()
    assert process.wait() == -signal.SIGKILL


def test_a_kill_while_indexing_leaves_the_old_index_and_two_processes_share_it(tmp_path, monkeypatch):
    monkeypatch.setenv("KGLM_CACHE", str(tmp_path))
    both = [subprocess.Popen([KGLM, "index", *HETIONET, "--format=json"], stdout=subprocess.PIPE) for _ in range(2)]
    summaries = [json.loads(process.communicate()[0]) for process in both]
    assert sorted(summary["built"] for summary in summaries) == [False, True]
    kill_when(["index", "--rebuild", *HETIONET], lambda: any(tmp_path.glob("graphs/.kglm-*")))
    assert rows("index", *HETIONET) == [{**summaries[0], "built": False}]


def test_a_kill_while_training_leaves_the_old_classifier(tmp_path):
    train = ["causal", "train", "--data", "demo", "--model", TINY, "--calibrate", "false", "-o", tmp_path / "model"]
    predict = ["causal", "predict", "--data", "demo", "--model", tmp_path / "model"]
    kglm(*train, "--epochs", 1)
    before, start = rows(*predict), time.monotonic()
    kill_when([*train, "--epochs", 100_000], lambda: time.monotonic() > start + 3)
    assert rows(*predict) == before


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 2 MB, and a function that fills it."""
    disk = tmp_path / "disk"
    disk.mkdir()
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    subprocess.run([*as_root, "mount", "-t", "tmpfs", "-o", "size=2m", "tmpfs", disk], check=True)

    def fill():
        with pytest.raises(OSError, match="No space"):
            (disk / "ballast").write_bytes(bytes(4 << 20))

    yield disk, fill
    subprocess.run([*as_root, "umount", disk], check=True)


def test_a_full_disk_leaves_what_was_there(small_disk, tmp_path, monkeypatch):
    disk, fill = small_disk
    (tmp_path / "edges.csv").write_text("source,relation,target\na,knows,b\n")
    commands = [
        [
            "causal",
            "train",
            "--data",
            "demo",
            "--model",
            TINY,
            "--calibrate",
            "false",
            "--epochs",
            1,
            "-o",
            disk / "model",
        ],
        ["causal", "discover", "demo", "--graph", "demo", "--model", MODEL, "-o", disk / "causes.html"],
        ["sparql", "augment", "--graph", "demo", "--schema-pairs", 5, "-o", disk / "pairs.jsonl"],
    ]

    def files():
        return {file: file.read_bytes() for file in disk.rglob("*") if file.is_file()}

    for command in commands:
        kglm(*command)
    fill()
    before = files()
    for command in commands:
        assert "No space left" in kglm(*command, "--seed", 1, status=[2]).stderr
    assert files() == before
    monkeypatch.setenv("KGLM_CACHE", str(disk))
    assert "the index was not kept" in kglm("link", "a", "--graph", tmp_path / "edges.csv").stderr


def test_a_download_onto_a_full_disk_goes_on_later(small_disk, tmp_path, monkeypatch):
    disk, fill = small_disk
    monkeypatch.setenv("KGLM_CACHE", str(disk))
    (tmp_path / "hetionet-v1.0-nodes.tsv").write_text("id\tname\tkind\nn1\taspirin\tDrug\n")
    (tmp_path / "hetionet-v1.0-edges.sif.gz").write_bytes(gzip.compress(b"source\tmetaedge\ttarget\nn1\tCrC\tn1\n"))
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with running(["python3", "-m", "http.server", "-b", "127.0.0.1", port], url, cwd=tmp_path):
        fill()
        assert "No space left" in kglm("fetch", "hetionet", "--from", url, status=[2]).stderr
        assert "kglm fetch" in kglm("link", "aspirin", "--graph", "hetionet", status=[2]).stderr
        (disk / "ballast").unlink()
        kglm("fetch", "hetionet", "--from", url)
    assert rows("link", "aspirin", "--graph", "hetionet")[0]["matches"]
