"""The command that runs a script or a module with `enable` in force."""

import os
import subprocess
import sys
import tempfile
from signal import SIG_IGN, SIGINT, SIGTERM, signal

from . import _report, enable

_USAGE = """usage: python -m edgewise.compat [--report] (SCRIPT.py | -m MODULE | -c CODE) [ARGUMENT...]

Runs a Python program with Edgewise in the place of onnxruntime, tflite_runtime and ai_edge_litert.

  --report  At exit, say which models ran, how often and for how long."""


def _run_and_report(command: list[str]) -> int:
    with tempfile.TemporaryDirectory(prefix="edgewise-report-") as folder:
        with subprocess.Popen(command, env=os.environ | {_report.FOLDER_VARIABLE: folder}, close_fds=False) as child:
            signal(SIGINT, SIG_IGN)  # The terminal sends it to the program too.
            signal(SIGTERM, lambda number, _: child.send_signal(number))
        print(_report.summary(folder), file=sys.stderr)
    return child.returncode if child.returncode >= 0 else 128 - child.returncode


def main() -> int:
    arguments = sys.argv[1:]
    reports = arguments[:1] == ["--report"]
    program = arguments[reports:]
    if program[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    if not program or (program[0].startswith("-") and program[0] not in ("-m", "-c")):
        print(_USAGE, file=sys.stderr)
        return 2
    enable()
    # A new interpreter gives the program its own __main__, sys.path and sys.argv, exactly as without this command.
    interpreter_options = sys.orig_argv[1 : len(sys.orig_argv) - len(arguments)]
    command = [sys.executable, *interpreter_options[: -2 if interpreter_options[-2:-1] == ["-m"] else -1], *program]
    if sys.flags.ignore_environment:
        print("edgewise.compat: Python's -E and -I ignore PYTHONPATH, which this needs", file=sys.stderr)
        return 2
    if reports:
        return _run_and_report(command)
    if sys.platform == "win32":  # Its exec would not wait for the program.
        signal(SIGINT, lambda *_: None)
        return subprocess.call(command)
    os.execv(sys.executable, command)


sys.exit(main())
