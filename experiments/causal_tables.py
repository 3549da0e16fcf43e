"""Runs tables 2 and 3 of "Knowledge Graph Structure as Prompt" with kglm, and prints F1 beside the paper's.

Each finished run adds a line to --scores, and a run that is there is not made again, so the same command resumes, on
any machine. All of it takes hours on a CPU; --corpus, --architecture and --row choose a part.
docs/causal-paper.md describes the data folder.
"""

import argparse
import csv
import itertools
import json
import statistics
import subprocess
from dataclasses import dataclass
from pathlib import Path

HETIONET = (
    ("--graph", "hetionet/hetionet-v1.0-nodes.tsv"),
    ("--graph", "hetionet/hetionet-v1.0-edges.sif.gz"),
    ("--aliases", "hetionet/aliases.tsv"),
)
WORDNET = (
    ("--graph", "wordnet/nodes.tsv.gz"),
    ("--graph", "wordnet/edges.tsv.gz"),
    ("--aliases", "wordnet/aliases.tsv.gz"),
)


@dataclass(frozen=True)
class Corpus:
    folder: str
    graph: tuple[tuple[str, str], ...]
    all_rows: str | None
    full_epochs: int = 1
    # The published folds of the other corpora are the same rows in another order, so those vary the seed instead.
    has_distinct_folds: bool = False


CORPORA = {
    "comagc": Corpus("comagc", HETIONET, "full.tsv", full_epochs=3),
    "genec": Corpus("gene", HETIONET, None),
    "ddi": Corpus("ddi", HETIONET, "rest.tsv.gz", has_distinct_folds=True),
    "semeval": Corpus("semeval", WORDNET, "rest.tsv.gz"),
}
MODELS = {
    "mlm": "FacebookAI/roberta-base",
    "clm": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "seq2seq": "google-t5/t5-base",
}
# Each row's method and structure.
ROWS = {
    "tf-idf": ("tf-idf", "none"),
    "zero-shot": ("zero-shot", "none"),
    "icl": ("in-context", "none"),
    "ft-full": ("fine-tune", "none"),
    "ft": ("fine-tune", "none"),
    "pt": ("prompt", "none"),
    "pbl-nn": ("prompt", "neighbors"),
    "pbl-cnn": ("prompt", "common-neighbors"),
    "pbl-mp": ("prompt", "metapaths"),
}
# The paper's F1 for the rows from ft-full on. Its in-context row is GPT-3.5's.
PAPER = {
    ("comagc", "mlm"): (88.2, 76.8, 80.6, 83.5, 82.7, 83.9),
    ("genec", "mlm"): (61.5, 52.0, 58.0, 63.0, 54.4, 60.5),
    ("ddi", "mlm"): (90.7, 73.9, 75.4, 76.6, 74.6, 75.4),
    ("semeval", "mlm"): (91.6, 67.2, 66.9, 69.7),
    ("comagc", "clm"): (71.3, 77.6, 76.3, 79.0, 77.2, 81.8),
    ("comagc", "seq2seq"): (82.6, 72.7, 75.0, 74.7, 73.4, 75.6),
}
PAPER_IN_CONTEXT = {"comagc": 65.5, "genec": 62.6, "ddi": 68.9, "semeval": 67.5}
COLUMNS = ("corpus", "model", "row", "repeat", "f1")


def paper_f1(corpus: str, architecture: str, row: str) -> float | None:
    figures = dict(zip(list(ROWS)[3:], PAPER[corpus, architecture], strict=False))
    return PAPER_IN_CONTEXT[corpus] if row == "icl" else figures.get(row)


def planned_repeats(corpus: str, architecture: str, row: str, repeats: int) -> int:
    if row == "ft-full":
        return int(architecture == "mlm" and CORPORA[corpus].all_rows is not None)
    return repeats if row != "tf-idf" or architecture == "mlm" else 0


def evaluate(args: argparse.Namespace, name: str, architecture: str, row: str, repeat: int) -> float:
    """The F1 of one run."""
    corpus, (method, structure) = CORPORA[name], ROWS[row]
    folder = args.data / "causal" / corpus.folder
    fold = folder / f"fold-{repeat + 1 if corpus.has_distinct_folds else 1}"
    command = [args.kglm, "causal", "eval", "--preset", "paper", "--model", getattr(args, architecture)]
    command += ["--method", method, "--structure", structure, "--seed", 203 + repeat, "--seeds", 1]
    command += ["--test", fold / "test.tsv", "--format", "json"]
    if row == "ft-full":
        command += ["--data", folder / corpus.all_rows, "--shots", "all", "--epochs", corpus.full_epochs]
    else:
        command += ["--data", fold / "train.tsv"]
    # The paper's scripts add soft tokens, and then unfreeze the model.
    if method == "prompt" and architecture != "mlm":
        command += ["--tuning", "full"]
    if (name, architecture, method) == ("comagc", "seq2seq", "prompt"):
        command += ["--learning-rate", "3e-3"]
    if structure != "none":
        command += [part for flag, file in corpus.graph for part in (flag, args.data / file)]
    printed = subprocess.run([str(part) for part in command], check=True, stdout=subprocess.PIPE, text=True).stdout
    return float(100 * json.loads(printed.splitlines()[-1])["f1"])


def finished_runs(args: argparse.Namespace, corpus: str, architecture: str, row: str) -> dict[int, float]:
    """The F1 of each repeat that has been run."""
    with args.scores.open() as file:
        runs = list(csv.DictReader(file, delimiter="\t"))
    wanted = (corpus, getattr(args, architecture), row)
    return {int(run["repeat"]): float(run["f1"]) for run in runs if (run["corpus"], run["model"], run["row"]) == wanted}


def run_missing(args: argparse.Namespace) -> None:
    """Every row's first run comes before any row's second."""
    for repeat, (corpus, architecture), row in itertools.product(range(args.repeats), tables(args), args.row):
        is_planned = repeat < planned_repeats(corpus, architecture, row, args.repeats)
        if is_planned and repeat not in finished_runs(args, corpus, architecture, row):
            f1 = evaluate(args, corpus, architecture, row, repeat)
            with args.scores.open("a") as file:
                print(corpus, getattr(args, architecture), row, repeat, f"{f1:.1f}", sep="\t", file=file)


def tables(args: argparse.Namespace) -> list[tuple[str, str]]:
    return [table for table in PAPER if table[0] in args.corpus and table[1] in args.architecture]


def cell(args: argparse.Namespace, corpus: str, architecture: str, row: str) -> str:
    scores = list(finished_runs(args, corpus, architecture, row).values())
    if not scores:
        return ""
    spread = f" ± {statistics.stdev(scores):.1f}" if len(scores) > 1 else ""
    runs = f", n={len(scores)}" if len(scores) < args.repeats else ""
    paper = paper_f1(corpus, architecture, row)
    return f"{statistics.mean(scores):.1f}{spread}{runs}" + (f" ({paper})" if paper else "")


def report(args: argparse.Namespace) -> None:
    titles = [f"{corpus}, {getattr(args, architecture).split('/')[-1]}" for corpus, architecture in tables(args)]
    print(f"| F1 ± sd (the paper's) | {' | '.join(titles)} |\n" + "|---" * (len(titles) + 1) + "|")
    for row in args.row:
        print(f"| {row} | {' | '.join(cell(args, *table, row) for table in tables(args))} |")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--data", type=Path, help="the folder with causal/, hetionet/ and wordnet/; without it, no runs"
    )
    parser.add_argument("--scores", type=Path, required=True, help="the table of finished runs")
    parser.add_argument("--kglm", default="target/release/kglm")
    parser.add_argument("--repeats", type=int, default=3, choices=range(1, 6), help="seeds, or for DDI folds")
    parser.add_argument("--corpus", nargs="+", choices=CORPORA, default=list(CORPORA))
    parser.add_argument("--architecture", nargs="+", choices=MODELS, default=list(MODELS))
    parser.add_argument("--row", nargs="+", choices=ROWS, default=list(ROWS))
    for architecture, model in MODELS.items():
        parser.add_argument(f"--{architecture}", default=model, metavar="MODEL", help=f"default: {model}")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    if args.data:
        if not args.scores.exists():
            args.scores.write_text("\t".join(COLUMNS) + "\n")
        run_missing(args)
    report(args)


if __name__ == "__main__":
    main()
