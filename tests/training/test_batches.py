import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_i2i.config.common import FolderData, Train
from tf_i2i.errors import UserError
from tf_i2i.media import write_rgb
from tf_i2i.methods import Stage
from tf_i2i.methods.sampling import Augmentation
from tf_i2i.training.batches import Examples

STAGE = Stage(
    Augmentation(FolderData(load_size=16, crop_size=16)),
    {},
    None,
    None,
    lambda r: {"z": r.random(2, np.float32)},
)


def numbered(folder, count):
    """Flat pictures, each with its number as its grey level."""
    paths = [folder / f"{index}.png" for index in range(count)]
    for index, path in enumerate(paths):
        write_rgb(path, np.full((20, 18, 3), index, np.uint8))
    return paths


def numbers(examples, steps, domain="a"):
    pictures = np.concatenate([batch[domain] for batch in examples.batches(steps)])
    return np.rint((pictures[:, 0, 0, 0] + 1) * 127.5).astype(int).tolist()


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    return numbered(tmp_path_factory.mktemp("numbered"), 6)


def test_each_epoch_has_every_picture_once_in_an_order_of_its_own(paths):
    examples = Examples({"a": paths, "b": paths}, STAGE, Train(batch_size=4))
    orders = np.reshape([numbers(examples, range(3), domain) for domain in "ab"], (4, 6))
    assert (np.sort(orders) == np.arange(6)).all()
    assert len({tuple(order) for order in orders}) == 4
    assert numbers(Examples({"a": paths}, STAGE, Train(batch_size=4, seed=1)), range(3)) != list(
        orders[:2].flat
    )


@settings(max_examples=6)
@given(st.integers(0, 10**7), st.sampled_from([1, 2, 4]))
def test_a_batch_is_the_same_wherever_the_run_starts_and_however_it_is_split(paths, step, parts):
    cached = Examples({"a": paths}, STAGE, Train(batch_size=4))
    _, whole = cached.batches(range(step, step + 2))
    uncached = Examples({"a": paths}, STAGE, Train(batch_size=4, cache_megabytes=0))
    pieces = [next(uncached.batches(range(step + 1, step + 2), part, parts)) for part in range(parts)]
    for name in ("a", "z"):
        np.testing.assert_array_equal(np.concatenate([piece[name] for piece in pieces]), whole[name])


def test_the_cache_holds_what_fits_and_no_more(tmp_path):
    paths = numbered(tmp_path, 4)
    stage = Stage(Augmentation(FolderData(load_size=400, crop_size=16)), {}, None, None)
    examples = Examples({"a": paths}, stage, Train(cache_megabytes=1))  # Two pictures of 0.48 MB.
    numbers(examples, range(4))
    for path in paths:
        path.unlink()
    assert len(set(numbers(examples, range(8)))) == 2


def test_a_lost_or_broken_picture_is_named_once_and_others_stand_in(tmp_path, notices):
    paths = numbered(tmp_path, 5)
    examples = Examples({"a": paths}, STAGE, Train(cache_megabytes=0))
    paths[1].unlink()
    paths[3].write_bytes(paths[3].read_bytes()[:50])
    assert set(numbers(examples, range(15))) == {0, 2, 4}
    assert notices.text.count("1.png") == notices.text.count("3.png") == 1
    paths[0].unlink()
    with pytest.raises(UserError, match="most of --a is gone"):
        numbers(examples, range(15))
