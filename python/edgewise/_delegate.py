"""Where the delegate library is."""

from pathlib import Path

from . import _native


def delegate_path() -> str:
    """The path of libedgewise_delegate.so, to pass to `load_delegate` of LiteRT or tflite_runtime."""
    return str(Path(_native.__file__).with_name("libedgewise_delegate.so"))
