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


# LiteRT with XNNPACK, as it runs by default, and with its own kernels alone.
KERNELS = ("BUILTIN", "BUILTIN_WITHOUT_DEFAULT_DELEGATES")


def run_litert(file, inputs, kernels=KERNELS[0]):
    """Takes a path or a file's content."""
    from ai_edge_litert.interpreter import Interpreter, OpResolverType

    source = {"model_content": bytes(file)} if isinstance(file, bytes) else {"model_path": str(file)}
    interpreter = Interpreter(**source, num_threads=1, experimental_op_resolver_type=OpResolverType[kernels])
    interpreter.allocate_tensors()
    for detail, values in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.set_tensor(detail["index"], values)
    interpreter.invoke()
    return [interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()]


def relative_error(got, wanted):
    got, wanted = np.asarray(got, "f8"), np.asarray(wanted, "f8")
    return float(np.linalg.norm(got - wanted) / np.linalg.norm(wanted))
