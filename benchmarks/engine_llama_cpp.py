"""llama.cpp's side of engine.py.

Usage: engine_llama_cpp.py WORK.json f16|bf16 LLAMA_BENCH
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from engine_work import Json

TO_GGUF = Path(__file__).parents[1] / "scripts/to_gguf.py"


def decode(work: Json, file: Path, program: str, flash_attention: str) -> Json:
    sizes = ["-p", "0", "-n", str(work["new_tokens"]), "-r", "1", "-t", str(work["threads"])]
    command = [program, "-m", str(file), *sizes, "-fa", flash_attention, "-o", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        printed = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"this failed: {' '.join(command)}")
    [run] = json.loads(printed)
    peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return {"seconds": run["avg_ns"] / 1e9, "result": run["n_gen"], "peak_bytes": peak_bytes}


def main() -> None:
    work_file, kind, program = Path(sys.argv[1]), sys.argv[2], sys.argv[3]
    work, file = json.loads(work_file.read_text()), work_file.with_name(f"{kind}.gguf")
    subprocess.run([sys.executable, TO_GGUF, work["model"], file, "--type", kind], check=True)
    # The warm-up finds whether flash attention helps on this machine.
    flash_attention = min("01", key=lambda choice: decode(work, file, program, choice)["seconds"])
    print("{}", flush=True)
    for _ in sys.stdin:
        print(json.dumps(decode(work, file, program, flash_attention)), flush=True)


if __name__ == "__main__":
    main()
