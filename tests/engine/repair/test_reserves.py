import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evenhand_engine.data.arrays import apportion
from evenhand_engine.models.networks.training.image_transforms import transform_images
from evenhand_engine.repair.methods.reserves import reservoir_sample
from evenhand_engine.repair.methods.smote import Smote
from evenhand_schemas.specs.remediation import Augmentation


def test_every_item_of_a_stream_is_as_likely_to_be_kept():
    random = np.random.default_rng(0)
    draws = np.array([reservoir_sample(20, 5, random) for _ in range(4000)])
    assert all(len(set(draw)) == 5 for draw in draws)
    assert stats.chisquare(np.bincount(draws.ravel(), minlength=20)).pvalue > 0.01


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=9).filter(any), st.integers(0, 5000))
def test_apportioned_counts_sum_up_and_stay_within_one(shares, total):
    counts = apportion(np.array(shares, float), total)
    assert counts.sum() == total
    assert np.abs(counts - np.array(shares) / sum(shares) * total).max() < 1


@given(st.integers(0, 1000), st.integers(1, 30))
def test_smote_keeps_rows_valid_and_within_their_cell(seed, cell_size):
    random = np.random.default_rng(seed)
    scaled_flag = np.where(np.arange(40) % 2, 1.7, -0.6)
    columns = [random.normal(size=40), random.integers(0, 9, 40), scaled_flag, *np.eye(3)[random.integers(0, 3, 40)].T]
    matrix, cell = torch.tensor(np.stack(columns, 1), dtype=torch.float32), np.arange(cell_size)
    new = torch.from_numpy(Smote(matrix.numpy(), np.zeros(6, bool)).generate(random.choice(cell, 50), cell, random))
    assert ((new >= matrix[cell].amin(0)) & (new <= matrix[cell].amax(0))).all()
    assert torch.equal(new[:, 1], new[:, 1].round())
    assert torch.isin(new[:, 2], matrix[:, 2]).all()
    assert torch.equal(new[:, 3:].sort().values, torch.tensor([[0.0, 0, 1]] * 50))
    assert cell_size == 1 or not torch.isin(new[:, 0], matrix[:, 0]).all()


def test_images_are_mirrored_only_when_asked():
    images = torch.arange(64, dtype=torch.uint8).view(1, 1, 8, 8).repeat(40, 3, 1, 1)
    still = Augmentation(rotation=0, shift=0, zoom=0)
    assert torch.equal(transform_images(images, still, np.random.default_rng(0)), images)
    flipped = transform_images(images, still.model_copy(update={"flip": True}), np.random.default_rng(0))
    mirrored = (flipped == images.flip(3)).flatten(1).all(1)
    assert 10 < mirrored.sum() < 30
    assert torch.equal(flipped[~mirrored], images[~mirrored])
