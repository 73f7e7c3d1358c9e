#!/usr/bin/env python3
"""Times models on Edgewise and on whichever of LiteRT, ONNX Runtime and OpenVINO are installed.

    pip install . ai-edge-litert onnxruntime openvino
    bench/peers.py [--threads N] [--delegate] MODEL...

Every engine gets a process of its own and the same random inputs, with 1 for each free dimension. They are timed in
rotation, with the others stopped, and the table gives each one's best median.
"""

import argparse
import importlib
import itertools
import math
import multiprocessing
import os
import signal
import statistics
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

Arrays = list[Any]
Run = Callable[[], object]
SECONDS_PER_ROUND = 0.05
LITERT = "ai_edge_litert.interpreter"


def open_interpreter(module: Any, model: Path, threads: int, inputs: Arrays, **options: Any) -> Run:
    interpreter = module.Interpreter(model_path=str(model), num_threads=threads, **options)
    interpreter.allocate_tensors()
    feeds = [(detail["index"], array) for detail, array in zip(interpreter.get_input_details(), inputs, strict=True)]
    results = [detail["index"] for detail in interpreter.get_output_details()]

    def run() -> object:
        for feed in feeds:
            interpreter.set_tensor(*feed)
        interpreter.invoke()
        return list(map(interpreter.get_tensor, results))

    return run


def open_delegate(module: Any, model: Path, threads: int, inputs: Arrays) -> Run:
    litert = importlib.import_module(LITERT)
    delegate = litert.load_delegate(module.delegate_path())
    return open_interpreter(litert, model, threads, inputs, experimental_delegates=[delegate])


def open_session(module: Any, model: Path, threads: int, inputs: Arrays) -> Run:
    options = module.SessionOptions()
    options.intra_op_num_threads = threads
    session = module.InferenceSession(str(model), options)
    feeds = {port.name: array for port, array in zip(session.get_inputs(), inputs, strict=True)}
    return lambda: session.run(None, feeds)


def open_openvino(module: Any, model: Path, threads: int, inputs: Arrays) -> Run:
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = module.Core().compile_model(str(model), "CPU", settings).create_infer_request()
    return lambda: request.infer(inputs, share_inputs=True)


Opener = Callable[[Any, Path, int, Arrays], Run]
OPENERS: dict[str, Opener] = {
    "edgewise.tflite": open_interpreter,
    "edgewise.ort": open_session,
    "edgewise": open_delegate,
    LITERT: open_interpreter,
    "onnxruntime": open_session,
    "openvino": open_openvino,
}
ENGINES = {".tflite": ["edgewise.tflite", LITERT, "openvino"], ".onnx": ["edgewise.ort", "onnxruntime", "openvino"]}


def random_inputs(model: Path) -> Arrays:
    """From 0 to 1 for floats, and 0 or 1 for integers, which is valid as an index too."""
    random = importlib.import_module("numpy.random").default_rng(0)
    ports = importlib.import_module("edgewise").Session(str(model)).inputs
    shapes = [[max(length, 1) for length in port.shape or ()] for port in ports]
    return [(random.random(shape) * 1.999).astype(port.dtype) for port, shape in zip(ports, shapes, strict=True)]


def time_rounds(connection: Connection, engine: str, model: Path, threads: int, inputs: Arrays) -> None:
    try:
        run = OPENERS[engine](importlib.import_module(engine), model, threads, inputs)
        while True:
            stamps = [time.perf_counter()]
            while len(stamps) < 5 or stamps[-1] - stamps[0] < SECONDS_PER_ROUND:
                run()
                stamps.append(time.perf_counter())
            connection.send(1000 * statistics.median(b - a for a, b in itertools.pairwise(stamps)))
            connection.recv()
    except Exception as error:  # A peer that is absent, or that refuses the model, only leaves its cell empty.
        print(f"{model.name}: {engine}: {str(error).strip().splitlines()[0]}", file=sys.stderr)
        connection.send(None)


def latencies(model: Path, engines: list[str], threads: int, rounds: int) -> dict[str, float]:
    inputs = random_inputs(model)
    best: dict[str, float] = {}
    workers: dict[str, tuple[int, Connection]] = {}
    context = multiprocessing.get_context("spawn")
    try:
        for engine in engines:
            near, far = context.Pipe()
            process = context.Process(target=time_rounds, args=(far, engine, model, threads, inputs))
            process.start()
            far.close()
            if process.pid is not None and (first := near.recv()) is not None:
                os.kill(process.pid, signal.SIGSTOP)
                best[engine], workers[engine] = first, (process.pid, near)
        for _ in range(rounds):
            for engine, (pid, near) in workers.items():
                os.kill(pid, signal.SIGCONT)
                near.send("again")
                best[engine] = min(best[engine], near.recv())
                os.kill(pid, signal.SIGSTOP)
    finally:
        for child in multiprocessing.active_children():
            child.kill()
    return best


def compare_delegate(models: list[Path], threads: int, rounds: int) -> None:
    engines = ["edgewise", LITERT, "edgewise.tflite"]
    print("| Model | LiteRT with the delegate, ms | LiteRT | Edgewise alone | Lead | Cost |\n|---|--:|--:|--:|--:|--:|")
    for model in models:
        best = latencies(model, engines, threads, rounds)
        both, theirs, ours = (best.get(engine, math.nan) for engine in engines)
        cells = f"{both:.3f} | {theirs:.3f} | {ours:.3f} | {theirs / both:.2f}x | {both / ours - 1:+.0%}"
        print(f"| {model.name} | {cells} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=20)
    parser.add_argument("--delegate", action="store_true", help="time Edgewise as LiteRT's delegate instead")
    arguments = parser.parse_args()
    if unknown := [model for model in arguments.models if model.suffix.lower() not in ENGINES]:
        parser.error(f"{unknown[0]} is neither .tflite nor .onnx")
    if arguments.delegate:
        return compare_delegate(arguments.models, arguments.threads, arguments.rounds)

    print("| Model | Edgewise, ms | The format's runtime | OpenVINO | Lead |\n|---|--:|--:|--:|--:|")
    for model in arguments.models:
        engines = ENGINES[model.suffix.lower()]
        best = latencies(model, engines, arguments.threads, arguments.rounds)
        ours, *peers = (best.get(engine) for engine in engines)
        lead = f"{min(filter(None, peers)) / ours:.2f}x" if ours and any(peers) else ""
        print(
            f"| {model.name} |",
            " | ".join(f"{ms:.3f}" if ms else "" for ms in (ours, *peers)),
            f"| {lead} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
