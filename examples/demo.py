"""Trains on two pictures that scikit-image ships, and writes runs/demo/before_after.png.

The cat is by Stefan van der Walt (CC0). The stained tissue, from the Center for Microscopy and Molecular
Imaging, has no known copyright restrictions.
"""

import sys
from pathlib import Path

from skimage import data

import tf_i2i
from tf_i2i import media
from tf_i2i.cli.main import main

FOLDER = Path("runs/demo")
# Shorter than the preset, and in fewer stages, since each has to be compiled.
# The pictures have no layout in common, so the cat keeps its own.
SETTINGS = (
    "data.size=240",
    "data.first_scale=0.3",
    "train.steps=420",
    "optimizer.stage_shares=[20,18,4]",
    "loss.layout=0",
    "loss.structure=0.1",
)


def demo() -> int:
    cat = media.resize(data.chelsea(), (160, 240))
    stain = media.resize(data.immunohistochemistry()[:342], (160, 240))
    media.write_rgb(FOLDER / "cat.png", cat)
    media.write_rgb(FOLDER / "stain.png", stain)
    inputs = [f"--a={FOLDER / 'cat.png'}", f"--b={FOLDER / 'stain.png'}", f"--run_dir={FOLDER / 'run'}"]
    if status := main(["train", *inputs, *(f"--set={setting}" for setting in SETTINGS)]):
        return status
    after = tf_i2i.load(FOLDER / "run").translate(cat)
    row = [media.resize(picture, (320, 480)) for picture in (cat, stain, after)]
    media.write_rgb(
        FOLDER / "before_after.png", media.contact_sheet([row], ["before", "the other picture", "after"])
    )
    print(FOLDER / "before_after.png")
    return 0


if __name__ == "__main__":
    sys.exit(demo())
