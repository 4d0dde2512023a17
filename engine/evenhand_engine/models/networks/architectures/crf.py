"""A conditional random field over situations. Given the verb, its roles are independent, so inference is exact."""

import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Self

import torch
from torch import Tensor

from evenhand_engine.data.situations import Situation

Vocabulary = dict[str, dict[str, list[str]]]
"""For each verb and each of its roles, the nouns that may fill the role."""

_ABSENT = -1


class SituationCRF:
    """A situation's score is its verb's potential plus one verb-role-noun potential for each role.

    A row of potentials holds the verbs' first, and then the verb-role-noun ones, in the vocabulary's order.
    """

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary, self.verbs = vocabulary, list(vocabulary)
        self._pairs = [(verb, role) for verb, roles in vocabulary.items() for role in roles]
        self._triples = [(verb, role, noun) for verb, role in self._pairs for noun in vocabulary[verb][role]]
        self._verb_index = {verb: index for index, verb in enumerate(self.verbs)}
        self._pair_index = {pair: index for index, pair in enumerate(self._pairs)}
        self._triple_index = {triple: len(self.verbs) + index for index, triple in enumerate(self._triples)}
        self._verb_of_pair = torch.tensor([self._verb_index[verb] for verb, _ in self._pairs])
        self._pair_of_triple = torch.tensor([self._pair_index[verb, role] for verb, role, _ in self._triples])

    @classmethod
    def of_annotations(cls, situations: Iterable[Situation]) -> Self:
        """Allow the verb-role-noun triples that these annotations hold, as imSitu's baseline does."""
        nouns: dict[str, dict[str, set[str]]] = defaultdict(lambda: defaultdict(set))
        for situation in situations:
            for frame in situation.frames:
                for role, noun in frame.items():
                    nouns[situation.verb][role].add(noun)
        return cls({verb: {role: sorted(nouns[verb][role]) for role in sorted(nouns[verb])} for verb in sorted(nouns)})

    @property
    def size(self) -> int:
        """The number of potentials."""
        return len(self.verbs) + len(self._triples)

    def stored(self) -> Tensor:
        """Give the vocabulary as the bytes of its JSON, which any checkpoint format can hold."""
        return torch.frombuffer(bytearray(json.dumps(self.vocabulary).encode()), dtype=torch.uint8)

    def log_partition(self, potentials: Tensor) -> Tensor:
        nouns, pair = potentials[:, len(self.verbs) :], self._pair_of_triple.to(potentials.device)
        largest = self._largest(nouns.detach())
        sums = torch.zeros_like(largest).index_add(1, pair, (nouns - largest[:, pair]).exp())
        return self._verb_scores(potentials, sums.log() + largest).logsumexp(1)

    def best(self, potentials: Tensor) -> list[Situation]:
        """Find each row's most probable situation. Its verb need not be the one that is most probable alone."""
        nouns = potentials[:, len(self.verbs) :]
        verbs = self._verb_scores(potentials, self._largest(nouns)).argmax(1).tolist()
        return [self._best_frame(row, self.verbs[verb]) for row, verb in zip(potentials.cpu(), verbs, strict=True)]

    def encode(self, situations: Sequence[Situation]) -> Tensor:
        """Give the places of each distinct annotation's potentials, as images × annotations × (verb and roles).

        An annotation that is outside the vocabulary has no probability, so it is left out.
        """
        width = 1 + max(map(len, self.vocabulary.values()))
        images = [sorted(set(filter(None, (self._places(each.verb, f) for f in each.frames)))) for each in situations]
        depth = max([1, *map(len, images)])
        padded = [[*image, *[()] * (depth - len(image))] for image in images]
        return torch.tensor([[[*each, *[_ABSENT] * (width - len(each))] for each in image] for image in padded])

    @staticmethod
    def is_possible(encoded: Tensor) -> Tensor:
        """Mark the images that have an annotation within the vocabulary."""
        return encoded[:, 0, 0] != _ABSENT

    def log_likelihood(self, potentials: Tensor, encoded: Tensor) -> Tensor:
        """Give the log of the probability that the situation is any one of each image's annotations."""
        terms = potentials.gather(1, encoded.clamp(min=0).flatten(1)).view(encoded.shape)
        scores = terms.masked_fill(encoded == _ABSENT, 0).sum(2).masked_fill(encoded[..., 0] == _ABSENT, -torch.inf)
        return scores.logsumexp(1) - self.log_partition(potentials)

    def loss(self, potentials: Tensor, encoded: Tensor) -> Tensor:
        return -self.log_likelihood(potentials, encoded).mean()

    def _largest(self, nouns: Tensor) -> Tensor:
        """Give the largest potential of each verb's each role."""
        pair = self._pair_of_triple.to(nouns.device).expand_as(nouns)
        return nouns.new_full((len(nouns), len(self._pairs)), -torch.inf).scatter_reduce(1, pair, nouns, "amax")

    def _verb_scores(self, potentials: Tensor, by_pair: Tensor) -> Tensor:
        return potentials[:, : len(self.verbs)].index_add(1, self._verb_of_pair.to(potentials.device), by_pair)

    def _best_frame(self, potentials: Tensor, verb: str) -> Situation:
        frame = {}
        for role, nouns in self.vocabulary[verb].items():
            start = self._triple_index[verb, role, nouns[0]]
            frame[role] = nouns[int(potentials[start : start + len(nouns)].argmax())]
        return Situation(verb, [frame])

    def _places(self, verb: str, frame: dict[str, str]) -> tuple[int, ...]:
        places = [self._triple_index.get((verb, role, noun), _ABSENT) for role, noun in frame.items()]
        if _ABSENT in places or frame.keys() != self.vocabulary.get(verb, {}).keys():
            return ()
        return (self._verb_index[verb], *sorted(places))
