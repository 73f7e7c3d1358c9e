"""A language model of one layer, as Optimum and as ONNX Runtime GenAI write it, and the same in NumPy."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper, parser

WORDS, HEADS, KEY_HEADS, SIZE = 40, 4, 2, 16
WIDTH = HEADS * SIZE
CARRY = {"present.*": "past_key_values.*"}
CACHES = ("key", "value")

SHAPES = {"table": (WORDS, WIDTH), "wq": (WIDTH, WIDTH), "wk": (WIDTH, KEY_HEADS * SIZE), "head": (WIDTH, WORDS)}
SHAPES["wv"] = SHAPES["wk"]
RANDOM = np.random.default_rng(0)
WEIGHTS = {name: RANDOM.normal(0, 0.3, shape).astype("f4") for name, shape in SHAPES.items()}

SPELT_OUT = """
    by_heads = Constant<value_ints = [0, 0, -1, 16]>()  merged = Constant<value_ints = [0, 0, -1]>()
    q4 = Reshape(q, by_heads)  queries = Transpose<perm = [0, 2, 1, 3]>(q4)
    k4 = Reshape(k, by_heads)  new_key = Transpose<perm = [0, 2, 1, 3]>(k4)
    v4 = Reshape(v, by_heads)  new_value = Transpose<perm = [0, 2, 1, 3]>(v4)
    present_key = Concat<axis = 2>(past_key, new_key)  present_value = Concat<axis = 2>(past_value, new_value)

    axis = Constant<value_ints = [2]>()  twice = Constant<value_ints = [1, 1, 2, 1, 1]>()
    all_heads = Constant<value_ints = [0, 4, -1, 16]>()
    k5 = Unsqueeze(present_key, axis)  kr = Expand(k5, twice)  keys = Reshape(kr, all_heads)
    v5 = Unsqueeze(present_value, axis)  vr = Expand(v5, twice)  values = Reshape(vr, all_heads)

    zero = Constant<value_int = 0>()  one = Constant<value_int = 1>()  second = Constant<value_ints = [1]>()
    past1 = Shape<start = 2, end = 3>(past_key)  past = Squeeze(past1)
    total1 = Shape<start = 1>(attention_mask)  total = Squeeze(total1)
    rows = Range(past, total, one)  column = Unsqueeze(rows, second)  columns = Range(zero, total, one)
    hidden = Greater(columns, column)  low = Constant<value_float = -1e30>()  none = Constant<value_float = 0.0>()
    mask = Where(hidden, low, none)

    turned = Transpose<perm = [0, 1, 3, 2]>(keys)  products = MatMul(queries, turned)
    scale = Constant<value_float = 0.25>()  scores = Mul(products, scale)  masked = Add(scores, mask)
    weights = Softmax(masked)  mixed = MatMul(weights, values)
    by_tokens = Transpose<perm = [0, 2, 1, 3]>(mixed)  attended = Reshape(by_tokens, merged)
"""

GROUP_QUERY = """
    one = Constant<value_int = 1>()  second = Constant<value_ints = [1]>()
    lengths = ReduceSum<keepdims = 0>(attention_mask, second)  last64 = Sub(lengths, one)  last = Cast<to = 6>(last64)
    shape = Shape(attention_mask)  total64 = Gather(shape, one)  total = Cast<to = 6>(total64)
    attended, present_key, present_value = com.microsoft.GroupQueryAttention<num_heads = 4, kv_num_heads = 2>(
        q, k, v, past_key, past_value, last, total)
"""

FORMS = {"spelt out": SPELT_OUT, "GroupQueryAttention": GROUP_QUERY}


def decoder(form="spelt out"):
    model = parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 18, "com.microsoft" : 1]>
        decoder (int64[batch_size, sequence_length] input_ids, int64[batch_size, total_sequence_length] attention_mask)
            => (float[batch_size, sequence_length, {WORDS}] logits) {{
            x = Gather(table, input_ids)  q = MatMul(x, wq)  k = MatMul(x, wk)  v = MatMul(x, wv)
            {FORMS[form]}
            residual = Add(x, attended)  logits = MatMul(residual, head)
        }}""")
    graph, renamed = model.graph, {}
    for cache in CACHES:
        renamed |= {f"past_{cache}": f"past_key_values.0.{cache}", f"present_{cache}": f"present.0.{cache}"}
        for ports, role, length in ((graph.input, "past", "past"), (graph.output, "present", "total")):
            shape = ["batch_size", KEY_HEADS, f"{length}_sequence_length", SIZE]
            ports.append(helper.make_tensor_value_info(renamed[f"{role}_{cache}"], TensorProto.FLOAT, shape))
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [renamed.get(name, name) for name in names]
    graph.initializer.extend(numpy_helper.from_array(values, name) for name, values in WEIGHTS.items())
    return model.SerializeToString()


def expected_logits(text):
    """For each token of [batch, length], from the whole text at once."""
    x = WEIGHTS["table"][text].astype("f8")
    q, k, v = ((x @ WEIGHTS[name]).reshape(*text.shape, -1, SIZE).swapaxes(1, 2) for name in ("wq", "wk", "wv"))
    k, v = (part.repeat(HEADS // KEY_HEADS, axis=1) for part in (k, v))
    weights = np.tril(np.exp(q @ k.swapaxes(2, 3) / np.sqrt(SIZE)))
    attended = weights / weights.sum(-1, keepdims=True) @ v
    return (x + attended.swapaxes(1, 2).reshape(x.shape)) @ WEIGHTS["head"]


def tokens_feed(text, begin, end):
    return {"input_ids": text[:, begin:end], "attention_mask": np.ones((len(text), end), np.int64)}


def cache_feed(caches):
    return {f"past_key_values.0.{name}": values for name, values in zip(CACHES, caches, strict=True)}


def empty_caches(batch=1, length=0):
    return [np.zeros((batch, KEY_HEADS, length, SIZE), "f4") for _ in CACHES]
