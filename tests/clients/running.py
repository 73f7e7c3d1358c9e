"""Runs one of programs.py on its own runtime, or on Edgewise in the way that the docs give."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from edgewise import compat

SHARED = Path(os.getenv("EDGEWISE_SHARED", Path(__file__).parents[3] / "shared"))
DOWNLOADS = Path(os.getenv("XDG_CACHE_HOME", Path.home() / ".cache"), "edgewise/client-models")


def run_program(name: str, *, on_edgewise: bool, seconds: float = 0, python: str = sys.executable) -> Any:
    launcher, environment = [], dict(os.environ)
    if on_edgewise and name.startswith("sherpa"):
        environment["LD_PRELOAD"] = compat.library("onnxruntime")
    elif on_edgewise and name == "pymicro_wakeword":
        environment["TFLITE_C_LIBRARY"] = compat.library("tensorflowlite_c")
    elif on_edgewise:
        launcher = ["-m", "edgewise.compat"]
    script = [Path(__file__).with_name("programs.py"), name, SHARED, DOWNLOADS, seconds]
    run = subprocess.run([python, *launcher, *map(str, script)], env=environment, stdout=subprocess.PIPE, check=True)
    report = json.loads(run.stdout.splitlines()[-1])
    is_ours = [
        Path(path).resolve().is_relative_to(Path(compat.library("onnxruntime")).parents[1])
        for path in report["runtimes"]
    ]
    if set(is_ours) != {on_edgewise}:
        raise RuntimeError(f"{name} loaded {report['runtimes']}")
    return report


def leaves_of(result: Any) -> Iterator[Any]:
    if isinstance(result, list):
        yield f"{len(result)} items"
        for item in result:
            yield from leaves_of(item)
    else:
        yield result


def difference(ours: Any, theirs: Any) -> float:
    """The largest difference between floats, relative to those above 1. Anything else must be equal."""
    pairs = list(zip(leaves_of(ours), leaves_of(theirs), strict=False))
    if any(a != b for a, b in pairs if not isinstance(b, float)):
        return np.inf
    return max((abs(a - b) / max(1, abs(b)) for a, b in pairs if isinstance(b, float)), default=0)
