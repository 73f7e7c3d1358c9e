"""What the tests on emulated Cortex-M cores share. They need the tools that .ci/stages/micro.sh installs."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).parents[2]
sys.path.append(str(ROOT / "tests/python"))
import micro_models as models  # noqa: E402, F401
import micro_net  # noqa: E402, F401
import tflm_cases  # noqa: E402, F401

EXECUTABLE = Path(os.getenv("EDGEWISE_EXECUTABLE", ROOT / "build/release/edgewise")).absolute()
SHARED = Path(os.getenv("EDGEWISE_SHARED", ROOT.parent / "shared")).absolute()
WARNINGS = ["-std=c99", "-Wall", "-Wextra", "-Werror"]


def edgewise(*words: str | Path) -> Any:
    return json.loads(subprocess.check_output([EXECUTABLE, *words, "--json"]))
