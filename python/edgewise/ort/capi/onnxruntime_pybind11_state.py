"""ONNX Runtime's exceptions. Like the originals, they share no base but Exception."""


class Fail(Exception):
    """The model's tensors do not fit together, or a file could not be read."""


class InvalidArgument(Exception):
    """The caller gave a wrong name, type, shape or option, or a run failed on the values that it met."""


class NoSuchFile(Exception):
    """The model's file does not exist."""


class RuntimeException(Exception):
    """Never raised here, where Fail covers its cases. It exists for the scripts that catch it."""


class InvalidProtobuf(Exception):
    """The file is damaged, or is no ONNX model."""


class NotImplemented(Exception):
    """The model is valid, but needs something that Edgewise lacks."""


class InvalidGraph(Exception):
    """Never raised here, where Fail covers its cases. It exists for the scripts that catch it."""
