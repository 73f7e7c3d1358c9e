"""Writes the files that each fuzz target starts from: seeds.py FOLDER [FOLDER_OF_MORE_MODELS...]"""

import hashlib
import io
import itertools
import sys
import wave
from pathlib import Path

import numpy as np
import onnx

sys.path.append(str(Path(__file__).parents[1] / "python"))
import micro_models
import models

LARGEST = 16 << 10
NODE_TESTS = Path(onnx.__file__).parent / "backend/test/data/node"


def tflite():
    yield from (models.affine_tflite(), models.two_signatures_tflite(), models.running_sum_tflite())
    makers = (micro_models.small_operators, micro_models.few_layers, micro_models.residual_blocks)
    for make, dtype, seed in itertools.product(makers, ("int8", "float32"), range(3)):
        yield make(dtype, seed)


def onnx_node_tests():
    """A few for each operator. All inputs but the first become constants, so that their values are mutated too."""
    for _, folders in itertools.groupby(sorted(NODE_TESTS.iterdir()), lambda path: path.name.split("_")[1]):
        for folder in [path for path in folders if "expanded" not in path.name][::3]:
            model = onnx.load(folder / "model.onnx")
            for index, port in list(enumerate(model.graph.input))[1:]:
                if port.type.HasField("tensor_type"):
                    tensor = onnx.load_tensor(folder / f"test_data_set_0/input_{index}.pb")
                    tensor.name = port.name
                    model.graph.initializer.append(tensor)
                    model.graph.input.remove(port)
            yield model.SerializeToString()


def tensor_proto():
    for code in range(1, 8):
        yield onnx.helper.make_tensor("typed", code, [2, 1], [1, 0]).SerializeToString()
    yield from (path.read_bytes() for path in sorted(NODE_TESTS.glob("test_cast*/*/input_0.pb")))


def npy():
    for dtype, order in itertools.product(("<f4", ">f8", "i1", "<f2", "?", ">i4", "<c8"), "CF"):
        np.save(file := io.BytesIO(), np.ones((2, 3, 2), dtype, order))
        yield file.getvalue()


def wav():
    for channels, width in itertools.product((1, 2), (1, 2, 3, 4)):
        with wave.open(file := io.BytesIO(), "wb") as sound:
            sound.setparams((channels, width, 16000, 0, "NONE", ""))
            sound.writeframes(bytes(range(96)))
        yield file.getvalue()


def labels():
    for text, encoding in itertools.product(
        ("background\r\ncafé\r\n\r\n", "0: cat\n2: dog\n"), ("utf-8-sig", "utf-16")
    ):
        yield text.encode(encoding)


def cache():
    yield f"edgewise cache 1 {hashlib.sha256(b'keycontent').hexdigest()}\ncontent".encode()


def more(suffix):
    return [path.read_bytes() for folder in sys.argv[2:] for path in sorted(Path(folder).rglob(f"*{suffix}"))]


seeds = {make.__name__: make() for make in (tensor_proto, npy, wav, labels, cache)}
seeds["onnx"] = [*onnx_node_tests(), *more(".onnx")]
seeds["tflite"] = seeds["micro"] = [*tflite(), *more(".tflite")]
for target, contents in seeds.items():
    Path(sys.argv[1], target).mkdir(parents=True, exist_ok=True)
    for content in contents:
        if len(content) <= LARGEST:
            Path(sys.argv[1], target, hashlib.sha1(content).hexdigest()).write_bytes(content)
