"""Repair a graph that reads images and ends in a Gemm, by changing that layer. The layers below it stay as they are."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from onnx import helper, numpy_helper
from sklearn.linear_model import Ridge

from evenhand_engine.context import Context
from evenhand_engine.data.arrays import Floats
from evenhand_engine.models.abilities import Distillation, Inapplicable, Logits, Randomness, TrainingSample
from evenhand_engine.models.inputs.readers import Batch
from evenhand_engine.models.networks.training.image_transforms import transform_images
from evenhand_engine.models.onnx_models import OnnxModel, open_session
from evenhand_engine.models.onnx_repair.ending import find_ending
from evenhand_engine.models.onnx_repair.nodes import Nodes
from evenhand_engine.models.tables.tuner import Addition, AdditiveTuner, TermSize
from evenhand_schemas.specs.remediation import Method

_RIDGE = 1e-4


class NewHead:
    """The last layer, as a linear model of the features that reach it. A term is a change to its weights and bias."""

    tree_count = 0

    def __init__(self, model: OnnxModel) -> None:
        ending, self.write = find_ending(model), model.write
        self._model, self._ending, graph = model, ending, model.read_graph().graph
        node, stored = self._gemm(graph), {tensor.name: tensor for tensor in graph.initializer}
        options = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        names = [name for name in node.input[1:] if name]
        if node.op_type != "Gemm" or options.get("transA") or not stored.keys() >= set(names):
            raise Inapplicable("its graph does not end in a Gemm with stored weights")
        if ending.separate_label or ending.holds_probabilities:
            raise Inapplicable("its outputs do not all follow from the logits of its last layer")
        weights, *bias = (numpy_helper.to_array(stored[name]).astype(np.float64) for name in names)
        self.weights = options.get("alpha", 1) * (weights if options.get("transB") else weights.T)
        self.width, self._features = len(self.weights), node.input[0]
        self.bias = np.zeros(self.width) + (options.get("beta", 1) * bias[0].ravel() if bias else 0)

    def tuner(self, method: Method, search_inputs: Batch, context: Context) -> "HeadTuner":
        proto = self._model.read_graph()
        proto.graph.output.append(helper.make_empty_tensor_value_info(self._features))
        session = open_session(proto.SerializeToString())
        backbone = replace(
            self._model, session=session, scores_output=self._features, label_output=None, gives_probabilities=False
        )
        return HeadTuner(self, backbone, method, search_inputs, context)

    def raw_scores(self, batch: Batch) -> Floats:
        return np.asarray(batch @ self.weights.T + self.bias)

    def fit_term(self, batch: Batch, targets: Floats, weights: Floats, size: TermSize) -> tuple[Floats, Floats]:
        fitted = Ridge(_RIDGE * float(batch.var(axis=0).sum()) * batch.shape[1] + 1e-9).fit(batch, targets, weights)
        return fitted.coef_.reshape(self.weights.shape), fitted.intercept_

    def term_scores(self, term: tuple[Floats, Floats], batch: Batch) -> Floats:
        return np.asarray(batch @ term[0].T + term[1])

    def with_terms(self, terms: list[tuple[Any, float]], bias: Floats) -> Any:
        proto = self._model.read_graph()
        graph, nodes, dtype = proto.graph, Nodes(proto), helper.tensor_dtype_to_np_dtype(self._ending.element_type)
        node, starts = self._gemm(graph), (self.weights, self.bias + bias)
        head = [sum((scale * term[part] for term, scale in terms), start) for part, start in enumerate(starts)]
        # The old tensors may serve other nodes too, so the new ones get names of their own.
        old, new = set(node.input[1:]), [nodes.constant(values, dtype) for values in head]
        node.CopyFrom(helper.make_node("Gemm", [self._features, *new], node.output, node.name, transB=1))
        nodes.insert_after(self._features)
        unused = old - {name for each in graph.node for name in each.input}
        for entries in (graph.initializer, graph.input, graph.value_info):
            for entry in [entry for entry in entries if entry.name in unused]:
                entries.remove(entry)
        return proto

    def _gemm(self, graph: Any) -> Any:
        return next(node for node in graph.node if self._ending.tensor in node.output)


class HeadTuner(AdditiveTuner):
    """It is given images, and hands their features to the head."""

    def __init__(
        self, head: NewHead, backbone: OnnxModel, method: Method, search_inputs: Batch, context: Context
    ) -> None:
        self._head, self._backbone, self._method, self._context = head, backbone, method, context
        super().__init__(head, self.features(search_inputs))

    def features(self, inputs: Batch | None) -> Logits:
        """Features, which have two axes where images have four, are returned as they are."""
        if inputs is None or inputs.ndim == 2:
            return self._search_inputs if inputs is None else inputs
        return self._backbone.outputs_in_batches(inputs, self._backbone.batch_size(self._context)).astype(np.float32)

    def head(self) -> tuple[Logits, Logits | None]:
        return self._head.weights.astype(np.float32), self._head.bias.astype(np.float32)

    def with_head(self, weights: Logits, bias: Logits | None) -> Addition:
        change = weights - self._head.weights, (0 if bias is None else bias) - self._head.bias
        return self._with_fitted(self.unchanged, change)

    def logits(self, update: Addition, inputs: Batch) -> Logits:
        return super().logits(update, self.features(inputs))

    def distil(self, plan: Distillation) -> tuple[Addition, int]:
        return super().distil(replace(plan, inputs=self.features(plan.inputs)))

    def fine_tunings(self, *, by_class: bool) -> list[str]:
        return ["the head"]

    def fine_tune(
        self, start: Addition, sample: TrainingSample, way: str | None, random: Randomness
    ) -> tuple[Addition, int]:
        return super().fine_tune(start, replace(sample, inputs=self.features(sample.inputs)), way, random)[0], 0

    def augment(self, inputs: Batch, random: np.random.Generator) -> Batch:
        parts = torch.split(torch.from_numpy(inputs), 256)
        return torch.cat([transform_images(part, self._method.augmentation, random) for part in parts]).numpy()
