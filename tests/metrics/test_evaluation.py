import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from safetensors.numpy import save_file
from skimage import data

from tf_i2i.errors import UserError
from tf_i2i.metrics import cache, evaluate, fid, inception_features, kid, psnr, report, sifid, ssim
from tf_i2i.networks.inception import DEFAULT_WEIGHTS, STEM, TENSORS
from tf_i2i.networks.pretrained import load_tensors

SOURCES = [data.astronaut()[top : top + 40, 200:248] for top in (50, 100, 300)]
OUTPUTS = [255 - source for source in SOURCES]
TARGETS = [data.coffee()[top : top + 32, 250:282] for top in (50, 150, 250)]


class Inverter:
    def translate(self, pixels, direction):
        return 255 - pixels if direction == "b2a" else pixels


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cache, "cache_path", lambda: tmp_path / "cache" / "features.sqlite")
    for pattern, arrays in {"src/{}.bmp": SOURCES, "out/{}.png": OUTPUTS, "real/x{}.png": TARGETS}.items():
        Path(pattern).parent.mkdir()
        for index, pixels in enumerate(arrays):
            Image.fromarray(pixels).save(pattern.format(index))


def test_folders_score_as_their_arrays_do(hub_inception):
    result = evaluate("out", "src", "real", "FID, kid,sifid,ssim,psnr", json="scores/all.json")
    assert json.loads(Path("scores/all.json").read_text()) == result
    protocol = result.pop("protocol")
    features = inception_features(OUTPUTS), inception_features(TARGETS)
    assert result == pytest.approx(
        {
            "fid": fid(*features),
            "kid": kid(*features),
            "sifid": np.mean(list(map(sifid, OUTPUTS, TARGETS, strict=True))),
            "ssim": np.mean(list(map(ssim, SOURCES, OUTPUTS, strict=True))),
            "psnr": np.mean(list(map(psnr, SOURCES, OUTPUTS, strict=True))),
        }
    )
    assert protocol.keys() == result.keys()
    assert protocol["kid"].items() >= {"weights": DEFAULT_WEIGHTS, "outputs": 3, "targets": 3}.items()
    assert "sorted order" in protocol["sifid"]["pairing"]


def test_default_metrics_suit_the_pictures(hub_inception):
    assert list(evaluate("out/0.png", "src", "real")) == ["sifid", "ssim", "psnr", "protocol"]
    assert list(evaluate("out", targets="real")) == ["fid", "kid", "protocol"]


def test_features_are_cached_by_content(hub_inception, monkeypatch):
    runs, run = [], cache.pooled_features
    monkeypatch.setattr(cache, "pooled_features", lambda *arguments: runs.append(1) or run(*arguments))
    first = evaluate("out", targets="real", metrics=["kid"])
    Path("out").rename("moved")
    assert evaluate("moved", targets="real", metrics=["kid"]) == first
    assert len(runs) == 6
    Image.fromarray(SOURCES[0]).save("moved/0.png")
    assert evaluate("moved", targets="real", metrics=["kid"])["kid"] != first["kid"]
    assert len(runs) == 7


def test_a_damaged_cache_changes_no_score(hub_inception, caplog):
    expected = evaluate("out", targets="real", metrics=["kid"])
    cache.cache_path().write_bytes(b"not a database" * 100)
    assert evaluate("out", targets="real", metrics=["kid"]) == expected
    assert "not cached" in caplog.text


def test_a_local_weights_file_is_used_and_named(hub_inception):
    def score(weights):
        result = evaluate("out/0.png", targets="real/x0.png", weights=weights)
        return result["sifid"], result["protocol"]["sifid"]["weights_sha256"]

    tensors = load_tensors(DEFAULT_WEIGHTS, [f"{layer.name}.{name}" for layer in STEM for name in TENSORS])
    save_file(tensors, "copy.safetensors")
    save_file({name: 2 * tensor for name, tensor in tensors.items()}, "other.safetensors")
    assert score("copy.safetensors") == score(None)
    assert not set(score("other.safetensors")) & set(score(None))


def test_a_model_makes_the_outputs():
    result = evaluate(model=Inverter(), sources="src", direction="b2a")
    assert result["ssim"] == evaluate("out", "src")["ssim"]
    assert result["protocol"]["direction"] == "b2a"


def test_sources_without_outputs_are_counted(caplog):
    Path("out/1.png").unlink()
    assert evaluate("out", "src")["protocol"]["ssim"]["sources"] == 2
    assert "not scored: 1" in caplog.text


def test_the_report_stands_alone_and_keeps_names_as_text(monkeypatch):
    monkeypatch.setattr(report, "PICTURED_ROWS", 2)
    Path("out/2.png").rename("out/<b id={x}>&.png")
    Path("src/2.bmp").rename("src/<b id={x}>&.bmp")
    evaluate("out", "src", report="report.html")
    page = Path("report.html").read_text()
    assert "&lt;b id={x}&gt;&amp;.png" in page and "<b id" not in page
    assert re.findall(r'(?:src|href)="(.{10})', page) == ["data:image"] * 4
    assert "2 of 3 outputs" in page
    assert all(f"{psnr(*pair):.4f}" in page for pair in zip(SOURCES, OUTPUTS, strict=True))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"metrics": ["sifd"]}, "did you mean 'sifid'"),
        ({"outputs": None}, "either outputs"),
        ({"model": "run"}, "not both"),
        ({"outputs": None, "model": "run", "sources": None}, "needs sources"),
        ({"sources": None}, "nothing to compare"),
        ({"sources": "absent"}, "absent"),
        ({"direction": "ab"}, "unknown direction"),
        ({"metrics": ["kid"]}, "with targets"),
        ({"metrics": ["fid"], "targets": "real/x0.png"}, "use sifid"),
        ({"sources": "real/x0.png"}, "0.png and .*x0.png are 48x40 and 32x32"),
        ({"targets": "tiny.png"}, "23x23 px, but tiny.png is 9x8"),
        ({"targets": "run/config.yaml"}, "config.yaml"),
        ({"targets": "real", "weights": "absent.safetensors"}, "no weights file"),
        ({"targets": ""}, "targets is empty"),
        ({"json": "new/../out/1.png"}, "one of the inputs"),
        ({"report": "run/config.yaml", "outputs": None, "model": "run"}, "one of the inputs"),
        ({"json": "same", "report": "./same"}, "both"),
        ({"json": "out"}, "folder"),
    ],
)
def test_mistakes_are_named_and_change_nothing(arguments, message):
    Image.new("RGB", (9, 8)).save("tiny.png")
    Path("run").mkdir()
    Path("run/config.yaml").write_text("method: single_pair")

    def files():
        return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}

    before = files()
    with pytest.raises(UserError, match=message):
        evaluate(**{"outputs": "out", "sources": "src"} | arguments)
    assert files() == before


def test_ssim_and_psnr_import_no_tensorflow():
    code = "import sys, tf_i2i.metrics as m; m.evaluate('out', 'src'); sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
