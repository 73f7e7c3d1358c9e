"""Settings. Those that tune only ONNX Runtime's own machinery are kept, and change nothing."""

from __future__ import annotations

import enum
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from .. import _native

if TYPE_CHECKING:
    from collections.abc import Mapping

    from numpy.typing import NDArray

    from ._binding import OrtValue


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


class _Options:
    """What a session's options and a run's have in common. A misspelt setting is an error, not a new attribute."""

    log_severity_level = -1
    log_verbosity_level = 0
    logid = ""

    def __init__(self) -> None:
        self._entries: dict[str, str] = {}

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_") and not hasattr(self, name):
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        super().__setattr__(name, value)

    def _entry(self, key: str) -> str:
        if key not in self._entries:
            raise RuntimeError(f"{type(self).__name__} does not have configuration with key: {key}")
        return self._entries[key]


class SessionOptions(_Options):
    """`intra_op_num_threads` sets the threads, and the entry "session.disable_cpu_ep_fallback" strict mode.

    `optimized_model_filepath` is given a copy of the model.
    """

    intra_op_num_threads = 0
    inter_op_num_threads = 0
    graph_optimization_level = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode = ExecutionMode.ORT_SEQUENTIAL
    execution_order = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena = True
    enable_mem_pattern = True
    enable_mem_reuse = True
    enable_profiling = False
    profile_file_prefix = "onnxruntime_profile_"
    optimized_model_filepath = ""
    use_deterministic_compute = False
    use_per_session_threads = True
    _initializers: Mapping[str, NDArray[Any]] = MappingProxyType({})

    def __init__(self) -> None:
        super().__init__()
        self._fixed_dimensions: dict[str, int] = {}

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        return self._entry(key)

    def add_initializer(self, name: str, ort_value: OrtValue) -> None:
        """Sessions take a copy of these values in place of the file's, which must have the same type and shape."""
        self._initializers = {**self._initializers, name: ort_value.numpy()}

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Shows in `get_inputs` and `get_outputs`. Edgewise plans for each shape that it meets in any case."""
        self._fixed_dimensions[name] = size


class RunOptions(_Options):
    """Setting `terminate` ends the runs that were given these options, within about a tenth of a second."""

    terminate = False
    only_execute_path_to_fetches = False

    def add_run_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_run_config_entry(self, key: str) -> str:
        return self._entry(key)


def set_default_logger_severity(severity: int) -> None:
    """Edgewise writes no log, so there is nothing to set."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Edgewise writes no log, so there is nothing to set."""


def set_seed(seed: int) -> None:
    """For random operators that have no seed of their own. Their values repeat, but are not ONNX Runtime's."""
    _native.set_default_seed(seed)


def preload_dlls(cuda: bool = True, cudnn: bool = True, msvc: bool = True, directory: str | None = None) -> None:
    """Edgewise needs none of those libraries, so there is nothing to load."""


def enable_telemetry_events() -> None:
    """Edgewise sends no telemetry, whatever is asked."""


def disable_telemetry_events() -> None:
    """Edgewise sends no telemetry, so there is nothing to turn off."""
