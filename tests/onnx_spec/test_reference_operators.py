"""Forms that ONNX's node tests leave out and ONNX Runtime lacks, against the current onnx package's reference."""

import edgewise
import numpy as np
import pytest
from onnx import TensorProto, ValueInfoProto, helper
from onnx.reference import ReferenceEvaluator

RANDOM = np.random.default_rng(0)


def both_results(op, *inputs, **attributes):
    feed = {f"x{i}": np.asarray(value) for i, value in enumerate(inputs)}
    declared = [
        helper.make_tensor_value_info(k, helper.np_dtype_to_tensor_dtype(v.dtype), v.shape) for k, v in feed.items()
    ]
    node = helper.make_node(op, list(feed), ["y"], **attributes)
    graph = helper.make_graph([node], "test", declared, [ValueInfoProto(name="y")])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 29)])
    ours = edgewise.Session(edgewise.Model(model.SerializeToString())).run(feed)[0]
    with np.errstate(all="ignore"):
        return ours, ReferenceEvaluator(model).run(None, feed)[0]


BLOCKS_OF_32 = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36, "iq4_nl": 18, "mxfp4": 17}
BLOCKS_OF_256 = {
    "q2_k": 84,
    "q3_k": 110,
    "q4_k": 144,
    "q5_k": 176,
    "q6_k": 210,
    "q8_k": 292,
    "iq4_xs": 136,
    "tq2_0": 66,
}


@pytest.mark.parametrize("name", BLOCKS_OF_32 | BLOCKS_OF_256)
def test_ggml_blocks(name):
    blocks = RANDOM.integers(0, 256, 40 * (BLOCKS_OF_32 | BLOCKS_OF_256)[name], "u1")
    shape = [20, 64 if name in BLOCKS_OF_32 else 512]
    np.testing.assert_array_equal(*both_results("DequantizePacked", blocks, format="gguf:" + name, shape=shape))


def test_a_codebook_format_is_refused_by_name():
    with pytest.raises(edgewise.Error, match="'iq2_xxs' is not supported"):
        both_results("DequantizePacked", np.zeros(66, "u1"), format="gguf:iq2_xxs", shape=[256])


@pytest.mark.parametrize("word", [TensorProto.UINT8, TensorProto.UINT32])
@pytest.mark.parametrize(("radix", "group_size"), [(2, 1), (3, 5), (3, 39), (5, 3), (128, 1), (256, 7)])
def test_packing_and_unpacking(word, radix, group_size):
    codes = RANDOM.integers(0, radix, (2, 83, 3), "u1")
    layout = {"radix": radix, "group_size": group_size, "axis": 1}
    words, expected = both_results("Pack", codes, output_type=word, **layout)
    np.testing.assert_array_equal(words, expected, strict=True)
    np.testing.assert_array_equal(both_results("Unpack", words, np.int64(83), **layout)[0], codes, strict=True)


@pytest.mark.parametrize("tokens", [1, 9])
@pytest.mark.parametrize("transposed", [0, 1])
def test_grouped_matmul_of_few_tokens_and_of_many(tokens, transposed):
    weights = RANDOM.standard_normal((6, 4, 5) if transposed else (6, 5, 4), "f4")
    inputs = RANDOM.standard_normal((tokens, 5), "f4"), weights, RANDOM.integers(0, 6, (tokens, 2))
    np.testing.assert_allclose(*both_results("GroupedMatMul", *inputs, transB=transposed), atol=1e-5)
