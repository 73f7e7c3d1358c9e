"""Times one model on ONNX Runtime or LiteRT, for `edgewise compare --with`. The executable carries this script.

Standard input holds the job as JSON. The outputs and the figures go to files in the job's folder.
"""

import contextlib
import importlib
import json
import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MODULES = {
    "numpy": ["numpy"],
    "onnxruntime": ["onnxruntime"],
    "litert": ["ai_edge_litert.interpreter", "tflite_runtime.interpreter"],
}


def import_runtime(name: str) -> Any:
    for module in MODULES[name]:
        with contextlib.suppress(ImportError):
            found = importlib.import_module(module)
            if "edgewise" not in sys.modules:  # Under edgewise.compat, the name means Edgewise itself.
                return found
    sys.exit(f"{name} is not installed")


def start_onnxruntime(runtime: Any, job: dict[str, Any], inputs: list[Any]) -> Callable[[], list[Any]]:
    options = runtime.SessionOptions()
    options.intra_op_num_threads = job["threads"]
    session = runtime.InferenceSession(job["model"], options, providers=["CPUExecutionProvider"])
    feed = {port.name: values for port, values in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feed)


def start_litert(runtime: Any, job: dict[str, Any], inputs: list[Any]) -> Callable[[], list[Any]]:
    interpreter = runtime.Interpreter(job["model"], num_threads=job["threads"])
    feed = [(port["index"], values) for port, values in zip(interpreter.get_input_details(), inputs, strict=True)]
    for index, values in feed:
        interpreter.resize_tensor_input(index, values.shape)
    interpreter.allocate_tensors()
    outputs = [port["index"] for port in interpreter.get_output_details()]

    def run() -> list[Any]:
        for index, values in feed:
            interpreter.set_tensor(index, values)
        interpreter.invoke()
        return [interpreter.get_tensor(index) for index in outputs]

    return run


def peak_bytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def milliseconds_of(action: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = action()
    return 1e3 * (time.perf_counter() - start), result


def main() -> None:
    job = json.load(sys.stdin)
    numpy = import_runtime("numpy")
    if "model" not in job:
        import_runtime(job["runtime"])  # The caller only wants to know whether it is there.
        return
    folder = Path(job["folder"])
    inputs = [numpy.load(folder / f"input_{index}.npy") for index in range(job["inputs"])]
    python_bytes = peak_bytes()
    runtime = import_runtime(job["runtime"])
    start = start_onnxruntime if job["runtime"] == "onnxruntime" else start_litert
    start_ms, run = milliseconds_of(lambda: start(runtime, job, inputs))
    start_bytes = peak_bytes()
    first_ms, outputs = milliseconds_of(run)
    for index, values in enumerate(outputs):
        if isinstance(values, numpy.ndarray) and values.dtype != object:
            numpy.save(folder / f"output_{index}.npy", values)
    for _ in range(job["warmup"]):
        run()

    times: list[float] = []
    began, cpu_began = time.perf_counter(), time.process_time()
    while len(times) < job["runs"] or time.perf_counter() - began < job["seconds"]:
        times.append(milliseconds_of(run)[0])
    figures = {
        "init_ms": start_ms,
        "load_ms": start_ms,
        "prepare_ms": 0,
        "first_run_ms": first_ms,
        "cpu_ms": 1e3 * (time.process_time() - cpu_began) / len(times),
        "init_memory_bytes": start_bytes - python_bytes,
        "peak_memory_bytes": peak_bytes() - python_bytes,
        "runs": len(times),
        "latency_ms": {"median": numpy.median(times)},
        "percentiles_ms": numpy.percentile(times, range(101)).tolist(),
        "runtime_version": sys.modules[runtime.__name__.partition(".")[0]].__version__,
    }
    (folder / "figures.json").write_text(json.dumps(figures))


main()
