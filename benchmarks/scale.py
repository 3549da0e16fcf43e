"""Time and peak memory of indexing, of reading and linking pairs, and of `causal discover`, at two sizes a tenfold apart.

The larger graph is ten copies of Hetionet. The classifier is TF-IDF, since a model's time is plainly linear in the rows.
"""

import argparse
import gzip
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path


def measure(command: list[str | Path], cache: Path) -> tuple[float, float]:
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env={**os.environ, "KGLM_CACHE": str(cache)}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"this failed: {command}")
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def write_graph(data: Path, folder: Path, copies: int) -> list[str | Path]:
    nodes = (data / "hetionet/hetionet-v1.0-nodes.tsv").read_text()
    edges = gzip.decompress((data / "hetionet/hetionet-v1.0-edges.sif.gz").read_bytes()).decode()
    for name, text in [("nodes.tsv", nodes), ("edges.tsv", edges)]:
        header, body = text.split("\n", 1)
        with (folder / name).open("w") as file:
            print(header, file=file)
            file.writelines(body.replace("::", f"::c{copy}-") for copy in range(copies))
    return ["--graph", folder / "nodes.tsv", "--graph", folder / "edges.tsv"]


def write_pairs(data: Path, file: Path, count: int) -> None:
    """COMAGC's sentences, each made unique by a number."""
    rows = [line.split("\t")[0] for line in (data / "causal/comagc/full.tsv").read_text().splitlines()[1:]]
    chosen = random.Random(0).choices(rows, k=count)
    file.write_text("sentence\n" + "".join(f"In study {number}, {row}\n" for number, row in enumerate(chosen)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with hetionet/ and causal/")
    parser.add_argument("--kglm", default="target/release/kglm")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model, pairs, found = folder / "model", folder / "pairs.tsv", dict[str, list[tuple[float, float]]]()
        measure([args.kglm, "causal", "train", "--data", "demo", "--method", "tf-idf", "-o", model], folder)
        for size in (10, 1):
            graph = write_graph(args.data, folder, size)
            found.setdefault("Indexing 1.4 million edges", []).append(measure([args.kglm, "index", *graph], folder))
        for size in (10, 1):
            write_pairs(args.data, pairs, 10_000 * size)
            predict = [args.kglm, "causal", "predict", "--model", model, "--data", pairs, "--format=csv", *graph]
            found.setdefault("Reading and linking 10,000 pairs", []).append(
                measure([*predict, "--structure=common-neighbors"], folder)
            )
            write_pairs(args.data, pairs, 2_000 * size)
            discover = [args.kglm, "causal", "discover", pairs, "--model", model, *graph, "-o", folder / f"{size}.json"]
            measure([args.kglm, "cache", "--clear", "judgements"], folder)
            found.setdefault("`discover` on 2,000 documents", []).append(measure(discover, folder))
    print("| Work | Seconds | At ten times | Ratio | GB | At ten times |\n" + "|---" * 6 + "|")
    for work, [(large, large_memory), (small, small_memory)] in found.items():
        print(f"| {work} | {small:.1f} | {large:.1f} | {large / small:.1f} | {small_memory:.2f} | {large_memory:.2f} |")


if __name__ == "__main__":
    main()
