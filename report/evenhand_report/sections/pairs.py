"""Counterfactual pairs: what changes when only the group does, and the pairs that moved most."""

from evenhand_report.blocks import Block, Cell, Section, Table
from evenhand_report.figures import bounds_on, counted, figure
from evenhand_report.glossary import term
from evenhand_report.names import group_in_prose, joined
from evenhand_schemas.features.pairs import MovedPair, PairedRow, PairedSets
from evenhand_schemas.results.audit import AuditResult
from evenhand_schemas.results.targets import TargetResult

_LETTERS_AROUND = 60


def _name(result: AuditResult, values: list[str]) -> str:
    return group_in_prose(result.breakdowns[-1].attributes, values)


def _key(pair: MovedPair) -> str:
    return ", ".join(f"{column} = {_where_it_differs(value, value)}" for column, value in pair.set.items())


def _outcome(row: PairedRow) -> str:
    score = "" if row.score is None else figure(row.score, "number")
    return score if row.prediction is None else f"“{row.prediction}”" + f" ({score})" * bool(score)


def pair_sentences(result: AuditResult) -> list[str]:
    """Which way the predictions flip, and the set that moved most, for the opening box."""
    if (pairs := result.pairs) is None:
        return []
    sentences = []
    # Where a gap decides the verdict, the box keeps to its two groups.
    if (flips := pairs.flips_most) and not (result.deciding and result.deciding.pair):
        sentences.append(
            f"“{flips.prediction}” goes to {_name(result, flips.highest)} and not to {_name(result, flips.lowest)} in "
            f"{counted(flips.highest_only, 'set')}, and the other way in {flips.lowest_only:,}."
        )
    for pair in pairs.moved_most[:1]:
        ends = (f"{_outcome(row)} for {_name(result, row.group)}" for row in (pair.highest, pair.lowest))
        which = f"has {_key(pair)}" if pair.set else f"is that of {pair.highest.row}"
        sentences.append(f"The set that moved most {which}: {', and '.join(ends)}.")
    return sentences


def paired_finding(result: AuditResult, target: TargetResult, value: float) -> str:
    """The start of a paired target's sentence."""
    size = figure(value, term(target.measure).unit, target.min, target.max)
    if target.highest is None or target.lowest is None:
        flips = result.pairs.flips_most if result.pairs and target.label is None else None
        most = f", most often between {_name(result, flips.lowest)} and {_name(result, flips.highest)}" if flips else ""
        return f"The prediction changes with the group alone in {size} of the sets{most}"
    lowest, highest = (group_in_prose(target.attributes, values) for values in (target.lowest, target.highest))
    compared = result.pairs.compared if result.pairs else "score"
    return f"Where only the group differs, the {compared} is {size} lower for {lowest} than for {highest}"


def _figures(result: AuditResult, pairs: PairedSets) -> Table:
    alone = {tuple(each.attributes): each.flip_rate_alone for each in pairs.breakdowns}
    rows = []
    for breakdown in result.breakdowns:
        found = breakdown.disparities
        flips = alone.get(tuple(breakdown.attributes), found.get("flip_rate"))
        gap = Cell.of(found.get("counterfactual_gap"), "number", *bounds_on(result, "counterfactual_gap"))
        rows.append([Cell(joined(breakdown.attributes)), Cell.of(flips, "share", *bounds_on(result, "flip_rate")), gap])
    notes = [f"The gap is the largest mean difference in the {pairs.compared} between two groups."]
    if alone:
        notes.append("Each attribute's flips hold the others fixed. A flip_rate target counts every change in a set.")
    return Table("When only this differs", ["Attribute", "Prediction flips", "Gap"], rows, notes=notes)


def _where_it_differs(text: str | None, other: str | None) -> str:
    """Cut a long text down to the part around its first difference from the other."""
    if text is None or len(text) <= 2 * _LETTERS_AROUND:
        return text or ""
    at = next((at for at, pair in enumerate(zip(text, other or "", strict=False)) if pair[0] != pair[1]), 0)
    start = max(0, at - _LETTERS_AROUND)
    end = start + 2 * _LETTERS_AROUND
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def _cells(result: AuditResult, row: PairedRow, other: PairedRow) -> list[Cell]:
    group = _name(result, row.group)
    score = "" if row.score is None else figure(row.score, "number")
    answer = Cell(score) if row.prediction is None else Cell(row.prediction, score)
    return [Cell(f"{group} ({row.row})", _where_it_differs(row.text, other.text)), answer]


def pair_sections(result: AuditResult, when: str = "") -> list[Section]:
    if (pairs := result.pairs) is None or result.labels:
        return []
    blocks: list[Block] = [_figures(result, pairs)]
    if rows := [
        [
            Cell(_key(pair) or pair.highest.row),
            *_cells(result, pair.highest, pair.lowest),
            *_cells(result, pair.lowest, pair.highest),
        ]
        for pair in pairs.moved_most
    ]:
        blocks.insert(0, Table("The pairs that moved most", ["Set", "Higher", "Result", "Lower", "Result"], rows, 5))
    intro = (
        f"Rows that differ only in the group form a set. This compares the groups within {counted(pairs.sets, 'set')}."
    )
    return [Section(f"Counterfactual pairs{when}", blocks, intro)]
