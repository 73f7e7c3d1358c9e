"""Where some programs look for the classes."""

from .._binding import IOBinding, OrtValue
from .._session import InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
