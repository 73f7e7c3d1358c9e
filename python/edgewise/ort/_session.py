"""The inference session."""

from __future__ import annotations

import copy
import functools
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .. import _native
from .._encoded import EncodedRuns, ports_of, runner_of
from .._loading import Bundle, ModelSource, absolute_path, load, portable_source
from . import _providers
from ._binding import IOBinding, OrtValue
from ._description import ModelMetadata, NodeArg
from ._errors import diagnose, status, translate
from ._files import check_data_folder, save_model
from ._options import RunOptions, SessionOptions
from .capi import onnxruntime_pybind11_state as state

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TERMINATED = "Exiting due to terminate flag being set to true."


def _load(source: ModelSource | Bundle) -> _native.Model:
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview | tuple):
        raise TypeError(f"Unable to load from type '{type(source)}'")
    try:
        model = load(source)
    except _native.Error as error:
        if isinstance(source, str | os.PathLike) and not os.path.exists(source):
            raise status(state.NoSuchFile, f"Load model from {os.fspath(source)} failed: File doesn't exist") from None
        raise translate(error, invalid_model=state.InvalidProtobuf) from None
    if model.format != "ONNX":
        raise status(state.InvalidProtobuf, f"The model is {model.format}, not ONNX: edgewise.Session runs both")
    return model


class InferenceSession:
    """Runs an .onnx model. Threads may call `run` at once, and run side by side while there are cores to spare."""

    __module__ = "edgewise.ort"  # Pickles name the class by its public path.

    def __init__(
        self,
        path_or_bytes: ModelSource | Bundle,
        sess_options: SessionOptions | None = None,
        providers: Sequence[_providers.Provider] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
        **kwargs: object,
    ) -> None:
        self._model = _load(path_or_bytes)
        self._options = sess_options or SessionOptions()
        self._initializers = {name: values.copy() for name, values in self._options._initializers.items()}
        if self._options.enable_profiling:
            warnings.warn("enable_profiling is ignored: use `edgewise bench --profile`", stacklevel=2)
        check_data_folder(self._model, absolute_path(path_or_bytes), self._options)
        self._inputs = self._describe([self._model.tensor(0, index) for index in self._model.inputs])
        self._overridable = self._describe(self._model.overridable)
        self._start(providers, provider_options)
        save_model(self._model, absolute_path(path_or_bytes), self._options)

    def __reduce__(self) -> tuple[type[InferenceSession], tuple[bytes | Bundle, SessionOptions, list[str]]]:
        options = copy.copy(self._options)
        options._initializers = self._initializers
        options.optimized_model_filepath = ""  # It has been written, and the other side may lack the folder.
        return InferenceSession, (portable_source(self._model), options, self.get_providers())

    def _start(
        self, providers: Sequence[_providers.Provider] | None, provider_options: Sequence[Mapping[Any, Any]] | None
    ) -> None:
        chosen = _providers.choose(providers, provider_options)
        options = _native.Options()
        cpu_fallback = self._options._entries.get("session.disable_cpu_ep_fallback") != "1"
        options.backends = _providers.backends_for(chosen, cpu_fallback=cpu_fallback)
        options.threads = max(self._options.intra_op_num_threads, 0)
        if not cpu_fallback:
            options.strict = True
        self._runner = self._open(options, ())
        self._native_options, self._providers = options, chosen
        self._overriding_runners: dict[tuple[str, ...], _native.Session | EncodedRuns] = {}

    def _open(self, options: _native.Options, fed: tuple[str, ...]) -> _native.Session | EncodedRuns:
        """`fed` names the initialisers that become inputs."""
        try:
            is_changed = fed or self._initializers
            model = self._model.overriding(list(fed), self._initializers) if is_changed else self._model
            session = _native.Session(model, options, concurrent=True)
            if all(info.shape is not None and -1 not in info.shape for info in session.inputs):
                session.prepare()
        except _native.Error as error:
            raise translate(error) from None
        return runner_of(model, session)

    def _runner_for(self, feed: Mapping[str, Any]) -> _native.Session | EncodedRuns:
        fed = tuple(arg.name for arg in self._overridable if arg.name in feed)
        if fed and fed not in self._overriding_runners:
            self._overriding_runners[fed] = self._open(self._native_options, fed)
        return self._overriding_runners[fed] if fed else self._runner

    def _describe(self, tensors: Sequence[_native.TensorInfo]) -> list[NodeArg]:
        return [NodeArg(port, self._options._fixed_dimensions) for port in ports_of(self._model, tensors)]

    @functools.cached_property
    def _outputs(self) -> list[NodeArg]:
        return self._describe(self._model.inferred_outputs())

    def run(
        self, output_names: Sequence[str] | None, input_feed: Mapping[str, Any], run_options: RunOptions | None = None
    ) -> list[Any]:
        """Returns a new value for each name, or for every output if none is named."""
        if run_options is not None and run_options.terminate:
            raise status(state.Fail, _TERMINATED)
        feed = input_feed if type(input_feed) is dict else dict(input_feed)
        runner = self._runner_for(feed) if self._overridable else self._runner
        try:
            return runner.run(feed, output_names, run_options)
        except _native.Error as error:
            if error.kind == "cancelled":
                raise status(state.Fail, _TERMINATED) from None
            inputs = self._inputs + [arg for arg in self._overridable if arg.name in feed]
            raise diagnose(inputs, self._outputs, input_feed, output_names) or translate(error) from None

    def run_async(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        callback: Callable[[list[NDArray[Any]], Any, str], object],
        user_data: Any,
        run_options: RunOptions | None = None,
    ) -> None:
        """Runs on another thread, which then calls `callback(results, user_data, error)`. No error is ""."""
        import threading  # Few programs get here, and the rest start sooner without it.

        def work(feed: dict[str, Any]) -> None:
            try:
                results, message = self.run(output_names, feed, run_options), ""
            except Exception as error:
                results, message = [], str(error)
            callback(results, user_data, message)

        threading.Thread(target=work, args=[dict(input_feed)]).start()

    def run_with_ort_values(
        self,
        output_names: Sequence[str] | None,
        input_dict_ort_values: Mapping[str, OrtValue],
        run_options: RunOptions | None = None,
    ) -> list[OrtValue]:
        return [OrtValue(array) for array in self.run(output_names, input_dict_ort_values, run_options)]

    def io_binding(self) -> IOBinding:
        return IOBinding(self)

    def run_with_iobinding(self, iobinding: IOBinding, run_options: RunOptions | None = None) -> None:
        if not iobinding._destinations:
            raise RuntimeError("At least one output should be requested.")
        iobinding._deliver(self.run(list(iobinding._destinations), iobinding._inputs, run_options))

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        """They are constants, except in runs that feed them. Those runs have a plan of their own."""
        return list(self._overridable)

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self._model)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {name: {} for name in self._providers}

    def set_providers(
        self,
        providers: Sequence[_providers.Provider] | None = None,
        provider_options: Sequence[Mapping[Any, Any]] | None = None,
    ) -> None:
        self._start(providers, provider_options)

    def end_profiling(self) -> str:
        """The name of the profile's file, which is empty since none is written."""
        return ""

    def disable_fallback(self) -> None:
        """Edgewise never retries a failed run on another provider, so there is nothing to turn off."""

    def enable_fallback(self) -> None:
        """Edgewise falls back node by node when it plans, so there is nothing to turn on."""
