"""Models from both of PyTorch's exporters. Needs torch, timm, onnxscript and a download, so it runs only on demand."""

import numpy as np
import pytest
import timm
import torch

MODELS = {
    "resnet18": lambda: timm.create_model("resnet18.a1_in1k", pretrained=True),
    "vit_tiny": lambda: timm.create_model("vit_tiny_patch16_224"),
}


@pytest.mark.parametrize("exporter", ["dynamo", "torchscript"])
@pytest.mark.parametrize("name", MODELS)
def test_export_agrees(assert_agrees, tmp_path, name, exporter):
    torch.manual_seed(0)
    path = tmp_path / f"{name}_{exporter}.onnx"
    dynamo = exporter == "dynamo"
    free_batch = {"dynamic_shapes": [{0: "batch"}]} if dynamo else {"dynamic_axes": {"image": {0: "batch"}}}
    example = (torch.rand(2, 3, 224, 224),)
    torch.onnx.export(MODELS[name]().eval(), example, path, input_names=["image"], dynamo=dynamo, **free_batch)
    random = np.random.default_rng(0)
    assert_agrees(path, [{"image": random.standard_normal((batch, 3, 224, 224), "f4")} for batch in (1, 2)])
