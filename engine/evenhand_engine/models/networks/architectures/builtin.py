"""The networks of Bell and Sagun's difficulty-amplification study, sized to fit any input."""

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn

from evenhand_engine.data.names import listed
from evenhand_schemas.errors import InputError

Shape = tuple[int, ...]

_MOST_PARAMETERS = 500_000_000


def _fully_connected(depth: int, shape: Shape, class_count: int, width: int | None) -> nn.Module:
    sizes = [math.prod(shape), *[width or 256] * depth]
    # The inputs' statistics never move, so their plain mean is right from the first step.
    return nn.Sequential(nn.Flatten(), nn.BatchNorm1d(sizes[0], momentum=None), *_dense(sizes, class_count))


def _dense(sizes: list[int], class_count: int) -> list[nn.Module]:
    hidden = [layer for inputs, outputs in pairwise(sizes) for layer in (nn.Linear(inputs, outputs), nn.ReLU())]
    return [*hidden, nn.Linear(sizes[-1], class_count)]


def _with_dense_top(features: list[nn.Module], shape: Shape, sizes: list[int], class_count: int) -> nn.Module:
    probe = nn.Sequential(*features)
    flat = probe(torch.zeros(1, *shape)).numel()
    return nn.Sequential(*features, nn.Flatten(), *_dense([flat, *sizes], class_count))


def _lenet(shape: Shape, class_count: int, width: int | None) -> nn.Module:
    channels = _image_channels("lenet", shape, smallest=16)
    features = [nn.Conv2d(channels, 6, 5), nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(6, 16, 5), nn.ReLU(), nn.MaxPool2d(2)]
    return _with_dense_top(features, shape, [width or 120, width or 84], class_count)


def _alexnet(shape: Shape, class_count: int, width: int | None) -> nn.Module:
    channels = _image_channels("alexnet", shape, smallest=16)
    # The original's first layer, 11 wide with a stride of 4, would leave nothing of a small image.
    first = nn.Conv2d(channels, 64, 11, 4, 2) if min(shape[1:]) >= 128 else nn.Conv2d(channels, 64, 3, 2, 1)
    features: list[nn.Module] = [first, nn.ReLU(), nn.MaxPool2d(2), nn.Conv2d(64, 192, 5, padding=2), nn.ReLU()]
    features.append(nn.MaxPool2d(2))
    for inputs, outputs in pairwise((192, 384, 256, 256)):
        features += [nn.Conv2d(inputs, outputs, 3, padding=1), nn.ReLU()]
    network = _with_dense_top([*features, nn.MaxPool2d(2)], shape, [width or 4096] * 2, class_count)
    # Eight layers with no normalisation barely learn from the default initialisation.
    for layer in list(network.children())[:-1]:
        if isinstance(layer, nn.Conv2d | nn.Linear):
            nn.init.kaiming_normal_(layer.weight, nonlinearity="relu")
    return network


def _normalised_convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Module:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class _Residual(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int, *, bottleneck: bool) -> None:
        super().__init__()
        self.outputs = width * 4 if bottleneck else width
        if bottleneck:
            layers = [(inputs, width, 1, 1), (width, width, 3, stride), (width, self.outputs, 1, 1)]
        else:
            layers = [(inputs, width, 3, stride), (width, width, 3, 1)]
        parts = [part for layer in layers for part in (_normalised_convolution(*layer), nn.ReLU())]
        self.branch = nn.Sequential(*parts[:-1])
        reshapes = stride != 1 or inputs != self.outputs
        self.shortcut = _normalised_convolution(inputs, self.outputs, 1, stride) if reshapes else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.branch(features) + self.shortcut(features))


def _resnet(depths: Shape, shape: Shape, class_count: int, width: int | None, *, bottleneck: bool = False) -> nn.Module:
    """torchvision's layout, with `width` channels in the first stage where it has 64."""
    width = channels = width or 64
    stem = _normalised_convolution(_image_channels("resnet", shape, smallest=8), width, 7, 2)
    layers = [stem, nn.ReLU(), nn.MaxPool2d(3, 2, 1)]
    for stage, depth in enumerate(depths):
        for index in range(depth):
            block = _Residual(channels, width * 2**stage, 2 if stage and not index else 1, bottleneck=bottleneck)
            layers.append(block)
            channels = block.outputs
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, class_count))


def _image_channels(name: str, shape: Shape, smallest: int) -> int:
    if len(shape) != 3:
        raise InputError(f"builtin:{name} takes images. For columns of numbers, use builtin:fc3 or builtin:fc5.")
    if min(shape[1:]) < smallest:
        raise InputError(f"builtin:{name} needs images of at least {smallest} pixels a side: raise preprocess.size.")
    return shape[0]


_NETWORKS: dict[str, Callable[[Shape, int, int | None], nn.Module]] = {
    "fc3": partial(_fully_connected, 3),
    "fc5": partial(_fully_connected, 5),
    "lenet": _lenet,
    "alexnet": _alexnet,
    "resnet18": partial(_resnet, (2, 2, 2, 2)),
    "resnet34": partial(_resnet, (3, 4, 6, 3)),
    "resnet50": partial(_resnet, (3, 4, 6, 3), bottleneck=True),
}


def build_builtin(name: str, input_shape: Shape, class_count: int, width: int | None) -> nn.Module:
    """A freshly initialised network. `input_shape` is one row's: (features,) or (channels, height, width)."""
    if name == "svm":
        raise InputError("builtin:svm has no checkpoint. It can be trained in a study, or for amplification.")
    if name not in _NETWORKS:
        raise InputError(f'There is no builtin network "{name}". There are {listed([*_NETWORKS, "svm"])}.')
    with torch.device("meta"):
        count = sum(weights.numel() for weights in _NETWORKS[name](input_shape, class_count, width).parameters())
    if count > _MOST_PARAMETERS:
        raise InputError(
            f"builtin:{name} would have {count:,} parameters at this width and input size. "
            f"The limit is {_MOST_PARAMETERS:,}."
        )
    return _NETWORKS[name](input_shape, class_count, width)
