"""The settings that the site's forms have an input for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from evenhand_report.site import inputs
from evenhand_report.site.inputs import CHOICE, COLUMN, LINES, NUMBER, NUMBERS, TEXT, Input
from evenhand_schemas.methods import METHODS


@dataclass(frozen=True)
class SpecField:
    path: str
    label: str
    input: Input
    hint: str = ""
    options: Mapping[str, str] = field(default_factory=dict)


_TASKS = {
    "": "A decision or a class",
    "regression": "A quantity",
    "ranking": "A place in a ranking",
    "transcription": "A transcript",
    "labels": "Nothing: audit the true outcomes alone",
}
_ENCODINGS = {"": "UTF-8", "cp1252": "Western European (Windows)", "utf-16": "UTF-16"}
_DELIMITERS = {"": "Find it", ",": "Comma", ";": "Semicolon", "\t": "Tab", "|": "Bar", " ": "Space"}

READING = [
    SpecField("dataset.sheet", "Sheet", TEXT, "For a workbook with several."),
    SpecField("dataset.encoding", "Encoding", CHOICE, options=_ENCODINGS),
    SpecField("dataset.delimiter", "Separator", CHOICE, options=_DELIMITERS),
    SpecField("dataset.decimal", "Decimal mark", CHOICE, options={"": "Find it", ".": "Point", ",": "Comma"}),
    SpecField("dataset.table", "Table within an archive", TEXT),
    SpecField("dataset.columns", "Names of the columns", LINES, "For a file with no header. One on each line."),
]
ROLES = [
    SpecField("task", "What is predicted", CHOICE, options=_TASKS),
    SpecField("dataset.label", "True outcome", COLUMN, "What really happened. Selection rates need none."),
    SpecField("dataset.prediction", "Prediction", COLUMN, "The decision. Beside a model, it confirms that model."),
    SpecField("dataset.score", "Score", COLUMN, "The number behind the decision."),
    SpecField("dataset.threshold", "Threshold", NUMBER, "With a score alone: rows are selected from here up."),
    SpecField("positive_label", "Selected outcome", TEXT, "Such as approved. Leave it blank for 1 or true."),
    SpecField("adverse", "People do not want that outcome", inputs.FLAG, "As with a fraud flag."),
]
GROUPING = [
    SpecField("bins", "Cut numbers into groups", inputs.CUT_POINTS, "As in “age: 25, 45”."),
    SpecField("group_map", "Merge groups", inputs.MERGES, "As in “race: Other = Pacific, Native”."),
]
MODEL = [
    SpecField("model.architecture", "Kind of model", TEXT, "Such as lightgbm, sklearn, onnx or torchvision:resnet18."),
    SpecField(
        "model.classes", "Its classes", LINES, "One on each line. Check that this is the order used in training."
    ),
    SpecField("model.threshold", "Its threshold", NUMBER, "The probability from which it selects a row."),
    SpecField("dataset.input", "Columns that it reads", inputs.COLUMNS, "One on each line. Blank if it names them."),
    SpecField(
        "explain", "Explain the gap", inputs.SECTION, "Finds the columns that make it, and those that reveal the group."
    ),
]
MORE_OF_MODEL = [
    SpecField("model.score_of", "Class that the model's threshold is for", TEXT),
    SpecField("model.missing", "Number that stands for a missing value", NUMBER),
    SpecField("model.missing_category", "Text that stood for a blank in training", TEXT),
    SpecField("model.offset", "Offset", COLUMN, "The column that is added to the model's margin."),
    SpecField("model.prohibited_inputs", "Columns that it must not read", LINES, "One on each line."),
    SpecField("model.preprocess.size", "Images: squash to this size", NUMBER),
    SpecField("model.preprocess.resize", "Images: resize the shorter side to", NUMBER),
    SpecField("model.preprocess.crop", "Images: crop to", NUMBER),
    SpecField("model.preprocess.mean", "Images: mean", NUMBERS, "As in “0.485, 0.456, 0.406”."),
    SpecField("model.preprocess.std", "Images: standard deviation", NUMBERS),
]
MORE = [
    SpecField("dataset.filter", "Keep only rows where", LINES, "As in “split == test”. One on each line."),
    SpecField("dataset.unknown", "Values that mean unknown", LINES, "Such as -1 or NA. One on each line."),
    SpecField("dataset.label_map", "Rename true outcomes", inputs.RENAMINGS, "As in “Y = approved”."),
    SpecField("dataset.prediction_map", "Rename predictions", inputs.RENAMINGS, "As in “1 = approved”."),
    SpecField("dataset.score_of", "Class that the score is for", TEXT, "Where that is not the selected outcome."),
    SpecField("dataset.select_top", "Select the highest scores", NUMBER, "A number of rows, or a share below 1."),
    SpecField("dataset.id", "Id of each person", COLUMN),
    SpecField("dataset.cluster", "Rows that belong together", COLUMN, "Such as a household or a speaker."),
    SpecField("dataset.weight", "Weight of each row", COLUMN),
    SpecField("dataset.count", "People in each row", COLUMN),
    SpecField("dataset.list", "Rankings: the list", COLUMN),
    SpecField("dataset.rank", "Rankings: the place", COLUMN),
    SpecField("min_group_size", "Smallest group to judge", NUMBER, "In rows."),
    SpecField("reference_group", "Reference group", TEXT),
    SpecField("memberships", "Groups that overlap", inputs.LISTS, "0/1 columns, as in “race: black, asian, white”."),
]
FIELDS_WITHOUT_A_MODEL = [*READING, *ROLES, *GROUPING, *MORE]
AUDIT_FIELDS = [*FIELDS_WITHOUT_A_MODEL, *MODEL, *MORE_OF_MODEL]

_METHODS = {"": "The usual one"} | {name: name.replace("_", " ").capitalize() for name in METHODS}
REPAIR = [
    SpecField("max_accuracy_drop", "Most accuracy that it may cost", NUMBER, "Blank means 0.03, which is 3 points."),
    SpecField(
        "max_selection_rate_change",
        "Most change in the share selected",
        NUMBER,
        "Blank means 0.02 for a target on selection rates.",
    ),
    SpecField("method.name", "Method", CHOICE, "Auto tries several. Threshold leaves the model as it is.", _METHODS),
    SpecField("method.per_group", "Give each group its own threshold", inputs.FLAG, "The law may forbid this."),
    SpecField("dataset.filter", "Train only on rows where", LINES, "As in “split == train”. One on each line."),
]
