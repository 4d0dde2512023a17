"""The parts of a report. They hold plain text, which each view escapes for its own medium."""

from dataclasses import dataclass, field, replace
from typing import ClassVar

from evenhand_report.figures import figure, interval
from evenhand_report.glossary import Unit
from evenhand_report.plots import Chart, HeatMap, IntervalPlot
from evenhand_schemas.results.audit import Outcome
from evenhand_schemas.results.doubts import Doubt
from evenhand_schemas.results.estimate import Estimate


@dataclass(frozen=True)
class Cell:
    text: str
    note: str = ""
    outcome: Outcome | None = None

    @classmethod
    def of(cls, estimate: Estimate | None, unit: Unit, *bounds: float | None) -> "Cell":
        estimate = estimate or Estimate(value=None)
        note = "" if estimate.value is None else interval(estimate, unit, *bounds)
        return cls(figure(estimate.value, unit, *bounds), note)


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    title: str
    header: list[str]
    rows: list[list[Cell]]
    word_columns: int = 1
    """How many columns hold words. Those after them hold figures."""

    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Folded:
    """A long table, which a page shows only when its reader opens it."""

    kind: ClassVar[str] = "folded"
    table: Table


@dataclass(frozen=True)
class Bullets:
    kind: ClassVar[str] = "bullets"
    items: list[str]


@dataclass(frozen=True)
class DescriptionList:
    kind: ClassVar[str] = "description_list"
    items: dict[str, str]


@dataclass(frozen=True)
class CodeBlock:
    kind: ClassVar[str] = "code_block"
    title: str
    lines: list[str]


@dataclass(frozen=True)
class Download:
    name: str
    link: str
    """Its address on a server, relative to the report's."""

    description: str


@dataclass(frozen=True)
class Downloads:
    kind: ClassVar[str] = "downloads"
    items: list[Download]


Block = Table | Folded | Bullets | DescriptionList | CodeBlock | Downloads | IntervalPlot | HeatMap | Chart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]
    intro: str = ""

    def tables(self) -> list[Table]:
        """Its tables, for a view that has no sections. Each has the section's title, and the first its introduction."""
        tables = [block for block in self.blocks if isinstance(block, Table)]
        return [
            replace(table, title=f"{self.title}: {table.title}", notes=[self.intro] * (at == 0) + table.notes)
            for at, table in enumerate(tables)
        ]


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What every view opens with: what happened, to whom, and what to do next."""

    title: str
    outcome: Outcome | None = None
    headline: str
    details: list[str] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    accepted_doubts: list[Doubt] = field(default_factory=list)
    next_steps: list[str]
    scope: str
    """Says what was measured, and on which rows."""

    verdict_table: Table | None = None
    tables: list[Table]
    warnings: list[str]

    @property
    def badge(self) -> str | None:
        """The word above the headline. A result that has doubts gets one even if it has no target."""
        return self.outcome or ("in doubt" if self.doubts else None)

    @property
    def lacks_only_rows(self) -> bool:
        """Whether `--allow-inconclusive` excuses this result. It never excuses a doubt."""
        return self.outcome == "inconclusive" and not self.doubts

    @property
    def doubt_sentences(self) -> list[str]:
        return [*map(doubt_sentence, self.doubts), *map(accepted_doubt_sentence, self.accepted_doubts)]


def doubt_sentence(doubt: Doubt) -> str:
    accept = f"If you have checked that it is harmless, accept it (--accept {doubt.code})."
    return f"Doubt: {doubt.detail} {doubt.remedy} {accept}"


def accepted_doubt_sentence(doubt: Doubt) -> str:
    return f"Accepted doubt ({doubt.code}): {doubt.detail}"


def doubts_in_words(codes: list[str]) -> str:
    """Names a job's doubts in a list of jobs. It is empty where there are none."""
    return f"Doubt{'s' * (len(codes) > 1)}: {', '.join(codes).replace('_', ' ')}" if codes else ""
