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

RUNS = 1000


def recordings(random, speakers, rate, spread):
    """The second group's rate is twice the first's. Speakers differ in rate, and utterances in rate and length."""
    speaker = np.repeat(np.arange(2 * speakers), random.integers(10, 40, 2 * speakers))
    group, size = speaker // speakers, len(speaker)
    own = rate * (1 + group) * random.lognormal(-(spread**2) / 2, spread, 2 * speakers)[speaker]
    words = 1.0 * random.geometric(1 / 12, size)
    edits = 1.0 * random.poisson(own * words * random.exponential(size=size))
    task = Transcription(labels=words, has_labels=True, characters=words, references=np.full(size, ""))
    sample = Sample(size, {"group": categories(group)}, task, None, speaker.astype(np.int32))
    return MeasuredGroups(group_by(sample, ["group"]), sample, Predictions(np.column_stack([edits, edits])))


def miss_rates(speakers, rate, spread, runs):
    """Give how often a 95% interval lies above the truth and below it, and the same for a ratio's 95% bounds."""
    random, misses = np.random.default_rng(0), []
    for _ in range(runs):
        measured = recordings(random, speakers, rate, spread)
        found = measured.estimates("word_error_rate")
        low, high = found.interval()
        least, most = GroupDisparity("ratio", {"word_error_rate": found}, measured.grouping).bounds(0.05, 0.05)
        misses.append([low[0] > rate, high[0] < rate, least > 0.5, most < 0.5])
    return np.mean(misses, axis=0)


if __name__ == "__main__":
    print("speakers  rate spread | above  below | false pass, false fail")
    for case in itertools.product((3, 8, 30, 100), (0.002, 0.15), (0.3, 0.7)):
        print("{:8} {:5} {:6} |".format(*case), *(f"{each:6.1%}" for each in miss_rates(*case, RUNS)), flush=True)
