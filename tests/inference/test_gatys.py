import importlib
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from safetensors.numpy import load_file
from skimage import data

import tf_i2i
from tests.tiny import TINY_VGG
from tf_i2i import media
from tf_i2i.config import load_config
from tf_i2i.config.gatys import Optimization
from tf_i2i.errors import UserError
from tf_i2i.inference.gatys import schedule

PHOTO, STYLE = media.resize(data.astronaut(), (36, 48)), media.resize(data.coffee(), (36, 48))
SETTINGS = {"vgg.weights": TINY_VGG, "optimizer.iterations": 12}


def load(preset="gatys", **overrides):
    return tf_i2i.load(preset, SETTINGS | overrides)


def signed(pixels):
    return pixels.astype("float32") / 127.5 - 1


def distance(first, second):
    return np.abs(first.astype(float) - second).mean()


@pytest.fixture(scope="module")
def model():
    return load()


def test_loss_and_gradient_agree_with_pytorch(model):
    torch = pytest.importorskip("torch")
    peer, config = importlib.import_module("benchmarks.peers.gatys"), model.backend.config
    # Large enough for the fast kernels, and noisy, so that no pool has a tie to break.
    random = np.random.default_rng(0)
    photo, style, picture = random.integers(256, size=(3, 66, 84, 3), dtype=np.uint8)
    losses, gradient = model.backend.objectives.towards(signed(photo), [(style, 1)])(signed(picture))

    vgg = peer.VGG({name: torch.tensor(x) for name, x in load_file(TINY_VGG).items()}, config.vgg.rates)
    photo, style, picture = (peer.to_tensor(Image.fromarray(x), 84) for x in (photo, style, picture))
    weights = config.loss.model_dump()
    expected = peer.make_loss(vgg, photo, style, weights)(picture.requires_grad_())
    expected.backward()
    assert sum(losses.values()) == pytest.approx(expected.item(), rel=1e-4)
    expected_gradient = picture.grad[0].permute(1, 2, 0).numpy()
    assert np.linalg.norm(gradient - expected_gradient) < 1e-3 * np.linalg.norm(expected_gradient)


@pytest.mark.parametrize("algorithm", ["lbfgs", "adam"])
def test_the_result_is_much_nearer_to_the_style(algorithm, model):
    result = load(**{"optimizer.algorithm": algorithm}).translate(PHOTO, style=STYLE)
    objective = model.backend.objectives.towards(signed(PHOTO), [(STYLE, 1)])
    assert objective(signed(result))[0]["style"] < 0.3 * objective(signed(PHOTO))[0]["style"]


def test_progress_shows_each_loss_at_each_scale():
    reports = []
    result = load(
        **{"optimizer.coarsest_side": 32, "optimizer.iterations": 2, "optimizer.coarse_factor": 2}
    ).translate(media.resize(PHOTO, (48, 64)), style=STYLE, progress=reports.append)
    assert [report.note.split(",")[0] for report in reports] == ["32 px"] * 4 + ["64 px"] * 2
    assert all(name in reports[0].note for name in ("content", "style", "smoothness"))
    assert reports[-1].done == reports[-1].total
    np.testing.assert_array_equal(reports[-1].preview(), result)


def test_ctrl_c_writes_the_picture_so_far(model, tmp_path):
    previews = []

    def stop_at_the_fifth(progress):
        previews.append(progress.preview())
        if len(previews) == 5:
            raise KeyboardInterrupt

    media.write_rgb(tmp_path / "photo.png", PHOTO)
    with pytest.raises(KeyboardInterrupt):
        model.translate_files(
            tmp_path / "photo.png", tmp_path / "out.png", style=STYLE, progress=stop_at_the_fifth
        )
    assert distance(previews[-1], PHOTO) > 1
    np.testing.assert_array_equal(media.read_rgb(tmp_path / "out.png"), previews[-1])


def test_a_style_without_weight_changes_nothing(model):
    alone = model.translate(PHOTO, style=STYLE)
    assert distance(model.translate(PHOTO, style=[~STYLE, STYLE], style_weights=[0, 2]), alone) == 0
    assert distance(model.translate(PHOTO, style=[~STYLE, STYLE]), alone) > 2


def test_kept_colours_are_the_photos_chroma_under_the_paintings_brightness(model):
    photo = PHOTO // 4 + 96
    painted, kept = (m.translate(photo, style=STYLE) for m in (model, load(**{"style.keep_colours": True})))
    photo, painted, kept = (np.array(Image.fromarray(x).convert("YCbCr")) for x in (photo, painted, kept))
    assert distance(kept[..., 1:], photo[..., 1:]) < 1 < distance(painted[..., 1:], photo[..., 1:])
    assert distance(kept[..., 0], painted[..., 0]) < 1


def test_the_first_picture(tmp_path):
    def first(start):
        return load("gatys_paper", **{"optimizer.start": start, "optimizer.iterations": 1}).translate(
            PHOTO, style=STYLE
        )

    media.write_rgb(tmp_path / "start.png", ~PHOTO)
    assert distance(first("style"), STYLE) == distance(first(str(tmp_path / "start.png")), ~PHOTO) == 0
    noise = first("noise")
    assert noise.std() > 1 and noise.mean() == pytest.approx(127.5, abs=1)


def test_a_tiny_deep_picture_keeps_its_size_and_depth(model):
    result = model.translate(np.full((1, 3, 3), 30000, np.uint16), style=STYLE[:1, :1])
    assert (result.shape, result.dtype) == ((1, 3, 3), np.uint16)


@given(st.integers(1, 5000), st.integers(1, 5000))
def test_scales_end_at_the_working_size_and_begin_near_the_coarsest(height, width):
    sizes, counts = zip(*schedule((height, width), Optimization(coarsest_side=128)), strict=True)
    assert sizes[-1] == (max(height, 32), max(width, 32)) and counts[-1] == 1000
    assert min(map(min, sizes)) >= 32 and min(90, max(sizes[-1])) <= max(sizes[0]) <= 182


def test_animations_and_pictures_beyond_memory_are_refused(model, tmp_path):
    Image.fromarray(PHOTO).save(
        tmp_path / "moving.gif", save_all=True, append_images=[Image.fromarray(STYLE)]
    )
    with pytest.raises(UserError, match="minutes for each frame"):
        model.translate_files(tmp_path / "moving.gif", tmp_path / "out.gif", style=STYLE)
    with pytest.raises(UserError, match="GB at 90000×90000 .* try --max_side="):
        model.backend.translate(np.broadcast_to(PHOTO[0, 0], (90000, 90000, 3)), None)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("vgg.rates=[1, 2]", "vgg.rates"),
        ("loss.style_blocks=[0, 0, 0, 0, 0]", "style_blocks are all 0"),
        ("optimizer.start=foto", "photo, noise, style or a picture"),
    ],
)
def test_bad_settings_name_their_key(setting, message):
    with pytest.raises(UserError, match=message):
        tf_i2i.load("gatys", [setting])


def test_a_config_file_is_a_model_only_if_it_optimises(tmp_path):
    (tmp_path / "mine.yaml").write_text("method: gatys\nstyle: {scale: 2}")
    assert tf_i2i.load(tmp_path / "mine.yaml").backend.config == load_config(
        "gatys_paper", {"style.scale": 2}
    )
    with pytest.raises(UserError, match="a config to train with"):
        tf_i2i.load("gatys_feedforward")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output=out.png"], "give --style"),
        (["--output=out.xyz", "--style=photo.png"], "xyz"),
        (["--output=out.png", "--style=photo.png", "--set=vgg.weights=none.safetensors"], "no weights file"),
    ],
)
def test_mistakes_are_told_before_tensorflow_loads(flags, message, tmp_path):
    media.write_rgb(tmp_path / "photo.png", PHOTO)
    script = (
        "import sys; sys.modules['tensorflow'] = None; from tf_i2i.cli.main import main; sys.exit(main())"
    )
    command = [sys.executable, "-c", script, "translate", "--model=gatys", "--input=photo.png", *flags]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and message in done.stderr and done.stderr.count("\n") == 1
