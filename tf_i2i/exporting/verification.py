"""How an export's pictures compare with the model's own."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tf_i2i import media
from tf_i2i.errors import UserError


@dataclass(frozen=True)
class Report:
    """What an export wrote, and what its check found."""

    path: Path
    bytes: int
    size: tuple[int, int]
    """The height and width of the picture that was timed."""
    seconds: float
    psnr: float
    """In dB against the model's own output; infinite if they are equal."""
    largest_difference: float
    """In grey levels."""

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return (
            f"{self.path}: {self.bytes / 1e6:.2f} MB, {self.seconds * 1e3:.0f} ms for "
            f"{self.size[0]}x{self.size[1]}, PSNR {self.psnr:.1f} dB, "
            f"largest difference {self.largest_difference:.2f} grey levels"
        )


def probe(size: tuple[int, int]) -> np.ndarray:
    """A photograph as uint8 [H, W, 3]: NASA's, which scikit-image ships."""
    import skimage.data

    return media.resize(skimage.data.astronaut(), size)


def timed[Result](run: Callable[[], Result]) -> tuple[Result, float]:
    """The result and the seconds of the quickest run. The first run, which sets things up, is the slowest."""
    seconds: list[float] = []
    while len(seconds) < 2 or (len(seconds) < 5 and sum(seconds) < 1):
        start = time.perf_counter()
        result = run()
        seconds.append(time.perf_counter() - start)
    return result, min(seconds)


def verify(
    draft: Path,
    pairs: Sequence[tuple[np.ndarray, np.ndarray]],
    seconds: float,
    least_psnr: float | None = None,
) -> Report:
    """Refuses a draft that is over a grey level off or, if that is given, below `least_psnr`.

    Each pair is a picture of the draft's and the model's own, [H, W, 3] in [0, 255]. The first was timed.
    """
    if any(found.shape != wanted.shape for found, wanted in pairs):
        raise UserError("nothing was exported: the export returns pictures of the wrong size")
    gaps = np.concatenate([np.abs(np.subtract(*pair, dtype=np.float32)).ravel() for pair in pairs])
    largest, error = float(gaps.max()), float(np.square(gaps).mean(dtype=np.float64))
    if not np.isfinite(largest):
        raise UserError("nothing was exported: the pictures hold NaN, so the model's weights may be damaged")
    psnr = float(10 * np.log10(255**2 / error)) if error else np.inf
    if least_psnr is None and largest > 1:
        raise UserError(f"nothing was exported: the export is {largest:.1f} grey levels from the model")
    if least_psnr is not None and psnr < least_psnr:
        raise UserError(
            f"nothing was exported: quantising ruins this model ({psnr:.1f} dB, below {least_psnr:.0f}); "
            "try a milder --quantize"
        )
    written = sum(path.stat().st_size for path in (draft, *draft.rglob("*")) if path.is_file())
    return Report(draft, written, pairs[0][1].shape[:2], seconds, psnr, largest)
