"""A worker that needs its GPU does not let ONNX Runtime fall back to the CPU."""

import onnxruntime
import pytest
import torch
from onnxruntime.datasets import get_example

from evenhand_engine.models import onnx_sessions


def test_a_build_for_cuda_loads_its_libraries_and_must_be_able_to_start(monkeypatch):
    onnx_sessions.require_cuda_provider()
    loaded, opened = [], onnxruntime.InferenceSession
    monkeypatch.setattr(onnx_sessions, "_providers", onnx_sessions._providers.__wrapped__)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [onnx_sessions.CUDA, "CPUExecutionProvider"])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: loaded.append(True))
    monkeypatch.setattr(onnxruntime, "InferenceSession", lambda *given, providers: opened(*given, providers[1:]))
    with pytest.raises(RuntimeError, match="cannot use the GPU"):
        onnx_sessions.require_cuda_provider()
    assert loaded


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
def test_a_graph_runs_on_the_gpu():
    session = onnx_sessions.open_session(get_example("sigmoid.onnx"))
    assert onnx_sessions.CUDA in session.get_providers(), "Install onnxruntime-gpu in place of onnxruntime."
    values = torch.linspace(-3, 3, 60).view(3, 4, 5)
    assert session.run(None, {"x": values.numpy()})[0] == pytest.approx(values.sigmoid().numpy(), abs=1e-6)
