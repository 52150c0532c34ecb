"""Huge pictures and video: time per pixel, peak memory, seams and flicker of one model.

    python benchmarks/huge.py --model=runs/painting --megapixels=4.8,48
    python benchmarks/huge.py --config=cyclegan --megapixels=12

--config stands for a model of that preset with random weights, which cost as much as trained ones.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from skimage import data

import tf_i2i
from tf_i2i import media
from tf_i2i.cli.process import prepare_process
from tf_i2i.config import load_config
from tf_i2i.inference import Request, Translator
from tf_i2i.models.stored import save_model


def photo(height: int, width: int) -> np.ndarray:
    return media.resize(data.coffee(), (height, width))


def seconds_per_megapixel(model: Translator, height: int, width: int, folder: Path) -> float:
    """Reads and writes a JPEG too, untimed, so that peak memory is that of the command."""
    media.write_rgb(folder / "photo.jpg", photo(height, width))
    pixels = media.read_rgb(folder / "photo.jpg")
    start = time.perf_counter()
    result = model.translate(pixels, max_side=0)
    seconds = time.perf_counter() - start
    media.write_rgb(folder / "result.jpg", result)
    return seconds / (height * width / 1e6)


def seams(model: Translator) -> int:
    """The largest difference, in grey levels, that 128 px tiles make to a half-dark 512 px photo."""
    pixels = photo(512, 512)
    pixels[:, :256] //= 8
    tiled, whole = (model.translate(pixels, max_side=0, tile=tile).astype(int) for tile in (128, 0))
    return int(np.abs(tiled - whole).max())


def flicker(model: Translator) -> tuple[float, float]:
    """The far corner's mean change per frame as a white square enters: frame by frame, and as a video."""
    frames = [photo(256, 256) for _ in range(12)]
    for index, frame in enumerate(frames):
        frame[: 8 * index, : 8 * index] = 255
    request = Request(code=model.style_code() if model.style_size else None)
    alone = [model.translate(frame, max_side=0) for frame in frames]
    video = list(map(model.backend.clip(request), frames))
    first, second = (
        np.abs(np.diff(np.array(clip, float)[:, -64:, -64:], axis=0)).mean() for clip in (alone, video)
    )
    return first, second


def peak_gigabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (
        1e9 if sys.platform == "darwin" else 1e9 / 1024
    )


def untrained(config: str, overrides: list[str], folder: Path) -> Path:
    from tf_i2i.methods import build_method

    method = build_method(load_config(config, overrides))
    method.set_stage(len(method.stage_steps()) - 1)
    save_model(
        folder,
        method.config,
        {name: weight.numpy() for name, weight in method.weights().items()},
        method.stage,
    )
    return folder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--model", help="a run folder, a model folder or a built-in name")
    source.add_argument("--config", help="a preset or config file")
    parser.add_argument(
        "--set", action="append", default=[], help="a setting of --config, as section.key=value"
    )
    parser.add_argument("--megapixels", default="12", help="rising sizes, between commas; may be empty")
    arguments = parser.parse_args()
    prepare_process()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model = tf_i2i.load(arguments.model or untrained(arguments.config, arguments.set, folder))
        usual = min(seconds_per_megapixel(model, 1024, 1024, folder) for _ in range(2))
        print(f"1024x1024  {usual:.2f} s/MP  peak {peak_gigabytes():.2f} GB", flush=True)
        for megapixels in filter(None, arguments.megapixels.split(",")):
            height = round((float(megapixels) * 1e6 * 3 / 4) ** 0.5)
            rate = seconds_per_megapixel(model, height, height * 4 // 3, folder)
            size = f"{height * 4 // 3}x{height}"
            print(
                f"{size}  {rate:.2f} s/MP ({rate / usual:.2f}x)  peak {peak_gigabytes():.2f} GB", flush=True
            )
        print(f"tiled against whole: at most {seams(model)} grey levels", flush=True)
        print("flicker in grey levels: {:.3f} frame by frame, {:.3f} as video".format(*flicker(model)))


if __name__ == "__main__":
    main()
