#!/usr/bin/env python3
"""Measures the four int8 MLPerf Tiny models under QEMU, against TFLite Micro's figures from the same set-up.

Fails if an output differs from the host's, or if a goal is missed. The counts are exact, so neither is down to noise.
"""

import argparse
import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

MODELS = ["mlperf_kws_int8", "mlperf_vww_int8", "mlperf_resnet8_int8", "mlperf_anomaly_int8"]
# tflite-micro 90b983c2b3f1 with CMSIS-NN 4ab83cc3cc98 and int8-only registrations: for each model, the best of
# GCC 12.2 at -O2 and -O3 and Clang 14 at -O3. RAM is the arena; code is the image less the model file.
PEER = {
    ("cortex-m7", "instructions"): [7_618_001, 23_960_806, 29_623_779, 582_569],
    ("cortex-m55", "instructions"): [1_735_328, 6_170_382, 4_523_576, 119_929],
    ("cortex-m7", "ram_bytes"): [22_820, 100_708, 54_996, 2_580],
    ("cortex-m7", "code_bytes"): [52_736, 52_736, 50_736, 26_136],
    ("cortex-m7", "flash_bytes"): [106_672, 386_024, 149_232, 303_112],
}
# The most that the geometric mean of our share of the peer's figure may be. No one model may be above the peer's.
GOALS = {
    ("cortex-m7", "compiled", "instructions"): 1 / 1.4,
    ("cortex-m7", "compiled", "ram_bytes"): 0.6,
    ("cortex-m7", "compiled", "code_bytes"): 0.5,
    ("cortex-m7", "compiled", "flash_bytes"): 1.0,
    ("cortex-m55", "compiled", "instructions"): 1 / 1.15,
    ("cortex-m7", "interpreted", "instructions"): 1.0,
    ("cortex-m7", "interpreted", "ram_bytes"): 1.0,
}
STACK_LIMIT = 4096


def compare(executable: str, model: Path, target: str) -> Any:
    return json.loads(subprocess.check_output([executable, "compare", model, "--target", target, "--json"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", type=Path, help="the folder that holds " + ", ".join(f"{m}.tflite" for m in MODELS))
    parser.add_argument("--edgewise", default="build/release/edgewise")
    arguments = parser.parse_args()
    results = {
        target: [compare(arguments.edgewise, arguments.models / f"{model}.tflite", target) for model in MODELS]
        for target in ("cortex-m7", "cortex-m55")
    }

    missed = False
    print(" " * 36 + "".join(f"{model.split('_')[1]:>12}" for model in MODELS) + "  share of TFLM's")
    for (target, figure), theirs in PEER.items():
        print(f"{target:11}{figure:13}{'TFLM':12}" + "".join(f"{value:12,}" for value in theirs))
        for way in ("compiled", "interpreted"):
            ours = [result[way][figure] for result in results[target]]
            shares = [a / b for a, b in zip(ours, theirs, strict=True)]
            mean, goal = statistics.geometric_mean(shares), GOALS.get((target, way, figure))
            misses = goal is not None and (mean > goal or max(shares) > 1)
            verdict = "" if goal is None else f" (goal {goal:.2f}{', MISSED' if misses else ''})"
            print(f"{'':24}{way:12}" + "".join(f"{value:12,}" for value in ours) + f"  {mean:.2f}{verdict}")
            missed |= misses
    stack = max(
        run[way]["stack_bytes"] for runs in results.values() for run in runs for way in ("compiled", "interpreted")
    )
    print(f"The deepest stack is {stack:,} bytes.")
    return int(missed or stack >= STACK_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
