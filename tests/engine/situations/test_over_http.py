import json

import pytest
from PIL import Image

import evenhand
from benchmarks.situations import rerun
from benchmarks.situations.scenes import MAN, WOMAN
from tests.engine.situations.scenes import compose, write_entries, write_space


@pytest.mark.slow
def test_the_papers_experiment_runs_on_files_laid_out_as_imsitus(server, tmp_path):
    write_space(tmp_path)
    (images, entries), half = compose(800, 0.5, seed=3), 400
    for number, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    write_entries(tmp_path / "train.json", entries[:half])
    (tmp_path / "dev.json").write_text(json.dumps({f"{at}.png": entries[at] for at in range(half, 2 * half)}))
    for path in tmp_path.glob("*.json"):
        path.write_text(path.read_text().replace('"n1"', f'"{MAN}"').replace('"n2"', f'"{WOMAN}"'))

    sizes = "--scenes 200 --held-out 300 --men 80 --seeds 1 --sweep 20 40 --epochs 10 --width 4 --size 16"
    rerun.main([server.url, str(tmp_path / "out"), "--imsitu", str(tmp_path), str(tmp_path), *sizes.split()])
    result = evenhand.Remediation.model_validate_json((tmp_path / "out/men-80-seed-0.json").read_bytes())
    assert [step.samples for step in result.sweep] == [20, 40]
    assert (result.rows.training, result.rows.verification) == (200, 300)
    assert "woman has 40 training rows, and man has 160" in result.conditions[4].detail
    assert (tmp_path / "out/sweeps.png").exists()
