"""How often the interval of a word error rate misses, and how often a verdict on two of them is wrong."""

import itertools

import numpy as np

from evenhand_engine.figures.disparities import GroupDisparity
from evenhand_engine.figures.measured_groups import MeasuredGroups
from evenhand_engine.outcomes.predictions import Predictions
from evenhand_engine.outcomes.tasks.transcription import Transcription
from evenhand_engine.sample.groups import group_by
from evenhand_engine.sample.sample import Sample
from tests.engine.audit.tables import categories

RUNS = 4000


def recordings(random, speakers, rate, spread):
    """The second group's rate is twice the first's. Speakers differ in rate, and utterances in rate and length."""
    speaker = np.repeat(np.arange(sum(speakers)), random.integers(10, 40, sum(speakers)))
    group, size = 1 * (speaker >= speakers[0]), len(speaker)
    own = rate * (1 + group) * random.lognormal(-(spread**2) / 2, spread, sum(speakers))[speaker]
    words = 1.0 * random.geometric(1 / 12, size)
    edits = 1.0 * random.poisson(own * words * random.exponential(size=size))
    task = Transcription(labels=words, has_labels=True, characters=words, references=np.full(size, ""))
    sample = Sample(size, {"group": categories(group)}, task, None, speaker.astype(np.int32))
    return MeasuredGroups(group_by(sample, ["group"]), sample, Predictions(np.column_stack([edits, edits])))


def miss_rates(speakers, rate, spread, runs):
    """Give how often a 95% interval lies above the truth and below it, and how often 95% bounds miss.

    Those are a wrong pass and a wrong failure of the ratio, and then of the gap. `speakers` counts each group's.
    """
    random, misses = np.random.default_rng(0), []
    for _ in range(runs):
        measured = recordings(random, speakers, rate, spread)
        found = measured.estimates("word_error_rate")
        low, high = found.interval()
        ratio, gap = (
            GroupDisparity(each, {"word_error_rate": found}, measured.grouping).bounds(0.05, 0.05)
            for each in ("ratio", "gap")
        )
        interval = [low[0] > rate, high[0] < rate]
        misses.append([*interval, ratio[0] > 0.5, ratio[1] < 0.5, gap[1] < rate, gap[0] > rate])
    return np.mean(misses, axis=0)


if __name__ == "__main__":
    print(" speakers  rate spread | above  below | false pass and false fail of the ratio, and of the gap")
    sizes = ((3, 3), (8, 8), (30, 30), (100, 100), (100, 8))
    for case in itertools.product(sizes, (0.002, 0.15), (0.3, 0.7, 1)):
        print("{!s:>10} {:5} {:5} |".format(*case), *(f"{each:6.1%}" for each in miss_rates(*case, RUNS)), flush=True)
