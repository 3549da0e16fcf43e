"""Real servers on loopback, and the release binary. `.ci/run` installs what they need."""

import gzip
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
DATA = ROOT.parent / "shared/data"
KGLM = os.environ.get("KGLM", str(ROOT / "target/release/kglm"))
HETIONET = [
    "--graph",
    DATA / "hetionet/hetionet-v1.0-nodes.tsv",
    "--graph",
    DATA / "hetionet/hetionet-v1.0-edges.sif.gz",
]
BGEE = DATA / "bgee/graph.ttl.gz"


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    os.environ["KGLM_CACHE"] = str(tmp_path_factory.mktemp("cache"))


def kglm(*args, status=(0,), **options):
    run = subprocess.run([KGLM, *map(str, args)], capture_output=True, text=True, check=False, **options)
    assert run.returncode in status, run.stderr
    return run


def rows(*args, **options):
    return [json.loads(line) for line in kglm(*args, "--format", "json", **options).stdout.splitlines()]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def running(command, ready, **options):
    """Runs a server until the block ends. It is ready when the address `ready` answers."""
    process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options)
    try:
        for _ in range(1200):
            assert process.poll() is None, f"{command} ended"
            try:
                urllib.request.urlopen(ready, timeout=5).close()
                break
            except OSError:
                time.sleep(0.1)
        yield process
    finally:
        process.terminate()
        process.wait()


@contextmanager
def serving(*args, port=None):
    port = port or free_port()
    with running([KGLM, "serve", "--port", port, *args], f"http://127.0.0.1:{port}/api/health") as process:
        yield f"http://127.0.0.1:{port}", process


@contextmanager
def oxigraph(folder, *files, port=None):
    port = port or free_port()
    for file in files:
        subprocess.run(["oxigraph", "load", "-l", folder, "-f", file], check=True, capture_output=True)
    url = f"http://127.0.0.1:{port}/query"
    with running(["oxigraph", "serve-read-only", "-l", folder, "-b", f"127.0.0.1:{port}"], f"{url}?query=ASK%7B%7D"):
        yield url


@contextmanager
def virtuoso(folder, file):
    sql, http = free_port(), free_port()
    with (
        gzip.open(file) if file.suffix == ".gz" else file.open("rb") as source,
        (folder / "data.ttl").open("wb") as copy,
    ):
        shutil.copyfileobj(source, copy)
    (folder / "virtuoso.ini").write_text(
        f"[Database]\nDatabaseFile=v.db\nErrorLogFile=v.log\nTransactionFile=v.trx\nxa_persistent_file=v.pxa\n"
        f"[Parameters]\nServerPort=127.0.0.1:{sql}\nDisableUnixSocket=1\nDirsAllowed=.\nNumberOfBuffers=20000\n"
        f"[HTTPServer]\nServerPort=127.0.0.1:{http}\nServerThreads=10\n[SPARQL]\nResultSetMaxRows=10000\n"
    )
    url = f"http://127.0.0.1:{http}/sparql"
    with running(["virtuoso-t", "+foreground", "+configfile", "virtuoso.ini"], f"{url}?query=ASK%7B%7D", cwd=folder):
        # A new database has Virtuoso's documented first account.
        load = "exec=DB.DBA.TTLP(file_to_string_output('data.ttl'), '', 'urn:data');"
        load += ' GRANT SPARQL_LOAD_SERVICE_DATA TO "SPARQL"; GRANT SPARQL_SPONGE TO "SPARQL";'
        loaded = subprocess.run(
            ["isql-vt", f"127.0.0.1:{sql}", "dba", "dba", load], check=False, capture_output=True, text=True
        )
        assert "Error" not in loaded.stdout + loaded.stderr, loaded
        yield url


@pytest.fixture(scope="session")
def page():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        yield browser.new_page
        browser.close()
