"""Adds TFLite metadata to a grey-image classifier: how to normalise its input, and what its classes are called.

The numbers are the positions of fields, and the values of enumerations, in TFLite's metadata schema.
"""

import io
import zipfile

import flatbuffers
import numpy as np
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.tools import flatbuffer_utils

LABELS_FILE = "labels.txt"
IMAGE_PROPERTIES, GREY, NORMALISATION, AXIS_LABELS = 2, 2, 1, 2


def describe() -> bytes:
    builder = flatbuffers.Builder()

    def table(offsets: dict[int, int], enumerations: dict[int, int] | None = None) -> int:
        builder.StartObject(8)
        for slot, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        for slot, value in (enumerations or {}).items():
            builder.PrependUint8Slot(slot, value, 0)
        return int(builder.EndObject())

    def only(offset: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    text = builder.CreateString
    mean, deviation = (builder.CreateNumpyVector(np.array([value], np.float32)) for value in (0, 255))
    normalisation = table({1: table({0: mean, 1: deviation})}, {0: NORMALISATION})
    content = table({1: table({}, {0: GREY})}, {0: IMAGE_PROPERTIES})
    image = table({0: text("image"), 3: content, 4: only(normalisation)})
    scores = table({0: text("scores"), 6: only(table({0: text(LABELS_FILE)}, {2: AXIS_LABELS}))})
    graph = table({2: only(image), 3: only(scores)})
    description = text("Reads one handwritten digit. Trained on 4,000 images from MNIST (LeCun, Cortes and Burges).")
    builder.Finish(table({0: text("Digits"), 1: description, 3: only(graph), 7: text("1.0.0")}), b"M001")
    return bytes(builder.Output())


def with_metadata(file: bytes, labels: list[str]) -> bytes:
    model = flatbuffer_utils.convert_bytearray_to_object(file)
    buffer, entry = schema.BufferT(), schema.MetadataT()
    buffer.data = np.frombuffer(describe(), np.uint8)
    entry.name, entry.buffer = "TFLITE_METADATA", len(model.buffers)
    model.buffers.append(buffer)
    model.metadata.append(entry)

    # Files that the metadata names travel in a zip archive after the model.
    result = io.BytesIO(flatbuffer_utils.convert_object_to_bytearray(model))
    with zipfile.ZipFile(result, "a") as archive:
        archive.writestr(zipfile.ZipInfo(LABELS_FILE), "".join(f"{label}\n" for label in labels))
    return result.getvalue()
