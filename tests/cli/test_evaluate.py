import json

from absl.flags import FlagValues
from PIL import Image

from tf_i2i.cli import evaluate


def test_prints_a_table_and_writes_json(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Image.new("RGB", (16, 16), (0, 0, 0)).save("black.png")
    Image.new("RGB", (16, 16), (51, 51, 51)).save("grey.png")
    flags = FlagValues()
    evaluate.define_flags(flags)
    flags(["evaluate", "--outputs=grey.png", "--sources=black.png", "--metrics=psnr", "--json=scores.json"])
    assert evaluate.run(flags) == 0
    # An error of a fifth of the range is 20 log10(5) dB.
    assert capsys.readouterr().out.splitlines() == [
        "metric  score    better  compares",
        "psnr    13.9794  higher  1 output with 1 source",
    ]
    assert list(json.loads((tmp_path / "scores.json").read_text())) == ["psnr", "protocol"]
