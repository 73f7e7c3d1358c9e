#!/usr/bin/env python3
"""Checks what `edgewise bench` reports against measurements from outside the process. Needs a quiet machine.

    bench/accuracy.py [--executable PATH] MODEL...

The outside latency is the difference in wall-clock time between a long and a short run, per extra run. The outside
memory is from /usr/bin/time. Fails if a figure, or the sum of a profile's rows, is more than 10% off.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

SECONDS = 0.7
ROUNDS = 3


def bench(executable: Path, model: Path, *flags: str) -> tuple[Any, float, int]:
    """The result, the milliseconds that the process took, and its peak in bytes."""
    began = time.perf_counter()
    command = ["/usr/bin/time", "-f", "%M", str(executable), "bench", str(model), "--json", *flags]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return json.loads(done.stdout), 1e3 * (time.perf_counter() - began), 1024 * int(done.stderr.split()[-1])


def ratios(executable: Path, model: Path) -> tuple[float, float, float]:
    short, short_ms, _ = bench(executable, model, "--runs=1")
    long, long_ms, peak = bench(executable, model, f"--seconds={SECONDS}")
    profiled, _, _ = bench(executable, model, f"--seconds={SECONDS / 3}", "--profile")
    outside_ms = (long_ms - short_ms) / (long["runs"] - short["runs"])
    return (
        long["latency_ms"]["median"] / outside_ms,
        long["peak_memory_bytes"] / peak,
        sum(step["ms"] for step in profiled["profile"]["steps"]) / profiled["latency_ms"]["median"],
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--executable", type=Path, default=Path(__file__).parent.parent / "build/release/edgewise")
    parser.add_argument("models", type=Path, nargs="+")
    arguments = parser.parse_args()

    print("| Model | Median / outside clock | Peak / time -v | Profile rows / run |\n|---|--:|--:|--:|")
    worst = 0.0
    for model in arguments.models:
        rounds = [ratios(arguments.executable, model) for _ in range(ROUNDS)]
        row = [statistics.median(column) for column in zip(*rounds, strict=True)]
        worst = max(worst, *(abs(ratio - 1) for ratio in row))
        print(f"| {model.name} |", " | ".join(f"{ratio:.2f}" for ratio in row), "|", flush=True)
    return int(worst > 0.1)


if __name__ == "__main__":
    sys.exit(main())
