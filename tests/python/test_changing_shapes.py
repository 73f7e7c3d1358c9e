"""A session that has met many shapes gives what a new one gives, which plans with plain numbers. Errors included."""

import edgewise
import numpy as np
import pytest
from onnx import numpy_helper, parser

RANDOM = np.random.default_rng(0)
CONSTANTS = {
    "w": RANDOM.normal(size=(4, 4, 3, 3)).astype("f4"),
    "wd": RANDOM.normal(size=(4, 1, 3, 3)).astype("f4"),
    "wm": RANDOM.normal(size=(4, 6)).astype("f4"),
    "lstm": RANDOM.normal(size=(1, 16, 4)).astype("f4"),
    "gain": np.float32([1, 2, 3, 4]),
    "doubling": np.float32([1, 1, 2, 2]),
    "uneven": np.float32([1, 1, 0.6, 1.7]),
    "pads": np.int64([0, 0, 2, 1, 0, 0, 0, 3]),
    "rows": np.int64([0, 0, -1]),
    "i0": np.int64(0),
    "i1": np.int64(1),
    "i3": np.int64(3),
    **{f"v{value}": np.int64([value]) for value in (0, 1, 2, 3, 9)},
    **{f"m{value}": np.int64([-value]) for value in (1, 2, 9)},
}

# Each takes x, which is [N, 4, H, W]. `size` is its shape, `h` and `wide` are [H] and [W], and `width` is W.
GRAPHS = [
    "y = Conv<strides = [2, 2]>(x, w)",
    """a = Conv<auto_pad = "SAME_UPPER", strides = [2, 3]>(x, w)  b = Relu(a)
        y = Conv<group = 4, pads = [1, 1, 1, 1]>(b, wd)""",
    "y = ConvTranspose<strides = [2, 2], pads = [1, 0, 1, 1]>(x, w)",
    "y = MaxPool<kernel_shape = [3, 2], strides = [2, 2], ceil_mode = 1>(x)",
    'y = AveragePool<kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_LOWER">(x)',
    "a = GlobalAveragePool(x)  b = Sigmoid(a)  y = Mul(x, b)",
    "a = MaxPool<kernel_shape = [2, 2], strides = [2, 2]>(x)  b = Resize(a, , doubling)  y = Add(x, b)",
    'y = Resize<mode = "linear">(x, , uneven)',
    'a = Conv<strides = [2, 2]>(x, w)  y = Resize<mode = "linear">(a, , , size)',
    'a = Pad<mode = "reflect">(x, pads)  y = Conv(a, w)',
    "a = Pad(x, pads)  y = Conv(a, w)",
    "y = Slice(x, m9, m1, v3, v2)",
    "y = Slice(x, v9, m9, v2, m2)",
    "half = Div(wide, v2)  a = Slice(x, v0, half, v3)  b = Slice(x, half, wide, v3)  y = Concat<axis = 3>(b, a)",
    "y = Slice(x, h, wide, v3)",
    "y, b = Split<axis = 3, num_outputs = 2>(x)",
    "a = Reshape(x, rows)  b = Transpose<perm = [0, 2, 1]>(a)  c = MatMul(b, wm)  y = Softmax<axis = 1>(c)",
    """a = Transpose<perm = [0, 1, 3, 2]>(x)  b = MatMul(x, a)  c = Trilu<upper = 0>(b)  d = Softmax(c)
        y = MatMul(d, x)""",
    "a = Transpose<perm = [0, 1, 3, 2]>(x)  b = MatMul(x, a)  c = Softmax(b)  y = MatMul(c, x)",
    "a = Transpose<perm = [0, 1, 3, 2]>(x)  y = Add(x, a)",
    "y = Squeeze(x)",
    "a = Flatten<axis = 3>(x)  y = ReduceLogSumExp(a, v0)",
    "a = ReduceMean(x, v3)  y = Expand(a, size)",
    "times = Concat<axis = 0>(v1, v1, v2, h)  y = Tile(x, times)",
    "a = Range(i1, width, i3)  y = Gather<axis = 3>(x, a)",
    "a = Sub(width, i3)  y = Gather<axis = 3>(x, a)",
    "a = Cast<to = 1>(width)  b = Sqrt(a)  y = Div(x, b)",
    "a = Mod(wide, v3)  b = Concat<axis = 0>(v0, a)  y = Pad(x, b, , v3)",
    "a = Min(wide, v3)  y, b = TopK(x, a)",
    "a = ConstantOfShape<value = float[1] {2}>(size)  b = CumSum(a, i3)  y = Mul(x, b)",
    "y = SpaceToDepth<blocksize = 2>(x)",
    "y = DepthToSpace<blocksize = 2>(x)",
    "y = InstanceNormalization(x, gain, gain)",
    "a = Transpose<perm = [0, 2, 3, 1]>(x)  y = LayerNormalization(a, gain)",
    "a = ReduceMean(x, v3)  b = Sub(x, a)  c = Mul(b, b)  d = ReduceMean(c, v3)  e = Exp(d)  y = Div(b, e)",
    'y = Einsum<equation = "nchw,ndhv->nwv">(x, x)',
    "a = Reshape(x, rows)  b = Transpose<perm = [2, 0, 1]>(a)  y = LSTM<hidden_size = 4>(b, lstm, lstm)",
    "a = ArgMax<axis = 2>(x)  y = GatherElements<axis = 2>(x, a)",
    "a = Relu(x)  b = NonZero(a)  c = Transpose(b)  y = GatherND(x, c)",
    """tall = Greater(h, wide)  y = If(tall) <then_branch = a () => (float[N,C,H,W] r) { r = Neg(x) },
        else_branch = b () => (float[N,C,W,H] s) { s = Transpose<perm = [0, 1, 3, 2]>(x) }>""",
    """y = Loop(width, , x) <body = step (int64 i, bool go, float[N,C,H,S] seen) => (bool again, float[N,C,H,T] more) {
        at = Unsqueeze(i, v0)  end = Add(at, v1)  part = Slice(x, at, end, v3)  again = Identity(go)
        more = Concat<axis = 3>(seen, part) }>""",
    """flat = Reshape(x, m1)
        y = Loop(width, , flat) <body = step (int64 i, bool go, float[S] seen) => (bool again, float[T] more) {
        last = Slice(seen, m2, m1)  part = Neg(last)  again = Identity(go)  more = Concat<axis = 0>(seen, part) }>""",
]


def model_of(nodes):
    model = parser.parse_model(f"""<ir_version: 9, opset_import: ["" : 20]> g (float[N, 4, H, W] x) => (y) {{
        size = Shape(x)  h = Slice(size, v2, v3)  wide = Slice(size, v3, v9)  width = Gather(size, i3)  {nodes} }}""")
    model.graph.initializer.extend(numpy_helper.from_array(np.array(v), name) for name, v in CONSTANTS.items())
    return edgewise.Model(model.SerializeToString())


def outcome(session, x):
    try:
        return session.run(x)[0]
    except edgewise.Error as error:
        return str(error)


@pytest.mark.parametrize("nodes", GRAPHS, ids=range(len(GRAPHS)))
def test_earlier_shapes_change_nothing(nodes):
    model, random = model_of(nodes), np.random.default_rng(1)
    session, results = edgewise.Session(model, threads=2), 0
    for _ in range(120):
        height, width = random.integers(1, random.choice([5, 14, 40]), 2)
        x = random.standard_normal((random.integers(1, 4), 4, height, width), "f4")
        got, wanted = outcome(session, x), outcome(edgewise.Session(model), x)
        if isinstance(wanted, str):
            assert got == wanted
        else:
            np.testing.assert_allclose(got, wanted, rtol=1e-4, atol=1e-4, err_msg=str(x.shape), strict=True)
            results += 1
    assert results >= 5
