"""A situation is a verb with a noun for each of its roles. A space says which verbs, roles and nouns exist."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from evenhand_engine.data.formats.imsitu_table import parse_json
from evenhand_engine.data.names import listed
from evenhand_schemas.errors import InputError
from evenhand_schemas.names import name_key


@dataclass(frozen=True)
class Situation:
    verb: str
    frames: list[dict[str, str]]
    """Each frame maps the verb's roles to nouns. A label has one for each annotator, and a prediction has one.

    The noun is an empty text where nothing in the image plays the role.
    """

    @classmethod
    def parse(cls, text: str) -> Self:
        match parse_json(text, "the situation"):
            case {"verb": str(verb), "frames": [_, *_] as frames} if all(
                isinstance(frame, dict) and all(isinstance(noun, str) for noun in frame.values()) for frame in frames
            ):
                return cls(verb, frames)
        raise InputError(
            'a situation must be written as {"verb": "cooking", "frames": [{"agent": "NOUN", ...}]}, '
            'with "" for a role that nothing plays.'
        )

    def text(self) -> str:
        return json.dumps(vars(self), sort_keys=True)


@dataclass(frozen=True)
class Space:
    name: str
    roles: Mapping[str, frozenset[str]]
    """The roles of each verb."""

    glosses: Mapping[str, list[str]]
    """The words for each noun, by its id."""

    @classmethod
    def parse(cls, content: bytes, name: str) -> Self:
        found = parse_json(content, name)
        try:
            roles = {verb: frozenset(entry["roles"]) for verb, entry in found["verbs"].items()}
            glosses = {noun: list(map(str, entry["gloss"])) for noun, entry in found["nouns"].items()}
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(
                f'{name} is not a space file. It must hold "verbs", each with "roles", and "nouns", each with "gloss".'
            ) from error
        if empty := [verb for verb, own in roles.items() if not own]:
            raise InputError(f"In {name}, these verbs have no roles: {listed(empty)}.")
        return cls(name, roles, glosses)

    def check(self, situation: Situation) -> None:
        """Refuse a verb that does not exist, and a frame that does not have exactly the verb's roles."""
        if (roles := self.roles.get(situation.verb)) is None:
            raise InputError(f'{self.name} has no verb "{situation.verb[:80]}".')
        for frame in situation.frames:
            if frame.keys() != roles:
                raise InputError(
                    f'the verb "{situation.verb}" has the roles {listed(sorted(roles))}, '
                    f"but a frame has {listed(sorted(frame)) or 'none'}."
                )

    def unknown_nouns(self, situation: Situation) -> set[str]:
        return {noun for frame in situation.frames for noun in frame.values() if noun and noun not in self.glosses}

    def find_noun(self, wanted: str) -> str:
        """Return the id of the noun that has this id or this gloss."""
        if wanted in self.glosses:
            return wanted
        found = [noun for noun, words in self.glosses.items() if name_key(wanted) in map(name_key, words)]
        if not found:
            raise InputError(f'situation.groups names "{wanted}", which is no noun of {self.name}.')
        if len(found) > 1:
            meanings = listed([f"{noun} ({', '.join(self.glosses[noun])})" for noun in found])
            raise InputError(f'situation.groups names "{wanted}", which could be {meanings}. Give the id.')
        return found[0]
