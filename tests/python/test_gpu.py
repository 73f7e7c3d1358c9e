"""GpuAcc as users meet it: decoding, `auto`, and finding drivers."""

import pytest
from commands import DIGITS, EXECUTABLE, edgewise, edgewise_json
from decoders import FORMS, decoder


@pytest.mark.parametrize("form", FORMS)
def test_decoding_builds_no_program_after_the_second_step(form, tmp_path):
    (tmp_path / "model.onnx").write_bytes(decoder(form))

    def programs_after(steps):
        flags = ["--backends=GpuAcc,CpuAcc", "--prompt=5", f"--decode={steps}"]
        result = edgewise_json("bench", tmp_path / "model.onnx", *flags, EDGEWISE_CACHE_DIR=str(tmp_path))
        on_gpu = sum(row["multiply_adds"] for row in result["coverage"] if row["backend"] == "GpuAcc")
        assert on_gpu == result["multiply_adds"]
        return set((tmp_path / "opencl").iterdir())

    assert programs_after(2) == programs_after(200)


def test_auto_answers_at_once_and_leaves_kernels_for_the_next_start(tmp_path):
    flags = ["run", DIGITS, DIGITS.with_name("seven.png"), "--exact"]
    assert edgewise(*flags, "--backends=auto", EDGEWISE_CACHE_DIR=str(tmp_path)).stdout == edgewise(*flags).stdout
    assert (tmp_path / "opencl").exists() and not (tmp_path / "placement").exists()
    edgewise(*flags, "--backends=auto", EDGEWISE_CACHE_DIR=str(tmp_path))
    assert (tmp_path / "placement").exists()


def test_androids_ways_to_a_driver():
    """The stand-in hands out functions as the Pixel's library does, and only its own loader finds it by this name."""
    result = edgewise_json(
        "devices", "--opencl-library=libOpenCL-hidden.so", LD_LIBRARY_PATH=str(EXECUTABLE.with_name("android"))
    )
    (gpu,) = (row for row in result["backends"] if row["name"] == "GpuAcc")
    assert gpu["devices"][0].startswith("0: ")
