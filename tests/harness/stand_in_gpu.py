"""A pytest plug-in that gives the engine a stand-in GPU: `pytest -p tests.harness.stand_in_gpu`.

The device is torch's spare back end, and its tensors compute on the CPU. Like CUDA, it refuses to mix them with the
CPU's own, or to hand them to NumPy. It shows nothing of CUDA's speed, memory, rounding or streams.
"""

import copy
from collections import Counter
from contextlib import nullcontext
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map
from torch.utils.backend_registration import _DummyBackendModule, _setup_privateuseone_for_python_backend

from evenhand_engine.models.networks.running import device

NAME = "standin"
aten = torch.ops.aten
CALLS = Counter()
# CUDA lets these take a tensor from the CPU too.
_CROSSING = {aten.copy_, aten._to_copy, aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}


class _Stream:
    def wait_stream(self, other):
        CALLS["wait_stream"] += 1


class _Module(_DummyBackendModule):
    """The part of `torch.cuda` that the engine uses."""

    Stream = current_stream = default_stream = _Stream

    def set_stream(self, stream):
        CALLS["set_stream"] += 1

    def get_device_name(self):
        return "a stand-in"

    def get_device_properties(self, _):
        return SimpleNamespace(total_memory=2**30)

    def empty_cache(self):
        CALLS["empty_cache"] += 1

    def mem_get_info(self):
        return 2**29, 2**30

    def is_bf16_supported(self, including_emulation):
        return True

    def get_amp_supported_dtype(self):
        return [torch.float16, torch.bfloat16]

    def get_rng_state(self, _):
        return torch.get_rng_state()

    def set_rng_state(self, state, _):
        torch.set_rng_state(state)


_setup_privateuseone_for_python_backend(NAME, _Module())


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, values):
        layout = {"strides": values.stride(), "storage_offset": values.storage_offset(), "dtype": values.dtype}
        made = cls._make_wrapper_subclass(cls, values.shape, device=f"{NAME}:0", **layout)
        made.values_on_cpu = values
        return made

    def __repr__(self):
        return f"{NAME} {self.values_on_cpu}"

    def tolist(self):
        return self.values_on_cpu.tolist()

    def __deepcopy__(self, memo):
        made = OnDevice(self.values_on_cpu.clone()).requires_grad_(self.requires_grad)
        vars(made).update(copy.deepcopy({key: value for key, value in vars(self).items() if key != "values_on_cpu"}))
        return memo.setdefault(id(self), made)

    def __tensor_flatten__(self):
        return ["values_on_cpu"], None

    @staticmethod
    def __tensor_unflatten__(inner, *_):
        return OnDevice(inner["values_on_cpu"])

    @classmethod
    def __torch_dispatch__(cls, operation, types, args=(), kwargs=None):
        return _compute(operation, *args, **kwargs or {})


def _on_cpu(value):
    if isinstance(value, torch.device):
        return torch.device("cpu")
    return value.values_on_cpu if isinstance(value, OnDevice) else value


def _compute(operation, *args, **kwargs):
    CALLS["operations"] += 1
    tensors = [value for value in tree_leaves((args, kwargs)) if isinstance(value, torch.Tensor)]
    strays = [tensor for tensor in tensors if not isinstance(tensor, OnDevice) and tensor.dim()]
    indexes_the_cpu = "index" in operation.__name__ and bool(strays) and strays[0] is args[0]
    if strays and (operation.overloadpacket not in _CROSSING or indexes_the_cpu):
        raise RuntimeError(f"Expected all tensors to be on the same device, but {operation} got one on the CPU.")
    if operation.overloadpacket is aten.to:
        # In inference mode, torch hands over this call whole.
        return operation.decompose(*args, **kwargs)
    found = operation(*tree_map(_on_cpu, args), **tree_map(_on_cpu, kwargs))
    if operation.overloadpacket is aten.copy_:
        return args[0]
    if kwargs.get("device") is not None and kwargs["device"].type == "cpu":
        return found
    # A view of an ordinary tensor stays ordinary in inference mode.
    with torch.inference_mode(False) if operation.is_view and not args[0].is_inference() else nullcontext():
        made = tree_map(lambda value: OnDevice(value) if isinstance(value, torch.Tensor) else value, found)
    return return_and_correct_aliasing(operation, args, kwargs, made)


def _pin(tensor):
    CALLS["pin_memory"] += 1
    return tensor


_kernels = torch.library.Library("aten", "IMPL")
for _factory in (aten.empty.memory_format, aten.empty_strided.default, aten.arange.start_out, aten.copy_.default):
    _kernels.impl(
        _factory, lambda *args, _factory=_factory, **kwargs: _compute(_factory, *args, **kwargs), "PrivateUse1"
    )
_autocast = torch.library.Library("_", "IMPL")
_autocast.fallback(torch.library.fallthrough_kernel, "AutocastPrivateUse1")
torch.Tensor.pin_memory = _pin
device.GPU = NAME


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"The stand-in GPU was used for: {dict(CALLS)}")
