"""The paper's CIFAR-100 experiments at a size that two cores can run, and the trials of what k depends on."""

from benchmarks.paper.specs import PAPER_TRAINING, Body

_SGD = {name: PAPER_TRAINING[name] for name in ("optimizer", "learning_rate", "schedule")}
# The paper's appendix E says that aquatic mammals and medium mammals share a label.
_CIFAR_TASK = [[["aquatic mammals", "flowers"], ["medium mammals", "carnivores"]]]
_CROSSED_CIFAR_TASK = [[["flowers", "aquatic mammals"], ["medium mammals", "carnivores"]]]
_UNLIKE_CIFAR_TASK = [[["trees", "food containers"], ["medium mammals", "carnivores"]]]
_FASHION_TASK = [[["Trouser", "Sneaker"], ["T-shirt", "Shirt"]]]


def _builtin(name: str, width: int | None = None) -> Body:
    return {"architecture": f"builtin:{name}", "preprocess": {"size": 32}, "width": width}


def _images(uri: str) -> Body:
    return {"uri": uri, "input": "image", "label": "label"}


def at_full_size(cifar: str) -> dict[str, Body]:
    """The paper's k for ResNet-18, at its width and length. It needs a GPU."""
    sizes = {"rows_per_group": 4800, "training": PAPER_TRAINING, "runs": 1, "curve_points": 10}
    return {"resnet18_k": {"dataset": _images(cifar), "model": _builtin("resnet18"), "stitched": {"tasks": 30}} | sizes}


def experiments(cifar: str) -> dict[str, Body]:
    """Figures 2 to 4 of the paper, with its optimiser."""

    def study(model: Body, rows: int, epochs: int, **fields: object) -> Body:
        sizes = {"rows_per_group": rows, "training": PAPER_TRAINING | {"epochs": epochs}}
        return {"dataset": _images(cifar), "model": model, "runs": 1, "curve_points": 1} | sizes | fields

    resnet = _builtin("resnet18", 16)
    # LeNet alone has no batch norm. On raw pixels it would spend much of a short training at chance.
    lenet = _builtin("lenet") | {"preprocess": {"size": 32, "mean": 0.5, "std": 0.25}}
    self_supervised = {"architecture": "transformers", "uri": "hf://facebook/dinov2-small", "preprocess": {"size": 28}}
    quick = [_builtin("fc3"), lenet, resnet, self_supervised]
    slow = [_builtin("fc5"), _builtin("resnet34", 16)]
    return {
        "extremes": study(resnet, 4800, 50, stitched={"tasks": _CIFAR_TASK}, runs=5, curve_points=10),
        "architectures": study(resnet, 2400, 40, stitched={"tasks": 30}, sweep={"architecture": quick}, curve_points=4),
        "class_pairs": study(resnet, 4800, 15, class_pairs=True, sweep={"architecture": quick + slow}),
    }


def variations(cifar: str, fashion: str) -> dict[str, Body]:
    """Two small studies of Fashion-MNIST and one of CIFAR-100, each followed by copies that change one thing."""
    lenet = {"dataset": _images(fashion), "model": _builtin("lenet"), "stitched": {"tasks": 10}, "runs": 1}
    lenet |= {"rows_per_group": 200, "test_rows_per_group": 600, "curve_points": 1}
    resnet = {"dataset": _images(fashion), "model": _builtin("resnet18", 8), "stitched": {"tasks": _FASHION_TASK}}
    resnet |= {"rows_per_group": 1500, "runs": 5, "curve_points": 1}
    resnet_on_cifar = resnet | {"dataset": _images(cifar), "stitched": {"tasks": _CIFAR_TASK}}
    short, brief = {"epochs": 8, "batch_size": 50}, {"epochs": 10}
    with_sgd = resnet_on_cifar | {"model": _builtin("resnet18", 16), "training": PAPER_TRAINING | {"epochs": 25}}
    with_sgd |= {"runs": 4}
    return {
        "lenet": lenet | {"training": short},
        "lenet_cifar": lenet | {"training": short, "dataset": _images(cifar)},
        "lenet_sgd": lenet | {"training": short | _SGD},
        "lenet_longer": lenet | {"training": short | {"epochs": 80}},
        "lenet_equal_steps": lenet | {"training": short | {"steps": 64}},
        "lenet_more_rows": lenet | {"training": short, "rows_per_group": 2000},
        "resnet": resnet | {"training": brief},
        "resnet_cifar": resnet_on_cifar | {"training": brief},
        "resnet_cifar_crossed": resnet_on_cifar | {"training": brief, "stitched": {"tasks": _CROSSED_CIFAR_TASK}},
        "resnet_cifar_unlike": resnet_on_cifar | {"training": brief, "stitched": {"tasks": _UNLIKE_CIFAR_TASK}},
        "resnet_sgd": resnet | {"training": brief | _SGD},
        "resnet_longer": resnet | {"training": {"epochs": 40}},
        "resnet_equal_steps": resnet | {"training": {"steps": 240}},
        "paper_task": with_sgd,
        "paper_task_longer": with_sgd | {"training": PAPER_TRAINING, "curve_points": 10},
        "paper_task_wider": with_sgd | {"model": _builtin("resnet18", 64)},
    }
