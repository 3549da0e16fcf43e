"""Trains the default causal recipe on each corpus's 32 rows, and scores it on the wide and the paper's test rows.

Classifiers and predictions are kept under --out, so the same command resumes.
"""

import argparse
import json
import statistics
import subprocess
from pathlib import Path
from typing import Any

Row = dict[str, Any]

PAPER_BEST = {"comagc": 83.9, "gene": 70.6, "ddi": 76.6, "semeval": 69.7}


def predict(args: argparse.Namespace, training: Path, seed: int, test: Path) -> list[Row]:
    name = "-".join([*training.relative_to(args.data / "causal").parts, str(seed)])
    model, predictions = args.out / name, args.out / f"{name}.{test.stem}.jsonl"
    if not predictions.exists():
        done = args.out / f"{name}.done"
        if not done.exists():
            train = [args.kglm, "causal", "train", "--data", training, "--seed", str(seed), "-o", model]
            subprocess.run(train, check=True, stdout=subprocess.DEVNULL)
            done.touch()
        # The test rows are balanced.
        command = [args.kglm, "causal", "predict", "--model", model, "--data", test, "--share", "50%", "--format=json"]
        predictions.write_bytes(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    return [json.loads(line) for line in predictions.read_text().splitlines()]


def f1(rows: list[Row]) -> float:
    right = sum(row["causal"] and row["label"] == "1" for row in rows)
    return float(200 * right / sum(row["causal"] + (row["label"] == "1") for row in rows))


def auroc(rows: list[Row]) -> float:
    causal, other = ([row["probability"] for row in rows if row["label"] == label] for label in "10")
    return float(100 * statistics.mean((p > q) + (p == q) / 2 for p in causal for q in other))


def report(title: str, runs: list[list[Row]], paper: float | None = None) -> None:
    scores = [f1(rows) for rows in runs]
    found = [row for rows in runs for row in rows if row["causal"] and row.get("input_direction")]
    figures = [
        statistics.mean(scores),
        statistics.stdev(scores) if len(scores) > 1 else None,
        statistics.mean(map(auroc, runs)),
        100 * statistics.mean(row["direction"] == row["input_direction"] for row in found) if found else None,
        statistics.mean(f1([{**row, "causal": True} for row in rows]) for rows in runs),
        paper,
    ]
    print(f"| {title} | {' | '.join('' if one is None else f'{one:.1f}' for one in figures)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder with causal/")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--kglm", default="target/release/kglm")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    print("| Test rows | F1 | sd | AUROC | Direction | Always causal | The paper's best |\n" + "|---" * 7 + "|")
    for corpus in ("ddi", "comagc", "semeval"):
        folder = args.data / "causal" / corpus
        runs = [
            predict(args, folder / "fold-1/train.tsv", seed, folder / "wide-test.tsv") for seed in range(args.seeds)
        ]
        report(f"{corpus}, wide", runs)
    for corpus, best in PAPER_BEST.items():
        # Only DDI's published folds differ from each other.
        repeats = [(fold, 0) for fold in range(1, 6)] if corpus == "ddi" else [(1, seed) for seed in range(args.seeds)]
        folds = [(args.data / "causal" / corpus / f"fold-{fold}", seed) for fold, seed in repeats]
        runs = [predict(args, fold / "train.tsv", seed, fold / "test.tsv") for fold, seed in folds]
        report(f"{corpus}, the paper's", runs, best)
    semeval = args.data / "causal/semeval"
    report("semeval, wide, from all other rows", [predict(args, semeval / "rest.tsv.gz", 0, semeval / "wide-test.tsv")])


if __name__ == "__main__":
    main()
