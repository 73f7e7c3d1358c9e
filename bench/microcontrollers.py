#!/usr/bin/env python3
"""Measures the four int8 MLPerf Tiny models under QEMU, against TFLite Micro's figures from the same set-up.

Then it measures the least RAM, and some other models and targets that have goals of their own.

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
    ("cortex-m55", "compiled", "instructions"): 0.55,
    ("cortex-m7", "interpreted", "instructions"): 1.0,
    ("cortex-m7", "interpreted", "ram_bytes"): 1.0,
}
STACK_LIMIT = 4096
LEAST_RAM_GOAL = 0.35
# The model from the shared folder, the target, any flags, and the most that each figure may be. TFLite Micro takes
# 108,551 instructions for this frame of the front end, and 7,618,001 for the keyword model with CMSIS-NN on the M7.
LIMITS: list[tuple[str, str, list[str], dict[str, float]]] = [
    ("tflm_audio_preprocessor_int8", "cortex-m7", [], {"instructions": 0.7 * 108_551}),
    ("mobilenet_v2_100_224_int8", "cortex-m7", ["--ram", "320K"], {"instructions": 1.1 * 388e6, "ram_bytes": 327_680}),
    ("../../faults/micro/secnn", "cortex-m55", [], {"instructions": 0.5e6}),
    ("../../faults/micro/transformer", "cortex-m55", [], {"instructions": 2e6}),
    ("mlperf_kws_int8", "cortex-m0plus", [], {"instructions": 18e6}),
    ("mlperf_kws_int8", "rv32imc", [], {"instructions": 11.5e6}),
    ("mlperf_kws_int8", "generic", [], {"instructions": 7_618_001}),
]


def compare(executable: str, model: Path, target: str) -> Any:
    return json.loads(subprocess.check_output([executable, "compare", model, "--target", target, "--json"]))


def measure(executable: str, model: Path, target: str, flags: list[str]) -> Any:
    command: list[str | Path] = [executable, "compile", model, "--target", target, *flags, "--measure", "--json"]
    return json.loads(subprocess.check_output(command))


def misses_other_goals(executable: str, models: Path) -> bool:
    least = [measure(executable, models / f"{model}.tflite", "cortex-m7", ["--ram", "least"]) for model in MODELS]
    shares = [ours["ram_bytes"] / theirs for ours, theirs in zip(least, PEER["cortex-m7", "ram_bytes"], strict=True)]
    mean = statistics.geometric_mean(shares)
    for figure, note in (("ram_bytes", f"  {mean:.2f} (goal {LEAST_RAM_GOAL})"), ("instructions", "")):
        print(f"{'cortex-m7':11}{figure:13}{'--ram least':12}" + "".join(f"{run[figure]:12,}" for run in least) + note)
    missed = mean > LEAST_RAM_GOAL
    for model, target, flags, limits in LIMITS:
        result = measure(executable, models / f"{model}.tflite", target, flags)
        for figure, limit in limits.items():
            verdict = ", MISSED" if result[figure] > limit else ""
            print(f"{Path(model).name:30}{target:15}{figure:13}{result[figure]:12,} (goal {limit:,.0f}{verdict})")
            missed |= bool(verdict)
    return missed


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
    missed |= misses_other_goals(arguments.edgewise, arguments.models)
    stack = max(
        run[way]["stack_bytes"] for runs in results.values() for run in runs for way in ("compiled", "interpreted")
    )
    print(f"The deepest stack is {stack:,} bytes.")
    return int(missed or stack >= STACK_LIMIT)


if __name__ == "__main__":
    sys.exit(main())
