"""Train several small networks as one, since starting an operation takes them longer than its arithmetic does."""

import torch
from torch import Tensor, nn

from evenhand_engine.amplification.designs import SVM, Design
from evenhand_engine.models.networks.running.device import device_kind, pick_device

# The arithmetic of a stack's forward pass, up to which a larger stack is quicker for each of its networks.
_WORK_A_STACK = {"cpu": 1.2e7, "gpu": 5e10}
_MOST_NETWORKS = 16
# Smaller batches save no memory, since the weights then take most of it.
_FEWEST_ROWS = 128


def stack_size(design: Design, work_per_row: float) -> int:
    """Only builtin networks are stacked. Others may draw random numbers, which a stack would share out by position."""
    architecture, kind = design.model.architecture, device_kind(pick_device())
    # A CPU is slower at a stack's grouped convolutions than at plain ones.
    family = "builtin:fc" if kind == "cpu" else "builtin:"
    if design.mode == "head" or architecture == SVM or not architecture.startswith(family):
        return 1
    work = work_per_row * max(design.training.batch_size, _FEWEST_ROWS)
    return max(1, min(int(_WORK_A_STACK[kind] / work), _MOST_NETWORKS))


class Stack(nn.Module):
    """Independent networks of one shape. A batch holds the first one's rows, then the second's."""

    def __init__(self, cores: list[nn.Module]) -> None:
        """The first core takes in the weights of all, so its layers can be set to train or evaluate as usual."""
        super().__init__()
        self.layers, self.count = cores[0], len(cores)
        for name, stacked in _stacked(cores).items():
            owner, _, own_name = name.rpartition(".")
            layer = self.layers.get_submodule(owner)
            is_weight = isinstance(getattr(layer, own_name), nn.Parameter)
            setattr(layer, own_name, nn.Parameter(stacked) if is_weight else stacked)

    def forward(self, batch: Tensor) -> Tensor:
        def one(own: dict[str, Tensor], rows: Tensor) -> Tensor:
            logits: Tensor = torch.func.functional_call(self.layers, own, rows)
            return logits

        logits: Tensor = torch.vmap(one)(_state(self.layers), batch.view(self.count, -1, *batch.shape[1:]))
        return logits.flatten(0, 1)


def _state(core: nn.Module) -> dict[str, Tensor]:
    """Batch norm's count of batches is left out, since it is the same for all."""
    return {name: tensor for name, tensor in core.state_dict(keep_vars=True).items() if tensor.is_floating_point()}


def _stacked(cores: list[nn.Module]) -> dict[str, Tensor]:
    states = list(map(_state, cores))
    return {name: torch.stack([state[name].detach() for state in states]) for name in states[0]}
