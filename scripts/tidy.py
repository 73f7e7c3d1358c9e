#!/usr/bin/env python3
"""Runs clang-tidy on every core, skipping each translation unit that has passed before in the same form.

The build may join several files into one unit. A header is checked through the translation units that include it:
those given, or else the first that does.
"""

import argparse
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# From version 21 it skips system headers, which is most of the work.
# The compile commands may be GCC's, with warnings that Clang does not know; and see cmake/compiler.cmake.
TIDY = [
    "clang-tidy-22",
    "--quiet",
    "--experimental-custom-checks",
    "--extra-arg=-Wno-unknown-warning-option",
    "--extra-arg=-Wno-deprecated-declarations",
]
LINE_MARKER = re.compile(rb'^# \d+ "([^"]*)".*\n', re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    file: Path
    key: str
    """Stands for all that decides the result, and holds no path, so that it is the same in any checkout."""
    sources: frozenset[Path]
    """The project's files that it is made of."""


def read_unit(entry: dict[str, str], configuration: bytes) -> Unit:
    words = shlex.split(entry["command"])
    words = words[: words.index("-o")]
    preprocessed = subprocess.run(
        [*words, "-E", entry["file"]], cwd=entry["directory"], stdout=subprocess.PIPE, check=True
    ).stdout
    included = {Path(entry["directory"], os.fsdecode(name)) for name in set(LINE_MARKER.findall(preprocessed))}
    own = [path.resolve() for path in included if path.is_file() and not {"site-packages", "Unity"} & set(path.parts)]
    sources = sorted({path for path in own if path.is_relative_to(ROOT)})

    key = hashlib.sha256(configuration)
    key.update(" ".join(word for word in words if word.startswith(("-std", "-W", "-m", "-f"))).encode())
    key.update(LINE_MARKER.sub(b"", preprocessed).replace(bytes(ROOT), b""))
    # Preprocessing drops comments, macros and Clang's own branches, all of which checks read.
    for path in sources:
        key.update(path.read_bytes())
    return Unit(Path(entry["file"]).resolve(), key.hexdigest(), frozenset(sources))


def members_of(unit: Path) -> list[Path]:
    if unit.parent.name != "Unity":
        return [unit]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', unit.read_text())]


def choose(entries: dict[Path, dict[str, str]], files: list[Path], configuration: bytes, jobs: int) -> list[Unit]:
    hosts = {member: unit for unit in entries for member in members_of(unit)}
    if unknown := [file for file in files if file.suffix == ".cpp" and file not in hosts]:
        sys.exit(f"{unknown[0]} is not in the build's compile commands")
    wanted = {hosts[file] for file in files if file in hosts}
    with ThreadPoolExecutor(jobs) as pool:
        units = list(pool.map(lambda file: read_unit(entries[file], configuration), sorted(wanted)))
    for header in files:
        if any(header in unit.sources for unit in units):
            continue
        if includer := next((file for file in hosts if f'/{header.name}"' in file.read_text()), None):
            units.append(read_unit(entries[hosts[includer]], configuration))
    return units


def passes(unit: Unit, build: Path, passed: Path) -> bool:
    result = subprocess.run(
        [*TIDY, f"--config-file={ROOT}/.clang-tidy", "-p", build, unit.file],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if result.returncode == 0:
        (passed / unit.key).touch()
    else:
        print(result.stdout or result.stderr, end="", file=sys.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help="the folder with compile_commands.json")
    parser.add_argument("--passed", type=Path, required=True, help="the folder that records what has passed")
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()

    jobs = len(os.sched_getaffinity(0))
    commands = json.loads((arguments.build / "compile_commands.json").read_text())
    entries = {Path(entry["file"]).resolve(): entry for entry in commands}
    version = subprocess.check_output([TIDY[0], "--version"]).split(b"Host CPU")[0]
    configuration = version + " ".join(TIDY).encode() + (ROOT / ".clang-tidy").read_bytes()
    units = choose(entries, [file.resolve() for file in arguments.files], configuration, jobs)

    arguments.passed.mkdir(parents=True, exist_ok=True)
    pending = [unit for unit in units if not (arguments.passed / unit.key).exists()]
    print(f"  {len(pending)} to check, {len(units) - len(pending)} unchanged since they passed", flush=True)
    with ThreadPoolExecutor(jobs) as pool:
        results = list(pool.map(lambda unit: passes(unit, arguments.build, arguments.passed), pending))
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
