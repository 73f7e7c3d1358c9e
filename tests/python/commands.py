"""Running the executable."""

import json
import os
import subprocess
from pathlib import Path

EXECUTABLE = Path(os.getenv("EDGEWISE_EXECUTABLE", Path(__file__).parents[2] / "build/release/edgewise")).absolute()
DIGITS = Path(__file__).parents[2] / "examples/digits/digits_int8.tflite"
BRIEFLY = ["--runs", "3", "--warmup", "0"]


def edgewise(*arguments, status=0, executable=EXECUTABLE, **environment):
    result = subprocess.run(
        [executable, *map(str, arguments)], capture_output=True, text=True, timeout=300, env=os.environ | environment
    )
    assert result.returncode == status, result.stderr
    return result


def edgewise_json(*arguments, **options):
    return json.loads(edgewise(*arguments, "--json", **options).stdout)


def with_accelerator(**traits):
    """Options for the functions above that add the backend "Test": see tests/support/test_accelerator.h."""
    return {"executable": EXECUTABLE.with_name("edgewise_rigged"), "TEST_ACCELERATOR": json.dumps(traits)}
