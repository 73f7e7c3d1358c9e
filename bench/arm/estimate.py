"""Estimates the cycles of one run on Arm cores, for Edgewise and for LiteRT. Start it with bench/arm/estimate.

QEMU counts how often each basic block runs, and llvm-mca gives the cycles that the block would take on the core if it
ran over and over. So every load hits the first-level cache, and every branch is predicted. It is not a measurement.
For the in-order cores there is a second estimate, by in_order.py, since llvm-mca misjudges their loads.
"""

import argparse
import hashlib
import itertools
import os
import re
import shutil
import statistics
import struct
import subprocess
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import in_order

LLVM_TARGET = ("-mtriple=aarch64", "-mattr=+v8.2a,+dotprod,+fullfp16,+rcpc")
ITERATIONS = 20
MODELLED_SHARE = 0.999
"""Of the instructions. The blocks that hold the rest count a cycle for each."""
ARMV8_0 = "fp asimd evtstrm crc32 cpuid"
ARMV8_2 = f"{ARMV8_0} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"


@dataclass(frozen=True)
class Core:
    qemu: str
    llvm: str
    part: int
    variant: int
    features: str


# QEMU 7.2 has no A55, whose instructions are the A76's. LLVM has no model of the A76, which is the Neoverse N1's core.
CORES = {
    "A53": Core("cortex-a53", "cortex-a53", 0xD03, 0, ARMV8_0),
    "A55": Core("cortex-a76", "cortex-a55", 0xD05, 2, ARMV8_2),
    "A76": Core("cortex-a76", "neoverse-n1", 0xD0B, 4, ARMV8_2),
}
BY_RULES = "-rules"
COLUMNS = [*CORES, *(name + BY_RULES for name in in_order.PAIRS)]


@dataclass
class Block:
    count: int
    words: list[int]
    function: str
    cycles: float = 0
    """Of one pass."""


def output_of(*command: str, given: str) -> str:
    run = subprocess.run(command, input=given, capture_output=True, text=True, check=False)
    if run.returncode != 0:
        raise SystemExit(f"{command[0]} failed:\n{run.stderr}")
    return run.stdout


def make_board(folder: Path, system: Path, core: Core) -> None:
    """A root folder for QEMU, in which /proc and /sys describe one such core. Engines choose their kernels by those."""
    folder.mkdir()
    for entry in system.iterdir():
        (folder / entry.name).symlink_to(entry)
    midr = 0x410F0000 | core.variant << 20 | core.part << 4
    files = {
        "proc/cpuinfo": f"processor\t: 0\nFeatures\t: {core.features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
        f"CPU variant\t: {core.variant:#x}\nCPU part\t: {core.part:#x}\nCPU revision\t: 0\n",
        "sys/devices/system/cpu/cpu0/regs/identification/midr_el1": f"{midr:#018x}",
        **{f"sys/devices/system/cpu/{name}": "0" for name in ("possible", "present", "online", "kernel_max")},
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


def count_blocks(arguments: argparse.Namespace, core: Core, command: list[str], counts: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        board, written = Path(folder, "board"), Path(folder, "counts")
        make_board(board, arguments.system, core)
        settings = {
            "BLOCK_COUNTS": str(written),
            "PYTHONHOME": str(arguments.system / "usr"),
            "PYTHONPATH": str(arguments.litert),
            "OPENBLAS_NUM_THREADS": "1",
        }
        qemu = ["qemu-aarch64", "-L", str(board), "-cpu", core.qemu, "-plugin", f"{arguments.build}/block_counts.so"]
        run = subprocess.run([*qemu, *command], env=os.environ | settings, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise SystemExit(f"{' '.join(command)} failed:\n{run.stderr}")
        shutil.move(written, counts)


def blocks_of(arguments: argparse.Namespace, name: str, engine: str, model: Path) -> list[Block]:
    """Emulation takes minutes, so counts are kept for as long as the program and the model stay the same."""
    if engine == "litert":
        command = [arguments.system / "usr/bin/python3.11", Path(__file__).with_name("one_run_on_litert.py"), model]
    else:
        command = [arguments.build / "one_run", model]
    digest = hashlib.sha256(
        b"".join(path.read_bytes() for path in [*command, arguments.build / "block_counts.so"])
    ).hexdigest()[:16]
    options = ["fp16"] if arguments.fp16 and engine == "edgewise" else []
    counts = arguments.build / "block_counts" / "-".join([engine, name, model.stem, *options, digest])
    if not counts.exists():
        counts.parent.mkdir(exist_ok=True)
        count_blocks(arguments, CORES[name], [*map(str, command), *options], counts)
    pieces: dict[int, Block] = {}
    for line in counts.read_text().splitlines():
        count, address, words, function = line.split("\t")
        piece = Block(0, [int(word, 16) for word in words.split()], function)
        pieces.setdefault(int(address, 16), piece).count += int(count)
    return joined(pieces)


def joined(pieces: dict[int, Block]) -> list[Block]:
    """QEMU ends a block at a page's end, and where it grows long. Such a piece gets back the ones that follow it."""
    branch_mask, branch_bits = 0x1C000000, 0x14000000
    hint_mask, hint_bits = 0xFFFFF01F, 0xD503201F

    def is_whole(block: Block) -> bool:
        return block.words[-1] & branch_mask == branch_bits and block.words[-1] & hint_mask != hint_bits

    for address, block in sorted(pieces.items()):
        while block.count > 0 and not is_whole(block) and (rest := pieces.get(address + 4 * len(block.words))):
            block.words += rest.words
            rest.count -= block.count
    return [block for block in pieces.values() if block.count > 0]


def disassemble(words: list[int]) -> list[str]:
    given = " ".join(map(hex, struct.pack(f"<{len(words)}I", *words)))
    triple, features = LLVM_TARGET
    text = output_of("llvm-mc-22", "--disassemble", triple.replace("-m", "-"), features, given=given)
    lines = [line for line in text.splitlines() if not line.startswith("\t.")]
    if len(lines) != len(words):
        raise SystemExit("LLVM does not know every instruction that ran")
    # llvm-mca would charge a call 100 cycles for the function, whose blocks are counted too.
    return [re.sub(r"^\tbl(r?)\t", r"\tb\1\t", line) for line in lines]


def cycles_by_llvm(listings: list[list[str]], core: Core) -> list[float]:
    regions = ("\n".join(["# LLVM-MCA-BEGIN", *lines, "# LLVM-MCA-END\n"]) for lines in listings)
    options = (f"-mcpu={core.llvm}", f"-iterations={ITERATIONS}", "-instruction-info=0", "-resource-pressure=0")
    report = output_of("llvm-mca-22", *LLVM_TARGET, *options, given="".join(regions))
    return [int(cycles) / ITERATIONS for cycles in re.findall(r"Total Cycles: +(\d+)", report)]


def cycles_by_rules(listings: list[list[str]], name: str) -> list[float]:
    lines = sorted({line for listing in listings for line in listing})
    options = ("-mcpu=cortex-a55", "-iterations=1", "-resource-pressure=0")
    report = output_of("llvm-mca-22", *LLVM_TARGET, *options, given="\n".join([*lines, ""]))
    timings = re.findall(r"^ \d+ +(\d+) +(\d+\.\d+) ", report, re.MULTILINE)
    decoded = {
        line: in_order.decode(line, int(latency), float(throughput), name)
        for line, (latency, throughput) in zip(lines, timings, strict=True)
    }
    return [in_order.cycles_per_pass([decoded[line] for line in listing], name) for listing in listings]


def model_cycles(blocks: list[Block], column: str) -> None:
    blocks.sort(key=lambda block: block.count * len(block.words), reverse=True)
    wanted = MODELLED_SHARE * sum(block.count * len(block.words) for block in blocks)
    modelled = []
    for block in blocks:
        block.cycles = len(block.words)
        if wanted > 0:
            modelled.append(block)
            wanted -= block.count * len(block.words)
    lines = iter(disassemble([word for block in modelled for word in block.words]))
    listings = [[next(lines) for _ in block.words] for block in modelled]
    name = column.removesuffix(BY_RULES)
    results = cycles_by_llvm(listings, CORES[name]) if name == column else cycles_by_rules(listings, name)
    for block, cycles in zip(modelled, results, strict=True):
        block.cycles = cycles


def total_cycles(blocks: list[Block]) -> float:
    return sum(block.count * block.cycles for block in blocks)


def print_profile(blocks: list[Block], listed: int) -> None:
    total = total_cycles(blocks)
    by_function: Counter[str] = Counter()
    for block in blocks:
        by_function[block.function or "(a shared library)"] += round(block.count * block.cycles)
    for function, cycles in by_function.most_common(12):
        name = re.sub(r"edgewise::cpu_acc::|\(anonymous namespace\)::", "", output_of("c++filt", "-p", given=function))
        print(f"{cycles / total:10.1%}  {name}")
    for block in sorted(blocks, key=lambda block: -block.count * block.cycles)[:listed]:
        print(f"\n{block.count * block.cycles / total:.1%}: {block.count} passes of {block.cycles:.1f} cycles")
        print(*disassemble(block.words), sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", type=Path, nargs="+")
    parser.add_argument("--cores", type=lambda text: text.split(","), default=COLUMNS, metavar=",".join(COLUMNS))
    parser.add_argument("--fp16", action="store_true", help="allow Edgewise, but not LiteRT, float16 arithmetic")
    parser.add_argument("--profile", choices=("edgewise", "litert"), help="list that engine's costliest functions")
    parser.add_argument("--blocks", type=int, default=0, metavar="N", help="and then its N costliest blocks")
    for folder in ("--build", "--system", "--litert"):
        parser.add_argument(folder, type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    if unknown := set(arguments.cores) - set(COLUMNS):
        parser.error(f"there is no core {min(unknown)}")

    names = {column.removesuffix(BY_RULES) for column in arguments.cores}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        jobs = {
            (name, engine, model): pool.submit(blocks_of, arguments, name, engine, model)
            for model in arguments.models
            for name in names
            for engine in ("edgewise", "litert")
        }

    def estimate(column: str, engine: str, model: Path) -> list[Block]:
        blocks = jobs[column.removesuffix(BY_RULES), engine, model].result()
        model_cycles(blocks, column)
        return blocks

    leads: dict[str, list[float]] = {name: [] for name in arguments.cores}
    print("| Millions of cycles, Edgewise / LiteRT |", " | ".join(leads), "|\n|---|" + "--:|" * len(leads))
    for model in arguments.models:
        cells = []
        for name, earlier in leads.items():
            ours, theirs = (total_cycles(estimate(name, engine, model)) for engine in ("edgewise", "litert"))
            earlier.append(theirs / ours)
            cells.append(f"{ours / 1e6:.1f} / {theirs / 1e6:.1f} ({theirs / ours:.2f}x)")
        print(f"| {model.name} |", " | ".join(cells), "|")
    print("| geometric mean |", " | ".join(f"{statistics.geometric_mean(each):.2f}x" for each in leads.values()), "|")
    for model, column in itertools.product(arguments.models, arguments.cores if arguments.profile else ()):
        print(f"\n{model.name} on the {column}")
        print_profile(estimate(column, arguments.profile, model), arguments.blocks)


if __name__ == "__main__":
    main()
