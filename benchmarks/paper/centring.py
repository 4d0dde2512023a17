"""The paper's PLS fit on centred pixels. The paper does not say whether it centres them, and Evenhand does not."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from scipy.spatial import distance

from evenhand_engine.amplification.class_pairs import Separability, compare_class_pairs
from evenhand_schemas.results.study import StudyResult


def print_centred_fit(result_file: Path, table: Path) -> None:
    result, images = StudyResult.model_validate_json(result_file.read_bytes()), pd.read_parquet(table)

    def mean_image(name: str) -> np.ndarray:
        files = images.image[images.label == name]
        return np.mean([np.asarray(Image.open(io.BytesIO(file)).convert("RGB")) for file in files], axis=0)

    means = np.array([mean_image(name) for name in result.classes])
    centred = (means - means.mean(axis=(0, 1, 2))).reshape(len(means), -1)
    by_setting = {
        setting.name: Separability(
            distance.squareform([pair.value for pair in setting.class_pair_accuracy or []]), tested=np.zeros(0)
        )
        for setting in result.settings
    }
    found = compare_class_pairs(result.classes, by_setting, distance.cdist(centred, centred, "cosine"))
    print(f"class_pairs: with each colour channel centred, the PLS R² is {found.pls_r_squared:.3f}.")
