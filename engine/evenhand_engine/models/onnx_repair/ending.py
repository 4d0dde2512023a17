"""Find where a graph's scores can be changed so that all of its outputs follow."""

from dataclasses import dataclass

import onnx
from onnx import TensorProto

from evenhand_engine.models.abilities import Inapplicable
from evenhand_engine.models.onnx_loading import RESHAPING
from evenhand_engine.models.onnx_models import OnnxModel

_FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.FLOAT16)


@dataclass(frozen=True)
class Ending:
    tensor: str
    """The last tensor that holds the scores, before any activation that the graph ends in."""

    element_type: int
    activation: str | None
    holds_probabilities: bool
    """Whether the tensor itself holds probabilities, as that of a scikit-learn classifier does."""

    separate_label: str | None
    """A label output that is not computed from the tensor, and so must be computed anew."""


def find_ending(model: OnnxModel) -> Ending:
    proto, label, gives_probabilities = model.read_graph(), model.label_output, model.gives_probabilities
    graph = proto.graph
    if model.task == "multilabel":
        raise Inapplicable("it is a multi-label ONNX graph")
    if any(node.op_type == "SVMClassifier" for node in graph.node):
        raise Inapplicable("the label of a support-vector machine does not follow from its scores")
    producers = {output: node for node in graph.node for output in node.output}
    activations = ("Softmax", "Sigmoid") if gives_probabilities else ("LogSoftmax", "Exp")
    tensor, activation = model.scores_output, None
    while (node := producers.get(tensor)) is not None:
        if activation is None and node.op_type in activations:
            activation = node.op_type
        elif node.op_type not in RESHAPING:
            break
        tensor = node.input[0]
    types = onnx.shape_inference.infer_shapes(proto).graph
    stated = (each.type.tensor_type.elem_type for each in [*types.value_info, *types.output] if each.name == tensor)
    element_type = next(stated, 0) or TensorProto.FLOAT
    if tensor not in producers or element_type not in _FLOATS:
        raise Inapplicable("its graph computes no scores that can be moved")
    following = {tensor}
    for node in graph.node:
        if following.intersection(node.input):
            following.update(node.output)
    if others := [each.name for each in graph.output if each.name not in following and each.name != label]:
        raise Inapplicable(f'its output "{others[0]}" is not computed from its scores, and would not follow them')
    separate_label = None if label in following else label
    return Ending(tensor, element_type, activation, gives_probabilities and activation is None, separate_label)
