#!/usr/bin/env python3
"""Times other people's packages on their own runtime and on Edgewise, in turns, and compares their results.

    pip install rapidocr-onnxruntime magika nudenet openwakeword piper-tts fastembed faster-whisper \\
        pymicro-wakeword sherpa-onnx onnx
    PYTHONPATH=build/release/python python bench/clients.py [NAME...]

openwakeword_tflite needs an environment with NumPy 1, for tflite-runtime's sake.
"""

import argparse
import statistics
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/clients"))
from running import difference, run_program

PROGRAMS = [
    "rapidocr",
    "magika",
    "nudenet",
    "openwakeword_onnx",
    "openwakeword_tflite",
    "piper",
    "fastembed",
    "faster_whisper_vad",
    "pymicro_wakeword",
    "sherpa_vad",
    "sherpa_tts",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=PROGRAMS, metavar="NAME")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=1.5, help="of timing in each round")
    parser.add_argument("--python", default=sys.executable, help="for Edgewise: one that lacks the other runtimes")
    arguments = parser.parse_args()
    print("| Program | Its own runtime, ms | Edgewise, ms | Speed-up | Difference |\n|---|--:|--:|--:|--:|")
    for name in arguments.names:
        theirs, ours = [], []
        for _ in range(arguments.rounds):
            theirs.append(run_program(name, on_edgewise=False, seconds=arguments.seconds))
            ours.append(run_program(name, on_edgewise=True, seconds=arguments.seconds, python=arguments.python))
        before, after = (1e3 * statistics.median(run["seconds"] for run in runs) for runs in (theirs, ours))
        gap = difference(ours[0]["result"], theirs[0]["result"])
        print(f"| {name} | {before:.3g} | {after:.3g} | {before / after:.2f}x | {gap:.0e} |", flush=True)


if __name__ == "__main__":
    main()
