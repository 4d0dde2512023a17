"""The sections that an audit has only if its spec asks for them: the worst slices, and Local Law 144's tables."""

from collections.abc import Iterator

from evenhand_report.blocks import Block, Cell, Section, Table
from evenhand_report.figures import figure
from evenhand_report.glossary import heading, term
from evenhand_report.names import joined
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.findings import LocalLaw144Tables, WorstSlices


def _slices(slices: WorstSlices) -> Section:
    unit = term(slices.metric).unit
    rows = [
        [
            Cell(joined(each.values), joined(each.attributes)),
            Cell(f"{each.n:,}"),
            Cell.of(each.estimate, unit),
            Cell("yes" if each.significant else "no"),
        ]
        for each in slices.worst
    ]
    table = Table("Worst first", ["Slice", "Rows", heading(slices.metric), "Surely worse"], rows)
    overall = figure(slices.overall.value, unit)
    intro = f"Slices searched: {slices.searched:,}. Over all rows, the {term(slices.metric).title} is {overall}."
    return Section("Worst slices", [table] if rows else [], intro)


def _local_law_144(law: LocalLaw144Tables) -> Section:
    tables: list[Block] = []
    for table in law.tables:
        rows = [
            [
                Cell(joined(category.values), "excluded: under 2% of the rows" * category.excluded),
                Cell(f"{category.applicants:,}"),
                Cell(f"{category.selected:,}"),
                Cell(figure(category.rate, "share")),
                Cell(figure(category.impact_ratio, "number", 0.8)),
            ]
            for category in table.categories
        ]
        counted = "Selected" if table.kind == "selection" else "Above the median"
        notes = [f"Rows of unknown category: {table.unknown:,}."]
        notes += [f"The median score is {law.median_score:g}."] if table.kind == "scoring" else []
        title = f"{table.kind.title()} rates by {joined(table.attributes)}"
        title += "" if table.selected_class is None else f", for the class {joined([table.selected_class])}"
        tables.append(Table(title, ["Category", "Applicants", counted, "Rate", "Impact ratio"], rows, notes=notes))
    return Section("Local Law 144 tables", tables, law.notice)


def optional_sections(result: AuditResult) -> Iterator[Section]:
    if result.slices is not None:
        yield _slices(result.slices)
    if result.local_law_144 is not None:
        yield _local_law_144(result.local_law_144)
