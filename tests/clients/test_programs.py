"""One program for each way in: the Python modules, TFLite's library and ONNX Runtime's."""

import pytest
from running import difference, run_program


# The wake word's probability is an 8-bit output, and XNNPACK rounds otherwise than TFLite's reference kernels do.
@pytest.mark.parametrize(("name", "tolerance"), [("magika", 1e-3), ("pymicro_wakeword", 2 / 255), ("sherpa_vad", 0)])
def test_a_program_gives_the_results_of_its_own_runtime(name, tolerance):
    ours, theirs = (run_program(name, on_edgewise=side)["result"] for side in (True, False))
    assert theirs and difference(ours, theirs) <= tolerance
