#!/usr/bin/env python3
"""Converts and quantises seeded random graphs, and runs each file in LiteRT, with XNNPACK and without.

A converted file must agree with ONNX Runtime on the source. A quantised one must be about as near to that as its report
says. Each graph that fails is shrunk. Needs the folders of random_graphs.py and conversion.py in PYTHONPATH.
"""

import argparse
import collections
import multiprocessing
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypeVar

import ai_edge_litert.interpreter  # noqa: F401  (once, before the forks)
import edgewise
import numpy as np
import onnx
import random_graphs
from conversion import KERNELS, run_litert
from onnx import numpy_helper
from random_graphs import Array, Case

Result = TypeVar("Result")

RIGHT, REFUSED, NOT_JUDGED = "right", "refused", "not judged"
# The generator's only pattern that no file of fixed shapes can hold.
FAIR_REFUSAL = "depends on"
# LiteRT rounds otherwise than the report's kernels, so its error is another draw of about the same size.
ERROR_FACTOR, ERROR_MARGIN = 2, 0.03
FEWEST_VALUES = 16
PATIENCE_SECONDS = 120


class Verdict(Exception):
    """Ends a check early."""


def in_child(action: Callable[[], Result]) -> Result:
    """LiteRT aborts on some files. The action must not use ONNX Runtime, whose threads may hold a lock at the fork."""

    def report() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())  # LiteRT announces each delegate.
        try:
            sender.send(action())
        except edgewise.Error as error:
            is_fair = error.kind == "unsupported" and FAIR_REFUSAL in str(error)
            sender.send(Verdict(REFUSED if is_fair else f"failed: {error}"))
        except (RuntimeError, ValueError) as error:
            sender.send(Verdict(f"rejected by LiteRT: {error}"))

    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=report)
    child.start()
    sender.close()
    try:
        result: Result | Verdict = receiver.recv() if receiver.poll(PATIENCE_SECONDS) else Verdict("hung")
    except EOFError:
        result = Verdict("crashed")
    child.kill()
    child.join()
    if isinstance(result, Verdict):
        raise result
    return result


def in_litert(file: bytes, case: Case) -> dict[str, list[Array]]:
    return {kernels: run_litert(file, case.feeds[0].values(), kernels) for kernels in KERNELS}


def steps_of(graph: onnx.GraphProto) -> dict[str, float]:
    """The scale of each tensor that is dequantised as a whole."""
    scalars = {t.name: numpy_helper.to_array(t).item() for t in graph.initializer if np.prod(t.dims) == 1}
    return {n.output[0]: scalars.get(n.input[1], 0) for n in graph.node if n.op_type == "DequantizeLinear"}


def within_a_step(got: Array, wanted: Array, step: float) -> Array:
    """The judge allows nothing where noise changes nothing, but TFLite's quantised sigmoid stops a step short of 1."""
    step = 1 if got.dtype in (np.int8, np.uint8) else step
    if not step or (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
        return got
    return np.where(np.rint(np.abs(got.astype("f8") - wanted) / step) == 1, wanted, got)


def check_conversion(case: Case) -> str:
    judge = random_graphs.Judge(case)
    model = case.typed_model(judge.expected[0])
    source, steps = model.SerializeToString(), steps_of(model.graph)
    for kernels, results in in_child(lambda: in_litert(edgewise.convert(source), case)).items():
        outputs = zip(case.outputs, results, judge.expected[0], strict=True)
        settled = [within_a_step(got, wanted, steps.get(name, 0)) for name, got, wanted in outputs]
        if difference := judge(0, settled):
            return f"wrong: {difference}, with {kernels}"
    return RIGHT


def check_quantization(case: Case) -> str:
    if any(node.op_type.lower().endswith("quantizelinear") for node in case.nodes):
        return NOT_JUDGED
    (expected,) = case.expected()
    if not all(any(x.dtype == np.float32 for x in ports) for ports in (expected, case.feeds[0].values())):
        return NOT_JUDGED
    source = case.typed_model(expected).SerializeToString()

    def quantize() -> tuple[list[float], dict[str, list[Array]]]:
        file = edgewise.quantize(source, case.feeds[0], input_type="float32", output_type="float32", threads=1)
        return [output.error for output in file.outputs], in_litert(file, case)

    reported_errors, runs = in_child(quantize)
    for kernels, results in runs.items():
        for name, got, wanted, reported in zip(case.outputs, results, expected, reported_errors, strict=True):
            if (got.shape, got.dtype) != (wanted.shape, wanted.dtype):
                return f"wrong: {name} is {got.dtype}{list(got.shape)}"
            if not np.isfinite(got).all():
                return f"wrong: {name} is not finite, with {kernels}"
            error = np.linalg.norm(got.astype("f8") - wanted) / max(np.linalg.norm(wanted.astype("f8")), 1e-3)
            if got.size >= FEWEST_VALUES and error > ERROR_FACTOR * reported + ERROR_MARGIN:
                return f"wrong: {name} is off by {error:.1%}, not {reported:.1%}, with {kernels}"
    return RIGHT


def verdict(check: Callable[[Case], str], case: Case) -> str:
    try:
        return check(case)
    except random_graphs.Unfit:
        return NOT_JUDGED
    except Verdict as early:
        return str(early)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first graph's number")
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to write the shrunk failures")
    arguments = parser.parse_args()
    checks = {"convert": check_conversion, "quantize": check_quantization}
    tallies: dict[str, collections.Counter[str]] = {command: collections.Counter() for command in checks}
    for seed in range(arguments.seed, arguments.seed + arguments.count):
        whole = random_graphs.generate(seed)
        case = Case(whole.nodes, whole.constants, whole.feeds[:1], whole.outputs)
        for command, check in checks.items():
            found = verdict(check, case)
            if found not in (RIGHT, REFUSED, NOT_JUDGED):
                small, failure = random_graphs.shrink(case, found, partial(verdict, check))
                print(f"{command} {seed} ({' '.join(node.op_type for node in small.nodes)}) {failure}", flush=True)
                if arguments.keep:
                    random_graphs.keep(small, arguments.keep / f"{command}_{seed}")
                found = "FAILED"
            tallies[command][found] += 1
    for command, tally in tallies.items():
        print(f"{command}: " + ", ".join(f"{count} {found}" for found, count in tally.most_common()))
    return int(any(tally["FAILED"] or 3 * tally[RIGHT] < arguments.count for tally in tallies.values()))


if __name__ == "__main__":
    sys.exit(main())
