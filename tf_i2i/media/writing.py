"""The one writer."""

from pathlib import Path

import numpy as np
from PIL import Image

from tf_i2i.files import PathLike, atomic


def write_rgb(path: PathLike, pixels: np.ndarray) -> None:
    """Writes uint8 [H, W, 3] atomically, in the format that the name says."""
    with atomic(Path(path)) as partial:
        Image.fromarray(np.asarray(pixels)).save(partial, quality=95)
