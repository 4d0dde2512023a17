"""What a spec must and must not say for the task `ranking`."""

from evenhand_schemas.base import Spec
from evenhand_schemas.model_spec import ModelSpec
from evenhand_schemas.specs.dataset import DatasetSpec
from evenhand_schemas.specs.targets import FairnessTarget

_FOR_CLASSES = {
    "positive_label", "adverse", "label_from_folder", "label_map", "label_threshold", "prediction", "prediction_map",
    "score_of", "threshold", "classes",
}  # fmt: skip


def check_ranking(spec: Spec, model: ModelSpec | None, datasets: list[DatasetSpec]) -> None:
    for part in filter(None, (spec, model, *datasets)):
        if given := part.model_dump(include=_FOR_CLASSES, exclude_defaults=True):
            raise ValueError(
                f'{min(given)} cannot go with the task "ranking", which orders each list by dataset.rank, '
                "dataset.score or a model, and takes each label as a relevance from 0 up"
            )
    for dataset in datasets:
        if dataset.list is None:
            raise ValueError('the task "ranking" needs dataset.list: the column that names each row\'s query or job')
        if dataset.rank is not None and (model or dataset.score):
            raise ValueError("dataset.rank orders the lists, so it cannot go with dataset.score or a model")
        if isinstance(dataset.score, dict):
            raise ValueError('the task "ranking" takes one column in dataset.score')


def check_ranking_targets(targets: list[FairnessTarget], measured: DatasetSpec) -> None:
    for target in targets:
        if target.info.standardized:
            raise ValueError(f"{target.metric} compares scores across lists; for a ranking, use a ratio of exposure")
        if "selection_rate" in target.info.group_metrics and measured.select_top is None:
            raise ValueError(
                f"{target.measure} needs dataset.select_top: how many of each list's first places count as selected; "
                "to weigh every place, use a ratio of exposure"
            )
