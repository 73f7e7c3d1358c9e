"""Execution providers: the CPU's stands for the default backends, and each backend is a provider under its own name."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

from .._native import backend_names, has_gpu

CPU = "CPUExecutionProvider"
# These mean GpuAcc where there is a real GPU. OpenCL on a CPU would only slow a script down.
GPUS = [f"{name}ExecutionProvider" for name in ("CUDA", "Tensorrt", "ROCM", "MIGraphX", "Dml", "WebGpu")]
Provider: TypeAlias = str | tuple[str, Mapping[Any, Any]]


def get_available_providers() -> list[str]:
    """Scripts pass this list straight back, so it leaves out the backends, which would override the default."""
    return [CPU]


def get_all_providers() -> list[str]:
    return [CPU, *backend_names()]


def get_device() -> str:
    return "CPU"


def choose(providers: Sequence[Provider] | None, options: Sequence[Mapping[Any, Any]] | None) -> list[str]:
    """The providers that will be used, in order, with the CPU's last. Warns about those that do not exist here."""
    providers = [providers] if isinstance(providers, str) else providers or []
    if options and len(options) != len(providers):
        raise ValueError("'providers' and 'provider_options' should be the same length if both are given.")
    known = {name.lower(): name for name in get_all_providers()}
    chosen = []
    for provider in providers:
        name = provider[0] if isinstance(provider, tuple) and len(provider) == 2 else provider
        if not isinstance(name, str):
            raise ValueError("'providers' values must be either strings or (string, dict) tuples.")
        if name.lower() in known:
            chosen.append(known[name.lower()])
        elif name in GPUS and has_gpu():
            chosen.append(name)
        else:
            warnings.warn(
                f"Specified provider '{name}' is not in available provider names."
                f"Available providers: '{', '.join(known.values())}'",
                stacklevel=4,
            )
    chosen.append(CPU)
    return list(dict.fromkeys(chosen[: chosen.index(CPU) + 1]))


def backends_for(chosen: Sequence[str], *, cpu_fallback: bool) -> list[str]:
    """Empty for the default backends."""
    backends = ["GpuAcc" if name in GPUS else name for name in chosen if name != CPU]
    if cpu_fallback and backends and not any(name.startswith("Cpu") for name in backends):
        backends.append("CpuAcc")
    return backends
