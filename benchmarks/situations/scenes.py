"""Scenes for the samplation paper's experiment: imSitu's own, or stand-ins that are composed from real images.

A stand-in has a FairFace face (Kärkkäinen and Joo, 2021) as its agent, and Fashion-MNIST items (Xiao et al., 2017) in
its other roles. Those items decide its verb. It is no photograph of an action, and is far easier than imSitu.
"""

import gzip
import io
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.paper.fashion import CLASSES
from evenhand_engine.data.situations import Situation
from evenhand_engine.outcomes.tasks.situation import NounGroups

MAN, WOMAN, PERSON = "n10287213", "n10787470", "n00007846"
GROUPS = {"man": MAN, "woman": WOMAN}

Scene = tuple[bytes, Situation]

_NOUNS_OF_ROLE = {
    "garment": ["T-shirt", "Trouser", "Pullover", "Dress", "Coat", "Shirt"],
    "shoe": ["Sandal", "Sneaker", "Ankle boot"],
    "container": ["Bag"],
}
_ROLES_OF_VERB = {
    "wearing": ["garment"],
    "lacing": ["shoe"],
    "packing": ["garment", "container"],
    "matching": ["garment", "shoe"],
    "travelling": ["garment", "shoe", "container"],
}
_CORNER_OF_ROLE = {"garment": (34, 2), "shoe": (2, 34), "container": (34, 34)}
# The annotations are generated. This is how often the second or third calls the agent a person, and no more.
_VAGUE = 0.15


@dataclass(frozen=True)
class StandIns:
    fairface: Path
    fashion: Path

    def space(self) -> bytes:
        verbs = {verb: {"roles": {role: {} for role in ["agent", *roles]}} for verb, roles in _ROLES_OF_VERB.items()}
        words = {MAN: "man", WOMAN: "woman", PERSON: "person"} | {name: name for name in CLASSES}
        return json.dumps({"verbs": verbs, "nouns": {noun: {"gloss": [word]} for noun, word in words.items()}}).encode()

    def draw(self, men: int, women: int, random: np.random.Generator, *, held_out: bool) -> list[Scene]:
        """Held-out scenes share no face and no item with training scenes."""
        faces = pq.read_table(self.fairface / ("val.parquet" if held_out else "train.parquet"))
        items, names = self._items("t10k" if held_out else "train")
        of_noun = {name: np.flatnonzero(names == index) for index, name in enumerate(CLASSES)}
        genders, scenes = np.array(faces["gender"].to_pylist()), []
        for agent, gender, count in ((MAN, "Male", men), (WOMAN, "Female", women)):
            for face in faces["image"].take(_choose(np.flatnonzero(genders == gender), count, random)).to_pylist():
                verb, canvas = str(random.choice(list(_ROLES_OF_VERB))), Image.new("L", (64, 64))
                nouns = {role: str(random.choice(_NOUNS_OF_ROLE[role])) for role in _ROLES_OF_VERB[verb]}
                canvas.paste(Image.open(io.BytesIO(face["bytes"])).resize((32, 32)))
                for role, noun in nouns.items():
                    canvas.paste(Image.fromarray(items[random.choice(of_noun[noun])]), _CORNER_OF_ROLE[role])
                canvas.save(file := io.BytesIO(), "PNG")
                agents = [agent, *(PERSON if random.random() < _VAGUE else agent for _ in range(2))]
                scenes.append((file.getvalue(), Situation(verb, [{"agent": each} | nouns for each in agents])))
        return scenes

    def _items(self, part: str) -> tuple[np.ndarray, np.ndarray]:
        def read(kind: str, header: int) -> np.ndarray:
            content = gzip.decompress((self.fashion / f"{part}-{kind}-ubyte.gz").read_bytes())
            return np.frombuffer(content, np.uint8, offset=header)

        return read("images-idx3", 16).reshape(-1, 28, 28), read("labels-idx1", 8)


@dataclass(frozen=True)
class ImSitu:
    annotations: Path
    images: Path

    def space(self) -> bytes:
        return (self.annotations / "imsitu_space.json").read_bytes()

    def draw(self, men: int, women: int, random: np.random.Generator, *, held_out: bool) -> list[Scene]:
        entries = json.loads((self.annotations / ("dev.json" if held_out else "train.json")).read_bytes())
        names, situations = list(entries), [Situation(each["verb"], each["frames"]) for each in entries.values()]
        codes = NounGroups("agent", tuple(GROUPS), {MAN: 0, WOMAN: 1}).codes(situations)
        chosen = [_choose(np.flatnonzero(codes == code), count, random) for code, count in enumerate((men, women))]
        return [((self.images / names[row]).read_bytes(), situations[row]) for row in np.concatenate(chosen)]


def _choose(rows: np.ndarray, count: int, random: np.random.Generator) -> np.ndarray:
    if count > len(rows):
        raise SystemExit(f"A group needs {count:,} images, and has {len(rows):,}. Lower --scenes or --held-out.")
    return random.choice(rows, count, replace=False)
