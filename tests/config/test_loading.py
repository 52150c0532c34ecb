import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tf_i2i.config import dump_config, flatten, load_config, override, presets
from tf_i2i.errors import UserError


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "own.yaml"

    def read(text, overrides=(), encoding="utf-8"):
        path.write_bytes(text.encode(encoding))
        return load_config(path, overrides)

    return read


@pytest.mark.parametrize("preset", presets())
def test_every_preset_loads_and_survives_being_stored(preset, read):
    config = load_config(preset)
    assert preset.startswith(config.method)
    assert read(dump_config(config)) == config


@pytest.mark.parametrize(
    ("preset", "published"),
    [
        (
            "cyclegan",
            {"model": {"blocks": 9}, "loss": {"cycle_a": 10, "cycle_b": 10, "identity": 0.5, "history": 50}},
        ),
        (
            "cyclegan_chinese",
            {"model": {"blocks": 6}, "loss": {"cycle_a": 20, "cycle_b": 10, "identity": 0.1}},
        ),
        (
            "adalin",
            {
                "loss": {
                    "adversarial": 1,
                    "reconstruction": 10,
                    "cycle": 10,
                    "latent": 10,
                    "regularizer": 0.01,
                }
            },
        ),
        (
            "single_pair_paper",
            {
                "loss": {
                    "cycle": 1,
                    "spatial_correlation": 0.5,
                    "total_variation": 0.1,
                    "gradient_penalty": 0.1,
                },
                "optimizer": {"updates": 3},
            },
        ),
    ],
)
def test_the_papers_presets_keep_the_published_numbers(preset, published):
    published = flatten(published) | {"optimizer.beta_1": 0.5, "optimizer.beta_2": 0.999}
    settings = flatten(load_config(preset).model_dump())
    assert {key: settings[key] for key in published} == published


def test_overrides_beat_the_file_which_beats_the_defaults(read):
    config = read("method: adalin\ntrain: {steps: 5, seed: 3}\noptimizer:\nloss: {}\n", ["train.steps=7"])
    assert (config.train.steps, config.train.seed, config.optimizer.learning_rate) == (7, 3, 1e-4)


@pytest.mark.parametrize(
    ("key", "text", "value"),
    [
        ("optimizer.learning_rate", "2e-4", 2e-4),
        ("optimizer.learning_rate", ".5", 0.5),
        ("optimizer.stage_shares", "[2, 1]", (2, 1)),
        ("train.seed", "010", 10),
        ("train.steps", "10_000", 10_000),
        ("model.reflect", "yes", True),
        ("model.grow", "False", False),
        ("data.a", "2024-13-45", "2024-13-45"),
        ("data.a", "no", "no"),
        ("data.a", "1.50", "1.50"),
        ("data.a", r"C:\new\café.jpg", r"C:\new\café.jpg"),
    ],
)
def test_a_value_is_read_by_its_fields_type(key, text, value, read):
    section, name = key.split(".")
    from_file = read(f"method: single_pair\n{section}:\n  {name}: {text}\n")
    assert flatten(from_file.model_dump())[key] == value
    assert read("method: single_pair", [f"{key}={text}"]) == from_file


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows(encoding, read):
    assert read("method: adalin\r\ndata:\r\n  a: café\r\n", encoding=encoding).data.a == "café"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "must hold 'key: value' lines"),
        ("train: {steps: 5}", "names no method"),
        ("method:", "names no method"),
        ("method: CycleGAN", "unknown method 'CycleGAN'; did you mean 'cyclegan'"),
        (
            "method: cyclegan\ntrain: {stpes: 5}",
            "unknown config key 'train.stpes'; did you mean 'train.steps'",
        ),
        ("method: cyclegan\nblocks: 5", "did you mean 'model.blocks'"),
        ("method: cyclegan\ntrain: 5", "'train' is a section.*train.steps"),
        ("method: cyclegan\ntrain:\n  steps: 5\n  steps: 6", "line 4: 'steps' is set twice"),
        ("method: cyclegan\ntrain: {steps: 5}\ntrain.steps: 6", "'train.steps' is set twice"),
        ("method: cyclegan\ntrain: {steps: 0}", "train.steps is '0'.*greater than or equal to 1"),
        ("method: cyclegan\ntrain: {steps: yes}", "train.steps is 'yes'"),
        ("method: cyclegan\ntrain: {steps: 1.5}", "train.steps is '1.5'"),
        ("method: cyclegan\ntrain:\n  steps:", "train.steps has no value"),
        ("method: cyclegan\nloss: {identity: nan}", "loss.identity.*finite"),
        ("method: cyclegan\ndata: {crop_size: 254}", "multiple of 4"),
        ("method: cyclegan\ndata: {crop_size: 512}", r"crop_size \(512\) exceeds load_size \(286\)"),
        ("method: adalin\ndata: {crop_size: 32}", "at least 64 for 3 scales"),
        ("method: single_pair\ntrain: {steps: 4}", "at least 5, one for each stage"),
        ("method: cyclegan\ntrain:\n\tsteps: 5", "line 3: a tab"),
        ("method: cyclegan\ndirections:\u00a0[a2b]\nloss: {}", "line 2: a no-break space"),
        ("method: cyclegan\ntrain: &loop {steps: *loop}", "line 2: .*recursive"),
        ("method: !!python/name:os.getcwd", "line 1: could not determine a constructor"),
        ("method: cyclegan\nformat_version: 99\nnew: 1", "format version 99.*upgrade"),
    ],
)
def test_a_mistake_is_named_in_one_line(text, message, read):
    with pytest.raises(UserError, match=message) as error:
        read(text)
    assert "\n" not in str(error.value)


def test_mistakes_in_flags():
    with pytest.raises(UserError, match="did you mean 'cyclegan'"):
        load_config("cyclgan")
    with pytest.raises(UserError, match="must look like --set=section.key=value"):
        load_config("cyclegan", ["train.steps"])


@given(st.floats(1e-12, 1), st.integers(0, 2**31 - 1), st.text())
def test_any_valid_values_survive_being_stored(read, rate, seed, path):
    settings = {"optimizer.learning_rate": rate, "train.seed": seed, "data.a": path}
    stored = flatten(read(dump_config(load_config("cyclegan", settings))).model_dump())
    assert {key: stored[key] for key in settings} == settings


@given(
    st.sampled_from(sorted(flatten(load_config("single_pair").model_dump()))),
    st.text("01.-e[]{}:, an*&!\t'", max_size=6),
)
def test_any_override_changes_its_own_key_only_or_is_refused(key, text):
    config = load_config("single_pair")
    before = flatten(config.model_dump())
    try:
        after = flatten(override(config, [f"{key}={text}"]).model_dump())
    except UserError as error:
        assert key.split(".")[-1] in str(error)
    else:
        assert after == before | {key: after[key]}


def test_checking_a_config_imports_no_tensorflow():
    code = "import sys, tf_i2i.config as c; c.load_config('adalin'); sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("overrides", [["train.init_from=take #2"], {"train.init_from": Path("take #2")}])
def test_a_path_as_a_setting_stays_whole(overrides):
    assert load_config("cyclegan", overrides).train.init_from == "take #2"
