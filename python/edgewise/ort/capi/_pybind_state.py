"""Where some programs look for the functions, the options and the exceptions."""

from .._options import *  # noqa: F403
from .._providers import get_all_providers, get_available_providers, get_device  # noqa: F401
from .onnxruntime_pybind11_state import *  # noqa: F403
