"""Trains `single_pair` on pairs of pictures, and scores both directions beside colour matching.

python -m benchmarks.single_pair --output=runs/pairs --seeds=0,1,2 PAIR...

Each PAIR is a folder that holds a.* and b.*. A finished run under --output is only scored.
"""

import argparse
import subprocess
import sys
from pathlib import Path

import tf_i2i
from benchmarks.baselines import match_colours
from benchmarks.timing.bench import TF_I2I
from tf_i2i import media
from tf_i2i.metrics import sifid, ssim


def row(pair: Path, seed: str, run: Path) -> str:
    paths = {domain: next(pair.glob(f"{domain}.*")) for domain in "ab"}
    inputs = [f"--{domain}={path}" for domain, path in paths.items()]
    subprocess.run(
        [sys.executable, *TF_I2I, "train", *inputs, f"--seed={seed}", f"--run_dir={run}"], check=True
    )
    model = tf_i2i.load(run)
    a, b = map(media.read_rgb, paths.values())
    # At the training scale, since SIFID compares textures pixel for pixel.
    a, b = (media.resize(picture, media.fit_long_side(picture.shape[:2], 256)) for picture in (a, b))
    a2b, b2a = model.translate(a, "a2b"), model.translate(b, "b2a")
    media.write_rgb(
        run.with_suffix(".png"), media.contact_sheet([[a, a2b, b, b2a]], ["a", "a2b", "b", "b2a"])
    )
    return (
        f"| {pair.name} | {seed} | {sifid(a2b, b):.3f} / {sifid(b2a, a):.3f} "
        f"| {sifid(match_colours(a, b), b):.2f} / {sifid(match_colours(b, a), a):.2f} "
        f"| {ssim(a2b, a):.2f} / {ssim(b2a, b):.2f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pairs", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--seeds", default="0")
    flags = parser.parse_args()
    print("| Pair | Seed | SIFID | SIFID of colour matching | SSIM |\n|---|---|---|---|---|")
    for pair in flags.pairs:
        for seed in flags.seeds.split(","):
            print(row(pair, seed, flags.output / f"{pair.name}_{seed}"), flush=True)


if __name__ == "__main__":
    main()
