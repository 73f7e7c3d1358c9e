#!/usr/bin/env python3
"""Checks and times GpuAcc on this machine's GPU, and prints a report to send to the project.

    pip install . onnx pyopencl      # and for the peers: ncnn pnnx torch
    bench/gpu_report.py [--device N|NAME] [--networks NAME...] > report.md

Each network is first checked against CpuRef, node by node. Every time includes the transfer of input and output.
"""

import argparse
import importlib
import importlib.util
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from gpu_networks import NETWORKS, as_torch

SECONDS = 2
PROBES = """
__kernel void multiply(__global float4* out, float seed) {
  float8 a = seed + get_global_id(0) + (float8)(0, 1, 2, 3, 4, 5, 6, 7), b = a + 8, c = a + 16, d = a + 24;
  for (int i = 0; i < 256; ++i) { a = a * seed + seed; b = b * seed + seed; c = c * seed + seed; d = d * seed + seed; }
  a += b + c + d;
  out[get_global_id(0)] = a.lo + a.hi;
}
__kernel void copy(__global float4* out, __global const float4* in) { out[get_global_id(0)] = in[get_global_id(0)]; }
"""
PROBE_MULTIPLY_ADDS = 256 * 32
BYTES = {"float32": 4, "float16": 2}


@dataclass(frozen=True)
class Peak:
    gmacs: float
    gigabytes: float
    """Read and written, per second."""


def median_ms(run: Callable[[], object]) -> float:
    run()
    times: list[float] = []
    while len(times) < 3 or sum(times) < SECONDS:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times)


def edgewise(*words: object, check: bool = True) -> Any:
    executable = os.environ.get("EDGEWISE_EXECUTABLE", "edgewise")
    done = subprocess.run([executable, *map(str, words), "--json"], capture_output=True, text=True)
    if done.returncode != 0 and check:
        sys.exit(done.stderr)
    return json.loads(done.stdout) if check else done.returncode == 0


def measure_peak(description: str) -> Peak:
    """Of the device that `edgewise devices` describes so, by two plain kernels."""
    cl = importlib.import_module("pyopencl")
    devices = [device for platform in cl.get_platforms() for device in platform.get_devices()]
    device = next(device for device in devices if f": {device.name.strip()} (" in description)
    context = cl.Context([device])
    queue, program = cl.CommandQueue(context), cl.Program(context, PROBES).build()
    size, items = min(256 << 20, device.max_mem_alloc_size // 32 * 16), device.max_compute_units << 15
    source, target = (cl.Buffer(context, cl.mem_flags.READ_WRITE, size) for _ in range(2))
    cl.enqueue_fill_buffer(queue, source, np.float32(1), 0, size)
    multiply, copy, items = program.multiply, program.copy, min(items, size // 16)
    multiply_ms = median_ms(lambda: multiply(queue, [items], None, target, np.float32(0.5)).wait())
    copy_ms = median_ms(lambda: copy(queue, [size // 16], None, target, source).wait())
    return Peak(items * PROBE_MULTIPLY_ADDS / multiply_ms / 1e6, 2 * size / copy_ms / 1e6)


def shape_of(model: Any) -> list[int]:
    return [axis.dim_value for axis in model.graph.input[0].type.tensor_type.shape.dim]


def ncnn_ms(path: Path, half: bool) -> float | None:
    converter = importlib.util.find_spec("pnnx")
    if converter is None or converter.origin is None or importlib.util.find_spec("ncnn") is None:
        return None
    ncnn = importlib.import_module("ncnn")
    if ncnn.get_gpu_count() == 0:
        return None
    convert = [Path(converter.origin).with_name("pnnx"), path.name, "fp16=0"]
    subprocess.run([str(word) for word in convert], cwd=path.parent, check=True, capture_output=True)
    net = ncnn.Net()
    net.opt.use_vulkan_compute = True
    net.opt.use_fp16_packed = net.opt.use_fp16_storage = net.opt.use_fp16_arithmetic = half
    if net.load_param(str(path.with_suffix(".ncnn.param"))) or net.load_model(str(path.with_suffix(".ncnn.bin"))):
        return None
    x = np.ones(shape_of(onnx.load(path))[1:], np.float32)

    def run() -> object:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(x))
            return extractor.extract("out0")

    return median_ms(run)


def torch_ms(path: Path, half: bool) -> float | None:
    if importlib.util.find_spec("torch") is None or not (torch := importlib.import_module("torch")).cuda.is_available():
        return None
    torch.backends.cudnn.allow_tf32, torch.backends.cudnn.benchmark = False, True
    model, dtype = onnx.load(path), torch.float16 if half else torch.float32
    network, host = as_torch(model, "cuda", dtype), torch.ones(shape_of(model))
    x, graph = host.to("cuda", dtype), torch.cuda.CUDAGraph()
    with torch.inference_mode():
        for _ in range(3):
            network(x)
        torch.cuda.synchronize()
        with torch.cuda.graph(graph):
            y = network(x)
        return median_ms(lambda: (x.copy_(host), graph.replay(), y.cpu()))


def print_table(headings: list[str], rows: list[list[object]]) -> None:
    def text(cell: object) -> str:
        return "" if cell is None else f"{cell:.4g}" if isinstance(cell, float) else str(cell)

    lines: list[Any] = [headings, ["---"] * len(headings), *rows]
    for row in lines:
        print("|", " | ".join(map(text, row)), "|")
    print()


def kernel_rows(steps: list[Any], precision: str, peak: Peak) -> list[list[object]]:
    """Bandwidth counts a result twice, for one read and one write, and so is a lower bound."""
    totals: dict[str, Any] = defaultdict(lambda: np.zeros(4))
    for step in steps:
        written = sum(np.prod(output["shape"]) for output in step["outputs"]) * BYTES[precision]
        totals[step["kernel"]] += [1, step["ms"], step["multiply_adds"], 2 * written]
    return [
        [kernel, int(count), ms, f"{work / ms / 1e6 / peak.gmacs:.0%}", f"{moved / ms / 1e6 / peak.gigabytes:.0%}"]
        for kernel, (count, ms, work, moved) in sorted(totals.items(), key=lambda item: -item[1][1])
        if ms > 0 and kernel not in ("upload", "download")
    ]


def report_network(path: Path, precision: str, peak: Peak) -> bool:
    """Returns whether it is right."""
    half = precision == "float16"
    flags = [path, "--backends=GpuAcc,CpuAcc", *(["--fp16"] if half else [])]
    with tempfile.TemporaryDirectory() as cache:
        os.environ["EDGEWISE_CACHE_DIR"] = cache
        first, second = (edgewise("bench", *flags, "--runs=1") for _ in range(2))
        is_right = bool(edgewise("verify", *flags, check=False))
        gpu = edgewise("bench", *flags, f"--seconds={SECONDS}", "--profile")
    cpu = edgewise("bench", path, "--backends=CpuAcc", "--threads=0", f"--seconds={SECONDS}", *flags[2:])

    print(f"## {path.stem}, {precision}: {'agrees with CpuRef' if is_right else 'DIFFERS FROM CpuRef'}\n")
    ms, steps = gpu["latency_ms"]["median"], gpu["profile"]["steps"]
    peers = [cpu["latency_ms"]["median"], ncnn_ms(path, half), torch_ms(path, half)]
    print_table(["GpuAcc, ms", f"CpuAcc, {cpu['threads']} threads", "ncnn Vulkan", "CUDA graphs"], [[ms, *peers]])
    transfers = sum(step["ms"] for step in steps if step["op"] == "Transfer")
    kernels = sum(step["ms"] for step in steps) - transfers
    starts = [start["init_ms"] + start["first_run_ms"] for start in (first, second)]
    print_table(
        ["Kernels, ms", "Transfers", "Launches and waiting", "First start", "Second start"],
        [[kernels, transfers, max(0.0, ms - kernels - transfers), *starts]],
    )
    print_table(["Kernel", "Launches", "ms", "Of the peak", "Of the bandwidth"], kernel_rows(steps, precision, peak))
    return is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--device", help="a number from `edgewise devices`, or a part of a name")
    parser.add_argument("--networks", nargs="+", choices=list(NETWORKS), default=list(NETWORKS))
    arguments = parser.parse_args()
    if arguments.device:
        os.environ["EDGEWISE_OPENCL_DEVICE"] = arguments.device

    found = edgewise("devices")
    (backend,) = (row for row in found["backends"] if row["name"] == "GpuAcc")
    if not backend["available"]:
        sys.exit(f"GpuAcc cannot run here: {backend['reason']}")
    peak = measure_peak(backend["devices"][0])
    print(f"# {re.sub('^[0-9]+: ', '', backend['devices'][0])}\n")
    print(f"Edgewise {found['edgewise_version']} on {found['machine']['cpu']}, {found['machine']['system']}.")
    print(f"Measured peak: {peak.gmacs:.4g} GMAC/s in float32, and {peak.gigabytes:.4g} GB/s.\n")

    results = []
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.networks:
            onnx.save(NETWORKS[name](), path := Path(folder, f"{name}.onnx"))
            results += [report_network(path, precision, peak) for precision in BYTES]
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
