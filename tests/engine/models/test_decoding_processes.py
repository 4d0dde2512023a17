"""Images that other processes decode equal those that threads decode, and no such process outlives its run."""

import numpy as np
import psutil
import pyarrow as pa
import pytest

from evenhand_engine.models.inputs import decoding_processes
from evenhand_engine.models.inputs.decoding_processes import DecodingProcesses
from evenhand_engine.models.inputs.image_reader import ImageReader
from evenhand_engine.models.inputs.images import Resizing
from evenhand_engine.models.inputs.kinds import Images
from evenhand_engine.models.model import Model
from evenhand_worker.child.errors import classify_error
from tests.engine.models.test_batches import table_of
from tests.engine.models.test_speed_changes_nothing import jpeg

RESIZING = Resizing(8, 8, 10)
FILES = [b"no image" if row == 17 else jpeg(row, size=(20 + row % 5, 12)) for row in range(60)]


def decoders():
    children = (child for child in psutil.Process().children() if child.status() != psutil.STATUS_ZOMBIE)
    return [child for child in children if decoding_processes.__name__ in child.cmdline()]


def read(tmp_path, monkeypatch, cores):
    monkeypatch.setattr(pa, "cpu_count", lambda: cores)
    table, context = table_of(FILES, tmp_path, on_bad_row="skip")
    return table, ImageReader(table, ["input"], RESIZING, context).batches(np.arange(len(FILES)), 4)


@pytest.fixture
def only_in_processes(monkeypatch):
    """Gives a function after which each run waits for its processes, and this process decodes nothing."""
    start = DecodingProcesses.start

    def start_and_wait(self, count):
        start(self, count)
        for process in [self._idle.get(timeout=60) for _ in range(count)]:
            self._idle.put(process)

    def switch():
        monkeypatch.setattr(DecodingProcesses, "start", start_and_wait)
        monkeypatch.delattr(decoding_processes, "decode_batch")

    return switch


def test_processes_give_the_same_pixels_layout_and_faults(tmp_path, monkeypatch, only_in_processes):
    expected_table, batches = read(tmp_path, monkeypatch, cores=2)
    expected = list(batches)
    only_in_processes()
    table, batches = read(tmp_path, monkeypatch, cores=4)
    for (rows, images), (expected_rows, expected_images) in zip(batches, expected, strict=True):
        assert (rows.tolist(), images.strides) == (expected_rows.tolist(), expected_images.strides)
        assert np.array_equal(images, expected_images)
        assert images.flags.writeable
    assert np.flatnonzero(table.bad).tolist() == [17]
    assert table.faults.findings(table.notes) == expected_table.faults.findings(expected_table.notes)
    assert not decoders()


def test_an_abandoned_run_ends_its_processes(tmp_path, monkeypatch, only_in_processes):
    only_in_processes()
    batches = read(tmp_path, monkeypatch, cores=4)[1]
    next(batches)
    assert len(decoders()) == 4
    del batches
    assert not decoders()


def test_a_process_that_dies_fails_the_run_and_blames_no_image(tmp_path, monkeypatch, only_in_processes):
    only_in_processes()
    table, batches = read(tmp_path, monkeypatch, cores=4)
    next(batches)
    decoders()[0].kill()
    with pytest.raises(ChildProcessError, match="status -9") as raised:
        list(batches)
    assert classify_error(raised.value).code == "crashed"
    assert set(np.flatnonzero(table.bad)) <= {17}
    assert not decoders()


def test_an_error_that_the_caller_holds_keeps_no_process(tmp_path, monkeypatch):
    class Failing(Model):
        def outputs(self, batch):
            raise ValueError(len(decoders()))

        def batch_size(self, context):
            return 4

    monkeypatch.setattr(pa, "cpu_count", lambda: 4)
    table, context = table_of(FILES, tmp_path)
    with pytest.raises(ValueError, match="4") as held:
        Failing(inputs=Images(RESIZING)).predict(table, None, np.arange(len(FILES)), context)
    assert (bool(held.traceback), decoders()) == (True, [])
