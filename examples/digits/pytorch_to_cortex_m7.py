#!/usr/bin/env python3
"""Trains a digit classifier in PyTorch, quantises it, compiles it for Cortex-M7, and reads a digit under QEMU."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

import edgewise
import numpy as np
import torch
from mnist import HELD_OUT, load_mnist
from numpy.typing import NDArray
from torch import nn

BATCH = 50
CALIBRATION_SAMPLES = 200


def network() -> nn.Module:
    def block(inputs: int, outputs: int, stride: int) -> list[nn.Module]:
        return [nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.ReLU()]

    features = [*block(1, 8, 2), *block(8, 16, 1), nn.MaxPool2d(2), *block(16, 32, 2)]
    return nn.Sequential(*features, nn.Flatten(), nn.Linear(32 * 4 * 4, 10))


def train(images: NDArray[np.float32], labels: NDArray[np.int64], epochs: int) -> nn.Module:
    module = network()
    inputs, targets = torch.from_numpy(images), torch.from_numpy(labels)
    optimizer = torch.optim.Adam(module.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.01, epochs * len(images) // BATCH)
    for _ in range(epochs):
        for batch in torch.randperm(len(images)).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(module(inputs[batch]), targets[batch]).backward()
            optimizer.step()
            schedule.step()
    return module.eval()


def as_int8(images: NDArray[np.float32], port: edgewise.TensorInfo) -> NDArray[np.int8]:
    steps = np.rint(images.transpose(0, 2, 3, 1) / port.scales[0]) + port.zero_points[0]
    return np.asarray(np.clip(steps, -128, 127), np.int8)


def read_under_qemu(executable: str, model: Path, digit: Path) -> int:
    bundle = model.with_name("firmware")
    command = [executable, "compile", str(model), str(digit), "--target", "cortex-m7", "-o", str(bundle), "--measure"]
    report = json.loads(subprocess.run([*command, "--json"], stdout=subprocess.PIPE, check=True).stdout)
    print(f"Cortex-M7: {report['arena_bytes']:,} bytes of RAM, {report['instructions']:,} instructions; C in {bundle}")
    return int(report["outputs"][0]["max_at"][-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--output-dir", type=Path, default=Path("build/digits"))
    parser.add_argument("--executable", default="edgewise")
    arguments = parser.parse_args()
    arguments.output_dir.mkdir(parents=True, exist_ok=True)
    model_file, digit_file = arguments.output_dir / "digits.tflite", arguments.output_dir / "digit.npy"

    torch.manual_seed(0)
    digits, labels = load_mnist()
    images = (digits[:, None] / 255).astype(np.float32)
    test, training = np.split(np.random.default_rng(0).permutation(len(images)), [HELD_OUT])
    module = train(images[training], labels[training], arguments.epochs)

    model = edgewise.from_torch(module, images[:1], input_names=["image"], output_names=["scores"])
    quantized = edgewise.quantize(model, images[training[:CALIBRATION_SAMPLES]], model_file, channels_last=True)

    session = edgewise.Session(quantized, exact=True)
    inputs = as_int8(images[test], session.inputs[0])
    probabilities = module(torch.from_numpy(images[test])).softmax(1).detach().numpy()
    float_accuracy = np.mean(probabilities.argmax(1) == labels[test])
    int8_accuracy = np.mean([session.run(image[None])[0].argmax() for image in inputs] == labels[test])
    print(f"On {HELD_OUT} held-out digits: {float_accuracy:.1%} right in PyTorch, {int8_accuracy:.1%} in int8")
    if float_accuracy - int8_accuracy >= 0.01:
        sys.exit("int8 loses a point of accuracy or more")

    # The first digit that PyTorch is sure of, so that a wrong answer is the fault of a later step.
    chosen = np.argmax(probabilities[np.arange(HELD_OUT), labels[test]] > 0.99)
    np.save(digit_file, inputs[chosen][None])
    answer = read_under_qemu(arguments.executable, model_file, digit_file)
    print(f"Under QEMU, a held-out {labels[test[chosen]]} is read as {answer}")
    if answer != labels[test[chosen]]:
        sys.exit("the firmware read the wrong digit")


if __name__ == "__main__":
    main()
