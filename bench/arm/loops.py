#!/usr/bin/env python3
"""Models the hot loops of the AArch64 kernels with llvm-mca. This is a model of a core, not a measurement.

Needs Debian's g++-aarch64-linux-gnu and llvm-19. Prints a Markdown table, and fails if a loop spills.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MULTIPLY_ADDS = {"fmla": 4, "smlal": 4, "smlal2": 4, "sdot": 16, "smmla": 32}
# LLVM has no model of the Cortex-A76 itself; the Neoverse N1 is the same core. The A510 and N2 have i8mm.
CORES = ("cortex-a53", "cortex-a55", "neoverse-n1", "cortex-a510", "neoverse-n2")
ISA_FLAGS = {
    "neon": "-fno-tree-ter",
    "neon_dot": "-march=armv8.2-a+dotprod",
    "neon_i8mm": "-march=armv8.2-a+dotprod+i8mm",
}


@dataclass(frozen=True)
class Loop:
    title: str
    isa: str
    source: str
    function: str
    """A pattern for the demangled name."""
    cores: tuple[str, ...] = CORES


LOOPS = (
    Loop("GEMM, float32", "neon", "gemm", r"run_tiles<.*Floats<false>, 5, 4>"),
    Loop("GEMM, 8-bit widened", "neon", "gemm", r"run_tiles<.*Int16Pairs<false>, 5, 4>"),
    Loop("GEMM, 8-bit dot product", "neon_dot", "gemm", r"run_tiles<.*Int8DotProduct, 5, 4>", CORES[1:]),
    Loop("GEMM, 8-bit i8mm", "neon_i8mm", "gemm", r"run_tiles<.*Int8DotProduct, 4, 4>", CORES[3:]),
    Loop("Depthwise 3x3", "neon", "depthwise", r"run_row<8, 3, 1>"),
    Loop("Depthwise 5x5", "neon", "depthwise", r"run_row<8, 5, 1>"),
)


def output_of(*command: str, given: str | None = None) -> str:
    return subprocess.run(command, cwd=ROOT, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def assembly(loop: Loop) -> str:
    """With the flags that src/backends/cpu_acc/build.cmake uses."""
    flags = f"-std=c++20 -O2 -ffp-contract=fast -fno-schedule-insns {ISA_FLAGS[loop.isa]} -Iinclude -Isrc -I."
    isa = (f"-DEDGEWISE_ISA={loop.isa}", f'-DEDGEWISE_ISA_HEADER="backends/cpu_acc/simd/{loop.isa}.h"')
    source = f"src/backends/cpu_acc/kernels/{loop.source}.cpp"
    return output_of("c++filt", given=output_of("aarch64-linux-gnu-g++", *flags.split(), *isa, "-S", "-o-", source))


def inner_loops(function: str) -> Iterator[list[str]]:
    for match in re.finditer(r"^(\.L\d+):\n(?=((?:\t.*\n)*?\t(?:b\.?\w\w|[ct]bn?z)\t.*\1\n))", function, re.MULTILINE):
        yield [line for line in match[2].splitlines() if not line.startswith("\t.")]


def multiply_adds(body: list[str]) -> int:
    return sum(MULTIPLY_ADDS.get(line.split()[0], 0) for line in body)


def hottest_loop(text: str, pattern: str) -> list[str]:
    function = re.search(rf"^[^\t\n]*{pattern}.*:\n((?:.*\n)*?)\t\.size", text, re.MULTILINE)
    if function is None:
        sys.exit(f"no function matches {pattern}")
    return max(inner_loops(function[1]), key=multiply_adds)


def cycles_per_multiply_add(body: list[str], core: str) -> float:
    lines = "\n".join(body)
    report = output_of(
        "llvm-mca-19", "-mtriple=aarch64", f"-mcpu={core}", "-mattr=+i8mm", "-iterations=100", given=lines
    )
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / 100 / multiply_adds(body)


def peak(body: list[str], core: str) -> float:
    """The loop's own multiplying instruction with nothing else, on 24 independent sums."""
    first = next(line for line in body if line.split()[0] in MULTIPLY_ADDS)
    sources = re.sub(r"v\d+", "v0", first.split(",", 1)[1])
    return cycles_per_multiply_add([f"{first.split()[0]} v{i}.4s,{sources}" for i in range(8, 32)], core)


def main() -> int:
    print("| Loop | Spills |", " | ".join(CORES), "|\n|---|--:|" + "--:|" * len(CORES))
    compiled: dict[tuple[str, str], str] = {}
    all_spills = 0
    for loop in LOOPS:
        key = (loop.isa, loop.source)
        compiled[key] = compiled.get(key) or assembly(loop)
        body = hottest_loop(compiled[key], loop.function)
        spills = sum(bool(re.search(r"\b[qd]\d+, \[sp", line)) for line in body)
        all_spills += spills
        cells = dict.fromkeys(CORES, "")
        for core in loop.cores:
            cycles, best = cycles_per_multiply_add(body, core), peak(body, core)
            cells[core] = f"{cycles:.3f} / {best:.3f} ({best / cycles:.0%})"
        print(f"| {loop.title} | {spills} |", " | ".join(cells.values()), "|")
    return int(all_spills > 0)


if __name__ == "__main__":
    sys.exit(main())
