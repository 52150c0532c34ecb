import numpy as np
import pytest

from tf_i2i import media
from tf_i2i.inference import Request, stored
from tf_i2i.inference.pacing import fitted_to_job


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "picture_threads", lambda: 2)

    def fill(sizes):
        for number, size in enumerate(sizes):
            pixels = np.random.default_rng(number).integers(256, size=(*size, 3), dtype=np.uint8)
            media.write_rgb(tmp_path / "in" / f"{number:02}.png", pixels)
        return tmp_path / "in"

    return fill


@pytest.mark.parametrize(
    "sizes, at_once",
    [([(9, 9)] * 3, 1), ([(9, 9), (9, 8)] * 2, 2), ([(9, 9)] * 8 + [(513, 512)], 1)],
)
def test_only_many_small_pictures_go_side_by_side(sizes, at_once, folder, loaded, tmp_path):
    request = fitted_to_job(
        Request(), media.plan_job(folder(sizes), tmp_path / "out"), loaded("cyclegan").backend
    )
    assert (request.pictures, request.at_once) == (len(sizes), at_once)


def test_pictures_side_by_side_are_those_of_one_at_a_time(folder, loaded, tmp_path):
    model, inputs = loaded("adalin"), folder([(20 + n, 40 - n) for n in range(6)])
    (inputs / "broken.png").write_text("no picture")
    result = model.translate_files(inputs, tmp_path / "out", style_seed=2)
    assert list(result.failed) == [inputs / "broken.png"] and len(result.written) == 6
    for path in result.written:
        expected = model.translate(media.read_rgb(inputs / path.name), style_seed=2)
        np.testing.assert_allclose(media.read_rgb(path).astype(int), expected, atol=1)
