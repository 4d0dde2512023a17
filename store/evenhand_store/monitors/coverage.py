"""Remembers every group that a monitor has met, and whether each has been seen on every target."""

from collections import defaultdict
from collections.abc import Iterable

from pydantic import BaseModel, Field

from evenhand_store.monitors.comparisons import BatchRates, GroupRate

# This many rows do not go missing by chance, and fewer say too little about a rate.
ENOUGH_ROWS = 20
# A few rows that are left of a large group would otherwise keep it in sight.
_LEAST_OF_USUAL = 0.1


class Presence(BaseModel):
    """How many rows a group has had among all rows, or a rate among its group's rows."""

    rows: float = 0
    among: float = 0
    lacking: float = 0
    """The rows that its usual share would have given it, over the latest batches that had hardly any."""

    since_alarm: float = 0
    """Its rows since the last alarm was acknowledged, or since a later batch missed that alarm's target."""

    def add(self, rows: float, among: float) -> None:
        expected = among * self.rows / self.among if self.among else 0
        self.since_alarm += rows
        if rows < _LEAST_OF_USUAL * expected:
            self.lacking += expected - rows
        else:
            self.rows, self.among, self.lacking = self.rows + rows, self.among + among, 0

    @property
    def is_lost(self) -> bool:
        return self.lacking >= ENOUGH_ROWS


class Coverage(BaseModel):
    """Groups and rates go by the names that `GroupRate` gives them."""

    groups: dict[str, Presence] = Field(default_factory=dict)
    rates: dict[str, Presence] = Field(default_factory=dict)

    def expect(self, rates: Iterable[str]) -> None:
        """Notes rates that must be seen before the monitor can be `ok`."""
        for name in rates:
            self.rates.setdefault(name, Presence())
            self.groups.setdefault(GroupRate.named(name).group.name, Presence())

    def add_groups(self, sizes: dict[str, int], rows: int) -> list[str]:
        """Counts a batch's groups, and says which are lost. A group that drops out takes its disparity with it."""
        for name, presence in self.groups.items():
            presence.add(sizes.get(name, 0), rows)
        return [
            f"{GroupRate.named(name).title} had rows in earlier batches, and has {_hardly(sizes.get(name))}."
            for name, presence in self.groups.items()
            if presence.is_lost
        ]

    def add_rates(self, rates: BatchRates) -> list[str]:
        """Counts a batch's rates, and says which are lost although their groups have rows."""
        lost = []
        for name, size in rates.group_sizes.items():
            rate, presence, count = GroupRate.named(name), self.rates[name], rates.counts.get(name)
            presence.add(count.rows if count else 0, size)
            if presence.is_lost:
                lost.append(f"{rate.title} had rows for its {rate.words} before, and has {_hardly(count)}.")
        return lost

    @property
    def unseen(self) -> str:
        """A sentence on the first rate that has not been seen. It is empty once they all have."""
        compared = defaultdict(list)
        for name, presence in self.rates.items():
            rate = GroupRate.named(name)
            if not presence.rows:
                return f"{rate.title} has had no rows for its {rate.words} yet."
            compared[rate._replace(values=[]).name].append(presence.rows)
        for name, rows in compared.items():
            if len(rows) < 2 or sum(rows) < 2 * ENOUGH_ROWS:
                rate = GroupRate.named(name)
                return f"By {' × '.join(rate.attributes)}, too few rows or groups have a {rate.words} so far."
        return ""

    def shows_again(self, name: str, rates: BatchRates) -> bool:
        """Whether a rate of an acknowledged alarm is in this batch, and has had enough rows since the alarm."""
        if GroupRate.named(name).group.name not in self.groups:
            return True
        return name in rates.counts and self.rates[name].since_alarm >= ENOUGH_ROWS

    def restart_recovery(self, rates: Iterable[str]) -> None:
        for name in self.rates.keys() & rates:
            self.rates[name].since_alarm = 0

    def accept_losses(self) -> None:
        """Forgets the groups that have gone. A group that is still there must be seen again on each rate it lost."""
        group_of = {name: GroupRate.named(name).group.name for name in self.rates}
        unseen = {group_of[name] for name, presence in self.rates.items() if not presence.rows}
        self.groups = {
            name: presence
            for name, presence in self.groups.items()
            if not (presence.is_lost or (presence.lacking and name in unseen))
        }
        self.rates = {
            name: Presence() if presence.is_lost else presence
            for name, presence in self.rates.items()
            if group_of[name] in self.groups
        }


def _hardly(found: object) -> str:
    return "hardly any now" if found else "none now"
