"""libtensorflowlite_c.so, against the real one that pymicro-wakeword carries. Both get the same calls."""

import ctypes
from ctypes import POINTER, c_char_p, c_float, c_int, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pymicro_wakeword
import pytest
from commands import DIGITS
from edgewise import compat
from models import running_sum_tflite, two_signatures_tflite

REAL = next(Path(pymicro_wakeword.__file__).with_name("lib").rglob("*tensorflowlite_c*"))
ERROR = 1


class Quantization(ctypes.Structure):
    _fields_ = (("scale", c_float), ("zero_point", c_int))


class XnnpackOptions(ctypes.Structure):
    _fields_ = (("threads", c_int), ("rest", c_int * 31))


class Handle(c_void_p):
    """As a subclass, it stays a pointer when it is returned."""


class Library:
    def __init__(self, path):
        self._library = ctypes.CDLL(str(path))

    def __getattr__(self, name):
        function = getattr(self._library, f"TfLite{name}")
        if name.endswith(("Name", "Key")):
            function.restype = c_char_p
        elif name.endswith(
            (
                "Create",
                "FromFile",
                "Reporter",
                "GetInputTensor",
                "GetOutputTensor",
                "GetTensor",
                "Runner",
                "Data",
                "Copy",
            )
        ):
            function.restype = Handle
        special = {"TensorQuantizationParams": Quantization, "XNNPackDelegateOptionsDefault": XnnpackOptions}
        function.restype = special.get(name, function.restype)
        return function

    def interpreter_of(self, content, options=None):
        self.content = content
        return self.InterpreterCreate(self.ModelCreate(content, c_size_t(len(content))), options)

    def shape(self, tensor):
        return [self.TensorDim(tensor, axis) for axis in range(self.TensorNumDims(tensor))]

    def write(self, tensor, values):
        return self.TensorCopyFromBuffer(tensor, values.tobytes(), c_size_t(values.nbytes))

    def read(self, tensor, dtype=np.float32):
        buffer = ctypes.create_string_buffer(self.TensorByteSize(tensor))
        assert self.TensorCopyToBuffer(tensor, buffer, c_size_t(len(buffer))) == 0
        return np.frombuffer(buffer, dtype).reshape(self.shape(tensor)).tolist()


@pytest.fixture(params=["real", "edgewise"])
def lite(request):
    return Library(REAL if request.param == "real" else compat.library("tensorflowlite_c"))


def test_resizing_and_kept_addresses(lite):
    interpreter = lite.interpreter_of(two_signatures_tflite())
    assert (lite.InterpreterGetInputTensorCount(interpreter), lite.InterpreterGetOutputTensorCount(interpreter)) == (
        2,
        1,
    )
    assert lite.InterpreterResizeInputTensor(interpreter, 0, (c_int * 2)(2, 2), 2) == 0
    assert lite.InterpreterAllocateTensors(interpreter) == 0
    x, b = (lite.InterpreterGetInputTensor(interpreter, index) for index in (0, 1))
    y = lite.InterpreterGetOutputTensor(interpreter, 0)
    assert (lite.TensorName(y), lite.shape(y), lite.TypeGetName(lite.TensorType(y))) == (b"y", [2, 2], b"FLOAT32")
    assert lite.InterpreterGetTensor(interpreter, lite.InterpreterGetOutputTensorIndex(interpreter, 0)).value == y.value
    assert lite.write(b, np.float32([10, 20, 30])) == ERROR
    assert lite.write(b, np.float32([10, 20])) == 0
    rows, results = (ctypes.cast(lite.TensorData(tensor), POINTER(c_float * 4)).contents for tensor in (x, y))
    for values, expected in [([1, 2, 3, 4], [12, 26, 16, 32]), ([0, 0, 1, 1], [10, 20, 12, 23])]:
        rows[:] = values
        assert lite.InterpreterInvoke(interpreter) == 0
        assert list(results) == expected
    lite.InterpreterDelete(interpreter)


def test_signatures(lite):
    interpreter = lite.interpreter_of(two_signatures_tflite())
    count = lite.InterpreterGetSignatureCount(interpreter)
    assert [lite.InterpreterGetSignatureKey(interpreter, i) for i in range(count)] == [b"affine", b"square"]
    assert not lite.InterpreterGetSignatureRunner(interpreter, b"absent")
    affine = lite.InterpreterGetSignatureRunner(interpreter, b"affine")
    assert [lite.SignatureRunnerGetInputName(affine, i) for i in range(2)] == [b"offset", b"values"]
    square = lite.InterpreterGetSignatureRunner(interpreter, b"square")
    assert lite.SignatureRunnerResizeInputTensor(square, b"self", (c_int * 1)(3), 1) == 0
    assert lite.SignatureRunnerAllocateTensors(square) == 0
    assert not lite.SignatureRunnerGetInputTensor(square, b"absent")
    lite.write(lite.SignatureRunnerGetInputTensor(square, b"self"), np.int32([1, 2, 3]))
    assert lite.SignatureRunnerInvoke(square) == 0
    assert lite.read(lite.SignatureRunnerGetOutputTensor(square, b"squared"), np.int32) == [1, 4, 9]
    lite.SignatureRunnerDelete(square)


def test_state(lite):
    interpreter = lite.interpreter_of(running_sum_tflite())
    lite.InterpreterAllocateTensors(interpreter)

    def step():
        lite.write(lite.InterpreterGetInputTensor(interpreter, 0), np.float32([2]))
        lite.InterpreterInvoke(interpreter)
        return lite.read(lite.InterpreterGetOutputTensor(interpreter, 0))[0][0]

    assert [step(), step(), lite.InterpreterResetVariableTensors(interpreter), step()] == [2, 4, 0, 2]


def test_xnnpack_and_quantisation(lite):
    settings = lite.XNNPackDelegateOptionsDefault()
    settings.threads = 2
    delegate, options = lite.XNNPackDelegateCreate(ctypes.byref(settings)), lite.InterpreterOptionsCreate()
    lite.InterpreterOptionsAddDelegate(options, delegate)
    interpreter = lite.interpreter_of(DIGITS.read_bytes(), lite.InterpreterOptionsCopy(options))
    lite.InterpreterOptionsDelete(options)
    assert lite.InterpreterAllocateTensors(interpreter) == lite.InterpreterInvoke(interpreter) == 0
    output = lite.InterpreterGetOutputTensor(interpreter, 0)
    quantization = lite.TensorQuantizationParams(output)
    assert (quantization.scale, quantization.zero_point, lite.TypeGetName(lite.TensorType(output))) == (
        1 / 256,
        -128,
        b"INT8",
    )
    lite.InterpreterDelete(interpreter)
    lite.XNNPackDelegateDelete(delegate)


def test_a_bad_model_gives_null_and_a_message(lite):
    messages = []

    @ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_void_p)
    def report(user_data, template, arguments):
        text = ctypes.create_string_buffer(500)
        ctypes.CDLL(None).vsnprintf(text, c_size_t(500), template, c_void_p(arguments))
        messages.append(text.value.decode())

    assert not lite.ModelCreateFromFileWithErrorReporter(b"absent.tflite", report, None)
    assert "absent.tflite" in messages[0]
    assert not lite.ModelCreate(b"no model at all", c_size_t(15))


def test_another_delegate_is_refused_by_name(capfd):
    lite = Library(compat.library("tensorflowlite_c"))
    options, foreign = lite.InterpreterOptionsCreate(), ctypes.create_string_buffer(64)
    lite.InterpreterOptionsAddDelegate(options, foreign)
    assert not lite.interpreter_of(running_sum_tflite(), options)
    assert "EDGEWISE_NPU_DELEGATE" in capfd.readouterr().err
