"""The constraints that a model was trained under. The trees that a repair adds are trained under them too."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Constraints:
    """Each input is named by its position."""

    monotone: dict[int, int] = field(default_factory=dict)
    """1 for an input that the raw score may only rise with, and -1 for one that it may only fall with."""

    interactions: list[list[int]] = field(default_factory=list)
    """The sets of inputs that may meet on one branch of a tree."""

    ignored: list[int] = field(default_factory=list)

    def __bool__(self) -> bool:
        return bool(self.monotone or self.interactions or self.ignored)

    def directions(self, count: int) -> list[int]:
        """Give every input's direction, with 0 for a free one."""
        return [self.monotone.get(at, 0) for at in range(count)]


def monotone_in(directions: list[int]) -> dict[int, int]:
    return {at: int(direction) for at, direction in enumerate(directions) if direction}
