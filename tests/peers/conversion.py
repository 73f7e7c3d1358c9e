"""Writes files with the executable, and runs them in the peers beside their source models."""

import json
import os
import subprocess

import numpy as np


def edgewise(*arguments):
    """Runs a command, and returns its JSON document."""
    command = [os.environ["EDGEWISE_EXECUTABLE"], *map(str, arguments), "--json"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def operators_of(report):
    return {row["op"]: row["count"] for row in report["operators"]}


def run_litert(path, inputs):
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model_path=str(path), num_threads=1)
    interpreter.allocate_tensors()
    for detail, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def relative_error(got, wanted):
    got, wanted = np.asarray(got, "f8"), np.asarray(wanted, "f8")
    return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))
