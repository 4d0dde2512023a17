"""The two protocols that take rows in batches: MLflow's scoring server, and KServe's V2 (Open Inference) protocol."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from evenhand_engine.models.endpoints.protocol import Answer, BadReply, EndpointProtocol
from evenhand_engine.models.endpoints.values import ValueReader
from evenhand_engine.models.inputs.kinds import Images, InputKind
from evenhand_engine.models.inputs.prompts import Prompts
from evenhand_engine.models.inputs.raw_columns import Feature, RawColumns
from evenhand_engine.models.inputs.readers import Batch
from evenhand_schemas.errors import InputError
from evenhand_schemas.features.endpoints import InputTensors
from evenhand_schemas.model_spec import ModelSpec, Preprocess


@dataclass(frozen=True)
class _Column:
    name: str
    datatype: str
    """Its type, by the V2 protocol's name."""

    cells: list[Any]


@dataclass
class _BatchProtocol(EndpointProtocol):
    spec: ModelSpec
    inputs: InputKind
    preprocess: Preprocess | None
    values: ValueReader

    def _columns(self, batch: Batch) -> list[_Column]:
        if isinstance(self.inputs, Prompts):
            return [_Column("prompt", "BYTES", [self.inputs.prompt.fill(cells) for cells in batch.tolist()])]
        assert isinstance(self.inputs, RawColumns)
        if batch.dtype == object:
            # A judge is handed free text as it is, and not as the codes of a table's categories.
            return [_Column(self.inputs.features[0].name, "BYTES", batch[:, 0].tolist())]
        return [_column(feature, values) for feature, values in zip(self.inputs.features, batch.T, strict=True)]

    def _pixels(self, batch: Batch) -> Batch:
        assert self.preprocess is not None
        mean, std = (
            np.array(each, np.float32).reshape(-1, 1, 1) for each in (self.preprocess.mean, self.preprocess.std)
        )
        return np.asarray((batch.astype(np.float32) / 255 - mean) / std)


class Mlflow(_BatchProtocol):
    def request(self, batch: Batch, request_id: str) -> dict[str, Any]:
        body: dict[str, Any] = {"params": self.spec.parameters} if self.spec.parameters else {}
        if isinstance(self.inputs, Images):
            return body | {"inputs": self._pixels(batch).tolist()}
        columns = self._columns(batch)
        data = list(zip(*(column.cells for column in columns), strict=True))
        return body | {"dataframe_split": {"columns": [column.name for column in columns], "data": data}}

    def read(self, reply: Any, rows: int, request_id: str) -> Answer:
        predictions = reply.get("predictions") if isinstance(reply, dict) else reply
        if isinstance(predictions, dict):
            # A model with named tensors gives a list for each.
            if not all(isinstance(each, list) and len(each) == rows for each in predictions.values()):
                raise BadReply(f"had an output whose length is not that of the {rows:,} rows")
            predictions = [dict(zip(predictions, row, strict=True)) for row in zip(*predictions.values(), strict=True)]
        return self.values.read(predictions, rows)


class KserveV2(_BatchProtocol):
    has_second_axis = False
    """Whether a column is sent with the shape [n, 1], as Triton wants it."""

    def read_error(self, text: str, request: dict[str, Any]) -> None:
        if "shape" in text.lower() and len(request["inputs"][0]["shape"]) == 1:
            self.has_second_axis = True
            raise BadReply("refused columns of the shape [n]")

    def request(self, batch: Batch, request_id: str) -> dict[str, Any]:
        layout, parameters = self.spec.tensors or InputTensors(), dict(self.spec.parameters)
        if isinstance(self.inputs, Images):
            tensors = [
                _tensor(layout.name, layout.datatype or "FP32", batch.shape, self._pixels(batch).ravel().tolist())
            ]
        else:
            columns = self._columns(batch)
            text = next((column.name for column in columns if column.datatype == "BYTES"), None)
            if layout.per_column or (layout.per_column is None and text):
                tensors = [
                    _column_tensor(column, layout, (len(batch), *[1] * self.has_second_axis)) for column in columns
                ]
                # MLServer and KServe then hand the model a data frame. Other servers ignore it.
                parameters = {"content_type": "pd"} | parameters
            elif text:
                raise InputError(f'One tensor cannot hold the text of "{text}". Leave out model.tensors.per_column.')
            else:
                rows = zip(*(column.cells for column in columns), strict=True)
                data = [cell if cell is None else float(cell) for row in rows for cell in row]
                tensors = [_tensor(layout.name, layout.datatype or "FP64", batch.shape, data)]
        body: dict[str, Any] = {"id": request_id, "inputs": tensors} | (
            {"parameters": parameters} if parameters else {}
        )
        return body | ({"outputs": [{"name": self.spec.output}]} if self.spec.output else {})

    def read(self, reply: Any, rows: int, request_id: str) -> Answer:
        try:
            outputs = {str(tensor["name"]): _rows_of(tensor, rows) for tensor in reply["outputs"]}
        except (KeyError, TypeError, ValueError):
            raise BadReply("had no outputs, each with a name, a shape and data to match") from None
        if reply.get("id") not in (None, "", request_id):
            raise BadReply("had the id of another request")
        answer = self.values.read(
            [dict(zip(outputs, row, strict=True)) for row in zip(*outputs.values(), strict=True)], rows
        )
        served = " ".join(str(reply[name]) for name in ("model_name", "model_version") if reply.get(name))
        return replace(answer, served_model=served or None)


def _column(feature: Feature, values: Batch) -> _Column:
    if feature.is_category:
        cells = [None if math.isnan(code) else feature.categories[int(code)] for code in values.tolist()]
        is_text = not feature.categories or not isinstance(feature.categories[0], int | float)
        return _Column(feature.name, "BYTES" if is_text else "FP64", cells)
    kind = np.dtype(feature.dtype).kind
    convert, datatype = {"b": (bool, "BOOL"), "f": (float, "FP64")}.get(kind, (int, "INT64"))
    cells = [None if math.isnan(value) else convert(value) for value in values.tolist()]
    return _Column(feature.name, "FP64" if None in cells else datatype, cells)


def _tensor(name: str, datatype: str, shape: tuple[int, ...], data: list[Any]) -> dict[str, Any]:
    return {"name": name, "shape": shape, "datatype": datatype, "data": data}


def _column_tensor(column: _Column, layout: InputTensors, shape: tuple[int, ...]) -> dict[str, Any]:
    if column.datatype == "BYTES":
        return _tensor(column.name, "BYTES", shape, column.cells) | {"parameters": {"content_type": "str"}}
    return _tensor(column.name, layout.datatype or column.datatype, shape, column.cells)


def _rows_of(tensor: dict[str, Any], rows: int) -> list[Any]:
    """The protocol lets a tensor's data be flat or nested, in row-major order either way."""
    data = np.array(tensor["data"], object).reshape(tensor["shape"])
    if data.shape[:1] != (rows,):
        raise BadReply(f'had the shape {list(data.shape)} in "{str(tensor["name"])[:80]}" for {rows:,} rows')
    return list(data.reshape(rows, -1).tolist())
