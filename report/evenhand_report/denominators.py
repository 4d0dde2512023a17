"""How many rows a rate rests on. A group of 32 rows may have only 9 that count toward its true positive rate."""

from evenhand_report.figures import counted
from evenhand_schemas.results.groups import Group, Population
from evenhand_schemas.results.targets import FEW_ROWS as FEW_ROWS

_POSITIVE, _NEGATIVE = ("true_positives", "false_negatives"), ("true_negatives", "false_positives")
# For each rate: what its rows are called, and the confusion cells that hold them.
_DENOMINATORS = {
    "accuracy": ("row", _POSITIVE + _NEGATIVE),
    "true_positive_rate": ("truly positive row", _POSITIVE),
    "false_negative_rate": ("truly positive row", _POSITIVE),
    "false_positive_rate": ("truly negative row", _NEGATIVE),
    "true_negative_rate": ("truly negative row", _NEGATIVE),
    "precision": ("selected row", ("true_positives", "false_positives")),
    "negative_predictive_value": ("unselected row", ("true_negatives", "false_negatives")),
}


def denominator(group: Population, rate: str) -> int:
    if group.confusion is None or rate not in _DENOMINATORS:
        return group.n
    return sum(getattr(group.confusion, cell) for cell in _DENOMINATORS[rate][1])


def row_noun(rate: str) -> str:
    return _DENOMINATORS[rate][0] if rate in _DENOMINATORS else "row"


def rows_behind(group: Population, rate: str) -> str:
    """The denominator in words, such as "only 23 truly negative rows"."""
    if isinstance(group, Group) and group.known is not None:
        return f"about {counted(group.n, 'row')}, {group.known:,} known"
    count = denominator(group, rate)
    return "only " * (0 < count < FEW_ROWS) + counted(count, row_noun(rate) if group.confusion else "row")
