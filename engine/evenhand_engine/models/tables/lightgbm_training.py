"""Train a LightGBM model anew. Its text records every setting."""

import re
from typing import Any

import numpy as np

from evenhand_engine.data.arrays import Floats, Numbers
from evenhand_engine.models.abilities import Inapplicable, Settings
from evenhand_engine.models.extras import require
from evenhand_engine.models.inputs.readers import Batch

# Any other text names a file, a device or a machine, which a model's file must not choose.
_TEXT_SETTINGS = ("boosting", "objective", "data_sample_strategy", "monotone_constraints_method")
_NOT_OF_THE_MODEL = re.compile(
    r"num_(threads|machines|gpu)|gpu_.*|local_listen_port|time_out|early_stopping_.*|metric|verbosity|force_.*_wise"
    r"|deterministic|categorical_feature|header|two_round|pre_partition"
)


def recorded_settings(booster: Any) -> Settings:
    recorded = require("lightgbm", "lightgbm").Booster(model_str=booster.model_to_string(num_iteration=1)).params
    if recorded.get("objective", "custom") == "custom":
        raise Inapplicable("its objective is the team's own code, or its file does not record it")
    if recorded.get("forcedsplits_filename") or recorded.get("forcedbins_filename"):
        raise Inapplicable("its splits or bins were forced by another file")
    return {
        name: value
        for name, value in recorded.items()
        if (name in _TEXT_SETTINGS or not isinstance(value, str)) and not _NOT_OF_THE_MODEL.fullmatch(name)
    }


def trained_like(
    old: Any,
    categorical: list[int],
    rows: tuple[Batch, Numbers, Floats | None],
    dropped: list[int],
    settings: Settings,
) -> Any:
    """LightGBM discards a constant input before it trains, just as if the column were not there."""
    lightgbm, (inputs, labels, weights) = require("lightgbm", "lightgbm"), rows
    inputs = np.where(np.isin(range(inputs.shape[1]), dropped), 0, inputs)
    table = lightgbm.Dataset(
        inputs, labels, weight=weights, feature_name=old.feature_name(), categorical_feature=categorical
    )
    new = lightgbm.train(settings | {"deterministic": True, "force_row_wise": True, "verbosity": -1}, table)
    new.pandas_categorical = old.pandas_categorical
    # The ranges of the inputs tell a loader which of them the lists of categories are for.
    before, after = (_ranges(each) for each in (old, new))
    ranges = " ".join(before[at] if at in dropped else own for at, own in enumerate(after))
    text = re.sub(r"(?m)^feature_infos=.*$", lambda _: f"feature_infos={ranges}", new.model_to_string(), count=1)
    return lightgbm.Booster(model_str=text)


def _ranges(booster: Any) -> list[str]:
    return str(re.findall(r"(?m)^feature_infos=(.*)$", booster.model_to_string(num_iteration=1))[0]).split()
