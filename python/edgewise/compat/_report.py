"""Counts the runs of each model for `--report`, in every process of a program.

A process keeps each model's counts in a small mapped file, so they survive however it ends.
"""

import functools
import mmap
import os
import struct
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "EDGEWISE_COMPAT_REPORT"
_COUNTS = struct.Struct("qd")  # Runs and seconds. The model's name follows them.

_lock = threading.Lock()
_counters: dict[str, mmap.mmap] = {}


def _forget_parent() -> None:
    global _lock
    _lock = threading.Lock()
    _counters.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_parent)


def _count(model: str, runs: int, seconds: float) -> None:
    with _lock:
        if model not in _counters:
            folder = os.environ.get(FOLDER_VARIABLE, "")
            if not os.path.isdir(folder):
                return  # This process has outlived the report.
            with tempfile.NamedTemporaryFile(dir=folder, delete=False, buffering=0) as file:
                file.write(_COUNTS.pack(0, 0) + os.fsencode(model))
                _counters[model] = mmap.mmap(file.fileno(), 0)
        earlier_runs, earlier_seconds = _COUNTS.unpack_from(_counters[model])
        _COUNTS.pack_into(_counters[model], 0, earlier_runs + runs, earlier_seconds + seconds)


def watch(owner: type, method: str, model_of: Callable[[Any], str], *, is_run: bool = True) -> None:
    """If a report is wanted, makes a method count as a run of its object's model, or only as a sign of that model."""
    if FOLDER_VARIABLE not in os.environ:
        return
    original = getattr(owner, method)

    @functools.wraps(original)
    def counted(self: object, /, *arguments: object, **keywords: object) -> object:
        start = time.perf_counter()
        result = original(self, *arguments, **keywords)
        _count(model_of(self), int(is_run), time.perf_counter() - start if is_run else 0)
        return result

    setattr(owner, method, counted)


def summary(folder: str) -> str:
    totals: dict[str, tuple[int, float]] = {}
    for path in Path(folder).iterdir():
        content = path.read_bytes()
        if len(content) >= _COUNTS.size:
            model = os.fsdecode(content[_COUNTS.size :])
            runs, seconds = _COUNTS.unpack_from(content)
            earlier_runs, earlier_seconds = totals.get(model, (0, 0))
            totals[model] = (earlier_runs + runs, earlier_seconds + seconds)
    if not totals:
        return "Edgewise was given no model."
    lines = [f"{'Runs':>8} {'Total s':>9} {'Mean ms':>9}  Model on Edgewise"]
    for model, (runs, seconds) in sorted(totals.items(), key=lambda item: (-item[1][1], item[0])):
        name = model if model.isprintable() else ascii(model)
        lines.append(f"{runs:8} {seconds:9.3f} {1000 * seconds / max(runs, 1):9.3f}  {name}")
    return "\n".join(lines)
