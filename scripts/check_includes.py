#!/usr/bin/env python3
"""Checks that includes run one way: a folder includes only itself and those in the layers before it.

The operating system's own headers belong in src/base/os. So do the standard ones that take paths, since on Windows they
would not take UTF-8.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# Folders that share a layer do not include one another.
LAYERS = [
    ["micro", "include", "src/link_shims"],
    ["src/base"],
    ["src/graph"],
    ["src/ops"],
    ["src/formats"],
    ["src/formats/tflite", "src/formats/onnx"],
    ["src/passes"],
    ["src/backends"],
    ["src/backends/cpu_ref", "src/backends/cpu_acc", "src/backends/gpu_acc", "src/backends/npu"],
    ["src/plan"],
    ["src/runtime"],
    ["src/media"],
    ["src/measure", "src/diagnose", "src/evaluate", "src/boards"],
    ["src/export"],
    ["src/convert"],
    ["src/quantize", "src/aot"],
    ["src/compat"],
    ["src/cli", "src/delegate", "src/c_api", "src/drop_in", "scripts"],
    ["python"],
    ["tests"],
    ["bench"],
]
# These are written as a user would write them.
PUBLIC_API_ONLY = ["examples"]

LEVELS = {folder: level for level, layer in enumerate(LAYERS) for folder in layer} | dict.fromkeys(PUBLIC_API_ONLY, 1)
INCLUDE = re.compile(r'\s*#\s*include\s*"([^"]+)"')
SYSTEM_INCLUDE = re.compile(
    r"\s*#\s*include\s*<((sys|linux|asm|mach|mach-o|emscripten)/.*|filesystem|fstream"
    r"|(dirent|dlfcn|fcntl|io|link|poll|pthread|sched|spawn|strings|unistd|windows)\.h)>"
)
MAY_CALL_THE_SYSTEM = ("src/base/os/", "src/link_shims/", "tests/", "bench/")


def folder_of(file: Path) -> str | None:
    return next((str(parent) for parent in file.parents if str(parent) in LEVELS), None)


def faults(file: Path) -> Iterator[str]:
    own = folder_of(file)
    if own is None:
        yield f"{file}: its folder is in no layer of {Path(__file__).name}"
        return
    for number, line in enumerate(file.read_text().splitlines(), 1):
        if SYSTEM_INCLUDE.match(line) and not str(file).startswith(MAY_CALL_THE_SYSTEM):
            yield f"{file}:{number}: only src/base/os may call the operating system"
        if not (match := INCLUDE.match(line)):
            continue
        found = [path for top in ("src", "include", ".") if (path := Path(top, match[1])).is_file()]
        if not found or ".." in found[0].parts:
            yield f'{file}:{number}: "{match[1]}" is not a path from src/, include/ or the root'
        elif (other := folder_of(found[0])) != own and (other is None or LEVELS[other] >= LEVELS[own]):
            yield f"{file}:{number}: {own} may not include {found[0]}"


def main() -> int:
    found = [fault for name in sys.argv[1:] for fault in faults(Path(name))]
    for fault in found:
        print(fault, file=sys.stderr)
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
