"""Merge some of an attribute's groups, for `group_map`."""

from dataclasses import replace

import numpy as np

from evenhand_engine.data.arrays import Categories, recode
from evenhand_engine.data.cells import name_order
from evenhand_engine.data.memberships import Memberships, memberships_of
from evenhand_engine.data.names import as_text
from evenhand_schemas.names import name_key
from evenhand_schemas.specs.dataset import GroupMap


def merge_groups(groups: Categories, merged: GroupMap | None) -> Categories:
    """The map is applied once. A group that already has a new group's name joins it, unless the map moves it."""
    if not merged:
        return groups
    spellings = {name_key(new): new for new in merged}
    new_names = spellings | {name_key(old): spellings[name_key(new)] for new, each in merged.items() for old in each}
    renamed = [new_names.get(name_key(name), name) for name in groups.names]
    index = {name: code for code, name in enumerate(sorted(set(renamed), key=name_order))}
    codes = [index[name] for name in renamed]
    if not isinstance(groups, Memberships):
        return Categories(tuple(index), recode(groups.codes, codes))
    member = np.zeros((len(groups.codes), len(index)), bool)
    for old, new in enumerate(codes):
        member[:, new] |= groups.member[:, old]
    return replace(memberships_of(tuple(index), member), unknown=groups.unknown)


def absent_groups(groups: Categories, merged: GroupMap) -> list[str]:
    found = set(map(name_key, groups.names))
    return [as_text(old) for members in merged.values() for old in members if name_key(old) not in found]
