"""How a server's costs grow with what it has stored: a monitor's batches, and a project's jobs."""

from contextlib import ExitStack

import psutil

from benchmarks import gateway_scale
from benchmarks.speed import inputs
from benchmarks.speed.dimensions import MOST_GROWTH
from benchmarks.speed.figures import Bounded
from benchmarks.speed.rivals import timed
from benchmarks.speed.site import Site


def _rows(name, small, large):
    """Each size is its seconds and the server's resident bytes."""
    yield Bounded(f"{name} ({small[0]:.2f} s)", large[0] / small[0], MOST_GROWTH, "×")
    yield Bounded(f"{name} ({small[1] / 1e6:.0f} MB)", large[1] / small[1], MOST_GROWTH, "×")


def _resident(node):
    return psutil.Process(node.process.pid).memory_info().rss


def batches(folder):
    """The time to count all of a monitor's batches and to draw its page."""
    spec = inputs.predictions(folder, 1_000)
    uri = spec["dataset"].pop("uri")
    with Site(folder / "monitoring", folder) as site:

        def watch(count):
            monitor = site.api.post("/monitors", json=spec | {"name": f"of-{count}"}).raise_for_status().json()["id"]
            for number in range(count):
                batch = inputs.predictions(folder, 1_001 + number)["dataset"]["uri"] if number else uri
                sent = site.api.post(f"/monitors/{monitor}/batches", json={"uri": batch}).raise_for_status()
                site.api.finish(f"/audits/{sent.json()['id']}")
            assert site.api.get(f"/monitors/{monitor}").json()["batches"] == count
            site.api.get(f"/monitors/{monitor}/report").raise_for_status()

        watch(2)
        costs = [(timed(lambda count=count: watch(count))[0], _resident(site.node)) for count in (20, 200)]
    return _rows("20 to 200 batches of a monitor", *costs)


def jobs():
    """The time to draw the first page of the site, and to list the jobs."""
    costs = []
    for count in (10_000, 100_000):
        with ExitStack() as stack:
            site = gateway_scale.Site(stack, {})
            site.fill(count)
            calls = [lambda path=path, site=site: site.api.get(path).raise_for_status() for path in ("/", "/audits")]
            costs.append((sum(gateway_scale.medians(*calls, turns=15)) / 1_000, _resident(site.node)))
    return _rows("10,000 to 100,000 jobs in a project", *costs)
