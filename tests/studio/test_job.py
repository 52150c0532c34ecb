import os
import zipfile

import imagecodecs
import numpy as np
import pillow_heif
import pytest
from PIL import Image

from tf_i2i.errors import UserError
from tf_i2i.inference import Backend, Interrupted, Progress
from tf_i2i.studio.desk import Desk
from tf_i2i.studio.job import MOST_FILES, Job

PIXELS = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)


class Negative(Backend):
    name = "negative"

    def translate(self, pixels, request):
        return ~pixels


class Slow(Negative):
    """Paints one grey after another, and runs `then` after the third."""

    def translate(self, pixels, request):
        try:
            for step in range(1, 100):
                grey = np.full_like(pixels, step)
                request.progress(Progress(step, 100, f"step {step}: loss 0.5", lambda grey=grey: grey))
                if step == 3:
                    self.then()
        except KeyboardInterrupt:
            raise Interrupted(grey) from None


def save(path, pixels=PIXELS, **options):
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def done(sources, folder, backend=None, **options):
    job = Job(backend or Negative(), sources, folder / "results", "My model", **options)
    job.run()
    assert job.finished.is_set()
    return job


def test_depth_alpha_and_orientation_survive(tmp_path):
    deep = np.random.default_rng(0).integers(0, 2**16, (9, 7, 4), np.uint16)
    (tmp_path / "deep.png").write_bytes(imagecodecs.png_encode(deep))
    exif = Image.Exif()
    exif[0x0112] = 6
    pillow_heif.from_pillow(Image.new("RGB", (64, 48), (200, 100, 0))).save(tmp_path / "phone.HEIC")
    sources = [tmp_path / "deep.png", save(tmp_path / "turned.png", exif=exif), tmp_path / "phone.HEIC"]
    deep_result, turned, phone = done(sources, tmp_path).results

    expected = np.dstack([65535 - deep[..., :3], deep[..., 3]])
    np.testing.assert_array_equal(imagecodecs.png_decode(deep_result.file.read_bytes()), expected)
    np.testing.assert_array_equal(Image.open(turned.file), 255 - np.rot90(PIXELS, -1))
    assert Image.open(turned.before).size == Image.open(turned.after).size == (20, 30)
    assert phone.file.name == "phone-my_model.HEIC"
    np.testing.assert_allclose(Image.open(phone.after).getpixel((9, 9)), (55, 155, 255), atol=6)


def test_a_bad_file_is_named_and_the_rest_are_packed_under_names_that_differ(tmp_path):
    (tmp_path / "notes.jpg").write_text("no picture")
    (tmp_path / "clip.mp4").write_text("no video")
    good = [
        save(tmp_path / "a" / "山.png"),
        save(tmp_path / "b" / "山.bmp"),
        save(tmp_path / "raw", format="PNG"),
    ]
    job = done([tmp_path / "notes.jpg", *good, tmp_path / "clip.mp4"], tmp_path, suffix=".webp")
    assert job.problems[0] == "Cannot read notes.jpg: it is damaged, or not a picture in a known format."
    assert "clip.mp4" in job.problems[1] and str(tmp_path) not in job.problems[1]
    with zipfile.ZipFile(job.archive) as archive:
        assert archive.namelist() == ["山-my_model.webp", "山-my_model-2.webp", "raw-my_model.webp"]


def test_a_failing_model_is_a_message(tmp_path):
    backend = Slow()
    backend.then = lambda: 1 / 0
    job = done([save(tmp_path / "a.png")], tmp_path, backend)
    assert job.problems == ["Cannot translate a.png: it failed (division by zero)."]


def test_stopping_keeps_the_picture_so_far_and_skips_the_rest(tmp_path):
    backend, seen = Slow(), []
    job = Job(backend, [save(tmp_path / "a.png"), save(tmp_path / "b.png")], tmp_path / "results", "slow")
    backend.then = lambda: (seen.extend([job.activity, job.share, job.live]), job.stop())
    job.run()
    assert seen[:2] == ["Translating a.png (1 of 2): step 3", 0.015]
    assert np.asarray(Image.open(seen[2][1])).max() <= 3
    (result,) = job.results
    np.testing.assert_array_equal(Image.open(result.file), np.full_like(PIXELS, 4))


def test_an_animation_keeps_its_frames_and_can_be_stopped_between_them(tmp_path):
    frames = [Image.fromarray(PIXELS + shift) for shift in range(1, 4)]
    source = save(tmp_path / "moving.png", save_all=True, append_images=frames, duration=50)
    assert Image.open(done([source], tmp_path).results[0].file).n_frames == 4

    backend, calls = Negative(), []
    job = Job(backend, [source], tmp_path / "results", "stopped")
    backend.translate = lambda pixels, request: (calls.append(job.stop()), pixels)[1]
    job.run()
    assert (len(calls), job.results, job.problems) == (1, [], [])


@pytest.mark.parametrize(
    ("count", "cause"), [(0, "Drop in a picture"), (MOST_FILES + 1, "100 files at a time")]
)
def test_too_few_or_too_many_files_are_refused(tmp_path, count, cause):
    with pytest.raises(UserError, match=cause):
        Job(Negative(), [tmp_path / "a.png"] * count, tmp_path, "any")


def test_tabs_keep_their_results_apart_and_old_ones_expire(tmp_path):
    desk = Desk({}, tmp_path / "results")
    for tab in "old", "one", "two", "one":
        job = Job(Negative(), [save(tmp_path / f"{tab}.png")], desk.folder, "x")
        desk.start(tab, job)
        job.finished.wait()
        if tab == "old":
            os.utime(job.folder, (0, 0))
    desk.close()
    assert desk.results("old") == []
    assert [result.file.name for result in desk.results("one")] == ["one-x.png"] * 2
    assert [result.file.name for result in desk.results("two")] == ["two-x.png"]
