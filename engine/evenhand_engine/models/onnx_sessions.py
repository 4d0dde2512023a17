"""Open an ONNX graph on the GPU, where ONNX Runtime was built for one, and otherwise on the CPU."""

import functools
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pyarrow as pa

from evenhand_engine.models.extras import require

CUDA, _CPU = "CUDAExecutionProvider", "CPUExecutionProvider"
# By default the CUDA provider rounds to TF32, and picks its convolutions by timing them. Either can flip a close call.
_CUDA_OPTIONS = {"use_tf32": "0", "cudnn_conv_algo_search": "HEURISTIC"}


@functools.cache
def _providers() -> list[tuple[str, dict[str, str]]]:
    runtime = require("onnxruntime", "onnx")
    if CUDA not in runtime.get_available_providers():
        return [(_CPU, {})]
    # CUDA's libraries come with torch, in a folder where ONNX Runtime looks only when it is asked to.
    runtime.preload_dlls()
    return [(CUDA, _CUDA_OPTIONS), (_CPU, {})]


def open_session(model: Path | bytes) -> Any:
    runtime = require("onnxruntime", "onnx")
    options = runtime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = pa.cpu_count(), 3
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return runtime.InferenceSession(model, options, providers=_providers())


def require_cuda_provider() -> None:
    """A build for CUDA that cannot start it falls back to the CPU, and says so only in its log."""
    if find_spec("onnxruntime") is None or CUDA not in dict(_providers()):
        return
    example = require("onnxruntime.datasets", "onnx").get_example("sigmoid.onnx")
    if CUDA not in open_session(Path(example)).get_providers():
        raise RuntimeError("onnxruntime-gpu cannot use the GPU. Check that it is built for the same CUDA as torch.")
