"""Forms that TFLite's kernels do not serve as they stand: the file is right in LiteRT, or there is none."""

from collections.abc import Iterator
from typing import Any

import edgewise
import numpy as np
import onnx.parser
import pytest
from conversion import KERNELS, relative_error, run_litert
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator
from test_operators import reference

Array = NDArray[Any]
Feed = dict[str, Array]
LOWEST, HIGHEST = np.iinfo("i8").min, np.iinfo("i8").max


def model(body: str, feed: Feed, **constants: Any) -> bytes:
    """From nodes in ONNX's text form. The output is y."""
    result = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 20]> g () => () {{ {body} }}')
    for name, values in feed.items():
        element = helper.np_dtype_to_tensor_dtype(values.dtype)
        result.graph.input.append(helper.make_tensor_value_info(name, element, values.shape))
    result.graph.output.add(name="y")
    result.graph.initializer.extend(numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items())
    return bytes(result.SerializeToString())


def results(file: bytes, feed: Feed) -> Iterator[Array]:
    return (run_litert(file, feed.values(), kernels)[0] for kernels in KERNELS)


def normal(*shape: int) -> Array:
    return np.random.default_rng(shape).standard_normal(shape).astype("f4")


@pytest.mark.parametrize(
    "body",
    [
        "y = LayerNormalization(x, gain)",
        "a = Tanh(x) b = Mul(a, x) c = Reshape(b, rows) d = Softmax(c) e = Shape(x) f = Reshape(d, e) y = Sub(f, b)",
        "a = Tanh(x) b = Softmax(a) c = Reshape(b, rows) d = Div(gain, c) e = Shape(x) f = Reshape(d, e) y = Max(f, b)",
    ],
)
@pytest.mark.parametrize("shape", [(2, 4, 4, 6, 8), (2, 3, 8)])
def test_a_tensor_outlives_work_in_place_on_its_view(body: str, shape: tuple[int, ...]) -> None:
    feed = {"x": normal(*shape)}
    source = model(body, feed, gain=normal(8), rows=[-1, 8])
    for got in results(edgewise.convert(source), feed):
        np.testing.assert_allclose(got, reference(source, feed)[0], rtol=1e-4, atol=1e-5)


def test_padding_of_a_tensor_that_is_cropped_away() -> None:
    feed = {"x": normal(1, 3)}
    source = model("a = Pad(x, pads, value) y = Add(a, x)", feed, pads=[-1, 0, 2, 0], value=np.float32(1.5))
    for got in results(edgewise.convert(source), feed):
        np.testing.assert_array_equal(got, np.repeat(feed["x"], 2, 0) + np.float32(1.5))


def steps_over(low: float, high: float) -> tuple[np.float32, np.int8]:
    scale = (high - low) / 255
    return np.float32(scale), np.int8(round(-low / scale) - 128)


QUANTISED = {
    "Softmax": "r = Softmax(a)",
    "LogSoftmax": "r = LogSoftmax(a)",
    "Sigmoid": "r = Sigmoid(a)",
    "Tanh": "r = Tanh(a)",
    "Silu": "g = Sigmoid(a) r = Mul(a, g)",
    "HardSwish": "r = HardSwish(a)",
    "HardSigmoid": "r = HardSigmoid(a)",
    "Relu": "r = Relu(a)",
    "LeakyRelu": "r = LeakyRelu(a)",
    "Elu": "r = Elu(a)",
    "Gelu": "r = Gelu(a)",
    "Exp": "r = Exp(a)",
    "Abs": "r = Abs(a)",
    "Neg": "r = Neg(a)",
    "Identity": "r = Identity(a)",
    "Square": "r = Mul(a, a)",
    "Rsqrt": "p = Abs(a) u = QuantizeLinear(p, s, z) v = DequantizeLinear(u, s, z) w = Sqrt(v) r = Reciprocal(w)",
    "Log": "p = Abs(a) u = QuantizeLinear(p, s, z) v = DequantizeLinear(u, s, z) r = Log(v)",
    "Add": "r = Add(a, b)",
    "Sub": "r = Sub(a, b)",
    "Mul": "r = Mul(a, b)",
    "Max": "r = Max(a, b)",
    "PRelu": "r = PRelu(a, b)",
    "SquaredDifference": "d = Sub(a, b) r = Mul(d, d)",
    "Mean": "r = ReduceMean(a, last)",
    "ImageMean": "r = GlobalAveragePool(a)",
    "Sum": "r = ReduceSum(a, last)",
    "ReduceMax": "r = ReduceMax(a, last)",
    "AveragePool": "r = AveragePool<kernel_shape = [2, 3]>(a)",
    "MaxPool": "r = MaxPool<kernel_shape = [2, 3]>(a)",
    "Resize": 'r = Resize<mode = "linear">(a, , twice)',
    "ResizeByThree": 'r = Resize<mode = "linear">(a, , thrice)',
    "MatMul": "t = Transpose<perm = [0, 1, 3, 2]>(b) r = MatMul(a, t)",
    "Dense": "w = DequantizeLinear(matrix, ws) r = MatMul(a, w)",
    "Conv": "w = DequantizeLinear(filters, ws) r = Conv(a, w, bias)",
    "Depthwise": "w = DequantizeLinear(taps, ws) r = Conv<group = 3>(a, w, bias)",
    "ConvTranspose": "w = DequantizeLinear(filters, ws) r = ConvTranspose(a, w, bias)",
    "AsymmetricConv": "w = DequantizeLinear(filters, ws, wz) r = Conv(a, w, bias)",
    "AsymmetricDepthwise": "w = DequantizeLinear(taps, ws, wz) r = Conv<group = 3>(a, w, bias)",
    "AsymmetricConvTranspose": "w = DequantizeLinear(filters, ws, wz) r = ConvTranspose(a, w, bias)",
    "AsymmetricDense": "w = DequantizeLinear(matrix, ws, wz) r = MatMul(a, w)",
}


@pytest.mark.parametrize("zoom", [1, 8, 3000, 0.01], ids="zoom{}".format)
@pytest.mark.parametrize(("low", "high"), [(-3, 3), (-0.02, 0.03), (-40, 0.5)])
@pytest.mark.parametrize("op", QUANTISED)
def test_a_qdq_node_is_within_a_step_at_any_scale(op: str, low: float, high: float, zoom: float) -> None:
    """The output's range is that of its values, or `zoom` times narrower."""
    if op == "ResizeByThree" and zoom > 100:
        pytest.skip("float32 does not hold the positions so finely")
    random = np.random.default_rng(0)
    feed = {name: random.integers(-128, 128, (1, 3, 4, 300), np.int8) for name in ("x", "x2")}
    constants = dict(zip("sz", steps_over(low, high), strict=True)) | {
        "last": [-1],
        "twice": np.float32([1, 1, 2, 2]),
        "thrice": np.float32([1, 1, 1, 3]),
        "matrix": random.integers(-127, 128, (300, 5), np.int8),
        "filters": random.integers(-127, 128, (3, 3, 2, 2), np.int8),
        "taps": random.integers(-127, 128, (3, 1, 2, 2), np.int8),
        "bias": np.float32([0.01, -0.003, 0]),
        "ws": np.float32(0.004),
        "wz": np.int8(-20),
    }
    body = f"a = DequantizeLinear(x, s, z) b = DequantizeLinear(x2, s, z) {QUANTISED[op]}"
    unrounded = model(f"{body} y = Identity(r)", feed, **constants)
    # ONNX Runtime's sigmoid is too rough for the finest steps.
    (real,) = ReferenceEvaluator(unrounded).run(None, feed) if op == "Silu" else reference(unrounded, feed)
    finite = real[np.isfinite(real)]
    scale, zero_point = steps_over(min(finite.min(), 0) / zoom, max(finite.max(), 1e-3) / zoom)
    source = model(f"{body} y = QuantizeLinear(r, ys, yz)", feed, ys=scale, yz=zero_point, **constants)
    wanted = np.clip(np.rint(real / scale) + zero_point, -128, 127)
    for got in results(edgewise.convert(source), feed):
        assert np.abs(got - wanted).max() <= 1


def test_the_usual_quantised_softmax_stays_in_integers() -> None:
    feed = {"x": np.zeros((1, 10), "i1")}
    body = "a = DequantizeLinear(x, s) r = Softmax(a) y = QuantizeLinear(r, ys, yz)"
    source = model(body, feed, s=np.float32(0.1), ys=np.float32(1 / 255), yz=np.int8(-128))
    assert b"DEQUANTIZE" not in edgewise.convert(source)


def wide_pairs() -> Feed:
    edges = [LOWEST, LOWEST + 1, -(2**53) - 1, -(2**31) - 1, -7, -2, -1, 0, 1, 2, 3, 2**31, 2**32 + 5, HIGHEST]
    random = np.random.default_rng(0)
    values = edges + list(random.integers(LOWEST, HIGHEST, 100) >> random.integers(0, 63, 100))
    a, b = (grid.ravel() for grid in np.meshgrid(np.int64(values), np.int64(values)))
    defined = (b != 0) & ((a != LOWEST) | (b != -1))
    return {"a": a[defined], "b": b[defined]}


def truncated(a: Array, b: Array) -> Array:
    return np.asarray((a - np.fmod(a, b)) // b)


@pytest.mark.parametrize(
    ("body", "right"),
    [
        ("y = Div(a, b)", truncated),
        ("y = Mod<fmod = 1>(a, b)", np.fmod),
        ("y = Mod(a, b)", np.mod),
        ("y = Abs(a)", lambda a, b: np.abs(a)),
        ("y = Sign(a)", lambda a, b: np.sign(a)),
        ("y = BitwiseNot(a)", lambda a, b: ~a),
        ("y = BitwiseXor(a, b)", np.bitwise_xor),
        ("y = Max(a, b)", np.maximum),
        ("y = Relu(a)", lambda a, b: np.maximum(a, 0)),
        ("y = Clip(a, least, most)", lambda a, b: np.clip(a, -(2**40) - 1, 2**60 + 1)),
        ("y = Less(a, b)", np.less),
        ("c = Mod(a, million) y = Pow(c, three)", lambda a, b: (a % 10**6) ** 3),
        ("y = ArgMax<keepdims = 0>(a)", lambda a, b: a.argmax()),
        ("y = ArgMin<keepdims = 0, select_last_index = 1>(a)", lambda a, b: a.size - 1 - a[::-1].argmin()),
        ("y, i = TopK<largest = 0>(a, count)", lambda a, b: np.sort(a)[:300]),
    ],
)
def test_int64_keeps_every_bit(body: str, right: Any) -> None:
    feed = wide_pairs()
    source = model(body, feed, million=10**6, three=3, count=[300], least=-(2**40) - 1, most=2**60 + 1)
    for got in results(edgewise.convert(source), feed):
        np.testing.assert_array_equal(got, right(*feed.values()))


@pytest.mark.parametrize(
    ("body", "dtype", "right"),
    [
        ("y = Max(a, b)", "u4", np.maximum),
        ("y = Div(a, b)", "u4", np.floor_divide),
        ("y = Greater(a, b)", "u4", np.greater),
        ('y = BitShift<direction = "RIGHT">(a, b)', "u4", np.right_shift),
        ("y, i = TopK<largest = 0>(a, count)", "u1", lambda a, b: np.sort(a)[:2]),
        ("y, i = TopK<largest = 0>(a, count)", "i4", lambda a, b: np.sort(a)[:2]),
    ],
)
def test_other_integers_keep_their_whole_range(body: str, dtype: str, right: Any) -> None:
    limits = np.iinfo(dtype)
    feed = {"a": np.array([limits.max, 5, limits.min, limits.max // 2 + 1], dtype), "b": np.array([1, 2, 3, 7], dtype)}
    for got in results(edgewise.convert(model(body, feed, count=[2])), feed):
        np.testing.assert_array_equal(got, right(*feed.values()))


@pytest.mark.parametrize(
    ("body", "dtype", "cause"),
    [("y = Pow(a, b)", "i8", "no POW on int64"), ("y = Sub(a, b)", "f8", "SUB does not take float64")],
)
def test_what_would_lose_bits_is_refused(body: str, dtype: str, cause: str) -> None:
    with pytest.raises(edgewise.Error, match=cause):
        edgewise.convert(model(body, {"a": np.ones(3, dtype), "b": np.ones(3, dtype)}))


@pytest.mark.parametrize(
    ("op", "x", "w"), [("MatMulInteger", (3, 3001), (3001, 4)), ("ConvInteger", (1, 301, 4, 4), (2, 301, 3, 3))]
)
def test_integer_sums_beyond_the_precision_of_floats(op: str, x: tuple[int, ...], w: tuple[int, ...]) -> None:
    random = np.random.default_rng(0)
    feed = {"x": random.integers(100, 256, x, np.uint8)}
    source = model(f"y = {op}(x, w, z)", feed, w=random.integers(150, 256, w, np.uint8), z=np.uint8(3))
    for got in results(edgewise.convert(source), feed):
        np.testing.assert_array_equal(got, reference(source, feed)[0])


def rows_of_many_sizes() -> Array:
    return normal(16, 64) * np.geomspace(0.1, 1, 16, dtype="f4")[:, None]


@pytest.mark.parametrize(
    ("body", "x"),
    [
        ("y = Softmax(x)", normal(4, 1000) / 2),
        ("y = LogSoftmax(x)", normal(4, 100) * 10),
        ("y = Tanh(x)", normal(4, 100) / 200),
        ('y = Resize<mode = "linear">(x, , thrice)', normal(1, 2, 2, 300)),
        ("y = LayerNormalization(x, gain)", rows_of_many_sizes()),
        ("a = ReduceSumSquare(x, last) y = Div(x, a)", rows_of_many_sizes()),
        ("a = ReduceSumSquare(x, last) y = Log(a)", rows_of_many_sizes()),
    ],
)
def test_quantize_leaves_in_float_what_int8_would_ruin(body: str, x: Array) -> None:
    source = model(body, {"x": x}, gain=np.ones(64, "f4"), last=[-1], thrice=np.float32([1, 1, 1, 3]))
    file = edgewise.quantize(source, x, input_type="float32")
    assert file.float_nodes
    port = edgewise.Model(bytes(file)).outputs[0]
    for got in results(file, {"x": x}):
        real = (got.astype("f4") - port.zero_points[0]) * port.scales[0]
        assert relative_error(real, reference(source, {"x": x})[0]) < 0.04


def test_quantize_clips_a_pool_to_limits_beyond_its_input() -> None:
    feed = {"x": np.abs(normal(1, 1, 4, 4))}
    body = "a = Concat<axis = 2>(x, x) b = MaxPool<kernel_shape = [2, 2]>(a) y = Clip(b, low, high)"
    source = model(body, feed, low=np.float32(-2), high=np.float32(-0.5))
    for got in results(edgewise.quantize(source, feed, input_type="float32", output_type="float32"), feed):
        np.testing.assert_allclose(got, -0.5, atol=0.002)


def test_quantize_keeps_an_even_normalisation_in_int8() -> None:
    x = normal(16, 64)
    assert not edgewise.quantize(model("y = LayerNormalization(x, gain)", {"x": x}, gain=normal(64)), x).float_nodes


def test_equal_values_normalise_to_zero() -> None:
    feed = {"x": np.repeat(np.float32([[1000.1], [-33333.3], [0.7]]), 77, axis=1)}
    file = edgewise.convert(model("y = LayerNormalization(x, gain)", feed, gain=np.ones(77, "f4")))
    for result in results(file, feed):
        np.testing.assert_allclose(result, 0, atol=1e-5)
