"""Which table to read, and what its columns mean."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evenhand_schemas.base import MOST_LABELS, Label, Name, Spec, Uri, as_list
from evenhand_schemas.features.pairs import Swap
from evenhand_schemas.names import name_key

USUAL_THRESHOLD = 0.5
ColumnOfEachLabel = Annotated[list[Name], Field(min_length=1, max_length=MOST_LABELS)]
_Names = list[Name]


class TableFile(Spec):
    """A table, with the options that settle how it was saved where the file alone cannot."""

    uri: Uri = Field(examples=["s3://data/val.parquet"])
    """A CSV, TSV, Parquet, JSON or `.xlsx` table, gzipped or not; a folder of shards; or images with a table."""

    table: Uri | None = None
    """For an archive or a folder: the table's path inside it, or its URI. Needed unless it holds exactly one."""

    sheet: Name | None = None
    """For a workbook: the sheet to read. It is needed only where several sheets hold the columns."""

    columns: list[Name] | None = Field(default=None, min_length=1, max_length=20_000)
    """The names of the columns, in order, for a file that has no header."""

    delimiter: str | None = Field(default=None, pattern=r"^[\t !#-~]$")
    """The separator of a text table. The default is whichever of comma, semicolon, tab, bar and space fits."""

    decimal: Literal[".", ","] | None = None
    """The decimal mark. Needed only where the numbers could be read both ways, such as `1,234`."""

    encoding: Name = "utf-8-sig"
    """The encoding of a text table, by Python's name: `cp1252` or `utf-16`, say."""


class Join(TableFile):
    """A second table, usually of predictions. Where both tables have a column, `joined.NAME` is this one's."""

    on: Name = Field(examples=["image_id"])
    """The key column. It must be unique in the joined table."""


class OperatingPoint(Spec):
    """One rate, which all rows together are to have."""

    false_positive_rate: float | None = Field(default=None, gt=0, lt=1, examples=[0.001])
    """The false-match rate. Where no threshold gives it exactly, the rate is the nearest below."""

    true_positive_rate: float | None = Field(default=None, gt=0, lt=1)
    """Where no threshold gives it exactly, the rate is the nearest above."""

    selection_rate: float | None = Field(default=None, gt=0, lt=1)
    """Where no threshold gives it exactly, the rate is the nearest below."""

    @property
    def wanted(self) -> tuple[str, float]:
        return next((name, rate) for name, rate in self if rate is not None)

    @model_validator(mode="after")
    def _names_one_rate(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("give one of false_positive_rate, true_positive_rate and selection_rate")
        return self


class DatasetSpec(TableFile):
    """A table and the meaning of its columns. Column names match whatever their letter case."""

    input: Name | Annotated[list[Name], Field(min_length=1, max_length=20_000)] | None = Field(
        default=None, examples=["image"]
    )
    """A column of images or text, two columns of text, or a list of columns. Leave it out if the model names them."""

    label: Name | ColumnOfEachLabel | None = Field(default=None, examples=["gender"])
    """The column of true outcomes. May be left out where the metrics need none.

    For the task `multilabel`, it is a list of 0/1 columns or one column of lists, and so are `prediction` and `score`.
    """

    label_from_folder: bool = False
    """Take each image's label from the name of the folder that holds it, as ImageFolder does."""

    label_map: dict[Name, Label] | None = Field(default=None, max_length=50_000)
    """Renames the table's labels to the model's classes: `{"hateful": "NEGATIVE"}`."""

    label_threshold: float | None = None
    """For labels that are shares, such as the share of raters who agreed: a label is positive from this value up."""

    unknown: list[Label] = Field(default_factory=list, max_length=50, examples=[[-1, "NA"]])
    """Values that mean "no label" or "no prediction", as a blank cell does."""

    prediction: Name | ColumnOfEachLabel | None = None
    """The column of predicted classes. Beside a model, it confirms that model, and a few hundred rows are enough."""

    prediction_map: dict[Name, Label] | None = Field(default=None, max_length=50_000)
    """Renames the table's predictions, as `label_map` renames its labels. Each map is applied once."""

    score: Name | ColumnOfEachLabel | Annotated[dict[Name, Name], Field(min_length=2, max_length=1_000)] | None = None
    """The column of scores, or a mapping from each class to its column. Beside a model, it confirms that model."""

    score_of: Label | None = None
    """The class that a single score is for, where that is not `positive_label`."""

    threshold: float | None = None
    """With `score` and no `prediction`, a row is positive from this score up.

    Without it, one column of scores from 0 to 1 is cut at 0.5, and of a column for each class the highest wins.
    """

    thresholds: dict[Name, float] | list[float] | None = Field(default=None, max_length=MOST_LABELS)
    """For the task `multilabel`: each label's own threshold, by name or in order. The others take `threshold`."""

    select_top: float | None = Field(default=None, gt=0, examples=[100, 0.1])
    """Select the highest scores, a table's or a model's: a number of rows, or a share below 1. Ties are shared out.

    For the task `ranking`, it selects the first places of each list.
    """

    operating_point: OperatingPoint | None = None
    """Cut the scores, a table's or a model's, at the threshold where all rows together have this rate."""

    weight: Name | None = None
    """A column of sample weights, zero or more."""

    count: Name | None = None
    """A column that says how many people each row stands for. Every figure is that of the rows repeated."""

    cluster: Name | Annotated[list[Name], Field(min_length=1, max_length=2)] | None = None
    """A column shared by rows that are not independent, such as a person's id. Intervals widen to match.

    For trials that each involve two people, name both columns. An id means the same person in either.
    """

    pair_by: Name | Annotated[list[Name], Field(min_length=1, max_length=20)] | None = None
    """Rows that agree in these columns differ only in the group. Paired metrics compare within such a set."""

    swap: Swap | None = None
    """Make such sets from ordinary rows, by swapping terms in a text or by setting a column to each of its values."""

    id: Name | None = None
    """A column that identifies people. Rows with one id are a cluster, and never both train and verify a repair."""

    filter: Name | Annotated[list[Name], Field(max_length=20)] | None = Field(default=None, examples=["split == test"])
    """Keep the rows that meet every condition: `COLUMN OP VALUE` with ==, !=, <, <=, >, >=, `in` or `not in`."""

    join: Join | None = None
    """A second table to join on a key. Rows with no match are left out and counted."""

    on_bad_row: Literal["fail", "skip"] = "fail"
    """Whether a row that cannot be read fails the job, or is left out and counted."""

    # This hides the type `list` from the rest of the class, so it comes late.
    list: Name | Annotated[_Names, Field(min_length=1, max_length=6)] | None = None
    """For the task `ranking`: the column that names each row's query or job, or several that do so together."""

    rank: Name | None = None
    """For the task `ranking`: each row's place in its list, from 1, the best. Or give `score` or a model."""

    @property
    def label_column(self) -> str | None:
        """The one column of labels, for a task that has one answer a row."""
        return next(iter(as_list(self.label)), None)

    @property
    def prediction_column(self) -> str | None:
        """The one column of predictions, for a task that has one answer a row."""
        return next(iter(as_list(self.prediction)), None)

    @property
    def has_sets(self) -> bool:
        return self.pair_by is not None or self.swap is not None

    @property
    def multilabel_fields(self) -> _Names:
        """The fields whose values only the task `multilabel` can read."""
        lists = [name for name in ("label", "prediction", "score") if isinstance(getattr(self, name), list)]
        return lists + ["thresholds"] * (self.thresholds is not None)

    @property
    def score_columns(self) -> _Names:
        return list(self.score.values()) if isinstance(self.score, dict) else as_list(self.score)

    @model_validator(mode="after")
    def _options_fit_together(self) -> Self:
        if self.label_from_folder and self.label is not None:
            raise ValueError("give either label or label_from_folder, not both")
        if self.score_of is not None and (self.score is None or isinstance(self.score, dict)):
            raise ValueError("score_of names the class of a single column of scores, so it needs score to name one")
        if self.label_threshold is not None and (self.label is None or self.label_map):
            raise ValueError("label_threshold needs label, and cannot go with label_map")
        if self.prediction_map and self.prediction is None:
            raise ValueError("prediction_map needs prediction")
        if self.swap is not None and (self.pair_by or self.prediction or self.score):
            raise ValueError("swap makes new rows and sets, so it cannot go with pair_by, prediction or score")
        return self

    @model_validator(mode="after")
    def _columns_are_distinct(self) -> Self:
        for name in ("label", "prediction", "score"):
            if isinstance(columns := getattr(self, name), list) and len(set(columns)) < len(columns):
                raise ValueError(f"{name} names a column twice")
        return self

    @model_validator(mode="after")
    def _operating_point_decides_alone(self) -> Self:
        others = (self.prediction, self.threshold, self.select_top)
        if self.operating_point is not None and any(each is not None for each in others):
            raise ValueError(
                "operating_point sets the threshold, so it cannot go with prediction, threshold or select_top"
            )
        return self

    @model_validator(mode="after")
    def _select_top_decides_alone(self) -> Self:
        if self.select_top is None:
            return self
        if self.select_top > 1 and not self.select_top.is_integer():
            raise ValueError("select_top is a whole number of rows, or a share below 1; write 2.5% as 0.025")
        if self.prediction is not None or self.threshold not in (None, USUAL_THRESHOLD):
            raise ValueError("select_top decides who is selected, so it cannot go with prediction or threshold")
        return self


class Quantiles(Spec):
    """Bins that each hold an equal share of the rows."""

    quantiles: int = Field(ge=2, le=100, examples=[4])
    """How many bins."""


# Cut points. Each bin holds its lower edge: [25, 45] gives "< 25", "25 to < 45" and "≥ 45".
Bins = Annotated[list[float], Field(min_length=1, max_length=100)] | Quantiles


def _merges_once(merged: dict[str, list[Label]]) -> dict[str, list[Label]]:
    new_names: dict[str, str] = {}
    for new, members in merged.items():
        for old in members:
            if new_names.setdefault(name_key(old), name_key(new)) != name_key(new):
                raise ValueError(f'"{old}" is merged into two groups')
    return merged


# Each new group, with the groups that it takes in.
GroupMap = Annotated[
    dict[Name, Annotated[list[Label], Field(min_length=1, max_length=10_000)]],
    Field(min_length=1, max_length=1_000),
    AfterValidator(_merges_once),
]
