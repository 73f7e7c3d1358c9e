"""The cycles of a basic block on the Cortex-A53 and A55, by the rules for which instructions issue together.

llvm-mca's models of these cores lack those rules. They let a 128-bit load issue beside vector arithmetic, and stall the
sequences that avoid one, so they make hand-scheduled loops two or three times slower than they are. The rules are from
ncnn's docs/developer-guide/arm-a53-a55-dual-issue.md. Latencies are LLVM's for the A55.
"""

import math
import re
from dataclasses import dataclass
from enum import Enum, auto

ACCUMULATING = re.compile(r"[fsu]?ml[as]l?2?$|[su]dot|[su]adalp")
MERGING = re.compile(r".*(xtu?n|shru?n|cvtn)2$|tbx|bsl|bi[tf]|s[lr]i|[su]r?sra|movk|bf")
"""These keep some of their destination, as does anything that writes one lane."""
WRITING_NOTHING = re.compile(r"st|b$|b\.|br|[ct]bn?z|ret|f?c?cm[pn]|tst|prf|nop")


class Unit(Enum):
    SCALAR = auto()
    SCALAR_MEMORY = auto()
    VECTOR_MEMORY = auto()
    WIDE_VECTOR_LOAD = auto()
    VECTOR = auto()
    HALF_VECTOR = auto()
    INSERT = auto()


def pairs(*units: tuple[Unit, Unit]) -> set[frozenset[Unit]]:
    return {frozenset(pair) for pair in units} | {frozenset((Unit.SCALAR, unit)) for unit in Unit}


A53_PAIRS = pairs(
    *((Unit.SCALAR_MEMORY, unit) for unit in (Unit.VECTOR, Unit.HALF_VECTOR, Unit.INSERT)),
    *((Unit.INSERT, unit) for unit in (Unit.VECTOR_MEMORY, Unit.HALF_VECTOR, Unit.INSERT)),
    (Unit.HALF_VECTOR, Unit.HALF_VECTOR),
)
A55_PAIRS = A53_PAIRS | pairs(
    (Unit.VECTOR, Unit.INSERT), (Unit.VECTOR, Unit.VECTOR_MEMORY), (Unit.HALF_VECTOR, Unit.VECTOR_MEMORY)
)
PAIRS = {"A53": A53_PAIRS, "A55": A55_PAIRS}


@dataclass
class Instruction:
    unit: Unit
    cycles: int
    """For which it holds up the next."""
    latency: int
    reads: list[str]
    writes: list[str]
    accumulator_latency: int | None
    """If it adds to its destination: how soon after another such it may."""


def registers(operands: str) -> list[str]:
    return [("x" if kind in "xw" else "v") + number for kind, number in re.findall(r"\b([xwvqdshb])(\d+)\b", operands)]


def bytes_moved(operands: str) -> int:
    sizes = {"q": 16, "16b": 16, "8h": 16, "4s": 16, "2d": 16}
    return sum(sizes.get(kind or shape, 8) for kind, shape in re.findall(r"\b([qdshb])\d+|\bv\d+\.(\w+)", operands))


def decode(line: str, latency: int, throughput: float, core: str) -> Instruction:
    name, _, operands = line.split("//")[0].strip().partition("\t")
    named = registers(operands)
    if name.startswith(("ld", "st", "prf")):
        data, _, address = operands.partition(", [")
        size = bytes_moved(data) if name[:3] != "prf" else 0
        size = 8 if re.fullmatch(r"ld\dr", name) else size
        unit = Unit.VECTOR_MEMORY if size else Unit.SCALAR_MEMORY
        if name.startswith("ld"):
            cycles = max(size // 8, 1)
            unit = Unit.WIDE_VECTOR_LOAD if cycles > 1 else unit
            return Instruction(unit, cycles, 2 + cycles, registers(address), registers(data), None)
        # A store reads its data late, so only the address holds it up.
        return Instruction(unit, max(size // 16, 1), 1, registers(address), [], None)
    writes = [] if WRITING_NOTHING.match(name) else named[:1]
    if not any(register.startswith("v") for register in named):
        return Instruction(
            Unit.SCALAR, 1, latency if re.search("mul|madd|div", name) else 1, named[len(writes) :], writes, None
        )
    if re.match(r"v\d+\.d\[\d\], x", operands):
        return Instruction(Unit.INSERT, 1, 2, named, writes, None)
    is_wide = re.search(r"\.(16b|8h|4s|2d)", operands) is not None
    merges = MERGING.match(name) or re.match(r"v\d+\.\w\[", operands)
    accumulator_latency = None
    if ACCUMULATING.match(name):
        accumulator_latency = 4 if name.startswith("f") else 1
        latency = 8 if name.startswith("f") and core == "A53" else latency
    unit = Unit.VECTOR if is_wide else Unit.HALF_VECTOR
    return Instruction(
        unit, math.ceil(throughput), latency, named if merges else named[len(writes) :], writes, accumulator_latency
    )


def cycles_per_pass(block: list[Instruction], core: str, passes: int = 8) -> float:
    ready: dict[str, int] = {}
    ready_to_accumulate: dict[str, int] = {}
    next_cycle = 0
    unpaired: Instruction | None = None
    for instruction in block * passes:
        waits = [ready.get(register, 0) for register in instruction.reads]
        if instruction.accumulator_latency is not None:
            waits.append(ready_to_accumulate.get(instruction.writes[0], 0))
        earliest = max(waits, default=0)
        joins = (
            unpaired is not None
            and earliest < next_cycle
            and frozenset((unpaired.unit, instruction.unit)) in PAIRS[core]
        )
        start = next_cycle - 1 if joins else max(next_cycle, earliest)
        next_cycle = start + instruction.cycles
        unpaired = None if joins else instruction
        for register in instruction.writes:
            ready[register] = start + instruction.latency
            ready_to_accumulate[register] = start + (instruction.accumulator_latency or instruction.latency)
    return next_cycle / passes
