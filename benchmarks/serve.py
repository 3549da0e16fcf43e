"""Many clients ask one `kglm serve` at once. Counts its replies, and watches its memory and its health route."""

import argparse
import json
import re
import subprocess
import time
import urllib.error
import urllib.request
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def ask(url: str, question: str) -> bytes:
    request = urllib.request.Request(f"{url}api/ask", json.dumps({"question": question}).encode())
    with urllib.request.urlopen(request) as reply:
        return bytes(reply.read())


def client(url: str, expected: dict[str, bytes], first: int, until: float) -> Counter[str]:
    outcomes, questions = Counter[str](), list(expected)
    while time.monotonic() < until:
        question = questions[(first + outcomes.total()) % len(questions)]
        try:
            outcomes["same as alone" if ask(url, question) == expected[question] else "different"] += 1
        except urllib.error.HTTPError as refusal:
            outcomes[f"status {refusal.code}"] += 1
            time.sleep(float(refusal.headers.get("Retry-After", 0)))
    return outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hetionet", type=Path, required=True, help="the folder with its files and questions.jsonl")
    parser.add_argument("--kglm", default="target/release/kglm")
    parser.add_argument("--clients", type=int, default=32)
    parser.add_argument("--seconds", type=int, default=60)
    args = parser.parse_args()
    graph = ["--graph=hetionet-v1.0-nodes.tsv", "--graph=hetionet-v1.0-edges.sif.gz", "--aliases=aliases.tsv"]
    command = [str(Path(args.kglm).resolve()), "serve", "--port=0", *graph]
    with subprocess.Popen(command, cwd=args.hetionet, stderr=subprocess.PIPE, text=True) as server:
        url = next(found[0] for line in server.stderr or [] if (found := re.search(r"http://\S+", line)))
        questions = [json.loads(line)["question"] for line in (args.hetionet / "questions.jsonl").open()]
        expected = {question: ask(url, question) for question in questions}
        until, health, memory = time.monotonic() + args.seconds, [], []
        with ThreadPoolExecutor(args.clients) as pool:
            clients = [pool.submit(client, url, expected, first, until) for first in range(args.clients)]
            while time.monotonic() < until:
                time.sleep(0.1)
                start = time.monotonic()
                urllib.request.urlopen(f"{url}api/health").close()
                health.append(1000 * (time.monotonic() - start))
                memory.append(int(Path(f"/proc/{server.pid}/statm").read_text().split()[1]) * 4096 // 10**6)
        server.terminate()
    print(dict(sum((own.result() for own in clients), Counter[str]())))
    print(f"Health: median {sorted(health)[len(health) // 2]:.0f} ms, slowest {max(health):.0f} ms")
    print(f"Memory in MB, at each sixth of the time: {memory[len(memory) // 6 :: len(memory) // 6]}")


if __name__ == "__main__":
    main()
