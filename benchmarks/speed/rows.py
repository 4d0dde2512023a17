"""Each comparison: our time and the rival's, taken one after the other."""

import statistics
import subprocess
import sys
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.checkpoints import AGES
from benchmarks.speed import dimensions, inputs, language, large_tables, networks, rivals, stored_growth, workers
from benchmarks.speed.figures import Bounded, Row
from benchmarks.speed.language import SENTIMENT
from benchmarks.speed.site import Site
from tests.harness.api import eventually
from tests.harness.backends import Seaweed
from tests.harness.processes import environment
from tests.harness.relay import Relay
from tests.reference.specs import GENDERS, balance_repair, by_group, face_model, faces


def agreement(result):
    check = result["prediction_check"]
    assert check["different"] <= 0.0005 * check["compared"], check
    return f"{check['different']} of {check['compared']:,} differ"


def in_turns(*runs, turns=3):
    """Each run's median seconds and last value. Taking turns spreads a shared machine's slow spells over all."""
    rounds = [[run() for run in runs] for _ in range(turns)]
    return [(statistics.median(seconds for seconds, _ in done), done[-1][1]) for done in zip(*rounds, strict=True)]


class Rows:
    def __init__(self, site, data, folder):
        self.site, self.data, self.folder = site, data, folder
        self.train, self.val = (data / f"data/fairface/{name}.parquet" for name in ("train", "val"))
        self.gender = face_model(data / "models/gender.safetensors")

    def small(self):
        spec = inputs.predictions(self.folder, 100)
        rival = statistics.median(rivals.importing_fairlearn() for _ in range(5))
        yield Row("100 predictions / importing Fairlearn", self.site.median(spec, turns=9)[0], rival, 1 / 0.3)

    def cold_start(self):
        """The whole command in a new process with no server, its HTML report included."""
        table = self.data / "data/compas/compas.csv"
        flags = ["--label=label_value", "--prediction=score", "--group=race", "--target=impact_ratio>=0.8"]

        def command():
            arguments = [sys.executable, "-m", "evenhand", "audit", table, "--no-cache", *flags]
            return subprocess.run(arguments, cwd=self.folder, env=environment({}), capture_output=True).returncode

        (ours, exit_code), (rival, _) = in_turns(
            lambda: rivals.timed(command), lambda: (rivals.importing_fairlearn(), None), turns=9
        )
        assert exit_code == 1
        assert (self.folder / "audit-report.html").exists()
        yield Row("evenhand audit on COMPAS, cold / importing Fairlearn", ours, rival, 1 / 1.5)

    def million(self, rows=1_000_000, goal=80):
        spec = inputs.predictions(self.folder, rows)
        rival, theirs = rivals.metric_frame(spec["dataset"]["uri"])
        ours, result = self.site.median(spec, turns=9)
        assert np.allclose(list(by_group(result, "false_positive_rate").values()), theirs.false_positive_rate)
        yield Row(f"{rows:,} predictions / MetricFrame", ours, rival, goal)

    def ten_million(self):
        return self.million(10_000_000, 200)

    def memory(self):
        return large_tables.peaks(self.folder)

    def widths(self):
        return large_tables.widths(self.site, self.folder)

    def dimensions(self):
        yield from dimensions.growth()
        yield from stored_growth.batches(self.folder)
        yield from stored_growth.jobs()

    def two_workers(self):
        return workers.two_workers(self.folder / "two", Path(self.gender["uri"]), self.train)

    def shared_models(self):
        return workers.shared_models(self.folder / "shared-models", self.data)

    def paced_workers(self):
        return workers.paced_workers(self.folder / "paced")

    @cached_property
    def _plain_pass(self):
        return rivals.plain_loop(self.gender, inputs.image_bytes(pq.read_table(self.train)))

    def faces(self):
        (rival, picks), path = self._plain_pass, self.folder / "faces.parquet"
        pq.write_table(pq.read_table(self.train).append_column("own", pa.array(GENDERS).take(picks)), path)
        spec = {"model": self.gender, "dataset": faces(path) | {"prediction": "own"}, "group_attribute": "race"}
        (ours, result), (alone, _) = in_turns(
            lambda: self.site.once(spec), rivals.forward_pass_alone(self.gender, len(picks)), turns=5
        )
        yield Row(f"FairFace / plain loop ({agreement(result)})", ours, rival, 5)
        yield Row("FairFace / forward pass alone", ours, alone, 0.7)
        other = spec | {"group_attribute": "age", "fairness_target": {"metric": "accuracy_gap", "max": 0.1}}
        yield Row("FairFace by other groups / first audit", self.site.median(other, cached=True)[0], ours, 10)

    def early(self):
        """How many rows are needed depends on their order, so ours is the median of seven seeds."""
        by_race, target = self.folder / "by-race.parquet", {"metric": "accuracy_gap", "max": 0.03}
        pq.write_table(pq.read_table(self.train).sort_by("race"), by_race)
        for name, path in [("as it is", self.train), ("sorted by race", by_race)]:
            spec = {"model": self.gender, "dataset": faces(path), "group_attribute": "race", "fairness_target": target}
            self.site.once(spec | {"stop_early": True})
            self.site.until_warm()
            runs = [self.site.once(spec | {"stop_early": True, "seed": seed}) for seed in range(7)]
            assert {result["verdict"] for _, result in runs} == {"fail"}
            rows = statistics.median(result["rows"]["predicted"] for _, result in runs)
            ours = statistics.median(seconds for seconds, _ in runs)
            yield Row(f"stop_early, {name} ({rows:,} rows) / plain loop", ours, self._plain_pass[0], 40)

    def short_jobs(self):
        """Each figure is the slowest of three audits, all taken while both ordinary slots are held."""
        api, few = self.site.api, self.folder / "few-faces.parquet"
        pq.write_table(pq.read_table(self.val).slice(0, 500), few)
        new, cached = (
            {"model": self.gender, "dataset": faces(path), "group_attribute": "race"} for path in (few, self.val)
        )
        self.site.once(cached)
        repair = balance_repair(self.data / "models/gender-90-10.safetensors", self.train, self.val)
        huge = large_tables.scored_csv(self.folder, 10_000_000)
        # Another threshold would be served from the cache, but another normalisation is not.
        models = [self.gender | {"preprocess": self.gender["preprocess"] | {"std": 0.2 + at / 100}} for at in range(3)]
        held = [api.submit(repair | {"method": {"name": "reweight", "max_steps": 100_000}}, "remediations")]
        api.until_stage(held[0], "training")
        tiny = inputs.predictions(self.folder, 100)
        for name, specs in {
            "100 predictions": [tiny] * 3,
            "a cached checkpoint": [cached] * 3,
            "500 new faces": [new | {"model": model} for model in models],
        }.items():
            held += [api.submit(huge)]
            api.until_stage(held[-1], "reading the table")
            slowest = max(self.site.once(spec, cached=True)[0] for spec in specs)
            assert [api.job(path)["status"] for path in held] == ["running"] * 2
            api.post(f"{held.pop()}/cancel")
            yield Bounded(f"{name}, during a repair and a huge audit", slowest, 3, "s")
        api.post(f"{held[0]}/cancel")
        seconds, _ = rivals.timed(lambda: eventually(self._started(repair)))
        yield Bounded("from a cancel until the next repair starts", seconds, 3, "s")

    def _started(self, repair):
        api = self.site.api
        path = api.submit(repair, "remediations")
        return lambda: api.job(path)["status"] == "running" and api.post(f"{path}/cancel")

    def resnet(self):
        folder = self.folder / "photographs"
        table = inputs.photographs(self.data, folder)
        images = [folder / name for name in table.file]
        model = inputs.resnet(self.folder / "resnet18.safetensors", images)
        rival, picks = rivals.plain_loop(model, images)
        table.assign(own=np.take(GENDERS, picks)).to_csv(folder / "labels.csv", index=False)

        def audit(uri):
            dataset = {"uri": f"{uri}/labels.csv", "input": "file", "label": "gender", "prediction": "own"}
            return {"model": model, "dataset": dataset, "group_attribute": "race"}

        with Seaweed() as s3, Relay(s3.port, delay=0.02) as slow:
            prefix, env = s3.new_prefix(), s3.env | {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{slow.port}"}
            for file in folder.iterdir():
                s3.put(f"{prefix}/{file.name}", file.read_bytes())
            with Site(self.folder / "reading-s3", self.folder, env=env) as site:
                (ours, result), (remote, from_s3) = in_turns(
                    lambda: site.once(audit(folder)), lambda: site.once(audit(prefix))
                )
        yield Row(f"ResNet-18 / plain loop ({agreement(result)})", ours, rival, 2.5)
        yield Row(f"ResNet-18 from S3 / from disk ({agreement(from_s3)})", remote, ours, 1 / 1.3)

    def text(self):
        table, path = pd.read_csv(self.data / "data/hatecheck/cases.csv"), self.folder / "cases.csv"
        rival, answers = rivals.text_pipeline(SENTIMENT, list(table.test_case))
        table.assign(own=answers).to_csv(path, index=False)
        dataset = {"uri": str(path), "input": "test_case", "label": "label_gold", "prediction": "own"}
        dataset |= {"label_map": {"hateful": "NEGATIVE", "non-hateful": "POSITIVE"}, "cluster": "templ_id"}
        model = {"uri": f"hf://{SENTIMENT}", "architecture": "transformers"}
        ours, result = self.site.median({"model": model, "dataset": dataset, "group_attribute": "target_ident"})
        yield Row(f"DistilBERT / pipeline ({agreement(result)})", ours, rival, 1.5)

    def prompts(self):
        table = language.prompts(self.data)[:300]
        return language.against_a_padded_loop(self.site, table, self.folder, language.SMALL, 16)

    def precision(self):
        return language.precisions(self.data, self.folder)

    def gpu_text(self):
        if rivals.DEVICE == "cpu":
            yield "BERT and a language model of 1.7B parameters are timed only on a GPU, and there is none."
            return
        yield from language.bert_against_the_pipeline(self.site, self.data, self.folder)
        table = pd.read_parquet(self.data / "data/discrim-eval/prompts.parquet")
        yield from language.against_a_padded_loop(self.site, table, self.folder, language.LARGE, 32)

    def resnet50(self):
        return networks.resnet50(self.site, self.data, self.folder / "resnet50")

    def decoding(self):
        return networks.decoding(self.data)

    def study(self):
        return networks.study(self.site, self.train, self.folder)

    def heads(self):
        spec = {
            "model": face_model(self.data / "models/age.safetensors") | {"classes": AGES},
            "dataset": faces(self.train) | {"label": "age"},
            "group_attribute": "race",
            "amplification": {"runs": 10, "mode": "head"},
        }
        yield Row("80 heads / one pass of the plain loop", self.site.median(spec)[0], self._plain_pass[0], 1 / 2)

    def repair(self):
        path, checkpoint = self.folder / "90-10.parquet", self.data / "models/gender-90-10.safetensors"
        table = pq.read_table(self.train).take(np.loadtxt(self.data / "models/gender-90-10-rows.txt", int))
        pq.write_table(table, path)
        labels = [GENDERS.index(name) for name in table["gender"].to_pylist()]
        rival = rivals.plain_epoch(face_model(checkpoint), inputs.image_bytes(table), labels)
        ours, result = self.site.median(balance_repair(checkpoint, path, self.val), "remediations")
        assert result["target_met"]
        yield Row("the 90/10 repair / one epoch of plain training", ours, rival, 1)

    def growth(self):
        """Each size on a server of its own, since a process's peak memory never falls."""
        table, tenfold = pq.read_table(self.train), self.folder / "tenfold.parquet"
        with pq.ParquetWriter(tenfold, table.schema) as writer:
            for _ in range(10):
                writer.write_table(table)
        sizes = {
            "predictions": [inputs.predictions(self.folder, rows) for rows in (1_000_000, 10_000_000)],
            "images": [
                {"model": self.gender, "dataset": faces(path), "group_attribute": "race"}
                for path in (self.train, tenfold)
            ],
        }
        for name, (small, large) in sizes.items():
            with Site(Path(self.folder, name), self.folder, self.data) as site:
                (once, _), before = site.median(small), site.peak_bytes()
                (tenfold, _), after = site.once(large), site.peak_bytes()
            assert after < 1.5e9, after
            yield Row(
                f"10 × the {name} / 1 × (peak {after / 1e6:.0f} MB / {before / 1e6:.0f} MB)", tenfold, once, 1 / 12
            )
