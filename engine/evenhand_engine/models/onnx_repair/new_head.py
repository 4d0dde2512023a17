"""Repair a graph that reads images and ends in a Gemm, by changing that layer. The layers below it stay as they are."""

from dataclasses import replace
from typing import Any

import numpy as np
from onnx import helper, numpy_helper

from evenhand_engine.context import Context
from evenhand_engine.models.abilities import Head, Inapplicable
from evenhand_engine.models.head_tuner import HeadTuner, LinearModel
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.onnx_models import OnnxModel
from evenhand_engine.models.onnx_repair.ending import find_ending
from evenhand_engine.models.onnx_repair.nodes import Nodes
from evenhand_engine.models.onnx_sessions import open_session
from evenhand_schemas.specs.remediation import Method


class NewHead:
    """Reads a graph's last layer, and writes the graph with another."""

    def __init__(self, model: OnnxModel) -> None:
        ending = find_ending(model)
        self._model, self._ending, graph = model, ending, model.read_graph().graph
        node, stored = self._gemm(graph), {tensor.name: tensor for tensor in graph.initializer}
        options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        names = [name for name in node.input[1:] if name]
        if node.op_type != "Gemm" or options.get("transA") or not stored.keys() >= set(names):
            raise Inapplicable("its graph does not end in a Gemm with stored weights")
        if ending.separate_label or ending.holds_probabilities:
            raise Inapplicable("its outputs do not all follow from the logits of its last layer")
        weights, *bias = (numpy_helper.to_array(stored[name]).astype(np.float64) for name in names)
        weights = options.get("alpha", 1) * (weights if options.get("transB") else weights.T)
        self._head = Head(weights, np.zeros(len(weights)) + (options.get("beta", 1) * bias[0].ravel() if bias else 0))
        self._features = node.input[0]

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> HeadTuner:
        proto = self._model.read_graph()
        proto.graph.output.append(helper.make_empty_tensor_value_info(self._features))
        session = open_session(proto.SerializeToString())
        backbone = replace(
            self._model, session=session, scores_output=self._features, label_output=None, gives_probabilities=False
        )
        model = LinearModel(
            self._head,
            lambda images: backbone.outputs_in_batches(images, backbone.batch_size(context)).astype(np.float32),
            lambda head, folder: self._model.write(self._graph_with(head), folder),
        )
        return HeadTuner(model, search_inputs)

    def _graph_with(self, head: Head) -> Any:
        proto = self._model.read_graph()
        graph, nodes, dtype = proto.graph, Nodes(proto), helper.tensor_dtype_to_np_dtype(self._ending.element_type)
        node = self._gemm(graph)
        # The old tensors may serve other nodes too, so the new ones get names of their own.
        old, new = set(node.input[1:]), [nodes.constant(values, dtype) for values in head if values is not None]
        node.CopyFrom(helper.make_node("Gemm", [self._features, *new], node.output, node.name, transB=1))
        nodes.insert_after(self._features)
        unused = old - {name for each in graph.node for name in each.input}
        for entries in (graph.initializer, graph.input, graph.value_info):
            for entry in [entry for entry in entries if entry.name in unused]:
                entries.remove(entry)
        return proto

    def _gemm(self, graph: Any) -> Any:
        return next(node for node in graph.node if self._ending.tensor in node.output)
