"""Bundles and the interpreter under the compilers and flags that a firmware project may build them with."""

import re
import subprocess
from pathlib import Path

import pytest
from firmware import ROOT, SHARED, WARNINGS, edgewise, models

HERE = Path(__file__).parent
# For each target: its compiler's flags, QEMU's board, and the linker's flags for that.
CORES = {
    "cortex-m7": (["-mcpu=cortex-m7", "-mthumb", "-mfloat-abi=hard"], "mps2-an500", []),
    "cortex-m55": (
        ["-mcpu=cortex-m55", "-mthumb", "-mfloat-abi=hard"],
        "mps3-an547",
        ["-Wl,--defsym=ew_ram_origin=0x21000000,--defsym=ew_counter=0x49302018"],
    ),
    "generic": (["-mcpu=cortex-m3", "-mthumb"], "mps2-an385", []),
}
GCC = "arm-none-eabi-gcc"


def clang() -> list[str]:
    """With the C library's headers from GCC's installation."""
    listing = subprocess.check_output([GCC, "-M", "-xc", "-"], input="#include <string.h>", text=True)
    headers = next(Path(word).parent for word in listing.split() if word.endswith("/string.h"))
    return ["clang", "--target=arm-none-eabi", "-fshort-enums", "-isystem", str(headers)]


def integers() -> bytes:
    """Reaches each loop of assembly, and quantises enough floats to show a division that rounds otherwise."""
    net = models.Net("int8", 1)
    x = net.conv(net.input(1, 6, 7, 3, zero_point=-7), 12, same=True)
    x = net.conv(net.conv(x, 24, (1, 1)), 24, depthwise=True, same=True)
    net.pool(net.binary("ADD", x, net.conv(x, 24, (1, 1))), "MAX_POOL_2D", (2, 2), (1, 1))
    net.conv(net.input(1, 3, 3, 8, zero_point=0), 8, (1, 1))
    net.softmax(net.dense(net.input(1, 40, zero_point=30), 12))
    net.add("TANH", [net.dense(net.input(1, 17, zero_point=0), 9)], [1, 9], scale=1 / 128, zero_point=0)
    net.add("QUANTIZE", [net.input(8000, dtype="float32")], [8000], dtype="int16", scale=3.1e-5)
    net.dtype = "int16"
    net.dense(net.input(1, 20), 8)
    return bytes(net.bytes())


def reals() -> bytes:
    net = models.Net("float32", 1)
    x = net.conv(net.conv(net.input(1, 5, 6, 5), 8, same=True), 8, depthwise=True, same=True)
    for op in ("MAX_POOL_2D", "AVERAGE_POOL_2D"):
        net.pool(net.binary("MUL", x, net.constant(8)), op, (2, 2), (1, 1))
    net.softmax(net.add("LOGISTIC", [net.dense(net.input(2, 9), 7)], [2, 7]))
    return bytes(net.bytes())


def write_models(target: str) -> list[str]:
    """Writes what both_ways.c includes, and returns the macros that it needs."""
    macros, operators = [], set()
    for make in (integers, reals):
        name, content = make.__name__, make()
        Path(f"{name}.tflite").write_bytes(content)
        Path(f"{name}.txt").write_text(",".join(map(str, content)))
        edgewise("compile", f"{name}.tflite", "--target", target, "-o", ".")
        offsets = re.findall(r"#define \w+PUT\d+_OFFSET (\d+)", Path(f"{name}.h").read_text())
        macros.append(f"-D{name.upper()}_PORTS={','.join(offsets)}")
        needs = edgewise("inspect", f"{name}.tflite", "--target", target)["microcontroller"]["interpreted"]
        operators.update(needs["operators"])
    return [*macros, "-DOPERATORS=" + ",".join(f"&{name}" for name in sorted(operators))]


@pytest.mark.parametrize("target", ["cortex-m7", "cortex-m55"])
@pytest.mark.parametrize(
    "way",
    [
        "gcc -O0 -fstack-protector-all -finstrument-functions",
        "gcc -Os -ffast-math -fstack-protector-all",
        "gcc -O2 -flto -ffast-math",
        "clang -O0 -fstack-protector-all -finstrument-functions",
        "clang -O2 -ffast-math",
    ],
)
def test_both_ways_give_no_warning_and_the_hosts_answers(way: str, target: str) -> None:
    (compiler, *flags), (cpu, machine, places) = way.split(), CORES[target]
    macros = write_models(target)
    sources = [*Path().glob("*.c"), *ROOT.glob("micro/interpreter/*.c"), HERE / "both_ways.c"]
    common = [*cpu, f"-I{ROOT}", "-I.", "-ffunction-sections", "-fdata-sections"]
    command = clang() if compiler == "clang" else [GCC]
    subprocess.run([*command, *common, *WARNINGS, *flags, *macros, "-c", *sources], check=True)
    subprocess.run([GCC, *common, "-c", ROOT / "micro/board/board.c", HERE / "hooks.c"], check=True)
    link = ["-nostartfiles", "-Wl,--gc-sections", *places, "-T", str(ROOT / "micro/board/mps.ld"), "-lm", "-o", "app"]
    subprocess.run([GCC, *cpu, *WARNINGS, *flags, *Path().glob("*.o"), *link], check=True)
    quiet = ["-nic", "none", "-display", "none", "-monitor", "none", "-serial", "none"]
    subprocess.run(["qemu-system-arm", "-M", machine, *quiet, "-semihosting", "-kernel", "app"], check=True, timeout=60)


@pytest.mark.parametrize("target", CORES)
@pytest.mark.parametrize("name", ["mlperf_kws_int8", "tflm_micro_speech_int8"])
def test_keyword_bundles_give_no_warning(name: str, target: str) -> None:
    edgewise("compile", SHARED / f"models/tflite/{name}.tflite", "--target", target, "--name", "kws", "-o", ".")
    subprocess.run([GCC, *CORES[target][0], *WARNINGS, "-O2", "-c", "kws.c", "kws_self_test.c"], check=True)


@pytest.mark.parametrize("target", ["cortex-m7", "cortex-m55"])
@pytest.mark.parametrize("way", ["gcc -Os", "clang -O2"])
def test_a_bundle_of_many_operators_gives_no_warning(way: str, target: str) -> None:
    Path("net.tflite").write_bytes(models.small_operators("int8", 0))
    edgewise("compile", "net.tflite", "--target", target, "-o", ".")
    compiler, level = way.split()
    command = clang() if compiler == "clang" else [GCC]
    subprocess.run([*command, *CORES[target][0], *WARNINGS, level, "-c", "net.c"], check=True)
