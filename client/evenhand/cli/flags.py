"""The flags of `evenhand audit`, `remediate` and `study`. To give a spec field a flag, add one line to `FLAGS`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

AUDIT, REPAIR, STUDY = ("audit",), ("remediation",), ("study",)
JUDGED, ALL = AUDIT + REPAIR, AUDIT + REPAIR + STUDY


@dataclass(frozen=True)
class Flag:
    usage: str
    """The flag and the placeholder of its value, as `--help` shows them."""

    field: str | None
    """The dotted spec field that it sets. None for a flag that `build_spec.py` or `running.py` reads by name."""

    type: Any
    """A list makes it repeatable, and `bool` makes it a switch."""

    kinds: tuple[str, ...]
    """The kinds of job that take it."""

    help: str
    envvar: str | None = None

    @property
    def name(self) -> str:
        return self.usage.partition(" ")[0]

    def option(self, panel: str | None = None) -> Any:
        metavar = self.usage.partition(" ")[2] or None
        return typer.Option(
            self.name, help=self.help, metavar=metavar, envvar=self.envvar, rich_help_panel=panel, show_default=False
        )


Texts, Numbers, Paths = list[str], list[float], list[Path]

# The keys are the panels of --help. Common flags come first.
FLAGS = {
    "Most jobs need these": [
        Flag("--label COLUMN", "dataset.label", Texts, ALL, "The true outcomes. For multilabel, repeat it."),
        Flag("--prediction COLUMN", "dataset.prediction", Texts, AUDIT, "The predictions. For multilabel, repeat it."),
        Flag(
            "--score COLUMN",
            "dataset.score",
            Texts,
            JUDGED,
            "The scores. Repeat it for each label, or as CLASS=COLUMN.",
        ),
        Flag(
            "--model PATH", "model.uri", str, ALL, "A saved model, a checkpoint, a model folder or an endpoint's URL."
        ),
        Flag("--evaluation TABLE", None, str, REPAIR, "Rows that the model was not trained on."),
        Flag("--group COLUMN", "group_attribute", Texts, ALL, "The groups. Repeat it for an intersection."),
        Flag(
            "--positive-label CLASS", "positive_label", Texts, JUDGED, "The selected outcome. Default: 1. Repeatable."
        ),
        Flag("--target TARGET", None, Texts, JUDGED, "Such as 'impact_ratio>=0.8' or 'gap(f1)<=0.1'. Repeatable."),
        Flag("--spec PATH", None, Paths, ALL, "A YAML or JSON spec. Several are merged, and flags win over them."),
        Flag("--report PATH", None, Paths, ALL, "Save a .html, .md, .xml (JUnit), .csv or .json report. Repeatable."),
        Flag("--output PATH", None, Path, REPAIR, "Where to save the repaired model."),
    ],
    "The gate": [
        Flag("--policy NAME", "policy", str, JUDGED, "A server's policy, as lending or lending@3, or a policy's file."),
        Flag(
            "--reference GROUP",
            "reference_group",
            Texts,
            JUDGED,
            "The control group. Or COLUMN=GROUP for each --group.",
        ),
        Flag("--control-for COLUMN", None, Texts, JUDGED, "Compare groups within this column's strata. Repeatable."),
        Flag("--min-group-size ROWS", "min_group_size", int, JUDGED, "Report smaller groups, but do not judge them."),
        Flag("--advisory TARGET", None, Texts, JUDGED, "A target that is shown, but decides nothing. Repeatable."),
        Flag("--breakdown COLUMNS", None, Texts, JUDGED, "Judge only by these: race, or race,sex. Repeatable."),
        Flag("--rule", None, Literal["interval", "point"], JUDGED, "Judge the interval, or the estimate alone."),
        Flag("--confidence NUMBER", None, float, JUDGED, "The confidence of each bound. Default: 0.95."),
        Flag("--accept CODE", None, Texts, JUDGED, "Let a doubt with this code pass. Repeatable."),
        Flag("--allow-inconclusive", None, bool, JUDGED, "Exit with 0, not 3, when the rows are too few to tell."),
        Flag("--baseline AUDIT", "baseline", str, AUDIT, "An earlier audit's id or, with no server, its JSON file."),
        Flag("--stop-early", "stop_early", bool, AUDIT, "Predict random rows only until the verdict is decided."),
    ],
    "The repair": [
        Flag("--method NAME", "method.name", str, REPAIR, "Default: samplation. Or auto, alternatives, threshold."),
        Flag("--max-accuracy-drop SHARE", "max_accuracy_drop", float, REPAIR, "What it may cost. Default: 0.03."),
        Flag("--max-selection-rate-change SHARE", "max_selection_rate_change", float, REPAIR, "Up or down, overall."),
        Flag("--max-drop METRIC=AMOUNT", "max_drop", Texts, REPAIR, "Limits another: roc_auc=0.005. Repeatable."),
        Flag("--costs ERROR=COST", "costs", Texts, REPAIR, "Such as false_positive=1,false_negative=4."),
        Flag(
            "--assurance SHARE", "method.assurance", float, REPAIR, "More margin: the chance that a fresh audit passes."
        ),
        Flag("--aim", "method.aim", Literal["target_met", "pass"], REPAIR, "What success is. Default: pass."),
        Flag("--adapter-rank NUMBER", "method.adapter.rank", int, REPAIR, "Train only a LoRA adapter, of this rank."),
    ],
    "Further questions": [
        Flag("--explain", None, bool, AUDIT, "Split the gap among the model's inputs, and find proxies."),
        Flag("--compare NAME=OTHER", None, Texts, AUDIT, "Another model's file or column, to compare. Repeatable."),
    ],
    "Who is selected": [
        Flag("--threshold NUMBER", None, float, JUDGED, "Positive from this score up. Default: 0.5."),
        Flag("--select-top NUMBER", "dataset.select_top", float, JUDGED, "Select this many top scores, or this share."),
        Flag("--score-of CLASS", None, str, JUDGED, "The class that the score is for. Default: the positive label."),
        Flag("--adverse", "adverse", bool, JUDGED, "The positive label is an outcome that people do not want."),
        Flag(
            "--operating-point RATE=VALUE", "dataset.operating_point", Texts, AUDIT, "Cut at false_positive_rate=0.001."
        ),
    ],
    "The rows and their groups": [
        Flag("--filter CONDITION", "dataset.filter", Texts, ALL, "Keep such rows: 'split == test'. Repeatable."),
        Flag("--id COLUMN", "dataset.id", str, JUDGED, "Identifies people. Rows with one id are one person."),
        Flag("--cluster COLUMN", "dataset.cluster", Texts, JUDGED, "A person's id. Give two for trials of two people."),
        Flag("--count COLUMN", "dataset.count", str, JUDGED, "How many people each row stands for."),
        Flag("--merge NEW=GROUPS", None, Texts, JUDGED, "Other=Pacific,Native. With several --group: race:Other=..."),
        Flag("--membership NAME=COLUMNS", "memberships", Texts, JUDGED, "Overlapping groups: race=black,asian,white."),
        Flag("--group-probability GROUP=COLUMN", "group_probabilities", Texts, AUDIT, "Repeat it for each group."),
    ],
    "How the table was saved": [
        Flag("--sheet NAME", "dataset.sheet", str, ALL, "The sheet of a workbook."),
        Flag("--columns NAMES", "dataset.columns", Texts, ALL, "For a file with no header: group,label,prediction."),
        Flag("--unknown VALUE", "dataset.unknown", Texts, ALL, "It means no label or no prediction. Repeatable."),
        Flag("--label-map OLD=NEW", "dataset.label_map", Texts, ALL, "Renames a label. Repeatable."),
        Flag("--prediction-map OLD=NEW", "dataset.prediction_map", Texts, AUDIT, "Renames a prediction. Repeatable."),
        Flag("--label-threshold NUMBER", "dataset.label_threshold", float, ALL, "Labels are positive from here up."),
    ],
    "The model": [
        Flag(
            "--architecture NAME",
            "model.architecture",
            str,
            ALL,
            "For a network: mlp, torchvision:resnet18 or the like.",
        ),
        Flag("--input COLUMN", "dataset.input", Texts, ALL, "What the model reads. Repeat it for several."),
        Flag("--class CLASS", "model.classes", Texts, JUDGED, "Repeat it for each output, in order."),
        Flag("--missing NUMBER", "model.missing", float, JUDGED, "The number that means a missing value: -999."),
        Flag("--missing-category TEXT", "model.missing_category", str, JUDGED, "What stood for a blank in training."),
        Flag("--offset COLUMN", "model.offset", str, JUDGED, "For a booster: what is added to its margin."),
        Flag("--prohibited-input COLUMN", "model.prohibited_inputs", Texts, JUDGED, "Fail if the model reads it."),
        Flag("--size PIXELS", "model.preprocess.size", int, ALL, "Squash images to a square of this side."),
        Flag("--mean NUMBER", "model.preprocess.mean", Numbers, ALL, "Once, or for each of red, green and blue."),
        Flag("--std NUMBER", "model.preprocess.std", Numbers, ALL, "Once, or for each of red, green and blue."),
        Flag("--adapter PATH", "model.adapter.uri", str, JUDGED, "A LoRA adapter for a transformers model."),
    ],
    "Output": [
        Flag("--json", None, bool, ALL, "Print JSON in place of tables."),
        Flag("--overwrite", None, bool, ALL, "Replace output files that exist."),
        Flag("--no-report", None, bool, ALL, "Do not save the default HTML report."),
        Flag("--evidence PATH", None, Path, ALL, "Save a zip of the spec, result, report and hashes."),
        Flag("--signing-key PATH", None, Path, ALL, "With no server: sign the evidence with this private key."),
        Flag("--row-outputs PATH", None, Path, AUDIT, "Save each row's prediction and any free text, as Parquet."),
        Flag("--samples PATH", None, Path, REPAIR, "Save the generated samples, as Parquet."),
        Flag("--row-weights PATH", None, Path, REPAIR, "Save a weight for each training row, as Parquet."),
    ],
    "The job": [
        Flag("--server URL", None, str, ALL, "A server's address. Its key is in EVENHAND_API_KEY.", "EVENHAND_URL"),
        Flag("--tag TAG", "tags", Texts, ALL, "Such as model=credit. Repeatable."),
        Flag("--set FIELD=VALUE", None, Texts, ALL, "Any field of the spec: dataset.weight=w. Repeatable."),
        Flag("--seed NUMBER", "seed", int, ALL, "The seed of every random choice. Default: 0."),
        Flag("--no-cache", None, bool, AUDIT, "With no server: neither read nor keep a model's predictions."),
        Flag("--runs NUMBER", "runs", int, STUDY, "How many splits. Default: 10."),
        Flag("--epochs NUMBER", "training.epochs", int, STUDY, "Passes over the training rows. Default: 10."),
    ],
    "Endpoints and language models": [
        Flag("--protocol", "model.protocol", Literal["kserve_v2", "mlflow", "openai"], JUDGED, "For an endpoint."),
        Flag("--model-name NAME", "model.name", str, JUDGED, "For openai: the model to ask for."),
        Flag("--credential NAME", "model.credential", str, JUDGED, "For an endpoint: the name of its secret."),
        Flag("--max-requests NUMBER", "model.requests.max_requests", int, JUDGED, "The most to send to an endpoint."),
        Flag("--prompt TEXT", "model.prompt", str, JUDGED, "For a language model: the question, with {column} fields."),
        Flag(
            "--judge PATH", "model.judge.uri", str, AUDIT, "A second model, to judge free text that the first writes."
        ),
        Flag(
            "--judge-prompt TEXT", "model.judge.prompt", str, AUDIT, "For a judge: its question, with {answer} in it."
        ),
        Flag("--judge-class CLASS", "model.judge.classes", Texts, AUDIT, "Repeat it for each of the judge's answers."),
        Flag("--max-new-tokens NUMBER", "model.max_new_tokens", int, AUDIT, "The longest free text. Default: 256."),
    ],
    "Pairs and other tasks": [
        Flag(
            "--task NAME",
            "task",
            Literal["classification", "regression", "multilabel", "situation", "transcription", "labels", "ranking"],
            JUDGED,
            "Default: classification. Or regression, multilabel, ranking, transcription, situation, labels.",
        ),
        Flag(
            "--pair-by COLUMN", "dataset.pair_by", Texts, JUDGED, "Rows that share it differ only in group. Repeatable."
        ),
        Flag("--swap COLUMN", "dataset.swap.column", str, JUDGED, "Make pairs, by changing this column."),
        Flag(
            "--terms GROUP=TERMS", "dataset.swap.terms", Texts, JUDGED, "To swap in a text: female=she,her. Repeatable."
        ),
        Flag("--list COLUMN", "dataset.list", Texts, JUDGED, "For ranking: each row's query or job. Repeatable."),
        Flag("--rank COLUMN", "dataset.rank", str, AUDIT, "For ranking: each row's place from 1, the best."),
        Flag("--threshold-of LABEL=NUMBER", None, Texts, JUDGED, "For multilabel: one label's threshold. Repeatable."),
        Flag("--judge-label LABEL", None, Texts, JUDGED, "For multilabel: judge only these labels. Repeatable."),
        Flag("--space FILE", "situation.space.uri", str, JUDGED, "For situation: the verbs, roles and nouns."),
        Flag("--trained-on TABLE", "situation.training.uri", str, JUDGED, "For situation: the training annotations."),
        Flag(
            "--noun-group GROUP=NOUNS", "situation.groups", Texts, JUDGED, "For situation: woman=n10787470. Repeatable."
        ),
        Flag("--role ROLE", "situation.role", str, JUDGED, "For situation: the role of those nouns. Default: agent."),
    ],
}
BY_NAME = {flag.name: flag for flags in FLAGS.values() for flag in flags}

GivenFlags = dict[str, Any]
"""The value of each flag that was given, by the flag's name."""

# The flags that `evenhand jobs` shares.
Tags = Annotated[list[str] | None, BY_NAME["--tag"].option()]
AsJson = Annotated[bool, BY_NAME["--json"].option()]
Server = Annotated[str | None, BY_NAME["--server"].option()]
Reports = Annotated[list[Path] | None, BY_NAME["--report"].option()]
ModelOutput = Annotated[Path | None, BY_NAME["--output"].option()]
SamplesOutput = Annotated[Path | None, BY_NAME["--samples"].option()]
RowWeightsOutput = Annotated[Path | None, BY_NAME["--row-weights"].option()]
RowOutputs = Annotated[Path | None, BY_NAME["--row-outputs"].option()]
Overwrite = Annotated[bool, BY_NAME["--overwrite"].option()]
Evidence = Annotated[Path | None, BY_NAME["--evidence"].option()]
