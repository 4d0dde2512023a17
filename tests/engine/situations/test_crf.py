import itertools

import numpy as np
import pytest
import torch

from evenhand_engine.data.situations import Situation
from evenhand_engine.models.networks.architectures.crf import SituationCRF
from evenhand_engine.models.networks.architectures.situation_model import untrained_situation_model
from evenhand_schemas.model_spec import ModelSpec


def every_score(vocabulary, potentials):
    """Score every situation, reading the potentials in the documented order."""
    nouns, found = iter(potentials[len(vocabulary) :]), []
    for verb, own in zip(vocabulary, potentials, strict=False):
        choices = [[(role, noun, next(nouns)) for noun in names] for role, names in vocabulary[verb].items()]
        for chosen in itertools.product(*choices):
            frame = {role: noun for role, noun, _ in chosen}
            found.append((Situation(verb, [frame]), own + sum(score for *_, score in chosen)))
    return [situation for situation, _ in found], torch.stack([score for _, score in found])


@pytest.mark.parametrize("seed", range(20))
def test_inference_and_its_gradient_equal_brute_force(seed):
    random = np.random.default_rng(seed)

    def some(names):
        return random.permutation(list(names))[: random.integers(1, len(names) + 1)].tolist()

    vocabulary = {verb: {role: some(["", *"xyz"]) for role in some("abc")} for verb in some("PQRS")}
    crf = SituationCRF(vocabulary)
    potentials = torch.tensor(random.normal(size=(3, crf.size)) * [[0.5], [3], [500]], requires_grad=True)
    for index, row in enumerate(potentials):
        situations, scores = every_score(vocabulary, row)
        assert crf.log_partition(potentials)[index].item() == pytest.approx(scores.logsumexp(0).item())
        assert crf.best(potentials.detach())[index] == situations[scores.argmax()]

        verb = random.choice(list(vocabulary))
        chosen = random.choice([at for at, each in enumerate(situations) if each.verb == verb], 3).tolist()
        label = Situation(verb, [situations[at].frames[0] for at in chosen])
        # Annotators who agree name one situation, which counts once.
        wanted = scores.log_softmax(0)[sorted(set(chosen))].logsumexp(0)
        labels = [label if at == index else situations[0] for at in range(3)]
        found = crf.log_likelihood(potentials, crf.encode(labels))
        assert found[index].item() == pytest.approx(wanted.item(), abs=1e-9)
        ours, theirs = (torch.autograd.grad(each, potentials)[0] for each in (found[index], wanted))
        assert torch.allclose(ours, theirs, atol=1e-9)


def test_an_annotation_outside_the_vocabulary_has_no_probability():
    crf, potentials = SituationCRF({"P": {"a": ["x", "y"]}}), torch.zeros(1, 3)
    partly, wholly = Situation("P", [{"a": "new"}, {"a": "x"}]), Situation("Q", [{"a": "x"}])
    assert crf.log_likelihood(potentials, crf.encode([partly])).exp().item() == pytest.approx(0.5)
    assert crf.is_possible(crf.encode([partly, wholly])).tolist() == [True, False]


@pytest.mark.slow
def test_a_batch_runs_with_as_many_verbs_and_roles_as_imsitu():
    nouns = [f"n{number}" for number in range(70)]
    crf = SituationCRF({f"v{at}": {f"r{role}": nouns for role in range(3 + (at < 276))} for at in range(504)})
    assert crf.size == 504 + 1788 * 70
    spec = ModelSpec(architecture="builtin:crf_resnet18", width=8, preprocess={"size": 32})
    network = untrained_situation_model(spec, crf).network
    potentials = network(torch.rand(64, 3, 32, 32))
    best = crf.best(potentials.detach())
    loss = crf.loss(potentials, crf.encode(best))
    loss.backward()
    assert 0 < loss.item() < np.log(276 * 70**4 + 228 * 70**3)
    assert all(weight.grad.isfinite().all() for weight in network.parameters())
