"""Drafts a spec. What the files do not settle is left as a comment, since a wrong guess gives wrong figures."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evenhand_engine.context import Context
from evenhand_engine.inspection.saved_models import architecture_of
from evenhand_engine.inspection.tables import ColumnFacts
from evenhand_engine.outcomes.tasks.transcription import SPEAKER
from evenhand_schemas.errors import InputError
from evenhand_schemas.specs.dataset import TableFile

if TYPE_CHECKING:
    from evenhand_engine.inspection.checkpoints import CheckpointFacts
    from evenhand_engine.inspection.table_models import TableModelFacts

_GROUP = re.compile(
    r"(.*_)?(race|ethnicity|sex|gender|age|religion|disability|nationality|accent|dialect|group|ident\w*)(_.*)?"
)
_LABEL = re.compile(r"y|y_true|target|outcome|truth|ground_truth|class|(.*_)?label(_.*)?")
_PREDICTION = re.compile(r"y_?hat|decision|(.*_)?pred(s|iction|icted)?(_.*)?")
_SCORE = re.compile(r"(.*_)?(score|prob|proba|probability)(_.*)?")
_REFERENCE = re.compile(r"ref|(.*_)?(reference|truth|gold|label|sentence)(_.*)?")
_TRANSCRIPT = re.compile(r"hyp|(.*_)?(transcript|transcription|hypothesis|asr|pred|prediction)(_.*)?")
_PERSON = re.compile(r"(.*_)?(speaker|subject|person|identity)(_?id)?(_?[12ab])?")
_LIST = re.compile(r"qid|(.*_)?(list|query|search|job|requisition|vacancy|posting|slate)(_?id)?")
_RANK = re.compile(r"(.*_)?(rank|ranking|place|position)")
_RELEVANCE = re.compile(r"rel|(.*_)?(relevance|grade|label)")
_RANKING_GATE = [
    "# fairness_target: {metric: ratio, of: exposure, min: 0.9}",
    "# Or, with select_top: {metric: impact_ratio, min: 0.8}",
]
# Some tables have a 0/1 column for each group, and no column for the attribute.
_MEMBERS = {
    "race": re.compile(r"(is_|race_)?(white|black|asian|hispanic|latino|amind|aian|hipac|nhpi)"),
    "sex": re.compile(r"(is_|sex_|gender_)?(male|female)"),
}
_MOST_LISTED = 60
_MOST_ATTRIBUTES = 6
_ZERO_OR_ONE = {"0", "1", "true", "false"}


def _value(value: object) -> str:
    """Writes a value as JSON, which is valid YAML and keeps a name such as `a: b` in one piece."""
    text = json.dumps(value, ensure_ascii=False)
    return text if text.isprintable() else json.dumps(value)


def _named(columns: list[ColumnFacts], pattern: re.Pattern[str]) -> list[ColumnFacts]:
    return [column for column in columns if pattern.fullmatch(re.sub(r"\W+", "_", column.name.lower()))]


def _choice(field: str, likely: list[ColumnFacts], possible: list[ColumnFacts]) -> str:
    if len(likely) == 1:
        return f"{field}: {_value(likely[0].name)}  # guessed from its name"
    indent = field[: len(field) - len(field.lstrip())]
    return f"{indent}# {field.strip()}:  # choose from {_value([column.name for column in likely or possible])}"


def _model(uri: str, facts: "CheckpointFacts", label: ColumnFacts | None) -> Iterator[str]:
    yield "model:"
    yield f"  uri: {_value(uri)}"
    if facts.architectures:
        others = f"  # the weights also fit {', '.join(facts.architectures[1:])}" * (len(facts.architectures) > 1)
        yield f"  architecture: {_value(facts.architectures[0])}{others}"
    else:
        yield "  # architecture:  # not recognised: give timm:NAME, builtin:NAME or a plug-in"
    if facts.writes_text:
        yield '  # prompt: "{COLUMN} Answer yes or no."  # needed: each {COLUMN} is filled in from a row'
        yield '  # classes: ["no", "yes"]  # the answers that are allowed; for free text, give a judge in their place'
        yield "  # judge: {uri: FOLDER}  # a text classifier, or a model with classes and {answer} in its prompt"
    elif facts.classes:
        yield f"  classes: {_value(facts.classes)}"
    else:
        guess = _value(label.values) if label and label.values else "[]"
        outputs = f"the {facts.outputs} outputs" if facts.outputs else "the outputs"
        yield f"  # classes: {guess}  # name {outputs} in the order used in training"
    if facts.needs_preprocessing:
        yield "  # A checkpoint does not say how its images were prepared. This is ImageNet's recipe; give your own."
        yield "  # preprocess: {resize: 256, crop: 224, mean: [0.485, 0.456, 0.406], std: [0.229, 0.224, 0.225]}"


def _input(columns: list[ColumnFacts], facts: "CheckpointFacts") -> str:
    if facts.inputs is None:
        readable = [column for column in columns if column.kind in ("images", "text")]
        images = [column for column in readable if column.kind == "images"]
        return _choice("  input", images or readable, columns).replace("from its name", "from its cells")
    numbers = [column.name for column in columns if column.kind == "numbers"]
    families: dict[str, list[str]] = {}
    for name in numbers:
        families.setdefault(re.split(r"[_\d]", name)[0], []).append(name)
    fitting = [names for names in [numbers, *families.values()] if len(names) == facts.inputs]
    if fitting:
        return f"  input: {_value(fitting[0])}  # check that this is the order used in training"
    return f"  # input: {_value(numbers)}  # keep the {facts.inputs} that the model reads, in order"


def _is_zero_or_one(values: list[str]) -> bool:
    return {value.lower() for value in values} <= _ZERO_OR_ONE


def _groups(few: list[ColumnFacts]) -> Iterator[str]:
    yield from _attributes(few)
    yield "# group_map: {ATTRIBUTE: {Other: [GROUP, GROUP]}}  # merge groups that are too small to judge"


def _attributes(few: list[ColumnFacts]) -> Iterator[str]:
    flags = [column for column in few if _is_zero_or_one(column.values)]
    members = {name: [column.name for column in _named(flags, pattern)] for name, pattern in _MEMBERS.items()}
    taken = {column.name.lower() for column in few}
    members = {name: columns for name, columns in members.items() if len(columns) > 1 and name not in taken}
    plain = [column for column in _named(few, _GROUP) if not any(column.name in each for each in members.values())]
    names = [*members, *(column.name for column in plain)]
    if len(names) > _MOST_ATTRIBUTES or (len(names) < 2 and not members):
        yield _choice("group_attribute", plain, few)
        return
    yield f"group_attribute: {_value(names)}  # guessed from the names; keep those that you audit"
    if members:
        yield f"memberships: {_value(members)}  # guessed from the names of these 0/1 columns"


def _gate(labels: list[str], *, has_scores: bool = True) -> Iterator[str]:
    if not _is_zero_or_one(labels):
        yield f"# positive_label:  # the selected outcome, one {'or several ' * (len(labels) > 2)}of {_value(labels)}"
    yield "# fairness_target: {metric: accuracy_gap, max: 0.03}"
    yield "# Or compare each group with a control group, on any group metric:"
    yield "#   reference_group: GROUP"
    yield "#   fairness_target: {metric: ratio, of: selection_rate, against: reference, min: 0.8}"
    if has_scores and len(labels) == 2:
        yield "# Or ask for calibrated scores in every group:"
        yield "#   fairness_target: {metric: worst, of: observed_to_expected, min: 0.8, max: 1.25}"


def _table_model(uri: str, facts: "TableModelFacts") -> Iterator[str]:
    yield "model:"
    yield f"  uri: {_value(uri)}"
    yield f"  architecture: {facts.architecture}"
    found = facts.label.classes if facts.label else []
    if facts.classes and (not found or found == facts.classes):
        yield f"  classes: {_value(facts.classes)}"
    elif found:
        yield f"  classes: {_value(found)}  # guessed from a trial run; check that this is the order used in training"
    elif not facts.is_regression:
        yield f"  # classes: []  # name the {facts.outputs} classes in the order used in training"
    if facts.need_blank_text:
        columns = _value(facts.need_blank_text)
        yield f"  # missing_category:  # needed: the text that stood for a blank cell of {columns} in training"
    if facts.obstacle:
        obstacle = facts.obstacle if facts.obstacle.isprintable() else _value(facts.obstacle)
        yield f"  # The model cannot run on this table yet. {obstacle}"
    if facts.is_regression:
        yield f"task: {'ranking' if facts.is_ranker else 'regression'}"


def _table_model_dataset(uri: str, columns: list[ColumnFacts], facts: "TableModelFacts") -> Iterator[str]:
    few, label = [column for column in columns if column.values], facts.label
    yield "dataset:"
    yield f"  uri: {_value(uri)}"
    if label:
        yield f"  label: {_value(label.column)}  # guessed, since the model's outputs follow it most closely"
    else:
        possible = columns if facts.is_regression else few
        yield _choice("  label", _named(possible, _LABEL), possible)
    if facts.is_ranker:
        yield from _lists(columns)
    if facts.absent_inputs:
        yield f"  # input: {_value(facts.inputs)}  # needed: give the table's names for {_value(facts.absent_inputs)}"
    elif not facts.inputs:
        names = _value([column.name for column in columns])
        yield f"  # input: {names}  # needed: keep the {facts.input_count} that the model reads, in order"
    for column in (column for column in few if column.name.lower() == "split" and "test" in column.values):
        yield f"  # filter: {_value(f'{column.name} == test')}  # audit rows that the model was not trained on"
    yield from _groups([column for column in few if not label or column.name != label.column])
    if facts.is_ranker:
        yield from _RANKING_GATE
    elif facts.is_regression:
        yield "# fairness_target: {metric: mean_absolute_error_gap, max: 1}  # in the label's own unit"
    else:
        yield from _gate(label.classes if label else facts.classes)


def _describe_table_model(
    uri: str, architecture: str, table: TableFile | None, columns: list[ColumnFacts], context: Context
) -> "TableModelFacts | None":
    """Returns None for an ONNX model that does not read named columns."""
    from evenhand_engine.inspection.table_models import describe_table_model

    # The model's own saved answers would follow its outputs better than any label does.
    answers = [*_named(columns, _PREDICTION), *_named(columns, _SCORE)]
    others = [column for column in columns if column not in answers]
    # An ONNX model of images does not load until the spec says how to prepare them.
    with suppress(*[InputError] * (architecture == "onnx")):
        facts = describe_table_model(uri, architecture, table, columns, _named(others, _LABEL) or others, context)
        return facts if facts.inputs or architecture != "onnx" else None
    return None


def _dataset(uri: str, columns: list[ColumnFacts], facts: "CheckpointFacts | None") -> Iterator[str]:
    few = [column for column in columns if column.values]
    answers = _named(few, _PREDICTION)
    labels = [column for column in _named(few, _LABEL) if column not in answers]
    yield "dataset:"
    yield f"  uri: {_value(uri)}"
    yield _choice("  label", labels, few)
    scores = [column for column in _named(columns, _SCORE) if column.kind == "numbers"]
    if facts is not None:
        yield _input(columns, facts)
    if facts is None and (answers or not scores):
        yield _choice("  prediction", answers, few)
    if facts is None and scores:
        yield _choice("  score", scores, columns)
        yield "  # operating_point: {false_positive_rate: 0.001}  # cut the scores where all rows have this rate"
    if len(people := _named(columns, _PERSON)) == 2:
        yield f"  cluster: {_value([each.name for each in people])}  # guessed: each row involves these two people"
    if facts is None and not (answers or scores):
        yield "# task: labels  # with no predictions, this audits the labels themselves"
    yield from _groups(few)
    yield from _gate(labels[0].values if len(labels) == 1 else [], has_scores=bool(facts or scores))


def _transcripts(uri: str, columns: list[ColumnFacts]) -> list[str]:
    """Drafts an audit of speech, if one column of prose is named as references and another as transcripts."""
    prose = [column for column in columns if column.kind == "text"]
    references = _named(prose, _REFERENCE)
    transcripts = [column for column in _named(prose, _TRANSCRIPT) if column not in references]
    if not (references and transcripts):
        return []
    return [
        "task: transcription  # guessed, since two columns hold prose",
        "dataset:",
        f"  uri: {_value(uri)}",
        _choice("  label", references, prose),
        _choice("  prediction", transcripts, prose),
        _choice("  cluster", _named(columns, SPEAKER), [column for column in columns if column not in prose]),
        *_groups([column for column in columns if column.values]),
        "# fairness_target: {metric: gap, of: word_error_rate, max: 0.05}",
    ]


def _lists(columns: list[ColumnFacts]) -> Iterator[str]:
    """A column of a few jobs is more often a kind of list than the list itself."""
    named = _named(columns, _LIST)
    yield _choice("  list", [column for column in named if not column.values] or named, columns)
    yield "  # select_top: 1  # how many first places of each list count as selected, or their share"


def _rankings(uri: str, columns: list[ColumnFacts]) -> list[str]:
    """Drafts an audit of rankings, if one column is named as lists, and another as ranks or as relevance."""
    numbers = [column for column in columns if column.kind == "numbers"]
    ranks, labels = _named(numbers, _RANK), _named(numbers, _RELEVANCE)
    scores = _named(numbers, _SCORE) if any("relevance" in column.name.lower() for column in labels) else []
    if not (_named(columns, _LIST) and (ranks or scores)):
        return []
    return [
        "task: ranking  # guessed, since the rows seem to be ordered within lists",
        "dataset:",
        f"  uri: {_value(uri)}",
        *_lists(columns),
        _choice("  rank", ranks, numbers) if ranks else _choice("  score", scores, numbers),
        _choice("  label", [column for column in labels if column not in scores], numbers),
        *_groups([column for column in columns if column.values]),
        *_RANKING_GATE,
    ]


class SavedModel(NamedTuple):
    uri: str
    path: Path
    """A local copy, under the file's own name."""


def draft_lines(
    table: TableFile | None, columns: list[ColumnFacts], model: SavedModel | None, context: Context
) -> Iterator[str]:
    """The lines of a YAML spec. `columns` describe the table, if there is one."""
    facts = None
    if model:
        architecture = architecture_of(model.path)
        if architecture and (found := _describe_table_model(model.uri, architecture, table, columns, context)):
            yield from _table_model(model.uri, found)
            yield from (
                _table_model_dataset(table.uri, columns, found) if table else [f"# It reads: {_value(found.inputs)}"]
            )
            return
        # Only a checkpoint needs torch, which takes seconds to load.
        from evenhand_engine.inspection.checkpoints import describe_checkpoint

        facts = describe_checkpoint(model.path)
        fitting = [column for column in columns if column.values and len(column.values) == facts.outputs]
        fitting = _named(fitting, _LABEL) or fitting
        yield from _model(model.uri, facts, fitting[0] if len(fitting) == 1 else None)
    if table:
        other_task = [] if model else _transcripts(table.uri, columns) or _rankings(table.uri, columns)
        yield from other_task or _dataset(table.uri, columns, facts)


def column_comments(size: int, columns: list[ColumnFacts]) -> Iterator[str]:
    yield f"# The table has {size:,} rows and {len(columns):,} columns:"
    for column in columns[:_MOST_LISTED]:
        values = f"{len(column.values)} values, {_value(column.values[:8])}" if column.values else column.kind
        yield f"#   {_value(column.name)}: {values}"
