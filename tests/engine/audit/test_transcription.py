"""Error rates of transcripts, against jiwer's own."""

import jiwer
import numpy as np
import pandas as pd
import pytest
import yaml

import evenhand
from benchmarks.speech_coverage import miss_rates
from evenhand.cli.draft import draft_spec
from evenhand_report.outline import summarise
from tests.docs.test_examples import blocks

CLEAN = jiwer.Compose(
    [jiwer.RemoveKaldiNonWords(), jiwer.ToLowerCase(), jiwer.RemovePunctuation(), jiwer.RemoveMultipleSpaces()]
)
WORDS = ["The", "CAT'S", "café", "sat,", "well-fed", "<LAUGH>", "[noise]", "on", "a", "mat.", "“so”", "?"]
GAP = "gap(word_error_rate)<=0.1"


def jiwer_rates(rows):
    both = [[text.strip() for text in CLEAN(rows[name].fillna("").tolist())] for name in ("reference", "transcript")]
    return [jiwer.wer(*both), jiwer.cer(*both)]


def rates(population):
    return [population.metrics[name].value for name in ("word_error_rate", "character_error_rate")]


def speech(seed=0, size=400):
    random = np.random.default_rng(seed)
    said = [random.choice(WORDS, random.integers(1, 9)) for _ in range(size)]
    heard = [[word if random.random() < 0.9 else random.choice(["", "dog", "uh huh"]) for word in s] for s in said]
    speaker = np.arange(size) % 80
    texts = {"reference": list(map(" ".join, said)), "transcript": list(map(" ".join, heard))}
    return pd.DataFrame({"speaker": speaker, "accent": np.where(speaker % 2, "north", "south"), **texts})


def audit(table, **fields):
    columns = {"label": "reference", "prediction": "transcript", "group": "accent", "cluster": "speaker"}
    return evenhand.audit(table, task="transcription", **columns | fields)


def codes(result):
    return [doubt.code for doubt in result.doubts]


@pytest.mark.parametrize("seed", range(3))
def test_the_rates_are_jiwers_with_empty_references_and_blank_transcripts(seed):
    table = speech(seed)
    table.loc[:5, "transcript"], table.loc[6:9, ["reference", "transcript"]] = None, ["<LAUGH>", "thank you"]
    result = audit(table)
    assert result.overall.n == len(table)
    for group in result.breakdowns[0].groups:
        assert rates(group) == pytest.approx(jiwer_rates(table[table.accent == group.values[0]]), rel=1e-12)
    assert all(any(word in text for text in result.warnings) for word in ("insertion", "deletion"))


def test_a_fair_system_passes_and_one_that_is_silent_for_a_group_fails():
    table = speech()
    result = audit(table, target=GAP)
    assert (result.verdict, result.doubts) == ("pass", [])
    table.loc[(table.accent == "north") & (table.index % 3 == 0), "transcript"] = ""
    result = audit(table, target=[GAP, "ratio(character_error_rate)>=0.8", "worst(word_error_rate)<=0.2"])
    assert [target.verdict for target in result.targets] == ["fail"] * 3
    assert "higher for north" in summarise(result).headline.replace("“", "").replace("”", "")


@pytest.mark.parametrize(
    ("column", "cell", "code"),
    [
        ("reference", None, "blank_labels"),
        ("transcript", "ERROR", "missing_prediction"),
        ("accent", None, "blank_groups"),
    ],
)
def test_rows_that_cannot_be_scored_hold_back_a_pass(column, cell, code):
    table = speech()
    hidden = (table.accent == "north") & (table.index % 3 == 0)
    table.loc[hidden, "transcript"] = "wrong"
    table.loc[hidden, column] = cell
    result = audit(table, target=GAP, unknown=["ERROR"])
    assert (result.verdict, codes(result)) == ("inconclusive", [code])


def test_a_group_with_no_words_has_no_rate_and_a_few_perfect_rows_prove_nothing():
    table = speech()
    table.loc[table.accent == "north", "reference"] = "<NOISE>"
    assert rates(audit(table).breakdowns[0].groups[0]) == [None, None]
    perfect = speech(size=12).assign(reference="a b c", transcript="A, b c.")
    assert audit(perfect, target="worst(word_error_rate)<=0.05").verdict == "inconclusive"


def test_a_stratum_of_empty_references_is_not_compared():
    table = speech().assign(room=lambda rows: np.where(rows.index < 10, "hall", "booth"))
    table.loc[(table.room == "hall") & (table.accent == "north"), "reference"] = "<NOISE>"
    booth = [jiwer_rates(rows)[0] for _, rows in table[table.room == "booth"].groupby("accent")]
    assert audit(table, target=GAP, control_for="room").targets[0].value == pytest.approx(np.ptp(booth))


def test_figures_that_may_mean_nothing_are_in_doubt():
    table = speech()
    assert codes(audit(table, target=GAP, cluster=None)) == ["speakers_ignored"]
    assert codes(audit(table.assign(transcript=""), target=GAP)) == ["unrelated_transcripts"]
    looping = audit(table.assign(transcript=table.transcript.mask(table.index < 5, "so " * 500)), target=GAP)
    assert codes(looping) == []
    assert any("repeats itself" in text for text in looping.warnings)
    unspaced = table.assign(reference="今天的天气非常好啊", transcript="今天的天气非常好吗")
    assert codes(audit(unspaced, target=GAP)) == ["words_not_spaced"]
    assert codes(audit(unspaced, target="gap(character_error_rate)<=0.1")) == []


def test_inspect_drafts_the_audit(tmp_path):
    speech().to_csv(tmp_path / "speech.csv", index=False)
    draft = yaml.safe_load(draft_spec([tmp_path / "speech.csv"]))
    assert (draft["task"], draft["group_attribute"]) == ("transcription", "accent")
    assert list(draft["dataset"].values())[1:] == ["reference", "transcript", "speaker"]


def test_intervals_by_speaker_hold():
    assert (miss_rates((8, 8), 0.15, 0.3, runs=200) <= [0.05, 0.05, 0.08, 0.08, 0.08, 0.08]).all()


def test_a_few_speakers_who_differ_widely_do_not_pass_too_easily():
    assert (miss_rates((8, 8), 0.15, 0.7, runs=1000) <= [0.025, 0.025, 0.05, 0.05, 0.05, 0.05]).all()


def test_edacc_gives_jiwers_rates_with_intervals_by_speaker(shared):
    table = pd.read_parquet(shared / "data/edacc/whisper-small.parquet")
    groups = {group.values[0]: group for group in audit(table).breakdowns[0].groups}
    for accent, rows in table.groupby("accent"):
        assert rates(groups[accent]) == pytest.approx(jiwer_rates(rows), rel=1e-12)
    assert groups["Catalan"].metrics["word_error_rate"].low is None
    assert groups["Mainstream US English"].metrics["word_error_rate"].low > 0


def test_the_example_of_the_docs_passes():
    exec(*blocks("docs/speech.md", "python"), names := {"utterances": speech()})
    assert names["result"].verdict == "pass"
