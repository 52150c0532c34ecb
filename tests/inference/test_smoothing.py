import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from skimage import data

from tf_i2i import media
from tf_i2i.inference import Request
from tf_i2i.inference.smoothing import Smoother

CAT, COFFEE = media.resize(data.chelsea(), (96, 96)), media.resize(data.coffee(), (96, 96))


def object_entering():
    frames = [CAT.copy() for _ in range(9)]
    for index, frame in enumerate(frames):
        frame[: 4 * index, : 4 * index] = 255
    return frames


def far_corner_flicker(frames):
    return np.abs(np.diff(np.array(frames, float)[:, -16:, -16:], axis=0)).mean()


def rates(frames):
    smoother = Smoother()
    return [smoother.start_frame(frame) or smoother.rate for frame in frames]


@pytest.mark.parametrize("method, tile", [("cyclegan", None), ("cyclegan", 0), ("single_pair", 48)])
def test_an_object_in_one_corner_leaves_the_far_one_still(loaded, method, tile):
    model, frames = loaded(method), object_entering()
    alone = far_corner_flicker([model.translate(frame) for frame in frames])
    assert alone > 0.5
    assert far_corner_flicker(list(map(model.backend.clip(Request(tile=tile)), frames))) < alone / 3


def test_the_frame_after_a_cut_is_translated_as_a_picture(loaded):
    model = loaded("cyclegan")
    *_, last = map(model.backend.clip(Request()), [CAT, CAT, COFFEE])
    assert_array_equal(last, model.translate(COFFEE))


def test_statistics_follow_a_pan_and_a_fade_but_not_noise():
    noise = np.random.default_rng(0).integers(-5, 6, (6, 96, 96, 3))
    assert max(rates(np.uint8(np.clip(CAT + noise, 0, 255)))[1:]) < 0.01
    pan = rates([np.roll(CAT, 2 * step, 1) for step in range(6)])
    assert pan[-1] > 0.1 and max(pan[1:]) < 1
    assert rates([np.uint8(CAT * (1 - step / 50)) for step in range(10)])[-1] > 0.1


def test_a_title_on_a_blank_frame_is_a_cut():
    blank = np.zeros_like(CAT)
    title = blank.copy()
    title[40:50, 20:70] = 255
    assert [rate == 1 for rate in rates([blank, blank, title, title])] == [True, False, True, False]


def test_smoothed_moments_are_those_of_the_mixture():
    smoother = Smoother()
    smoother.adjust("norm", np.array([0.0]), np.array([1.0]))
    smoother.rate = 0.25
    # Three parts of {-1, 1} and one of {2, 6}.
    mixture = np.array([-1, 1] * 3 + [2, 6])
    assert_allclose(np.ravel(smoother.adjust("norm", np.array([4.0]), np.array([4.0]))), [1, mixture.var()])


def test_animations_and_videos_are_smoothed_and_pages_are_not(loaded, tmp_path):
    av = pytest.importorskip("av")
    model, frames = loaded("cyclegan"), object_entering()[::2]
    (tmp_path / "in").mkdir()
    first, *rest = map(Image.fromarray, frames)
    for name in "clip.png", "pages.tif":
        first.save(tmp_path / "in" / name, save_all=True, append_images=rest, duration=40)
    with av.open(str(tmp_path / "in/clip.mp4"), "w") as video:
        stream = video.add_stream("libx264", 25, {"qp": "0"}, width=96, height=96)
        for frame in [*(av.VideoFrame.from_ndarray(frame, "rgb24") for frame in frames), None]:
            video.mux(stream.encode(frame))

    assert not model.translate_files(tmp_path / "in", tmp_path / "out").failed
    alone = [model.translate(frame) for frame in frames]
    animation, pages = (
        [frame.rgb for frame in media.read_picture(tmp_path / "out" / name).frames]
        for name in ("clip.png", "pages.tif")
    )
    with av.open(str(tmp_path / "out/clip.mp4")) as video:
        film = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    assert_array_equal(pages, alone)
    assert len(animation) == len(film) == len(frames)
    assert max(far_corner_flicker(animation), far_corner_flicker(film)) < far_corner_flicker(alone) / 3
