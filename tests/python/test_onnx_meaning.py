"""What ONNX's operators mean at their edges, and that the reader refuses what it does not understand."""

import edgewise
import numpy as np
import onnx.parser
import pytest
from numpy.testing import assert_allclose, assert_array_equal


def run(text, opset=24, **feed):
    model = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["" : {opset}]> {text}')
    return edgewise.Session(edgewise.Model(model.SerializeToString())).run(feed)


def on_x(body, x, opset=24):
    """The value of y, for a float x."""
    return run(f"g (float[{','.join('?' * np.ndim(x))}] x) => (float[] y) {{ {body} }}", opset, x=np.float32(x))[0]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("y = Sigmoid <alpha = 2.0> (x)", "the attribute 'alpha' is not supported"),
        ("y = Add <axis = 0> (x, x)", "the attribute 'axis' is not supported"),
        ("y = Softmax <axis = 0, axis = -1> (x)", "the attribute 'axis' is given twice"),
        ("y = Transpose <perm = [0.0]> (x)", "'perm' should be a list of integers"),
        ("y = Constant <value = float {1}, novelty = 1> ()", "the attribute 'novelty' is not supported"),
        ("y = Relu (x, x)", "input 1, 'x', is not supported"),
        ("y, more = Relu (x)", "output 1, 'more', is not supported"),
        ("y = Novelty (x)", "unsupported operator: Novelty"),
        ("s = SequenceConstruct <novelty = 1> (x) y = ConcatFromSequence <axis = 0> (s)", "'novelty' is not supported"),
    ],
)
def test_what_nothing_reads_is_refused_by_name(body, message):
    with pytest.raises(edgewise.Error, match=message):
        on_x(body, [1, 2], opset=99)


def test_a_newer_opset_runs_if_its_nodes_are_known():
    assert_array_equal(on_x("y = Relu <__tool = 1> (x)", [-1, 2], opset=99), [0, 2])


def test_batch_normalization_in_training_form_is_refused():
    with pytest.raises(edgewise.Error, match="output 1, 'mean'"):
        on_x("c = Constant <value = float[1] {1}> () y, mean, variance = BatchNormalization (x, c, c, c, c)", [[1]], 9)


def test_batch_normalization_subtracts_a_large_mean_first():
    body = """one = Constant <value = float[1] {1}> ()  zero = Constant <value = float[1] {0}> ()
              mean = Constant <value = float[1] {1700000000}> ()  variance = Constant <value = float[1] {147456}> ()
              y = BatchNormalization (x, one, zero, mean, variance)"""
    assert_allclose(on_x(body, [[1_700_000_000], [1_700_000_128]]), [[0], [1 / 3]], rtol=1e-6)


def attend(attributes, queries, keys, mask=None, filled=None, scores=0.0):
    """Each value is a unit vector, so the result shows the weight of each key."""
    feed = {
        "q": np.ones((1, 1, queries, 1), "f4"),
        "k": np.broadcast_to(np.float32(scores), keys).reshape(1, 1, keys, 1),
        "v": np.eye(keys, dtype="f4")[None, None],
        "mask": np.ones((queries, keys), bool) if mask is None else np.array(mask, bool),
        "filled": np.int64([filled or 0]),
    }
    optional = f"{'' if mask is None else 'mask'}, , , {'' if filled is None else 'filled'}".rstrip(", ")
    text = f"""g (float[1,1,?,1] q, float[1,1,?,1] k, float[1,1,?,?] v, bool[?,?] mask, int64[1] filled)
               => (float[] y) {{
                 y = Attention <scale = 1.0, {attributes}> (q, k, v {", " + optional if optional else ""}) }}"""
    return run(text, 25, **feed)[0][0, 0]


def test_causal_queries_are_the_last_of_the_filled_keys():
    assert_allclose(attend("is_causal = 1", 2, 4, filled=3), [[1 / 2, 1 / 2, 0, 0], [1 / 3, 1 / 3, 1 / 3, 0]])


def test_a_query_that_sees_no_key_gives_zeros():
    assert_array_equal(attend("is_causal = 1", 2, 2, filled=1), [[0, 0], [1, 0]])
    assert_array_equal(attend("is_causal = 0", 2, 2, mask=[[1, 1], [0, 0]]), [[0.5, 0.5], [0, 0]])


def test_the_cap_comes_before_the_mask():
    first = 1 / (1 + np.exp(2 * np.tanh(5)))
    assert_allclose(attend("is_causal = 1, softcap = 2.0", 2, 2, scores=[0, 10]), [[1, 0], [first, 1 - first]], 1e-5)


def test_windows_limit_the_keys_on_each_side():
    weights = attend("left_window_size = 1, right_window_size = 0", 3, 4)
    assert_array_equal(weights, [[1, 0, 0, 0], [0.5, 0.5, 0, 0], [0, 0.5, 0.5, 0]])


def test_aligned_corners_reach_the_last_input_whatever_the_scale():
    body = """scales = Constant <value = float[1] {1.5}> ()
              y = Resize <mode = "linear", coordinate_transformation_mode = "align_corners"> (x, , scales)"""
    assert_allclose(on_x(body, [0, 3, 6]), [0, 2, 4, 6], rtol=1e-6)


@pytest.mark.parametrize(
    ("op", "expected"), [("MaxPool <", 4), ("AveragePool <", 3), ("AveragePool <count_include_pad = 1,", 3)]
)
def test_a_window_may_be_longer_than_its_input(op, expected):
    assert_array_equal(on_x(f"y = {op} kernel_shape = [3], strides = [2]> (x)", [[[2, 4]]]), [[[expected]]])


def test_a_window_that_leaves_no_output_is_refused():
    with pytest.raises(edgewise.Error, match="a window of extent 3 does not fit"):
        on_x("y = MaxPool <kernel_shape = [3], ceil_mode = 1> (x)", [[[2, 4]]])


def test_an_average_does_not_count_taps_past_the_padding():
    pool = "y = AveragePool <kernel_shape = [2], strides = [2], ceil_mode = 1, count_include_pad = 1"
    assert_array_equal(on_x(pool + "> (x)", [[[1, 2, 3]]]), [[[1.5, 3]]])
    with pytest.raises(edgewise.Error, match="count_include_pad is ambiguous"):
        on_x(pool + ", dilations = [2]> (x)", [[[1, 2, 3, 4]]])


def test_expm1_and_log1p_keep_the_digits_of_small_values():
    x = np.float32([-0.9, -1e-10, 0, 3e-8, 1e-3, 50, np.inf])
    assert_allclose(on_x("y = Expm1 (x)", x, 29), np.expm1(x), rtol=1e-6)
    assert_allclose(on_x("y = Log1p (x)", x, 29), np.log1p(x), rtol=1e-6)


CONSTANTS = """zero = Constant <value = int64 {0}> ()  last = Constant <value = int64 {-1}> ()
               zeros = Constant <value = int64[1] {0}> ()  steps = Constant <value = int64 {3}> ()
               empty = SequenceEmpty ()  """
PREFIX = "length = Unsqueeze (i, zeros)  prefix = Slice (x, zeros, length)  "


def filled_by_loop(start, step, before="", after="y = ConcatFromSequence <axis = 0> (filled)"):
    """Three steps, each of which turns the sequence `list` into `longer`."""
    loop = f"""filled = Loop (steps, , {start}) <body = b (int64 i, bool go, seq(float[]) list) =>
                                                          (bool go, seq(float[]) longer) {{ {step} }}>"""
    return on_x(f"{CONSTANTS} {before} {loop} {after}", [1, 2, 3]).tolist()


def test_a_loop_appends_tensors_of_different_lengths():
    step = PREFIX + "longer = SequenceInsert (list, prefix)"
    assert filled_by_loop("empty", step) == [1, 1, 2]
    assert filled_by_loop("empty", step, after="y = SequenceAt (filled, last)") == [1, 2]
    assert filled_by_loop("start", step, before="start = SequenceConstruct (x)") == [1, 2, 3, 1, 1, 2]


def test_a_loop_may_read_and_reorder_the_sequence_that_it_fills():
    doubling = "top = SequenceAt (list, zero)  twice = Add (top, top)  longer = SequenceInsert (list, twice, zero)"
    after = "fewer = SequenceErase (filled)  y = ConcatFromSequence <axis = 0> (fewer)"
    assert filled_by_loop("start", doubling, "start = SplitToSequence (x)", after) == [8, 4, 2, 1, 2]


def test_a_branch_may_append_to_a_loops_sequence():
    step = """wanted = Greater (i, zero)
              longer = If (wanted) <then_branch = t () => (seq(float[]) more) { more = SequenceInsert (list, x) },
                                    else_branch = e () => (seq(float[]) same) { same = Identity (list) }>"""
    assert filled_by_loop("empty", step) == [1, 2, 3] * 2


def test_a_loop_of_no_steps_leaves_its_sequence_empty():
    body = """filled = Loop (zero, , empty) <body = b (int64 i, bool go, seq(float[]) list) =>
                    (bool go, seq(float[]) longer) { longer = SequenceInsert (list, x) }>
              one = SequenceInsert (filled, x)  y = ConcatFromSequence <axis = 0> (one)"""
    assert_array_equal(on_x(CONSTANTS + body, [1, 2]), [1, 2])


@pytest.mark.parametrize("making", ["SequenceConstruct (item)", "SplitToSequence (item)"])
def test_a_loops_state_does_not_hide_an_item_of_an_outer_sequence(making):
    body = f"""item = Neg (x)  outer = {making}
               y = Loop (steps, , x) <body = b (int64 i, bool go, float[] item) => (bool go, float[] sum) {{
                     first = SequenceAt (outer, zero)  sum = Add (item, first) }}>"""
    assert_array_equal(on_x(CONSTANTS + body, [5]), [-10])


def test_a_sequence_is_no_operand_for_other_operators():
    with pytest.raises(edgewise.Error, match="a sequence can only"):
        filled_by_loop("empty", "longer = SequenceInsert (list, x)", after="y = Neg (filled)")
