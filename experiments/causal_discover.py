"""Scores `kglm causal discover` on DDI's documents and SemEval's sentences, and lists COMAGC's mentions for reading.

It uses the classifiers that causal_default.py left in --models.
"""

import argparse
import csv
import itertools
import json
import random
import re
import subprocess
import tarfile
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

Pair = tuple[str, ...]

DDI_DOCUMENTS = 100


def table(path: Path) -> list[dict[str, str]]:
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def plain(sentence: str) -> str:
    return re.sub(r" ([,.;:)])", r"\1", " ".join(re.sub(r"</?e[12]>", "", sentence).split()))


def letters(text: str) -> str:
    return re.sub(r"\W", "", plain(text).lower())


def discover(args: argparse.Namespace, name: str, texts: list[str], variables: set[str], *more: str | Path) -> Any:
    folder = args.out / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "documents.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    (folder / "variables.txt").write_text("\n".join(sorted(variables)))
    listed = ["--variables", folder / "variables.txt"] if variables else []
    command = [args.kglm, "causal", "discover", folder / "documents.jsonl", *listed, *more, "-o", folder / "graph.json"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return json.loads((folder / "graph.json").read_text())


def report(title: str, found: set[Pair], truth: set[Pair]) -> None:
    right = 100 * len(found & truth)
    scores = right / len(found), right / len(truth), 2 * right / (len(found) + len(truth))
    print(f"| {title} | {' | '.join(f'{score:.1f}' for score in scores)} |", flush=True)


def ddi(args: argparse.Namespace) -> None:
    trained_on = {letters(row["sentence"]) for row in table(args.data / "causal/ddi/fold-1/train.tsv")}
    with tarfile.open(args.data / "causal/ddi/train-xml.tar.gz") as archive:
        members = sorted(
            (own for own in archive if re.search(r"/[^./][^/]*\.xml$", own.name)), key=lambda own: own.name
        )
        roots = [ElementTree.parse(file).findall("sentence") for own in members if (file := archive.extractfile(own))]
    fresh = [own for own in roots if own and not any(letters(one.attrib["text"]) in trained_on for one in own)]
    documents = random.Random(0).sample(fresh, DDI_DOCUMENTS)
    # The first hundred were read in development, so the figures are for another hundred.
    documents = random.Random(0).sample([own for own in fresh if own not in documents], DDI_DOCUMENTS)
    drugs: set[str] = set()
    together: set[Pair] = set()
    truth: set[Pair] = set()
    for sentence in itertools.chain(*documents):
        names = {own.attrib["id"]: own.attrib["text"].lower().strip() for own in sentence.findall("entity")}
        drugs.update(names.values())
        together.update(itertools.combinations(sorted(set(names.values())), 2))
        for pair in sentence.findall("pair[@ddi='true']"):
            ends = {names[pair.attrib[end]] for end in ("e1", "e2")}
            truth.update(itertools.combinations(sorted(ends), 2))
    texts = ["\n\n".join(own.attrib["text"] for own in document) for document in documents]
    graph = discover(args, "ddi", texts, drugs, "--model", args.models / "ddi-fold-1-train.tsv-0")
    report("DDI, every pair that shares a sentence", together, truth)
    report("DDI, undirected edges", {tuple(sorted((own["source"], own["target"]))) for own in graph["edges"]}, truth)


def semeval(args: argparse.Namespace) -> None:
    rows = table(args.data / "causal/semeval/wide-test.tsv")
    pairs = [(row["e1"].lower(), row["e2"].lower()) for row in rows]
    truth: set[Pair] = {
        pair if row["direction"] == "e1->e2" else pair[::-1]
        for pair, row in zip(pairs, rows, strict=True)
        if row["direction"]
    }
    # Half of the annotated pairs are causal.
    model = ["--model", str(args.models / "semeval-rest.tsv.gz-0"), "--share", "50%"]
    graph = discover(args, "semeval", [plain(row["sentence"]) for row in rows], set(itertools.chain(*pairs)), *model)
    found = {(own["source"], own["target"]) for own in graph["edges"]}
    report("SemEval, every annotated pair from left to right", set(pairs), truth)
    report("SemEval, directed edges", {edge for edge in found if edge in pairs or edge[::-1] in pairs}, truth)


def comagc(args: argparse.Namespace) -> None:
    texts = sorted({plain(row["sentence"]) for row in table(args.data / "causal/comagc/full.tsv")})
    files = [
        args.data / "hetionet" / name
        for name in ("hetionet-v1.0-nodes.tsv", "hetionet-v1.0-edges.sif.gz", "aliases.tsv")
    ]
    # Only the mentions matter here, so the quickest classifier will do.
    model = args.out / "tf-idf"
    train = [args.kglm, "causal", "train", "--data", "demo", "--method", "tf-idf", "-o", model]
    subprocess.run(train, check=True, capture_output=True)
    discover(
        args, "comagc", texts, set(), "--model", model, "--graph", files[0], "--graph", files[1], "--aliases", files[2]
    )
    print(f"COMAGC's mentions are in {args.out / 'comagc/graph.mentions.csv'}")


def main() -> None:
    parts = {part.__name__: part for part in (ddi, semeval, comagc)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with causal/ and hetionet/")
    parser.add_argument("--models", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--kglm", default="target/release/kglm")
    parser.add_argument("--part", nargs="+", choices=parts, default=list(parts))
    args = parser.parse_args()
    print("| Edges | Precision | Recall | F1 |\n|---|---|---|---|")
    for name in args.part:
        parts[name](args)


if __name__ == "__main__":
    main()
