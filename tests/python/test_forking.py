"""A child that cannot use its parent's session is told so, and does not hang."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import edgewise
import models
import numpy as np
import pytest
from commands import DIGITS
from edgewise import ort
from npu_models import COMPILED_INPUT, VENDOR, compiled

COUNTER = models.counting_onnx().SerializeToString()
pytestmark = pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")


def in_child(action):
    """The text of its result or its error. Blank if it hangs."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            signal.signal(signal.SIGALRM, signal.SIG_DFL)
            signal.alarm(60)
            os.write(writer, str(action()).encode())
        except Exception as error:
            os.write(writer, str(error).encode())
        finally:
            os._exit(0)
    os.close(writer)
    os.waitpid(child, 0)
    with open(reader) as pipe:
        return pipe.read()


@pytest.mark.parametrize("door", ["edgewise", "ort"])
def test_a_child_forked_during_a_run_gets_an_error(door):
    own, stand_in, options = edgewise.Session(COUNTER), ort.InferenceSession(COUNTER), ort.RunOptions()

    def count(trips):
        feed = {"trips": np.array(trips)}
        return (own.run(feed) if door == "edgewise" else stand_in.run(None, feed, options))[0].item()

    with ThreadPoolExecutor() as pool:
        running = pool.submit(count, 2**62)
        while (outcome := in_child(lambda: count(3))) == "3.0":  # The run has not begun yet.
            pass
        fresh = in_child(lambda: edgewise.Session(COUNTER).run(3)[0].item())
        options.terminate = True
        while not wait([running], 0.01).done:
            own.cancel()
    assert "another thread was using this session when the process forked" in outcome
    assert fresh == "3.0"
    options.terminate = False
    assert in_child(lambda: count(3)) == "3.0"


def test_a_child_cannot_use_its_parents_accelerator():
    session = edgewise.Session(compiled(), npu_delegate=VENDOR)
    assert "a session on Npu cannot run in a forked child" in in_child(lambda: session.run(COMPILED_INPUT))


def test_the_cpu_takes_over_from_a_gpu_that_the_parent_opened():
    # In a process of its own, since a driver may change how signals are handled.
    script = """
import edgewise, os, sys
print(edgewise.Session(sys.argv[1], backends="GpuAcc").backends[0], flush=True)
if os.fork() == 0:
    print(edgewise.Session(sys.argv[1], backends="GpuAcc").backends[0], flush=True)
    os._exit(0)
os.wait()
"""
    result = subprocess.run([sys.executable, "-c", script, DIGITS], capture_output=True, text=True, check=True)
    assert result.stdout.split() == ["GpuAcc", "CpuAcc"] and "before the process forked" in result.stderr
