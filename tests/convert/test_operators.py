"""Each operator form is written, run in LiteRT, and compared with ONNX's own answer or ONNX Runtime's."""

import warnings

import conformance
import edgewise
import numpy as np
import onnxruntime
import pytest
import test_onnx_forms as forms
from conversion import KERNELS, run_litert
from onnx.backend.test.case.node import collect_testcases
from onnxruntime import quantization
from test_onnx_forms import IMAGE, case, f32, floats, network  # noqa: F401


def written(source, feed, path):
    """Converts, with as few of the inputs fixed as the model allows. Returns the values of the others."""
    names = list(feed)
    shapes = {name: values.shape for name, values in feed.items()}
    for count in range(len(names), 0, -1):
        try:
            edgewise.convert(source, path, shapes=shapes, fixed_inputs={name: feed[name] for name in names[count:]})
        except edgewise.Error as error:
            if count == 1 or error.kind != "unsupported":
                raise
        else:
            return [feed[name] for name in names[:count]]
    edgewise.convert(source, path)
    return []


def test_onnx_node_cases_are_right_or_refused(tmp_path):
    with warnings.catch_warnings(action="ignore"):  # The cases overflow on purpose.
        cases = collect_testcases(None)
    right, refused, wrong = 0, [], []
    for node_case in filter(conformance.in_scope, cases):
        source, path = node_case.model.SerializeToString(), tmp_path / "case.tflite"
        given, expected = map(conformance.arrays, node_case.data_sets[0])
        names = [info.name for info in edgewise.Model(source).inputs]
        try:
            inputs = written(source, dict(zip(names, given, strict=True)), path)
        except edgewise.Error as error:
            (refused if error.kind == "unsupported" else wrong).append(f"{node_case.name}: {error}")
            continue
        try:
            results = [values for kernels in KERNELS for values in run_litert(path, inputs, kernels)]
            pairs = zip(results, expected * len(KERNELS), strict=True)
            verdict = "" if all(conformance.same(got, wanted) for got, wanted in pairs) else "differs"
        except (RuntimeError, ValueError) as error:
            verdict = str(error)
        right += not verdict
        wrong += [f"{node_case.name}: {verdict}"] if verdict else []
    print(f"{right} right, {len(refused)} refused", *refused, sep="\n")
    assert not wrong, "\n".join(wrong)
    # TFLite has no arithmetic on float64, so those cases cannot be right.
    assert right >= 0.9 * (right + sum("float64" not in refusal for refusal in refused))


def reference(source, feed):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    return onnxruntime.InferenceSession(source, options).run(None, feed)


def assert_close(results, expected, share, steps=0):
    for got, wanted in zip(results, expected, strict=True):
        assert (got.shape, got.dtype) == (wanted.shape, wanted.dtype)
        allowed = share * np.abs(wanted).max() if wanted.dtype.kind == "f" else steps
        np.testing.assert_allclose(got.astype("f8"), wanted.astype("f8"), rtol=0, atol=allowed)


# That split has an empty part, and that norm of int64 values needs float64.
LACKING = ("GridSample", "RoiAlign", "Split-11", "ReduceL2-13")
WIDE = floats(2, 3, 2, 3, 2, 3, 2)
MORE_CASES = [
    case("Conv", 11, IMAGE, floats(8, 1, 3, 3), group=4, strides=[2, 2], pads=[1, 1, 1, 1]),
    case("Conv", 11, floats(1, 4, 3, 4, 5), floats(4, 2, 2, 2, 2), group=2),
    case("ConvTranspose", 11, IMAGE, floats(4, 3, 4, 4), floats(3), strides=[2, 2], pads=[1, 1, 1, 1]),
    case("ConvTranspose", 11, IMAGE, floats(4, 3, 3, 3), floats(3), strides=[2, 2], pads=[1, 1, 1, 1],
         output_padding=[1, 1]),
    case("AveragePool", 11, IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
    case("AveragePool", 11, IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1], count_include_pad=1),
    case("MaxPool", 11, IMAGE, kernel_shape=[3, 3], strides=[2, 2], pads=[1, 1, 1, 1]),
    case("Resize", 13, IMAGE, None, f32(1, 1, 2, 2), mode="linear"),
    case("Resize", 13, IMAGE, None, f32(1, 1, 2, 3), mode="linear", coordinate_transformation_mode="align_corners"),
    case("Transpose", 13, WIDE, perm=[6, 4, 2, 0, 5, 3, 1]),
    case("Add", 13, WIDE, floats(2, 1, 2, 1, 2, 1, 2)),
    case("Mul", 13, WIDE, floats(3, 2)),
    case("MatMul", 13, WIDE, floats(3, 1, 2, 4)),
    case("Slice", 13, WIDE, [1, -1], [3, -9], [1, 5], [1, -2]),
    case("Pad", 13, WIDE, [0, 1, 0, 0, 0, 2, 0, 0, 0, 0, 1, 0, 0, 0], np.float32(2)),
    case("Softmax", 13, WIDE, axis=3),
    case("ReduceMean", 13, WIDE, axes=[1, 4]),
    case("Sigmoid", 13, WIDE),
    case("HardSigmoid", 13, 4 * IMAGE),
    case("ScaledTanh", 9, IMAGE, alpha=1.7, beta=0.6),
    case("Clip", 13, IMAGE, np.float32(-0.5), np.float32(0.7)),
    case("PRelu", 13, IMAGE, floats(4, 1, 1)),
    case("LayerNormalization", 17, IMAGE, floats(6), floats(6)),
]  # fmt: skip
CASES = [row for row in forms.CASES + MORE_CASES if not row.id.startswith(LACKING)]


@pytest.mark.parametrize(("model", "feed"), CASES)
def test_operator(tmp_path, model, feed):
    source, path, op = model.SerializeToString(), tmp_path / "case.tflite", model.graph.node[0].op_type
    edgewise.convert(source, path)
    for kernels in KERNELS:
        results = run_litert(path, feed.values(), kernels)
        assert_close(results, reference(source, feed), 1e-4, steps=int(op.startswith("QLinear")))


FLOAT_CASES = [row for row in CASES if row.values[1]["x0"].dtype == np.float32]


@pytest.mark.parametrize(("model", "feed"), FLOAT_CASES)
def test_quantised_operator(tmp_path, model, feed):
    """LiteRT must take the file, and find the error that was reported, which must be that of 8 bits."""
    source, path = model.SerializeToString(), tmp_path / "case.tflite"
    report = edgewise.quantize(source, feed, path, ranges="minmax", input_type="float32", output_type="float32")
    got, wanted = run_litert(path, feed.values())[0], reference(source, feed)[0]
    error = np.linalg.norm(got - wanted) / np.linalg.norm(wanted)
    assert error < 0.06
    assert error == pytest.approx(report.outputs[0].error, abs=0.02)


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize(
    ("form", "activations", "weights"),
    [
        ("QOperator", "QUInt8", "QUInt8"),
        ("QOperator", "QInt8", "QInt8"),
        ("QDQ", "QUInt8", "QUInt8"),
        ("QDQ", "QUInt8", "QInt8"),
        ("QDQ", "QInt8", "QInt8"),
        ("QDQ", "QUInt16", "QInt8"),
    ],
)
def test_onnx_runtimes_quantised_models(network, form, activations, weights, per_channel):  # noqa: F811
    path, feeds = network
    source, target = path.with_name("quantised.onnx"), path.with_name("quantised.tflite")
    types = {"activation_type": quantization.QuantType[activations], "weight_type": quantization.QuantType[weights]}
    quantization.quantize_static(
        path,
        source,
        forms.Calibration(feeds),
        quantization.QuantFormat[form],
        per_channel=per_channel,
        reduce_range=form == "QOperator",
        **types,
    )
    edgewise.convert(source, target, outputs="classes")
    for feed in feeds:
        assert_close(run_litert(target, feed.values()), reference(source, feed)[:1], 0.03)
    if form == "QDQ" and activations != "QUInt16":
        from ai_edge_litert.interpreter import Interpreter

        types = [detail["dtype"] for detail in Interpreter(model_path=str(target)).get_tensor_details()]
        assert types.count(np.float32) == 2 and np.uint8 not in types, "only the input and the output may be floats"
