"""Repair a graph that reads a table, by adding trees to its raw scores inside the graph."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper
from scipy import special

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Inapplicable
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.onnx_models import OnnxModel
from evenhand_engine.models.onnx_repair.ending import find_ending
from evenhand_engine.models.onnx_repair.nodes import ML_DOMAIN, Nodes
from evenhand_engine.models.onnx_repair.trees import Trees
from evenhand_engine.models.tables.tuner import AdditiveTuner, TakesTerms, TermSize
from evenhand_schemas.specs.remediation import Method

# A forest can give a probability of exactly 0, which has no logit.
_LEAST_PROBABILITY = 1e-7
_LAST_OPSET_WITH_THESE_TREES = 4


class AddedTrees(TakesTerms):
    def __init__(self, model: OnnxModel) -> None:
        ending, self.write = find_ending(model), model.write
        self._model, self._ending, proto = model, ending, model.read_graph()
        if any(each.domain == ML_DOMAIN and each.version > _LAST_OPSET_WITH_THESE_TREES for each in proto.opset_import):
            raise Inapplicable(f"it uses a version of {ML_DOMAIN} above {_LAST_OPSET_WITH_THESE_TREES}")
        if ending.separate_label and not model.own_classes:
            raise Inapplicable(f'its graph does not say which classes "{ending.separate_label}" holds')
        self.width = len(model.classes) if len(model.classes) > 2 else 1
        attributes = (each for node in proto.graph.node for each in node.attribute if each.name == "nodes_treeids")
        self.tree_count = sum(len(set(each.ints)) for each in attributes) // self.width or 100
        self._input_count = self._output_count = 0

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> AdditiveTuner:
        # A graph need not state its shapes, so a real row shows them.
        self._input_count = search_inputs.shape[1]
        self._output_count = self._model.outputs(search_inputs[:1]).values.shape[1]
        return AdditiveTuner(self, search_inputs)

    def raw_scores(self, batch: Batch) -> Floats:
        values = self._model.outputs_in_batches(batch, 16_384)
        if self._model.gives_probabilities and values.shape[1] == 1:
            values = special.logit(values.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY))
        elif self._model.gives_probabilities:
            values = np.log(values.clip(min=_LEAST_PROBABILITY))
        elif self._ending.activation == "Exp":
            values = np.log(values.clip(min=1e-38))
        return np.asarray(values[:, 1:] - values[:, :1] if values.shape[1] == 2 else values)

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> list[Trees]:
        return [Trees(batch, self._model.text_columns, target, weights, size) for target in targets.T]

    def term_scores(self, term: list[Trees], batch: Batch) -> Floats:
        return np.column_stack([trees.predict(batch) for trees in term])

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        """The new scores take the old ones' name, so every node that read those, such as a ZipMap, reads these."""
        proto, ending = self._model.read_graph(), self._ending
        nodes, count = Nodes(proto), self._output_count
        original = nodes.take_over(ending.tensor)
        scores = nodes.reshape(original, -1, count)
        scores = self._to_logits(nodes, scores, count) if ending.holds_probabilities else scores
        logits = scores = nodes.add("Add", scores, self._change(nodes, terms, bias, count))
        if ending.holds_probabilities:
            scores = nodes.add("Sigmoid", logits) if count == 1 else nodes.add("Softmax", logits, axis=1)
        nodes.add("Reshape", scores, nodes.add("Shape", original), output=ending.tensor)
        nodes.insert_after(original)
        if ending.separate_label:
            self._write_label(nodes, proto.graph, ending.separate_label, logits, count)
        return proto

    def _numbers(self, nodes: Nodes, values: Any) -> str:
        return nodes.constant(values, helper.tensor_dtype_to_np_dtype(self._ending.element_type))

    def _to_logits(self, nodes: Nodes, probabilities: str, count: int) -> str:
        def log(tensor: str) -> str:
            return nodes.add("Log", nodes.add("Max", tensor, self._numbers(nodes, [_LEAST_PROBABILITY])))

        if count > 1:
            return log(probabilities)
        return nodes.add("Sub", log(probabilities), log(nodes.add("Sub", self._numbers(nodes, [1]), probabilities)))

    def _change(self, nodes: Nodes, terms: list[tuple[Any, float]], bias: Floats, count: int) -> str:
        change, inputs = nodes.constant(bias[None], np.float32), self._input_columns(nodes) if terms else []
        for term, scale in terms:
            columns = [trees.write(nodes, inputs, scale) for trees in term]
            change = nodes.add("Add", change, nodes.add("Concat", *columns, axis=1))
        if count == 2:
            # The two columns move apart. A softmax reads their difference, and a sigmoid reads each alone.
            step = 1 if self._ending.activation == "Sigmoid" else 0.5
            change = nodes.add("Mul", change, nodes.constant([[-step, step]], np.float32))
        return nodes.add("Cast", change, to=self._ending.element_type)

    def _input_columns(self, nodes: Nodes) -> list[str]:
        names, count = [entry.name for entry in self._model.session.get_inputs()], self._input_count
        if len(names) > 1:
            return [nodes.reshape(name, -1, 1) for name in names]
        matrix = nodes.reshape(names[0], -1, count)
        if not self._model.text_columns:
            return [matrix]
        return [nodes.add("Gather", matrix, nodes.constant([at]), axis=1) for at in range(count)]

    def _write_label(self, nodes: Nodes, graph: Any, label: str, logits: str, count: int) -> None:
        output, own = next(each for each in graph.output if each.name == label), self._model.own_classes
        is_text = output.type.tensor_type.elem_type == TensorProto.STRING
        classes = nodes.constant(own, object) if is_text else nodes.constant([int(name) for name in own])
        both = nodes.add("Concat", nodes.add("Neg", logits), logits, axis=1) if count == 1 else logits
        chosen = nodes.add("Gather", classes, nodes.add("ArgMax", both, axis=1, keepdims=0))
        nodes.add("Reshape", chosen, nodes.add("Shape", nodes.take_over(label)), output=label)
        nodes.insert_after(graph.node[-1].output[0])
