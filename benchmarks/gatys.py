"""Paints photos in styles, and scores each result against colour matching.

    python -m benchmarks.gatys --photos=photos --styles=paintings --output=painted

prints a Markdown table. Each photo and each style is used at least once; --every_pair takes them all.
Each --variant repeats the work with other settings, and gets a column in the output's sheet.jpg.
"""

import argparse
import itertools
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import tf_i2i
from benchmarks.baselines import match_colours
from tf_i2i import media
from tf_i2i.cli.process import prepare_process
from tf_i2i.metrics import sifid, ssim


def pairs(photos: Sequence[Path], styles: Sequence[Path], every: bool) -> list[tuple[Path, Path]]:
    if every:
        return list(itertools.product(photos, styles))
    return [(photos[n % len(photos)], styles[n % len(styles)]) for n in range(max(len(photos), len(styles)))]


def scores(result: np.ndarray, photo: np.ndarray, style: np.ndarray) -> tuple[float, float, float]:
    """SIFID to the style, the same for colour matching, and SSIM to the photo."""
    return sifid(result, style), sifid(match_colours(photo, style), style), ssim(result, photo)


def read(path: Path, side: int) -> np.ndarray:
    pixels = media.read_rgb(path)
    return media.resize(pixels, media.fit_long_side(pixels.shape[:2], side))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name in ("photos", "styles"):
        parser.add_argument(f"--{name}", type=Path, nargs="+", required=True, help="pictures or folders")
    parser.add_argument("--output", type=Path, required=True, help="a folder for the results")
    parser.add_argument("--model", default="gatys", help="a Gatys preset or config file")
    parser.add_argument("--side", type=int, default=512, help="the long side at which to paint and score")
    parser.add_argument("--variant", action="append", help="section.key=value settings, with ; between")
    parser.add_argument("--every_pair", action="store_true")
    flags = parser.parse_args()
    prepare_process()
    photos, styles = (
        [found for path in paths for found in (media.list_pictures(path) if path.is_dir() else [path])]
        for paths in (flags.photos, flags.styles)
    )
    variants = flags.variant or [""]
    models = [tf_i2i.load(flags.model, list(filter(None, variant.split(";")))) for variant in variants]

    print(
        "| Photo | Style | Variant | Time, s | SIFID | Colour matching's | SSIM |", "|---" * 7 + "|", sep="\n"
    )
    sheet = []
    for photo_path, style_path in pairs(photos, styles, flags.every_pair):
        photo, style = read(photo_path, flags.side), read(style_path, flags.side)
        sheet.append([])
        for number, (variant, model) in enumerate(zip(variants, models, strict=True)):
            started = time.perf_counter()
            sheet[-1].append(result := model.translate(photo, style=style_path, max_side=0))
            cells = [photo_path.stem, style_path.stem, variant or "–", f"{time.perf_counter() - started:.0f}"]
            cells += [f"{score:.3f}" for score in scores(result, photo, style)]
            print(f"| {' | '.join(cells)} |", flush=True)
            media.write_rgb(flags.output / f"{photo_path.stem}-{style_path.stem}-{number}.png", result)
    media.write_rgb(flags.output / "sheet.jpg", media.contact_sheet(sheet, flags.variant))


if __name__ == "__main__":
    main()
