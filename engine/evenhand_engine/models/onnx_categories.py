"""Find the numbers that a graph's encoders know, by following each input column to them."""

from collections import defaultdict
from typing import Any

from onnx import numpy_helper

_KEEP_COLUMNS = ("Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Imputer")
_PICK_COLUMNS = ("Gather", "ArrayFeatureExtractor")
_LISTS = ("cats_int64s", "keys_int64s", "keys_floats")


def known_numbers(graph: Any, columns: dict[str, list[int]]) -> dict[int, set[float]]:
    """`columns` says which of the model's columns each of the graph's inputs holds."""
    held: dict[str, list[int | None]] = {name: [*places] for name, places in columns.items()}
    stored, known = {tensor.name: tensor for tensor in graph.initializer}, defaultdict[int, set[float]](set)
    for node in graph.node:
        if node.op_type == "Concat" and all(name in held for name in node.input):
            held[node.output[0]] = [at for name in node.input for at in held[name]]
        if not node.input or (own := held.get(node.input[0])) is None:
            continue
        if node.op_type in _KEEP_COLUMNS:
            held[node.output[0]] = own
        elif node.op_type in _PICK_COLUMNS and node.input[1] in stored:
            picks = numpy_helper.to_array(stored[node.input[1]]).ravel().tolist()
            held[node.output[0]] = [own[at] if -len(own) <= at < len(own) else None for at in picks]
        elif len(own) == 1 and own[0] is not None:
            for attribute in (each for each in node.attribute if each.name in _LISTS):
                known[own[0]].update([*attribute.ints, *attribute.floats])
    return dict(known)
