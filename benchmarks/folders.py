"""Scores models that were trained on two folders, on the test pictures, beside the untouched inputs.

python -m benchmarks.folders --data=cat2dog --output=sheets runs/dogs runs/other

Each model works at its default size, and a model with a style input gets a second table.
"""

import argparse
from itertools import cycle
from pathlib import Path

import numpy as np

import tf_i2i
from benchmarks.baselines import match_colours
from tf_i2i import media
from tf_i2i.metrics import inception_features, kid, psnr, ssim

Pictures = list[np.ndarray]
ON_A_SHEET = 6


def coat(pixels: np.ndarray) -> float:
    """The brightness of the middle half, where the subject tends to be."""
    top, left = (side // 4 for side in pixels.shape[:2])
    return float(pixels[top:-top, left:-left].mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+")
    parser.add_argument("--data", type=Path, required=True, help="a folder with testA and testB")
    parser.add_argument("--output", type=Path, required=True, help="a folder for a sheet of results")
    parser.add_argument("--baselines", action=argparse.BooleanOptionalAction, default=True)
    flags = parser.parse_args()
    sources, targets = (list(map(media.read_rgb, media.list_pictures(flags.data / f"test{d}"))) for d in "AB")
    wanted, sheet, notes = inception_features(targets), [sources[:ON_A_SHEET]], []

    def report(name: str, outputs: Pictures) -> None:
        kept = (np.mean(list(map(metric, outputs, sources, strict=True))) for metric in (ssim, psnr))
        print(
            "| {} | {:.3f} | {:.2f} | {:.1f} |".format(name, kid(inception_features(outputs), wanted), *kept)
        )
        sheet.append(outputs[:ON_A_SHEET])

    print("| | KID | SSIM | PSNR, dB |\n|---|---|---|---|")

    if flags.baselines:
        report("untouched", sources)
        report("colour matching", list(map(match_colours, sources, cycle(targets))))
    for name in flags.models:
        model = tf_i2i.load(name)
        report(name, list(map(model.translate, sources)))
        if model.style_size:
            first, second = (
                [model.translate(source, style_seed=2 * n + half) for n, source in enumerate(sources)]
                for half in (0, 1)
            )
            report(f"{name}, a seed each", first)
            styled = [model.translate(sources[0], style=style) for style in targets]
            gap = np.mean([np.abs(a.astype(int) - b).mean() for a, b in zip(first, second, strict=True)])
            found, given = (list(map(coat, pictures)) for pictures in (styled, targets))
            slope, correlation = np.polyfit(given, found, 1)[0], np.corrcoef(given, found)[0, 1]
            notes.append(f"| {name} | {gap:.0f} | {correlation:.2f} | {slope:.2f} |")
    if notes:
        print("\n| | Grey levels between seeds | Coat's correlation | Coat's slope |\n|---|---|---|---|")
        print(*notes, sep="\n")
    media.write_rgb(flags.output / f"{flags.data.name}.png", media.contact_sheet(sheet))


if __name__ == "__main__":
    main()
