"""ONNX Runtime's operators for language models, with seeded random forms, against ONNX Runtime itself.

Each session gets several lengths in turn, so the later ones run on a plan that was traced.
"""

import edgewise
import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, ValueInfoProto, helper, numpy_helper

each_seed = pytest.mark.parametrize("seed", range(24))
LENGTHS = [(5, 0), (1, 5), (1, 6), (1, 140), (30, 0), (7, 0), (1, 9)]
"""New positions, and earlier ones."""


class Draw:
    def __init__(self, seed):
        self.random = np.random.default_rng(seed)

    def pick(self, *choices):
        return choices[self.random.integers(len(choices))]

    def maybe(self):
        return self.pick(False, True)

    def floats(self, *shape):
        return self.random.standard_normal(shape, "f4")

    def integers(self, low, high, *shape, dtype=np.int64):
        return self.random.integers(low, high, shape).astype(dtype)

    def rotary_tables(self, pairs):
        angles = self.floats(200, pairs)
        return {"cos": np.cos(angles), "sin": np.sin(angles)}


def contrib(op, inputs, outputs=("y",), **attributes):
    return helper.make_node(op, inputs, outputs, domain="com.microsoft", **attributes)


def model_of(nodes, feed, constants):
    types = {name: helper.np_dtype_to_tensor_dtype(value.dtype) for name, value in feed.items()}
    inputs = [helper.make_tensor_value_info(name, types[name], [None] * value.ndim) for name, value in feed.items()]
    tensors = [v if isinstance(v, TensorProto) else numpy_helper.from_array(v, name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "test", inputs, [ValueInfoProto(name=name) for name in nodes[-1].output], tensors)
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, ir_version=10, opset_imports=opsets).SerializeToString()


def peer_of(model):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(model, options)


def assert_agrees(nodes, feeds, constants=None, share=1e-4):
    model = model_of(nodes, feeds[0], constants or {})
    peer, sessions = peer_of(model), [edgewise.Session(model, backends=name) for name in ("CpuAcc", "CpuRef")]
    for feed in feeds:
        expected = peer.run(None, feed)
        for session in sessions:
            for got, wanted in zip(session.run(feed), expected, strict=True):
                np.testing.assert_allclose(got, wanted, rtol=0, atol=share * np.abs(wanted).max(), strict=True)


def named(*names):
    """A node's inputs, without those at the end that are omitted."""
    return ",".join(name or "" for name in names).rstrip(",").split(",")


@each_seed
def test_group_query_attention(seed):
    d = Draw(seed)
    batch, key_heads, size, packed, rotates = d.pick(1, 2), d.pick(1, 2), d.pick(16, 32), d.maybe(), d.maybe()
    heads, has_bias, spare = key_heads * d.pick(1, 3), d.maybe(), d.maybe()
    constants = d.rotary_tables(d.pick(8, size // 2)) if rotates else {}
    if d.pick(True, False, False):
        constants["sinks"] = d.floats(heads)
    tables = ("cos", "sin") if rotates else ("", "")
    inputs = ["q", *(("", "") if packed else "kv"), "past_k", "past_v", "last", "total", *tables, ""]
    node = contrib(
        "GroupQueryAttention",
        named(*inputs, has_bias and "bias", "sinks" in constants and "sinks"),
        ["y", "present_k", "present_v"],
        num_heads=heads,
        kv_num_heads=key_heads,
        do_rotary=rotates,
        rotary_interleaved=d.maybe(),
        local_window_size=d.pick(-1, 4, 130),
        softcap=d.pick(0.0, 2.0),
        scale=d.pick(0.0, 0.3),
    )

    def feed(new, past):
        parts = {"q": heads + 2 * key_heads} if packed else {"q": heads, "k": key_heads, "v": key_heads}
        values = {name: d.floats(batch, new, count * size) for name, count in parts.items()}
        for name in ("past_k", "past_v"):
            values[name] = np.zeros((batch, key_heads, 150 if spare else past, size), "f4")
            values[name][:, :, :past] = d.floats(batch, key_heads, past, size)
        if has_bias:
            values["bias"] = d.floats(1, heads, new, past + new)
        return values | {"last": np.full(batch, past + new - 1, "i4"), "total": np.array(past + new, "i4")}

    feeds = [feed(*lengths) for lengths in LENGTHS]
    if spare:  # Only a caller that binds one buffer to both gets the same padding from ONNX Runtime.
        node.output[1:] = ["unused_k", "unused_v"]
    assert_agrees([node, helper.make_node("Identity", ["y"], ["z"])] if spare else [node], feeds, constants)


def padding_mask(d, form, batch, new, total):
    if form == "lengths":
        return d.integers(1, total + 1, batch, dtype="i4")
    mask = d.integers(0, 2, *((batch, total) if form == "keys" else (batch, new, total)), dtype="i4")
    mask[..., 0] = 1
    return mask


@each_seed
def test_multi_head_attention(seed):
    d = Draw(seed)
    batch, heads, size, has_past, has_bias = d.pick(1, 2), d.pick(1, 3), d.pick(8, 20), d.maybe(), d.maybe()
    mask = d.pick(None, "lengths", "keys", "pairs")
    constants = {"projection_bias": d.floats(3 * heads * size)} if d.maybe() else {}
    optional = next(iter(constants), ""), mask and "mask", has_bias and "bias"
    node = contrib(
        "MultiHeadAttention",
        named(*"qkv", *optional, has_past and "past_k", has_past and "past_v"),
        ["y", "present_k", "present_v"] if has_past else ["y"],
        num_heads=heads,
        unidirectional=d.maybe(),
    )

    def feed(new, past):
        total = new + past * has_past
        values = {name: d.floats(batch, new, heads * size) for name in "qkv"}
        values |= {name: d.floats(batch, heads, past, size) for name in ("past_k", "past_v") if has_past}
        values |= {"mask": padding_mask(d, mask, batch, new, total)} if mask else {}
        return values | ({"bias": d.floats(1, heads, new, total)} if has_bias else {})

    assert_agrees([node], [feed(*lengths) for lengths in LENGTHS], constants)


@each_seed
def test_attention_with_its_projection(seed):
    d = Draw(seed)
    batch, heads, size, has_past = d.pick(1, 2), d.pick(1, 3), d.pick(8, 20), d.maybe()
    mask = d.pick(None, "lengths", "keys", "pairs")
    constants = {"w": d.floats(12, 3 * heads * size) / 3, "b": d.floats(3 * heads * size)}
    inputs = named("x", "w", "b", mask and "mask", has_past and "past")
    node = contrib("Attention", inputs, ["y", "present"][: 1 + has_past], num_heads=heads, unidirectional=d.maybe())

    def feed(new, past):
        values = {"x": d.floats(batch, new, 12)} | ({"past": d.floats(2, batch, heads, past, size)} if has_past else {})
        return values | ({"mask": padding_mask(d, mask, batch, new, new + past * has_past)} if mask else {})

    assert_agrees([node], [feed(*lengths) for lengths in LENGTHS], constants)


@each_seed
def test_rotary_embedding(seed):
    d = Draw(seed)
    batch, heads, rotated, by_heads, from_offset = d.pick(1, 2), d.pick(1, 3), d.pick(8, 16), d.maybe(), d.maybe()
    attributes = {"num_heads": heads, "rotary_embedding_dim": rotated, "interleaved": d.maybe()}
    feeds = [
        {
            "x": d.floats(batch, heads, new, 16) if by_heads else d.floats(batch, new, heads * 16),
            "positions": np.int64([past]) if from_offset else d.integers(0, 200, batch, new),
        }
        for new, past in LENGTHS
    ]
    node = contrib("RotaryEmbedding", ["x", "positions", "cos", "sin"], **attributes)
    assert_agrees([node], feeds, d.rotary_tables(rotated // 2))


def block_product(d, bits, block, **attributes):
    depth, outputs = d.pick(block, 3 * block, 100), d.pick(1, 17, 70)
    blocks = -(-depth // block)
    constants = {
        "codes": d.integers(0, 256, outputs, blocks, block * bits // 8, dtype="u1"),
        "scales": d.floats(outputs, blocks),
    }
    if d.maybe():
        constants["zero_points"] = d.integers(0, 256, outputs, -(-blocks * bits // 8), dtype="u1")
    if d.maybe():
        constants["bias"] = d.floats(outputs)
    inputs = named("x", *(name in constants and name for name in ("codes", "scales", "zero_points", "", "bias")))
    node = contrib("MatMulNBits", inputs, K=depth, N=outputs, bits=bits, block_size=block, **attributes)
    return node, [{"x": d.floats(1, new, depth)} for new, _ in LENGTHS], constants


@each_seed
def test_matmul_n_bits(seed):
    d = Draw(seed)
    node, feeds, constants = block_product(d, d.pick(2, 4, 8), d.pick(16, 32, 128))
    assert_agrees([node], feeds, constants)


@each_seed
def test_rounded_inputs_lose_no_more_than_they_do_there(seed):
    d = Draw(seed)
    node, _, constants = block_product(d, 4, d.pick(32, 64))
    feed = {"x": d.floats(200, helper.get_node_attr_value(node, "K"))}
    (exact,) = peer_of(model_of([node], feed, constants)).run(None, feed)
    node.attribute.append(helper.make_attribute("accuracy_level", 4))
    model = model_of([node], feed, constants)
    ours, theirs = edgewise.Session(model).run(feed)[0], peer_of(model).run(None, feed)[0]
    assert np.linalg.norm(ours - exact) < 1.05 * np.linalg.norm(theirs - exact)


def narrow_tensor(d, name, element, *shape):
    return helper.make_tensor(
        name, element, shape, d.integers(0, 256, -(-np.prod(shape) // 2), dtype="u1").tobytes(), raw=True
    )


@each_seed
def test_gather_block_quantized(seed):
    d = Draw(seed)
    element, block, blocks = (
        d.pick(TensorProto.INT4, TensorProto.UINT4, TensorProto.UINT8),
        d.pick(16, 32),
        d.pick(2, 3),
    )
    bits = d.pick(4, 8) if element == TensorProto.UINT8 else 4

    def codes(name, length):
        if element == TensorProto.UINT8:
            return d.integers(0, 256, 9, -(-length * bits // 8), dtype="u1")
        return narrow_tensor(d, name, element, 9, length)

    constants = {"data": codes("data", block * blocks), "scales": d.floats(9, blocks)}
    if d.maybe():
        constants["zero_points"] = codes("zero_points", blocks)
    inputs = ["data", "indices", *list(constants)[1:]]
    node = contrib("GatherBlockQuantized", inputs, bits=bits, block_size=block)
    assert_agrees([node], [{"indices": d.integers(-9, 9, 2, new)} for new, _ in LENGTHS], constants)


@each_seed
def test_weights_that_are_dequantised_in_blocks(seed):
    d = Draw(seed)
    element = d.pick(TensorProto.INT4, TensorProto.UINT4, TensorProto.INT8, TensorProto.UINT8)
    block, depth, outputs = d.pick(16, 32, 128), d.pick(256, 300), d.pick(9, 270)
    blocks = -(-depth // block)

    def codes(name, rows):
        if element in (TensorProto.INT4, TensorProto.UINT4):
            return narrow_tensor(d, name, element, rows, outputs)
        return d.integers(0, 256, rows, outputs, dtype=helper.tensor_dtype_to_np_dtype(element))

    constants = {"codes": codes("codes", depth), "scales": d.floats(blocks, outputs)}
    if d.maybe():
        constants["zero_points"] = codes("zero_points", blocks)
    nodes = [
        helper.make_node("DequantizeLinear", list(constants), ["w"], axis=0, block_size=block),
        helper.make_node("MatMul", ["x", "w"], ["y"]),
    ]
    assert_agrees(nodes, [{"x": d.floats(new, depth)} for new, _ in LENGTHS], constants)
