"""Ending a run early, and the limits."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import edgewise
import models
import numpy as np
import pytest
from commands import DIGITS
from commands import edgewise as command
from edgewise import ort

COUNTER = models.counting_onnx().SerializeToString()
ENDLESS = np.array(2**62)


def test_ctrl_c_ends_a_run():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs start with it ignored.
    session = edgewise.Session(COUNTER, timeout_seconds=60)
    with pytest.raises(KeyboardInterrupt):
        threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
        session.run(ENDLESS)
    assert session.run(3) == [3]


def test_another_thread_cancels():
    session = edgewise.Session(COUNTER, timeout_seconds=60)
    with ThreadPoolExecutor() as pool:
        running = pool.submit(session.run, ENDLESS)
        while not wait([running], 0.01).done:
            session.cancel()
    assert running.exception().kind == "cancelled" and "was cancelled" in str(running.exception())


def test_terminate_ends_a_run_as_in_onnx_runtime():
    options = ort.RunOptions()
    with pytest.raises(Exception, match="terminate"):
        threading.Timer(0.2, setattr, (options, "terminate", True)).start()
        ort.InferenceSession(COUNTER).run(None, {"trips": ENDLESS}, options)


def test_the_command_has_a_timeout(tmp_path):
    (tmp_path / "loop.onnx").write_bytes(COUNTER)
    assert "timeout of 0.05 s" in command("run", tmp_path / "loop.onnx", "1e15", "--timeout", "0.05", status=1).stderr


def test_limits_can_be_changed():
    usual = edgewise.limit("nodes")
    edgewise.set_limit("nodes", 1)
    try:
        with pytest.raises(edgewise.Error, match="the limit is 1,"):
            edgewise.Session(DIGITS)
    finally:
        edgewise.set_limit("nodes", usual)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("arena_bytes=1K", "the limit is 1024,"),
        (" nodes = 1k, image_pixels=100", "image_pixels=N"),
        ("nodes=lots", "EDGEWISE_LIMITS: 'lots' is not an amount"),
    ],
)
def test_limits_come_from_the_environment(setting, message):
    assert message in command("run", DIGITS, DIGITS.with_name("seven.png"), status=1, EDGEWISE_LIMITS=setting).stderr
