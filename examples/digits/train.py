#!/usr/bin/env python3
"""Trains a small digit classifier, and writes it as digits_int8.tflite with a sample picture, seven.png."""

import argparse
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from metadata import with_metadata
from mnist import HELD_OUT, SIDE, load_mnist
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFilter

Images = NDArray[np.float32]
Labels = NDArray[np.int64]

BATCH = 64


def vary(digit: NDArray[np.uint8], rng: np.random.Generator) -> Images:
    """The digit as someone might draw it: any size, slant, pen and paper, and dark on light as often as not."""
    angle, shear = rng.normal(0, 0.13), rng.normal(0, 0.12)
    zoom = rng.uniform(0.7, 1.35) * rng.uniform(0.85, 1.15, 2)
    matrix = np.array([[np.cos(angle), shear - np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / zoom
    offset = SIDE / 2 + rng.uniform(-2.5, 2.5, 2) - matrix @ [SIDE / 2, SIDE / 2]
    coefficients = np.column_stack([matrix, offset]).ravel().tolist()
    moved = Image.fromarray(digit).transform(
        (SIDE, SIDE), Image.Transform.AFFINE, coefficients, Image.Resampling.BILINEAR
    )
    # A high power leaves only the middle of a stroke, as a fine pen would, and a low one widens it.
    stroke = (np.asarray(moved) / 255) ** np.exp(rng.uniform(-0.7, 1.5))
    paper = rng.uniform(0, 0.35) * (rng.random() < 0.6)
    picture = paper + stroke * rng.uniform(0.3, 1 - paper) + rng.normal(0, rng.uniform(0, 0.025), stroke.shape)
    return np.asarray(np.clip(1 - picture if rng.random() < 0.5 else picture, 0, 1), np.float32)


def varied(digits: NDArray[np.uint8], rng: np.random.Generator) -> Images:
    return np.stack([vary(digit, rng) for digit in digits])[..., None]


def network() -> keras.Model:
    layers = [keras.Input((SIDE, SIDE, 1), name="image")]
    for number, filters in enumerate((16, 32, 48), 1):
        layers += [
            keras.layers.Conv2D(filters, 3, padding="same", use_bias=False, name=f"conv{number}"),
            keras.layers.BatchNormalization(momentum=0.9, name=f"norm{number}"),
            keras.layers.ReLU(name=f"relu{number}"),
            keras.layers.MaxPooling2D(name=f"pool{number}"),
        ]
    layers += [
        keras.layers.Reshape((3 * 3 * 48,), name="flatten"),
        keras.layers.Dense(48, activation="relu", name="hidden"),
        keras.layers.Dense(10, activation="softmax", name="scores"),
    ]
    return keras.Sequential(layers, name="digits")


def train(digits: NDArray[np.uint8], labels: Labels, epochs: int, rng: np.random.Generator) -> keras.Model:
    model = network()
    rate = keras.optimizers.schedules.CosineDecay(3e-3, epochs * len(digits) // BATCH)
    model.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy")
    for epoch in range(1, epochs + 1):
        history = model.fit(varied(digits, rng), labels, batch_size=BATCH, verbose=0).history
        print(f"epoch {epoch}: loss {history['loss'][0]:.3f}", flush=True)
    return model


def quantise(model: keras.Model, calibration: Images) -> bytes:
    # A fixed batch size keeps shape arithmetic out of the file.
    image = keras.Input(batch_shape=(1, SIDE, SIDE, 1), name="image")
    converter = tf.lite.TFLiteConverter.from_keras_model(keras.Model(image, model(image), name="model"))
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([sample[None]] for sample in calibration)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = converter.inference_output_type = tf.int8
    return bytes(converter.convert())


def accuracy(model: bytes, images: Images, labels: Labels) -> float:
    interpreter = tf.lite.Interpreter(model_content=model)
    interpreter.allocate_tensors()
    (source,), (sink,) = interpreter.get_input_details(), interpreter.get_output_details()
    scale, zero_point = source["quantization"]
    right = 0
    for image, label in zip(images, labels, strict=True):
        values = np.clip(np.rint(image[None] / scale) + zero_point, -128, 127).astype(np.int8)
        interpreter.set_tensor(source["index"], values)
        interpreter.invoke()
        right += int(interpreter.get_tensor(sink["index"]).argmax() == label)
    return right / len(labels)


def draw_seven() -> Image.Image:
    """A seven in blue ink on cream paper, along two Bézier curves."""
    picture = Image.new("RGB", (560, 560), (250, 247, 238))
    pen = ImageDraw.Draw(picture)
    for start, bend, end in np.array([[(140, 150), (270, 152), (415, 118)], [(415, 118), (300, 270), (238, 468)]]):
        for t in np.linspace(0, 1, 200):
            pen.circle(tuple((1 - t) ** 2 * start + 2 * t * (1 - t) * bend + t**2 * end), 19 - 3 * t, (28, 40, 96))
    return picture.filter(ImageFilter.GaussianBlur(2)).reduce(4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--epochs", type=int, default=40)
    parser.add_argument("--output-dir", type=Path, default=Path(__file__).parent)
    arguments = parser.parse_args()

    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)
    digits, labels = load_mnist()
    test, training = np.split(rng.permutation(len(digits)), [HELD_OUT])
    model = train(digits[training], labels[training], arguments.epochs, rng)
    file = with_metadata(quantise(model, varied(digits[training[:500]], rng)), [str(digit) for digit in range(10)])
    (arguments.output_dir / "digits_int8.tflite").write_bytes(file)
    draw_seven().save(arguments.output_dir / "seven.png", optimize=True)

    plain = (digits[test, ..., None] / 255).astype(np.float32)
    for kind, images in {"as published": plain, "inverted": 1 - plain, "varied": varied(digits[test], rng)}.items():
        print(f"int8 accuracy on {HELD_OUT} held-out images, {kind}: {accuracy(file, images, labels[test]):.1%}")


if __name__ == "__main__":
    main()
