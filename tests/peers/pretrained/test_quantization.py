"""Our quantiser beside ONNX Runtime's on a pretrained ResNet. Needs torch, timm and a download."""

import edgewise
import numpy as np
import onnxruntime
import timm
import torch
from conversion import relative_error
from onnxruntime import quantization
from photos import PHOTOS, crops
from test_onnx_forms import Calibration


def pictures(count, names):
    normalised = (crops(count, 224, 0, names) - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    return np.ascontiguousarray(normalised.transpose(0, 3, 1, 2), "f4")


def test_resnet18_is_no_worse_than_by_onnx_runtime(tmp_path):
    module = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    samples, held_out = pictures(30, PHOTOS[:3]), pictures(24, PHOTOS[3:])
    source, theirs = tmp_path / "float.onnx", tmp_path / "theirs.onnx"
    torch.onnx.export(module, (torch.from_numpy(samples[:1]),), source, input_names=["x"], dynamo=False)
    quantization.quantize_static(source, theirs, Calibration({"x": x[None]} for x in samples), per_channel=True)
    # Without its rewrites ONNX Runtime computes in float, so its sums do not saturate.
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    peer = onnxruntime.InferenceSession(theirs, options)
    model = edgewise.from_torch(module, samples[:1])
    ours = edgewise.Session(edgewise.quantize(model, samples, input_type="float32", output_type="float32"), exact=True)

    exact = module(torch.from_numpy(held_out)).detach().numpy()
    our_error = relative_error([ours.run(x[None])[0][0] for x in held_out], exact)
    their_error = relative_error([peer.run(None, {"x": x[None]})[0][0] for x in held_out], exact)
    print(f"error of the logits: ours {our_error:.2%}, ONNX Runtime's {their_error:.2%}")
    assert our_error <= their_error
