#!/usr/bin/env python3
"""Converts models, and judges each file in LiteRT as agree.py judges an engine on the source model.

    convert_corpus.py MODEL_OR_DIR ...

Needs EDGEWISE_EXECUTABLE, and agree.py's folder in PYTHONPATH.
"""

import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import agree
import engines

# These need operators that are not builtin. The refusal must name them.
REFUSED = {
    "ssd_mobilenet_v1_coco_uint8.tflite": "TFLite_Detection_PostProcess",
    "tflm_audio_preprocessor_int8.tflite": "SignalRfft",
}
# Inputs that choose a branch.
FIXED = {"silero_vad.onnx": ["sr"]}


def worker():
    """Calls functions in one other process, since TensorFlow and LiteRT clash in the same one."""
    pool = ProcessPoolExecutor(1)
    return lambda function, *arguments: pool.submit(function, *arguments).result()


def convert(model, target, flags):
    command = [os.environ["EDGEWISE_EXECUTABLE"], "convert", model, "-o", target, *flags]
    return subprocess.run(command, capture_output=True, text=True)


def check(model, target, oracle, litert):
    if model.name in REFUSED:
        result = convert(model, target, [])
        named = result.returncode == 1 and REFUSED[model.name] in result.stderr and not target.exists()
        return "ok, refused" if named else f"FAILED: expected a refusal, got {result.stderr}"
    try:
        expected = oracle(agree.expect, model, False)
        names = [name for name, _, _ in oracle(engines.declared_inputs, model)]
    except Exception:  # The peer cannot run the source, but must still take our file.
        result = convert(model, target, [])
        if result.returncode != 0:
            return f"FAILED: {result.stderr}"
        litert(agree.results, "litert", target, [oracle(engines.make_inputs, target)])
        return "ok, but only run: the peer cannot run the source"
    fixed = FIXED.get(model.name, [])
    flags = [
        f"--input={name}={values}" if name in fixed else f"--shape={name}={','.join(map(str, values.shape))}"
        for name, values in zip(names, expected.inputs[0], strict=True)
    ]
    result = convert(model, target, flags)
    if result.returncode != 0:
        return f"FAILED: {result.stderr}"
    cases = [[x for name, x in zip(names, case, strict=True) if name not in fixed] for case in expected.inputs]
    verdict = expected.judge(litert(agree.results, "litert", target, cases))
    return f"ok, but weakly: {expected.weakness}" if verdict == "ok" and expected.weakness else verdict


def main():
    models, failed = engines.find_models([Path(path) for path in sys.argv[1:]]), 0
    oracle, litert = worker(), worker()
    for model in models:
        with tempfile.TemporaryDirectory() as folder:
            try:
                verdict = check(model, Path(folder, "converted.tflite"), oracle, litert)
            except Exception as error:
                verdict = f"FAILED: {error}"
        failed += not verdict.startswith("ok")
        print(f"{model.name:56} {' '.join(verdict.split())}", flush=True)
    print(f"{len(models) - failed} of {len(models)} models convert and agree")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
